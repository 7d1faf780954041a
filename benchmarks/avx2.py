"""A few cases of each family, with nearwood built for AVX2. The peers keep all of the processor."""

from dataclasses import replace

from benchmarks import bayes, linear, neighbors, svm, trees

ENVIRONMENT = {"NUMBA_CPU_NAME": "haswell", "NUMBA_CPU_FEATURES": "+avx2,+fma"}

_SEARCHES = ("diamonds", "letter", "synth", "k=100, fashion", "manhattan, 20k x 64")
_MODELS = {
    trees: ("tree, diamonds", "forest, letter", "forest, flights", "forest, diamonds"),
    svm: ("SVC, spam", "SVC, synth", "SVR, diamonds", "SVC, wide two-class fashion, C=10"),
    linear: ("LinearSVC, letter", "LinearSVC, text of fortunes, 36 classes"),
    bayes: ("Gaussian, synth", "Multinomial, fashion", "Multinomial, text of fortunes"),
}
_searches = {case.name: case for case in neighbors.CASES}
_models = {case.name: case for suite in _MODELS for case in suite.CASES}
CASES = [
    *(replace(_searches[name], name=f"neighbours, {name}") for name in _SEARCHES),
    *(_models[name] for names in _MODELS.values() for name in names),
]
