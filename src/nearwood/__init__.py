"""Nearest neighbours, trees, forests, SVM and naive Bayes: exact, fast and readable.

Names are imported on first use, so that the command line loads only what its job needs.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from nearwood.storage.model_file import load as load
    from nearwood.storage.model_file import save as save
    from nearwood.views.explanation import explain as explain
    from nearwood.workflow.train import train as train

__version__ = "0.1.0"

_HOMES = {
    # Neighbours
    "estimators.neighbors.nearest": [
        "KNeighborsClassifier",
        "KNeighborsRegressor",
        "NearestNeighbors",
    ],
    "estimators.neighbors.radius": ["RadiusNeighborsClassifier", "RadiusNeighborsRegressor"],
    "estimators.neighbors.tuned": ["KNeighborsClassifierCV", "KNeighborsRegressorCV"],
    # Trees and forests
    "estimators.trees.single": [
        "DecisionTreeClassifier",
        "DecisionTreeRegressor",
        "ExtraTreeClassifier",
        "ExtraTreeRegressor",
    ],
    "estimators.trees.forests": [
        "RandomForestClassifier",
        "RandomForestRegressor",
        "ExtraTreesClassifier",
        "ExtraTreesRegressor",
    ],
    "workflow.rules": ["from_rules", "to_rules"],
    # Kernel machines
    "estimators.svm": ["SVC", "SVR", "NuSVC", "NuSVR", "OneClassSVM"],
    # Linear machines and naive Bayes
    "estimators.mixed_bayes": ["MixedNB"],
    "estimators.linear_svm": ["LinearSVC", "LinearSVR"],
    "estimators.bayes": [
        "BernoulliNB",
        "CategoricalNB",
        "ComplementNB",
        "GaussianNB",
        "MultinomialNB",
    ],
    # The whole job
    "workflow.train": ["train"],
    "views.explanation": ["explain"],
    # Other libraries
    "estimators.convert": ["from_sklearn", "to_sklearn"],
    "estimators.convert.patching": ["patch_sklearn", "unpatch_sklearn"],
    "export": ["to_onnx"],
    # Model files
    "storage.model_file": ["load", "save"],
}
_HOME_OF = {name: home for home, names in _HOMES.items() for name in names}
_SUBMODULES = ("cluster", "datasets", "plot", "textbook")
__all__ = sorted(_HOME_OF)


def __getattr__(name: str) -> Any:
    if name in _SUBMODULES:
        return import_module(f"nearwood.{name}")
    if name not in _HOME_OF:
        raise AttributeError(f"module 'nearwood' has no attribute {name!r}")
    value = globals()[name] = getattr(import_module(f"nearwood.{_HOME_OF[name]}"), name)
    return value


def __dir__() -> list[str]:
    return [*__all__, *_SUBMODULES]
