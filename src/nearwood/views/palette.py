"""One look for each class, in the plots, the report and the playground.

The colours are Okabe and Ito's, which stay apart under the common kinds of colour blindness.
A class has a shape too, so that a picture survives a grey printer. There are eight colours and
seven shapes, so the first 56 classes all look different.
"""

from math import cos, pi, sin

Outline = tuple[tuple[float, float], ...]

INK = "#1f2933"
COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#f0e442", "#666666")


def _ring(radii: list[float], turn: float) -> Outline:
    """Corners at these distances from the origin, evenly spaced from the angle `turn` degrees."""
    angles = [pi * (turn / 180 + 2 * i / len(radii)) for i in range(len(radii))]
    corners = zip(radii, angles, strict=True)
    return tuple((round(r * cos(angle), 3), round(r * sin(angle), 3)) for r, angle in corners)


# Matplotlib's name for each shape, and its corners for SVG and canvas: y up, all of like area.
_SHAPES = {
    "o": _ring([1.0] * 24, 0),
    "^": _ring([1.4] * 3, 90),
    "s": _ring([1.25] * 4, 45),
    "D": _ring([1.25] * 4, 0),
    "v": _ring([1.4] * 3, 270),
    "P": _ring([1.2, 1.2, 0.55] * 4, -15),
    "X": _ring([1.2, 1.2, 0.55] * 4, 30),
}
MARKERS = tuple(_SHAPES)


def colour(code: int) -> str:
    """The colour of the class at this position."""
    return COLOURS[code % len(COLOURS)]


def marker(code: int) -> str:
    """Its shape, as a Matplotlib marker.

    >>> colour(1), marker(1)
    ('#e69f00', '^')
    """
    return MARKERS[code % len(MARKERS)]


def outline(code: int) -> Outline:
    """Its shape, as the corners of a polygon about as large as the unit circle."""
    return _SHAPES[marker(code)]
