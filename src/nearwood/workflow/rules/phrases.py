"""The parts of one line: names, labels, questions and answers."""

import json
import math
import re
from typing import Literal, NamedTuple, TypeAlias

Label: TypeAlias = str | int | float | bool
Test: TypeAlias = Literal["yes/no", "<", "<=", ">", ">=", "in", "is missing"]

_QUOTED = r'"(?:[^"\\]|\\.)*+"'
_TOKEN = re.compile(rf'{_QUOTED}|[<>=]=|[<>=≤≥{{}},:]|[^"<>=≤≥{{}},:]+|"')
_NUMBER = r"[+-]?(?:[0-9]++\.?[0-9]*+|\.[0-9]++)(?:[eE][+-]?[0-9]++)?"
_THRESHOLD = re.compile(rf"({_NUMBER})\s*+(?:[^\W\d_]|[%°$€£])?(?:(?<![0-9.])\D*+[23]?)?")
_WHOLE = re.compile(r"-?(?:0|[1-9][0-9]{0,18})")
_ANSWER = re.compile(rf'({_QUOTED}|[^\["]*+)\s*+(?:\[(.*)\])?')
_COMPARISONS: dict[str, Test] = {"<": "<", "<=": "<=", "≤": "<=", ">": ">", ">=": ">=", "≥": ">="}
_MARKS = {*_COMPARISONS, "=", "==", "{", "}", ",", ":"}
_NEGATIONS = ("!", " not in")
_JOINED = re.compile(r"\b(?:and|or)\b|[&|]", re.IGNORECASE)
_MULTIPLE = re.compile(r"k\b|\s*+(?:hundred|thousand|[mb]illion)")
_EITHER = re.compile(r"\S\s++(?:or|\|\|?)\s++[^\s?]", re.IGNORECASE)
_PLAIN = re.compile(r'[^"<>=≤≥{}\[\],:?#]+')


class Mistake(Exception):
    """What is wrong with one line; the caller adds which."""


class Question(NamedTuple):
    column: str
    test: Test
    threshold: float = math.nan
    levels: tuple[str, ...] = ()


class Answer(NamedTuple):
    label: Label
    #: How much of each class there was, where a learnt leaf is mixed.
    amounts: tuple[tuple[Label, float], ...] = ()


def without_comment(line: str) -> str:
    """A line up to a # that starts a word outside quotes."""
    for found in re.finditer(rf'{_QUOTED}|(?<!\S)#|"', line):
        if found[0] == '"':
            raise Mistake('a quote is not closed. Add the closing ".')
        if found[0] == "#":
            return line[: found.start()].rstrip()
    return line.rstrip()


def read_question(text: str) -> Question:
    """A question, without its question mark."""
    match _tokens(text):
        case [name, "=" | "==" | "{", *_] if name.endswith(_NEGATIONS):
            raise Mistake("a question cannot say not. Use = or in, and swap the two branches.")
        case [name, "is missing"]:
            return Question(_read_name(name), "is missing")
        case [name] if name.endswith(" is not missing"):
            raise Mistake("a question cannot say not. Ask `is missing?`, and swap the branches.")
        case [name] if name.endswith(" is missing"):
            return Question(_read_name(name.removesuffix(" is missing")), "is missing")
        case [name]:
            return Question(_read_name(name), "yes/no")
        case [name, sign, number] if sign in _COMPARISONS:
            return Question(_read_name(name), _COMPARISONS[sign], _read_threshold(number))
        case [name, "=" | "==", level]:
            return Question(_read_name(name), "in", levels=(_read_name(level),))
        case [name, "in", "{", *levels, "}"]:
            return Question(_read_name(name), "in", levels=_read_names(levels))
        case [name, "{", *levels, "}"] if name.endswith(" in"):
            return Question(_read_name(name.removesuffix(" in")), "in", levels=_read_names(levels))
        case [_, sign, _, ",", _] if sign in _COMPARISONS:
            raise Mistake("a number has a comma. Write it as 1500 or 1.5.")
    raise Mistake(
        "this is not a question. Write `name?`, `name < 10?`, `name = red?`, `name in {red, "
        "blue}?` or `name is missing?`, and put quotes around a name with punctuation."
    )


def read_answer(text: str) -> Answer:
    """A label, perhaps followed by amounts: `dog [dog: 9, cat: 1]`."""
    found = _ANSWER.fullmatch(text)
    if not found or not found[1].strip():
        raise Mistake("this is neither a question, which ends with ?, nor an answer.")
    amounts = []
    for part in _split(_tokens(found[2])) if found[2] else ():
        match part:
            case [label, ":", amount] if re.fullmatch(_NUMBER, amount) and float(amount) > 0:
                amounts.append((_read_label(label), _finite(amount)))
            case _:
                raise Mistake("write amounts above 0 as [dog: 9, cat: 1], or quote the answer.")
    return Answer(_read_label(found[1].strip()), tuple(amounts))


