"""`nearwood predict`, from a saved model to the CSV and the messages."""

import csv
import io
import subprocess
import sys

import numpy as np
import pytest
from sklearn import metrics

import nearwood
from nearwood.cli.main import run
from nearwood.workflow import predicting
from nearwood.workflow.reading import decoding
from tests.reading.samples import as_csv, save

NAMES = ["ticket_id", "size", "colour", "label"]


def rows_of(low, high, n_rows=80):
    """Rows whose label follows from their size, but for every tenth."""
    sizes = np.random.default_rng(0).uniform(0, 10, n_rows).round(2)
    return [
        [f"{i:04}", size, ["red", "blue"][i % 2], high if (size > 5) != (i % 10 == 0) else low]
        for i, size in enumerate(sizes.tolist())
    ]


def trained(folder, rows, **options):
    source = save(folder, as_csv([NAMES, *rows]), "train.csv")
    nearwood.save(nearwood.train(source, "label", models=["bayes"], **options), folder / "m.nw")
    return folder / "m.nw"


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return trained(tmp_path_factory.mktemp("model"), rows_of("-1", "+1"), metric="auc")


@pytest.fixture
def predict(tmp_path, capsys):
    """Runs the command on some rows, and returns its status, its rows and its messages."""

    def call(model, rows, *flags):
        status = run(["predict", *map(str, (model, save(tmp_path, as_csv(rows)), *flags))])
        output, messages = capsys.readouterr()
        return status, list(csv.DictReader(io.StringIO(output))), messages

    return call


def test_ids_and_labels_stay_as_typed_and_unseen_values_are_counted(model, predict):
    rows = [["COLOUR", "size", "ticket_id"], ["red", 1, "007"], ["green", 9, "008"]]
    status, answers, messages = predict(model, rows)
    assert status == 0
    assert list(answers[0]) == ["ticket_id", "prediction", "probability_-1", "probability_+1"]
    assert [(row["ticket_id"], row["prediction"]) for row in answers] == [
        ("007", "-1"),
        ("008", "+1"),
    ]
    assert float(answers[0]["probability_-1"]) + float(answers[0]["probability_+1"]) == 1
    assert "Values unseen in training: colour (1 row)" in messages
    assert "accuracy" not in messages


def test_it_scores_the_rows_with_a_target_whatever_the_batches(model, predict, monkeypatch):
    rows = [NAMES, *rows_of("-1", "+1"), ["9999", 3, "red", ""]]
    whole = predict(model, rows)
    monkeypatch.setattr(decoding, "BLOCK_BYTES", 256)
    monkeypatch.setattr(predicting, "_BATCH_CELLS", 100)
    assert predict(model, rows) == whole
    _, answers, messages = whole
    truth = [row[3] for row in rows[1:-1]]
    accuracy = metrics.accuracy_score(truth, [row["prediction"] for row in answers[:-1]])
    shares = [float(row["probability_+1"]) for row in answers[:-1]]
    assert len(answers) == 81
    assert f"On the 80 rows with a target: accuracy {accuracy:.3f}" in messages
    assert f"AUC {metrics.roc_auc_score(np.equal(truth, '+1'), shares):.3f}" in messages


def test_a_new_label_is_scored_as_wrong(model, predict):
    _, _, messages = predict(model, [NAMES, [1, 1, "red", "-1"], [2, 1, "red", "maybe"]])
    assert "Labels unseen in training: 1 row" in messages
    assert "accuracy 0.500" in messages


def test_a_quantity_gets_an_interval(tmp_path, predict):
    rows = [[*row[:3], row[1] + int(row[0]) % 5] for row in rows_of(0, 1)]
    source = save(tmp_path, as_csv([NAMES, *rows]), "train.csv")
    nearwood.save(nearwood.train(source, "label", models=["neighbors"]), tmp_path / "m.nw")
    _, answers, messages = predict(tmp_path / "m.nw", [NAMES, *rows])
    lower, middle, upper = (
        [float(row[k]) for row in answers] for k in ("lower", "prediction", "upper")
    )
    assert np.all(np.less_equal(lower, middle) & np.less_equal(middle, upper))
    assert f"MAE {metrics.mean_absolute_error([row[3] for row in rows], middle):.3f}" in messages


def test_nothing_written_runs_as_a_formula(tmp_path, predict):
    model = trained(tmp_path, rows_of("=1+1", "@b"))
    rows = [[*NAMES[:3], "=x", "prediction"], ["-2+3", 1, "red", "\t=y", "mine"]]
    _, (answer,), _ = predict(model, rows, "--keep", "=x", "--keep", "prediction")
    assert list(answer.items())[:4] == [
        ("ticket_id", "'-2+3"),
        ("'=x", "'=y"),
        ("prediction (2)", "mine"),
        ("prediction", "'=1+1"),
    ]


def test_a_failure_leaves_the_old_output_whole(model, predict, tmp_path, monkeypatch):
    monkeypatch.setattr(decoding, "BLOCK_BYTES", 256)
    rows, out = [NAMES, *rows_of("-1", "+1")], tmp_path / "out.csv"
    assert predict(model, rows, "--out", out)[:2] == (0, [])
    written = out.read_text()
    assert written.count("\n") == 81
    status, _, messages = predict(model, [*rows, ["1", "big", "red", ""]], "--out", out)
    assert (status, out.read_text()) == (1, written)
    assert "line 82, column 'size' holds 'big'" in messages
    assert sorted(path.name for path in tmp_path.iterdir()) == ["out.csv", "table.csv"]


def test_neither_the_input_nor_a_model_is_overwritten(model, predict, tmp_path):
    for out in (model, tmp_path / "table.csv"):
        status, _, messages = predict(model, [NAMES, [1, 1, "red", ""]], "--out", out)
        assert status == 1
        assert "left alone" in messages


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([NAMES], "no rows of data"),
        ([["size", "x"], [1, 2]], "lacks 1 column that the model needs: 'colour'"),
        ([[1, 2]], "has 2 columns, and there are no names"),
        ([["0001", 2, "-1", "red"]], "where the training file had a class"),
    ],
)
def test_a_fault_is_named(rows, message, model, predict):
    status, answers, messages = predict(model, rows)
    assert (status, answers) == (1, [])
    assert message in messages


def test_it_reads_a_pipe_and_loads_no_heavy_library(model):
    script = (
        "import sys; from nearwood.cli.main import run; status = run(sys.argv[1:]);"
        "assert not {'sklearn', 'pandas', 'matplotlib', 'PIL', 'fastexcel'} & {*sys.modules};"
        "sys.exit(status)"
    )
    command = [sys.executable, "-c", script, "predict", str(model), "-"]
    done = subprocess.run(command, input=b"size,colour\n9,red\n", capture_output=True, check=True)
    assert done.stdout.splitlines()[1].startswith(b"+1,")
