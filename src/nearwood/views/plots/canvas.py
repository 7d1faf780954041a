"""Opening a figure, giving it the common look, and saving it."""

import warnings
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.lines import Line2D

from nearwood.runtime.files import write_atomically
from nearwood.views.palette import INK
from nearwood.views.plots.lettering import set_lettering, short

GREY, FAINT = "#616e7c", "#e4e7eb"
SHADES = "viridis"  # For quantities: even in lightness, and so safe for colour blindness.
_MOST_ENTRIES, _ENTRIES_A_COLUMN = 40, 20
_NOTE_POINTS = 8.5

Entry = tuple[Artist, str]


def new_axes(width: float = 7.2, height: float = 4.8, columns: int = 1, **options: Any) -> Any:
    """The axes of a new figure, which `pyplot.show` and notebooks will find."""
    from matplotlib import pyplot

    layout = ConstrainedLayoutEngine(w_pad=0.1, h_pad=0.1)
    return pyplot.subplots(1, columns, figsize=(width, height), layout=layout, **options)[1]


def tint(colour: str, strength: float) -> tuple[float, ...]:
    """A colour mixed with white."""
    return tuple(1 - strength * (1 - channel) for channel in to_rgb(colour))


def add_legend(ax: Axes, entries: Sequence[Entry], title: str = "") -> None:
    """A legend beside the axes, where it hides no point."""
    if len(entries) > _MOST_ENTRIES:  # The last entries are a picture's own, so they stay.
        rest = Line2D([], [], linestyle=""), f"and {len(entries) - _MOST_ENTRIES + 1:,} more"
        entries = [*entries[: _MOST_ENTRIES - 3], rest, *entries[-2:]]
    if entries:
        ax.legend(
            *zip(*entries, strict=True),
            title=short(title) or None,
            loc="upper left",
            bbox_to_anchor=(1.08 if ax.name == "3d" else 1, 1),
            ncols=1 + (len(entries) > _ENTRIES_A_COLUMN),
            alignment="left",
            frameon=False,
            fontsize=9,
        )


def add_footnotes(ax: Axes, notes: Iterable[str]) -> None:
    """Notes under the axes, for a panel whose title must stay in line with its neighbours'."""
    place: Any = {"xycoords": (ax, ax.xaxis.label), "textcoords": "offset points", "va": "top"}
    text = "\n".join(filter(None, notes))
    ax.annotate(text, (0, 0), (0, -6), size=_NOTE_POINTS, color=GREY, **place)


def finish(ax: Axes, title: str, notes: Iterable[str] = ()) -> Axes:
    """Add the title, and under it what a reader must know of how the picture was made."""
    lines = [line for note in notes for line in note.splitlines()]
    ax.set_title(title, color=INK, pad=8 + 1.3 * _NOTE_POINTS * len(lines))
    if lines:
        place: Any = {"xycoords": "axes fraction", "xytext": (0, 5), "textcoords": "offset points"}
        style: Any = {"ha": "center", "va": "bottom", "size": _NOTE_POINTS, "color": GREY}
        ax.annotate("\n".join(lines), (0.5, 1), **place, **style)
    ax.spines[["top", "right"]].set_visible(False)
    ax.spines[["bottom", "left"]].set_color(GREY)
    ax.tick_params(color=GREY, labelsize=9)
    set_lettering(ax)
    return ax


def draw_without_a_screen() -> None:
    """For the command line, which must not open a window or need a display."""
    matplotlib.use("agg")


def save(ax: Axes, path: Path, dpi: int = 150) -> None:
    """Write the axes' figure as PNG or SVG, the same bytes for the same picture, and close it."""
    from matplotlib import pyplot

    figure, kind = ax.get_figure(root=True), path.suffix[1:].lower()
    assert figure is not None
    with (
        matplotlib.rc_context({"svg.hashsalt": "nearwood"}),
        warnings.catch_warnings(),
        write_atomically(path) as file,
    ):
        # `set_lettering` has said this once, with the remedy.
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure.savefig(file, format=kind, dpi=dpi, metadata={"Date": None})
    pyplot.close(figure)
