"""Workbooks, ARFF, LIBSVM, JSON and images."""

import json
import tracemalloc
import zipfile
from xml.sax.saxutils import escape

import numpy as np
import pytest
from PIL import Image

from nearwood.errors import InputError
from nearwood.workflow.reading import ReadOptions, decoding, images, read_batches, read_table
from tests.reading.samples import NAMES, as_csv, clean_rows, content, kinds, learn, said, save

_OFFICE = "http://schemas.openxmlformats.org"


def workbook(path, sheets):
    """A minimal xlsx file from {name: {row number: cells}}."""

    def cell(place, value):
        if isinstance(value, str):
            return f'<c r="{place}" t="inlineStr"><is><t>{escape(value)}</t></is></c>'
        return f'<c r="{place}"><v>{value!r}</v></c>'

    with zipfile.ZipFile(path, "w") as archive:
        listing = links = ""
        for n, (name, rows) in enumerate(sheets.items(), 1):
            listing += f'<sheet name="{name}" sheetId="{n}" r:id="s{n}"/>'
            links += (
                f'<Relationship Id="s{n}" Target="worksheets/sheet{n}.xml" '
                f'Type="{_OFFICE}/officeDocument/2006/relationships/worksheet"/>'
            )
            body = ""
            for i, row in rows.items():
                placed = (
                    row.items() if isinstance(row, dict) else zip("ABCDEFGH", row, strict=False)
                )
                cells = "".join(cell(f"{j}{i}", value) for j, value in placed if value != "")
                body += f'<row r="{i}">{cells}</row>'
            sheet = f"<worksheet><sheetData>{body}</sheetData></worksheet>"
            archive.writestr(f"xl/worksheets/sheet{n}.xml", sheet)
        archive.writestr(
            "xl/workbook.xml",
            f'<workbook xmlns:r="{_OFFICE}/officeDocument/2006/relationships">'
            f"<sheets>{listing}</sheets></workbook>",
        )
        archive.writestr("xl/_rels/workbook.xml.rels", f"<Relationships>{links}</Relationships>")
        archive.writestr(
            "_rels/.rels",
            '<Relationships><Relationship Id="w" Target="xl/workbook.xml" '
            f'Type="{_OFFICE}/officeDocument/2006/relationships/officeDocument"/></Relationships>',
        )
    return path


def test_the_sheet_with_the_target_reads_as_the_csv_does(tmp_path):
    rows = [[int(r[0]), *r[1:3], r[3] and float(r[3]), int(r[4]), *r[5:]] for r in clean_rows()]
    data = {2: ["Survey"], 4: NAMES} | dict(enumerate(rows, 5))
    notes = {i: ["a note"] * 8 for i in range(1, 90)}
    schema, dataset = learn(
        workbook(tmp_path / "b.xlsx", {"Empty": {}, "Notes": notes, "Data": data})
    )
    assert content(dataset) == content(learn(save(tmp_path, as_csv([NAMES, *clean_rows()])))[1])
    assert dataset.lines[0] == 5
    assert "Sheet: 'Data'" in said(schema)


def test_a_sheet_keeps_every_digit_and_every_zero(tmp_path):
    rows = {1: ["x", "code"], 2: [1.25e-12, "007"], 3: [0.123456789012345, "010"]}
    table = read_table(workbook(tmp_path / "b.xlsx", {"A": {}, "B": rows}), ReadOptions(sheet="2"))
    assert [float(x) for x in table.cells["x"]] == [1.25e-12, 0.123456789012345]
    assert table.cells["code"].to_list() == ["007", "010"]


def test_a_sheet_with_a_far_cell_is_refused(tmp_path):
    path = workbook(tmp_path / "b.xlsx", {"A": {1: ["x"], 1_000_000: {"XFD": 1}}})
    with pytest.raises(InputError, match="500,000,000 cells"):
        read_table(path)


ARFF = """% A comment
@RELATION r
@attribute 'leaf size' numeric
@attribute zone {1, 2, 3}
@attribute note {'a, b', 'it\\'s'}
@attribute class {10,20}
@data
"""


