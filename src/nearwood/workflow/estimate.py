"""What to expect on new rows from the winner of a comparison.

The best of many scores is partly luck. To take the luck out, draw blocks of held-out rows with
replacement, pick the winner on those drawn, and score it on those not drawn. Nothing is fitted
again. This is bootstrap bias-corrected cross-validation (Tsamardinos, Greasidou and Borboudakis,
2018). The same draws show whether two models differ by more than chance.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from nearwood.workflow.metrics import Metric, Sums

CONFIDENCE = 0.95
_N_DRAWS = 1000


class Estimate(NamedTuple):
    """A score, and the ends of its interval."""

    value: float
    low: float
    high: float

    def tempered(self, metric: Metric, score: float, n_rows: int) -> "Estimate":
        """This estimate, promising no more than the winner's own `score` on so many rows can."""
        value = score if metric.sign * (self.value - score) > 0 else self.value
        low = min(self.low, value)
        if metric.task == "classification" and metric.sign > 0:
            # Draws of rows that are all right are all right too, however few the rows.
            low = min(low, ((1 - CONFIDENCE) / 2) ** (1 / n_rows))
        return Estimate(value, low, max(self.high, value))


class Resampling:
    """Seeded draws of blocks. Its methods take tallies of shape (n_blocks, n_sums)."""

    def __init__(self, metric: Metric, n_blocks: int, seed: int) -> None:
        self._metric = metric
        drawn = np.random.default_rng([seed, 2]).integers(n_blocks, size=(_N_DRAWS, n_blocks))
        cells = drawn + n_blocks * np.arange(_N_DRAWS)[:, None]
        counts = np.bincount(cells.ravel(), minlength=drawn.size)
        self._counts = counts.reshape(drawn.shape).astype(np.float64)

    def ties(self, tally: Sums, leader: Sums) -> bool:
        """Whether a model does as well as the leader too often for the gap to be trusted."""
        behind = self._merits(tally) < self._merits(leader)
        return bool(behind.mean() <= CONFIDENCE)

    def corrected(self, tallies: Sequence[Sums], fresh: NDArray[np.bool_]) -> Estimate | None:
        """The estimate for whichever of these models wins; None if the rows are too few.

        Only `fresh` blocks are scored: the others have already served to shortlist the models.
        """
        winners = np.argmax([self._merits(tally) for tally in tallies], axis=0)
        left_out = ((self._counts == 0) & fresh).astype(np.float64)
        scores = np.empty(_N_DRAWS)
        for winner in set(winners.tolist()):
            draws = winners == winner
            scores[draws] = self._metric.score(left_out[draws] @ tallies[winner])
        scores = np.sort(scores[~np.isnan(scores)])
        if len(scores) == 0:
            return None
        tail = int(len(scores) * (1 - CONFIDENCE) / 2)
        # R2 on a few like rows can be any negative number, and would drag a plain mean down.
        central = scores[tail : len(scores) - tail]
        return Estimate(float(central.mean()), float(central[0]), float(central[-1]))

    def _merits(self, tally: Sums) -> NDArray[np.float64]:
        scores = self._metric.score(self._counts @ tally)
        return np.nan_to_num(self._metric.sign * scores, nan=-np.inf)
