import json

import pytest

from nearwood.cli.main import run
from tests.explain.shop import shop_for


@pytest.fixture(autouse=True)
def with_a_model(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    shop_for("dear").write_csv("shop.csv")
    assert run(["train", "shop.csv", "--target", "dear", "--models", "nb", "--no-report"]) == 0
    assert "Matters most: size, colour" in capsys.readouterr().out
    (tmp_path / "new.csv").write_text("wrapped;colour;noise;size\nno;red;;85,5\nno;\x1b[2J;1;12\n")


def explain(capsys, *arguments):
    assert run(["explain", "shop.nw", *arguments]) == 0
    return capsys.readouterr().out


def test_a_row_is_explained_as_its_file_spells_it(capsys):
    printed = explain(capsys, "new.csv", "--row", "1")
    assert printed.startswith("Row 1 (line 2): the naive Bayes model says dear is 'dear'.")
    assert [line.split()[:3] for line in printed.splitlines()[5:7]] == [
        ["size", "85,5", "x"],
        ["colour", "red", "x"],
    ]
    assert explain(capsys, "new.csv", "--line", "2") == printed
    assert "\x1b" not in explain(capsys, "new.csv", "--row", "2")


def test_json_holds_parts_that_add_up(capsys):
    why = json.loads(explain(capsys, "new.csv", "--row", "2", "--json"))
    (odds,) = why["sums"]
    assert (why["prediction"], why["rival"], why["actual"]) == ("cheap", "dear", None)
    assert odds["start"] + sum(p["amount"] for p in odds["parts"]) == pytest.approx(odds["total"])


def test_without_a_row_it_says_what_matters(capsys):
    assert explain(capsys).startswith("Matters most: size, colour")
    assert json.loads(explain(capsys, "--json"))["columns"][0]["column"] == "size"
    assert "seem to be the training rows" in explain(capsys, "shop.csv")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["new.csv", "--row", "0"], "Give a number from 1 to 2"),
        (["new.csv", "--row", "3"], "2 rows, and no row 3"),
        (["new.csv", "--line", "1"], "starts on line 1"),
        (["new.csv", "--row", "1", "--line", "2"], "not both"),
        (["new.csv"], "with --row"),
        (["--row", "1"], "Name the FILE"),
        (["--separator", "tab"], "how to read a FILE"),
    ],
)
def test_a_wrong_request_names_its_fix(capsys, arguments, cause):
    assert run(["explain", "shop.nw", *arguments]) != 0
    assert cause in capsys.readouterr().err
