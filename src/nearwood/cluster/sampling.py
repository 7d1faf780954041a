"""Samples drawn across all the parts of a table, whatever the order of its rows.

The survey has counted each class in each part. So a sample's *quota* for each such cell is settled
first, here, and each part then draws its own rows with a seed of the sample and the part alone:
no row that is drawn depends on the workers, or on which samples share a pass.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from dask.delayed import Delayed
from numpy.typing import NDArray
from scipy.sparse import vstack

from nearwood.algorithms.matrices import Matrix, SparseRows, from_scipy
from nearwood.cluster.parts import Part
from nearwood.cluster.survey import Survey, read_features, read_targets, require_unchanged

DEFAULT_ROWS = 200_000


class Order(NamedTuple):
    """A sample to draw."""

    seed: int
    quotas: NDArray[np.int64]  # Shaped like the survey's counts.
    with_replacement: bool = False


class Sample(NamedTuple):
    """Distinct rows, with how often each was drawn and where it stands in the table."""

    X: Matrix
    y: NDArray[Any]
    draws: NDArray[np.int64]
    rows: NDArray[np.int64]


def apportion(total: int, sizes: NDArray[np.int64], random: np.random.Generator) -> NDArray[Any]:
    """Shares of `total` in proportion to `sizes`, each rounded up or down without bias."""
    borders = np.concatenate([[0], sizes.cumsum()]).astype(object)  # Products may pass 2**63.
    shares = np.diff((borders * total + int(random.integers(borders[-1]))) // borders[-1])
    return shares.astype(np.int64).reshape(sizes.shape)


def draw(survey: Survey, hands: Sequence[Sequence[Order]]) -> list[list[Delayed]]:
    """Tasks that draw all these samples in one pass. A *hand* is those bound for one task.

    Each hand gets a list over the parts, of lists over its orders, of pieces for `assemble`.
    """
    drawn = []
    for number in range(len(survey.parts)):
        own = [[order._replace(quotas=order.quotas[number]) for order in hand] for hand in hands]
        if any(order.quotas.any() for hand in own for order in hand):
            place = {"counts": survey.counts[number], "first_row": survey.rows_of(number).start}
            drawn.append(
                survey.parts.on(number, _draw_part, survey.shared_primer, hands=own, **place)
            )
    return [[pieces[hand] for pieces in drawn] for hand in range(len(hands))]


def assemble(pieces: list[list[Sample]], place: int) -> Sample:
    """The sample at this place in a hand."""
    tables, *others = zip(*(of_part[place] for of_part in pieces), strict=True)
    if isinstance(tables[0], SparseRows):
        X: Matrix = from_scipy(vstack([table.to_scipy() for table in tables], format="csr"))
    else:
        X = np.concatenate(tables)
    return Sample(X, *map(np.concatenate, others))


def _draw_part(
    part: Part, primer: Any, hands: list[list[Order]], counts: NDArray[np.int64], first_row: int
) -> list[list[Sample]]:
    y = read_targets(part, primer)
    codes = y if len(counts) > 1 else np.zeros(len(y), np.int8)
    require_unchanged(np.array_equal(np.bincount(codes, minlength=len(counts)), counts))
    members = np.split(codes.argsort(kind="stable"), counts.cumsum()[:-1])

    def pick(order: Order) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        random = np.random.default_rng([order.seed, first_row, 1])
        picks = [
            random.choice(rows, quota, order.with_replacement)
            for rows, quota in zip(members, order.quotas, strict=True)
        ]
        return np.unique(np.concatenate(picks), return_counts=True)

    picked = [[pick(order) for order in hand] for hand in hands]
    wanted = np.unique(np.concatenate([rows for hand in picked for rows, _ in hand]))
    X = read_features(part.only(wanted), primer)
    return [
        [Sample(X[wanted.searchsorted(rows)], y[rows], n, first_row + rows) for rows, n in hand]
        for hand in picked
    ]
