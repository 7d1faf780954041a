"""The model file: an uncompressed zip of one JSON header and NumPy arrays.

Loading runs no code from the file. The zip's checksums catch damage, no array can claim more
bytes than the file holds, and each record checks its indices before any kernel sees them.
"""

import json
import math
import os
import zipfile
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

from nearwood.algorithms.records import Record, require
from nearwood.errors import InputError, ModelFileError
from nearwood.runtime.files import write_atomically
from nearwood.storage.header import decode, encode

FORMAT_VERSION = 1
HEADER = "nearwood.json"
_READ_BYTES = 1 << 18
_HEADER_NAME_OFFSET = 30  # A zip starts with 30 bytes about its first member, then that name.


def save(model: Any, path: str | os.PathLike[str]) -> None:
    """Save a fitted estimator, or the result of `train`, as one file.

    The file is written atomically, and never over a file that is not a nearwood model.
    """
    path = Path(path)
    record = model.to_record() if hasattr(model, "to_record") else model
    if not isinstance(record, Record):
        raise InputError(
            f"Cannot save a {type(model).__name__}: pass a fitted nearwood estimator, or the "
            "result of nearwood.train."
        )
    require_replaceable(path)
    arrays: dict[int, tuple[str, NDArray[Any]]] = {}

    def keep_array(array: NDArray[Any]) -> str:
        return arrays.setdefault(id(array), (f"{len(arrays)}.npy", array))[0]

    header = json.dumps({"format": FORMAT_VERSION, "model": encode(record, keep_array)})
    with write_atomically(path) as file, zipfile.ZipFile(file, "w") as archive:
        archive.writestr(zipfile.ZipInfo(HEADER), header)
        for name, array in arrays.values():
            with archive.open(zipfile.ZipInfo(name), "w", force_zip64=True) as member:
                npy.write_array(member, np.asarray(array, order="C"), (1, 0), allow_pickle=False)


def require_replaceable(path: Path) -> None:
    """Refuse a path that cannot take a model, or that holds something else."""
    if not path.parent.is_dir():
        raise InputError(f"Cannot save {path}: there is no folder {path.parent}. Make it first.")
    if path.is_dir():
        raise InputError(f"Cannot save {path}: it is a folder. Name a file, such as model.nw.")
    if path.is_file() and path.stat().st_size and not is_model_file(path):
        raise InputError(
            f"{path} exists and is not a nearwood model, so it was left alone. Choose another name."
        )


def is_model_file(path: Path) -> bool:
    """Whether a file starts as a model file does, whole or not."""
    with path.open("rb") as file:
        start = file.read(_HEADER_NAME_OFFSET + len(HEADER))
    return start.startswith(b"PK") and start[_HEADER_NAME_OFFSET:] == HEADER.encode()


def load(path: str | os.PathLike[str]) -> Any:
    """Open what `save` or `nearwood train` wrote, in this release or any earlier one."""
    path = Path(path)
    if not is_model_file(path):
        raise ModelFileError(
            f"{path} is not a nearwood model. Name a file that `nearwood train` or "
            "nearwood.save wrote."
        )
    try:
        with zipfile.ZipFile(path) as archive:
            _require_plain_members(archive, path.stat().st_size)
            header = json.loads(archive.read(HEADER))
            if header["format"] <= FORMAT_VERSION:
                record = decode(header["model"], cache(lambda name: _read_array(archive, name)))
                require(isinstance(record, Record), "it holds no model")
                return record.restore() if hasattr(record, "restore") else record
    except ImportError:
        raise
    except Exception as error:  # Damage can surface as any error of zipfile, json or NumPy.
        raise ModelFileError(
            f"{path} is damaged: {str(error)[:200] or 'it ends early'}. Restore it from a copy, "
            "or train the model again."
        ) from error
    raise ModelFileError(
        f"{path} has format version {header['format']}, and this nearwood reads up to "
        f"{FORMAT_VERSION}. Upgrade nearwood."
    )


def _require_plain_members(archive: zipfile.ZipFile, file_size: int) -> None:
    members = archive.infolist()
    require(all(m.compress_type == zipfile.ZIP_STORED for m in members), "a part is compressed")
    declared = sum(max(member.file_size, member.compress_size) for member in members)
    require(declared <= file_size, "it declares more bytes than it holds")


def _read_array(archive: zipfile.ZipFile, name: str) -> NDArray[Any]:
    with archive.open(name) as member:
        require(npy.read_magic(member) == (1, 0), f"{name} is not an array")
        shape, is_by_column, dtype = npy.read_array_header_1_0(member)
        require(dtype.kind in "biufUSMm" and dtype.itemsize, f"{name} is of a forbidden type")
        stored = archive.getinfo(name).file_size - member.tell()
        require(math.prod(shape) * dtype.itemsize == stored, f"{name} has the wrong size")
        data = np.empty(stored, np.uint8)
        for start in range(0, stored, _READ_BYTES):
            data.data[start : start + _READ_BYTES] = member.read(_READ_BYTES)
    array = data.view(dtype).reshape(shape, order="F" if is_by_column else "C")
    return np.asarray(array, dtype.newbyteorder("="), order="C")
