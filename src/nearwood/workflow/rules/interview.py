"""Following rules with a person's replies instead of a row of data."""

import math
import re

import polars as pl

from nearwood.errors import InputError
from nearwood.workflow.columns import Schema
from nearwood.workflow.reading import read_table
from nearwood.workflow.rules.model import Rules, as_threshold
from nearwood.workflow.rules.phrases import Answer, Label, Question
from nearwood.workflow.spellings.words import TRUTH, fold

_HINTS = {"yes/no": "yes/no", "is missing": "yes/no", "in": "yes/no, or the value"}


class Interview:
    """One walk down the rules. A value, once given, answers every later question about it."""

    def __init__(self, rules: Rules) -> None:
        self._rules, self._step = rules, rules.script.steps[0]
        self._known: dict[str, float] = {}

    @property
    def question(self) -> str | None:
        """What to ask now; None once there is an answer."""
        content = self._step.content
        if isinstance(content, Answer):
            return None
        return f"{self._step.text} [{_HINTS.get(content.test, 'yes/no, or the number')}]"

    @property
    def answer(self) -> Label | None:
        """Where the replies have led."""
        return self._step.content.label if isinstance(self._step.content, Answer) else None

    def reply(self, text: str) -> None:
        """Take a reply to `question`, or raise InputError and stay at it."""
        question, word = self._step.content, fold(text)
        assert isinstance(question, Question)
        is_level = word in map(fold, self._rules.script.columns[question.column].levels)
        if question.test != "yes/no" and word in ("yes", "y", "no", "n") and not is_level:
            self._follow(bool(TRUTH[word]))
        else:
            value = self._read(question, self._without_unit(question, text.strip()))
            if self._judge(question, value) is None:
                raise InputError("The rules need a reply here. Say yes or no.")
            self._known[question.column] = value
        while (
            isinstance(question := self._step.content, Question) and question.column in self._known
        ):
            if (is_yes := self._judge(question, self._known[question.column])) is None:
                break
            self._follow(is_yes)

    def _follow(self, is_yes: bool) -> None:
        self._step = self._rules.script.steps[self._step.branches[is_yes]]

    def _without_unit(self, question: Question, reply: str) -> str:
        """A number may be given with the question's own unit, as in 12 kg."""
        unit = fold(re.split(r"\d", self._step.text)[-1].strip(" ?"))
        given = re.split(r"\d", reply)[-1]
        has_unit = question.test not in _HINTS and given != reply and fold(given) == unit
        return reply.removesuffix(given) if has_unit else reply

    def _read(self, question: Question, text: str) -> float:
        """A reply as it would be read from a file's cell."""
        schema = self._rules.schema
        columns = tuple(column for column in schema.columns if column.name == question.column)
        table = read_table(pl.DataFrame({question.column: [text or "?"]}))
        try:
            cell = Schema(columns, schema.target, "text", True, ()).apply(table)
        except InputError:
            raise InputError("Reply yes or no, or give a number such as 2.5.") from None
        if question.test == "yes/no" and cell.unseen:
            raise InputError("Reply yes or no.")
        return float(cell.X[0, 0])

    def _judge(self, question: Question, value: float) -> bool | None:
        if math.isnan(value):
            return self._step.if_missing
        if question.test == "in":
            levels = list(self._rules.script.columns[question.column].levels)
            return value < len(levels) and levels[int(value)] in question.levels
        threshold, yes_is_left = as_threshold(question)
        return (value <= threshold) == yes_is_left
