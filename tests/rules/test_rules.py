"""Rules: what people write is understood, and what trees write reads back exactly."""

import io
import random
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import nearwood
from nearwood.cli.main import run
from nearwood.errors import InputError
from nearwood.workflow.rules import Rules, read_rules
from nearwood.workflow.rules.phrases import read_question, write_name

EXAMPLES = Path(__file__).parents[2] / "examples"
ANIMALS = EXAMPLES / "animals.rules"


def assert_same_model(tree, X):
    rules = nearwood.from_rules(nearwood.to_rules(tree))
    assert rules.predict(X).tolist() == tree.predict(X).tolist()
    if hasattr(tree, "classes_") and len(tree.classes_):
        assert rules.classes_.tolist() == tree.classes_.tolist()
        assert_allclose(rules.predict_proba(X), tree.predict_proba(X), rtol=1e-12)


@pytest.mark.parametrize(
    "labels", [[3, -1, 7], ["7", "a: b", "True"], [True, False, True], [1.0, 2.0, 4.0], None]
)
def test_a_learnt_tree_reads_back_exactly(labels):
    generator = np.random.default_rng(0)
    X = generator.normal(size=(600, 3)) * [1e-9, 1, 1e3] + [0, 0, 1.7e9]
    X[generator.random(X.shape) < 0.1] = np.nan
    y, weights = generator.normal(size=300), generator.random(300)
    if labels is None:
        tree = nearwood.DecisionTreeRegressor().fit(X[:300], y)
    else:
        tree = nearwood.DecisionTreeClassifier(max_depth=6)
        tree.fit(X[:300], np.array(labels)[np.digitize(y, [-0.5, 0.5])], weights)
    edges = np.nan_to_num(tree._fitted.nodes().threshold, posinf=0)[:, None].repeat(3, axis=1)
    assert_same_model(tree, np.vstack([X, edges, np.nextafter(edges, np.inf)]))


awkward = st.text(' aA1.,:?#"\\{}[]<=\nก', max_size=5) | st.sampled_from(
    ["in", "x is missing", "NA"]
)


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.lists(awkward, min_size=6, max_size=6, unique=True))
def test_any_name_or_value_reads_back(words):
    generator = np.random.default_rng(0)

    def frame(values):
        cells = generator.choice(np.array([*values, None], object), 80)
        return pd.DataFrame({words[0]: cells, words[1]: generator.normal(size=80)})

    tree = nearwood.DecisionTreeClassifier(max_depth=4, random_state=0)
    tree.fit(frame(words[:4]), generator.choice(np.array(words[3:], object), 80))
    assert_same_model(tree, frame(words))


def test_labels_of_nineteen_digits_stay_numbers():
    X, y = [[0], [1], [2]], [-(2**63), 1_800_000_000_000_000_001, 2**63 - 1]
    assert_same_model(nearwood.DecisionTreeClassifier().fit(X, y), X)


def test_a_frame_with_numbered_columns_reads_back():
    frame = pd.DataFrame([[1.0, "a"], [2.0, "b"], [3.0, "a"], [4.0, "b"]])
    for table in (frame, frame[[0]]):
        assert_same_model(nearwood.DecisionTreeClassifier().fit(table, [0, 1, 2, 3]), table)


def test_a_tree_thousands_of_levels_deep():
    X = np.arange(1500.0)[:, None]
    assert_same_model(nearwood.DecisionTreeClassifier().fit(X, np.arange(1500) % 2), X)


def test_the_tree_of_a_train_run(tmp_path):
    generator = np.random.default_rng(0)
    frame = pd.DataFrame({"size": generator.integers(0, 99, 300) / 10})
    frame["town"] = generator.choice(["None", "Hue", "Nan Province"], 300)
    frame["paid"] = generator.choice(["yes", "no"], 300)
    frame["y"] = np.where(
        (frame["size"] > 3) ^ (frame.town == "Hue") & (frame.paid == "yes"), "a", "b"
    )
    frame.to_csv(tmp_path / "table.csv", index=False)
    assert_same_model(
        nearwood.train(tmp_path / "table.csv", target="y", models=["tree"]), tmp_path / "table.csv"
    )


