"""The few things that the page can draw, in the data's own units. `label` None means ink."""

from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from nearwood.views.playground.scene import View

Mark = dict[str, Any]
HIGHLIGHT = 5  # The label whose colour stands out best from the points of a regression.


def mark(
    kind: Literal["line", "area", "rings", "dots"],
    places: ArrayLike,
    label: int | None = None,
    width: float = 1.0,
    opacity: float = 1.0,
) -> Mark:
    """A line through places, the area within them, or a ring or a dot at each."""
    places = np.asarray(places, np.float64).tolist()
    return {"kind": kind, "places": places, "label": label, "width": width, "opacity": opacity}


def corners(box: View) -> list[tuple[float, float]]:
    """A closed path around a rectangle."""
    left, right, bottom, top = box
    return [(left, bottom), (right, bottom), (right, top), (left, top), (left, bottom)]


def bar(name: str, share: float, label: int | None = None, text: str = "") -> dict[str, Any]:
    """A named bar, filled to `share`."""
    return {"name": name, "share": float(share), "label": label, "text": text or f"{share:.0%}"}
