"""Time each feature beside its fastest peer, and print one Markdown table."""

import argparse
import contextlib
import tempfile
import time
import warnings
from collections.abc import Callable
from subprocess import CompletedProcess
from typing import Any

from benchmarks.features import commands, files, models, pictures
from benchmarks.features.inputs import Feature
from benchmarks.harness import OURS

FEATURES = [*files.FEATURES, *models.FEATURES, *pictures.FEATURES, *commands.FEATURES]


def seconds(job: Callable[[], Any]) -> float:
    """The best of a few runs. The first also loads kernels, so only a command may have no other."""
    times: list[float] = []
    while len(times) < 2 or (sum(times) < 0.2 and len(times) < 9):
        start = time.perf_counter()
        result = job()
        times.append(time.perf_counter() - start)
        if isinstance(result, CompletedProcess) and b"compiling" not in result.stderr:
            break
    return min(times)


def cell(feature: Feature, size: int, only_ours: bool) -> str:
    """Our time and, if there are peers, how many times quicker it is than the quickest."""
    jobs = feature.jobs(size)
    ours = seconds(jobs.pop(OURS))
    text = f"{1000 * ours:,.{1 if ours < 0.1 else 0}f} ms"
    if only_ours or not jobs:
        return text
    theirs, peer = min((seconds(job), peer) for peer, job in jobs.items())
    return f"{text}, **{theirs / ours:.{1 if theirs > ours / 2 else 2}f}x** {peer}"


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.features", description=__doc__)
    parser.add_argument("-k", dest="word", default="", help="only features with this in their name")
    parser.add_argument("--ours", action="store_true", help="leave out the peers")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    print("| Feature | Sizes | Tiny | Usual | Ten times |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        for feature in (each for each in FEATURES if arguments.word in each.name):
            sizes = " / ".join(f"{size:,}" for size in feature.sizes) + f" {feature.unit}"
            cells = [cell(feature, size, arguments.ours) for size in feature.sizes]
            cells += [""] * (3 - len(cells))
            print(f"| {feature.name} | {sizes} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
