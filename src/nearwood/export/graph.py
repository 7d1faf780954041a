"""Writing an ONNX graph as arithmetic: each operation on a `Value` adds a node."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import count
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from onnx import AttributeProto, ModelProto, helper, numpy_helper

from nearwood import __version__
from nearwood.errors import InputError

ML = "ai.onnx.ml"
_OPSETS, _IR_VERSION = {"": 18, ML: 3}, 8
_MOST_BYTES = 2_000_000_000  # A protocol buffer holds under 2 GiB.


def refusal(reason: str, fix: str) -> InputError:
    """The error for a model that ONNX cannot reproduce."""
    return InputError(f"Cannot export this model to ONNX: {reason}. {fix}")


def _operator(name: str, reflected: bool = False) -> Callable[["Value", Any], "Value"]:
    def apply(self: "Value", other: Any) -> "Value":
        return self.graph.add(name, *((other, self) if reflected else (self, other)))

    return apply


@dataclass(frozen=True, eq=False)
class Value:
    """A tensor in a graph. Beside it, a Python float is a float64 and an int an int64."""

    graph: "Graph"
    name: str

    __array_ufunc__ = None  # An array on the left defers to these operators.
    __add__, __radd__ = _operator("Add"), _operator("Add", True)
    __sub__, __rsub__ = _operator("Sub"), _operator("Sub", True)
    __mul__, __rmul__ = _operator("Mul"), _operator("Mul", True)
    __truediv__, __rtruediv__ = _operator("Div"), _operator("Div", True)
    __matmul__, __pow__, __and__ = _operator("MatMul"), _operator("Pow"), _operator("And")
    __gt__, __lt__, __ge__ = _operator("Greater"), _operator("Less"), _operator("GreaterOrEqual")
    equals = _operator("Equal")

    def apply(self, operator: str, *others: Any, **attributes: Any) -> "Value":
        """Any operator, with this as its first input."""
        return self.graph.add(operator, self, *others, **attributes)

    def astype(self, dtype: Any = np.float64) -> "Value":
        return self.apply("Cast", to=_tensor_type(dtype))

    def choose(self, if_true: Any, if_false: Any) -> "Value":
        return self.apply("Where", if_true, if_false)

    def fill_missing(self, filler: float) -> "Value":
        return self.apply("IsNaN").choose(filler, self)

    def columns(self, indices: Any) -> "Value":
        """As `array[:, indices]`."""
        return self.apply("Gather", np.asarray(indices, np.int64), axis=1)

    def pick_from(self, table: NDArray[Any]) -> "Value":
        """As `table[self]`."""
        return self.graph.add("Gather", table, self)

    def expand(self, axis: int) -> "Value":
        """With a new axis of length 1."""
        return self.apply("Unsqueeze", [axis])

    def reduce(self, how: str, axis: int, keep: bool = False) -> "Value":
        """`how` is "Sum", "SumSquare", "Min" or "Max"."""
        return self.apply(f"Reduce{how}", [axis], keepdims=int(keep))

    def argmax(self) -> "Value":
        """The first of each row's highest columns."""
        return self.apply("ArgMax", axis=1, keepdims=0)

    def as_shares(self) -> "Value":
        """Each row divided by its sum."""
        return self / self.reduce("Sum", 1, keep=True)


class Output(NamedTuple):
    """A result, with its type and its shape beyond the rows."""

    value: Value
    dtype: Any
    shape: tuple[int, ...] = ()


