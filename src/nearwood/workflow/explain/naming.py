"""From the columns and numbers of a matrix back to the user's own words."""

import math
from collections.abc import Sequence
from datetime import date, timedelta

import numpy as np

from nearwood.workflow.columns import Schema
from nearwood.workflow.dataset import Feature

MISSING, OTHER = "(missing)", "(other)"
_EPOCH = date(1970, 1, 1)
_REGIONS = (
    *("top left", "top", "top right"),
    *("left", "centre", "right"),
    *("bottom left", "bottom", "bottom right"),
)


def number_text(value: float, digits: int = 4) -> str:
    """A number with about this many digits, and an exponent only if it is extreme.

    >>> number_text(2.4500000477), number_text(2007.5, 6), number_text(180921.2)
    ('2.45', '2007.5', '180,921')
    """
    if 10 ** min(digits, 4) <= abs(value) < 1e12:
        return f"{value:,.{digits}g}" if abs(value) < 10**digits - 0.5 else f"{value:,.0f}"
    return f"{value:.{digits}g}"


def amount_text(value: float, digits: int = 4) -> str:
    """As `number_text`, for a prediction or an error: thousands are marked from the first.

    >>> amount_text(3425.2), amount_text(999.97), amount_text(12.5)
    ('3,425', '1,000', '12.5')
    """
    return f"{value:,.{digits}g}" if abs(value) < 10**digits - 0.5 else number_text(value, digits)


def cell_text(feature: Feature, value: float) -> str:
    """A value of the matrix as the user would write it.

    >>> cell_text(Feature("Sex", "Sex", "category", ("male", "female")), 1.0)
    'female'
    >>> cell_text(Feature("Sold (day)", "Sold", "date"), 365.0)
    '1971-01-01'
    """
    if math.isnan(value):
        return MISSING
    if feature.levels:
        return feature.levels[int(value)] if 0 <= value < len(feature.levels) else OTHER
    if feature.kind == "yes/no":
        return "yes" if value > 0.5 else "no"
    if is_day(feature) and (date.min - _EPOCH).days <= value <= (date.max - _EPOCH).days:
        return str(_EPOCH + timedelta(math.floor(value)))
    return number_text(value + 0.0, 6)


def is_day(feature: Feature) -> bool:
    """Whether it counts days from 1970."""
    return feature.kind == "date" and feature.name.endswith("(day)")


def owners(schema: Schema) -> list[str]:
    """For each feature, the user's column; or, for a pixel, the ninth of its image."""
    names: list[str] = []
    for column in schema.columns:
        if column.kind == "image":
            height, width, _ = column.image_shape
            down, across, _ = np.indices(column.image_shape).reshape(3, -1)
            ninths = down * 3 // height * 3 + across * 3 // width
            names += [f"{column.name} ({_REGIONS[ninth]})" for ninth in ninths]
        else:
            names += [column.name] * len(column.features())
    return names


def places_by_name(names: Sequence[str]) -> dict[str, list[int]]:
    """Where each name occurs, in the order of first occurrence."""
    places: dict[str, list[int]] = {}
    for place, name in enumerate(names):
        places.setdefault(name, []).append(place)
    return places
