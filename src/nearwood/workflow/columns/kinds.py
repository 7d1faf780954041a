"""Guessing a column's kind, and learning how its cells are spelled."""

from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray

from nearwood.workflow.columns import values
from nearwood.workflow.columns.census import Census, Levels, is_named_as_id, words_of
from nearwood.workflow.columns.column import Column, DatePart
from nearwood.workflow.columns.options import ColumnOptions
from nearwood.workflow.guesses import Guess, counted, listed, quoted
from nearwood.workflow.spellings import dates, numbers
from nearwood.workflow.spellings.words import MISSING_AMONG_NUMBERS, as_text, is_yes_or_no, tidy

MAX_LEVELS = 1000  # A category's rarer values share one code.
_MOST_SLIPS = 200
_LEAST_IDS = 8
_MOST_SHARED_IDS = 25
_DATE_PARTS: tuple[DatePart, ...] = ("day", "month", "weekday", "hour")
_ORDERS = {"dmy": "day first", "mdy": "month first", "ymd": "year first"}


@dataclass
class Examiner:
    """Turns each census into a Column, and collects what the user should hear about it."""

    options: ColumnOptions
    missing: set[str]
    guesses: list[Guess] = field(default_factory=list)

    def examine(self, census: Census, position: int, kind: str | None, keep: bool) -> Column:
        """`kind` is the user's choice, if any; `keep` forbids taking the column for an ID."""
        column = Column(census.name, position, "id", gaps=census.gaps)
        declared = census.table.declared.get(census.name)
        if (kind or declared) == "id":
            return replace(column, reason="ID", names_rows=True)
        if declared == "image":
            return self._image(census, column)
        if kind == "text":
            return self._text(census, column)
        if kind == "date" or (not kind and not declared and census.looks_like == "dates"):
            return self._date(census, column, is_chosen=bool(kind))
        is_quantity = not (kind or declared) and census.looks_like == "numbers"
        if kind == "number" or (is_quantity and not census.has_codes):
            return self._number(census, column, is_chosen=bool(kind), keep=keep)
        return self._words(census, column, kind, keep or bool(kind or declared))

    def spelled_numbers(self, census: Census, column: Column) -> Column:
        """The column as numbers, with its unit and its decimal mark."""
        table, column = census.table, replace(column, kind="number", unit=census.unit)
        has_points = (table.options.decimal or table.decimal) == "."
        if census.cells.dtype.is_numeric() or (census.is_plain and has_points):
            return replace(column, decimal=".")
        bare = numbers.undress(census.cells, column.unit)
        mark = values.choose_decimal(table, column, bare)
        if mark is None and bare.str.contains(numbers.AMBIGUOUS).any():
            text = f"Read the points in {quoted(column.name)} as decimal marks, not thousands"
            self.guesses.append(Guess("cells", text, "--decimal comma", is_warning=True))
            mark = "."
        return replace(column, decimal=mark)

    def spelled_levels(self, census: Census, missing: set[str]) -> Levels:
        """The column's values, telling of any spellings that were merged."""
        levels = census.levels(missing, self.options.match_case)
        if levels.merged and not _is_nearly_unique(levels.counts):
            pairs = [f"{quoted(other)} as {quoted(usual)}" for other, usual in levels.merged]
            text = f"In {quoted(census.name)}, read {listed(pairs, 3)}"
            by_case = any(a.lower() == b.lower() for a, b in levels.merged)
            self.guesses.append(Guess("cells", text, "--match-case" if by_case else ""))
        return levels

    def _number(self, census: Census, column: Column, *, is_chosen: bool, keep: bool) -> Column:
        spelled = self.spelled_numbers(census, column)
        found = values.read_numbers(census.table, spelled)
        if (tolerant := self._allow_slips(census, spelled, found, is_chosen)) is None:
            return self._words(census, column, None, keep)
        filled = found.numbers[~np.isnan(found.numbers)]
        distinct = np.unique(filled)
        n_missing = len(found.numbers) - len(filled)
        number = replace(tolerant, n_missing=n_missing, is_precise=_needs_float64(distinct))
        if is_chosen:
            return number
        if len(distinct) < 2:
            return self._words(census, tolerant, None, keep, MISSING_AMONG_NUMBERS)
        if _are_dates(census, tolerant, distinct):
            return self._date(census, tolerant, is_chosen=False)
        if not np.array_equal(distinct, np.round(distinct)):
            return number
        if distinct.tolist() == [0, 1]:
            return replace(number, kind="yes/no")
        if not keep and (reason := _why_numbers_are_ids(column, filled, distinct)):
            return replace(column, reason=reason, names_rows=True)
        if is_named_as_id(column.name) and not keep:  # The ID of something else, such as a shop.
            return self._words(census, tolerant, None, keep, MISSING_AMONG_NUMBERS)
        return number

    def _date(self, census: Census, column: Column, *, is_chosen: bool) -> Column:
        table = census.table
        order = values.choose_order(table, column, as_text(census.cells))
        spelled = replace(column, kind="date", date_order=order)
        found = values.read_seconds(table, spelled)
        if (tolerant := self._allow_slips(census, spelled, found, is_chosen)) is None:
            return self._words(census, column, None, keep=False)
        if order:
            text = f"Dates in {quoted(column.name)} have the {_ORDERS[order]}"
            self.guesses.append(Guess("cells", text, "--dates"))
        filled = found.numbers[~np.isnan(found.numbers)]
        distinct = np.unique(filled)
        if len(distinct) < 2:
            return replace(column, kind="constant", reason="constant")
        is_time_of_day = 0 <= distinct[0] <= distinct[-1] < dates.DAY
        parts = [part for part in _DATE_PARTS if np.ptp(values.date_part(distinct, part)) > 0]
        return replace(
            tolerant,
            n_missing=len(table) - len(filled),
            date_parts=("hour",) if is_time_of_day else tuple(parts),
            is_precise=_needs_float64(distinct / dates.DAY),
        )

    def _allow_slips(
        self, census: Census, column: Column, found: values.Values, is_chosen: bool
    ) -> Column | None:
        """The column, with its few unreadable cells as gaps; None if they are too many."""
        if not len(found.unreadable):
            return column
        slips = tidy(census.cells.gather(found.unreadable)).str.to_lowercase().unique().sort()
        if len(slips) > _MOST_SLIPS or np.isnan(found.numbers).all():
            if is_chosen:
                values.refuse_unreadable(census.table, column, found)
            return None
        place = census.table.place(found.unreadable[0], column.name)
        text = f"{place}, which is not a {column.kind}: read as missing"
        if len(found.unreadable) > 1:
            text += f", with {counted(len(found.unreadable) - 1, 'more such cell')}"
        self.guesses.append(Guess("cells", text, "--kind COLUMN=category", is_warning=True))
        return replace(column, gaps=(*column.gaps, *slips))

    def _words(
        self,
        census: Census,
        column: Column,
        kind: str | None,
        keep: bool,
        also_missing: frozenset[str] = frozenset(),
    ) -> Column:
        column = Column(column.name, column.position, "id", gaps=column.gaps)
        counts = census.distinct["count"]
        is_varied = len(counts) > 100 or 2 * len(counts) > counts.sum()
        if not kind and is_varied and len(counts) > 1 and _reads_as_prose(census):
            return self._text(census, column)
        levels = self.spelled_levels(census, self.missing | also_missing)
        n_filled, n_missing = sum(levels.counts), len(census.cells) - sum(levels.counts)
        column = replace(column, n_missing=n_missing)
        # A tick beside empty cells is an answer; one value beside a stray gap is not.
        is_ticked = min(n_filled, n_missing) >= max(3, len(census.cells) // 50)
        if not levels.keys or (len(levels.keys) == 1 and not is_ticked and not kind):
            return replace(column, kind="constant", reason="constant" if levels.keys else "empty")
        if kind == "yes/no" or (not kind and is_yes_or_no(set(levels.keys))):
            column = replace(column, kind="yes/no")
            values.refuse_unreadable(census.table, column, values.read_truths(census.table, column))
            return column
        is_named, is_unique = is_named_as_id(column.name), levels.counts[0] == 1
        if _is_nearly_unique(levels.counts) or (is_named and _are_many(len(levels.keys), n_filled)):
            if not keep:
                reason = "ID" if is_named else "unique" if is_unique else "nearly unique"
                return replace(column, reason=reason, names_rows=is_named)
            if not kind and census.words_per_cell > 1.2:
                return self._text(census, column)
        if len(levels.keys) > MAX_LEVELS:
            text = f"{quoted(column.name)} keeps its {MAX_LEVELS:,} commonest values apart"
            self.guesses.append(Guess("cells", f"{text}; the others count as one"))
        return replace(
            column,
            kind="category",
            levels=tuple(levels.spellings[:MAX_LEVELS]),
            keys=tuple(levels.keys[:MAX_LEVELS]),
            match_case=levels.match_case,
        )

    def _text(self, census: Census, column: Column) -> Column:
        n_missing = int((values.read_texts(census.table, column) == "").sum())
        return replace(column, kind="text", n_missing=n_missing)

    def _image(self, census: Census, column: Column) -> Column:
        from nearwood.workflow.reading.images import choose_shape

        height, width, channels = shape = choose_shape(
            as_text(census.cells).to_list(), self.options.image_size
        )
        text = f"Images: {width} x {height} pixels, {'grey' if channels == 1 else 'in colour'}"
        self.guesses.append(Guess("file", text, "--image-size"))
        return replace(column, kind="image", image_shape=shape)


def _reads_as_prose(census: Census) -> bool:
    return census.words_per_cell >= (6 if census.has_proper_names else 2.5)


def _is_nearly_unique(counts: list[int]) -> bool:
    is_unique = len(counts) == sum(counts) >= _LEAST_IDS
    return is_unique or (len(counts) > 20 and len(counts) > 0.6 * sum(counts))


def _are_many(n_ids: int, n_rows: int) -> bool:
    """Whether IDs are too many to learn from: a model would memorise them."""
    return n_ids > _MOST_SHARED_IDS or 2 * n_ids > n_rows


def _are_dates(census: Census, column: Column, distinct: NDArray[np.float64]) -> bool:
    """Whether numbers are days: 20240131, or under a telling name a spreadsheet's 45322."""
    if 19000101 <= distinct[0] <= distinct[-1] <= 21001231:
        return not len(values.read_seconds(census.table, column).unreadable)
    is_named = {"date", "day", "datum", "datetime", "timestamp"} & set(words_of(column.name))
    return bool(is_named) and 25_000 <= distinct[0] <= distinct[-1] <= 60_000


def _why_numbers_are_ids(
    column: Column, filled: NDArray[np.float64], distinct: NDArray[np.float64]
) -> str:
    """Why whole numbers merely name their rows; "" if they may be quantities."""
    if is_named_as_id(column.name):
        return "ID" if _are_many(len(distinct), len(filled)) else ""
    if len(distinct) < len(filled) or len(filled) < _LEAST_IDS:
        return ""
    if {"year", "age"} & set(words_of(column.name)) or 1800 <= distinct[0] <= distinct[-1] <= 2100:
        return ""
    # A counter has gaps once rows are removed, and is out of order once they are shuffled.
    density = len(distinct) / (float(distinct[-1]) - float(distinct[0]) + 1)
    is_rising, is_first = np.array_equal(filled, distinct), column.position == 0
    is_complete = density == 1 and (is_rising or len(filled) >= 30)
    counts = is_complete and (is_first or distinct[0] in (0, 1))
    is_thinned = is_first and len(filled) >= 30 and (density > 0.5 or (is_rising and density > 0.1))
    return "row counter" if counts or is_thinned else ""


def _needs_float64(distinct: NDArray[np.float64]) -> bool:
    """Whether float32 would merge two of these sorted values, or move one by a visible step."""
    if len(distinct) < 2:
        return False
    if max(-distinct[0], distinct[-1]) > 1e30:
        return True
    narrow = distinct.astype(np.float32)
    error = np.abs(narrow - distinct).max()
    return bool((narrow[1:] == narrow[:-1]).any() or error > 1e-5 * (distinct[-1] - distinct[0]))
