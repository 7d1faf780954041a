"""How near each family comes to what this machine can do.

    python -m benchmarks.limits

The limits are measured first, by loops that do nothing else: memory's on all the cores at once, and
the others on one core, times their number. Each job is then timed whole, with its checks, and only
the work that its method cannot do without is counted.
"""

import warnings
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple
from unittest.mock import patch

import numpy as np

import nearwood
from benchmarks.harness import best_time
from benchmarks.scaling import numbers
from nearwood.algorithms.svm.space import Space
from nearwood.runtime.buffers import aligned_zeros
from nearwood.runtime.cpu import REGISTER_BYTES
from nearwood.runtime.jit import kernel
from nearwood.runtime.simd import dot_pairs, fma, lane_sum, load, pointer, prefetch, splat
from nearwood.runtime.threads import each, thread_count

FLOATS, INTEGERS = "float32 multiply-adds", "16-bit multiply-adds"
BYTES, LOOKUPS = "bytes from memory", "lookups in the first cache"
_LANES = REGISTER_BYTES  # Of 4 bytes: four registers. Three such sums keep every unit busy.
_STEPS = 1 << 23
_PER_EXPONENTIAL = 7  # Multiply-adds to turn a product into K, and add that to a sum.


@kernel
def _multiply_floats(x: Any, steps: int) -> float:
    a, b, c = load(x, 0, _LANES), load(x, 1, _LANES), load(x, 2, _LANES)
    for _ in range(steps):
        a, b, c = fma(a, a, a), fma(b, b, b), fma(c, c, c)
    return lane_sum(a + b + c)


@kernel
def _multiply_integers(x: Any, steps: int) -> int:
    a, b, c = load(x, 0, _LANES), load(x, 1, _LANES), load(x, 2, _LANES)
    for _ in range(steps):
        a, b, c = dot_pairs(a, a, a), dot_pairs(b, b, b), dot_pairs(c, c, c)
    return lane_sum(a + b + c)


@kernel
def _read(x: Any) -> float:
    total = splat(np.float32(0), 16)
    for i in range(0, len(x), 16):
        prefetch(x, i + 1024)
        total += load(x, i, 16)
    return lane_sum(total)


@kernel
def _look_up(table: Any, places: Any, rounds: int) -> int:
    place, total = pointer(places), splat(0, 1)
    for first in range(rounds):
        for i in range(first & 1, len(places) - 4, 4):
            total += load(table, place[i], 1) + load(table, place[i + 1], 1)
            total += load(table, place[i + 2], 1) + load(table, place[i + 3], 1)
    return lane_sum(total)


def seconds(job: Callable[[], Any]) -> float:
    job()  # To compile.
    return best_time(job)[0]


