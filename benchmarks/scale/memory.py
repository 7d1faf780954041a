"""Train and predict on a table over three times a worker's memory limit, and time one process too.

    python -m benchmarks.scale.memory [bayes] [forest] [svm] [neighbours]

The table is sorted by class, and is written on the first run. The one process has all the cores,
and memory enough to read the table whole; its times include that read. Kernels are loaded first.
"""

import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import psutil
import pyarrow.parquet
from distributed import Client

import nearwood
from benchmarks.tables import FOLDER
from nearwood import cluster
from nearwood.algorithms.svm import committee
from nearwood.algorithms.svm.settings import Settings
from nearwood.runtime.threads import each, thread_count

WORKERS, MEMORY_LIMIT = 2, 700_000_000
N_FILES, FILE_ROWS, WIDTH = 100, 200_000, 28
N_TREES, SAMPLE_ROWS, N_QUERIES = 10, 100_000, 500
NAMES = [f"x{j}" for j in range(WIDTH)]
CENTRES = np.random.default_rng(0).normal(0, 0.6, (2, 4, WIDTH)).astype(np.float32)
JOBS = ("bayes", "forest", "svm", "neighbours")

Times = Iterator[tuple[str, float, str]]


def make_rows(labels: np.ndarray, seed: int) -> pd.DataFrame:
    """Each class is four overlapping clouds."""
    random = np.random.default_rng([1, seed])
    X = random.standard_normal((len(labels), WIDTH), np.float32)
    X += CENTRES[labels, random.integers(4, size=len(labels))]
    return pd.DataFrame(X, columns=NAMES).assign(label=labels.astype(np.int8))


def write_table(folder: Path, n_files: int) -> Path:
    folder.mkdir(parents=True, exist_ok=True)
    for number in range(n_files):
        if not (path := folder / f"part-{number:03}.parquet").exists():
            rows = make_rows(np.full(FILE_ROWS, 2 * number // n_files), number)
            rows.to_parquet(path, compression=None, use_dictionary=False)
    return folder


def timed(function: Callable[..., Any], *arguments: Any, **options: Any) -> tuple[Any, float]:
    start = time.perf_counter()
    return function(*arguments, **options), time.perf_counter() - start


def on_cluster(job: str, folder: Path, test: pd.DataFrame) -> Times:
    estimator = {
        "bayes": nearwood.GaussianNB(),
        "forest": nearwood.RandomForestClassifier(N_TREES, random_state=0),
        "svm": nearwood.SVC(),
        "neighbours": nearwood.KNeighborsClassifier(),
    }[job]
    options = {"sample_rows": SAMPLE_ROWS} if job in ("forest", "svm") else {}
    model, seconds = timed(cluster.fit, estimator, folder, "label", **options)
    test = test[:N_QUERIES] if job == "neighbours" else test
    answers, searching = timed(model.predict, test[NAMES])
    yield job, seconds + searching * (job == "neighbours"), f"{np.mean(answers == test.label):.3f}"
    if job == "forest":
        with tempfile.TemporaryDirectory() as out:
            n_rows, seconds = timed(cluster.predict, model, folder, out, probabilities=False)
        yield "predict", seconds, f"{n_rows:,} rows"


def read_whole(folder: Path) -> tuple[np.ndarray, np.ndarray]:
    files = sorted(folder.iterdir())
    X = np.empty((len(files), FILE_ROWS, WIDTH), np.float32)
    y = np.empty((len(files), FILE_ROWS), np.int32)

    def read(number: int) -> None:
        rows = pyarrow.parquet.read_table(files[number], use_threads=False)
        X[number], y[number] = rows.select(NAMES).to_pandas(use_threads=False), rows["label"]

    each(read, range(len(files)), thread_count())
    return X.reshape(-1, WIDTH), y.ravel()


def in_one_process(job: str, X: np.ndarray, y: np.ndarray, test: pd.DataFrame) -> Iterator[float]:
    """The seconds that the same work takes on arrays."""

    def sample(seed: int) -> tuple[np.ndarray, np.ndarray]:
        rows = np.sort(np.random.default_rng(seed).integers(len(X), size=SAMPLE_ROWS))
        return X[rows], y[rows]

    def grow(seed: int) -> Any:
        return nearwood.DecisionTreeClassifier(max_features="sqrt").fit(*sample(seed))

    def write_answers(forest: Any, out: str) -> None:
        pyarrow.parquet.write_table(pyarrow.table({"prediction": forest.predict(X)}), f"{out}/all")

    if job == "bayes":
        yield timed(nearwood.GaussianNB().fit, X, y)[1]
    elif job == "svm":
        yield timed(lambda: committee.fit(*sample(0), Settings(), threads=thread_count()))[1]
    elif job == "neighbours":
        queries = test[NAMES].to_numpy()[:N_QUERIES]
        yield timed(lambda: nearwood.KNeighborsClassifier().fit(X, y).predict(queries))[1]
    else:
        grown, seconds = timed(each, grow, range(N_TREES), thread_count())
        yield seconds
        forest = nearwood.RandomForestClassifier(1).fit(*sample(0))
        forest.estimators_ = grown
        with tempfile.TemporaryDirectory() as out:
            yield timed(write_answers, forest, out)[1]


@contextmanager
def watching_memory(client: Client) -> Iterator[None]:
    """Print the most that a worker held. It fails if a worker is killed for passing its limit."""
    workers = [psutil.Process(pid) for pid in client.run(lambda: psutil.Process().pid).values()]
    sizes, done = [], threading.Event()

    def watch() -> None:
        while not done.wait(0.02):
            sizes.extend(worker.memory_info().rss for worker in workers)

    threading.Thread(target=watch, daemon=True).start()
    yield
    done.set()
    assert all(worker.is_running() for worker in workers), "A worker ran out of memory."
    print(f"Most memory in a worker: {max(sizes) / 1e6:.0f} MB of {MEMORY_LIMIT / 1e6:.0f} MB")


def main(jobs: list[str]) -> None:
    folder, small = write_table(FOLDER / "scale", N_FILES), write_table(FOLDER / "scale-small", 4)
    test = make_rows(np.arange(5000) % 2, N_FILES)
    size = sum(path.stat().st_size for path in folder.iterdir())
    print(
        f"{N_FILES * FILE_ROWS:,} rows, {size / 1e9:.2f} GB: {size / MEMORY_LIMIT:.1f}x the limit"
    )
    limits = {"n_workers": WORKERS, "threads_per_worker": 1, "memory_limit": MEMORY_LIMIT}
    with cluster.connect("local", **limits) as client, watching_memory(client):
        for job in jobs:
            list(on_cluster(job, small, test))
        spread = []
        for line in (line for job in jobs for line in on_cluster(job, folder, test)):
            print("{} took {:.1f} s on the cluster: {}".format(*line), flush=True)
            spread.append(line)
    for job in jobs:
        list(in_one_process(job, *read_whole(small), test))
    (X, y), reading = timed(read_whole, folder)
    alone = [reading + seconds for job in jobs for seconds in in_one_process(job, X, y, test)]
    print(f"Reading in one process: {reading:.1f} s")
    print("| Job | Cluster | One process | Ratio | Accuracy |\n|---|---|---|---|---|")
    for (name, seconds, result), one in zip(spread, alone, strict=True):
        print(f"| {name} | {seconds:.1f} s | {one:.1f} s | {seconds / one:.2f} | {result} |")


if __name__ == "__main__":
    main(sys.argv[1:] or list(JOBS))
