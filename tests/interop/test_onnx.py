"""Exported graphs are valid, and onnxruntime answers as the model does."""

import json
import subprocess
import sys

import numpy as np
import onnx
import onnxruntime
import pandas as pd
import pytest
from scipy.sparse import csr_matrix
from sklearn.svm import SVC

import nearwood
from nearwood import to_onnx
from nearwood.cli.main import run
from nearwood.errors import InputError
from nearwood.export import graph
from tests.interop.cases import (
    ESTIMATORS,
    LABELS,
    QUERIES,
    VALUES,
    WEIGHTS,
    X,
    assert_same,
    fitted,
    make,
    with_gaps,
)

pytestmark = pytest.mark.filterwarnings("ignore:No model is clearly", "ignore:The rows are in")
TYPES = {"tensor(float)": np.float32, "tensor(double)": np.float64}


def ask(exported, rows):
    onnx.checker.check_model(exported, full_check=True)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session, feed = onnxruntime.InferenceSession(exported.SerializeToString(), options), {}
    for wanted in session.get_inputs():
        cells = rows if isinstance(rows, np.ndarray) else rows[[wanted.name]]
        if wanted.type in TYPES:
            feed[wanted.name] = np.asarray(cells, TYPES[wanted.type])
        else:
            feed[wanted.name] = cells.fillna("").astype(str).to_numpy(object)
    return session.run(None, feed)


def assert_exported(model, rows=QUERIES, tolerance=1e-3, **options):
    predictions, *others = ask(to_onnx(model, **options), rows)
    assert_same(predictions, model.predict(rows), tolerance)
    if hasattr(model, "predict_proba") and predictions.dtype.kind != "f":
        assert_same(others[0], model.predict_proba(rows), tolerance)


UNSUPPORTED = ["NearestNeighbors", "RadiusNeighborsClassifier", "RadiusNeighborsRegressor"]
METRICS = ["manhattan", "chebyshev", "cosine", "sqeuclidean", "hamming", "gower"]
VARIANTS = [
    *((name, {}) for name in ESTIMATORS if name not in UNSUPPORTED),
    *(("KNeighborsRegressor", {"metric": metric, "weights": "distance"}) for metric in METRICS),
    ("KNeighborsRegressor", {"p": 3, "y": np.column_stack([VALUES, -VALUES])}),
    ("KNeighborsClassifier", {"class_weight": {"low": 0, "high": 2.5}}),
    ("KNeighborsClassifier", {"rows": csr_matrix(X)}),
    ("RandomForestRegressor", {"y": 1e9 + np.column_stack([VALUES, -VALUES])}),
    ("DecisionTreeRegressor", {"y": np.ones(len(X))}),
    ("SVC", {"kernel": "linear", "y": LABELS == "high"}),
    ("SVC", {"kernel": "poly", "degree": 2, "y": np.arange(len(X)) % 5, "break_ties": True}),
    ("SVC", {"kernel": "sigmoid", "gamma": 0.01, "rows": csr_matrix(X)}),
    ("SVC", {"probability": True, "y": np.digitize(VALUES, [-1, 0, 1])}),
    ("SVC", {"probability": True, "y": LABELS == "high"}),
    ("SVR", {"epsilon": 100}),
    ("LinearSVC", {"y": LABELS == "high"}),
    ("BernoulliNB", {"binarize": 2.0}),
    ("MixedNB", {"kinds": {2: "count", 3: "count"}}),
]


@pytest.mark.parametrize(
    ("name", "options"), VARIANTS, ids=["-".join([name, *options]) for name, options in VARIANTS]
)
def test_estimators(name, options):
    assert_exported(fitted(name, **options))


@pytest.mark.parametrize("name", ["RandomForestClassifier", "KNeighborsRegressor", "MixedNB"])
def test_missing_cells(name):
    for rows in (X, with_gaps(X)):
        assert_exported(fitted(name, rows=rows), np.vstack([with_gaps(QUERIES), X[0] * np.nan]))


def test_tied_and_touching_neighbours():
    model = make("KNeighborsRegressor", weights="distance").fit(X.round(), VALUES, WEIGHTS)
    assert_exported(model, QUERIES.round())


@pytest.mark.filterwarnings("ignore:The `probability`")
def test_a_machine_from_scikit_learn_still_predicts_by_vote():
    theirs = SVC(probability=True, class_weight={"middle": 0.3}, random_state=0).fit(X, LABELS)
    assert_same(ask(to_onnx(nearwood.from_sklearn(theirs)), X)[0], theirs.predict(X))


def test_timestamps_need_and_get_float64():
    seconds = 1.7e9 + np.arange(150.0)[:, None]
    tree = fitted("DecisionTreeRegressor", rows=seconds)
    with pytest.raises(InputError, match="float64 inputs"):
        to_onnx(tree)
    assert_exported(tree, seconds, dtype=np.float64)
    trained = nearwood.train(pd.DataFrame({"t": seconds[:, 0] * 1.5, "y": LABELS}), "y", **TREE)
    assert_exported(trained, pd.DataFrame({"t": seconds[:, 0] * 1.5}))


TREE = {"models": "tree", "kinds": {"t": "number"}}


