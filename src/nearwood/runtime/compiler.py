"""Numba's compiler, less the steps that kernels do not need. It takes half the time.

Kernels hold no Python objects, closures or array expressions, so the passes for those are left
out. Numba also optimises every function and turns it into machine code, and then does both again
inside each caller; here only a kernel is optimised, once, with all that it calls.
"""

import gc
from collections.abc import Iterator
from contextlib import contextmanager
from types import SimpleNamespace
from typing import Any, ClassVar

from numba import types
from numba.core import ir, typed_passes, untyped_passes
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import CompilerBase
from numba.core.compiler_machinery import FunctionPass, PassManager, register_pass
from numba.core.lowering import Lower


@register_pass(mutates_CFG=False, analysis_only=False)
class _InsertOptions(FunctionPass):
    """Turn `struct.option` into a constant, so that the branch that it rules out is dropped."""

    _name = "nearwood_insert_options"

    def __init__(self) -> None:
        super().__init__()

    def run_pass(self, state: Any) -> bool:
        arguments = zip(state.func_ir.arg_names, state.args, strict=True)
        options = {name: getattr(kind, "options", {}) for name, kind in arguments}
        for block in state.func_ir.blocks.values():
            for assignment in block.find_insts(ir.Assign):
                read = assignment.value
                is_attribute = isinstance(read, ir.Expr) and read.op == "getattr"
                if is_attribute and read.attr in options.get(read.value.name, ()):
                    assignment.value = ir.Const(options[read.value.name][read.attr], read.loc)
                    definitions = state.func_ir._definitions[assignment.target.name]
                    definitions[definitions.index(read)] = assignment.value
        return True


class _Lower(Lower):
    def lower_binop(self, result_type: Any, expression: Any, operator: Any) -> Any:
        """As Numba's, but with the remembered type of the operation."""
        if expression.static_rhs is not ir.UNDEFINED:  # A constant power.
            return super().lower_binop(result_type, expression, operator)
        context, typed = self.context, self.fndesc.calltypes[expression]
        typing = _RememberedTypes(context.typing_context)
        function = typing.resolve_value_type(operator)
        emit = context.get_function(
            function, typing.resolve_function_type(function, typed.args, {})
        )
        operands = zip((expression.lhs, expression.rhs), typed.args, strict=True)
        result = emit(self.builder, [self._cast_var(*operand) for operand in operands])
        return context.cast(self.builder, result, typed.return_type, result_type)

    def lower_function_body(self) -> Any:
        """Also tell LLVM not to unroll loops of unknown length.

        Ours are vectors already, and often short, so the extra branches only mispredict.
        """
        entry = super().lower_function_body()
        advice = self.module.add_metadata(["llvm.loop.unroll.runtime.disable"])
        graph = self.func_ir.variable_lifetime.cfg
        for header in graph.loops():
            name = self.module.add_metadata([f"{self.fndesc.unique_name}:{header}"])
            name.operands = name, advice  # LLVM knows a loop by a node that refers to itself.
            for block in self.function.blocks:
                if block.is_terminated and self.blkmap[header] in block.terminator.operands:
                    block.terminator.set_metadata("llvm.loop", name)
        return entry


@register_pass(mutates_CFG=True, analysis_only=False)
class _Lowering(typed_passes.NativeLowering):
    _name = "nearwood_lowering"
    lowering_class = _Lower


_PASSES = (
    untyped_passes.TranslateByteCode,
    untyped_passes.FixupArgs,
    _InsertOptions,
    untyped_passes.RewriteSemanticConstants,
    untyped_passes.GenericRewrites,
    untyped_passes.DeadBranchPrune,
    untyped_passes.ReconstructSSA,
    untyped_passes.DeadBranchPrune,
    typed_passes.NopythonTypeInference,
    typed_passes.PreLowerStripPhis,
    _Lowering,
    typed_passes.NoPythonBackend,
)


class _Library(JITCodeLibrary):
    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout

    def _optimize_final_module(self) -> None:
        """Numba's first round only prepares for pruning reference counts, and there are none."""
        passes, builder = self._codegen._module_pass_manager()
        passes.run(self._final_module, builder)


class _Unassembled(_Library):
    """A library that stays as LLVM instructions."""

    # The environment holds Python objects, which kernels never touch.
    codegen = SimpleNamespace(set_env=lambda name, environment: None)

    def get_pointer_to_function(self, name: str) -> int:
        self._ensure_finalized()
        return 0

    def _optimize_final_module(self) -> None:
        """The kernel that links it optimises the whole."""

    def _finalize_final_module(self) -> None:
        self._finalize_dynamic_globals()
        self._finalized = True


class _RememberedTypes:
    """A typing context that works out the type of each call of a built-in only once."""

    _known: ClassVar[dict[Any, Any]] = {}

    def __init__(self, context: Any) -> None:
        self._context = context

    def __getattr__(self, name: str) -> Any:
        return getattr(self._context, name)

    def resolve_function_type(self, function: Any, arguments: Any, keywords: Any) -> Any:
        if keywords or not isinstance(function, types.Function):
            return self._context.resolve_function_type(function, arguments, keywords)
        key = function, tuple(arguments)
        if key not in self._known:
            self._known[key] = self._context.resolve_function_type(function, arguments, keywords)
        return self._known[key]


class KernelCompiler(CompilerBase):
    """For functions that Python calls."""

    library_class = _Library

    def __init__(self, typing: Any, target: Any, _: Any, *others: Any) -> None:
        library = self.library_class(target.codegen(), "kernel")
        library.enable_object_caching()
        super().__init__(_RememberedTypes(typing), target, library, *others)

    def define_pipelines(self) -> list[PassManager]:
        manager = PassManager("nopython")
        for step in _PASSES:
            manager.add_pass(step)
        manager.finalize()
        return [manager]


class HelperCompiler(KernelCompiler):
    """For functions that only kernels call."""

    library_class = _Unassembled


@contextmanager
def collector_paused() -> Iterator[None]:
    """The compiler makes millions of objects, and looking among them for cycles costs a tenth."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()
