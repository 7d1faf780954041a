"""From text to a list of steps, with each mistake named by its line."""

import re
from dataclasses import dataclass, field

from nearwood.errors import InputError
from nearwood.workflow.rules import phrases
from nearwood.workflow.rules.phrases import Answer, Label, Mistake, Question

MAX_CHARACTERS = 200_000_000

_SETTING = re.compile(r"(columns|classes|target|spelling)\s*:(.*)", re.IGNORECASE)
_BRANCH = re.compile(r"(?:(yes|then)|no|else)(,?\s+or\s+missing)?\s*:\s*(.*)", re.IGNORECASE)
_KINDS = {"yes/no": "yes/no", "in": "category", "is missing": None}


@dataclass
class Step:
    """A question or an answer. `branches` maps yes (True) and no (False) to later steps."""

    line: int
    text: str
    indent: int
    content: Question | Answer
    branches: dict[bool, int] = field(default_factory=dict)
    if_missing: bool | None = None


@dataclass
class Usage:
    """How the rules use a column. One that is only tested for gaps has no kind."""

    kind: str | None = None
    levels: dict[str, None] = field(default_factory=dict)
    is_asked: bool = False


@dataclass
class Script:
    """All that a text says. The first step is the root."""

    steps: list[Step] = field(default_factory=list)
    columns: dict[str, Usage] = field(default_factory=dict)
    classes: dict[Label, None] = field(default_factory=dict)
    target: str = ""
    settings: set[str] = field(default_factory=set)


def parse(text: str, origin: str) -> Script:
    """The rules in a text, which messages call `origin`."""
    if len(text) > MAX_CHARACTERS:
        raise InputError(
            f"{origin}: over {MAX_CHARACTERS:,} characters. Keep so large a tree in a model file."
        )
    parser = _Parser()
    try:
        for parser.line, line in enumerate(re.split(r"\r\n?|\n", text.lstrip("\ufeff")), 1):
            if content := phrases.without_comment(line.lstrip()):
                indent = len(line[: len(line) - len(line.lstrip())].expandtabs(4))
                parser.read(content, indent)
        parser.close(indent=-1)
    except Mistake as mistake:
        raise InputError(f"{origin}, line {parser.line}: {mistake}") from None
    if not (steps := parser.script.steps) or not parser.script.columns:
        place = f"{origin}, line {steps[0].line}" if steps else origin
        raise InputError(
            f"{place}: no question is asked. Start with one, such as `has feathers?`, on a line "
            "of its own."
        )
    return parser.script


def require_one_meaning(script: Script, origin: str) -> None:
    """Refuse the lines that may not say what their writer meant."""
    for step in script.steps:
        try:
            phrases.refuse_if_doubtful(step.text)
        except Mistake as mistake:
            raise InputError(f"{origin}, line {step.line}: {mistake}") from None


class _Parser:
    def __init__(self) -> None:
        self.script = Script()
        self.line = 0
        self._open: list[Step] = []  # The latest step, and the questions above it.

    def read(self, text: str, indent: int) -> None:
        """Take one line that is not blank."""
        if self.script.steps:
            self._read_branch(text, indent)
        elif setting := _SETTING.fullmatch(text):
            self._read_setting(setting[1].lower(), setting[2].strip())
        elif _BRANCH.fullmatch(text):
            raise Mistake("a branch has no question above it. Start with one that ends with ?.")
        else:
            self._add(text, indent)

    def close(self, indent: int) -> None:
        """Finish the steps that a line at this indentation cannot belong to."""
        while self._open and self._open[-1].indent >= indent:
            step = self._open.pop()
            if isinstance(step.content, Question) and len(step.branches) < 2:
                self.line, lacking = step.line, "no" if True in step.branches else "yes"
                raise Mistake(f"this question has no `{lacking}:` branch. Indent one under it.")

    def _read_setting(self, name: str, value: str) -> None:
        script = self.script
        if name in script.settings:
            raise Mistake(f"`{name}:` is given twice. Keep one.")
        script.settings.add(name)
        if name == "classes":
            script.classes = dict.fromkeys(phrases.read_labels(value))
        elif name == "spelling":
            if value.lower() != "exact":
                raise Mistake("write `spelling: exact`, or leave the line out.")
        elif name == "target":
            script.target = phrases.read_columns(value)[0][0]
        else:
            for column, levels in phrases.read_columns(value):
                if column in script.columns:
                    raise Mistake(f"the column {column!r} is listed twice. Keep one.")
                script.columns[column] = Usage(
                    "category" if levels else None, dict.fromkeys(levels)
                )

    def _read_branch(self, text: str, indent: int) -> None:
        branch = _BRANCH.fullmatch(text)
        if not branch:
            raise Mistake("after the first question, start each line with `yes:` or `no:`.")
        self.close(indent)
        if not self._open:
            raise Mistake(
                "this branch belongs to no question. Indent it further than its question."
            )
        parent, is_yes = self._open[-1], bool(branch[1])
        if isinstance(parent.content, Answer):
            raise Mistake(
                f"this branch is under line {parent.line}, which is an answer. End that line "
                "with ?, or indent this one less."
            )
        if is_yes in parent.branches:
            raise Mistake(
                f"the question on line {parent.line} already has a `{'yes' if is_yes else 'no'}:` "
                "branch. Check the word and the indentation."
            )
        if branch[2]:
            if parent.if_missing is not None or parent.content.test == "is missing":
                raise Mistake("missing values already have a branch. Remove `or missing`.")
            parent.if_missing = is_yes
        if not branch[3]:
            raise Mistake("this branch is empty. Put its answer or question after the colon.")
        parent.branches[is_yes] = len(self.script.steps)
        self._add(branch[3], indent)

    def _add(self, text: str, indent: int) -> None:
        step = Step(self.line, text, indent, self._read_content(text))
        if isinstance(step.content, Question) and step.content.test == "is missing":
            step.if_missing = True
        self.script.steps.append(step)
        self._open.append(step)

    def _read_content(self, text: str) -> Question | Answer:
        if text.endswith("?"):
            question = phrases.read_question(text[:-1])
            self._note_column(question)
            return question
        answer = phrases.read_answer(text)
        for label in (answer.label, *(label for label, _ in answer.amounts)):
            if "classes" in self.script.settings and label not in self.script.classes:
                raise Mistake(f"{label!r} is not among `classes:`. Mend it, or add it there.")
            self.script.classes[label] = None
        return answer

    def _note_column(self, question: Question) -> None:
        name, columns = question.column, self.script.columns
        if "columns" in self.script.settings and name not in columns:
            raise Mistake(f"{name!r} is not among `columns:`. Mend it, or add it there.")
        if name == self.script.target and "target" in self.script.settings:
            raise Mistake("this asks about the target. Ask about another column.")
        usage, kind = columns.setdefault(name, Usage()), _KINDS.get(question.test, "number")
        if kind and usage.kind not in (None, kind):
            raise Mistake(f"{name!r} is a {kind} here, but a {usage.kind} above. Keep to one.")
        usage.kind, usage.is_asked = kind or usage.kind, True
        usage.levels |= dict.fromkeys(question.levels)
