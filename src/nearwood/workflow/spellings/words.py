"""Words: when two cells say the same thing, and which words mean yes, no or nothing."""

import re
import unicodedata
from collections.abc import Callable, Iterable

import numpy as np
import polars as pl

#: Cells that stand for a gap in any column, in lower case.
# fmt: off
MISSING = frozenset({
    "", "na", "n/a", "n.a", "n.a.", "nan", "-nan", "nat", "null", "(null)", "\\n", "<na>", "?",
    "#n/a", "#na", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!", "#nv", "(blank)",
})
#: Cells that stand for a gap among numbers, but among words may be an answer of their own.
MISSING_AMONG_NUMBERS = frozenset({
    "none", "nil", "unknown", "missing", "undefined", "not available", "not applicable", "n.d.",
    "k.a.", "-", "--", "---", "–", "—", ".", "..", "...", "??", "*",
})
YES_AND_NO = (
    ("yes", "no"), ("true", "false"), ("y", "n"), ("t", "f"), ("1", "0"), ("on", "off"),
    ("ja", "nein"), ("wahr", "falsch"), ("oui", "non"), ("vrai", "faux"), ("sí", "no"),
    ("sim", "não"), ("verdadero", "falso"), ("да", "нет"), ("có", "không"), ("ใช่", "ไม่ใช่"),
    ("是", "否"),
)
# fmt: on
ANY_MISSING = MISSING | MISSING_AMONG_NUMBERS
TRUTH = {word: truth for pair in YES_AND_NO for word, truth in zip(pair, (1.0, 0.0), strict=True)}

_INVISIBLE = "[\x00\u200b\ufeff]|\x1b\\[[0-9;]*m"  # NUL, zero-width spaces, terminal colours.
_SHORT_NUMBER = r"^[+-]?(?:(?:0|[1-9][0-9]{0,14})(?:[.,][0-9]+)?|\.[0-9]+)(?:[eE][+-]?[0-9]+)?$"


def as_text(cells: pl.Series) -> pl.Series:
    """Any column as text."""
    return (cells.fill_nan(None) if cells.dtype.is_float() else cells).cast(pl.String)


def tidy(cells: pl.Series) -> pl.Series:
    """Text with single plain spaces, and accents and full-width letters in their usual form."""
    text = pl.first().str.replace_all(_INVISIBLE, "").str.normalize("NFKC")
    return evaluate(as_text(cells), text.str.replace_all(r"\s+", " ").str.strip_chars())


def fold(text: str) -> str:
    """One name or word, tidied and in lower case."""
    if not (text.isascii() and text.isprintable()):
        text = unicodedata.normalize("NFKC", re.sub(_INVISIBLE, "", text))
    elif " " not in text:
        return text.lower()
    return " ".join(text.split()).lower()


def keys_of(cells: pl.Series, *, match_case: bool = False) -> pl.Series:
    """Text that is equal for cells that say the same: "Cat" and "cat.", or 12 and "12.0"."""
    text = pl.first() if match_case else pl.first().str.to_lowercase()
    text = text.str.replace(r"^(.*\w\w)\.$", "$1").str.replace(
        r"^(-?0|-?[0-9]+),([0-9]{1,2})$", "$1.$2"
    )
    number = (text.cast(pl.Float64, strict=False) + 0.0).cast(pl.String).str.strip_suffix(".0")
    plain = text.str.contains(_SHORT_NUMBER) & number.is_not_null()
    return evaluate(tidy(cells), pl.when(plain).then(number).otherwise(text))


def is_among(cells: pl.Series, words: Iterable[str]) -> pl.Series:
    """Which cells are empty, or one of some lower-case words."""
    return tidy(cells).str.to_lowercase().is_in(list(words)).fill_null(True)


def is_yes_or_no(keys: set[str]) -> bool:
    """Whether a column with these keys says both yes and no, and nothing else."""
    # Letters are often codes for other things, so "f" is false only if its partner is "t".
    letters = {key for key in keys if len(key) == 1 and "a" <= key <= "z"}
    paired = letters <= {"y", "n"} or letters <= {"t", "f"}
    return paired and keys <= TRUTH.keys() and len({TRUTH[key] for key in keys}) == 2


def evaluate(cells: pl.Series, expression: pl.Expr) -> pl.Series:
    """The value of an expression in which `pl.first()` stands for the cells."""
    return cells.to_frame().select(expression.alias(cells.name)).to_series()


def per_distinct(cells: pl.Series, read: Callable[[pl.Series], pl.Series]) -> pl.Series:
    """`read(cells)`, with each distinct cell read once."""
    if cells.dtype == pl.Categorical:  # Its codes are places in a list already.
        distinct = cells.unique().drop_nulls()
        codes = distinct.to_physical().to_numpy()
        place_of = np.zeros(int(codes.max(initial=0)) + 1, np.uint32)
        place_of[codes] = np.arange(len(codes))
        places = pl.Series(place_of).gather(cells.to_physical())
    else:
        text = as_text(cells)
        distinct = text.unique().drop_nulls()
        places = text.cast(pl.Enum(distinct)).to_physical().cast(pl.UInt32)
    with_a_gap = distinct.cast(pl.String).extend_constant("", 1)
    return read(with_a_gap).gather(places.fill_null(len(distinct)))
