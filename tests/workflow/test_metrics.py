import numpy as np
import pytest
from sklearn import metrics as oracle

from nearwood.errors import InputError
from nearwood.workflow.answers import Answers, prior_of
from nearwood.workflow.metrics import METRICS, Truth, find_metric


def guesses(n_classes, n_rows=300):
    random = np.random.default_rng(n_classes)
    shares = np.arange(n_classes, 0, -1) / np.arange(n_classes + 1).sum()
    y = random.choice(n_classes, n_rows, p=shares).astype(np.int32)
    votes = random.integers(1, 5, (n_rows, n_classes)) + 2.0 * np.eye(n_classes)[y]  # With ties.
    return y, Answers.likeliest(votes / votes.sum(axis=1, keepdims=True))


@pytest.mark.parametrize("n_classes", [2, 3, 7])
def test_scores_of_classes_match_scikit_learn(n_classes):
    y, answers = guesses(n_classes)
    predicted, shares, _ = answers
    expected = {
        "accuracy": oracle.accuracy_score(y, predicted),
        "balanced_accuracy": oracle.balanced_accuracy_score(y, predicted),
        "f1": oracle.f1_score(y, predicted, average="binary" if n_classes == 2 else "macro"),
        "log_loss": oracle.log_loss(y, shares),
        "auc": oracle.roc_auc_score(
            y, shares[:, 1] if n_classes == 2 else shares, multi_class="ovr"
        ),
    }
    assert {name: METRICS[name].of(y, answers) for name in expected} == pytest.approx(expected)


@pytest.mark.parametrize("offset", [0, 1e9])
def test_scores_of_numbers_match_scikit_learn(offset):
    y, noise = np.random.default_rng(0).normal(size=(2, 200))
    y, predicted = y + offset, y + offset + noise / 2
    expected = {
        "r2": oracle.r2_score(y, predicted),
        "mae": oracle.mean_absolute_error(y, predicted),
        "rmse": oracle.root_mean_squared_error(y, predicted),
    }
    found = {name: METRICS[name].of(y, Answers(predicted)) for name in expected}
    assert found == pytest.approx(expected)


def test_f1_of_two_classes_is_that_of_the_rarer_whatever_its_code():
    y, answers = guesses(2)
    assert METRICS["f1"].of(1 - y, Answers(1 - answers.predictions)) == METRICS["f1"].of(y, answers)


@pytest.mark.parametrize("name", ["accuracy", "balanced_accuracy", "f1", "log_loss", "auc"])
def test_the_tally_of_some_blocks_gives_the_score_of_their_rows(name):
    y, answers = guesses(3, 3000)
    blocks, metric = np.arange(len(y)) % 10, METRICS[name]
    tally = metric.tally(Truth(y, blocks, prior_of(y, 3)), answers)
    rows = blocks < 3
    alone = metric.of(y[rows], Answers.likeliest(answers.probabilities[rows]))
    assert metric.score(tally[:3].sum(axis=0)) == pytest.approx(
        alone, abs=1e-3 * (name == "auc") + 1e-12
    )


def test_a_score_that_the_rows_cannot_give_is_nan():
    assert np.isnan(METRICS["r2"].of(np.full(5, 0.1), Answers(np.zeros(5))))
    assert np.isnan(METRICS["auc"].of(np.zeros(5, np.int32), Answers.trivial(np.ones(2) / 2, 5)))


def test_a_metric_is_found_however_it_is_typed_but_only_for_its_task():
    assert find_metric("Balanced-Accuracy", "classification").name == "balanced_accuracy"
    assert find_metric(None, "regression").name == "r2"
    with pytest.raises(InputError, match="r2, mae, rmse"):
        find_metric("auc", "regression")
