"""From a file to the matrix that a model takes. The peers only parse: they guess no kinds."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
import polars as pl
from scipy.io.arff import loadarff
from sklearn.datasets import dump_svmlight_file, load_svmlight_file

from benchmarks.features.inputs import Feature, Jobs, csv_of, mixed, numbers
from benchmarks.harness import OURS
from nearwood.workflow.columns import describe
from nearwood.workflow.reading import ReadOptions, read_table


def typed(path: str) -> Any:
    table = read_table(path, ReadOptions(names=("label",)))
    return describe(table, "label").apply(table)


def reading(path: str, **peers: Callable[[str], Any]) -> Jobs:
    return {name: partial(read, path) for name, read in {OURS: typed, **peers}.items()}


def csv(n_rows: int) -> Jobs:
    return reading(csv_of(n_rows), pandas=pd.read_csv, polars=pl.read_csv)


def wide_csv(n_columns: int) -> Jobs:
    X, y = numbers(100, n_columns)
    pl.DataFrame(X).with_columns(label=y).write_csv("wide.csv")
    return reading("wide.csv", pandas=pd.read_csv, polars=pl.read_csv)


def parquet(n_rows: int) -> Jobs:
    mixed(n_rows).to_parquet("table.parquet")
    return reading("table.parquet", pandas=pd.read_parquet, polars=pl.read_parquet)


def json_lines(n_rows: int) -> Jobs:
    mixed(n_rows).to_json("table.jsonl", orient="records", lines=True)
    return reading("table.jsonl", pandas=partial(pd.read_json, lines=True), polars=pl.read_ndjson)


def workbook(n_rows: int) -> Jobs:
    mixed(n_rows).to_excel("table.xlsx", index=False)
    return reading("table.xlsx", polars=pl.read_excel)


def arff(n_rows: int) -> Jobs:
    X, y = numbers(n_rows)
    with Path("table.arff").open("w") as file:
        file.write("@relation table\n")
        file.writelines(f"@attribute x{j} numeric\n" for j in range(X.shape[1]))
        file.write("@attribute label {0,1,2}\n@data\n")
        file.write(pl.DataFrame(X).with_columns(label=y).write_csv(include_header=False))
    return reading("table.arff", scipy=loadarff)


def libsvm(n_rows: int) -> Jobs:
    X, y = numbers(n_rows, 100)
    dump_svmlight_file(X * (X > 1), y, "table.libsvm", zero_based=False)
    return reading("table.libsvm", sklearn=load_svmlight_file)


FEATURES = [
    Feature("Read CSV", csv, (150, 20_000, 200_000)),
    Feature("Read CSV of 100 rows", wide_csv, (200, 2_000, 20_000), "columns"),
    Feature("Read Parquet", parquet, (150, 20_000, 200_000)),
    Feature("Read JSON Lines", json_lines),
    Feature("Read xlsx", workbook, (150, 1_000, 10_000)),
    Feature("Read ARFF", arff),
    Feature("Read LIBSVM", libsvm),
]
