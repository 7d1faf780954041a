"""What a column holds: its distinct cells with their counts, and what most of them look like."""

import re
import unicodedata
from functools import cached_property
from typing import Literal, NamedTuple

import polars as pl

from nearwood.workflow.columns.values import given_gaps
from nearwood.workflow.reading import Table
from nearwood.workflow.spellings import dates, numbers
from nearwood.workflow.spellings.words import (
    ANY_MISSING,
    MISSING,
    MISSING_AMONG_NUMBERS,
    as_text,
    fold,
    keys_of,
    tidy,
)

_SAMPLED = 2000
_FEW_NUMBERS = 10
_INDEX_NAMES = ("index", "idx", "no.", "nr", "nr.", "#", "unnamed: 0", "__index_level_0__")
_UNSPACED = r"[\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Han}\p{Hiragana}\p{Katakana}]"


class Levels(NamedTuple):
    """A column's values, commonest first, and the spellings that were merged to make them."""

    keys: list[str]
    spellings: list[str]
    counts: list[int]
    merged: list[tuple[str, str]]
    match_case: bool


class Census:
    """Facts about one column, each worked out when it is first asked for."""

    def __init__(self, table: Table, name: str) -> None:
        self.table, self.name = table, name
        self.cells = table.cells[name]
        self.gaps = given_gaps(table, name)

    @cached_property
    def is_plain(self) -> bool:
        """Whether every cell is a number as programs write it, which spares a closer look."""
        if self.cells.dtype != pl.String:
            return self.cells.dtype.is_numeric()
        return self.cells.count() > 0 and numbers.read_plain(self.cells) is not None

    @cached_property
    def distinct(self) -> pl.DataFrame:
        """Each cell and its count, in order of first appearance."""
        counts = self.cells.to_frame("cell").group_by("cell", maintain_order=True).len("count")
        return counts.with_columns(as_text(counts["cell"])).drop_nulls()

    @cached_property
    def _spread(self) -> pl.DataFrame:
        """Some of the distinct cells, from all over the column, and the commonest ones."""
        spread = self.distinct
        if len(spread) > _SAMPLED:
            common = spread.filter(pl.col("count") * 50 > len(self.cells))
            spread = pl.concat([spread.gather_every(len(spread) // _SAMPLED), common])
            spread = spread.unique("cell", maintain_order=True)
        text = tidy(spread["cell"])
        return spread.with_columns(text=text, word=text.str.to_lowercase())

    @cached_property
    def sample(self) -> pl.DataFrame:
        """The sampled cells that cannot be gaps."""
        return self._spread.filter(~pl.col("word").is_in([*ANY_MISSING, *self.gaps]))

    @cached_property
    def gap_words(self) -> set[str]:
        """The spellings of missing that occur; "" is an empty cell."""
        words = {""} if self.cells.has_nulls() else set()
        if self.is_plain:
            return words
        return words | set(self._spread["word"].filter(self._spread["word"].is_in(ANY_MISSING)))

    @cached_property
    def unit(self) -> str:
        """The unit beside its numbers."""
        return "" if self.is_plain else numbers.common_unit(self.sample["text"])

    @cached_property
    def looks_like(self) -> Literal["numbers", "dates", "words"]:
        """What all the cells are, but for a few that may be slips."""
        if self.is_plain:
            return "numbers"
        texts = self.sample["text"]
        if not texts.str.contains(r"\d").any():
            return "words"
        if self._nearly_all(numbers.read_numbers(numbers.undress(texts, self.unit), ".")):
            return "numbers"
        parts = dates.split_dates(texts)
        orders = dates.fitting_orders(parts) or ["ymd"]
        return "dates" if self._nearly_all(dates.read_dates(parts, orders[0])) else "words"

    @cached_property
    def has_codes(self) -> bool:
        """Whether its numbers are padded with zeros or very long, as no quantity is."""
        if self.cells.dtype.is_numeric():
            return False
        texts = self.cells if self.is_plain else self.sample["text"]
        first = len(texts) and (texts[0] or texts.drop_nulls()[0])
        if not (first and len(first) > 2 and first.isdigit()):  # Spares a wide table the patterns.
            return False
        lengths = texts.drop_nulls().str.len_bytes().to_numpy()
        is_even = lengths.min() == lengths.max() or lengths.min() > 15
        is_marked = is_even and texts.str.contains("^(?:0[0-9]{2}|[0-9]{19})").any()
        return bool(is_marked and texts.str.contains("^[0-9]+$").all())

    @cached_property
    def words_per_cell(self) -> float:
        """The mean; in scripts without spaces, three letters count as a word."""
        texts = self.sample["text"]
        n_words = texts.str.count_matches(" ") + 1 + texts.str.count_matches(_UNSPACED) / 3
        return float(n_words.to_numpy().mean()) if len(texts) else 0.0

    @cached_property
    def has_proper_names(self) -> bool:
        """Whether most words start with a capital."""
        texts = self.sample["text"]
        n_capitals = texts.str.count_matches(r"(?:^| )\p{Lu}").sum()
        return 3 * int(n_capitals) > 2 * int((texts.str.count_matches(" ") + 1).sum())

    def levels(self, missing: set[str], match_case: bool) -> Levels:
        """The values, with cells that say the same counted together."""
        cells = self.distinct["cell"]
        letters = {cell for cell in self.sample["text"] if len(cell) == 1}
        # Both cases of several letters are an alphabet, where "m" beside "M" is a slip.
        match_case |= sum(cell.islower() and cell.upper() in letters for cell in letters) > 2
        gaps = keys_of(pl.Series(["", *self.gaps])).to_list()
        frame = self.distinct.with_columns(key=keys_of(cells, match_case=match_case))
        is_gap = tidy(cells).str.to_lowercase().is_in(list(missing))
        frame = frame.filter(~is_gap, ~pl.col("key").str.to_lowercase().is_in(gaps))
        frame = frame.sort("count", "cell", descending=[True, False])
        groups = frame.group_by("key").agg(pl.col("cell").str.strip_chars(), pl.col("count").sum())
        keys, variants, counts = groups.sort("count", "key", descending=[True, False])
        spellings = [unicodedata.normalize("NFC", cell) for cell in variants.list.first()]
        repeated = variants.filter(variants.list.len() > 1).to_list()
        merged = [
            (other, usual) for usual, *others in repeated for other in others if other != usual
        ]
        return Levels(keys.to_list(), spellings, counts.to_list(), merged, match_case)

    def _nearly_all(self, values: pl.Series) -> bool:
        counts = self.sample["count"]
        good, bad = counts.filter(values.is_not_null()), counts.filter(values.is_null())
        n_good, n_bad = int(good.sum()), int(bad.sum())
        if len(good) <= _FEW_NUMBERS:  # Such as 1, 2, 3 and "more".
            return n_good > 3 * n_bad and n_bad <= max(1, n_good // 500)
        return n_good >= 9 * n_bad or (len(bad) <= 2 and len(good) > 2 * _FEW_NUMBERS)


def missing_among_words(censuses: list[Census]) -> set[str]:
    """The cells that are gaps in this file's categories.

    "None" and "NA" may be answers: no garage, North America. The file's columns of numbers show
    how it spells a gap, and its categories are taken to spell it the same way.
    """
    numeric = [census for census in censuses if census.looks_like != "words"]
    spelled = set().union(*(census.gap_words for census in numeric))
    missing = set(MISSING | (MISSING_AMONG_NUMBERS & spelled))
    has_both = any({"", "na"} <= census.gap_words for census in censuses)
    if spelled == {""} and has_both:
        missing.remove("na")
    return missing - {fold(word) for word in censuses[0].table.options.not_missing}


def words_of(name: str) -> list[str]:
    """The words of a name such as "user_id" or "PassengerId", in lower case."""
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())


def is_named_as_id(name: str) -> bool:
    """Whether a name announces an ID, as the one that pandas gives to its index does."""
    words = words_of(name)
    has_id = bool({*words[:1], *words[-1:]} & {"id", "pid", "uid", "uuid", "guid"})
    return has_id or fold(name) in _INDEX_NAMES
