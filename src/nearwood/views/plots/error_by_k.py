"""How often a nearest-neighbour vote is wrong, as K grows."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator
from numpy.typing import NDArray

from nearwood.errors import InputError
from nearwood.views import palette
from nearwood.views.plots.canvas import FAINT, add_legend, finish, new_axes
from nearwood.views.plots.lettering import short
from nearwood.views.plots.plane import label_numbers, label_shares
from nearwood.views.plots.sample import Sample, read_sample
from nearwood.views.plots.voters import Voters
from nearwood.workflow.explain.naming import amount_text

_MOST_ROWS, _LARGEST_K = 20_000, 500


def error_by_k(
    X: Any, y: Any = None, *, max_k: int = 30, scale: bool = True, ax: Axes | None = None
) -> Axes:
    """Draw the error of a K-nearest-neighbour vote for each K, on known rows and on new ones.

    A row counts as new when it is left out of its own vote. The gap between the curves is what
    the model has learnt by heart.

    Parameters
    ----------
    X, y : rows and their targets; or a file or frame, and the name of its target.
    max_k : the largest K, as far as the rows allow.
    scale : whether to give the columns the same spread before measuring distances.
    ax : where to draw.
    """
    whole = read_sample(X, y)
    if max_k not in range(1, _LARGEST_K + 1) or len(whole.data) < 2:
        raise InputError(f"Give two rows or more, and a largest K from 1 to {_LARGEST_K}.")
    sample = whole.at_most(_MOST_ROWS)
    voters, ks = Voters(sample, scale), range(1, min(max_k, len(sample.data) - 1) + 1)
    known, new = (_errors(sample, voters.vote(rows, ks)) for rows in (sample, None))
    best = int(new.argmin())
    lowest = f"{new[best]:.1%}" if sample.classes else amount_text(new[best])

    ax = ax or new_axes(7.6, 4.2)
    lines = [
        *ax.plot(ks, new, color=palette.colour(0), label="new rows\n(leave-one-out)"),
        *ax.plot(ks, known, "--", color=palette.colour(1), label="training rows"),
        *ax.plot(ks[best], new[best], "o", color=palette.INK, label=f"lowest: {lowest}"),
    ]
    add_legend(ax, [(line, str(line.get_label())) for line in lines])
    _label_axes(ax, sample)
    part = f"A random {_MOST_ROWS:,} of {len(whole.data):,} rows" if sample is not whole else ""
    texts = "Free text is left out" if sample.data.texts else ""
    return finish(ax, f"K = {ks[best]} errs least on new rows", [voters.note, part, texts])


def _errors(sample: Sample, votes: NDArray[Any]) -> NDArray[np.float64]:
    if sample.classes:
        return np.mean(votes != sample.y, axis=1)
    return np.sqrt(np.mean((votes - sample.y) ** 2, axis=1))


def _label_axes(ax: Axes, sample: Sample) -> None:
    ax.set_xlabel("K, the number of neighbours")
    ax.xaxis.set_major_locator(MaxNLocator(integer=True, steps=[1, 2, 5, 10]))
    if sample.classes:
        ax.set_ylabel("wrong answers")
        label_shares(ax.yaxis)
    else:
        ax.set_ylabel(f"error in {short(sample.target) or 'y'} (root mean square)")
        label_numbers(ax.yaxis)
    ax.set_ylim(bottom=0)
    ax.grid(axis="y", color=FAINT)
