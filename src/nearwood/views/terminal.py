"""What `nearwood train` prints: how the file was read, its progress, and the comparison."""

import shutil
import sys
import textwrap
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

import click

from nearwood.views.plain import printable
from nearwood.workflow import remarks
from nearwood.workflow.assignment import Assignment
from nearwood.workflow.comparison import Comparison, Standing
from nearwood.workflow.findings import Findings
from nearwood.workflow.tuning import Result

_WIDEST = 110


def say(text: str, *, is_warning: bool = False, bold: bool = False) -> None:
    """Print a paragraph. Only a terminal gets it wrapped and coloured."""
    text = printable(f"Warning: {text}" if is_warning else text)
    if sys.stdout.isatty():
        width = min(shutil.get_terminal_size().columns, _WIDEST)
        text = textwrap.fill(
            text, width, subsequent_indent="  ", break_long_words=False, break_on_hyphens=False
        )
    click.secho(text, fg="yellow" if is_warning else None, bold=bold or None)


def show_reading(assignment: Assignment) -> None:
    """Print every guess about the file, with the flag that overrides it."""
    for guess in assignment.schema.guesses:
        say(str(guess), is_warning=guess.is_warning)


@contextmanager
def progress(*, only_live: bool) -> Iterator[Callable[[str], None]]:
    """A function that shows the current stage on stderr; on a terminal, in one passing line."""
    start, is_live = time.perf_counter(), sys.stderr.isatty()
    shown = 0

    def overwrite(line: str) -> None:
        nonlocal shown
        line = line[: shutil.get_terminal_size().columns - 1]
        click.echo(f"\r{line:<{shown}}\r", nl=False, err=True)
        shown = len(line) + len("^C")

    def show(stage: str) -> None:
        line = f"[{time.perf_counter() - start:.1f} s] {stage}..."
        if is_live:
            overwrite(line)
        elif not only_live:
            click.echo(line, err=True)

    try:
        yield show
    finally:
        if is_live:
            overwrite("")


def show_findings(findings: Findings) -> None:
    """Print the table of models, and what to make of it."""
    click.echo()
    for line in _table(findings):
        click.secho(printable(line), bold=line.startswith(">") or None)
    click.echo()
    for line in remarks.verdict(findings):
        say(line)
    if findings.rehearsal is not None:
        say(findings.rehearsal.importances.headline())
    for note in remarks.notes(findings):
        say(note)
    for warning in remarks.warnings(findings):
        say(warning, is_warning=True)


def _table(findings: Findings) -> list[str]:
    comparison = findings.comparison
    has_plain = any(standing.plain for standing in comparison.standings)

    def cells(result: Result, plain: Result | None, has_spread: bool = True) -> list[str]:
        score, spread = (remarks.written_score(findings, x) for x in (result.score, result.spread))
        with_copies = remarks.written_score(findings, plain.score) if plain else ""
        return [f"{score} +- {spread}" if has_spread else score, *[with_copies][:has_plain]]

    folds = remarks.describe_folds(findings)
    heading = [
        "  model",
        f"{comparison.metric.label}, {folds}",
        *["with duplicates"][:has_plain],
        "",
    ]
    rows = [heading]
    for standing in comparison.standings:
        mark = ">" if standing is comparison.chosen else " "
        remark = standing.description + ("; a tie" if _is_tied(comparison, standing) else "")
        rows.append([f"{mark} {standing.label}", *cells(standing.result, standing.plain), remark])
    baseline = cells(comparison.baseline, None, has_spread=False)
    rows.append(["  baseline", *baseline, remarks.describe_baseline(findings)])
    return _aligned(rows)


def _is_tied(comparison: Comparison, standing: Standing) -> bool:
    return standing.ties and standing is not comparison.standings[0]


def _aligned(rows: Sequence[Sequence[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["   ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
