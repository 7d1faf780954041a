"""Numbers, with either decimal mark, thousands marks, a currency sign or a unit.

Most cells can be read in one way only: "1,5" has a decimal comma and "1,234.5" a decimal point.
Those cells are the evidence for how to read the ambiguous ones, "1,234" and "1.234".
"""

import re
from typing import Literal

import polars as pl

from nearwood.workflow.spellings.words import as_text, evaluate, tidy

DecimalMark = Literal[".", ","]

AMBIGUOUS = r"^[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}$"
_GLANCE = 1000  # Cells, in which a column of words nearly always shows itself.
_SIGN = r"(?:[A-Z]{0,2}\$|[€£¥₹₫฿₩₽₺₱₦₪]|USD|EUR|GBP|CHF|Rs\.?|Rp\.?|kr\.?)"
# Arabic, Persian, Devanagari, Bengali and Thai.
_DIGITS = {chr(ord(zero) + digit): str(digit) for zero in "٠۰०০๐" for digit in range(10)}
_UNIT = r"[0-9.] ?([\p{L}%°$€£¥₹₫฿₩₽][\p{L}/°]{0,11}[23.]?)$"


def _grammar(mark: DecimalMark) -> str:
    other = "," if mark == "." else r"\."
    whole = rf"[0-9]+|[1-9][0-9]{{0,2}}(?:[{other} '’_][0-9]{{3}})+"
    if mark == ".":
        whole += "|[1-9][0-9]?(?:,[0-9]{2})+,[0-9]{3}"  # Lakhs and crores.
    point = re.escape(mark)
    return rf"^[+-]?(?:(?:{whole})(?:{point}[0-9]*)?|{point}[0-9]+)(?:[eE][+-]?[0-9]+)?$"


_GRAMMARS: dict[DecimalMark, str] = {".": _grammar("."), ",": _grammar(",")}


def read_plain(cells: pl.Series) -> pl.Series | None:
    """The cells as Float64, if every one is a number as programs write it."""
    if cells.dtype == pl.Categorical:
        return None
    if len(cells) > _GLANCE and read_plain(cells.head(_GLANCE)) is None:
        return None
    numbers = cells.cast(pl.Float64, strict=False)
    return numbers if numbers.null_count() == cells.null_count() else None


def undress(cells: pl.Series, unit: str = "") -> pl.Series:
    """Cells without their currency sign or unit, and with a plain minus: "($5)" gives "-5"."""
    text = as_text(cells)
    if not text.str.contains(r"[^0-9.,+-]|-$").any():
        return text
    bare = pl.first().str.replace_many(_DIGITS).str.replace("^'?[−–-]", "-")
    if unit:
        bare = bare.str.replace(f"(?i) ?{pl.escape_regex(unit)}$", "")
    # Accounts write a debt as "(5.00)", "$ (5.00)" or "5.00-".
    bare = bare.str.replace(rf"^(?:{_SIGN} ?)?\((.*[0-9].*)\)$", "-$1")
    bare = bare.str.replace("^([0-9.,]+[.,][0-9]+)-$", "-$1")
    return evaluate(tidy(text), bare.str.replace(f"^(-?){_SIGN} ?| ?{_SIGN}$", "$1"))


def common_unit(cells: pl.Series) -> str:
    """The unit that follows the numbers, if most have one and it is always the same."""
    units = tidy(cells).str.extract(_UNIT).drop_nulls().str.to_lowercase()
    return units[0] if units.n_unique() == 1 and 2 * len(units) > len(cells) else ""


def unit_in_name(name: str) -> str:
    """What may be the unit at the end of a name such as "weight_kg" or "Height (cm)"."""
    found = re.search(r"[ _(\[]([^\W\d_]{1,3}|%)[)\]]?$", name)
    return found[1] if found else ""


def proven_mark(bare: pl.Series) -> DecimalMark | None:
    """The decimal mark of most of the cells that can be read in one way only."""
    point, comma = (bare.str.contains(grammar) for grammar in _GRAMMARS.values())
    for_point, for_comma = (point & ~comma).sum(), (comma & ~point).sum()
    return None if for_point == for_comma == 0 else "." if for_point >= for_comma else ","


def read_numbers(bare: pl.Series, mark: DecimalMark) -> pl.Series:
    """Undressed cells as Float64, by `mark` where that fits and else by the other mark."""
    numbers = _read_with(bare, mark)
    if numbers.null_count() > bare.null_count():
        numbers = numbers.fill_null(_read_with(bare, "," if mark == "." else "."))
        numbers = numbers.fill_null(bare.cast(pl.Float64, strict=False))  # "inf" and "nan".
    return numbers.fill_nan(None)


def _read_with(bare: pl.Series, mark: DecimalMark) -> pl.Series:
    text = pl.first()
    digits = text.str.replace_all("[, '’_]" if mark == "." else "[. '’_]", "")
    number = digits.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
    return evaluate(bare, pl.when(text.str.contains(_GRAMMARS[mark])).then(number))
