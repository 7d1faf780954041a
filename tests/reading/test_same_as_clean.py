"""However a table is saved, training and prediction see what they see in the clean file."""

import bz2
import csv
import datetime
import gzip
import io
import json
import lzma
import sys
import unicodedata

import numpy as np
import pandas as pd
import polars as pl
import pytest

from nearwood.errors import InputError
from nearwood.workflow.reading import decoding, joining, read_table
from tests.reading.samples import NAMES, as_csv, clean_rows, content, kinds, learn, respelled, save

ROWS = [NAMES, *clean_rows()]
CLEAN = as_csv(ROWS)
THAI_DIGITS = str.maketrans("0123456789", "๐๑๒๓๔๕๖๗๘๙")


def number(form):
    return lambda cell: cell and form(float(cell))


def european(thousands):
    marks = str.maketrans({",": thousands, ".": ","})
    return number(lambda value: f"{value:,.2f}".removesuffix(".00").translate(marks))


def trailing_minus(value):
    return f"{-value}-" if value < 0 else str(value)


def day(form):
    return as_csv(respelled(day=lambda cell: datetime.date.fromisoformat(cell).strftime(form)))


def gaps(word):
    return as_csv(respelled(price=lambda cell: cell or word, city=lambda cell: cell or word))


def answers(yes, no):
    return as_csv(respelled(member={"yes": yes, "no": no}.get))


def json_objects():
    types = {"id": int, "price": float, "visits": int, "member": "yes".__eq__}
    return [
        {name: types.get(name, str)(cell) for name, cell in zip(NAMES, row, strict=True) if cell}
        for row in clean_rows()
    ]


def serial(cell):
    return (datetime.date.fromisoformat(cell) - datetime.date(1899, 12, 30)).days


