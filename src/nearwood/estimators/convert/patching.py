"""Putting nearwood's classes under scikit-learn's public names, and taking them away again.

scikit-learn's own modules are imported first, so they keep the real classes: GradientBoosting and
IsolationForest reach into trees in ways that only those allow.
"""

import copyreg
import threading
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial, wraps
from importlib import import_module
from inspect import signature
from typing import Any

from sklearn.base import BaseEstimator
from sklearn.utils import all_estimators

from nearwood.estimators.base import Estimator
from nearwood.estimators.convert import from_sklearn, to_sklearn
from nearwood.estimators.convert.counterparts import HOME_OF, OURS, THEIRS, counterpart
from nearwood.estimators.convert.trees import copy_tree
from nearwood.estimators.trees.single import SingleTree

_lock = threading.Lock()
_undo = ExitStack()


def patch_sklearn() -> None:
    """Make later imports from scikit-learn give nearwood's estimators, where it has them.

    Names that were imported before this call keep their meaning. Calling it twice does no harm.

    Examples
    --------
    >>> patch_sklearn()
    >>> from sklearn.svm import SVC
    >>> SVC.__module__
    'nearwood.estimators.svm.classifiers'
    >>> unpatch_sklearn()
    """
    with _lock:
        _undo.close()
        all_estimators()  # It imports every public module.
        for name, home in HOME_OF.items():
            _replace(import_module(home), name, OURS[name])
            if THEIRS[name].__module__ == home:
                _keep_pickles_working(name)
        for home, name, convert in _TYPE_CHECKERS:
            module = import_module(home)
            _replace(module, name, _converting(getattr(module, name), convert))


def unpatch_sklearn() -> None:
    """Give scikit-learn's names back their own meaning."""
    with _lock:
        _undo.close()


def _replace(owner: Any, name: str, value: Any) -> None:
    if name in vars(owner):
        _undo.callback(setattr, owner, name, vars(owner)[name])
    else:
        _undo.callback(delattr, owner, name)
    setattr(owner, name, value)


def _for_drawing(tree: Any, options: dict[str, Any]) -> Any:
    is_plain = isinstance(tree, SingleTree) and "_layout" not in vars(tree)
    return copy_tree(tree) if is_plain else to_sklearn(tree)


def _for_recursion(model: Any, options: dict[str, Any]) -> Any:
    return to_sklearn(model) if options.get("method") == "recursion" else model


def _for_searching(model: Any, options: dict[str, Any]) -> Any:
    return to_sklearn(model)


#: The functions that check the type of their first argument, and how ours is made to pass.
_TYPE_CHECKERS = [
    ("sklearn.tree", "plot_tree", _for_drawing),
    ("sklearn.tree", "export_text", _for_drawing),
    ("sklearn.tree", "export_graphviz", _for_drawing),
    ("sklearn.neighbors", "kneighbors_graph", _for_searching),
    ("sklearn.neighbors", "radius_neighbors_graph", _for_searching),
    ("sklearn.inspection", "partial_dependence", _for_recursion),
    ("sklearn.inspection._plot.partial_dependence", "partial_dependence", _for_recursion),
]


def _converting(function: Callable[..., Any], convert: Callable[..., Any]) -> Callable[..., Any]:
    first, form = next(iter(signature(function).parameters)), signature(function)

    @wraps(function)
    def wrapper(*args: Any, **kwargs: Any) -> Any:
        call = form.bind(*args, **kwargs)
        if isinstance(call.arguments[first], Estimator):
            call.arguments[first] = convert(call.arguments[first], call.arguments)
        return function(*call.args, **call.kwargs)

    return wrapper


def _keep_pickles_working(name: str) -> None:
    """For a class that is defined under its public name, by which pickle finds and checks it."""
    _replace(OURS[name], "__setstate__", _adopt_state)
    copyreg.pickle(THEIRS[name], lambda model: (partial(_blank, name), (), model.__getstate__()))
    _undo.callback(copyreg.dispatch_table.pop, THEIRS[name])


def _blank(name: str) -> Any:
    return object.__new__(THEIRS[name])


def _adopt_state(model: Any, state: dict[str, Any]) -> None:
    """Unpickle one of our models or, converting it, one that scikit-learn pickled."""
    if "_sklearn_version" in state:
        original = _blank(type(model).__name__)
        original.__setstate__(state)
        is_fitted = hasattr(original, "classes_")
        state = vars(from_sklearn(original) if is_fitted else counterpart(original, type(model)))
    BaseEstimator.__setstate__(model, state)