def measure_limits() -> dict[str, float]:
    """How many of each thing all the cores do in a second."""
    threads = thread_count()

    def rate(count_each: int, function: Any, *arguments: Any) -> float:
        return threads * count_each / seconds(lambda: function(*arguments))

    memory = aligned_zeros((16 * threads, (1 << 23) // threads // 16 * 16), np.float32)
    memory += 1  # Pages that were never written are all the same page.
    places = np.random.default_rng(0).integers(1024, size=2052, dtype=np.int32)
    products = 3 * _LANES * _STEPS
    return {
        FLOATS: rate(products, _multiply_floats, np.zeros(2 * _LANES, np.float32), _STEPS),
        INTEGERS: rate(2 * products, _multiply_integers, np.zeros(2 * _LANES, np.int32), _STEPS),
        BYTES: memory.nbytes / seconds(lambda: each(_read, list(memory), threads)),
        LOOKUPS: rate(2048 << 14, _look_up, np.ones(1024, np.int64), places, 1 << 14),
    }


class Job(NamedTuple):
    """`count` is in units of the `limit`, and `counted` says of what."""

    name: str
    run: Callable[[], Any]
    count: float
    counted: str
    limit: str


def neighbours() -> Iterator[Job]:
    X = np.random.default_rng(0).standard_normal((1_000_000, 128), np.float32)
    model, name = nearwood.NearestNeighbors(), "Neighbours, 128 random columns"
    yield Job(f"{name}, fit to 1M", lambda: model.fit(X), X.nbytes, "X, read once", BYTES)
    rows, queries = X[:100_000], X[-4000:]
    model.fit(rows)
    count, counted = rows.size * len(queries), "rows x queries x columns"
    yield Job(
        f"{name}, 4k queries in 100k", lambda: model.kneighbors(queries), count, counted, INTEGERS
    )


def trees(name: str, model: Any) -> Iterator[Job]:
    """A row's visit to a node costs at least a lookup: two loads, of which one finds the other."""
    X, y, queries, _ = numbers("synth", None, 200_000)
    grown = getattr(model.fit(X, y), "estimators_", [model])
    rows_split = sum(own.tree_.n_node_samples[own.tree_.children_left >= 0].sum() for own in grown)
    count, counted = rows_split * grown[0].max_features_, "rows x columns tried, at each split"
    yield Job(f"{name}, synth, fit", lambda: model.fit(X, y), count, counted, LOOKUPS)
    depth = sum(own.decision_path(queries[:1000]).nnz / 1000 - 1 for own in grown)
    count, counted = len(queries) * depth, "rows x splits passed"
    yield Job(f"{name}, synth, predict", lambda: model.predict(queries), count, counted, LOOKUPS)


def kernel_machine() -> Iterator[Job]:
    X, y, queries, _ = numbers("synth", 40_000)
    model, per_value = nearwood.SVC(), X.shape[1] + _PER_EXPONENTIAL
    with patch.object(Space, "add_sum", autospec=True, side_effect=Space.add_sum) as add_sum:
        model.fit(X, y)
    n_values = sum(len(call.args[1]) * len(call.args[3]) for call in add_sum.call_args_list)
    counted = f"x (columns + {_PER_EXPONENTIAL})"
    count = n_values * per_value
    yield Job(
        "SVC, 40k of synth, fit", lambda: model.fit(X, y), count, f"values of K {counted}", FLOATS
    )
    count, counted = len(queries) * len(model.support_) * per_value, f"rows x vectors {counted}"
    yield Job("SVC, 40k of synth, predict", lambda: model.predict(queries), count, counted, FLOATS)


def streaming() -> Iterator[Job]:
    X, y, _, _ = numbers("synth", 2_000_000)
    linear, bayes, once = nearwood.LinearSVC().fit(X, y), nearwood.GaussianNB(), "X, read once"
    count, counted = X.nbytes * (2 * linear.n_iter_ - 1), "X, read twice a step"
    yield Job("LinearSVC, 2M x 28, fit", lambda: linear.fit(X, y), count, counted, BYTES)
    yield Job("LinearSVC, 2M x 28, predict", lambda: linear.predict(X), X.nbytes, once, BYTES)
    yield Job("GaussianNB, 2M x 28, fit", lambda: bayes.fit(X, y), X.nbytes, once, BYTES)
    yield Job("GaussianNB, 2M x 28, predict", lambda: bayes.predict(X), X.nbytes, once, BYTES)


def jobs() -> Iterator[Job]:
    yield from neighbours()
    yield from trees("One tree", nearwood.DecisionTreeClassifier(random_state=0))
    yield from trees("20 trees", nearwood.RandomForestClassifier(20, random_state=0))
    yield from kernel_machine()
    yield from streaming()


def main() -> None:
    warnings.simplefilter("ignore")
    limits = measure_limits()
    print(f"| Limit of {thread_count()} cores | Billions a second |\n|---|---|")
    print(*(f"| {name} | {rate / 1e9:,.1f} |" for name, rate in limits.items()), sep="\n")
    print(
        "\n| Job | Time | Counted | Billions a second | Limit | Share |\n|---|---|---|---|---|---|"
    )
    for name, run, count, counted, limit in jobs():
        rate = count / (taken := seconds(run))
        cells = name, f"{1000 * taken:,.0f} ms", counted, f"{rate / 1e9:,.1f}", limit
        print(f"| {' | '.join(cells)} | {rate / limits[limit]:.0%} |", flush=True)


if __name__ == "__main__":
    main()
