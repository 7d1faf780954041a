"""Structs: the many arrays and numbers of one job, handed to kernels as a single address.

    work = Struct(keys=Buffer(n, np.int32), X=X, size=0)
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
from collections.abc import Callable
from functools import cache, partial
from typing import Any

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
from numpy.typing import DTypeLike, NDArray

from nearwood.runtime.buffers import CACHE_LINE, aligned_zeros
from nearwood.runtime.cpu import CHECKS_BOUNDS
from nearwood.runtime.jit import Compiled
from nearwood.runtime.simd.addresses import Pointer
from nearwood.runtime.simd.vector import I64

_POINTER_WORDS = 3 if CHECKS_BOUNDS else 1
Fields = tuple[tuple[str, Any], ...]


class Buffer:
    """A request for zeroed, aligned memory. Fields that are given one Buffer share it."""

    __slots__ = ("dtype", "length")

    def __init__(self, length: int, dtype: DTypeLike) -> None:
        self.length, self.dtype = length, np.dtype(dtype)


class Struct:
    """Named C-ordered arrays, Buffers, ints and floats. Only the numbers can be replaced."""

    def __init__(self, **fields: Any) -> None:
        offsets: dict[Buffer, int] = {}
        words: list[Any] = []
        size, kinds, floats, in_arena = 0, [], {}, []
        for name, value in fields.items():
            if type(value) is Buffer:
                start, length = offsets.setdefault(value, size), value.length * value.dtype.itemsize
                if start == size:  # An odd count of lines keeps like buffers in different sets.
                    size += (length // CACHE_LINE + 1 | 1) * CACHE_LINE
                in_arena.append(len(words))
            elif isinstance(value, np.ndarray):
                start, length = _address(value), value.nbytes
            else:
                if isinstance(value, float):
                    floats[len(words)] = value
                kinds.append((name, "float" if isinstance(value, float) else "int"))
                words.append(0 if isinstance(value, float) else value)
                continue
            kinds.append((name, value.dtype.char))
            words += (start, start, start + length)[:_POINTER_WORDS]
        memory = np.array(words, np.int64)
        memory.view(np.float64)[list(floats)] = list(floats.values())
        self._settle(memory, 0, size, np.add.outer(np.array(in_arena, int), range(_POINTER_WORDS)))
        vars(self).update(_fields=fields, _offsets=offsets, _kind=_struct_type(tuple(kinds), ()))

    def twin(self) -> "Struct":
        """The same arrays, numbers and links, with fresh Buffers: what another thread needs."""
        twin = object.__new__(Struct)
        twin._settle(self._memory.copy(), self._base, len(self._arena), self._in_arena)
        vars(twin).update(_fields=self._fields, _offsets=self._offsets, _kind=self._kind)
        return twin

    def _settle(self, memory: NDArray, old_base: int, size: int, in_arena: NDArray) -> None:
        """Allocate the Buffers, and point the words `in_arena` at them."""
        arena = aligned_zeros(size, np.uint8)
        base = _address(arena)
        memory[in_arena] += base - old_base
        vars(self).update(_memory=memory, _address=_address(memory))
        vars(self).update(_arena=arena, _base=base, _in_arena=in_arena)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name not in self._fields:
            raise AttributeError(name)
        value = self._fields[name]
        if type(value) is Buffer:
            value = np.ndarray(value.length, value.dtype, self._arena, self._offsets[value])
        elif not isinstance(value, np.ndarray):
            return self._numbers(name).item(self._kind.places[name])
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
