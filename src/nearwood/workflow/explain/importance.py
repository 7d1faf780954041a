"""What matters most to a model."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from nearwood.errors import InputError, ModelFileError
from nearwood.workflow.guesses import counted, listed
from nearwood.workflow.metrics import METRICS

_SLIGHT = 0.05  # Of the largest loss.


class Importance(NamedTuple):
    """How much worse the score gets when a column is shuffled, and the standard error of that."""

    column: str
    loss: float
    error: float

    @property
    def is_clear(self) -> bool:
        """Whether chance is an unlikely cause."""
        return self.loss > 2 * self.error


@dataclass(frozen=True)
class Importances:
    """Permutation importances.

    Attributes
    ----------
    metric : the name of the score.
    n_rows : how many rows it was measured on.
    columns : the greatest loss first.
    n_unlisted : how many more columns move the answers too little to be measured one by one.
    terms : for a text, the terms most typical of each of the model's answers.
    warning : why the figures may mislead, if they may.
    """

    metric: str
    n_rows: int
    columns: tuple[Importance, ...]
    n_unlisted: int = 0
    terms: dict[str, dict[str, list[str]]] = field(default_factory=dict)
    warning: str | None = None

    def leaders(self, most: int = 3) -> list[str]:
        """The columns that clearly matter most."""
        clear = [each for each in self.columns if each.is_clear]
        return [each.column for each in clear[:most] if each.loss >= _SLIGHT * clear[0].loss]

    def headline(self) -> str:
        """One sentence."""
        if len(self.columns) == 1 and self.terms:
            by_answer = next(iter(self.terms.values())).items()
            shown = [f"{', '.join(map(repr, t[:3]))} for {listed([a])}" for a, t in by_answer]
            return f"Matters most: {'; '.join(shown[:3])}."
        if leaders := self.leaders():
            return f"Matters most: {listed(leaders)}."
        return "No one column clearly matters: the model does about as well with any one shuffled."

    def method(self) -> str:
        """How to read the figures."""
        metric = METRICS[self.metric]
        change = f"{metric.label} {'falls' if metric.sign > 0 else 'rises'}"
        return f"How far {change} when one column is shuffled, on {counted(self.n_rows, 'row')}"

    def to_dict(self) -> dict[str, Any]:
        """Plain JSON data."""
        return vars(self) | {"columns": [each._asdict() for each in self.columns]}


def saved_importances(summary: dict[str, Any]) -> Importances:
    """Those that `train` measured, from a model's summary."""
    saved = summary.get("importances")
    if saved is None:
        raise InputError(
            "Training did not measure what matters: it was cut short, or its rows were too few. "
            "Give a file of rows with their targets, or train again with more --time."
        )
    try:
        columns = (
            Importance(str(each["column"]), float(each["loss"]), float(each["error"]))
            for each in saved["columns"]
        )
        terms = {
            column: {answer: list(map(str, found)) for answer, found in by_answer.items()}
            for column, by_answer in saved["terms"].items()
        }
        counts = int(saved["n_rows"]), int(saved["n_unlisted"])
        metric = METRICS[saved["metric"]].name
        return Importances(metric, counts[0], tuple(columns), counts[1], terms)
    except (AttributeError, KeyError, TypeError, ValueError):
        raise ModelFileError("This model's importances are damaged. Train it again.") from None
