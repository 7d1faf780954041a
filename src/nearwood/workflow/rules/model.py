"""Rules as a model: the steps become a tree, and the columns a schema for reading files."""

import math
import os
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nearwood.algorithms import trees
from nearwood.algorithms.matrices import Dense, as_dense, from_scipy, require_width
from nearwood.algorithms.records import Record
from nearwood.errors import InputError
from nearwood.frames import FrameLayout, is_frame
from nearwood.workflow.answers import Answers
from nearwood.workflow.columns import Schema
from nearwood.workflow.dataset import Dataset
from nearwood.workflow.reading.decoding import BLOCK_BYTES, guess_encoding
from nearwood.workflow.rules.columns import merge_spellings, schema_of
from nearwood.workflow.rules.parsing import MAX_CHARACTERS, Script, parse, require_one_meaning
from nearwood.workflow.rules.phrases import Answer, Question

_MOST_SHARES = 200_000_000  # Steps times classes.


def from_rules(text: str) -> "Rules":
    """The model that a text of questions and answers describes.

    >>> rules = from_rules('''
    ... weight < 10 kg?
    ...     yes: chicken
    ...     no: ostrich
    ... ''')
    >>> rules.predict([[2.5], [110]]).tolist()
    ['chicken', 'ostrich']
    """
    if not isinstance(text, str):
        raise InputError(
            f"from_rules takes text, not a {type(text).__name__}. Read the file first."
        )
    return _checked(Rules(text, "The rules"))


def read_rules(path: Path) -> "Rules":
    """The model in a file of rules."""
    with path.open("rb") as raw:
        start = raw.read(BLOCK_BYTES)
    try:
        with path.open(encoding=guess_encoding(start, str(path))) as file:
            text = file.read(MAX_CHARACTERS + 1)  # One more, so that `parse` refuses it.
    except (InputError, UnicodeError):  # Its advice, --encoding, is for tables only.
        raise InputError(f"{path} is not text. Save the rules as plain text, in UTF-8.") from None
    return _checked(Rules(text, str(path)))


def _checked(rules: "Rules") -> "Rules":
    """Loading runs only `check`, so that saved rules go on meaning what they did."""
    rules.check()
    require_one_meaning(rules.script, rules.origin)
    return rules


