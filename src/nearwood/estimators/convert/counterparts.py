"""The classes that both libraries have, and the parts of a conversion that all of them share."""

from copy import deepcopy
from importlib import import_module
from inspect import signature
from typing import Any

from nearwood.errors import InputError

_NAMES = {
    "sklearn.neighbors": "NearestNeighbors KNeighborsClassifier KNeighborsRegressor "
    "RadiusNeighborsClassifier RadiusNeighborsRegressor",
    "sklearn.tree": "DecisionTreeClassifier DecisionTreeRegressor ExtraTreeClassifier "
    "ExtraTreeRegressor",
    "sklearn.ensemble": "RandomForestClassifier RandomForestRegressor ExtraTreesClassifier "
    "ExtraTreesRegressor",
    "sklearn.svm": "SVC NuSVC SVR NuSVR OneClassSVM LinearSVC LinearSVR",
    "sklearn.naive_bayes": "GaussianNB MultinomialNB BernoulliNB ComplementNB CategoricalNB",
}
HOME_OF = {name: home for home, names in _NAMES.items() for name in names.split()}
OURS = {name: getattr(import_module("nearwood"), name) for name in HOME_OF}
#: Looked up before `patch_sklearn` can replace any.
THEIRS = {name: getattr(import_module(home), name) for name, home in HOME_OF.items()}


def counterpart(model: Any, kind: type, *attributes: str, **changes: Any) -> Any:
    """A `kind` with the parameters that it shares with `model`, its columns and `attributes`."""
    accepted, parameters = signature(kind).parameters, model.get_params(deep=False) | changes
    made = kind(**{name: value for name, value in parameters.items() if name in accepted})
    for name in ("n_features_in_", "feature_names_in_", "classes_", *attributes):
        if hasattr(model, name):
            setattr(made, name, deepcopy(getattr(model, name)))
    return made


def refusal(model: Any, reason: str, fix: str) -> InputError:
    """The error for a model whose counterpart would answer differently."""
    return InputError(f"Cannot convert this {type(model).__name__}: {reason}. {fix}")