TEXTS = {
    "semicolons": as_csv(ROWS, delimiter=";"),
    "tabs": as_csv(ROWS, delimiter="\t"),
    "bars": as_csv(ROWS, delimiter="|"),
    "unquoted tabs": "".join("\t".join(row) + "\n" for row in ROWS),
    "all quoted": as_csv(ROWS, quoting=csv.QUOTE_ALL),
    "backslashed quotes": as_csv(ROWS, doublequote=False, escapechar="\\"),
    "space after commas": as_csv(ROWS, quoting=csv.QUOTE_ALL).replace('","', '", "'),
    "stray spaces": as_csv([[f" {cell}\xa0" for cell in row] for row in ROWS]),
    "separator hint": "sep=;\n" + as_csv(ROWS, delimiter=";"),
    "padded with commas": as_csv(ROWS, delimiter=";").replace("\n", ",,\n"),
    "windows line ends": CLEAN.replace("\n", "\r\n"),
    "mac line ends": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "title": "Visits, by city\n\n" + CLEAN,
    "padded title": "Visits,,,,,,,\n,,,,,,,\n" + CLEAN,
    "export details": "Exported,2024-05-01\nRows,40\n\n" + CLEAN,
    "group names": "Who,,When,How much,,,,Result\n" + CLEAN,
    "units row": as_csv([NAMES, ["", "", "", "EUR", "(count)", "", "", ""], *ROWS[1:]]),
    "total row": CLEAN + "Total,,,9000,500,,,\n",
    "footnote": CLEAN + "\nSource: our own survey\n",
    "repeated header": as_csv([*ROWS[:20], NAMES, *ROWS[20:]]),
    "empty rows": as_csv([*ROWS[:9], [], [" "], [""] * 8, *ROWS[9:], [""] * 8]),
    "trailing columns": CLEAN.replace("\n", ",,\n"),
    "names for rows": as_csv([NAMES[1:], *ROWS[1:]]),
    "upper-case header": as_csv([[name.upper() for name in NAMES], *ROWS[1:]]),
    "letter case": CLEAN.replace("dog", "DOG", 2).replace("New York", "new york", 3),
    "full stops": CLEAN.replace("dog\n", "dog.\n", 2),
    "decomposed accents": as_csv(respelled(city=lambda c: unicodedata.normalize("NFD", c))),
    "decimal commas": as_csv(respelled(price=european("")), delimiter=";"),
    "quoted decimal commas": as_csv(respelled(price=european(""))),
    "thousands points": as_csv(respelled(price=european("."), visits=european(".")), delimiter=";"),
    "thousands spaces": as_csv(respelled(price=european("\u202f")), delimiter=";"),
    "thousands commas": as_csv(respelled(visits=number("{:,.0f}".format))),
    "currency": as_csv(respelled(price=number("${:,.2f}".format))),
    "accounts": as_csv(respelled(price=number(lambda v: f"$ ({-v})" if v < 0 else f"$ {v}"))),
    "trailing minus": as_csv(respelled(visits=number(str), price=number(trailing_minus))),
    "lettered currency": as_csv(respelled(price=number("R$ {}".format), visits="Rp{}".format)),
    "thai digits": as_csv(respelled(visits=lambda cell: cell.translate(THAI_DIGITS))),
    "exponents": as_csv(respelled(price=number("{:.8E}".format))),
    "whole floats": as_csv(respelled(id=number(str), visits=number(str))),
    "serial dates": as_csv(respelled(day=serial)),
    **{f"dates {form}": day(form) for form in ("%d/%m/%Y", "%m/%d/%y", "%d.%m.%Y", "%Y/%m/%d")},
    **{f"dates {form}": day(form) for form in ("%d %b %Y", "%B %d, %Y", "%d-%b-%y", "%Y%m%d")},
    **{f"dates {form}": day(form) for form in ("%a, %d %b %Y", "%Y-%m-%dT%H:%M:%SZ")},
    **{f"dates {form}": day(form) for form in ("%a %b %d %X %Y", "%a %b %d %X +0000 %Y")},
    **{
        f"gaps {word}": gaps(word)
        for word in ("NA", "n/a", "?", "NULL", "#N/A", "-", "None", "NaN")
    },
    **{f"answers {p}": answers(*p.split()) for p in ("TRUE FALSE", "Y N", "1 0", "t f", "Ja Nein")},
    "json lines": "".join(json.dumps(item) + "\n" for item in json_objects()),
    "json array": json.dumps(json_objects(), indent=1),
}
BYTES = {
    **{
        name: CLEAN.encode(name)
        for name in ("utf-8-sig", "utf-16", "utf-16-be", "utf-32", "cp1252")
    },
    "gzip": gzip.compress(CLEAN.encode()),
    "bzip2": bz2.compress(CLEAN.encode()),
    "xz": lzma.compress(CLEAN.encode()),
}


@pytest.fixture(scope="module")
def clean(tmp_path_factory):
    return learn(save(tmp_path_factory.mktemp("clean"), CLEAN))


def assert_same(source, clean, **reading):
    schema, dataset = clean
    assert content(learn(source, **reading)[1]) == content(dataset)
    predicted = schema.read(source)
    assert content(predicted) == content(dataset)
    assert not predicted.unseen


def test_the_clean_file_is_read_right(clean):
    schema, dataset = clean
    assert list(kinds(schema).values()) == [
        "id",
        "category",
        "date",
        "number",
        "number",
        "yes/no",
        "text",
    ]
    assert [schema.classes[code] for code in dataset.y] == [row[7] for row in ROWS[1:]]
    assert dataset.lines.tolist() == list(range(2, 42))
    date = datetime.date.fromisoformat(ROWS[1][2])
    city = dataset.features[0].levels.index(ROWS[1][1])
    days = (date - datetime.date(1970, 1, 1)).days
    expected = [city, days, date.month, date.isoweekday(), *ROWS[1][3:5], ROWS[1][5] == "yes"]
    assert dataset.X[0].tolist() == np.array([float(x) for x in expected], np.float32).tolist()
    assert np.argwhere(np.isnan(dataset.X)).tolist() == [[3, 4], [5, 0], [9, 4]]


