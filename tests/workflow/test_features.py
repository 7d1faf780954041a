import numpy as np
import pytest

from nearwood.workflow.preparation import Preparation, fit_features, tokenise_all
from tests.workflow.made_up import dataset

NAN = np.nan
training = dataset(
    texts={"note": ["red fox", "red hen", "", "hen"]},
    levels={"colour": 2},
    size=[1, 3, NAN, 2],
    colour=[0, 1, 1, 0],
)


def fitted(preparation):
    return fit_features(training, preparation, tokenise_all(training, "words"))


def test_scaling_uses_the_training_rows_alone():
    new = dataset(levels={"colour": 2}, size=[4, NAN, 1e300], colour=[1, 2, NAN])
    features = fitted(Preparation(scaled=True))
    expected = [[2 / np.std([1, 3, 2]), 0, 0, 1], [0, 1, 0, 0], [1e6, 0, 0, 0]]
    assert pytest.approx(np.array(expected)) == features.transform(new).X


@pytest.mark.parametrize("unit", [1e-200, 1, 1e300])
def test_scaling_does_not_depend_on_units(unit):
    data = dataset(size=np.array([1, 2, 6]) * unit, still=np.full(3, 0.1 * unit))
    X = fit_features(data, Preparation(scaled=True), {}).transform(data).X
    assert pytest.approx(np.array([[-2, 0], [-1, 0], [3, 0]]) / np.std([1, 2, 6]), abs=1e-6) == X


def test_trees_get_the_dataset_itself():
    assert fitted(Preparation(scaled=False)).transform(training).X is training.X


def test_every_layout_holds_the_same_columns_and_terms():
    dense, sparse, apart = (
        fitted(Preparation(True, "words", layout)) for layout in ("dense", "sparse", "apart")
    )
    whole, parts = dense.transform(training).X, apart.transform(training)
    assert sparse.transform(training).X.to_dense() == pytest.approx(whole)
    assert np.hstack([parts.X, parts.words.to_dense()]) == pytest.approx(whole)
    columns = dense.with_terms(training.features)
    assert columns[-1][:2] == ('note has "red"', "note")
    assert (whole[:, -1] > 0).tolist() == [True, True, False, False]