def shop(seed, n_rows=240):
    """Numbers, categories and a yes/no column, with gaps; one is named as an output is."""
    rng = np.random.default_rng(seed)
    age, town, member = rng.normal(40, 9, n_rows), rng.integers(0, 12, n_rows), rng.random(n_rows)
    spent = ((age - 40) / 9) ** 2 + town % 3 + (member < 0.5) + rng.normal(0, 0.3, n_rows)
    frame = pd.DataFrame({"age": age.astype("f4"), "town": [f"Thị trấn {n}" for n in town]})
    frame["member"] = np.where(member < 0.5, "yes", "no")
    frame["prediction"] = rng.normal(size=n_rows).astype("f4")
    frame = frame.mask(rng.random(frame.shape) < 0.08)
    return frame, spent, np.array(["little", "some", "much"])[np.digitize(spent, [1.8, 3])]


def new_customers():
    frame = shop(1)[0]
    frame.loc[:9, "town"] = "Elsewhere"
    return frame


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("RandomForestClassifier", {}),
        ("MixedNB", {}),
        ("KNeighborsClassifier", {"metric": "gower"}),
    ],
)
def test_a_frames_categories(name, options):
    frame, _, sizes = shop(0)
    assert_exported(fitted(name, rows=frame, y=sizes, **options), new_customers())


@pytest.mark.parametrize("family", ["bayes", "tree", "forest", "neighbors", "svm"])
def test_trained_models_with_their_preparation(family):
    frame, spent, sizes = shop(0)
    rows = new_customers()
    rows.loc[10:39, "town"] = rows["town"].str.upper()
    rows.loc[40:44, ["town", "member"]] = ["N/A", "TRUE"]
    for y in [sizes, spent][: 1 if family == "bayes" else 2]:
        assert_exported(nearwood.train(frame.assign(y=y), "y", models=family), rows)


REFUSED = {
    "not fixed": lambda: fitted("RadiusNeighborsRegressor"),
    "this distance": lambda: fitted("KNeighborsRegressor", metric="canberra"),
    "weights come from": lambda: fitted("KNeighborsRegressor", weights=np.exp),
    "kernel is a Python function": lambda: fitted("SVR", kernel=np.inner),
    "computed outside": lambda: fitted("SVR", rows=X @ X.T, kernel="precomputed"),
    "several outputs": lambda: fitted("KNeighborsClassifier", y=np.column_stack([LABELS] * 2)),
    "alpha above 0": lambda: make("MultinomialNB", alpha=0).fit(np.eye(2), [0, 1]),
    "from_sklearn first": SVC,
    "--drop": lambda: nearwood.train(
        pd.DataFrame({"day": pd.date_range("2020", periods=len(X)), "y": LABELS}), "y", models="nb"
    ),
}


@pytest.mark.parametrize("reason", REFUSED)
def test_what_onnx_cannot_hold_is_refused(reason):
    model = REFUSED[reason]()
    with pytest.raises(InputError, match=reason):
        to_onnx(model)


def test_a_model_too_large_for_a_file_is_refused(monkeypatch):
    monkeypatch.setattr(graph, "_MOST_BYTES", 1000)
    with pytest.raises(InputError, match="limit of 2 GB"):
        to_onnx(fitted("RandomForestClassifier"))


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    folder, (frame, _, sizes) = tmp_path_factory.mktemp("export"), shop(0)
    frame.assign(y=sizes).fillna({"age": -999}).to_csv(folder / "shop.csv", index=False)
    arguments = ["--target", "y", "--models", "bayes", "--missing=-999", "--no-report"]
    assert run(["train", str(folder / "shop.csv"), *arguments, "--out", str(folder / "m.nw")]) == 0
    return folder / "m.nw"


def test_the_command_needs_no_scikit_learn(saved, tmp_path):
    code = "import sys; sys.modules['sklearn'] = None; from nearwood.cli.main import main; main()"
    command = [sys.executable, "-c", code, "export", saved, "--onnx", tmp_path / "m.onnx"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert (done.returncode, done.stdout) == (0, ""), done.stderr
    assert "age (float), town (string)" in done.stderr
    exported, model = onnx.load(tmp_path / "m.onnx"), nearwood.load(saved)
    rows = new_customers().fillna({"age": -999})
    assert_same(ask(exported, rows)[1], model.predict_proba(rows))
    assert json.loads(exported.metadata_props[0].value) == model.classes_.tolist()


def test_the_command_replaces_only_its_own_files(saved, tmp_path, capsys):
    before = saved.read_bytes()
    assert run(["export", str(saved), "--onnx", str(saved)]) == 1
    assert "left alone" in capsys.readouterr().err
    assert saved.read_bytes() == before
    assert [run(["export", str(saved), "--onnx", str(tmp_path / "m")]) for _ in "12"] == [0, 0]


def test_a_missing_extra_names_its_install_command(saved, tmp_path, capsys, monkeypatch):
    monkeypatch.setitem(sys.modules, "onnx", None)
    assert run(["export", str(saved), "--onnx", str(tmp_path / "m.onnx")]) == 1
    assert 'pip install ".[onnx]"' in capsys.readouterr().err
