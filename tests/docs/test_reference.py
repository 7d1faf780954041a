"""The reference pages say what the code has: no more, and no less."""

import inspect
import re
import types
import typing
from dataclasses import fields
from importlib import import_module
from pathlib import Path

import numpy as np
import pytest
from numpy.typing import NDArray

import nearwood
from nearwood.algorithms.records import Record
from nearwood.storage.kinds import HOMES, class_of
from nearwood.storage.model_file import FORMAT_VERSION
from tests.docs import commands_page

DOCS = Path(__file__).parents[2] / "docs"
MODULES = ["nearwood", *(f"nearwood.{name}" for name in nearwood._SUBMODULES)]


def sections(page, marks):
    """The text under each heading of this depth, by its title."""
    _, *parts = re.split(rf"^{marks} (.*)\n", (DOCS / page).read_text("utf-8"), flags=re.MULTILINE)
    return dict(zip(parts[::2], parts[1::2], strict=True))


def rows(text):
    return [line[2:].split(" | ") for line in text.splitlines() if line.startswith("| `")]


def spelled_call(name, value):
    """A function, or a textbook class, with its parameters; any other name alone."""
    if not (inspect.isfunction(value) or hasattr(value, "predict_batch")):
        return name
    parameters = [
        p.replace(annotation=p.empty) for p in inspect.signature(value).parameters.values()
    ]
    return name + re.sub(r"<function (\w+) at \w+>", r"\1", str(inspect.Signature(parameters)))


def spelled_type(hint):
    origin, arguments = typing.get_origin(hint), typing.get_args(hint)
    if origin in (types.UnionType, typing.Union):
        return " or ".join(map(spelled_type, arguments))
    if origin is typing.Literal:
        return " or ".join(f'"{value}"' for value in arguments)
    if origin in (np.ndarray, NDArray):
        element = typing.get_args(arguments[-1])[0] if origin is np.ndarray else arguments[0]
        return element.__name__.replace("signedinteger", "int") + "[]"
    if origin in (tuple, dict):
        inner = spelled_type(arguments[origin is dict])
        return f"{origin.__name__} of {f'({inner})' if ' or ' in inner else inner}"
    names = {class_of(kind): kind for kind in HOMES} | {type(None): "null", Record: "record"}
    return names.get(hint, hint.__name__.lower())


@pytest.mark.parametrize("module_name", MODULES)
def test_the_api_page_has_every_public_name_with_its_parameters(module_name):
    module = import_module(module_name)
    text = sections("api.md", "##")[module_name].partition("### What they return")[0]
    listed = [entry for row in rows(text) for entry in re.findall("`(.*?)`", row[0])]
    assert sorted(listed) == sorted(spelled_call(n, getattr(module, n)) for n in module.__all__)


def test_the_commands_page_is_their_help():
    written = commands_page.PAGE.read_text("utf-8")
    assert written == commands_page.page(), "Run: python tests/docs/commands_page.py"


def test_the_format_page_has_every_record_with_its_fields_and_their_types():
    listed = {
        kind: [(name.strip("`"), spelling) for name, spelling, _ in rows(text)]
        for kind, text in sections("model-format.md", "###").items()
    }
    hints = {kind: typing.get_type_hints(class_of(kind)) for kind in HOMES}
    assert listed == {
        kind: [(f.name, spelled_type(hints[kind][f.name])) for f in fields(class_of(kind))]
        for kind in HOMES
    }
    assert f'"format": {FORMAT_VERSION}' in (DOCS / "model-format.md").read_text("utf-8")
