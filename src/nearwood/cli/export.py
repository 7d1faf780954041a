"""`nearwood export`: a saved model in a form that other programs can run."""

from pathlib import Path
from typing import Any

import click

from nearwood.errors import InputError
from nearwood.storage.paths import opening_of, require_a_place
from nearwood.views.plain import printable

# An ONNX file opens with its format's version, and then the name of the program that wrote it.
_OUR_MARK, _MARK_ENDS = b"\x12\x08nearwood", 12


@click.command("export")
@click.argument("model", type=click.Path(path_type=Path))
@click.option(
    "--onnx",
    "out",
    required=True,
    type=click.Path(path_type=Path),
    metavar="FILE",
    help="Write the ONNX model here.",
)
@click.option("--float64", is_flag=True, help="Take numbers as float64 rather than float32.")
def command(model: Path, out: Path, float64: bool) -> None:
    """Write a saved MODEL, with the preparation of its numbers and categories, as ONNX.

    There is an input for each column in use, and the first output is the prediction.
    """
    from nearwood.export import to_onnx
    from nearwood.runtime.files import write_atomically
    from nearwood.storage.model_file import load

    _require_replaceable(out)
    exported = to_onnx(load(model), dtype="float64" if float64 else None)
    with write_atomically(out) as file:
        file.write(exported.SerializeToString())
    lines = [f"Wrote {out}.", f"Inputs: {_listed(exported.graph.input)}"]
    click.echo(
        printable("\n".join([*lines, f"Outputs: {_listed(exported.graph.output)}"])), err=True
    )


def _require_replaceable(out: Path) -> None:
    require_a_place(out, "--onnx")
    opening = opening_of(out, _MARK_ENDS)
    if opening and not opening.endswith(_OUR_MARK):
        raise InputError(
            f"{out} exists and is not an export of nearwood's, so it was left alone. Give --onnx "
            "another name."
        )


def _listed(values: Any) -> str:
    from onnx import TensorProto

    types = [TensorProto.DataType.Name(value.type.tensor_type.elem_type) for value in values]
    return ", ".join(f"{v.name} ({kind.lower()})" for v, kind in zip(values, types, strict=True))
