"""Files saved by every release still open, whole; and forged ones do no harm."""

import io
import json
import re
import warnings
import zipfile

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import nearwood
from nearwood.errors import ModelFileError
from nearwood.storage.kinds import HOMES
from nearwood.storage.model_file import FORMAT_VERSION, HEADER
from tests.releases.specimens import HERE, answers, specimens

SAVED = {
    index.parent / f"{name}.nw": entry
    for index in sorted(HERE.glob("format-*/answers.json"))
    for name, entry in json.loads(index.read_text()).items()
}
each_file = pytest.mark.parametrize("path", SAVED, ids=lambda p: f"{p.parent.name}/{p.stem}")


@each_file
def test_a_saved_model_answers_as_it_did_and_saves_again(path, tmp_path):
    nearwood.save(nearwood.load(path), tmp_path / "again.nw")
    found, expected = (
        answers(nearwood.load(tmp_path / "again.nw"), SAVED[path]["input"]),
        SAVED[path]["answers"],
    )
    assert expected
    for method, values in expected.items():
        if np.asarray(values).dtype.kind == "f":  # An SVM's float32 sums differ between processors.
            assert_allclose(found[method], values, rtol=1e-4, atol=1e-4)
        else:
            assert_array_equal(found[method], values)


def test_every_model_and_every_kind_of_record_has_a_file():
    current = [path for path in SAVED if path.parent.name == f"format-{FORMAT_VERSION}"]
    assert {name for name, _, _ in specimens()} <= {path.stem for path in current}
    headers = b"".join(zipfile.Path(path, HEADER).read_bytes() for path in current).decode()
    assert set(HOMES) <= set(re.findall(r'"kind": "(\w+)"', headers))


def forge(members, random):
    """Change one array, or one number in the header."""
    name = random.choice(list(members))
    if name == HEADER or random.random() < 0.25:
        header = members[HEADER].decode()
        numbers = list(re.finditer(r"(?<=[ \[])\d+(?=[,\]}])", header))
        number = numbers[random.integers(len(numbers))]
        new = random.choice(["0", "-1", "1", "77", "2000000000"])
        return members | {HEADER: header[: number.start()] + new + header[number.end() :]}
    array = np.load(io.BytesIO(members[name]))
    if array.size and array.dtype.kind in "iuf" and random.random() < 0.7:
        wrong = [-1, 0, 1, 99, 2**31 - 1] + [np.nan, np.inf] * (array.dtype.kind == "f")
        array.flat[random.integers(array.size)] = np.array(random.choice(wrong)).astype(array.dtype)
    elif array.ndim:
        array = [array[:-1], array[..., :0], array[None], np.concatenate([array, array])][
            random.integers(4)
        ]
    np.save(content := io.BytesIO(), array)
    return members | {name: content.getvalue()}


@each_file
def test_a_forged_file_is_refused_or_stays_inside_its_arrays(path, tmp_path):
    """Its checksums are right, so only the records' own checks stand before the kernels."""
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    random, forged = np.random.default_rng(0), tmp_path / "forged.nw"
    for _ in range(15):
        with zipfile.ZipFile(forged, "w") as archive:
            for name, content in forge(members, random).items():
                archive.writestr(name, content)
        try:
            model = nearwood.load(forged)
        except ModelFileError as error:
            assert "forged.nw" in str(error)
            continue
        with warnings.catch_warnings(action="ignore"):
            assert all(len(values) == 6 for values in answers(model, SAVED[path]["input"]).values())
