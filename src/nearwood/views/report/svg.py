"""Pictures as lists of SVG elements, which the template writes out and escapes."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from nearwood.workflow.explain.naming import number_text

_SUFFIXES = ((1e9, "bn"), (1e6, "m"), (1e3, "k"))


class Mark(NamedTuple):
    """One element. Its `hint` shows under the pointer."""

    tag: str
    attributes: dict[str, Any]
    text: str
    hint: str


@dataclass
class Picture:
    """`label` is what a screen reader says of it."""

    width: float
    height: float
    label: str
    marks: list[Mark] = field(default_factory=list)

    def add(self, tag: str, style: str, text: str = "", hint: str = "", **attributes: Any) -> None:
        """Add an element of the CSS class `style`."""
        written = {
            name.replace("_", "-"): f"{value:.1f}" if isinstance(value, float) else value
            for name, value in attributes.items()
        }
        self.marks.append(Mark(tag, {"class": style or None, **written}, text, hint))

    def line(self, style: str, *points: tuple[float, float], **attributes: Any) -> None:
        """Add straight lines from point to point."""
        self.add("polyline", style, points=corners(points), **attributes)


@dataclass(frozen=True)
class Axis:
    """Values from `low` to `high` stand at the positions from `start` to `stop`."""

    low: float
    high: float
    start: float
    stop: float

    @classmethod
    def around(cls, values: Any, start: float, stop: float) -> "Axis":
        """An axis that holds all the finite values, with a margin."""
        finite = [float(value) for value in values if math.isfinite(value)] or [0.0]
        low, high = min(finite), max(finite)
        margin = 0.05 * (high - low if high - low > 1e-9 * abs(high) else abs(high) or 1)
        return cls(low - margin, high + margin, start, stop)

    def __call__(self, value: float) -> float:
        share = (float(value) - self.low) / (self.high - self.low)
        return self.start + share * (self.stop - self.start)

    def ticks(self, most: int = 5) -> list[float]:
        """Round values within the axis.

        >>> Axis(-3, 47, 0, 100).ticks()
        [0.0, 10.0, 20.0, 30.0, 40.0]
        """
        least = (self.high - self.low) / most
        power = 10.0 ** math.floor(math.log10(least))
        step = next(power * factor for factor in (1, 2, 5, 10) if power * factor >= least)
        return [
            n * step for n in range(math.ceil(self.low / step), math.floor(self.high / step) + 1)
        ]


def corners(points: Any) -> str:
    """Points as SVG lists them."""
    return " ".join(f"{x:.1f},{y:.1f}" for x, y in points)


def tick_text(value: float) -> str:
    """A round number, briefly.

    >>> tick_text(0.30000000000000004), tick_text(2010), tick_text(250_000)
    ('0.3', '2010', '250k')
    """
    for size, suffix in _SUFFIXES:
        if max(size, 1e4) <= abs(value) < 1e12:
            return f"{value / size:.8g}{suffix}"
    return number_text(value, 8)


def draw_grid(
    picture: Picture,
    across: Axis,
    up: Axis,
    *,
    across_text: Callable[[float], str] | None = tick_text,
    up_text: Callable[[float], str] | None = tick_text,
    most_across: int = 5,
) -> None:
    """Lines and labels at the ticks of each axis that has a way to write them."""
    if across_text:
        for tick in across.ticks(most_across):
            picture.line("grid", (across(tick), up.start), (across(tick), up.stop))
            picture.add("text", "tick middle", across_text(tick), x=across(tick), y=up.start + 15)
    if up_text:
        for tick in up.ticks():
            picture.line("grid", (across.start, up(tick)), (across.stop, up(tick)))
            picture.add("text", "tick end", up_text(tick), x=across.start - 6, y=up(tick) + 4)


def shortened(text: str, most: int) -> str:
    """Text on one line, cut to a length."""
    text = " ".join(text.split())
    return text if len(text) <= most else f"{text[: most - 1]}…"