def test_arff_has_declared_kinds_quotes_and_sparse_rows(tmp_path):
    rows = "1.5, 2, 'a, b', 10\n% skipped\n?,3,'it\\'s',20\n{0 4, 2 'it\\'s', 3 20}\n{}\n"
    schema, dataset = learn(save(tmp_path, ARFF + rows), None)
    assert kinds(schema) == {"leaf size": "number", "zone": "category", "note": "category"}
    np.testing.assert_array_equal(dataset.X, [[1.5, 1, 0], [np.nan, 2, 1], [4, 0, 1], [0, 0, 0]])
    assert (dataset.y.tolist(), dataset.lines.tolist()) == ([0, 1, 1, 0], [8, 10, 11, 12])


def test_libsvm_reads_an_absent_index_as_zero(tmp_path):
    schema, dataset = learn(save(tmp_path, "+1 1:0.5 3:2 \n\n-1 2:7 # why\n-1\n+1 3:4\n"), "1")
    assert schema.classes == ("-1", "+1")
    assert dataset.X.tolist() == [[0.5, 0, 2], [0, 7, 0], [0, 0, 0], [0, 0, 4]]
    assert schema.read(save(tmp_path, "2:3 9:1\n")).X.tolist() == [[0, 3, 0]]


def test_json_may_nest_and_mix_types(tmp_path):
    text = '{"a": {"b": 1.5}, "label": 1}\n\n{"a": {"b": NaN}, "label": "x"}\n{"a": {"b": "2"}}\n'
    table = read_table(save(tmp_path, text))
    assert table.cells.rows() == [("1.5", "1"), ("nan", "x"), ("2", None)]
    assert (table.names, table.lines.tolist()) == (["a.b", "label"], [1, 3, 4])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (ARFF + "1,2,x\n", "line 8 does not have one value for each"),
        (ARFF + "{7 1}\n", "line 8 does not have one value for each"),
        ("@relation r\n@attribute a numeric\n", "@data"),
        ("1 1:2\n0 2:x\n", "line 2: '2:x' is not index:value"),
        ('{"a": 1}\n{"a": \n', "line 2 is not JSON"),
        ('{"a": 1}\n[1]\n', "line 2 is not a JSON object"),
        ('{"a": 1}\n' + '{"a":' * 100_000, "line 2 is not JSON"),
    ],
    ids=lambda value: value[-20:],
)
def test_a_fault_names_its_line(text, message, tmp_path):
    with pytest.raises(InputError, match=message):
        read_table(save(tmp_path, text))


def picture(path, pixels, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels).save(path, **options)


