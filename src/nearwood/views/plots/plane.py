"""Columns as axes, and rows as points.

A column of numbers is its own axis. A category's levels stand at 0, 1, 2 ..., and its points are
shaken a little so that they do not hide each other.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from matplotlib.colors import Normalize
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter
from numpy.typing import NDArray

from nearwood.errors import InputError
from nearwood.views import palette
from nearwood.views.plots.canvas import SHADES, Entry
from nearwood.views.plots.lettering import set_lettering, short
from nearwood.views.plots.sample import Sample
from nearwood.workflow.dataset import Feature
from nearwood.workflow.explain.naming import cell_text, is_day, number_text
from nearwood.workflow.guesses import counted, listed, quoted

MOST_POINTS = 3_000
_MOST_LEVELS, _FEW_VALUES, _SHAKE, _PADDING = 20, 12, 0.28, 0.06
_FURTHEST_DAY = 400_000  # From 1970. Matplotlib's calendar fails near the years 1 and 9999.
_LARGEST = 1e300  # Its axes overflow beyond.

Columns = Sequence[str | int] | None


@dataclass(frozen=True, eq=False)
class Dimension:
    """One column as an axis."""

    position: int
    feature: Feature
    cells: NDArray[np.float64]

    @cached_property
    def levels(self) -> tuple[str, ...]:
        """Those that have a place on the axis; none for numbers."""
        return (
            ("no", "yes") if self.feature.kind == "yes/no" else self.feature.levels[:_MOST_LEVELS]
        )

    @cached_property
    def has_place(self) -> NDArray[np.bool_]:
        """Which rows can be drawn along it."""
        return self.cells < (len(self.levels) or np.inf)

    @property
    def is_day(self) -> bool:
        return is_day(self.feature)

    def span(self, *others: float) -> tuple[float, float]:
        """The ends of an axis that holds every row, and some other values."""
        if self.levels:
            return -0.5, len(self.levels) - 0.5
        values = np.append(self.cells[self.has_place], others)
        low, high = float(values.min()), float(values.max())
        padding = _PADDING * ((high - low) or abs(low) or 1)
        return low - padding, high + padding

    def places(self) -> NDArray[np.float64]:
        """Where each row is drawn."""
        shake = np.random.default_rng(self.position).uniform(-_SHAKE, _SHAKE, len(self.cells))
        return self.cells + shake if self.levels else self.cells

    def values_at(self, places: NDArray[np.float64]) -> NDArray[np.float64]:
        """The cells that places on the axis stand for."""
        return np.clip(np.rint(places), 0, len(self.levels) - 1) if self.levels else places

    def read(self, value: object) -> float:
        """The cell for a value as the user writes it."""
        text, spellings = str(value).strip(), [level.casefold() for level in self.levels]
        try:
            if self.levels:
                return (
                    self.levels.index(text)
                    if text in self.levels
                    else spellings.index(text.casefold())
                )
            number = float(np.datetime64(text, "D").astype(int) if self.is_day else text)
        except ValueError:
            number = np.nan
        if not abs(number) < (_FURTHEST_DAY if self.is_day else 1e18):
            example = "a date such as 2020-12-31" if self.is_day else "a number such as 5.5"
            wanted = f"one of {listed(self.levels)}" if self.levels else example
            raise InputError(f"The query's {self.feature.name} is {quoted(value)}. Give {wanted}.")
        return number

    def label(self, axis: Any) -> None:
        """Name one of Matplotlib's axes, and its ticks."""
        axis.set_label_text(short(self.feature.column if self.is_day else self.feature.name, 50))
        if self.levels:
            labels = [short(level, 18) for level in self.levels]
            is_crowded = axis.axis_name == "x" and len(labels) * max(map(len, labels)) > 48
            slant = {"rotation": 35, "ha": "right", "rotation_mode": "anchor"} if is_crowded else {}
            axis.set_ticks(range(len(labels)), labels, **slant)
        elif self.is_day and np.nanmax(np.abs(self.cells)) > _FURTHEST_DAY:
            axis.set_major_formatter(FuncFormatter(lambda day, _: cell_text(self.feature, day)))
            axis.get_major_locator().set_params(nbins=4)
        elif self.is_day:  # Matplotlib counts days from 1970 too.
            axis.set_major_locator(ticks := AutoDateLocator(maxticks=8))
            axis.set_major_formatter(ConciseDateFormatter(ticks))
        else:
            label_numbers(axis)


def label_numbers(axis: Any) -> None:
    """Ticks that are whole in themselves, with no offset or power of ten in a corner."""
    axis.set_major_formatter(FuncFormatter(lambda value, _: number_text(value + 0.0, 10)))
    axis.get_major_locator().set_params(nbins=7)


def label_shares(axis: Any) -> None:
    """Ticks as percentages."""
    axis.set_major_formatter(FuncFormatter(lambda share, _: f"{100 * share:.4g}%"))
    axis.get_major_locator().set_params(nbins=7, steps=[1, 2, 5, 10])


