"""`nearwood play FILE`: which columns are offered, and which rows become points."""

import json

import numpy as np
import pytest

from nearwood.cli.main import run
from nearwood.datasets import IRIS_FEATURES, IRIS_PATH, load_iris
from nearwood.views.playground.api import Api
from nearwood.views.playground.own_file import MOST_SHOWN, OwnFile
from nearwood.views.playground.scene import read_scene


def first_points(path, **choices):
    questions = Api(OwnFile(path)).questions
    points = questions["points"](questions["setup"]({})["file"] | {"name": "file"} | choices)
    return json.loads(json.dumps(points))


def test_it_starts_with_the_columns_that_separate_the_classes_best():
    summary = OwnFile(IRIS_PATH).summary()
    assert (summary["numbers"], summary["targets"]) == (list(IRIS_FEATURES), ["species"])
    scene, (X, species) = (
        read_scene(first_points(IRIS_PATH)),
        load_iris("petal_width", "petal_length"),
    )
    np.testing.assert_array_equal(scene.X, X)
    assert [scene.classes[code] for code in scene.y] == species.tolist()


def test_if_the_last_column_is_no_class_it_starts_with_the_clearest(tmp_path):
    path, (X, species) = tmp_path / "field.csv", load_iris("petal_width", "petal_length")
    rows = [f"{'AB'[i % 2]},{species[i]},{a},{b}\n" for i, (a, b) in enumerate(X)]
    path.write_text("".join(["batch,species,width,length\n", *rows]))
    assert OwnFile(path).summary()["target"] == "species"


def test_a_spreadsheets_csv_reads_like_a_clean_one(tmp_path):
    path = tmp_path / "fruit.csv"
    path.write_text(
        "cỡ;nặng;loại\r\n1,5;2,5;cam\r\n2,5;;cam\r\n3,5;1,5;táo\r\n4,5;0,5;táo\r\n",
        "utf-8-sig",
        newline="",
    )
    points = first_points(path, across="cỡ", up="nặng")
    assert points["points"] == [[1.5, 2.5, 0], [3.5, 1.5, 1], [4.5, 0.5, 1]]
    assert points["classes"] == ["cam", "táo"]
    assert "Left out: 1 row with a missing cell" in points["lesson"]


def test_a_long_file_of_numbers_is_sampled_for_regression(tmp_path):
    path = tmp_path / "long.csv"
    path.write_text("a,b\n" + "".join(f"{i},{i / 4}\n" for i in range(3000)))
    points = first_points(path)
    scene = read_scene(points)
    assert (scene.task, len(scene.y)) == ("regression", MOST_SHOWN)
    np.testing.assert_array_equal(scene.y, scene.X[:, 0] / 4)
    assert "A random 1,000 of the 3,000 rows" in points["lesson"]


@pytest.mark.parametrize(
    ("text", "message"),
    [("a,b\nred,1.5\nblue,2.5\n", "two columns of numbers"), (None, "table.csv")],
)
def test_a_file_that_cannot_be_drawn_gets_a_message(tmp_path, capsys, text, message):
    if text:
        (tmp_path / "table.csv").write_text(text)
    assert run(["play", str(tmp_path / "table.csv"), "--no-browser"]) == 1
    assert message in capsys.readouterr().err