@pytest.fixture
def folder(tmp_path):
    for i in range(4):
        pixels = np.arange(12, dtype=np.uint8).reshape(3, 4) * (i + 1)
        picture(tmp_path / "set" / ["แมว", "dog"][i // 2] / f"{i}.png", pixels)
    return tmp_path / "set"


def test_small_grey_images_keep_their_pixels(folder):
    (folder / "dog" / "notes.txt").write_text("x")
    (folder / "dog" / ".DS_Store").write_text("x")
    schema, dataset = learn(folder, None)
    assert schema.classes == ("dog", "แมว")
    assert dataset.X.tolist() == [[j * i for j in range(12)] for i in (3, 4, 1, 2)]
    assert "Skipped 1 file, not images: notes.txt" in said(schema)


def test_rotation_tags_and_sixteen_bits_are_honoured(folder, tmp_path):
    schema, _ = learn(folder, None)
    upright = np.arange(12, dtype=np.uint8).reshape(3, 4) * 20
    tags = Image.Exif()
    tags[0x0112] = 6  # To be turned clockwise.
    picture(tmp_path / "new" / "turned.png", np.rot90(upright), exif=tags)
    picture(tmp_path / "new" / "deep.png", upright.astype(np.uint16) * 257)
    assert schema.read(tmp_path / "new").X.tolist() == [upright.ravel().tolist()] * 2
    assert len(schema.read(tmp_path / "new" / "deep.png")) == 1


def test_mixed_images_are_resized_in_colour_on_white(folder):
    picture(folder / "dog" / "0.jpg", np.full((200, 300, 3), (250, 0, 0), np.uint8))
    picture(folder / "dog" / "1.png", np.zeros((9, 9, 4), np.uint8))
    _, dataset = learn(folder, None, {"image_size": 8})
    assert dataset.X.shape == (6, 8 * 8 * 3)
    np.testing.assert_allclose(dataset.X[:2, :3], [[250, 0, 0], [255, 255, 255]], atol=3)


def test_a_broken_or_huge_image_is_named(folder, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(images, "MAX_IMAGE_PIXELS", 11)
        with pytest.raises(InputError, match=r"2\.png has more than 11 pixels"):
            learn(folder, None)
    (folder / "dog" / "bad.png").write_bytes(b"\x89PNG")
    with pytest.raises(InputError, match=r"Cannot read the image .*bad\.png"):
        learn(folder, None)


ROWS = [{"size": i / 2, "label": "ab"[i % 2]} for i in range(6)]


@pytest.mark.parametrize("indent", [None, 2])
@pytest.mark.parametrize(
    "document",
    [
        {"data": ROWS},
        {"count": 6, "result": {"records": ROWS}, "tags": ["a"]},
        {"schema": {"fields": [{"name": "size"}]}, "data": ROWS},
    ],
)
def test_rows_wrapped_in_an_object_are_read_as_the_bare_list(document, indent, tmp_path):
    schema, dataset = learn(save(tmp_path, json.dumps(document, indent=indent)))
    assert content(dataset) == content(learn(save(tmp_path, json.dumps(ROWS)))[1])
    assert "Rows: the list" in said(schema)


@pytest.mark.parametrize("indent", [None, 2])
def test_a_lone_object_with_the_columns_is_one_row(indent, tmp_path):
    schema, _ = learn(save(tmp_path, json.dumps(ROWS)))
    row = json.dumps({"size": 7, "owners": [{"name": "Ann"}, {"name": "Bo"}]}, indent=indent)
    assert schema.read(save(tmp_path, row)).X.tolist() == [[7]]


def test_two_lists_that_could_be_the_rows_are_named(tmp_path):
    with pytest.raises(InputError, match="could be the rows: 'train', 'test'"):
        learn(save(tmp_path, json.dumps({"train": ROWS, "test": ROWS})))


def test_only_a_json_document_may_pass_the_limit_on_a_line(tmp_path, monkeypatch):
    monkeypatch.setattr(decoding, "BLOCK_BYTES", 64)
    monkeypatch.setattr(decoding, "MAX_LINE_BYTES", 100)
    assert len(read_table(save(tmp_path, json.dumps({"data": ROWS * 9})))) == 54
    with pytest.raises(InputError, match="line 3 has more than 100 bytes"):
        read_table(save(tmp_path, "a,b\n1,2\n3," + "x" * 300))


def test_a_libsvm_file_of_nearly_all_zeros_is_refused_before_they_are_filled_in(tmp_path):
    path = save(tmp_path, "".join(f"{i % 2} {i + 1}:1\n" for i in range(12_000)))
    tracemalloc.start()
    with pytest.raises(InputError, match=r"100,000,000 zeros left out.*load_svmlight_file"):
        read_table(path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 100e6  # Filled in, it would take 1,152 MB.
    assert next(read_batches(path)).cells.shape == (334, 335)


def test_libsvm_blocks_with_other_indices_make_one_table(tmp_path, monkeypatch):
    monkeypatch.setattr(decoding, "BLOCK_BYTES", 16)
    table = read_table(save(tmp_path, "1 9:1 10:2\n0 9:3\n1 2:4 10:5\n0 1:6\n"))
    assert table.names == ["label", *(f"feature {index}" for index in (1, 2, 9, 10))]
    assert [row[1:] for row in table.cells.rows()] == [
        (0, 0, 1, 2),
        (0, 0, 3, 0),
        (0, 4, 0, 5),
        (6, 0, 0, 0),
    ]


def test_a_workbook_that_lacks_a_stretch_is_refused(tmp_path):
    whole = workbook(tmp_path / "b.xlsx", {"A": {1: ["x"], 2: [1]}}).read_bytes()
    with pytest.raises(InputError, match="not a workbook that can be read"):
        read_table(save(tmp_path, whole[:60] + whole[900:]))
