"""Write docs/commands.md from the commands' own help: python tests/docs/commands_page.py"""

import inspect
from importlib import import_module
from pathlib import Path

import click

from nearwood.cli import main, options

PAGE = Path(__file__).parents[2] / "docs" / "commands.md"
OPENING = f"""\
# The commands

This page is written from the commands' own `--help` by `python tests/docs/commands_page.py`.
`python -m nearwood` is the same as `nearwood`, and `nearwood --version` prints the version.

| Exit status | Means |
|---|---|
| 0 | Done; for `train`, a model was saved |
| {main.FAILED} | Bad input. Standard error has one message, with the cause and the fix |
| {click.UsageError.exit_code} | A wrong command line |
| {main.INTERRUPTED} | Ctrl-C; for `train`, before any model had a score |
| {main.PIPE_CLOSED} | The reader of standard output, such as `head`, closed it |
"""
SHARED = {"Reading a file": options.reading_options, "Choosing columns": options.column_options}


def described(command):
    """Each option's spelling and help."""
    context = click.Context(command)
    return [p.get_help_record(context) for p in command.params if isinstance(p, click.Option)]


def shared(title):
    return described(click.command()(SHARED[title](lambda: None)))


def table(rows):
    lines = [f"| `{spelling}` | {' '.join(words.split())} |" for spelling, words in rows]
    lines = [line.replace("|", "\\|").replace("\\| ", "| ").replace(" \\|", " |") for line in lines]
    return "\n".join(["| Option | Meaning |\n|---|---|", *lines]) + "\n" if rows else ""


def sections(name, command):
    usage = " ".join(["nearwood", name, *command.collect_usage_pieces(click.Context(command))])
    rows = described(command)
    titles = [title for title in SHARED if set(shared(title)) <= set(rows)]
    links = [f"[{title.lower()}](#{title.lower().replace(' ', '-')})" for title in titles]
    yield f"{'###' if ' ' in name else '##'} {name}\n"
    yield f"```text\n{usage}\n```\n"
    yield inspect.cleandoc(command.help) + "\n"
    yield table([row for row in rows if not any(row in shared(title) for title in titles)])
    yield f"It also takes the options for {' and '.join(links)}.\n" if titles else ""
    for inner, subcommand in getattr(command, "commands", {}).items():
        yield from sections(f"{name} {inner}", subcommand)


def page():
    parts = [OPENING]
    for name in main.COMMANDS:
        parts += sections(name, import_module(f"nearwood.cli.{name}").command)
    for title in SHARED:
        parts += [f"## {title}\n", "[Files](files.md) explains the guesses that these override.\n"]
        parts.append(table(shared(title)))
    return "\n".join(filter(None, parts))


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8")
