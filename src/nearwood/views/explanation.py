"""Explanations as text, for `nearwood explain` and for `nearwood.explain` at a prompt."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from nearwood.views.aligning import aligned
from nearwood.views.plain import printable
from nearwood.workflow.explain.importance import Importances
from nearwood.workflow.explain.naming import amount_text, number_text
from nearwood.workflow.explain.reasons import Explanation, Part, Sum
from nearwood.workflow.guesses import counted, listed, quoted
from nearwood.workflow.remarks import written

_MOST_PARTS, _MOST_COLUMNS, _MOST_CLASSES, _MOST_TERMS = 12, 20, 4, 6
_BAR, _WIDEST_CELLS, _LONGEST_TEXT = 12, 64, 300
_LARGEST_LOG = math.log(1e6)  # Of a factor that is written out.


def explain(model: Any, data: Any = None, y: Any = None, *, row: int | None = None) -> Any:
    """Say why a model answers as it does for one row; or, without a row, what matters most to it.

    Parameters
    ----------
    model : a model from `nearwood.train` or `nearwood.load`, or a fitted nearwood estimator
    data : optional
        Rows as the model's `predict` takes them. A model of `train` needs none to say what matters.
    y : array, optional
        For an estimator, the targets of `data`; needed if there is no `row`.
    row : int, optional
        The position in `data` of the row to explain, from 0.

    Returns
    -------
    Explanation or Importances
        Prints as a table. Its attributes, or `to_dict()`, hold the figures; see docs/explain.md.

    Examples
    --------
    >>> import nearwood
    >>> model = nearwood.train(nearwood.datasets.IRIS_PATH, target="species", models="bayes")
    >>> sorted(nearwood.explain(model).leaders(2))
    ['petal_length', 'petal_width']
    >>> why = nearwood.explain(model, nearwood.datasets.IRIS_PATH, row=70)
    >>> why.prediction, why.rival, why.sums[0].parts[0].name
    ('Virginica', 'Versicolour', 'petal_width')
    """
    if row is None:
        from nearwood.workflow.explain.whole import importances

        return _PrintedImportances(**vars(importances(model, data, y)))
    from nearwood.workflow.explain.rows import explain_row

    return _PrintedExplanation(**vars(explain_row(model, data, row, y)))


@dataclass(frozen=True, repr=False)
class _PrintedExplanation(Explanation):
    def __repr__(self) -> str:
        return describe_answer(self)


@dataclass(frozen=True, repr=False)
class _PrintedImportances(Importances):
    def __repr__(self) -> str:
        return describe_importances(self)


def describe_importances(found: Importances) -> str:
    """Each column's loss, and each answer's typical terms."""
    largest = max(abs(each.loss) for each in found.columns)
    rows = [
        [
            each.column,
            f"{written(each.loss, largest)} +- {written(each.error, largest)}",
            "#" * round(2 * _BAR * each.loss / largest) if each.is_clear else "",
        ]
        for each in found.columns[:_MOST_COLUMNS]
    ]
    lines = [found.headline(), "", f"{found.method()}:", *aligned(rows, right=[1])]
    if n_more := len(found.columns) - len(rows) + found.n_unlisted:
        lines.append(f"  and {counted(n_more, 'column')} that matter less")
    for column, by_answer in found.terms.items():
        rows = [[answer, ", ".join(map(repr, terms))] for answer, terms in by_answer.items()]
        lines += ["", f"Terms of {listed([column])} that are typical of each answer:"]
        lines += aligned(rows)
    return printable(
        "\n".join([*lines, *(["", f"Warning: {found.warning}"] if found.warning else [])])
    )


def describe_answer(why: Explanation) -> str:
    """The answer and its sums."""
    lines = list(_verdict(why))
    for reckoning in why.sums:
        cites_rows = reckoning.over in ("neighbors", "support vectors")
        table = _of_rows(why, reckoning) if cites_rows else _of_columns(why, reckoning)
        lines += ["", _introduce(why, reckoning), *table]
    return printable("\n".join(lines))


def _verdict(why: Explanation) -> Iterator[str]:
    where = f"Row {why.row}" + (f" (line {why.line})" if why.line else "")
    said = (
        f"{where}: the {why.model} model says {listed([why.target])} is {_answer(why.prediction)}"
    )
    if why.interval:
        said += f" (90% interval {' to '.join(map(amount_text, why.interval))})"
    yield f"{said}." if why.actual is None else f"{said}. In fact it is {listed([why.actual])}."
    if len(why.cells) == 1:  # A text or an image, which no table shows.
        ((name, cell),) = why.cells.items()
        yield f"{listed([name])}: {cell[:_LONGEST_TEXT]}{'...' * (len(cell) > _LONGEST_TEXT)}"
    if why.probabilities:
        likeliest = [pair for pair in why.probabilities.items() if pair[1]][:_MOST_CLASSES]
        yield f"Probabilities: {', '.join(f'{quoted(c)} {p:.3f}' for c, p in likeliest)}."
    if why.votes:
        voters = "neighbour" if why.sums[0].over == "neighbors" else "tree"
        is_label = isinstance(why.prediction, str)
        votes = [f"{n} for {quoted(c)}" if is_label else f"{n} {c}" for c, n in why.votes.items()]
        n_votes = sum(why.votes.values())
        yield f"Votes of {counted(n_votes, voters)}: {listed(votes, _MOST_CLASSES)}."


def _introduce(why: Explanation, reckoning: Sum) -> str:
    quantity = reckoning.quantity if why.rival or why.probabilities else "prediction"
    return {
        "neighbors": f"The nearest training rows, and what each adds to the {quantity}:",
        "questions": f"The path through the tree, and how each step moves the {quantity}:",
        "columns": f"What each column adds to the {quantity}:",
        "evidence": f"Bayes' rule: each line multiplies the {quantity.removeprefix('log ')}:",
        "support vectors": f"The support vectors that add most to the {quantity}:",
    }[reckoning.over]


def _of_columns(why: Explanation, reckoning: Sum) -> list[str]:
    is_path = reckoning.over == "questions"
    parts = reckoning.parts if is_path else _abridged(reckoning.parts)
    figure, bar = _figures(reckoning), _bars(reckoning.parts)
    rows = [[reckoning.start_name, "", figure(reckoning.start, ""), ""]]
    for name, amount, facts in parts:
        then = bar(amount) if facts else ""
        if is_path:
            then = f"to {figure(facts['reaches'], '')}, in {counted(facts['rows'], 'row')}"
        value = facts.get("value", "")
        rows.append(
            [
                name,
                "" if is_path and name.endswith(f" is {value}") else value,
                figure(amount, "+"),
                then,
            ]
        )
    rows.append(["result", "", figure(reckoning.total, ""), ""])
    return aligned(rows, right=[2])


def _of_rows(why: Explanation, reckoning: Sum) -> list[str]:
    parts, figure = _abridged(reckoning.parts), _figures(reckoning)
    columns = _columns_to_show(why, parts)
    keys = [key for key in ("answer", "distance", "share") if any(key in p.facts for p in parts)]
    has_terms = any("shared_terms" in part.facts for part in parts)
    heading = ["", "adds", *(why.target if key == "answer" else key for key in keys), *columns]
    rows = [[*heading, "terms in common" if has_terms else ""]]
    if columns:
        rows.append(["this row", "", *[""] * len(keys), *(why.cells[name] for name in columns)])
    if reckoning.start_name:
        rows.append([reckoning.start_name, figure(reckoning.start, "")])
    for name, amount, facts in parts:
        about = [_fact(key, facts[key]) if key in facts else "" for key in keys]
        cells = [facts.get("cells", {}).get(column, "") for column in columns]
        terms = ", ".join(map(repr, facts.get("shared_terms", ())[:_MOST_TERMS]))
        rows.append([name, figure(amount, "+"), *about, *cells, terms])
    rows.append(["result", figure(reckoning.total, "")])
    return aligned(rows, right=[1])


def _columns_to_show(why: Explanation, parts: Sequence[Part]) -> list[str]:
    """As many as fit a line."""
    kept = [part.facts["cells"] for part in parts if "cells" in part.facts]
    shown: list[str] = []
    width = 0
    for name in why.cells:
        if any(name in cells for cells in kept):
            width += 2 + max(len(name), *(len(c.get(name, "")) for c in [why.cells, *kept]))
            if shown and width > _WIDEST_CELLS:
                break
            shown.append(name)
    return shown


def _abridged(parts: Sequence[Part]) -> Sequence[Part]:
    """The first parts, and the rest as one, so that what is printed still adds up."""
    if len(parts) <= _MOST_PARTS + 1:
        return parts
    rest = parts[_MOST_PARTS:]
    others = Part(f"{len(rest):,} others", sum(part.amount for part in rest), {})
    return [*parts[:_MOST_PARTS], others]


def _figures(reckoning: Sum) -> Callable[[float, str], str]:
    """Writes this sum's figures alike; with a sign, if the second argument is "+"."""
    if reckoning.over == "evidence":
        return lambda amount, sign: _factor(amount) if sign else _odds(amount)
    figures = reckoning.start, reckoning.total, *(part.amount for part in reckoning.parts)
    like = 1.0 if reckoning.quantity.startswith("probability of") else max(map(abs, figures))

    def write(amount: float, sign: str) -> str:
        size = written(abs(amount), like)
        return ("-" if amount < 0 else sign) + size if size.strip("0.") else size

    return write


def _ratio(log: float) -> str:
    if math.isfinite(log) and log > _LARGEST_LOG:
        exponent, fraction = divmod(log / math.log(10), 1)
        return f"{10**fraction:.1f}e{exponent:.0f}"
    return number_text(math.exp(log), 3)


def _factor(log: float) -> str:
    return f"x {_ratio(log)}" if log >= 0 else f"/ {_ratio(-log)}"


def _odds(log: float) -> str:
    return f"{_ratio(log)} to 1" if log >= 0 else f"1 to {_ratio(-log)}"


def _bars(parts: Sequence[Part]) -> Callable[[float], str]:
    sizes = [abs(part.amount) for part in parts if math.isfinite(part.amount)]
    largest = max(sizes, default=0.0) or 1.0
    return lambda amount: "+-"[amount < 0] * round(_BAR * min(1.0, abs(amount) / largest))


def _answer(answer: str | float) -> str:
    return quoted(answer) if isinstance(answer, str) else amount_text(answer)


def _fact(key: str, value: Any) -> str:
    if key == "answer":
        return value if isinstance(value, str) else amount_text(value, 5)
    return f"{value:.1%}" if key == "share" else number_text(value, 3)
