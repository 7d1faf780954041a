"""Nearest neighbours, trees, forests, SVM and naive Bayes: exact, fast and readable.

Names are imported on first use, so that the command line loads only what its job needs.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from nearwood.estimators.bayes import BernoulliNB as BernoulliNB
    from nearwood.estimators.bayes import CategoricalNB as CategoricalNB
    from nearwood.estimators.bayes import ComplementNB as ComplementNB
    from nearwood.estimators.bayes import GaussianNB as GaussianNB
    from nearwood.estimators.bayes import MultinomialNB as MultinomialNB
    from nearwood.estimators.convert import from_sklearn as from_sklearn
    from nearwood.estimators.convert import to_sklearn as to_sklearn
    from nearwood.estimators.convert.patching import patch_sklearn as patch_sklearn
    from nearwood.estimators.convert.patching import unpatch_sklearn as unpatch_sklearn
    from nearwood.estimators.linear_svm import LinearSVC as LinearSVC
    from nearwood.estimators.linear_svm import LinearSVR as LinearSVR
    from nearwood.estimators.mixed_bayes import MixedNB as MixedNB
    from nearwood.estimators.neighbors.nearest import KNeighborsClassifier as KNeighborsClassifier
    from nearwood.estimators.neighbors.nearest import KNeighborsRegressor as KNeighborsRegressor
    from nearwood.estimators.neighbors.nearest import NearestNeighbors as NearestNeighbors
    from nearwood.estimators.neighbors.radius import (
        RadiusNeighborsClassifier as RadiusNeighborsClassifier,
    )
    from nearwood.estimators.neighbors.radius import (
        RadiusNeighborsRegressor as RadiusNeighborsRegressor,
    )
    from nearwood.estimators.neighbors.tuned import KNeighborsClassifierCV as KNeighborsClassifierCV
    from nearwood.estimators.neighbors.tuned import KNeighborsRegressorCV as KNeighborsRegressorCV
    from nearwood.estimators.svm import SVC as SVC
    from nearwood.estimators.svm import SVR as SVR
    from nearwood.estimators.svm import NuSVC as NuSVC
    from nearwood.estimators.svm import NuSVR as NuSVR
    from nearwood.estimators.svm import OneClassSVM as OneClassSVM
    from nearwood.estimators.trees.forests import ExtraTreesClassifier as ExtraTreesClassifier
    from nearwood.estimators.trees.forests import ExtraTreesRegressor as ExtraTreesRegressor
    from nearwood.estimators.trees.forests import RandomForestClassifier as RandomForestClassifier
    from nearwood.estimators.trees.forests import RandomForestRegressor as RandomForestRegressor
    from nearwood.estimators.trees.single import DecisionTreeClassifier as DecisionTreeClassifier
    from nearwood.estimators.trees.single import DecisionTreeRegressor as DecisionTreeRegressor
    from nearwood.estimators.trees.single import ExtraTreeClassifier as ExtraTreeClassifier
    from nearwood.estimators.trees.single import ExtraTreeRegressor as ExtraTreeRegressor
    from nearwood.export import to_onnx as to_onnx
    from nearwood.storage.model_file import load as load
    from nearwood.storage.model_file import save as save
    from nearwood.views.explanation import explain as explain
    from nearwood.workflow.entry import train as train
    from nearwood.workflow.rules import from_rules as from_rules
    from nearwood.workflow.rules import to_rules as to_rules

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
    "workflow.entry": ["train"],
    "views.explanation": ["explain"],
    # Other libraries
    "estimators.convert": ["from_sklearn", "to_sklearn"],
    "estimators.convert.patching": ["patch_sklearn", "unpatch_sklearn"],
    "export": ["to_onnx"],
    # Model files
    "storage.model_file": ["load", "save"],
}
_HOME_OF = {name: home for home, names in _HOMES.items() for name in names}
_SUBMODULES = ("cluster", "datasets", "errors", "plot", "textbook")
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
