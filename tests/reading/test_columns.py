"""Kinds, the task, and the saved schema."""

import datetime
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import nearwood
from nearwood.errors import InputError, ModelFileError
from nearwood.workflow.columns import group_codes, time_order
from nearwood.workflow.dataset import NEW_CLASS, NO_CLASS
from nearwood.workflow.reading import joining, read_table
from tests.reading.samples import NAMES, as_csv, clean_rows, content, kinds, learn, said, save

N = 60
SHUFFLED = np.random.default_rng(0).permutation(N).tolist()


@pytest.fixture
def table(tmp_path):
    """Writes N rows of the given columns, each repeated to that length, beside two plain ones."""

    def write(separator=",", **columns):
        columns |= {"size": columns.get("size", [3, 5, 9])}
        columns |= {"label": columns.get("label", ["a", "b"])}
        rows = [[cells[i % len(cells)] for cells in columns.values()] for i in range(N)]
        return save(tmp_path, as_csv([list(columns), *rows], delimiter=separator))

    return write


@pytest.mark.parametrize(
    ("name", "cells", "kind"),
    [
        ("n", range(1, N + 1), "id"),
        ("n", SHUFFLED, "id"),
        ("CustomerId", [7919 * i % 10007 for i in range(N)], "id"),
        ("ticket", [f"T-{i}" for i in SHUFFLED], "id"),
        ("name", [f"Smith, Mr. John {chr(65 + i % 26)}{i}" for i in range(N)], "id"),
        ("account", [f"{i * 977:08}" for i in range(N)], "id"),
        ("year", range(1950, 1950 + N), "number"),
        ("paid", [7919 * i % 10007 for i in range(N)], "number"),
        ("weight", ["12 kg", "3.5 kg", "7kg"], "number"),
        ("shop_id", [11, 12, 13], "category"),
        ("zip", ["01234", "90210"], "category"),
        ("doors", ["2", "3", "4", "5more"], "category"),
        ("place", ["1st", "2nd", "3rd"], "category"),
        ("odour", ["n", "f", "y"], "category"),
        ("ticked", ["x", ""], "category"),
        ("paid", ["Yes", "no", "TRUE", "0"], "yes/no"),
        ("same", ["5", "5.0"], "constant"),
        ("blank", [""], "constant"),
        ("at", ["18.00.00", "09.30.00"], "date"),
        ("quarter", ["1970 Q1", "1970 Q4"], "date"),
        ("patient_id", [i // 2 for i in range(N)], "id"),
        ("month", ["Jan 2024", "February 2024", "2024 Mar"], "date"),
        ("note", [f"it came {i} days late" for i in range(N)], "text"),
        ("note", [f"สินค้าดีมากส่งเร็ว{i}" for i in range(N)], "text"),
    ],
)
def test_kinds(name, cells, kind, table):
    schema, _ = learn(table(**{name: list(cells)}))
    assert kinds(schema)[name] == kind
    assert name in said(schema)


@pytest.mark.parametrize(
    ("labels", "classes"),
    [
        ([10, 9, -1], ("-1", "9", "10")),
        (["1", "2.0", "1.0", "2.0", "1"], ("1", "2.0")),
        ([0.5, 1.5], ("0.5", "1.5")),
        (["+", "-"], ("+", "-")),
        (["None", "Low", "High"], ("High", "Low", "None")),
        (["Yes", "Yes", "y", "No"], ("No", "Yes")),
        (list("aAbBcC"), tuple("ABCabc")),
        (range(12), tuple(map(str, range(12)))),
        ([0.5, 1.5, 2.5], ()),
        ([i * i for i in range(30)], ()),
    ],
)
def test_the_task_and_the_classes(labels, classes, table):
    assert learn(table(label=list(labels)))[0].classes == classes


@pytest.mark.parametrize("labels", [[3, -1], ["3", "-1"], [True, False], [0.5, 2.0], ["u", "v"]])
def test_python_callers_get_their_own_labels_back(labels):
    schema, dataset = learn(pl.DataFrame({"x": [0.5, 1.5], "label": labels}))
    returned = schema.labels(dataset.y).tolist()
    assert [(label, type(label)) for label in returned] == [(x, type(x)) for x in labels]


def test_flags_override_kinds(table):
    path = table(n=range(N), zone=[1, 2, 3], sex=["m", "M", "f"], label=[1, 2, 3])
    chosen = {"keep": ["N"], "kinds": {"zone": "category"}, "drop": ["5"], "match_case": True}
    schema, dataset = learn(path, columns=chosen | {"task": "regression"})
    assert list(kinds(schema).values()) == ["number", "category", "category", "dropped"]
    assert (schema.task, dataset.n_levels.tolist()) == ("regression", [0, 3, 3])


def test_a_counter_is_used_when_it_is_all_there_is():
    schema, _ = learn({"x": range(N), "label": np.sqrt(range(N))})
    assert kinds(schema) == {"x": "number"}


def test_a_missing_code_is_saved_and_rows_without_a_target_are_counted(table):
    path = table(";", x=["-200,0", "1,5", "2"], z=[9, 8], label=["-200", "0,5", "1,5", "2,5"])
    schema, dataset = learn(path, missing=("-200", "z=9"))
    assert "Left out 15 rows without a target (line 2, 6" in said(schema)
    assert np.isnan(dataset.X[:, :2]).sum(axis=0).tolist() == [15, 15]
    assert content(schema.read(path).labelled()) == content(dataset)


def test_na_is_a_value_where_the_file_leaves_its_gaps_empty(table):
    schema, _ = learn(table(area=[1.5, "", 2], garage=["NA", "big", "None", ""]))
    assert set(schema.columns[1].levels) == {"NA", "big", "None"}
    path = table(region=["NA", "EU", "AS"])
    assert "NA" not in learn(path)[0].columns[0].levels
    assert "NA" in learn(path, not_missing=("NA",))[0].columns[0].levels


def test_a_slip_is_named_in_training_and_refused_when_new(table):
    path = table(x=[*np.arange(N - 1) / 4, "about 3"])
    schema, dataset = learn(path)
    assert "line 61, column 'x' holds 'about 3', which is not a number" in said(schema)
    assert content(schema.read(path)) == content(dataset)
    with pytest.raises(InputError, match=r"line 3, column 'x' holds 'ten'.*--missing='ten'"):
        schema.read(table(x=[1, "ten"]))


@pytest.mark.parametrize(
    ("cells", "flag", "option", "first"),
    [
        (["1,234", "5,678", "9,100"], "--decimal", {"decimal": ","}, np.float32(1.234)),
        (["1,234", "5,678", "9,100"], "--decimal", {"decimal": "."}, 1234),
        (["02/01/1970", "03/04/1970"], "--dates", {"dates": "dmy"}, 1),
        (["02/01/1970", "03/04/1970"], "--dates", {"dates": "mdy"}, 31),
    ],
)
def test_an_ambiguous_column_asks_for_a_flag_once(cells, flag, option, first, table):
    path = table(";", x=cells)
    with pytest.raises(InputError, match=f"line 2, column 'x'.*{flag}"):
        learn(path)
    schema, dataset = learn(path, **option)
    assert dataset.X[0, 0] == first == schema.read(path).X[0, 0]


@pytest.mark.parametrize("form", ["%Y-%m-%d %H:%M:%S", "%m/%d/%Y %I:%M %p", "%d.%m.%Y %H:%M"])
def test_times_of_day(form, table):
    moments = [datetime.datetime(1969, 12, 31, 0, 30), datetime.datetime(2024, 2, 29, 12, 15)]
    _, dataset = learn(table(at=[moment.strftime(form) for moment in moments]))
    expected = [[-1 + 0.5 / 24, 12, 3, 0.5], [19782 + 12.25 / 24, 2, 4, 12.25]]
    np.testing.assert_allclose(dataset.X[:2, :4], expected, rtol=1e-6)


def test_float32_only_where_it_blurs_nothing(table):
    assert learn(table(x=[5.1, 4.9, 1e6]))[1].X.dtype == np.float32
    assert learn(table(x=[1e9 + 1, 1e9 + 2, 7]))[1].X[:2, 0].tolist() == [1e9 + 1, 1e9 + 2]
    with pytest.raises(InputError, match=r"line 2, column 'x' holds '1e\+300', which is too large"):
        learn(table(x=[1.5, 2]))[0].read(table(x=[1e300]))


def test_unseen_values_and_labels_are_marked(table):
    schema, _ = learn(table(x=["red", "red", "blue"]))
    dataset = schema.read(table(x=["BLUE", "pink", "n/a"], label=["b", "c", ""]))
    np.testing.assert_array_equal(dataset.X[:3, 0], [1, 2, np.nan])
    assert (dataset.unseen, dataset.y[:3].tolist()) == ({"x": 20}, [1, NEW_CLASS, NO_CLASS])


def test_columns_that_choose_the_folds_are_no_features(table):
    path = table(who=["Al", "al ", "Bo", "", ""], when=["13/01/2024", "02/01/2024"])
    _, dataset = learn(path, columns={"aside": ("who", "when", None)})
    assert [feature.column for feature in dataset.features] == ["size"]
    codes = group_codes(read_table(path), "who")
    assert codes[0] == codes[1] == codes[5]
    assert len(set(codes[:5])) == 4
    times = time_order(read_table(path), "when")
    assert times[0] - times[1] == 11 * 86_400


@pytest.mark.parametrize(
    ("cells", "target", "options", "message"),
    [
        ({}, "lable", {}, "no column 'lable'. Did you mean 'label'"),
        ({}, None, {}, "--target"),
        ({"label": ["a", "A"]}, "label", {}, "only one class"),
        ({"label": [""]}, "label", {}, "no values"),
        ({}, "label", {"task": "regression"}, "line 2, column 'label' holds 'a'"),
        ({"x": [1, "-inf"]}, "label", {}, "line 3, column 'x' holds '-inf', which is infinity"),
        ({}, "label", {"drop": ["size"]}, "no column to learn from"),
        ({}, "label", {"drop": ["label"]}, "is the target"),
        ({}, "label", {"kinds": {"size": "big"}}, "--kind takes"),
        (
            {"x": ["u", "v"]},
            "label",
            {"kinds": {"x": "number"}},
            "holds 'u', which is not a number",
        ),
    ],
)
def test_a_fault_is_named(cells, target, options, message, table):
    with pytest.raises(InputError, match=message):
        learn(table(**cells), target, options)


def test_too_many_classes_are_refused():
    with pytest.raises(InputError, match="more than 1,000 classes"):
        learn({"x": np.arange(1001) / 2, "label": [f"c{i}" for i in range(1001)]})


def test_a_lacking_column_is_named(table):
    schema, _ = learn(table(height=[1.5, 2]))
    with pytest.raises(InputError, match=r"needs: 'height'\. It has 'hieght'"):
        schema.read(table(hieght=[1.5]))


def test_names_are_never_patterns(table, monkeypatch):
    monkeypatch.setattr(joining, "_MOST_WIDE_TEXT_CELLS", 10)
    schema, _ = learn(table(**{"^.*$": [1.5, 2], "*": ["u", "v"], "cell": ["p", "q"]}))
    assert list(kinds(schema).values()) == ["number", "category", "category", "number"]


def test_a_saved_schema_reads_as_before_and_a_damaged_one_is_refused(tmp_path):
    path = save(tmp_path, as_csv([NAMES, *clean_rows()]))
    schema, dataset = learn(path)
    nearwood.save(schema.without("day"), tmp_path / "schema.nw")
    assert content(nearwood.load(tmp_path / "schema.nw").read(path)) == content(
        dataset.without("day")
    )
    nearwood.save(
        replace(schema, target=replace(schema.target, keys=("a",))), tmp_path / "schema.nw"
    )
    with pytest.raises(ModelFileError, match="levels"):
        nearwood.load(tmp_path / "schema.nw")


_PIECES = [
    *',,;\t\n\n\n" 01-.:{}é\x00',
    "label",
    "NA",
    "yes",
    "no",
    "1,5",
    "2.5",
    "1e999",
    "a b c d",
]
_PIECES += ["2024-01-31", "1/2/03", "10:30", "5 kg", "007", "Total", '{"label":', "1 1:2", "9" * 20]


@settings(
    derandomize=True,
    deadline=None,
    max_examples=200,
    database=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
@given(
    st.lists(st.lists(st.sampled_from(_PIECES), min_size=3, max_size=4), max_size=8), st.booleans()
)
def test_any_text_is_read_or_clearly_refused(tmp_path, rows, is_regular):
    text = as_csv(row[:3] for row in rows) if is_regular else "".join(map("".join, rows))
    path = save(tmp_path, text)
    try:
        schema, dataset = learn(path, "1")
    except InputError as refusal:
        assert str(refusal).endswith(".")
        return
    schema.check()
    assert not np.isinf(dataset.X).any()
    assert dataset.X.shape == (len(dataset.y), len(schema.features))


@pytest.mark.parametrize(
    ("names", "target"), [("y,x,y", "y"), ("y,x, y ", "Y"), ("y_z,x,y z", "Y Z")]
)
def test_two_columns_with_the_targets_name_are_refused(names, target, tmp_path):
    path = save(tmp_path, f"{names}\n" + "a,1.5,u\nb,2.5,v\nb,4.5,u\n" * 4)
    with pytest.raises(InputError, match=r"2 columns named .*: numbers 1, 3. Give --target"):
        learn(path, target)
    assert learn(path, "3")[0].classes == ("u", "v")


def test_names_that_differ_only_in_case_are_told_apart_by_their_spelling(tmp_path):
    path = save(tmp_path, "Y,x,y,y (2)\n" + "a,1.5,u,k\nb,2.5,v,l\nb,4.5,u,l\n" * 4)
    assert learn(path, "y")[0].classes == ("u", "v")


def test_a_new_file_with_two_columns_of_a_needed_name_is_refused_if_they_differ(tmp_path):
    schema, _ = learn(save(tmp_path, "x,label\n" + "1.5,u\n2.5,v\n" * 4))
    assert schema.read(save(tmp_path, "x,x\n7,7\n")).X.tolist() == [[7]]
    with pytest.raises(InputError, match="several columns named 'x', and they differ"):
        schema.read(save(tmp_path, "x,x\n7,8\n"))
    twice, _ = learn(save(tmp_path, "x,x,label\n" + "1.5,3.5,u\n2.5,0.5,v\n" * 4))
    assert twice.read(save(tmp_path, "x,x\n7,8\n")).X.tolist() == [[7, 8]]
