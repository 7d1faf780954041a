"""Run an unchanged scikit-learn program on nearwood's estimators.

usage: python -m nearwood.accelerate SCRIPT [ARGS]
       python -m nearwood.accelerate -m MODULE [ARGS]
"""

import runpy
import sys
from collections.abc import Sequence
from pathlib import Path

_MISUSED = 2  # As Python itself exits.


def main(arguments: Sequence[str]) -> int:
    """Run a script or a module as Python would, once scikit-learn is patched."""
    match arguments:
        case ["-h" | "--help", *_]:
            print(__doc__, end="")
        case ["-m", module, *rest]:
            _prepare([module, *rest])
            runpy.run_module(module, run_name="__main__", alter_sys=True)
        case [script, *rest] if Path(script).exists():
            _prepare([script, *rest])
            if not sys.flags.safe_path:  # Its own folder, in place of the current one.
                sys.path[0] = str(Path(script).resolve().parent)
            runpy.run_path(script, run_name="__main__")
        case _:
            fault = f"There is no script {arguments[0]!r}." if arguments else "Name a script."
            print(f"nearwood: {fault}\n{__doc__}", end="", file=sys.stderr)
            return _MISUSED
    return 0


def _prepare(arguments: list[str]) -> None:
    from nearwood.estimators.convert.patching import patch_sklearn

    patch_sklearn()
    sys.argv = arguments


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
