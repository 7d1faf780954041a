"""The five model families as `train` sees them: what to try, and how to fit and ask each."""

from collections.abc import Iterable
from importlib import import_module

from nearwood.errors import InputError
from nearwood.workflow.dataset import Task
from nearwood.workflow.families.base import Candidate, Family, Grid, Lesson, Problem

__all__ = ["NAMES", "Candidate", "Family", "Grid", "Lesson", "Problem", "choose", "family_named"]

#: In the order tried: the quickest first, so that there is soon a model to keep.
NAMES = ("bayes", "tree", "forest", "neighbors", "svm")
_OTHER_NAMES = {
    "bayes": ("nb", "naivebayes"),
    "tree": ("trees", "dt", "decisiontree"),
    "forest": ("forests", "rf", "randomforest"),
    "neighbors": ("knn", "neighbours", "nearestneighbors", "nearestneighbours"),
    "svm": ("svc", "svr"),
}


def family_named(name: str) -> Family:
    """One of NAMES. It is imported only now, as a saved model needs no other."""
    return import_module(f"{__name__}.{name}").FAMILY


def choose(spellings: Iterable[str], task: Task) -> tuple[str, ...]:
    """The families that a user lists, perhaps with commas; all that suit the task if none."""
    name_of = {other: name for name in NAMES for other in (name, *_OTHER_NAMES[name])}
    chosen = set()
    for spelling in filter(str.strip, ",".join(spellings).split(",")):
        letters = "".join(filter(str.isalnum, spelling.lower()))
        if letters not in name_of:
            raise InputError(
                f"{spelling.strip()!r} is not a model. Choose --models from {', '.join(NAMES)}."
            )
        chosen.add(name_of[letters])
    if task == "regression":
        if chosen == {"bayes"}:
            raise InputError(
                "Naive Bayes predicts classes, and this target is a number. Choose other "
                "--models, or pass --task classification."
            )
        chosen = (chosen or set(NAMES)) - {"bayes"}
    return tuple(name for name in NAMES if name in (chosen or NAMES))
