"""A few cases of each family, with nearwood built for AVX2. The peers keep all of the processor."""

from collections.abc import Iterator
from dataclasses import replace
from types import ModuleType

from benchmarks import bayes, linear, neighbors, svm, trees
from benchmarks.harness import Case

ENVIRONMENT = {"NUMBA_CPU_NAME": "haswell", "NUMBA_CPU_FEATURES": "+avx2,+fma"}

_SEARCHES = ("diamonds", "letter", "synth", "k=100, fashion", "manhattan, 20k x 64")
_MODELS = {
    trees: ("tree, diamonds", "forest, letter", "forest, flights", "forest, diamonds"),
    svm: ("SVC, spam", "SVC, synth", "SVR, diamonds", "SVC, wide two-class fashion, C=10"),
    linear: ("LinearSVC, letter", "LinearSVC, text of fortunes, 36 classes"),
    bayes: ("Gaussian, synth", "Multinomial, text of fortunes"),
}


def _chosen(suite: ModuleType, names: tuple[str, ...], prefix: str = "") -> Iterator[Case]:
    """Where sklearnex takes part, scikit-learn is left out: it is the slower on all of these."""
    cases = {case.name: case for case in suite.CASES}
    for name in names:
        contenders = dict(cases[name].contenders)
        if "sklearnex" in contenders:
            del contenders["sklearn"]
        yield replace(cases[name], name=prefix + name, contenders=contenders)


CASES = [
    *_chosen(neighbors, _SEARCHES, "neighbours, "),
    *(case for suite, names in _MODELS.items() for case in _chosen(suite, names)),
]
