"""Data frames of either library become the same numbers and codes."""

from datetime import datetime

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_array_equal

from nearwood.errors import InputError
from nearwood.frames import find_layout

nan = np.nan
both = pytest.mark.parametrize("Frame", [pd.DataFrame, pl.DataFrame])


@both
def test_levels_missing_cells_and_unseen_values(Frame):
    layout = find_layout(Frame({"town": ["b", None, "a"], "size": [1.5, 2.0, None]}))
    assert layout.levels == (("a", "b"), None)
    found = layout.encode(Frame({"town": ["new", "a", None, "b"], "size": [None, 1, 2, 3]}))
    assert_array_equal(found, [[2, nan], [0, 1], [nan, 2], [1, 3]])


@both
def test_a_frame_of_numbers_needs_no_layout(Frame):
    assert find_layout(Frame({"a": [1, 2], "b": [True, False]})) is None


@both
def test_dates_are_numbers(Frame):
    frame = Frame({"when": [datetime(1970, 1, 2), None]})
    assert_array_equal(find_layout(frame).encode(frame), [[86_400e6], [nan]])


def test_categories_match_by_value_across_libraries_and_code_orders():
    fitted = pd.DataFrame(
        {"c": pd.Categorical(["x", "y"], ["y", "z", "x"]), "n": pd.Categorical([7, 2])}
    )
    layout = find_layout(fitted)
    other = pl.DataFrame(
        {"c": pl.Series(["y", "z", "x"], dtype=pl.Categorical), "n": [2.0, nan, 7.0]}
    )
    assert_array_equal(layout.encode(other), [[1, 0], [2, nan], [0, 1]])


@pytest.mark.parametrize("dtype", ["float32", "float64", "Float32", "int8", object])
def test_numbered_categories_match_in_any_number_type(dtype):
    layout = find_layout(pd.DataFrame({"n": pd.Categorical([7, 2])}))
    assert_array_equal(layout.encode(pd.DataFrame({"n": [7, 2, 3]}, dtype=dtype)), [[1], [0], [2]])


@pytest.mark.parametrize("n_rows", [1, 2, 3])
def test_cells_of_several_numbers_are_refused_by_name(n_rows):
    frame = pl.DataFrame({"pair": [{"a": 1, "b": 2}] * n_rows})
    with pytest.raises(InputError, match="'pair' should hold numbers"):
        find_layout(frame).encode(frame)


def test_nullable_numbers():
    frame = pd.DataFrame(
        {"a": pd.array([1, None], "Int64"), "b": pd.array([None, True], "boolean"), "c": ["x", "x"]}
    )
    assert_array_equal(find_layout(frame).encode(frame), [[1, nan, 0], [nan, 1, 0]])


@both
def test_text_in_a_column_of_numbers_is_named(Frame):
    layout = find_layout(Frame({"town": ["a"], "size": [1.0]}))
    with pytest.raises(ValueError, match="'size' should hold numbers"):
        layout.encode(Frame({"town": ["a"], "size": ["big"]}))


@pytest.mark.parametrize("n_rows", [5, 150, 70_000])
@pytest.mark.parametrize(
    "make",
    [
        pd.DataFrame,
        lambda cells: pd.DataFrame(cells).astype({"town": "category"}),
        pl.DataFrame,
        lambda cells: pl.DataFrame(cells).cast({"town": pl.Categorical}),
    ],
)
def test_short_and_long_frames_are_encoded_alike(make, n_rows):
    towns, picks = ["York", "Hull", "new", None], np.arange(n_rows) ** 2 // 3 % 4
    layout = find_layout(make({"town": ["York", "Hull", None], "size": [1, 2, 3]}))
    found = layout.encode(make({"town": [towns[i] for i in picks], "size": np.arange(n_rows)}))
    assert_array_equal(found.T, [np.array([1, 0, 2, nan])[picks], np.arange(n_rows)])
