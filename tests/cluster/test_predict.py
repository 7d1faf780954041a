import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import nearwood
from nearwood import cluster
from nearwood.cli.main import run
from nearwood.errors import InputError

pytestmark = pytest.mark.usefixtures("client")
NUMBERS = ["c", "a", "b"]


@pytest.fixture(scope="module")
def bayes(table):
    return nearwood.GaussianNB().fit(table[NUMBERS], table.label)


def test_answers_come_in_order_beside_the_kept_columns(bayes, table, folder, tmp_path):
    assert cluster.predict(bayes, folder, tmp_path / "out", keep="colour") == 3000
    found = pd.read_parquet(tmp_path / "out")
    shares = ["probability_ant", "probability_cat", "probability_dog"]
    assert list(found) == ["colour", "prediction", *shares]
    assert_array_equal(found.colour, table.colour)
    assert_array_equal(found.prediction, bayes.predict(table[NUMBERS]))
    assert_allclose(found[shares], bayes.predict_proba(table[NUMBERS]))


def test_arrays_are_answered_too(table, tmp_path):
    X = table[NUMBERS].to_numpy()
    model = nearwood.GaussianNB().fit(X, table.label)
    cluster.predict(model, da.from_array(X, (700, 2)), tmp_path, probabilities=False)
    assert pd.read_parquet(tmp_path).to_dict("list") == {"prediction": model.predict(X).tolist()}


def test_sharded_neighbours_answer_the_same_when_a_worker_dies(
    table, folder, tmp_path, worker_dies
):
    model = cluster.fit(nearwood.KNeighborsClassifier(), folder, "label", drop=["colour", "count"])
    queries = table[::10].rename_axis("id")
    with worker_dies("search_part", 4):
        cluster.predict(model, dd.from_pandas(queries, 2), tmp_path / "out", keep="id")
    whole = nearwood.KNeighborsClassifier().fit(table[["a", "b", "c"]], table.label)
    found = pd.read_parquet(tmp_path / "out")
    assert_array_equal(found.id, queries.index)
    assert_array_equal(found.prediction, whole.predict(queries[["a", "b", "c"]]))


def test_a_failure_leaves_nothing_and_old_answers_are_left_alone(bayes, table, folder, tmp_path):
    spoilt = dd.from_pandas(table.assign(a=table.a.where(table.index != 2999)), 4)
    with pytest.raises(InputError, match=r"In part 3 .*NaN"):
        cluster.predict(bayes, spoilt, tmp_path / "out")
    assert list(tmp_path.iterdir()) == []
    (tmp_path / "old.parquet").write_text("dear")
    with pytest.raises(InputError, match="left alone"):
        cluster.predict(bayes, folder, tmp_path)
    with pytest.raises(InputError, match="part of the table"):
        cluster.predict(bayes, folder, folder / "answers")
    assert (tmp_path / "old.parquet").read_text() == "dear"


def test_the_command_answers_a_folder_with_a_train_model(address, table, tmp_path, capsys):
    named = table.assign(id=np.arange(3000) + 7)
    model = nearwood.train(named[:2900], "label", models="bayes")
    nearwood.save(model, tmp_path / "model.nw")
    dd.from_pandas(named, 12).to_parquet(tmp_path / "new")
    command = ["predict", str(tmp_path / "model.nw"), str(tmp_path / "new")]
    command += ["--cluster", address]
    assert run(command) == 1
    assert "Give --out a new folder" in capsys.readouterr().err
    assert run([*command, "--out", str(tmp_path / "out")]) == 0
    said = capsys.readouterr().err
    assert "unseen in training: colour (50)" in said
    assert "Predicted 3,000 rows" in said
    found = pd.read_parquet(tmp_path / "out")
    assert_array_equal(found.id, named.id)
    assert_array_equal(found.prediction, model.predict(named))
    assert_allclose(found.filter(like="probability"), model.predict_proba(named))


def test_an_unfitted_model_is_refused_before_any_worker_is_asked(folder, tmp_path):
    with pytest.raises(InputError, match="not fitted"):
        cluster.predict(nearwood.SVC(), folder, tmp_path / "answers")
