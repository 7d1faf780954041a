"""Files of every format, damaged at random: each is read soundly or clearly refused.

Set NEARWOOD_FUZZ_ROUNDS for a longer run.
"""

import gzip
import io
import json
import os
import random

import numpy as np
import polars as pl
import pytest

from nearwood.errors import InputError
from tests.reading.samples import NAMES, as_csv, clean_rows, learn, save

ROUNDS = int(os.environ.get("NEARWOOD_FUZZ_ROUNDS", "12"))
ROWS = clean_rows(24)
OBJECTS = [dict(zip(NAMES, row, strict=True)) | {"visits": int(row[4])} for row in ROWS]
ARFF = (
    "@relation r\n@attribute x numeric\n@attribute 'a b' {u,'v w'}\n@attribute label {p,q}\n@data\n"
)
SPLINTERS = [
    *(bytes([byte]) for byte in b"\",;\t\n\r\0 :{}[]'%#-.\\\xff\xe9"),
    *(
        b"1e999",
        b"-1e308",
        b"NaN",
        b"9" * 30,
        b"4294967296:1",
        b"31/02/2024",
        b"0000-00-00",
        b"1,234",
    ),
    *(
        b"label",
        b"^.*$",
        b"*",
        b"column 2",
        b"Total",
        b"null",
        b"true",
        b"\\ud800",
        b"{}",
        b"[[1]]",
    ),
    *("٣ ² İ ﬁ \ufeff \u2028 \x85".encode().split(b" ")),
]


def parquet():
    pl.DataFrame(OBJECTS).write_parquet(file := io.BytesIO(), compression="uncompressed")
    return file.getvalue()


FILES = {
    "csv": as_csv([NAMES, *ROWS]).encode(),
    "tsv without a header": as_csv(ROWS, delimiter="\t").encode(),
    "spaces": "".join(f"{i / 4} {i * 7 % 5}  {i % 2}\n" for i in range(24)).encode(),
    "utf-16": as_csv([NAMES, *ROWS], delimiter=";").encode("utf-16"),
    "gzip": gzip.compress(as_csv([NAMES, *ROWS]).encode(), mtime=0),
    "json lines": "\n".join(map(json.dumps, OBJECTS)).encode(),
    "json": json.dumps({"data": OBJECTS}, indent=1).encode(),
    "arff": (ARFF + "1.5,u,p\n{0 2,1 'v w',2 q}\n?,'v w',q\n" * 4).encode(),
    "libsvm": b"+1 1:0.5 3:2\n-1 2:7 # why\n-1 qid:1 1:1e-3\n" * 4,
    "parquet": parquet(),
}


def damaged(content, chance):
    for _ in range(chance.choice([1, 1, 2, 4, 12])):
        start = chance.randrange(min(len(content), chance.choice([80, 10**6])) + 1)
        stop = start + chance.choice([0, 1, 1, 5, 60])
        stretch, splinter = content[start:stop], chance.choice(SPLINTERS)
        edits = [
            content[:start] + splinter + content[stop:],
            content[:start] + splinter.ljust(len(stretch))[: len(stretch)] + content[stop:],
            content[:start] + stretch * chance.choice([0, 2, 30]) + content[stop:],
            content.replace(stretch, splinter, 40) if stretch else content[:start],
        ]
        content = chance.choice(edits)
    return content


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("form", FILES)
def test_a_damaged_file_is_read_or_clearly_refused(form, tmp_path):
    target = {"tsv without a header": "8", "spaces": "3"}.get(form, "label")
    clean, _ = learn(save(tmp_path, FILES[form]), target)
    for seed in range(ROUNDS):
        path = save(tmp_path, damaged(FILES[form], random.Random(f"{form} {seed}")), f"{seed}.data")
        for read in (clean.read, lambda path: learn(path, target)[1]):
            try:
                dataset = read(path)
            except InputError as refusal:
                assert str(refusal).endswith(".") and len(str(refusal)) < 3000, seed
            else:
                assert dataset.X.shape == (len(dataset), len(dataset.features)), seed
                assert not np.isinf(dataset.X).any(), seed
