"""What an explanation asks of a model: of what `nearwood.train` returns, or of an estimator."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from nearwood.algorithms.matrices import Matrix, as_dense, from_scipy
from nearwood.errors import InputError
from nearwood.frames import is_frame
from nearwood.workflow.answers import Answers
from nearwood.workflow.calibration import Readout
from nearwood.workflow.dataset import Feature
from nearwood.workflow.explain.identity import FittedIdentity, Identity, TrainedIdentity
from nearwood.workflow.explain.kept_rows import unscaled
from nearwood.workflow.explain.naming import cell_text, is_day, owners
from nearwood.workflow.explain.terms import run_finder
from nearwood.workflow.features import Inputs
from nearwood.workflow.guesses import quoted
from nearwood.workflow.pipeline import Pipeline

_FAMILY_OF_RECORD = {
    "Forest": "trees",
    "NeighborsModel": "neighbors",
    "NaiveBayes": "bayes",
    "LinearMachine": "svm",
    "Machine": "svm",
}


class Slot(NamedTuple):
    """One of the model's own columns."""

    feature: Feature
    owner: str  # The name under which its part in an answer is counted.
    term: str | None = None


class Query(NamedTuple):
    """One row: as the record takes it, as the user spells it, and the model's answer."""

    inputs: Inputs
    cells: dict[str, str]
    answers: Answers
    given: Any = None  # As an estimator takes it.

    @property
    def code(self) -> int:
        """The predicted class."""
        return int(self.answers.predictions[0])

    @property
    def figure(self) -> float:
        """The probability of that class, or the predicted number."""
        predictions, shares, _ = self.answers
        return float(predictions[0] if shares is None else shares[0, self.code])


class Subject(Identity, ABC):
    """A fitted record, and the names for its columns, classes and rows."""

    readout = Readout()

    @property
    def family(self) -> str:
        """The module of this package that explains it."""
        return _FAMILY_OF_RECORD[type(self.record).__name__]

    @property
    @abstractmethod
    def slots(self) -> list[Slot]:
        """What each column of the record's X, and then of its `words`, stands for."""

    @abstractmethod
    def cells(self, row: NDArray[np.float64]) -> dict[str, str]:
        """A training row that the record keeps, in the user's units."""

    def voters(self, query: Query) -> tuple[Any, Any]:
        """For a model of neighbours: those that vote, and how their distances weigh."""
        return self.record.kneighbors(query.inputs.X, frugal=True), self.record.weighting

    def route(self, query: Query) -> tuple[Any, Matrix]:
        """For a model of trees: the forest that answered, and the row as it took it."""
        return self.record, query.inputs.X

    def word_finder(self, query: Query, column: str) -> Callable[[str], list[str]]:
        """For a term of one of the query's texts, the words that share its part equally."""
        return lambda term: [term]

    def place(self, index: int, row: int) -> tuple[str, int]:
        """Where the record's kept row `index`, which was training row `row`, came from."""
        return "row", row

    def quantity(self, query: Query) -> str:
        """The name of a query's `figure`."""
        return f"probability of {quoted(self.classes[query.code])}" if self.classes else self.target

    def contest(self, winner: int, rival: int) -> str:
        """Two classes in a phrase."""
        return f"{quoted(self.classes[winner])} against {quoted(self.classes[rival])}"

    def in_units(self, output: float) -> float:
        """A regression record's output in the target's units."""
        return float(self.readout.centre + self.readout.scale * output)


class Trained(TrainedIdentity, Subject):
    """A model that reads files by itself."""

    def __init__(self, model: Pipeline) -> None:
        super().__init__(model)
        self.readout = model.readout

    @cached_property
    def slots(self) -> list[Slot]:
        schema, scaling = self.model.schema, self.model.features.scaling
        slots = list(map(Slot, schema.features, owners(schema)))
        if scaling is not None:
            slots = [slots[source] for source in scaling.sources]
        for column, vocabulary in self.model.features.vocabularies.items():
            text = Feature(column, column, "text")
            slots += [Slot(text, column, term) for term in vocabulary.terms]
        return slots

    def cells(self, row: NDArray[np.float64]) -> dict[str, str]:
        features, scaling = self.model.schema.features, self.model.features.scaling
        values: Any = row
        if scaling is not None:
            values = unscaled(scaling, row, [len(feature.levels) for feature in features])
        cells: dict[str, str] = {}
        for feature, value in zip(features, values, strict=False):
            if feature.kind != "image":
                cells[feature.column if is_day(feature) else feature.name] = cell_text(
                    feature, value
                )
        return cells

    def word_finder(self, query: Query, column: str) -> Callable[[str], list[str]]:
        if self.model.features.vocabularies[column].analyzer == "characters":
            return run_finder(query.cells[column])
        return super().word_finder(query, column)

    def place(self, index: int, row: int) -> tuple[str, int]:
        lines = self.model.lines
        return ("line", int(lines[index])) if index < len(lines) else ("row", row)


