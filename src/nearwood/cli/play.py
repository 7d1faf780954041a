"""`nearwood play`: the playground."""

import errno
import threading
import webbrowser
from contextlib import suppress
from pathlib import Path

import click

from nearwood.errors import InputError
from nearwood.views.playground.api import Api
from nearwood.views.playground.server import Server


@click.command("play")
@click.argument("file", required=False, type=click.Path(path_type=Path))
@click.option(
    "--port", type=click.IntRange(0, 65535), default=0, metavar="N", help="Default: any free port."
)
@click.option("--no-browser", is_flag=True, help="Only print the address.")
def command(file: Path | None, port: int, no_browser: bool) -> None:
    """Draw points in the browser, and watch the five models learn from them.

    With FILE, start from two of its columns. Nothing leaves this machine.
    """
    own_file = None
    if file is not None:
        from nearwood.views.playground.own_file import OwnFile

        own_file = OwnFile(file)
    try:
        server = Server(Api(own_file), port)
    except OSError as fault:
        cause = "is in use" if fault.errno == errno.EADDRINUSE else f"is closed ({fault.strerror})"
        raise InputError(f"Port {port} {cause}. Choose another, or leave out --port.") from None
    with server, suppress(KeyboardInterrupt):
        click.echo(f"The playground is at {server.link}\nPress Ctrl-C to stop it.")
        if not no_browser:  # Opening some browsers returns only when they close.
            threading.Thread(target=webbrowser.open, args=[server.link], daemon=True).start()
        server.serve_forever()
