"""`nearwood ask`: put the questions of some rules to a person, one by one."""

import sys
from pathlib import Path

import click

from nearwood.errors import InputError
from nearwood.views.plain import printable


@click.command("ask")
@click.argument("rules", type=click.Path(path_type=Path))
def command(rules: Path) -> None:
    """Ask the questions in a RULES file, and print the answer that they lead to.

    Reply yes or no, or give the value that a question is about. An empty reply means unknown.
    """
    from nearwood.workflow.rules import read_rules
    from nearwood.workflow.rules.interview import Interview

    interview = Interview(read_rules(rules))
    while (question := interview.question) is not None:
        click.echo(f"{printable(question)} ", nl=False, err=True)
        reply = sys.stdin.readline()
        if not sys.stdin.isatty():
            click.echo(printable(reply.strip()), err=True)
        if not reply:
            raise InputError("The replies ended before the questions did. Give one on each line.")
        try:
            interview.reply(reply)
        except InputError as fault:
            click.echo(printable(str(fault)), err=True)
    click.echo(printable(str(interview.answer)))
