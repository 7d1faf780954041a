import json
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

import nearwood
from nearwood.cli.main import run
from nearwood.datasets import IRIS_PATH

IRIS = ["train", str(IRIS_PATH), "--target", "species"]
QUICK = [*IRIS, "--models", "nb"]


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_the_demo_compares_five_families_and_its_last_line_works(capsys):
    assert run(["demo"]) == 0
    printed = capsys.readouterr()
    for words in ("Anderson", "Fisher", "naive Bayes", "decision tree", "> random forest", "SVM"):
        assert words in printed.out
    assert "nearest neighbours (4 of 5)" in printed.err
    assert "0.333" in next(line for line in printed.out.splitlines() if "baseline" in line)
    assert run(shlex.split(printed.out.rpartition("Next: nearwood ")[2])) == 0
    assert capsys.readouterr().out.count("\n") == 151


def test_json_is_all_that_is_printed_and_scikit_learn_is_never_loaded():
    code = (
        f"import sys; from nearwood.cli.main import run; assert run({[*IRIS, '--json']}) == 0;"
        "assert 'sklearn' not in sys.modules"
    )
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, check=True)
    summary = json.loads(done.stdout, parse_constant=pytest.fail)
    assert (summary["task"], summary["rows"], summary["metric"]) == (
        "classification",
        150,
        "accuracy",
    )
    assert summary["baseline"] < 0.34 < 0.9 < summary["expected"] <= summary["score"]
    assert (len(summary["models"]), len(summary["columns"]), summary["warnings"]) == (5, 4, [])
    assert nearwood.load("iris.nw").family == summary["best"]


def test_options_reach_the_job(capsys):
    options = "--metric log_loss --seed 3 --drop sepal_width --time 500 --out m.nw --json"
    assert run([*QUICK, *options.split(), "--time-order", "sepal_length"]) == 0
    summary = json.loads(capsys.readouterr().out)
    assert (summary["metric"], summary["seed"], summary["folds"]["kind"]) == ("log_loss", 3, "time")
    assert [column["used"] for column in summary["columns"]] == [False, False, True, True]
    assert run([*QUICK, "--time-order", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["folds"]["kind"] == "time"


def test_a_file_that_is_no_model_is_refused_before_any_work(capsys):
    Path("notes.txt").write_text("keep me")
    assert run([*QUICK, "--out", "notes.txt"]) == 1
    printed = capsys.readouterr()
    assert (printed.out, Path("notes.txt").read_text()) == ("", "keep me")
    assert "left alone" in printed.err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["train", "absent.csv", "--target", "y"], "absent.csv"),
        (["train", str(IRIS_PATH), "--target", "specie"], "species"),
        (["train", str(IRIS_PATH)], "--target"),
        ([*IRIS, "--time", "-1"], "--time"),
    ],
)
def test_bad_input_gets_one_line_and_no_model(arguments, message, capsys):
    assert run(arguments) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line
    assert not list(Path().iterdir())


def test_a_label_cannot_steer_the_terminal(capsys):
    Path("odd.csv").write_text(IRIS_PATH.read_text().replace("Setosa", "Set\x1b]0;x\x07osa"))
    assert run(["train", "odd.csv", "--target", "species", "--models", "nb"]) == 0
    assert "\x1b" not in capsys.readouterr().out
