"""Fitted models to scikit-learn's own types and back, with the same predictions."""

from types import ModuleType
from typing import Any

from sklearn.utils.validation import check_is_fitted

from nearwood.errors import InputError
from nearwood.estimators.base import Estimator
from nearwood.estimators.convert import bayes, neighbors, svm, trees
from nearwood.estimators.convert.counterparts import HOME_OF, OURS, THEIRS, refusal

_FAMILIES: dict[str, ModuleType] = {
    "sklearn.neighbors": neighbors,
    "sklearn.tree": trees,
    "sklearn.ensemble": trees,
    "sklearn.svm": svm,
    "sklearn.naive_bayes": bayes,
}


def to_sklearn(model: Any) -> Any:
    """A fitted scikit-learn estimator that predicts as `model` does on float32 input.

    Parameters
    ----------
    model : a fitted nearwood estimator, or a tree or forest from `nearwood.train`

    Raises
    ------
    ValueError
        If scikit-learn has no way to give the same answers. The message says why.

    Examples
    --------
    >>> import nearwood
    >>> tree = nearwood.DecisionTreeClassifier().fit([[1], [9]], ["low", "high"])
    >>> type(to_sklearn(tree)).__module__
    'sklearn.tree._classes'
    """
    if hasattr(model, "schema") and hasattr(model, "family"):
        model = trees.estimator_in(model)
    if not isinstance(model, Estimator):
        raise InputError(
            f"to_sklearn takes a fitted nearwood estimator, not {_described(model)}. From a "
            "pipeline or a search, pass pipeline[-1] or search.best_estimator_."
        )
    check_is_fitted(model)
    name = neighbors.UNTUNED.get(type(model), type(model).__name__)
    if type(model) not in (OURS.get(name), *neighbors.UNTUNED):
        raise refusal(model, "scikit-learn has no such class", "Use nearwood.to_onnx or pickle.")
    if "_layout" in vars(model):
        raise refusal(
            model,
            "it reads category, text or date columns natively, and scikit-learn's takes numbers",
            "Encode those columns and fit again, or use nearwood.to_onnx.",
        )
    return _FAMILIES[HOME_OF[name]].to_sklearn(model, THEIRS[name])


def from_sklearn(model: Any) -> Any:
    """A fitted nearwood estimator that predicts as `model` does, and that `nearwood.save` takes.

    Parameters
    ----------
    model : a fitted scikit-learn tree, forest, SVM, neighbours or naive Bayes estimator

    Examples
    --------
    >>> from sklearn.svm import SVC
    >>> from_sklearn(SVC().fit([[1], [9]], ["low", "high"])).predict([[2]]).tolist()
    ['low']
    """
    name = type(model).__name__
    if type(model) is not THEIRS.get(name):
        raise InputError(
            "from_sklearn takes one of scikit-learn's own trees, forests, SVMs, neighbours or "
            f"naive Bayes models, not {_described(model)}. From a pipeline or a search, pass "
            "pipeline[-1] or search.best_estimator_."
        )
    check_is_fitted(model)
    converted = _FAMILIES[HOME_OF[name]].from_sklearn(model, OURS[name])
    converted._check_parameters()
    return converted


def _described(model: Any) -> str:
    return f"a {type(model).__module__.partition('.')[0]} {type(model).__name__}"