def test_every_kind_of_question(tmp_path):
    rules = nearwood.from_rules(
        "AGE is missing?  # a comment\r\n\tThen: unknown\r\n\tElse: AGE >= 18 years?\r\n"
        "\t\tno: child\r\n\t\tyes: town = Hue?\r\n\t\t\tyes: local\r\n"
        "\t\t\tno, or missing: AGE>65?\r\n\t\t\t\tyes: guest, senior\r\n\t\t\t\tno: guest"
    )
    frame = pd.DataFrame({"town": ["x", "x", " HUE", None, "y"], "age": [None, 17.9, 18, 65, 66]})
    expected = ["unknown", "child", "local", "guest", "guest, senior"]
    assert rules.predict(frame).tolist() == expected
    nearwood.save(rules, tmp_path / "rules.nw")
    assert_array_equal(nearwood.load(tmp_path / "rules.nw").predict(frame), expected)


def test_a_gap_matters_only_where_it_is_asked_about():
    rules = nearwood.from_rules(ANIMALS.read_text())
    frame = pd.DataFrame({"has feathers": ["no", "yes"], "weight": None, "habitat": "sea"})
    assert rules.predict(frame[:1]).tolist() == ["fish"]
    with pytest.raises(InputError, match=r"Row 1 .*`weight < 10 kg\?`, on line 6"):
        rules.predict(frame)


@pytest.mark.parametrize(
    ("text", "fault"),
    [
        ("a?\n  yes: x", "line 1: this question has no `no:` branch"),
        ("a?\n  yes: x\n  yes: y", "line 3: the question on line 1 already has"),
        ("a?\nyes: x\nno: y", "line 1: this question has no"),
        ("a?\n  yes: b < 1\n    yes: x", "line 3: this branch is under line 2, which is an answer"),
        ("\na < ten?\n  yes: x\n  no: y", "line 2: 'ten' is not a number"),
        ("a < 3 and paid?", "line 1: a question tests one thing"),
        ("a != red?", "line 1: a question cannot say not"),
        ("a not in {red}?", "line 1: a question cannot say not"),
        ('"a" not in {red}?', "line 1: this is not a question"),
        ("a is not missing?", "line 1: a question cannot say not"),
        ("pay > 50k?", "line 1: a unit does not multiply"),
        ("pay > 2 million?", "line 1: a unit does not multiply"),
        ("a < 1,5?", "line 1: a number has a comma"),
        ("a < 1 000?", "line 1: '1 000' is not a number"),
        ("a < 1 and b < 2?", "line 1: this is not a question"),
        ("a < __import__('os').getpid()?", "line 1: .* is not a number"),
        ("a?\n  yes: a < 2?", "line 2: 'a' is a number here, but a yes/no above"),
        ("a?\n  maybe: x", "line 2: .*start each line with `yes:`"),
        ("a?\n  yes:", "line 2: this branch is empty"),
        ('"a?', "line 1: a quote is not closed"),
        ("classes: x\na?\n  yes: y", "line 3: 'y' is not among"),
        ("\na? then x, else y", "line 2: no question is asked.* a line of its own"),
        ("a?\n  yes: b < 1? then x, else y\n  no: z", "line 2: a question ends its line"),
        ("a? then b?\n  yes: x\n  no: y", "line 1: a question ends its line"),
        ("a = red OR blue?\n  yes: x\n  no: y", "line 1: = takes one value"),
        ("# nothing", "no question is asked"),
    ],
)
def test_a_mistake_gets_its_line_and_cause(text, fault):
    with pytest.raises(InputError, match=fault):
        nearwood.from_rules(text)


def test_quotes_or_a_saved_file_settle_a_doubtful_line(tmp_path):
    doubtful = "sex or age = 65 or over?\n  yes: who? me\n  no: state = OR?\n    yes: x\n    no: y"
    quoted = doubtful.replace("65 or over", '"65 or over"').replace("who? me", '"who? me"')
    nearwood.save(Rules(doubtful, "The rules"), tmp_path / "old.nw")
    rows = pd.DataFrame({"sex or age": ["65 or over", "65"], "state": "OR"})
    for rules in (nearwood.from_rules(quoted), nearwood.load(tmp_path / "old.nw")):
        assert rules.predict(rows).tolist() == ["who? me", "x"]