@pytest.mark.parametrize("name", [*TEXTS, *BYTES])
def test_a_rewritten_file_gives_the_same_dataset(name, clean, tmp_path):
    assert_same(save(tmp_path, (TEXTS | BYTES)[name]), clean)


@pytest.mark.parametrize("name", ["semicolons", "gaps NA", "thousands points", "json lines"])
def test_a_file_of_many_blocks_gives_the_same_dataset(name, clean, tmp_path, monkeypatch):
    monkeypatch.setattr(decoding, "BLOCK_BYTES", 1024)
    monkeypatch.setattr(joining, "_MOST_WIDE_TEXT_CELLS", 50)
    assert_same(save(tmp_path, TEXTS[name]), clean)


def test_a_file_without_a_header_goes_by_position(clean, tmp_path):
    path = save(tmp_path, as_csv(ROWS[1:]))
    schema, dataset = learn(path, "8")
    assert content(dataset) == content(clean[1]) == content(clean[0].read(path))
    unlabelled = schema.read(save(tmp_path, as_csv(row[:-1] for row in ROWS[1:2])))
    assert unlabelled.y is None
    assert unlabelled.X.tolist() == dataset.X[:1].tolist()


@pytest.mark.parametrize(
    ("encoding", "text"),
    [("cp1252", "Très bon café à São Paulo"), ("cp874", "สินค้าดีมากส่งเร็วราคาถูก")],
)
def test_a_windows_encoding_is_guessed_and_printed(encoding, text, tmp_path):
    rows = [["word", "label"], *[[text[: 20 + i % 3], "ab"[i % 2]] for i in range(30)]]
    schema, _ = learn(save(tmp_path, as_csv(rows).encode(encoding)))
    assert text[:22].strip() in schema.columns[0].levels
    assert any(guess.flag == "--encoding" for guess in schema.guesses)


@pytest.mark.parametrize(
    ("encoding", "name", "labels"),
    [
        ("utf-8", "âge", ("modéré", "élevé")),
        ("utf-8", "preço", ("ação", "não")),
        ("utf-8", "size", ("✓", "✗")),
        ("cp1252", "size", ("café", "tea")),
        ("utf-8", "charset=cp1251", ("£a", "£b")),
        ("ascii", "size", ("$$$$$$$$", "<=>|~^<=>")),
        ("cp1252", "temp °C", ("a", "b")),
        ("cp1252", "m²", ("a", "b")),
        ("cp1252", "µg", ("a", "b")),
        ("cp874", "อายุ", ("สินค้าดีมาก", "ไม่ประทับใจ")),
    ],
)
def test_a_few_words_among_numbers_keep_their_letters(encoding, name, labels, tmp_path):
    rows = [[name, "label"], *[[i * 37 % 101 / 4, labels[i % 2]] for i in range(120)]]
    schema, _ = learn(save(tmp_path, as_csv(rows).encode(encoding)))
    assert (schema.columns[0].name, schema.classes) == (name, labels)


def test_a_header_written_as_a_comment_names_the_right_columns(tmp_path):
    text = "# size label\n" + "".join(f"{i / 4} {i % 2}\n" for i in range(20))
    schema, dataset = learn(save(tmp_path, text))
    assert (kinds(schema), dataset.y.tolist()) == ({"size": "number"}, [0, 1] * 10)


def test_a_class_that_is_spelled_like_a_gap_is_named_with_its_flag(tmp_path):
    path = save(tmp_path, CLEAN.replace("dog", "NA"))
    assert "--not-missing 'na'" in [guess.flag for guess in learn(path)[0].guesses]
    assert learn(path, not_missing=("na",))[0].classes == ("bird", "cat", "NA")


def test_a_named_encoding_is_used(clean, tmp_path):
    _, dataset = learn(save(tmp_path, CLEAN.encode("cp850")), encoding="cp850")
    assert content(dataset) == content(clean[1])


def test_standard_input_may_be_packed(clean, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(BYTES["gzip"])))
    assert content(learn("-")[1]) == content(clean[1])


