"""What is on the page: the points, their view and their names. Every request is checked here."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from nearwood.errors import InputError
from nearwood.views.palette import COLOURS

MAX_POINTS = 2000
MAX_CLASSES = len(COLOURS)
LARGEST = 1e20  # Of any coordinate; its inverse is the narrowest view.
TASKS = ("classification", "regression")

Request = dict[str, Any]
Answer = dict[str, Any]
Place = tuple[float, float]
Choice = TypeVar("Choice")


class View(NamedTuple):
    """A rectangle, in the data's own units."""

    left: float
    right: float
    bottom: float
    top: float

    def span(self, axis: int) -> tuple[float, float]:
        """The lowest and highest value across (axis 0) or up (axis 1)."""
        return self[2 * axis], self[2 * axis + 1]

    def size(self, axis: int) -> float:
        return self[2 * axis + 1] - self[2 * axis]

    def centres(self, axis: int, n_cells: int) -> NDArray[np.float64]:
        """The middle of each of `n_cells` equal cells along an axis."""
        return self.span(axis)[0] + (np.arange(n_cells) + 0.5) * (self.size(axis) / n_cells)

    def grid(self, side: int) -> NDArray[np.float64]:
        """The middle of each cell of a square grid, in an image's order: top row first."""
        cells = np.empty((side, side, 2))
        cells[..., 0], cells[..., 1] = self.centres(0, side), self.centres(1, side)[::-1, None]
        return cells.reshape(-1, 2)

    def wording(self, axis: int, value: float) -> str:
        """A value, with as many decimals as the eye can tell apart along this axis."""
        return f"{value:z,.{max(0, int(np.ceil(2 - np.log10(self.size(axis)))))}f}"


@dataclass(frozen=True)
class Scene:
    """Points are (across, up, class). In regression, `up` is the target and classes are unused."""

    task: str
    points: tuple[tuple[float, float, int], ...]
    view: View
    axes: tuple[str, str]
    classes: tuple[str, ...]
    scaled: bool = False

    @property
    def is_regression(self) -> bool:
        return self.task == "regression"

    @cached_property
    def places(self) -> NDArray[np.float64]:
        return np.array([point[:2] for point in self.points], np.float64).reshape(-1, 2)

    @cached_property
    def X(self) -> NDArray[np.float64]:
        return self.features_of(self.places)

    @cached_property
    def y(self) -> NDArray[Any]:
        if self.is_regression:
            return self.places[:, 1].copy()
        return np.array([point[2] for point in self.points], np.int32)

    def features_of(self, places: Any) -> NDArray[np.float64]:
        """The part of each place that a model may see."""
        return np.array(places, np.float64)[:, : 1 if self.is_regression else 2].copy()


def read_scene(request: Request) -> Scene:
    """The scene that a request describes."""
    view = View(*_numbers(request.get("view"), 4, "view"))
    for axis in (0, 1):
        if view.size(axis) < max(1 / LARGEST, 1e-13 * max(np.abs(view.span(axis)))):
            raise InputError("view must be [left, right, bottom, top], with room between them.")
    across, up = _names(request, "axes", range(2, 3))
    classes = _names(request, "classes", range(1, MAX_CLASSES + 1))
    points = request.get("points")
    if not isinstance(points, list) or len(points) > MAX_POINTS:
        raise InputError(f"points must be a list of at most {MAX_POINTS:,}.")
    checked = []
    for point in points:
        x, y, label = _numbers(point, 3, "A point")
        if label not in range(len(classes)):
            raise InputError(f"A point's class must be from 0 to {len(classes) - 1}.")
        checked.append((*_within(view, x, y), int(label)))
    task, scaled = (
        read_choice(request, "task", TASKS),
        read_choice(request, "scaled", (False, True)),
    )
    return Scene(task, tuple(checked), view, (across, up), classes, scaled)


def read_star(request: Request, view: View) -> Place:
    """The place that the user asks about."""
    return _within(view, *_numbers(request.get("star"), 2, "star"))


def read_choice(request: Any, name: str, choices: tuple[Choice, ...]) -> Choice:
    """The one of `choices` that a field equals."""
    if not isinstance(request, dict) or name not in request or request[name] not in choices:
        raise InputError(f"{name} must be one of {', '.join(map(str, choices))}.")
    return choices[choices.index(request[name])]


def read_count(request: Request, name: str) -> int:
    value = request.get(name)
    if type(value) is not int or value < 0:
        raise InputError(f"{name} must be a whole number, 0 or more.")
    return value


def _numbers(values: Any, count: int, name: str) -> list[float]:
    if not (
        isinstance(values, list)
        and len(values) == count
        and all(type(value) in (int, float) and abs(value) <= LARGEST for value in values)
    ):
        raise InputError(f"{name} must be {count} numbers, none beyond {LARGEST:g}.")
    return [float(value) for value in values]


def _within(view: View, x: float, y: float) -> Place:
    slack_x, slack_y = view.size(0) / 100, view.size(1) / 100  # The page rounds its places.
    if not (
        view.left - slack_x <= x <= view.right + slack_x
        and view.bottom - slack_y <= y <= view.top + slack_y
    ):
        raise InputError(f"({x:g}, {y:g}) is outside the view.")
    return x, y


def _names(request: Request, field: str, counts: range) -> tuple[str, ...]:
    names = request.get(field)
    if not isinstance(names, list) or not all(isinstance(name, str) for name in names):
        raise InputError(f"{field} must be a list of names.")
    if len(names) not in counts:
        raise InputError(f"{field} must have from {counts[0]} to {counts[-1]} names.")
    return tuple(names)
