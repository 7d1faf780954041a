"""Structs: the many arrays and numbers of one job, handed to kernels as a single address.

    work = Struct(X=X, size=0, search=0, scratch=[("keys", n, np.dtype(np.int32))])
    work.search = work.link(search, has_missing=True)
    work.bind(grow)()

    @kernel
    def grow(work):
        work.size = 5               # a number can be read and written
        work.keys[0] = 1            # an array is a pointer
        run(work.search, work)      # another kernel, compiled and cached by itself

    @kernel
    def search(work):
        if work.has_missing: ...    # an option is a constant: the other branch is never compiled

A job with several stages thus compiles the sum of their variants, not the product.
"""

import hashlib
from collections.abc import Callable, Sequence
from functools import cache, partial
from struct import Struct as Packer
from typing import Any, NamedTuple

import numpy as np
from numba import from_dtype, types
from numba.core import cgutils
from numba.core.typing.templates import AttributeTemplate
from numba.extending import (
    NativeValue,
    infer_getattr,
    intrinsic,
    lower_getattr_generic,
    lower_setattr_generic,
    models,
    register_model,
    unbox,
)
from numpy.typing import NDArray

from nearwood.runtime.buffers import CACHE_LINE, aligned_empty
from nearwood.runtime.cpu import CHECKS_BOUNDS
from nearwood.runtime.jit import Compiled
from nearwood.runtime.simd.addresses import Pointer
from nearwood.runtime.simd.vector import I64

_POINTER_WORDS = 3 if CHECKS_BOUNDS else 1
Fields = tuple[tuple[str, Any], ...]

#: A request for aligned arrays: their names, separated by spaces, and each one's length and type.
Buffers = tuple[str, int, np.dtype[Any]]


