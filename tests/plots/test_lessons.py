"""What the lessons quote, time and draw is the code as it is."""

import re
import runpy
from importlib import import_module
from pathlib import Path

import numpy as np
import pytest
from sklearn.datasets import make_classification

from benchmarks.lessons import forest
from benchmarks.lessons.ladder import answers_of
from benchmarks.tables import Table

ROOT = Path(__file__).parents[2]
SOURCES = {"neighbors": "knn", "tree": "tree", "forest": "forest", "svm": "svm", "bayes": "bayes"}


@pytest.fixture(scope="module")
def table():
    X, y = make_classification(600, 4, n_informative=3, n_redundant=0, random_state=0)
    X = X.astype(np.float32)
    return Table(X[:200], y[:200], X[200:], y[200:])


@pytest.mark.parametrize("lesson", SOURCES)
def test_the_quoted_code_is_the_textbooks(lesson):
    page = (ROOT / f"docs/lessons/{lesson}.md").read_text("utf-8")
    source = (ROOT / f"src/nearwood/textbook/{SOURCES[lesson]}.py").read_text("utf-8")
    (quotation,) = re.findall(r"^```py\n(.*?)^```", page, re.DOTALL | re.MULTILINE)
    assert "".join(quotation.split()) in "".join(source.split())


@pytest.mark.parametrize("lesson", SOURCES)
def test_every_step_gives_the_textbooks_answers(lesson, table):
    module = import_module(f"benchmarks.lessons.{lesson}")
    steps = forest.asking(table) if module is forest else module.STEPS
    # A tree's last step settles ties between questions in its own way.
    answers = [
        answers_of(step.run(table), table) for step in steps[: -1 if lesson == "tree" else None]
    ]
    for own in answers:
        np.testing.assert_array_equal(own, answers[-1][: len(own)])
    assert np.mean(answers[-1] == table.y_test) > 0.6


def test_the_script_draws_every_picture_that_the_lessons_show(tmp_path):
    runpy.run_path(str(ROOT / "docs/images/draw.py"))["draw_all"](tmp_path)
    pages = "".join(page.read_text("utf-8") for page in (ROOT / "docs/lessons").glob("*.md"))
    assert {path.name for path in tmp_path.iterdir()} == set(re.findall(r"images/(\S+png)", pages))