@pytest.mark.parametrize("form", ["polars", "lazy", "parquet", "pandas", "pandas types", "dicts"])
def test_typed_sources_give_the_same_dataset(form, clean, tmp_path):
    path = save(tmp_path, CLEAN)
    frame = pl.read_csv(path, try_parse_dates=True)
    frame.write_parquet(tmp_path / "table[1].parquet")
    types = {"city": "category", "price": "Float64", "visits": "Int64", "label": object}
    sources = {
        "polars": frame,
        "lazy": frame.lazy(),
        "parquet": tmp_path / "table[1].parquet",
        "pandas": pd.read_csv(path),
        "pandas types": pd.read_csv(path, dtype=types, parse_dates=["day"]),
        "dicts": frame.to_dicts(),
    }
    assert_same(sources[form], clean)


@pytest.mark.parametrize("form", [list, np.array])
def test_lists_in_a_pandas_column_are_read_as_their_words(form, clean, tmp_path):
    frame = pd.read_csv(save(tmp_path, CLEAN))
    assert_same(frame.assign(note=[form(note.split()) for note in frame["note"]]), clean)


def test_the_index_that_pandas_saves_in_parquet_is_left_out():
    frame = {"__index_level_0__": [i**3 for i in range(40)], "size": [1.5, 2, 2, 3] * 10}
    schema, _ = learn(frame | {"label": ["a", "b"] * 20})
    assert kinds(schema) == {"__index_level_0__": "id", "size": "number"}


def test_new_numbers_may_carry_the_unit_in_their_name_but_no_other():
    schema, _ = learn({"weight_kg": [1.5, 2, 2, 3] * 5, "label": ["a", "b"] * 10})
    assert schema.read({"Weight Kg": ["2.5 kg", "3"]}).X.tolist() == [[2.5], [3]]
    with pytest.raises(InputError, match="not a number"):
        schema.read({"weight_kg": ["2.5 lb"]})


def test_new_columns_may_be_reordered_and_more(clean, tmp_path):
    path = save(tmp_path, as_csv(["extra", *row[::-1]] for row in ROWS))
    assert content(clean[0].read(path)) == content(clean[1])


@pytest.mark.parametrize(
    ("encoding", "labels"),
    [
        ("cp1250", ("łatwy", "żółty")),
        ("cp1251", ("болен", "здоров")),
        ("utf-8", ("maybe", "да")),
        ("cp932", ("不合格", "合格")),
    ],
)
def test_any_other_code_page_can_be_named(encoding, labels, tmp_path):
    rows = [["x", "label"], *[[i * 37 % 101 / 4, labels[i % 2]] for i in range(120)]]
    schema, _ = learn(save(tmp_path, as_csv(rows).encode(encoding)), encoding=encoding)
    assert set(schema.classes) == set(labels)


def test_a_letter_that_a_block_cuts_in_two_does_not_spoil_the_guess(tmp_path, monkeypatch):
    path = save(tmp_path, "x,label\n" + "".join(f"{i / 4},{'✓✗'[i % 2]}\n" for i in range(99)))
    for size in range(200, 212):
        monkeypatch.setattr(decoding, "BLOCK_BYTES", size)
        assert set(read_table(path).cells["label"]) == {"✓", "✗"}


@pytest.mark.parametrize("top", ["Values\t", "Details\t\tValues\t"])
def test_group_names_above_text_without_a_header_are_no_row(top, tmp_path):
    more = "\tred\tbig" * (top.count("\t") > 1)
    rows = [f"{['ham', 'spam'][i % 2]}\tcall me at {i} or later{more}\n" for i in range(40)]
    table = read_table(save(tmp_path, "".join([f"{top}\n", *rows])))
    assert (table.has_header, table.lines.tolist()) == (False, list(range(2, 42)))
    assert "Skipped 1 row above the data" in " ".join(guess.text for guess in table.guesses)
    assert len(read_table(save(tmp_path, "".join([f"ham\t{more}\n", *rows])))) == 41