def refuse_if_doubtful(text: str) -> None:
    """Refuse a phrase that reads as one name or value, but was probably meant as more."""
    unquoted = re.sub(_QUOTED, '""', text)
    if "?" in unquoted.rstrip("?"):
        raise Mistake(
            "a question ends its line. Indent its `yes:` and `no:` under it; or put quotes "
            "around a name or an answer that holds a ?."
        )
    if text.endswith("?") and _EITHER.search(unquoted.partition("=")[2]):
        raise Mistake(
            "= takes one value. For several, write `name in {red, blue}?`; if this is one, put it "
            "in quotes."
        )


def read_labels(text: str) -> list[Label]:
    """Labels with commas between them."""
    return [_read_label(token) for token in _single(_split(_tokens(text)))]


def read_columns(text: str) -> list[tuple[str, tuple[str, ...]]]:
    """Names with commas between them; a category's may be followed by {its values}."""
    columns: list[tuple[str, tuple[str, ...]]] = []
    for part in _split(_tokens(text)):
        match part:
            case [name]:
                columns.append((_read_name(name), ()))
            case [name, "{", *levels, "}"]:
                columns.append((_read_name(name), _read_names(levels)))
            case _:
                raise Mistake("list the columns as `columns: weight, colour {red, blue}`.")
    return columns


def write_name(name: str) -> str:
    """A column's name or a category's value, in quotes only if it needs them."""
    is_plain = _PLAIN.fullmatch(name) and name.isprintable() and name == name.strip()
    if is_plain and not name.endswith((" missing", " in", " not", "!")) and name != "in":
        return name
    return json.dumps(name, ensure_ascii=not name.isprintable())


def write_label(label: Label) -> str:
    """A label that reads back with its type: the text "7" keeps its quotes."""
    if not isinstance(label, str):
        return repr(label)
    text = write_name(label)
    looks_typed = re.fullmatch(_NUMBER, text) or text in ("True", "False")
    return json.dumps(label) if looks_typed else text


def _tokens(text: str) -> list[str]:
    return [token.strip() for token in _TOKEN.findall(text) if token.strip()]


def _split(tokens: list[str]) -> list[list[str]]:
    """Cut at the commas that are outside braces."""
    parts: list[list[str]] = [[]]
    inside = False
    for token in tokens:
        inside = token == "{" or (inside and token != "}")
        if token == "," and not inside:
            parts.append([])
        else:
            parts[-1].append(token)
    return parts


def _single(parts: list[list[str]]) -> list[str]:
    if any(len(part) != 1 for part in parts):
        raise Mistake(
            "list values with one comma between each two, and quote any with punctuation."
        )
    return [token for (token,) in parts]


def _read_names(tokens: list[str]) -> tuple[str, ...]:
    return tuple(map(_read_name, _single(_split(tokens))))


def _read_name(token: str) -> str:
    if token in _MARKS:
        raise Mistake(f"a name is missing before or after {token}.")
    if not token.startswith('"'):
        return token.strip()
    try:
        name: str = json.loads(token, strict=False)
        name.encode()
    except ValueError:
        raise Mistake("a backslash in quotes is not a known escape. Write it twice.") from None
    return name


def _read_label(token: str) -> Label:
    if token in ("True", "False"):
        return token == "True"
    if _WHOLE.fullmatch(token) and -(2**63) <= int(token) < 2**63:
        return int(token)
    # Digits alone that are no plain integer, as in 007, are a code.
    is_float = re.fullmatch(_NUMBER, token) and not token.lstrip("+-").isdigit()
    return _finite(token) if is_float else _read_name(token)


def _read_threshold(token: str) -> float:
    if _JOINED.search(token):  # It would pass for a unit.
        raise Mistake("a question tests one thing. Ask the second under a branch of the first.")
    found = _THRESHOLD.fullmatch(token)
    if not found:
        raise Mistake(f"{token[:40]!r} is not a number. Write one such as 10, 2.5 or 10 kg.")
    if _MULTIPLE.match(token, found.end(1)):
        raise Mistake(
            f"a unit does not multiply. Write {token[:40]!r} in digits, as the data does."
        )
    return _finite(found[1])


def _finite(number: str) -> float:
    if math.isinf(float(number)):
        raise Mistake("a number is too large. Keep it under 1e308.")
    return float(number)
