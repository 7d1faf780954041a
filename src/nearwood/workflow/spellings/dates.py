"""Dates and times of day, as seconds since 1970 on the clock that the cell shows."""

from typing import Literal

import polars as pl

from nearwood.workflow.spellings.words import evaluate, tidy

DateOrder = Literal["dmy", "mdy", "ymd"]

DAY = 86_400
_SPREADSHEET_EPOCH = 25_569  # A spreadsheet's number for 1 January 1970.
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH = (
    "jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|"
    "sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?"
)
_TIME = (
    r"(?<hour>[0-9]{1,2})[:.](?<minute>[0-9]{2})(?:[:.](?<second>[0-9]{2}(?:\.[0-9]+)?))?"
    r" ?(?<half>[ap]m)? ?(?:z|utc|gmt)?(?:[+-][0-9]{2}:?(?:[0-9]{2})?)?"
)
_THREE_PARTS = (
    r"^(?<first>[0-9]{1,2}|[0-9]{4})[-/.] ?(?<middle>[0-9]{1,2})[-/.] ?(?<last>[0-9]{1,2}|[0-9]{4})"
    rf"(?:(?:t|,? ){_TIME})?$"
)
_ISO_FORMS = {
    "^[0-9]{4}-..-..$": "%Y-%m-%d",
    "^[0-9]{4}-..-.. ..:..:..": "%Y-%m-%d %H:%M:%S%.f",
    "^[0-9]{4}-..-..T..:..:..": "%Y-%m-%dT%H:%M:%S%.f",
}
_NTH, _YEAR = "([0-9]{1,2})(?:st|nd|rd|th|\\.)?", "([0-9]{4}|[0-9]{2})"
#: Each other spelling, and how to write it in three parts.
_REWRITES = (
    (r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? ", ""),
    (r"^([a-z]{3} [0-9]{1,2}) ([0-9:]{8})(?: [a-z]{3,4}| [+-][0-9]{4})? ([0-9]{4})$", "$1 $3 $2"),
    (rf"^{_NTH}[-/ ]?({_MONTH})\.?,?[-/ ]?{_YEAR}\b", "=$3-$2-$1"),
    (rf"^({_MONTH})\.?[-/ ]{_NTH},?[-/ ]{_YEAR}\b", "=$3-$1-$2"),
    (rf"^({_MONTH})\.?,?[-/ ]([0-9]{{4}})$", "=$2-$1-1"),
    (rf"^([0-9]{{4}})[-/ ]({_MONTH})[-/ ]", "=$1-$2-"),
    (rf"^([0-9]{{4}})[-/ ]({_MONTH})$", "=$1-$2-1"),
    (r"^([12][0-9]{3})[- ]?(q[1-4])$", "$1-$2-1"),
    (r"^=([0-5][0-9]|6[0-8])-", "=20$1-"),
    (r"^=([0-9]{2})-", "=19$1-"),
    (r"^=([0-9]{4})-([a-z]{3})[a-z]*", "$1-$2"),
    (r"^([12][0-9]{3})[-/]([01][0-9])$", "$1-$2-1"),
    (r"^([01][0-9])/([12][0-9]{3})$", "$2-$1-1"),
    (r"^([0-9]{4})年 ?([0-9]{1,2})月 ?([0-9]{1,2})日", "$1-$2-$3"),
    (r"^([12][0-9]{3})([01][0-9])([0-3][0-9])t([0-9]{2})([0-9]{2})([0-9]{2})", "$1-$2-$3 $4:$5:$6"),
    (r"^([12][0-9]{3})([01][0-9])([0-3][0-9])(?:\.0)?$", "$1-$2-$3"),
    (r"^([0-9]{1,2}:[0-9]{2}(?::[0-9.]+)?(?: ?[ap]m)?|[0-9]{2}\.[0-9]{2}\.00)$", "1970-1-1 $1"),
)


def read_iso(cells: pl.Series) -> pl.Series | None:
    """Seconds since 1970, if all the text is in one ISO form; ten times as fast as `read_dates`."""
    for pattern, form in _ISO_FORMS.items():
        if cells.drop_nulls().head(20).str.contains(pattern).all():
            moments = cells.str.to_datetime(form, time_unit="us", strict=False, cache=False)
            if moments.null_count() == cells.null_count():
                return moments.dt.epoch("us") / 1e6
    return None


def split_dates(cells: pl.Series) -> pl.DataFrame:
    """The three numbers of each date as they are written, and its time of day."""
    text = tidy(cells).str.to_lowercase()
    if not (text.str.contains(_THREE_PARTS) & ~text.str.ends_with(".00")).all():
        rewritten = pl.first()
        for pattern, replacement in _REWRITES:
            rewritten = rewritten.str.replace(pattern, replacement)
        months = {month: str(number) for number, month in enumerate(_MONTHS, 1)}
        quarters = {"q1": "1", "q2": "4", "q3": "7", "q4": "10"}
        text = evaluate(text, rewritten.str.replace_many(months | quarters))
    return text.str.extract_groups(_THREE_PARTS).struct.unnest()


def read_dates(parts: pl.DataFrame, order: DateOrder) -> pl.Series:
    """Seconds since 1970. A date that starts with four digits is year-first whatever `order`."""
    written = dict(zip(order, map(pl.col, ("first", "middle", "last")), strict=True))
    year = written["y"]
    century = pl.when(year < "69").then(pl.lit("20")).otherwise(pl.lit("19"))
    year = pl.when(year.str.len_bytes() == 2).then(century + year).otherwise(year)
    ordered = pl.concat_str(year, written["m"], written["d"], separator="-")
    year_first = pl.concat_str("first", "middle", "last", separator="-")
    date = pl.when(pl.col("first").str.len_bytes() == 4).then(year_first).otherwise(ordered)
    date = date.str.extract("^([0-9]{4}-.*)").str.to_date("%Y-%m-%d", strict=False)
    hour, minute, second = (
        pl.col(name).cast(pl.Float64).fill_null(0) for name in ("hour", "minute", "second")
    )
    half = pl.col("half")
    hour = pl.when(half.is_null()).then(hour).otherwise(hour % 12 + 12 * (half == "pm"))
    seconds = date.cast(pl.Float64) * DAY + hour * 3600 + minute * 60 + second
    return parts.select(pl.when(hour <= 24, minute < 60, second < 61).then(seconds)).to_series()


def fitting_orders(parts: pl.DataFrame) -> list[DateOrder]:
    """The orders that read the most cells: two if nothing tells, none if order does not matter."""
    if not (parts["first"].str.len_bytes() <= 2).any():
        return []
    unread = {order: read_dates(parts, order).null_count() for order in ("dmy", "mdy", "ymd")}
    fewest = min(unread.values())
    common: list[DateOrder] = ["dmy", "mdy"]
    return [order for order in common if unread[order] == fewest] or ["ymd"]


def from_spreadsheet(serial: pl.Series) -> pl.Series:
    """Seconds since 1970 for a spreadsheet's day numbers, of the years 1927 to 2173."""
    number = pl.first()
    seconds = ((number - _SPREADSHEET_EPOCH) * DAY).round()
    return evaluate(serial, pl.when(number.is_between(10_000, 99_999)).then(seconds))
