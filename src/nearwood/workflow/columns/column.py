"""All that is saved about one column: enough to read it in a new file with no further guess."""

import math
from dataclasses import dataclass
from typing import Literal

from nearwood.algorithms.records import Record, require
from nearwood.workflow.dataset import Feature, Kind
from nearwood.workflow.reading.limits import MAX_IMAGE_SIDE

DatePart = Literal["day", "month", "weekday", "hour"]


@dataclass(frozen=True, eq=False)
class Column(Record):
    """A column's kind, and how its cells are spelled.

    Attributes
    ----------
    position : its place in the training file, from 0.
    reason : why it is left out, if it is.
    names_rows : whether it is copied beside the predictions.
    n_missing : how many of the training rows had no value.
    gaps : cells that mean missing here, beyond the usual spellings.
    is_precise : whether float32 would blur its values.
    levels, keys : a category's values as the user spells them, and as they are compared.
    date_parts : the features that a date gives. "day" counts from 1970, and Monday is 1.
    image_shape : height, width and channels.
    """

    name: str
    position: int
    kind: Kind
    reason: str = ""
    names_rows: bool = False
    n_missing: int = 0
    gaps: tuple[str, ...] = ()
    decimal: Literal[".", ","] | None = None
    unit: str = ""
    is_precise: bool = False
    levels: tuple[str, ...] = ()
    keys: tuple[str, ...] = ()
    match_case: bool = False
    date_order: Literal["dmy", "mdy", "ymd"] | None = None
    date_parts: tuple[DatePart, ...] = ()
    image_shape: tuple[int, ...] = ()

    @property
    def is_used(self) -> bool:
        """Whether the model sees it."""
        return self.kind not in ("id", "constant", "dropped")

    def features(self) -> list[Feature]:
        """The columns of the matrix that it gives."""
        if self.kind == "date":
            names = [f"{self.name} ({part})" for part in self.date_parts]
        elif self.kind == "image":
            names = [f"pixel {j + 1}" for j in range(math.prod(self.image_shape))]
        else:
            names = [self.name] if self.is_used and self.kind != "text" else []
        return [Feature(name, self.name, self.kind, self.levels) for name in names]

    def check(self) -> None:
        distinct = len(set(self.keys)) == len(self.keys) == len(self.levels)
        allowed = {"category": len(self.keys) > 0, "yes/no": len(self.keys) in (0, 2)}
        require(distinct and allowed.get(self.kind, not self.keys), "bad category levels")
        require(bool(self.date_parts) == (self.kind == "date"), "bad date parts")
        if self.kind == "image":
            sides, channels = self.image_shape[:2], self.image_shape[2:]
            small = all(0 < side <= MAX_IMAGE_SIDE for side in sides)
            require(small and channels in ((1,), (3,)), "bad image shape")