@dataclass(frozen=True, eq=False, repr=False)
class Rules(Record):
    """A tree given as text. It takes a path or a frame, by name, or an array of numbers.

    An array's columns are those of the `columns:` line, or else in order of first mention.
    """

    text: str
    origin: str

    def predict(self, source: Any) -> NDArray[Any]:
        """Each row's answer."""
        return self._labels[self._find_answers(self._read(source))]

    def predict_proba(self, source: Any) -> NDArray[np.float64]:
        """Each row's share of each of `classes_`."""
        if not self._has_classes:
            raise InputError("These rules answer with a number, not a class. Use predict.")
        return self._nodes.value[self._find_answers(self._read(source))]

    @property
    def classes_(self) -> NDArray[Any]:
        """The possible answers."""
        labels = list(self.script.classes)
        return np.array(labels, object if len(set(map(type, labels))) > 1 else None)

    @property
    def metric(self) -> str:
        """How `nearwood predict` scores the answers."""
        return "accuracy" if self._has_classes else "r2"

    def answer(self, dataset: Dataset, threads: int = 1) -> Answers:
        """Class codes or numbers, for rows that `schema` has typed."""
        leaves = self._find_answers(self._spread(dataset), dataset.lines, threads)
        if not self._has_classes:
            return Answers(self._labels[leaves])
        is_mixed = (self._nodes.value % 1).any()
        return Answers(self._codes[leaves], self._nodes.value[leaves] if is_mixed else None)

    def check(self) -> None:
        if self._has_classes and len(self.script.steps) * len(self.script.classes) > _MOST_SHARES:
            raise InputError(f"{self.origin}: too many different answers. Merge some of them.")
        self.schema  # noqa: B018 (building it finds the remaining mistakes)

    def __repr__(self) -> str:
        return f"<nearwood rules: {len(self.script.steps) // 2} questions>"

    @cached_property
    def script(self) -> Script:
        """The parsed text."""
        script = parse(self.text, self.origin)
        if "spelling" not in script.settings:
            merge_spellings(script)
        return script

    @cached_property
    def schema(self) -> Schema:
        """How to read a file's columns."""
        return schema_of(self.script, self._has_classes)

    @cached_property
    def _has_classes(self) -> bool:
        kinds = set(map(type, self.script.classes))
        return "classes" in self.script.settings or not (float in kinds and kinds <= {int, float})

    @cached_property
    def _codes(self) -> NDArray[np.int32]:
        code_of = {label: code for code, label in enumerate(self.script.classes)}
        contents = [step.content for step in self.script.steps]
        return np.array([code_of[c.label] if isinstance(c, Answer) else 0 for c in contents], "i4")

    @cached_property
    def _labels(self) -> NDArray[Any]:
        """Each step's answer."""
        return (self.classes_ if self._has_classes else self.classes_.astype(float))[self._codes]

    @cached_property
    def _nodes(self) -> trees.Nodes:
        """The steps as nodes, with the same numbers."""
        script, n = self.script, len(self.script.steps)
        left, right, feature = np.full((3, n), trees.LEAF)
        threshold, missing_left, categories = np.zeros(n), np.zeros(n, bool), {}
        position = {name: j for j, name in enumerate(script.columns)}
        codes = {name: {v: c for c, v in enumerate(u.levels)} for name, u in script.columns.items()}
        for i, step in enumerate(script.steps):
            if isinstance(question := step.content, Question):
                threshold[i], yes_is_left = as_threshold(question)
                left[i], right[i] = step.branches[yes_is_left], step.branches[not yes_is_left]
                feature[i], missing_left[i] = (
                    position[question.column],
                    step.if_missing == yes_is_left,
                )
                if code_of := codes[question.column]:
                    chosen = [code_of[level] for level in question.levels]
                    categories[i] = np.array(chosen or range(len(code_of) + 1), np.int32)
        splits = left, right, feature, threshold, missing_left, categories
        return trees.Nodes(*splits, self._values(), np.ones(n, np.int64), np.ones(n), np.zeros(n))

    def _values(self) -> NDArray[np.float64]:
        if not self._has_classes:
            return self._labels[:, None]
        code_of = {label: code for code, label in enumerate(self.script.classes)}
        values = np.zeros((len(self.script.steps), len(code_of)))
        for i, step in enumerate(self.script.steps):
            amounts = step.content.amounts if isinstance(step.content, Answer) else ()
            for label, amount in amounts:
                values[i, code_of[label]] += amount / len(amounts)
            values[i, self._codes[i]] += not amounts
        return values / values.sum(axis=1, keepdims=True)

    @cached_property
    def _tree(self) -> trees.Forest:
        """A tree whose value is the number of the step at which a row ends."""
        numbered = replace(self._nodes, value=np.arange(len(self._nodes), dtype=float)[:, None])
        n_levels = np.array([len(usage.levels) for usage in self.script.columns.values()], np.int32)
        return trees.from_nodes(
            [numbered], n_features=len(n_levels), n_classes=(), n_levels=n_levels
        )

    def _read(self, source: Any) -> Dense:
        columns = self.script.columns
        names = list(map(str, source.columns)) if is_frame(source) else None
        if names is not None and not any(isinstance(name, str) for name in source.columns):
            by_position = [f"x{j}" for j in range(len(names))]  # As `to_rules` names such columns.
            names = by_position if by_position == list(columns) else names
        if names == list(columns) and "spelling" in self.script.settings:
            return FrameLayout(tuple(tuple(u.levels) or None for u in columns.values())).encode(
                source
            )
        if names is not None or isinstance(source, str | os.PathLike):
            return self._spread(self.schema.read(source))
        if any(usage.levels for usage in columns.values()):
            raise InputError(
                "These rules ask about categories. Pass a data frame or a file's path."
            )
        try:
            X = from_scipy(source).ordered().to_dense() if hasattr(source, "tocsr") else source
            X = np.asarray(X, np.float64)
        except (TypeError, ValueError):
            raise InputError("An array must hold numbers. For text, pass a data frame.") from None
        if X.ndim != 2:
            raise InputError("Expected a 2D array, of rows by columns. For one row, pass [row].")
        require_width(X, len(columns))
        return as_dense(X)

    def _spread(self, dataset: Dataset) -> Dense:
        """A dataset, which has only the columns that are asked about, at the rules' full width."""
        X = np.zeros((len(dataset), len(self.script.columns)))
        X[:, [usage.is_asked for usage in self.script.columns.values()]] = dataset.X
        return X

    def _find_answers(
        self, X: Dense, lines: NDArray[np.int64] | None = None, threads: int = 1
    ) -> NDArray[np.intp]:
        """The step that answers each row. A gap at a question with no branch for it is refused."""
        leaves = self._tree.predict(X, threads).astype(np.intp)
        nodes, steps = self._nodes, self.script.steps
        rows = np.flatnonzero(np.isnan(X).any(axis=1))
        stuck, above = np.full(len(rows), -1), leaves[rows]
        while (above > 0).any():
            above = np.maximum(nodes.parent[above], 0)
            is_stuck = self._lacks_gap_branch[above] & np.isnan(X[rows, nodes.feature[above]])
            stuck = np.where(is_stuck, above, stuck)
        for row, step in zip(rows[stuck >= 0], stuck[stuck >= 0], strict=True):
            place = f"Row {row} (counting from 0)" if lines is None else f"Line {lines[row]}"
            raise InputError(
                f"{place} of the data has no usable value for `{steps[step].text}`, on line "
                f"{steps[step].line} of the rules. Fill the cell, or let a branch take such rows, "
                "as in `no or missing:`."
            )
        return leaves

    @cached_property
    def _lacks_gap_branch(self) -> NDArray[np.bool_]:
        return np.array([step.if_missing is None for step in self.script.steps])


def as_threshold(question: Question) -> tuple[float, bool]:
    """The t for which x <= t goes left, and whether that side is the answer yes."""
    if question.test == "yes/no":
        return 0.5, False
    if question.test == "is missing":
        return math.inf, False
    if question.test in ("<", ">="):
        return math.nextafter(question.threshold, -math.inf), question.test == "<"
    return question.threshold, question.test != ">"
