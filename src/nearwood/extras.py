"""Optional parts of nearwood, whose dependencies are installed as extras."""

from collections.abc import Iterator
from contextlib import contextmanager

from nearwood.errors import InputError


class MissingExtraError(InputError, ImportError):
    """An optional dependency that is not installed; callers may catch it as either base."""


@contextmanager
def needs_extra(extra: str, purpose: str) -> Iterator[None]:
    """Around the imports of an extra: if one is missing, say how to install it."""
    try:
        yield
    except ModuleNotFoundError as error:
        package = (error.name or extra).partition(".")[0]
        raise MissingExtraError(
            f"{purpose} needs the package {package!r}, which is not installed. In your clone of "
            f'nearwood, run: pip install ".[{extra}]"'
        ) from error
