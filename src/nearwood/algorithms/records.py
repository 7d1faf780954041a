"""Records: frozen dataclasses of plain fields, which is all that a fitted model is.

A record's fields are what a model file holds, so they do not depend on the processor. Whatever
can be derived from them, such as a search index, is a `cached_property`.
"""

from dataclasses import dataclass, fields
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nearwood.errors import ModelFileError


@dataclass(frozen=True, eq=False)
class Record:
    """Base of all that is saved. Decorate a subclass with `@dataclass(frozen=True, eq=False)`."""

    def check(self) -> None:
        """Raise ModelFileError unless the shapes agree and every index is in range.

        Loading calls this after it has verified each field's type, and checked inner records.
        """

    def __getstate__(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}


def require(condition: object, fault: str) -> None:
    """Refuse a loaded record unless `condition` holds."""
    if not condition:
        raise ModelFileError(fault)


def require_shape(name: str, array: NDArray[Any], *shape: int | None) -> None:
    """Require a shape, in which None stands for any length."""
    fits = array.ndim == len(shape) and all(
        wanted in (None, length) for wanted, length in zip(shape, array.shape, strict=True)
    )
    require(fits, f"{name} has the wrong shape")


def require_indices(name: str, indices: NDArray[Any], stop: int, start: int = 0) -> None:
    """Require start <= index < stop of every index."""
    inside = indices.size == 0 or (start <= int(indices.min()) and int(indices.max()) < stop)
    require(inside, f"{name} holds an index out of range")


def require_offsets(name: str, offsets: NDArray[Any], total: int) -> None:
    """Require the borders of consecutive runs: from 0 to `total`, and never falling."""
    require(offsets.ndim == 1 and len(offsets) > 0, f"{name} has the wrong shape")
    rising = offsets[0] == 0 and offsets[-1] == total and np.all(offsets[1:] >= offsets[:-1])
    require(rising, f"{name} is out of order")