@pytest.mark.parametrize("name", ["sold!", "a not", "a is not missing"])
def test_a_name_that_looks_like_a_negation_reads_back(name):
    for question in (f"{write_name(name)} = x", f"{write_name(name)} in {{x}}", write_name(name)):
        assert read_question(question).column == name


def test_mangled_rules_work_or_are_refused_clearly():
    generator, outcomes = random.Random(0), set()
    frame = pd.read_csv(EXAMPLES / "animals.csv")
    pieces = [
        *' \t\n"\\{}[],:?#<=\0',
        "1e999",
        "1.5",
        "yes: ",
        "[a: 2]",
        " is missing",
        "columns: ",
        "classes: 1\n",
    ]
    for _ in range(600):
        text = ANIMALS.read_text().split("\n\n")[1]
        for _ in range(generator.randint(1, 3)):
            at = generator.randrange(len(text))
            text = text[:at] + generator.choice(pieces) + text[at + generator.randrange(4) :]
        try:
            outcomes.add(len(nearwood.from_rules(text).predict(frame)))
        except InputError:
            outcomes.add("refused")
    assert outcomes == {len(frame), "refused"}


def test_predict_command(capsys):
    assert run(["predict", str(ANIMALS), str(EXAMPLES / "animals.csv")]) == 0
    assert capsys.readouterr().out == "id,prediction\n1,chicken\n2,ostrich\n3,fish\n4,dog\n"


@pytest.mark.parametrize(
    ("replies", "answer"),
    [
        ("yes\nyes\n", "chicken\n"),
        ("Y\nheavy\n\n10\n", "ostrich\n"),
        ("perhaps\nno\nRiver\n", "fish\n"),
        ("no\n\n", "dog\n"),
        ("yes\n", ""),
    ],
)
def test_ask_command(replies, answer, capsys, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.StringIO(replies))
    assert run(["ask", str(ANIMALS)]) == (0 if answer else 1)
    printed = capsys.readouterr()
    assert printed.out == answer
    assert "has feathers?" in printed.err


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_file_of_rules_keeps_its_letters(encoding, tmp_path, capsys, monkeypatch):
    path = tmp_path / "risk.rules"
    path.write_text("age < 60?\n    yes: modéré\n    no: élevé\n", encoding)
    monkeypatch.setattr("sys.stdin", io.StringIO("no\n"))
    assert run(["ask", str(path)]) == 0
    assert capsys.readouterr().out == "élevé\n"


def test_the_limit_on_a_file_counts_characters_and_never_cuts_it(tmp_path, monkeypatch):
    text, path = "age < 60?\n    yes: молодой\n    no: пожилой", tmp_path / "age.rules"
    for module in ("model", "parsing"):
        monkeypatch.setattr(f"nearwood.workflow.rules.{module}.MAX_CHARACTERS", len(text))
    path.write_text(text, "utf-8")
    assert read_rules(path).predict([[70]]) == ["пожилой"]
    path.write_text(text + "!", "utf-8")
    with pytest.raises(InputError, match=f"over {len(text)} characters"):
        read_rules(path)


@pytest.mark.parametrize(
    ("weights", "answer"), [("12 kg", "ostrich"), ("2.5KG", "chicken"), ("12 lb\n3", "chicken")]
)
def test_a_reply_may_carry_the_unit_of_its_question(weights, answer, capsys, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.StringIO(f"yes\n{weights}\n"))
    assert run(["ask", str(ANIMALS)]) == 0
    assert capsys.readouterr().out == f"{answer}\n"


def test_rules_tell_of_values_that_they_do_not_name(capsys):
    assert run(["predict", str(ANIMALS), str(ANIMALS.with_suffix(".csv"))]) == 0
    assert "Values that no rule names: habitat (2 rows)" in capsys.readouterr().err
