"""Fitting the winner again without some rows, so that it can be questioned on them.

The saved model has seen every row, and its answers for them show memory as well as knowledge.
The rows held out are the comparison's own folds, which respect groups, time and duplicates.
"""

from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from nearwood.errors import InputError
from nearwood.workflow.answers import Answers
from nearwood.workflow.assignment import Assignment
from nearwood.workflow.calibration import Readout
from nearwood.workflow.columns import Schema
from nearwood.workflow.comparison import Comparison
from nearwood.workflow.dataset import Dataset
from nearwood.workflow.explain.importance import Importances
from nearwood.workflow.explain.naming import owners
from nearwood.workflow.explain.shuffling import Probe, measure_importances
from nearwood.workflow.explain.terms import typical_terms
from nearwood.workflow.families import Candidate, family_named
from nearwood.workflow.features import Features, TokenStore
from nearwood.workflow.fitting import prepare
from nearwood.workflow.metrics import Metric
from nearwood.workflow.text import tokenise

_MOST_ROWS, _FEWEST_ROWS, _MOST_CELLS = 4000, 1000, 400_000  # Fitted, over all the folds.
_CELLS_A_PART, _MOST_PARTS = 40_000, 3
_CELLS_A_CHARACTER = 3
_CELLS_A_SEARCH = 100  # What comparing a row with the training rows costs.


class Rehearsal(NamedTuple):
    """What was measured, and the models and rows that it was measured on."""

    importances: Importances
    probes: list[Probe]


@dataclass(frozen=True, eq=False)
class Understudy:
    """A candidate fitted to some rows. `present` lists the classes that were among them."""

    candidate: Candidate
    features: Features
    model: Any
    readout: Readout
    present: NDArray[np.intp]
    n_classes: int
    threads: int

    def answer(self, data: Dataset) -> Answers:
        """Its answers, in terms of all the classes."""
        inputs = self.features.transform(data, self._tokens(data))
        family = family_named(self.candidate.family)
        answers = self.readout.answers(family.outputs(self.model, inputs, self.threads))
        if len(self.present) == self.n_classes:
            return answers
        shares = np.zeros((len(data), self.n_classes))
        shares[:, self.present] = answers.probabilities
        return Answers.likeliest(shares)

    def _tokens(self, data: Dataset) -> TokenStore:
        """Shuffled rows repeat the same few texts, so each is cut up once."""
        tokens = TokenStore()
        for column, vocabulary in self.features.vocabularies.items():
            distinct: dict[str, int] = {}
            places = [distinct.setdefault(text, len(distinct)) for text in data.texts[column]]
            cut = tokenise(list(distinct), vocabulary.analyzer)
            tokens[column, vocabulary.analyzer] = cut[np.array(places)]
        return tokens


def rehearse(sample: Assignment, comparison: Comparison, threads: int) -> Rehearsal | None:
    """Measure the chosen candidate on as many folds as are cheap. None if the rows cannot tell."""
    chosen, folds, classes = comparison.chosen, comparison.folds, sample.schema.classes
    if not chosen.candidate["text"]:
        sample = replace(sample, data=replace(sample.data, texts={}))
    most_rows = affordable_rows(sample.data)
    random, n_fitted = np.random.default_rng([sample.options.seed, 5]), 0
    probes: list[Probe] = []
    for fold in reversed(range(len(folds))):  # In time order, the last has most to learn from.
        rows, held = (
            np.sort(random.permutation(part)[:most_rows])
            for part in (folds.training(fold), folds.held(fold))
        )
        if probes and n_fitted + len(rows) > most_rows:
            break
        if classes and np.ptp(sample.y[rows]) == 0:
            continue
        # Of a forest that is dear to grow, some of the trees will do.
        n_parts = min(1 + len(rows) * sample.data.X.shape[1] // _CELLS_A_PART, _MOST_PARTS)
        candidate = family_named(chosen.family).parts(chosen.candidate, n_parts)[0]
        fitted = fit_understudy(sample[rows], candidate, threads, chosen.sharpness)
        cost = row_cost(sample.data, chosen.family, fitted.features)
        probes.append(Probe(fitted.answer, sample.data[held], cost))
        n_fitted += len(rows)
    with suppress(InputError):  # A few rows may be too much alike to be scored.
        if probes:
            found = measure(probes, sample.schema, sample.metric, sample.options.seed)
            return Rehearsal(found, probes)
    return None


def measure(probes: list[Probe], schema: Schema, metric: Metric, seed: int = 0) -> Importances:
    """The importances of a schema's columns, with the typical terms of its texts."""
    found = measure_importances(probes, owners(schema), metric, len(schema.classes), seed)
    if not probes[0].data.texts:
        return found
    parts = [probe.data[:: 1 + len(probe.data) // _MOST_ROWS] for probe in probes]
    texts = {name: np.concatenate([part.texts[name] for part in parts]) for name in parts[0].texts}
    said = [probe.answer(part).predictions for probe, part in zip(probes, parts, strict=True)]
    return replace(found, terms=typical_terms(texts, np.concatenate(said), schema.classes))


def fit_understudy(
    sample: Assignment, candidate: Candidate, threads: int, sharpness: float | None = None
) -> Understudy:
    """Fit a candidate and its preparation to these rows, which need not hold every class."""
    features, lesson, readout, present = prepare(sample, candidate, sharpness)
    model = family_named(candidate.family).fit(candidate, lesson, threads)
    n_classes = len(sample.schema.classes)
    return Understudy(candidate, features, model, readout, present, n_classes, threads)


def affordable_rows(data: Dataset) -> int:
    """How many such rows can be fitted in a moment."""
    cells = data.X.shape[1] + _characters(data)
    return round(min(max(_MOST_CELLS / max(cells, 1), _FEWEST_ROWS), _MOST_ROWS))


def row_cost(data: Dataset, family: str, features: Features) -> float:
    """About how many cells of work one answer takes."""
    width = data.X.shape[1] if features.scaling is None else len(features.scaling.sources)
    searching = _CELLS_A_SEARCH if family in ("neighbors", "svm") else 1
    return width + searching + _characters(data) * _CELLS_A_CHARACTER


def _characters(data: Dataset) -> float:
    """In an average row."""
    some = [texts[:: 1 + len(data) // 1000] for texts in data.texts.values()]
    return sum(sum(map(len, texts)) / len(texts) for texts in some)
