"""What a user can say about the columns, instead of leaving it to be guessed."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

TASKS = ("classification", "regression")
CHOOSABLE_KINDS = ("number", "category", "yes/no", "date", "text", "id")


@dataclass(frozen=True)
class ColumnOptions:
    """Columns go by name, or by number from 1.

    Attributes
    ----------
    task : one of TASKS.
    drop : columns to leave out.
    keep : columns to use although they look like IDs.
    kinds : one of CHOOSABLE_KINDS for some columns.
    aside : columns that choose the folds, and so are no features unless kept; None is ignored.
    match_case : whether "a" and "A" are different values.
    image_size : the side, in pixels, of the square that images are resized to.
    """

    task: str | None = None
    drop: Sequence[str | int] = ()
    keep: Sequence[str | int] = ()
    kinds: Mapping[str, str] = field(default_factory=dict)
    aside: Sequence[str | int | None] = ()
    match_case: bool = False
    image_size: int | None = None