def choose_dimensions(
    sample: Sample, columns: Columns, counts: Sequence[int], leaders: Sequence[str] = ()
) -> list[Dimension]:
    """The named columns, which must be one of `counts` in number; else the most telling.

    `leaders` are the columns that a model is known to lean on, which come before the others.
    """
    X, features = sample.data.X, sample.data.features
    if columns is None:
        chosen = list(range(X.shape[1]))
        if len(chosen) > counts[0]:
            chosen = list(dict.fromkeys(_fit_for_axes(sample, leaders) + _most_telling(sample)))
            del chosen[counts[0] :]
    else:
        chosen = [sample.find(c) for c in ([columns] if isinstance(columns, str) else columns)]
    if len(chosen) not in counts or len(set(chosen)) < len(chosen):
        found = listed([features[j].name for j in chosen]) or "none"
        raise InputError(
            f"This picture needs {' or '.join(map(str, sorted(counts)))} different columns of "
            f"numbers or categories, and has {found}."
        )
    dimensions = [Dimension(j, features[j], X[:, j].astype(np.float64)) for j in chosen]
    for huge in (each for each in dimensions if (np.abs(each.cells) > _LARGEST).any()):
        raise InputError(
            f"{quoted(huge.feature.name)} has numbers beyond {_LARGEST:g}, which cannot be drawn. "
            "Choose other columns, or read those as missing with --missing."
        )
    if not drawable(dimensions).any():
        names = " and ".join(dimension.feature.name for dimension in dimensions)
        raise InputError(f"No row has a value for {names}. Choose other columns.")
    return dimensions


def drawable(dimensions: Sequence[Dimension]) -> NDArray[np.bool_]:
    """Which rows have a place on every axis."""
    return np.all([dimension.has_place for dimension in dimensions], axis=0)


def gap_note(dimensions: Sequence[Dimension]) -> str:
    """How many rows have no place in the picture, if any."""
    if not (n_left_out := int(np.sum(~drawable(dimensions)))):
        return ""
    has_rare = any(np.any(~each.has_place & ~np.isnan(each.cells)) for each in dimensions)
    cause = "an empty cell or a rare value" if has_rare else "an empty cell"
    return f"Not drawn: {counted(n_left_out, 'row')} with {cause}"


@dataclass(frozen=True, eq=False)
class Points:
    """A sample's rows on some axes; a random part of them, if all would be a blot."""

    sample: Sample
    dimensions: Sequence[Dimension]

    @cached_property
    def rows(self) -> NDArray[np.intp]:
        rows = np.flatnonzero(drawable(self.dimensions))
        return np.sort(np.random.default_rng(0).permutation(rows)[:MOST_POINTS])

    @cached_property
    def places(self) -> NDArray[np.float64]:
        """(dimensions, all the sample's rows)."""
        return np.array([dimension.places() for dimension in self.dimensions])

    @cached_property
    def shading(self) -> Normalize:
        """The scale of colours for a numeric target."""
        return Normalize(self.sample.y.min(), self.sample.y.max())

    @property
    def area(self) -> float:
        return float(np.clip(15_000 / len(self.rows), 8, 34))

    @property
    def notes(self) -> list[str]:
        n_rows = int(drawable(self.dimensions).sum())
        part = f"A random {MOST_POINTS:,} of {n_rows:,} rows" if n_rows > MOST_POINTS else ""
        return [part, gap_note(self.dimensions)]

    def draw(self, ax: Any, *, colour_bar: bool = True) -> list[Entry]:
        """Draw the points, name the axes, and return the entries for a legend."""
        for dimension, name in zip(self.dimensions, "xyz", strict=False):
            dimension.label(getattr(ax, f"{name}axis"))
        y, places = self.sample.y[self.rows], self.places[:, self.rows]
        style = {"s": self.area, "edgecolors": "white", "linewidths": self.area / 70, "zorder": 3}
        if ax.name == "3d":
            style["depthshade"] = False
        if not self.sample.classes:
            dots = ax.scatter(*places, c=y, cmap=SHADES, norm=self.shading, **style)
            if colour_bar:
                bar = ax.figure.colorbar(dots, ax=ax, label=short(self.sample.target, 50))
                label_numbers(bar.ax.yaxis)
                set_lettering(bar.ax)
            return []
        codes, counts = np.unique(y, return_counts=True)
        for code in codes[np.argsort(-counts, kind="stable")]:  # Rare classes go on top.
            look = {"color": palette.colour(code), "marker": palette.marker(code)}
            ax.scatter(*places[:, y == code], label=self.sample.classes[code], **look, **style)
        return [class_entry(self.sample, code) for code in codes]


def class_entry(sample: Sample, code: int) -> Entry:
    """A class's line in a legend."""
    mark = Line2D([], [], linestyle="", color=palette.colour(code), marker=palette.marker(code))
    return mark, short(sample.classes[code], 24)


def _fit_for_axes(sample: Sample, names: Sequence[str]) -> list[int]:
    """These columns' positions, less those of numbers so few that their points would pile up."""
    data = sample.at_most(MOST_POINTS).data
    places = {f.column if is_day(f) else f.name: j for j, f in enumerate(data.features)}
    return [
        j
        for j in (places[name] for name in names if name in places)
        if data.features[j].kind != "number" or len(np.unique(data.X[:, j])) > _FEW_VALUES
    ]


def _most_telling(sample: Sample) -> list[int]:
    """The columns by the share of their variance that the target explains; numbers first."""
    part = sample.at_most(MOST_POINTS)
    X, groups = part.data.X.astype(np.float64), part.y
    if not sample.classes:
        groups = np.searchsorted(np.quantile(groups, np.linspace(0.1, 0.9, 9)), groups)
    is_known = ~np.isnan(X)
    X /= np.maximum(np.abs(X).max(axis=0, where=is_known, initial=0), 1)  # So no square overflows.
    X = np.where(is_known, X - np.nansum(X, axis=0) / np.maximum(is_known.sum(axis=0), 1), 0)
    explained = sum(
        X[groups == group].sum(axis=0) ** 2 / np.sum(groups == group) for group in np.unique(groups)
    )
    shares = explained / np.maximum(np.square(X).sum(axis=0), np.finfo(float).tiny)
    n_values = 1 + np.count_nonzero(np.diff(np.sort(X, axis=0), axis=0), axis=0)
    is_spread = (n_values > _FEW_VALUES) & (part.data.n_levels == 0)
    return np.argsort(-(shares + is_spread), kind="stable").tolist()
