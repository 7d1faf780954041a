"""The columns that some rules ask about, as a schema for reading files."""

import polars as pl

from nearwood.workflow.columns import Schema
from nearwood.workflow.columns.column import Column
from nearwood.workflow.rules.parsing import Script, Usage
from nearwood.workflow.rules.phrases import Question
from nearwood.workflow.spellings.words import keys_of


def schema_of(script: Script, has_classes: bool) -> Schema:
    """How to read a file's columns, and its target."""
    is_exact = "spelling" in script.settings
    columns = [
        _column(name, position, usage, is_exact)
        for position, (name, usage) in enumerate(script.columns.items())
    ]
    target = Column(script.target, len(columns), "number")
    if has_classes:
        target = _category(script.target, len(columns), list(map(str, script.classes)), False)
    return Schema(tuple(columns), target, "text", True, ())


def merge_spellings(script: Script) -> None:
    """Give values that a file could not tell apart, such as Sea and sea, one spelling."""
    first: dict[str, dict[str, str]] = {}
    for name, usage in script.columns.items():
        if usage.levels:
            by_key: dict[str, str] = {}
            pairs = zip(usage.levels, keys_of(pl.Series(list(usage.levels))), strict=True)
            first[name] = {level: by_key.setdefault(key, level) for level, key in pairs}
            usage.levels = dict.fromkeys(by_key.values())
    for step in script.steps:
        if isinstance(question := step.content, Question) and question.levels:
            levels = tuple(first[question.column][level] for level in question.levels)
            step.content = question._replace(levels=levels)


def _column(name: str, position: int, usage: Usage, is_exact: bool) -> Column:
    if not usage.is_asked:
        return Column(name, position, "dropped")
    if usage.kind in ("number", "yes/no"):
        return Column(
            name, position, "number" if usage.kind == "number" else "yes/no", is_precise=True
        )
    return _category(name, position, list(usage.levels) or ["any"], is_exact)


def _category(name: str, position: int, levels: list[str], is_exact: bool) -> Column:
    """Levels that even so share a key are told apart by a number, so only the first can match."""
    texts = pl.Series(levels)
    is_exact = is_exact or keys_of(texts).n_unique() < len(levels)
    keys = keys_of(texts, match_case=is_exact)
    firsts = enumerate(zip(keys, keys.is_first_distinct(), strict=True))
    distinct = tuple(key if is_first else f"{key}\0{i}" for i, (key, is_first) in firsts)
    return Column(
        name, position, "category", levels=tuple(levels), keys=distinct, match_case=is_exact
    )
