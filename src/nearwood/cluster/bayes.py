"""Naive Bayes, exactly: each part is reduced to its sums by class, and the sums are merged."""

from copy import copy
from functools import reduce
from typing import Any

import numpy as np
from distributed import Client

from nearwood.algorithms.bayes import NaiveBayes
from nearwood.cluster.parts import Part, Parts
from nearwood.cluster.survey import read_targets, take_survey
from nearwood.cluster.tasks import compute, merged
from nearwood.estimators.mixed_bayes import MixedNB


def fit(client: Client, estimator: Any, parts: Parts) -> Any:
    """The estimator, fitted to every row."""
    # A mixed model tells a yes/no column from one of numbers by its values.
    survey = take_survey(client, estimator, parts, extremes=isinstance(estimator, MixedNB))
    filled = np.flatnonzero(survey.sizes).tolist()
    sums = [parts.on(number, _sum_part, survey.shared_primer) for number in filled]
    return survey.fitted(estimator, compute(client, [merged(_merge_sums, sums)])[0])


def _sum_part(part: Part, primer: Any) -> NaiveBayes:
    table, extras = copy(primer)._read_training_rows(part.X, first=False)
    return primer._count(table, extras, read_targets(part, primer), len(primer.classes_), None)


def _merge_sums(models: list[NaiveBayes]) -> NaiveBayes:
    return reduce(NaiveBayes.merged, models)
