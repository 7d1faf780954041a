"""Permutation importance: give each row another row's value in one column, and score again.

On rows that the model never saw, a column that it merely memorised costs nothing (Breiman, 2001).
The work is bounded by the shape of the table, never by the clock: wide rows are sampled more
thinly, and many columns are first shortlisted in groups, by how far they move the answers.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from nearwood.errors import InputError
from nearwood.runtime.threads import blocks, check_interrupt
from nearwood.workflow.answers import Answers, prior_of
from nearwood.workflow.dataset import Dataset
from nearwood.workflow.explain.importance import Importance, Importances
from nearwood.workflow.explain.naming import places_by_name
from nearwood.workflow.metrics import Metric, Sums, Truth

_MOST_ANSWERS, _MOST_CELLS = 40_000, 2_000_000  # Over all the shuffles.
_FEWEST_ROWS, _MOST_ROWS, _MOST_REPEATS = 200, 4000, 10  # For each column.
_MOST_COLUMNS, _N_GROUPS, _ANSWERS_A_ROUND = 32, 128, (1500, 4000)  # Of the shortlist.
_BATCH_CELLS = 1 << 21
_N_BLOCKS = 20

Rows: TypeAlias = NDArray[np.intp]


class Probe(NamedTuple):
    """A model, rows with targets that it has not seen, and about how many cells a row costs it."""

    answer: Callable[[Dataset], Answers]
    data: Dataset
    cost: float


class _Cells(NamedTuple):
    """What is shuffled as one."""

    features: Sequence[int] = ()
    texts: Sequence[str] = ()


def measure_importances(
    probes: Sequence[Probe], owners: Sequence[str], metric: Metric, n_classes: int, seed: int = 0
) -> Importances:
    """The loss for each text, and for each of the `owners` of the features, over all the probes."""
    random = np.random.default_rng([seed, 4])
    cells = {name: _Cells(places) for name, places in places_by_name(owners).items()}
    cells |= {name: _Cells(texts=[name]) for name in probes[0].data.texts}
    names = _shortlist(probes[0], cells, random)
    affordable = min(_MOST_ANSWERS, _MOST_CELLS / (probes[0].cost + n_classes))
    wanted = min(max(affordable / (len(names) + 1), _FEWEST_ROWS), _MOST_ROWS)
    y, seen, answers = [], [], []
    for number, probe in enumerate(probes):
        size = min(round(wanted / len(probes)), _MOST_REPEATS * len(probe.data))
        rows, donors = _draw(len(probe.data), size, random)
        assert probe.data.y is not None
        y.append(probe.data.y[rows])
        seen.append(rows * len(probes) + number)
        answers.append(list(_shuffled(probe, [_Cells(), *map(cells.get, names)], rows, donors)))
    # A row's repeats share a block, or they would pass for independent evidence.
    distinct, places = np.unique(np.concatenate(seen), return_inverse=True)
    targets = np.concatenate(y)
    truth = Truth(targets, places % _N_BLOCKS, prior_of(targets, n_classes))
    plain, *others = (metric.tally(truth, pooled(each)) for each in zip(*answers, strict=True))
    if np.isnan(metric.score(plain.sum(axis=0))):
        raise InputError(f"These targets are too much alike for {metric.label}. Give more rows.")
    found = [Importance(n, *_loss(metric, plain, t)) for n, t in zip(names, others, strict=True)]
    found.sort(key=lambda each: -each.loss)
    return Importances(metric.name, len(distinct), tuple(found), len(cells) - len(names))


def pooled(answers: Sequence[Answers]) -> Answers:
    """Several rows' answers, end to end."""
    predictions, shares, _ = zip(*answers, strict=True)
    return Answers(np.concatenate(predictions), None if shares[0] is None else np.vstack(shares))


def _draw(n_rows: int, size: int, random: np.random.Generator) -> tuple[Rows, Rows]:
    """Rows, each about equally often, and for each the other row whose cells it takes."""
    rows = np.resize(random.permutation(n_rows), size)
    return rows, (rows + random.integers(1, max(n_rows, 2), size)) % n_rows


def _shuffled(probe: Probe, changes: Sequence[Any], rows: Rows, donors: Rows) -> Iterator[Answers]:
    """The answers for `rows` under each change. Many are asked at once, as a call has its price."""
    data, size = probe.data, len(rows)
    for first, last in blocks(len(changes), 1 + int(_BATCH_CELLS / size / probe.cost)):
        check_interrupt()
        batch = data[np.tile(rows, last - first)]
        parts = [slice(start, stop) for start, stop in blocks(len(batch), size)]
        for part, (features, texts) in zip(parts, changes[first:last], strict=True):
            batch.X[part, features] = data.X[np.ix_(donors, features)]
            for name in texts:
                batch.texts[name][part] = data.texts[name][donors]
        predictions, shares, _ = probe.answer(batch)
        for part in parts:
            yield Answers(predictions[part], None if shares is None else shares[part])


def _shortlist(probe: Probe, cells: dict[str, _Cells], random: np.random.Generator) -> list[str]:
    """Shuffle random groups of columns, keep those that move the answers most, and repeat."""
    names = list(cells)
    n_answers = int(np.clip(_MOST_CELLS / probe.cost, *_ANSWERS_A_ROUND))
    while len(names) > _MOST_COLUMNS:
        order = random.permutation(len(names))
        groups = np.array_split(order, min(len(names), _N_GROUPS))
        changes = [
            _Cells(
                [j for place in group for j in cells[names[place]].features],
                [text for place in group for text in cells[names[place]].texts],
            )
            for group in groups
        ]
        drawn = _draw(len(probe.data), n_answers // len(groups), random)
        plain, *others = _shuffled(probe, [_Cells(), *changes], *drawn)
        moves = np.array([_movement(plain, other) for other in others])
        kept = [groups[best] for best in np.argsort(-moves, kind="stable")[:_MOST_COLUMNS]]
        names = [names[place] for place in np.sort(np.concatenate(kept))]
    return names


def _movement(before: Answers, after: Answers) -> float:
    if before.probabilities is not None and after.probabilities is not None:
        return float(np.abs(before.probabilities - after.probabilities).sum())
    if before.predictions.dtype.kind == "f":
        return float(np.abs(before.predictions - after.predictions).sum())
    return float(np.sum(before.predictions != after.predictions))


def _loss(metric: Metric, plain: Sums, shuffled: Sums) -> tuple[float, float]:
    """The loss, and its standard error by leaving out each block in turn (the jackknife)."""

    def loss(before: Sums, after: Sums) -> Any:
        return metric.sign * (metric.score(before) - metric.score(after))

    totals = plain.sum(axis=0), shuffled.sum(axis=0)
    partial = np.nan_to_num(loss(totals[0] - plain, totals[1] - shuffled))
    return float(loss(*totals)) + 0.0, float(np.sqrt((len(partial) - 1) * partial.var()))
