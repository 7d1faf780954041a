"""Records to JSON and arrays, and back, with the type of every field verified.

None, booleans, numbers, text and lists stand for themselves. Any other value is an object that
says what it is: {"array": name}, {"tuple": [...]}, {"dict": [[key, value], ...]},
{"objects": [...], "shape": [...]} or {"kind": name, "fields": {...}}.
"""

import types
import typing
from collections.abc import Callable
from dataclasses import fields
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nearwood.algorithms.records import Record, require
from nearwood.errors import InputError, ModelFileError
from nearwood.storage.kinds import class_of, kind_of

MAX_DEPTH = 32


def encode(value: Any, keep_array: Callable[[NDArray[Any]], str]) -> Any:
    """`value` as JSON data. `keep_array` stores an array and returns its name."""

    def each(items: Any) -> list[Any]:
        return [encode(item, keep_array) for item in items]

    if isinstance(value, np.bool_ | np.integer | np.floating | np.str_):
        return value.item()
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if isinstance(value, np.ndarray):
        if value.dtype.kind in "OT":
            return {"objects": each(value.flat), "shape": value.shape}
        return {"array": keep_array(value)}
    if isinstance(value, list | range):
        return each(value)
    if isinstance(value, tuple):
        return {"tuple": each(value)}
    if isinstance(value, dict):
        return {"dict": [each(pair) for pair in value.items()]}
    if kind := kind_of(value):
        state = value.__getstate__()
        return {"kind": kind, "fields": dict(zip(state, each(state.values()), strict=True))}
    raise InputError(
        f"Cannot save {repr(value)[:80]}: a model file holds numbers, text and arrays, never "
        "code or other objects. Replace it with a named option, or use pickle."
    )


def decode(data: Any, read_array: Callable[[str], NDArray[Any]], depth: int = 0) -> Any:
    """The value that `encode` described, with every record in it checked."""
    require(depth <= MAX_DEPTH, "its header is nested too deeply")

    def each(items: Any) -> list[Any]:
        return [decode(item, read_array, depth + 1) for item in items]

    match data:
        case None | bool() | int() | float() | str():
            return data
        case list():
            return each(data)
        case {"array": str(name)}:
            return read_array(name)
        case {"objects": list(items), "shape": list(shape)}:
            return np.fromiter(each(items), object, len(items)).reshape(shape)
        case {"tuple": list(items)}:
            return tuple(each(items))
        case {"dict": list(pairs)}:
            return dict(each(pairs))
        case {"kind": str(kind), "fields": dict(state)}:
            return _build(kind, dict(zip(state, each(state.values()), strict=True)))
    raise ModelFileError("its header holds a value of unknown form")


def _build(kind: str, state: dict[str, Any]) -> Record:
    annotations = _annotations(kind)
    require(state.keys() == annotations.keys(), f"a {kind} has the wrong fields")
    if kind == "scaling" and _matches(state["centres"], NDArray[np.int64]):
        state["centres"] = state["centres"].astype(np.float64)  # 0.1.0 wrote these for categories.
    for name, annotation in annotations.items():
        if annotation is float and type(state[name]) is int:  # Kernels are compiled by type.
            state[name] = float(state[name])
        require(_matches(state[name], annotation), f"{name} in a {kind} has the wrong type")
    record = class_of(kind)(**state)
    record.check()
    return record


@cache
def _annotations(kind: str) -> dict[str, Any]:
    hints = typing.get_type_hints(class_of(kind))
    return {field.name: hints[field.name] for field in fields(class_of(kind))}


def _matches(value: Any, annotation: Any) -> bool:
    origin, arguments = typing.get_origin(annotation), typing.get_args(annotation)
    if annotation is Any:
        return True
    if origin is None:
        if annotation is int:
            return isinstance(value, int) and -(2**63) <= value < 2**63
        return isinstance(value, int | float if annotation is float else annotation)
    if origin in (types.UnionType, typing.Union):
        return any(_matches(value, option) for option in arguments)
    if origin is typing.Literal:
        return isinstance(value, str | int | None) and value in arguments
    if origin in (np.ndarray, NDArray):
        # NumPy has spelled NDArray[T] both as ndarray[shape, dtype[T]] and as an alias.
        element = typing.get_args(arguments[-1])[0] if origin is np.ndarray else arguments[0]
        element = typing.get_origin(element) or element
        return isinstance(value, np.ndarray) and (
            element is Any or np.issubdtype(value.dtype, element)
        )
    if not isinstance(value, origin):
        return False
    if origin is dict:
        return all(_matches(pair, tuple[arguments]) for pair in value.items())  # type: ignore[valid-type]
    if origin is list or arguments[-1] is ...:
        return all(_matches(item, arguments[0]) for item in value)
    return len(value) == len(arguments) and all(map(_matches, value, arguments))
