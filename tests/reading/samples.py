"""A small clean table, and ways to write it and read it back."""

import csv
import datetime
import io
import random

from nearwood.workflow.columns import ColumnOptions, describe
from nearwood.workflow.reading import ReadOptions, read_table

NAMES = ["id", "city", "day", "price", "visits", "member", "note", "label"]
_WORDS = [
    "the",
    "café",
    "was",
    "très",
    "busy",
    "and",
    "our",
    "crème",
    "brûlée",
    "came",
    "late",
    "but",
    "it",
    "tasted",
    "über",
    "good",
]


def clean_rows(n_rows=40):
    rng = random.Random(0)
    return [
        [
            str(i + 1),
            "" if i == 5 else rng.choice(["Zürich", "New York", "Orléans"]),
            str(datetime.date(2024, 1, 1) + datetime.timedelta(rng.randrange(360))),
            "" if i in (3, 9) else f"{rng.uniform(-50, 5000):.2f}",
            str(rng.randrange(30_000)),
            rng.choice(["yes", "no"]),
            " ".join(rng.choices(_WORDS, k=8)) + ', "really"',
            rng.choice(["cat", "dog", "bird"]),
        ]
        for i in range(n_rows)
    ]


def as_csv(rows, **dialect):
    text = io.StringIO()
    csv.writer(text, lineterminator="\n", **dialect).writerows(rows)
    return text.getvalue()


def respelled(**changes):
    """The clean rows under their header, with a function applied to the cells of some columns."""
    rows = [
        [changes.get(name, str)(cell) for name, cell in zip(NAMES, row, strict=True)]
        for row in clean_rows()
    ]
    return [NAMES, *rows]


def save(folder, content, name="table.csv"):
    path = folder / name
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def learn(source, target="label", columns=None, **reading):
    """The schema and the labelled rows of a source."""
    table = read_table(source, ReadOptions(names=(target,), **reading))
    schema = describe(table, target, ColumnOptions(**(columns or {})))
    return schema, schema.apply(table).labelled()


def kinds(schema):
    return {column.name: column.kind for column in schema.columns}


def said(schema):
    return "\n".join(map(str, schema.guesses))


def content(dataset):
    """All that a model sees of a dataset, in a form that == compares."""
    texts = [" ".join(texts).lower().split() for texts in dataset.texts.values()]
    return repr(dataset.X.tolist()), dataset.n_levels.tolist(), dataset.y.tolist(), texts
