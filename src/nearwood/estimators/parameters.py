"""Rules for the values that a parameter may take. Join them with `|`."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

import numpy as np


@dataclass(frozen=True)
class Rule:
    """A test, and the words that complete "must be ..."."""

    accepts: Callable[[Any], Any]
    description: str

    def __or__(self, other: "Rule") -> "Rule":
        first, second = self.accepts, other.accepts
        return Rule(
            lambda value: first(value) or second(value),
            f"{self.description} or {other.description}",
        )


def is_whole(value: object) -> bool:
    """Whether this is an integer of Python's or NumPy's."""
    # The built-in types come first because the abstract ones are slow to ask.
    return type(value) is int or (type(value) is not float and isinstance(value, Integral))


def whole(lowest: int, highest: float = 2**63 - 1) -> Rule:
    """An integer from `lowest` to `highest`."""
    words = f"of {lowest} or more" if highest == 2**63 - 1 else f"from {lowest} to {highest}"
    return Rule(lambda value: is_whole(value) and lowest <= value <= highest, f"an int {words}")


def real(low: float = -math.inf, high: float = math.inf, ends: str = "[)") -> Rule:
    """A number in an interval whose `ends` are written as in mathematics, such as "(]"."""
    with_low, with_high = ends[0] == "[" and low > -math.inf, ends[1] == "]"

    def accepts(value: Any) -> bool:
        is_number = isinstance(value, float | int | Real)
        return is_number and (
            low < value < high or (with_low and value == low) or (with_high and value == high)
        )

    return Rule(accepts, f"a number in the range {'[' if with_low else '('}{low}, {high}{ends[1]}")


def share(low: float = 0, high: float = 1, ends: str = "(]") -> Rule:
    """A float in an interval, for a parameter where an integer means a count instead."""
    number = real(low, high, ends)
    return Rule(
        lambda value: not is_whole(value) and number.accepts(value),
        number.description.replace("a number", "a float"),
    )


def one_of(*options: str) -> Rule:
    """One of some words."""
    words = ", ".join(map(repr, options))
    return Rule(
        lambda value: isinstance(value, str) and value in options,
        f"one of {words}" if len(options) > 1 else words,
    )


def instance_of(kind: Any, description: str) -> Rule:
    """An instance of a type, or of a union of types."""
    return Rule(lambda value: isinstance(value, kind), description)


NONE = Rule(lambda value: value is None, "None")
FLAG = instance_of(bool | np.bool_, "True or False")
FUNCTION = Rule(callable, "a function")
DICT = instance_of(dict, "a dict")
ARRAY = Rule(lambda value: np.iterable(value) and not isinstance(value, str | dict), "an array")
VERBOSE = whole(0) | FLAG
JOBS = NONE | Rule(lambda value: is_whole(value) and value != 0, "an int other than 0")
SEED = NONE | whole(0, 2**32 - 1) | instance_of(np.random.RandomState, "a RandomState")


def draw_seed(random_state: Any) -> int:
    """The seed for one fit. As in scikit-learn, None draws from NumPy's global generator."""
    if is_whole(random_state):
        return int(random_state)
    return int((random_state or np.random).randint(2**31 - 1))