class Fitted(FittedIdentity, Subject):
    """An estimator, which takes arrays, sparse matrices or frames."""

    target = "y"

    def __init__(self, estimator: Any) -> None:
        super().__init__(estimator)
        if not hasattr(estimator, "predict"):
            raise InputError(
                f"A {self.label} predicts nothing. Its `kneighbors` tells all it knows."
            )
        if callable(getattr(estimator, "kernel", None)):
            raise InputError("To explain a kernel of your own, fit with kernel='precomputed'.")

    @cached_property
    def slots(self) -> list[Slot]:
        is_count = getattr(self.model, "kinds_", np.full(len(self.columns), "")) == "count"
        ordered = (self.columns[j] for j in np.argsort(is_count, kind="stable"))
        return [Slot(feature, feature.name) for feature in ordered]

    def cells(self, row: NDArray[np.float64]) -> dict[str, str]:
        shown = np.flatnonzero(row) if len(row) > 100 else range(len(row))
        return {self.columns[j].name: cell_text(self.columns[j], row[j]) for j in shown}

    def voters(self, query: Query) -> tuple[Any, Any]:
        return self.model._voters(query.given), self.model._weighting

    def route(self, query: Query) -> tuple[Any, Matrix]:
        return self.model._route(query.given, query.inputs.X)

    def matrix(self, X: Any) -> Matrix:
        """Rows that the estimator has accepted, as numbers and category codes."""
        if self.layout:
            return self.layout.encode(X)
        if hasattr(X, "tocsr"):
            return from_scipy(X.tocsr()).ordered()
        table = X.to_numpy() if is_frame(X) else np.asarray(X)
        return as_dense(table if table.dtype == np.float32 else table.astype(np.float64))

    def inputs(self, X: Any) -> Inputs:
        """The same rows as the record takes them."""
        if hasattr(self.model, "kinds_"):
            table, extras = self.model._read(X)
            return Inputs(table, extras.get("words"))
        return Inputs(self.matrix(X))

    def answer(self, X: Any) -> Answers:
        """The estimator's own answers, with class codes for labels."""
        said = np.ravel(self.model.predict(X))
        if not self.classes:
            return Answers(said.astype(np.float64))
        has_shares = hasattr(self.model, "predict_proba")
        return Answers(self.codes(said), self.model.predict_proba(X) if has_shares else None)

    def unnamed(self, X: Any) -> tuple[Matrix, Callable[[NDArray[Any]], Answers]]:
        """Some rows as a plain matrix, and a function that answers for rows of that form."""
        bare, table = object.__new__(type(self.model)), self.matrix(X)
        dropped = ("_layout", "feature_names_in_", "_remainders")
        vars(bare).update({k: v for k, v in vars(self.model).items() if k not in dropped})
        if self.family == "trees":
            bare._model, table = self.model._route(X, table)

        def answer(rows: NDArray[Any]) -> Answers:
            said = np.ravel(bare.predict(rows))
            return Answers(self.codes(said) if self.classes else said.astype(np.float64))

        return table, answer

    def codes(self, labels: Any) -> NDArray[np.int32]:
        """Each label's position in `classes`; -1 if it has none."""
        code_of = {label: code for code, label in enumerate(self.labels.tolist())}
        return np.array([code_of.get(label, -1) for label in np.ravel(labels).tolist()], np.int32)


def subject_of(model: Any) -> Trained | Fitted:
    """The subject for any of nearwood's fitted models."""
    if isinstance(model, Pipeline):
        return Trained(model)
    if not hasattr(type(model), "_fitted"):
        raise InputError(
            f"Cannot explain a {type(model).__name__}. Pass a model from nearwood.train or "
            "nearwood.load, or a fitted nearwood estimator; of a pipeline or a search, pass the "
            "estimator inside it."
        )
    return Fitted(model)
