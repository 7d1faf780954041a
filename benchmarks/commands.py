"""The whole job as whole processes: `train` then `predict`, against a hand-written grid search."""

import io
import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from benchmarks.harness import OURS, Case
from benchmarks.tables import Table, load

BY_HAND = Path(__file__).with_name("scripts") / "by_hand.py"


def as_csv(name: str) -> Table:
    table = load(name).head(10_000)
    train, new = (pd.DataFrame(X).add_prefix("x") for X in (table.X, table.X_test))
    return table._replace(
        X=train.assign(y=table.y).to_csv(index=False), X_test=new.to_csv(index=False)
    )


def run_job(way: str, table: Table) -> Any:
    task = "regression" if table.y.dtype.kind == "f" else "classification"
    commands = [[BY_HAND, "train.csv", "new.csv", "y"]]
    if way != "by hand":
        commands = [
            ["-m", "nearwood", "train", "train.csv", "--target", "y", "--task", task],
            ["-m", "nearwood", "predict", "train.nw", "new.csv"],
        ]
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "train.csv").write_text(table.X)
        Path(folder, "new.csv").write_text(table.X_test)
        environment = os.environ | ({"NUMBA_CACHE_DIR": folder} if way == "cold" else {})
        for command in commands:
            output = subprocess.check_output(
                [sys.executable, *command], cwd=folder, env=environment
            )
    return pd.read_csv(io.BytesIO(output))["prediction"].to_numpy()


CASES = [
    Case(
        f"train and predict, {name}, {way}",
        partial(as_csv, name),
        {OURS: partial(str, way), "sklearn": partial(str, "by hand")},
        ("both",),
        fit=lambda way, _: way,
        predict=run_job,
    )
    for way in ("warm", "cold")
    for name in ("letter", "diamonds", "synth")
]
