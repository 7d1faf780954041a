"""Run the benchmarks and print a Markdown table for each suite.

Each library runs in a process of its own, one after another, on all cores.
"""

import argparse
import importlib
import json
import os
import subprocess
import sys
import warnings
from pathlib import Path

from benchmarks.harness import OURS, Case, measure

_SUPPORT = {"harness", "tables", "peers", "scaling", "limits"}  # The last two run by themselves.
SUITES = sorted({path.stem for path in Path(__file__).parent.glob("[a-z]*.py")} - _SUPPORT)
Results = dict[str, dict[str, float]]


def cases_of(suite: str, word: str) -> list[Case]:
    cases = importlib.import_module(f"benchmarks.{suite}").CASES
    return [case for case in cases if word in case.name]


def measure_here(suite: str, word: str, library: str) -> None:
    warnings.simplefilter("ignore")
    for case in cases_of(suite, word):
        if library in case.contenders:
            print("RESULT", json.dumps([case.name, measure(case, library)]), flush=True)


def measure_apart(suite: str, word: str, library: str) -> Results:
    # These settings make OpenBLAS pick slower code, which would handicap the peers.
    environment = {k: v for k, v in os.environ.items() if not k.startswith("OPENBLAS_")}
    environment |= getattr(importlib.import_module(f"benchmarks.{suite}"), "ENVIRONMENT", {})
    command = [sys.executable, "-m", "benchmarks", suite, "-k", word, "--measure", library]
    done = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
    if done.returncode:
        print(f"{library} failed in {suite}: {done.stderr.strip()[-500:]}", file=sys.stderr)
    lines = [line for line in done.stdout.splitlines() if line.startswith("RESULT ")]
    return dict(json.loads(line.removeprefix("RESULT ")) for line in lines)


def table_row(case: Case, results: dict[str, Results]) -> str:
    found = {library: each[case.name] for library, each in results.items() if case.name in each}
    ours = found.pop(OURS, None)
    if ours is None:
        return f"| {case.name} | failed | | | |"
    cells = dict.fromkeys(("fit", "predict", "both"), "")
    for step in case.steps:
        cells[step] = f"{1000 * ours[step]:,.{2 if ours[step] < 0.01 else 0}f} ms"
        if found:
            peer = min(found, key=lambda library: found[library][step])
            cells[step] += f", **{found[peer][step] / ours[step]:.1f}x** {peer}"
    best = f"{max(each['quality'] for each in found.values()):.4f}" if found else "no peer"
    return f"| {case.name} | {' | '.join(cells.values())} | {ours['quality']:.4f} / {best} |"


def report(suite: str, word: str, only_ours: bool) -> None:
    cases = cases_of(suite, word)
    libraries = {library for case in cases for library in case.contenders}
    results = {
        library: measure_apart(suite, word, library)
        for library in sorted(libraries & {OURS} if only_ours else libraries)
    }
    print(f"\n### {suite}\n")
    print("| Case | Fit | Predict | Both | Quality: ours / best peer |\n|---|---|---|---|---|")
    print(*(table_row(case, results) for case in cases), sep="\n", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("suites", nargs="*", help=f"any of {', '.join(SUITES)}; default: all")
    parser.add_argument("-k", dest="word", default="", help="only cases whose name has this text")
    parser.add_argument("--ours", action="store_true", help="leave out the peers")
    parser.add_argument("--measure", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if unknown := set(arguments.suites) - set(SUITES):
        parser.error(f"no suite {unknown.pop()!r}; choose from {', '.join(SUITES)}")
    for suite in arguments.suites or SUITES:
        if arguments.measure:
            measure_here(suite, arguments.word, arguments.measure)
        else:
            report(suite, arguments.word, arguments.ours)


if __name__ == "__main__":
    main()
