"""Forests whose trees each grow on their own sample of the whole table.

With a bootstrap, a sample is distributed exactly as one machine's of that `max_samples`. Trees
are grown in waves, one pass over the table each, of as many as the workers have memory for.
"""

from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np
from distributed import Client
from numpy.typing import NDArray

from nearwood.algorithms import trees
from nearwood.algorithms.labels import class_weights
from nearwood.algorithms.matrices import SparseRows
from nearwood.algorithms.trees.sampling import tree_seeds
from nearwood.cluster.parts import Parts
from nearwood.cluster.sampling import DEFAULT_ROWS, Order, Sample, apportion, assemble, draw
from nearwood.cluster.survey import Survey, take_survey
from nearwood.cluster.tasks import compute, task
from nearwood.errors import ParameterError
from nearwood.estimators.validation import check_features
from nearwood.precision import blurred_columns
from nearwood.runtime.progress import ProgressBar
from nearwood.runtime.threads import blocks, thread_count

_NEED_ONE_MACHINE = ("oob_score", "warm_start", "quantiles")
_SAMPLES_SHARE = 1 / 8  # Of a worker's memory. Samples are held twice while they move.
_UNSTATED_MEMORY = 4 << 30
_BYTES_BESIDE_A_ROW = 24


def fit(client: Client, estimator: Any, parts: Parts, sample_rows: int | None) -> Any:
    """The estimator, with all its trees."""
    _require_possible(estimator, sample_rows)
    balances_each = getattr(estimator, "class_weight", None) == "balanced_subsample"
    changes: dict[str, Any] = {"n_estimators": 1, "verbose": 0}
    if balances_each:  # Without a bootstrap that means "balanced", as it does on one machine.
        changes["class_weight"] = None if estimator.bootstrap else "balanced"
    survey = take_survey(client, estimator, parts, **changes)
    settings = estimator._settings(splitter=estimator.estimator.splitter)
    n_draws = _count_draws(survey, estimator.max_samples, sample_rows)
    seeds = tree_seeds(settings.seed, range(estimator.n_estimators)).tolist()
    weighting: Any = None if estimator.bootstrap else survey.class_weights
    weighting = "balanced" if balances_each and estimator.bootstrap else weighting
    n_hands, hand_size = _capacity(client, n_draws * _bytes_a_row(survey))
    waves = blocks(len(seeds), n_hands * hand_size)
    bar = ProgressBar("Waves of trees", len(waves)) if estimator.verbose else None
    grown: list[tuple[trees.Forest, set[int]]] = []
    for start, stop in waves:
        hands = np.array_split(seeds[start:stop], min(n_hands, stop - start))
        orders = [[_order(survey, seed, n_draws) for seed in hand.tolist()] for hand in hands]
        growers = [
            task(_grow, pieces, survey.shared_primer, seeds=hand, how=settings, weighting=weighting)
            for pieces, hand in zip(draw(survey, orders), hands, strict=True)
        ]
        grown += compute(client, growers)
        if bar:
            bar.advance()
    forests, blurred = zip(*grown, strict=True)
    in_any = sorted(set().union(*blurred))
    survey.fitted(estimator, trees.join(forests), _blurred=in_any, _remainders=None)
    del estimator._n_rows  # The samples are not kept, so `estimators_samples_` has no answer.
    return estimator


def _require_possible(estimator: Any, sample_rows: int | None) -> None:
    for name in _NEED_ONE_MACHINE:
        if getattr(estimator, name, False):
            raise ParameterError(f"{name} needs the table on one machine. Set {name}=False.")
    if sample_rows is not None and estimator.max_samples is not None:
        raise ParameterError("max_samples and sample_rows both size a tree's sample. Give one.")


def _count_draws(survey: Survey, max_samples: Any, sample_rows: int | None) -> int:
    if max_samples is None:
        return min(survey.n_rows, int(sample_rows or DEFAULT_ROWS))
    if isinstance(max_samples, Integral):
        return int(max_samples)
    return max(1, int(max_samples * (survey.counts * survey.class_weights).sum()))


def _order(survey: Survey, seed: int, n_draws: int) -> Order:
    random = np.random.default_rng(seed)
    if not survey.primer.bootstrap:
        return Order(seed, apportion(n_draws, survey.counts.T, random).T)
    chances = survey.counts * survey.class_weights  # A bootstrap draws rows by their weights.
    quotas = random.multinomial(n_draws, chances[chances > 0] / chances.sum())
    order = Order(seed, np.zeros_like(survey.counts), with_replacement=True)
    order.quotas[chances > 0] = quotas
    return order


def _bytes_a_row(survey: Survey) -> float:
    table = check_features(survey.primer, survey.specimen, sparse=True)
    size = 2 * table.values.nbytes if isinstance(table, SparseRows) else table.nbytes
    return size / len(table) + _BYTES_BESIDE_A_ROW


def _capacity(client: Client, sample_bytes: float) -> tuple[int, int]:
    """How many tasks can grow trees at once, and how many samples each can hold."""
    workers = client.scheduler_info(n_workers=-1)["workers"].values()
    rooms = [(w["memory_limit"] or _UNSTATED_MEMORY) / w["nthreads"] for w in workers]
    room = _SAMPLES_SHARE * min(rooms, default=0)
    return max(1, sum(w["nthreads"] for w in workers)), max(1, int(room / sample_bytes))


def _grow(
    pieces: list[list[Sample]],
    primer: Any,
    seeds: NDArray[np.int64],
    how: trees.Settings,
    weighting: NDArray[np.float64] | str | None,
) -> tuple[trees.Forest, set[int]]:
    """A hand's trees, and the columns that are too fine for an export to float32."""
    blurred: set[int] = set()
    n_levels, n_classes = primer._fitted.n_levels, primer._fitted.n_classes

    def grow_one(place: int) -> trees.Forest:
        X, y, draws, _ = assemble(pieces, place)
        blurred.update(blurred_columns(X))
        weights, by_class = draws.astype(np.float64), weighting
        if isinstance(by_class, str):
            by_class = class_weights(by_class, primer.classes_, y, weights)
        if n_classes and by_class is not None:
            weights *= by_class.take(y)
        return trees.fit(
            X,
            y,
            replace(how, seed=int(seeds[place])),
            weights=weights,
            n_levels=n_levels,
            n_classes=n_classes or None,
            threads=thread_count(primer.n_jobs),
        )

    return trees.join([grow_one(place) for place in range(len(seeds))]), blurred
