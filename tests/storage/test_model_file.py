"""The file itself: damage, hostile headers, and what a save may replace."""

import errno
import io
import json
import os
import zipfile

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import nearwood
from nearwood.algorithms.matrices import SparseRows
from nearwood.errors import InputError, ModelFileError
from nearwood.storage.model_file import FORMAT_VERSION, HEADER

RECORD = SparseRows(np.array([1.0, 2.0]), np.array([0, 2], np.int32), np.array([0, 1, 2]), 3)


@pytest.fixture
def path(tmp_path):
    nearwood.save(RECORD, tmp_path / "model.nw")
    return tmp_path / "model.nw"


def rewrite(path, change, compression=zipfile.ZIP_STORED):
    """Apply change(header, members), and give the file valid checksums again."""
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    header = json.loads(members[HEADER])
    change(header, members)
    with zipfile.ZipFile(path, "w", compression) as archive:
        for name, content in (members | {HEADER: json.dumps(header)}).items():
            archive.writestr(name, content)


def npy(array):
    np.save(buffer := io.BytesIO(), array)
    return buffer.getvalue()


def test_any_truncation_or_flipped_bit_is_refused_or_harmless(path):
    whole = path.read_bytes()
    damaged = [whole[:length] for length in range(len(whole))]
    damaged += [
        whole[:i] + bytes([whole[i] ^ 1 << i % 8]) + whole[i + 1 :] for i in range(len(whole))
    ]
    for content in damaged:
        path.write_bytes(content)
        try:
            assert_array_equal(nearwood.load(path).to_dense(), RECORD.to_dense())
        except ModelFileError as error:
            assert "model.nw" in str(error)


HUGE = npy(np.zeros(2)).replace(b"(2,), }" + b" " * 12, b"(2000000000000,), }")
FAULTS = {
    "out of range": lambda _, members: members.update({"1.npy": npy(np.int32([0, 3]))}),
    "wrong type": lambda _, members: members.update({"1.npy": npy(np.int64([0, 2]))}),
    "wrong size": lambda _, members: members.update({"0.npy": HUGE}),
    "forbidden type": lambda _, members: members.update({"0.npy": npy(np.array([print, 1]))}),
    "unknown kind": lambda header, _: header["model"].update(kind="os.system"),
    "wrong fields": lambda header, _: header["model"]["fields"].pop("starts"),
    "too deeply": lambda header, _: header.update(model=json.loads("[" * 99 + "]" * 99)),
    "holds no model": lambda header, _: header.update(model=3),
    "Upgrade nearwood": lambda header, _: header.update(format=FORMAT_VERSION + 1),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_forged_file_is_refused(path, fault):
    rewrite(path, FAULTS[fault])
    with pytest.raises(ModelFileError, match=f"model.nw.*{fault}"):
        nearwood.load(path)


def test_a_compressed_file_is_refused_before_it_is_unpacked(path):
    rewrite(path, lambda *_: None, zipfile.ZIP_DEFLATED)
    with pytest.raises(ModelFileError, match="compressed"):
        nearwood.load(path)


def test_only_a_model_is_replaced(path):
    table = path.with_name("table.csv")
    table.write_text("a,b\n")
    with pytest.raises(InputError, match="not a nearwood model"):
        nearwood.save(RECORD, table)
    with pytest.raises(ModelFileError, match="not a nearwood model"):
        nearwood.load(table)
    assert table.read_text() == "a,b\n"
    nearwood.save(RECORD[:1], path)
    assert len(nearwood.load(path)) == 1


@pytest.mark.parametrize("mishap", [OSError(errno.ENOSPC, "disk full"), KeyboardInterrupt()])
def test_a_failed_save_leaves_the_old_model_and_no_litter(path, monkeypatch, mishap):
    def fail(_):
        raise mishap

    before = path.read_bytes()
    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(type(mishap)):
        nearwood.save(RECORD[:1], path)
    assert path.read_bytes() == before
    assert list(path.parent.iterdir()) == [path]


@pytest.mark.skipif(os.name != "posix", reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_kill_during_a_save_leaves_the_old_model(path):
    child = os.fork()
    if child == 0:
        np.lib.format.write_array = lambda *_, **__: os._exit(9)
        try:
            nearwood.save(RECORD[:1], path)
        finally:
            os._exit(0)
    assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 9
    assert len(nearwood.load(path)) == 2
