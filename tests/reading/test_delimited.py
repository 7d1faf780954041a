"""Splitting and laying out delimited text."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nearwood.errors import InputError
from nearwood.workflow.reading import ReadOptions, decoding, limits, read_batches, read_table
from nearwood.workflow.reading.splitting import split_blocks
from tests.reading.samples import as_csv, save


def read(tmp_path, text, **options):
    return read_table(save(tmp_path, text), ReadOptions(**options))


@settings(derandomize=True, deadline=None, max_examples=150, database=None)
@given(
    st.lists(st.lists(st.text('a ,;"\né', max_size=5), min_size=3, max_size=3), min_size=1),
    st.sampled_from(",;"),
    st.integers(1, 6),
)
def test_what_the_csv_module_writes_is_read_back(rows, separator, block_lines):
    lines = as_csv(rows, delimiter=separator).encode().splitlines(keepends=True)
    blocks = [b"".join(lines[i : i + block_lines]) for i in range(0, len(lines), block_lines)]
    grids = list(split_blocks(blocks, separator, 3, "sample"))
    assert [[cell or "" for cell in row[:3]] for g in grids for row in g.cells.rows()] == rows
    starts = [1 + as_csv(rows[:i], delimiter=separator).count("\n") for i in range(len(rows))]
    assert [line for grid in grids for line in grid.lines] == starts


def test_stray_quotes_in_tab_separated_text_swallow_no_row(tmp_path):
    texts = ['"he said', "plain", 'a 5" nail', 'and so it ends"', '"Yes" she said', "last"]
    table = read(tmp_path, "".join(f"ham\t{text}\n" for text in texts))
    assert table.cells["column 2"].to_list() == texts


def test_a_quoted_line_break_in_tab_separated_text_is_kept(tmp_path):
    table = read(tmp_path, 'n\ttext\n1\t"two\nlines"\n2\tone\n')
    assert table.cells["text"].to_list() == ["two\nlines", "one"]
    assert table.lines.tolist() == [2, 4]


def test_an_unclosed_quote_is_plain_text(tmp_path):
    table = read(tmp_path, 'n,text\n1,"open\n2,"closed"\n')
    assert table.cells["text"].to_list() == ['"open', "closed"]


def test_runs_of_spaces_separate_cells(tmp_path):
    table = read(tmp_path, '  1.5   20 "big car"\n 12.5    3\t"van"\n  2.0    7 "bus"\n')
    assert table.cells.rows() == [
        ("1.5", "20", "big car"),
        ("12.5", "3", "van"),
        ("2.0", "7", "bus"),
    ]


def test_one_column_of_text_is_not_split_at_its_commas(tmp_path):
    table = read(tmp_path, "review\ngood, cheap\nbad, late\n", names=("review", "label"))
    assert table.cells.rows() == [("good, cheap",), ("bad, late",)]


@pytest.mark.parametrize(
    ("text", "names", "n_rows"),
    [
        ("colour,size\nred,big\nred,small\nblue,big\n", ["colour", "size"], 3),
        ("red,big\nred,small\nblue,big\n", ["column 1", "column 2"], 3),
        ("?,1,a\n2,3,b\n4,5,c\n", ["column 1", "column 2", "column 3"], 3),
        ("1,,,\n2,3,4,b\n4,5,6,c\n", ["column 1", "column 2", "column 3", "column 4"], 3),
        ("0,1,2\n5.5,3.1,1\n4.5,2.0,0\n", ["0", "1", "2"], 2),
        ("land,2019,2020,2021\nPeru,4,5,6\nChad,1,2,3\n", ["land", "2019", "2020", "2021"], 2),
        (",x,x\n0,1,2\n1,3,4\n", ["column 1", "x", "x (2)"], 2),
        ("kind,n\nTotal,1\nPart,2\nTotal,3\n", ["kind", "n"], 3),
        ("x,y,c\n1,,\nerror,2,a\n3,4,b\n5,6,a\n7,8,b\n", ["x", "y", "c"], 5),
    ],
)
def test_the_header_is_told_from_the_data(text, names, n_rows, tmp_path):
    table = read(tmp_path, text)
    assert (table.names, len(table)) == (names, n_rows)


def test_flags_override_the_layout(tmp_path):
    text = "a:b\n1:2\n3:4\n"
    assert read(tmp_path, text, separator=":").cells.shape == (2, 2)
    assert read(tmp_path, text, separator=":", header=False).cells.shape == (3, 2)
    table = read(tmp_path, text, separator=":", header=True, skip_rows=1)
    assert (table.names, table.lines.tolist()) == (["1", "2"], [3])


def test_skipped_and_short_rows_are_named(tmp_path):
    table = read(tmp_path, "Sales\n\nshop,n,m\na,1,2\nb,3\nc,4,5\nTotal,8,7\n,,\n")
    told = " ".join(guess.text for guess in table.guesses)
    assert "line 1: 'Sales'" in told
    assert "line 7: 'Total 8 7'" in told
    assert "Skipped 1 empty row" in told
    assert "too few cells (line 5)" in told


def test_a_row_shows_in_its_own_spelling(tmp_path):
    assert read(tmp_path, "a;b\n 1,50 ;\n2;x\n").row(0) == {"a": "1,50", "b": ""}


def test_batches_are_bounded(tmp_path, monkeypatch):
    monkeypatch.setattr(decoding, "BLOCK_BYTES", 400)
    batches = list(read_batches(save(tmp_path, "a,b\n" + "1,2\n" * 1000)))
    assert max(map(len, batches)) <= 100
    assert [line for batch in batches for line in batch.lines] == list(range(2, 1002))


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("", {}, "is empty"),
        ("a,b\n", {}, "no rows of data"),
        ("a,b\n1,2\n3,4\n5,6,7\n8,9\n", {}, "line 4 has more than the 2 cells"),
        (b"a,b\n1,caf\xe9\n", {"encoding": "utf-8"}, "line 2 is not utf-8.*--encoding"),
        ("a,b\n1,2\n", {"encoding": "hex"}, "--encoding 'hex' is unknown"),
        ("a,b\n1,2\n", {"separator": "::"}, "not one character"),
        ("a,b\n1,2\n", {"sheet": "1"}, "--sheet does not apply to csv"),
        (b"\x1f\x8b\x08\x00broken", {}, "Cannot read"),
        (b"PK\x03\x04broken", {}, "not a workbook"),
        (b"PAR1\x15broken", {}, "not a whole Parquet"),
        ("a,b\n1," + "x" * 1_000_001, {}, "line 2, column 'b' has more than 1,000,000 bytes"),
        ("a," * 50_001 + "a\n", {}, "more than 50,000 columns"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_fault_is_named(text, options, message, tmp_path):
    with pytest.raises(InputError, match=message):
        read(tmp_path, text, **options)


def test_size_limits_bind_training_but_not_streaming(tmp_path, monkeypatch):
    path = save(tmp_path, "a,b\n" + "1,2\n" * 100)
    monkeypatch.setattr(limits, "MAX_FILE_BYTES", 100)
    with pytest.raises(InputError, match="more than 100 bytes"):
        read_table(path)
    assert sum(map(len, read_batches(path))) == 100