class Graph:
    """The inputs, constants and nodes of one model."""

    def __init__(self) -> None:
        self._inputs: list[Any] = []
        self._constants: list[Any] = []
        self._nodes: list[Any] = []
        self._names: set[str] = set()
        self._numbers, self._n_bytes = count(), 0

    def inputs(self, types: Mapping[str, Any], width: int = 1) -> dict[str, Value]:
        """Declare the inputs, first of all, so that no other value takes one of their names."""
        self._names.update(types)
        self._inputs = [_described(name, dtype, ("rows", width)) for name, dtype in types.items()]
        return {name: Value(self, name) for name in types}

    def add(self, operator: str, *inputs: Any, **attributes: Any) -> Value:
        """A node with one output. An input that is not a Value becomes a constant."""
        return self.add_many(operator, inputs, 1, **attributes)[0]

    def add_many(
        self, operator: str, inputs: Sequence[Any], n_outputs: int, **attributes: Any
    ) -> list[Value]:
        """A node with several outputs."""
        sources = [self._as_value(source).name for source in inputs]
        names = [self._new_name(operator) for _ in range(n_outputs)]
        node = helper.make_node(operator, sources, names, domain=attributes.pop("domain", None))
        node.attribute.extend(_attribute(*pair) for pair in sorted(attributes.items()))
        self._nodes.append(node)
        return [Value(self, name) for name in names]

    def join(self, blocks: Sequence[Any]) -> Value:
        """Some tables, side by side."""
        return self.add("Concat", *blocks, axis=1)

    def for_each_row(
        self, rows: Value, body: Callable[[Value], Sequence[Output]], width: int
    ) -> list[Value]:
        """Stack the outputs of `body` on each float64 row, which needs memory for one row only."""
        outer, self._nodes, row = self._nodes, [], Value(self, self._new_name("row"))
        outputs = [_described(value.name, *form) for value, *form in body(row)]
        inputs = [_described(row.name, np.float64, (width,))]
        loop, self._nodes = helper.make_graph(self._nodes, "each_row", inputs, outputs), outer
        return self.add_many("Scan", [rows], len(outputs), body=loop, num_scan_inputs=1)

    def reserve(self, n_bytes: int) -> None:
        """Count bytes that the model will hold."""
        self.require_room(n_bytes)
        self._n_bytes += n_bytes

    def require_room(self, n_bytes: int) -> None:
        """Refuse, before they are built, bytes that no file could hold."""
        if self._n_bytes + n_bytes > _MOST_BYTES:
            raise refusal("it would pass the format's limit of 2 GB", "Fit a smaller model.")

    def finish(self, outputs: Mapping[str, Output], classes: NDArray[Any] | None) -> ModelProto:
        """The model. Its metadata lists the `classes`, in the order of the probabilities."""
        described = []
        for name, (value, dtype, shape) in outputs.items():
            while name in self._names:
                name += "_"
            self._nodes.append(helper.make_node("Identity", [value.name], [name]))
            described.append(_described(name, dtype, ("rows", *shape)))
        model = helper.make_model(
            helper.make_graph(self._nodes, "nearwood", self._inputs, described, self._constants),
            opset_imports=[helper.make_opsetid(*opset) for opset in _OPSETS.items()],
            ir_version=_IR_VERSION,
            producer_name="nearwood",
            producer_version=__version__,
        )
        if classes is not None:
            helper.set_model_props(model, {"classes": json.dumps(classes.tolist())})
        return model

    def _as_value(self, source: Any) -> Value:
        if isinstance(source, Value):
            return source
        array, name = np.asarray(source), self._new_name("constant")
        self.reserve(array.nbytes)
        self._constants.append(numpy_helper.from_array(array, name))
        return Value(self, name)

    def _new_name(self, stem: str) -> str:
        names = (f"{stem}_{number}" for number in self._numbers)
        return next(name for name in names if name not in self._names)


def _attribute(name: str, value: Any) -> AttributeProto:
    """onnx's helper tests each item of a list, which would be most of a forest's time."""
    if not isinstance(value, np.ndarray):
        return helper.make_attribute(name, value)
    if name.endswith("_as_tensor"):
        return helper.make_attribute(name, numpy_helper.from_array(value))
    if value.dtype == object:
        return AttributeProto(name=name, type=AttributeProto.STRINGS, strings=value.tolist())
    return AttributeProto(name=name, type=AttributeProto.INTS, ints=value.tolist())


def _tensor_type(dtype: Any) -> int:
    return helper.np_dtype_to_tensor_dtype(np.dtype(dtype))


def _described(name: str, dtype: Any, shape: Sequence[int | str]) -> Any:
    return helper.make_tensor_value_info(name, _tensor_type(dtype), shape)
