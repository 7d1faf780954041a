"""The only classes that a model file can name. A kind's name never changes; its home may."""

from functools import cache
from importlib import import_module

from nearwood.algorithms.records import Record
from nearwood.errors import ModelFileError

# Named as text, so that loading one family imports no other.
HOMES = {
    # Shared
    "sparse_rows": "algorithms.matrices.SparseRows",
    "frame_layout": "frames.FrameLayout",
    "estimator": "estimators.saved.SavedEstimator",
    "random_state": "estimators.saved.SavedRandomState",
    # Neighbours
    "neighbors": "algorithms.neighbors.model.NeighborsModel",
    "neighbors_metric": "algorithms.neighbors.metrics.Metric",
    # Trees and forests
    "forest": "algorithms.trees.forest.Forest",
    "bag": "algorithms.trees.sampling.Bag",
    "forest_errors": "algorithms.trees.quantiles.Errors",
    "rules": "workflow.rules.model.Rules",
    # Kernel machines
    "kernel_machine": "algorithms.svm.machine.Machine",
    "similarity": "algorithms.svm.similarity.Similarity",
    # Linear machines and naive Bayes
    "linear_machine": "algorithms.svm.linear.model.LinearMachine",
    "naive_bayes": "algorithms.bayes.model.NaiveBayes",
    "bayes_settings": "algorithms.bayes.settings.Settings",
    "bayes_moments": "algorithms.bayes.numbers.Moments",
    "bayes_levels": "algorithms.bayes.levels.LevelCounts",
    # Columns and text
    "guess": "workflow.guesses.Guess",
    "column": "workflow.columns.column.Column",
    "schema": "workflow.columns.schema.Schema",
    "vocabulary": "workflow.text.Vocabulary",
    # Pipelines
    "pipeline": "workflow.pipeline.Pipeline",
    "features": "workflow.features.Features",
    "scaling": "workflow.features.Scaling",
    "readout": "workflow.calibration.Readout",
    "interval": "workflow.calibration.Interval",
}
_KINDS = {f"nearwood.{home}": kind for kind, home in HOMES.items()}


def kind_of(value: object) -> str | None:
    """The saved name of this value's class, if it has one."""
    return _KINDS.get(f"{type(value).__module__}.{type(value).__qualname__}")


@cache
def class_of(kind: str) -> type[Record]:
    """The class with this saved name."""
    if kind not in HOMES:
        raise ModelFileError(f"it holds a part of unknown kind {kind[:50]!r}")
    module, _, name = HOMES[kind].rpartition(".")
    return getattr(import_module(f"nearwood.{module}"), name)