class Struct:
    """Named C-ordered arrays, ints and floats. Only the numbers can be replaced.

    The struct allocates the `zeroed` and `scratch` arrays, and starts the ints named in `counters`
    and the floats in `measures` at 0. They come in groups because a field costs a microsecond.
    """

    def __init__(
        self,
        *,
        zeroed: Sequence[Buffers] = (),
        scratch: Sequence[Buffers] = (),
        counters: str = "",
        measures: str = "",
        **fields: Any,
    ) -> None:
        words: list[Any] = []
        codes = []
        for value in fields.values():
            if isinstance(value, np.ndarray):
                start = _address(value)
                words += (start, start, start + value.nbytes) if CHECKS_BOUNDS else (start,)
                codes.append(value.dtype.char)
            else:
                words.append(value)
                codes.append("float" if isinstance(value, float) else "int")
        names, lengths, dtypes = zip(*zeroed, *scratch, ("", 0, np.dtype(np.uint8)), strict=True)
        plan = _plan(tuple(fields), tuple(codes), counters, measures, names, dtypes)
        sizes = np.array(lengths).repeat(plan.counts) * plan.itemsizes
        # An odd count of lines keeps like buffers in different sets of the cache.
        offsets = np.concatenate([(0,), ((sizes // CACHE_LINE + 1 | 1) * CACHE_LINE).cumsum()])
        memory = np.frombuffer(plan.packer.pack(*words), np.int64)
        n_zeroed = sum(plan.counts[: len(zeroed)])
        vars(self).update(_fields=fields, _kind=plan.kind, _sizes=sizes, _offsets=offsets)
        self._settle(memory, offsets[n_zeroed])

    def twin(self) -> "Struct":
        """The same arrays, numbers and links, with fresh buffers: what another thread needs."""
        twin = object.__new__(Struct)
        shared = ("_fields", "_kind", "_sizes", "_offsets")
        vars(twin).update((name, vars(self)[name]) for name in shared)
        twin._settle(self._memory, self._zeroed_bytes)
        return twin

    def _settle(self, words: NDArray[np.int64], zeroed_bytes: int) -> None:
        """Copy the words, allocate the buffers, and point the last words at them."""
        memory, arena = words.copy(), aligned_empty(self._offsets.item(-1), np.uint8)
        if CHECKS_BOUNDS:
            arena[:] = 0xFF  # NaN or -1, so that the tests show any use of what was never written.
        arena[:zeroed_bytes] = 0
        pointers = memory[len(memory) - len(self._sizes) * _POINTER_WORDS :]
        pointers[:] = (self._offsets[:-1] + _address(arena)).repeat(_POINTER_WORDS)
        if CHECKS_BOUNDS:
            pointers[2::3] += self._sizes
        vars(self).update(
            _memory=memory, _address=_address(memory), _arena=arena, _zeroed_bytes=zeroed_bytes
        )

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name not in self._kind.members:
            raise AttributeError(name)
        kind, place = self._kind.members[name], self._kind.places[name]
        if not isinstance(kind, Pointer):
            return self._numbers(name).item(place)
        if (value := self._fields.get(name)) is None:
            number = (place - len(self._memory)) // _POINTER_WORDS
            start = self._offsets.item(number - 1)
            value = self._arena[start : start + self._sizes.item(number)].view(kind.dtype.name)
        vars(self)[name] = value
        return value

    def __setattr__(self, name: str, value: float) -> None:
        self._numbers(name)[self._kind.places[name]] = value

    def bind(self, function: Compiled, **options: bool) -> Callable[..., Any]:
        """A kernel with these options, and this struct as its first argument."""
        return partial(function, _Handle(self, _with_options(self._kind, *options.items())))

    def link(self, function: Compiled, **options: bool) -> int:
        """The address, for `run`, of a kernel that takes this struct and then whole numbers."""
        return _entry(function, _with_options(self._kind, *options.items()))

    def _numbers(self, name: str) -> NDArray[Any]:
        kind = self._kind.members[name]
        if isinstance(kind, Pointer):
            raise TypeError(f"{name} is an array, and cannot be replaced")
        return self._memory.view(np.float64) if kind is types.float64 else self._memory


class _Handle:
    """What Numba's dispatcher is shown. It keeps the struct's memory alive."""

    def __init__(self, struct: Struct, kind: "_StructType") -> None:
        self.struct, self.address, self._numba_type_ = struct, struct._address, kind


class _StructType(types.Type):
    def __init__(self, fields: Fields, options: Fields) -> None:
        self.fields, self.options = fields, dict(options)
        self.members, self.places, place = {}, {}, 0
        for name, code in fields:
            number = {"int": types.int64, "float": types.float64}.get(code)
            self.members[name] = number or Pointer(from_dtype(np.dtype(code)))
            self.places[name] = place
            place += 1 if number else _POINTER_WORDS
        digest = hashlib.sha256(repr((fields, options)).encode()).hexdigest()
        super().__init__(f"Struct{digest[:16]}")


_struct_type = cache(_StructType)


class _Plan(NamedTuple):
    """What all structs with the same names and types have in common."""

    kind: _StructType
    packer: Packer  # It writes the given fields, and zeros for the others.
    counts: list[int]  # Of the buffers in each group.
    itemsizes: NDArray[np.int64]  # Of each buffer.


@cache
def _plan(
    names: tuple[str, ...],
    codes: tuple[str, ...],
    counters: str,
    measures: str,
    groups: tuple[str, ...],
    dtypes: tuple[np.dtype[Any], ...],
) -> _Plan:
    numbers = [(n, "int") for n in counters.split()] + [(n, "float") for n in measures.split()]
    buffers = [(n, dtype) for g, dtype in zip(groups, dtypes, strict=True) for n in g.split()]
    fields = *zip(names, codes, strict=True), *numbers, *((n, d.char) for n, d in buffers)
    given = "".join({"int": "q", "float": "d"}.get(code, "q" * _POINTER_WORDS) for code in codes)
    return _Plan(
        _struct_type(fields, ()),
        Packer(f"={given}{8 * (len(numbers) + len(buffers) * _POINTER_WORDS)}x"),
        [len(group.split()) for group in groups],
        np.array([dtype.itemsize for _, dtype in buffers], np.int64),
    )


@cache
def _with_options(kind: _StructType, *options: tuple[str, bool]) -> _StructType:
    return _struct_type(kind.fields, tuple(sorted((name, bool(on)) for name, on in options)))


def _address(array: NDArray[Any]) -> int:
    return array.ctypes.data


@cache
def _entry(function: Any, kind: _StructType) -> int:
    signature = (kind, *[types.int64] * (function.py_func.__code__.co_argcount - 1))
    function.compile(signature)
    compiled = function.overloads[signature]
    if compiled.signature.return_type != types.none:
        raise TypeError(f"{function.__name__} must leave its results in the struct")
    return compiled.library.get_pointer_to_function(compiled.fndesc.llvm_func_name)


@intrinsic
def run(typer: Any, address: Any, struct: Any, *numbers: Any) -> Any:
    """Call the kernel that `Struct.link` gave this address for."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        given = zip(cgutils.unpack_tuple(builder, values[2]), signature.args[2], strict=True)
        arguments = [values[1], *(context.cast(builder, *pair, types.int64) for pair in given)]
        kinds = [struct, *[types.int64] * len(numbers)]
        layout = context.call_conv.get_function_type(types.none, kinds)
        function = builder.inttoptr(values[0], layout.as_pointer())
        status, _ = context.call_conv.call_function(builder, function, types.none, kinds, arguments)
        if CHECKS_BOUNDS:
            with builder.if_then(status.is_error):
                context.call_conv.return_status_propagate(builder, status)

    return types.none(types.int64, struct, types.StarArgTuple.from_types(numbers)), emit


@register_model(_StructType)
class _StructModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: _StructType) -> None:
        super().__init__(manager, kind, I64.as_pointer())


@unbox(_StructType)
def _unbox(kind: _StructType, handle: Any, unboxer: Any) -> Any:
    number = unboxer.pyapi.object_getattr_string(handle, "address")
    address = unboxer.pyapi.long_as_voidptr(number)
    unboxer.pyapi.decref(number)
    return NativeValue(unboxer.builder.bitcast(address, I64.as_pointer()))


@infer_getattr
class _Members(AttributeTemplate):
    key = _StructType

    def generic_resolve(self, kind: _StructType, name: str) -> Any:
        return kind.members.get(name)


def _emit_place(context: Any, builder: Any, kind: _StructType, struct: Any, name: str) -> Any:
    layout = context.get_value_type(kind.members[name])
    return builder.bitcast(builder.gep(struct, [I64(kind.places[name])]), layout.as_pointer())


@lower_getattr_generic(_StructType)
def _read(context: Any, builder: Any, kind: _StructType, struct: Any, name: str) -> Any:
    value = builder.load(_emit_place(context, builder, kind, struct, name))
    if isinstance(kind.members[name], Pointer):  # So it stays in a register across stores.
        value.set_metadata("invariant.load", builder.module.add_metadata([]))
    return value


@lower_setattr_generic(_StructType)
def _write(context: Any, builder: Any, signature: Any, values: Any, name: str) -> None:
    kind, given = signature.args
    if isinstance(kind.members[name], Pointer):
        raise TypeError(f"{name} is an array, and cannot be replaced")
    value = context.cast(builder, values[1], given, kind.members[name])
    builder.store(value, _emit_place(context, builder, kind, values[0], name))
