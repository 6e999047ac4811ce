"""A quicker way through numba's compiler, and the only module that relies on its insides.

Left alone, numba optimises each function and makes machine code of it, and then does both again
inside each of its callers. Here a subroutine is only translated. The kernel that it ends up in is
optimised once, as a whole.
"""

# numba's insides have no types.
# mypy: allow-untyped-calls, disable-error-code="assignment, method-assign, misc"

import gc
import inspect
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any, Literal

import llvmlite.binding as llvm
import numba
from numba.core import cgutils, codegen, compiler, registry, typed_passes, types, untyped_passes
from numba.core.typing import templates
from numba.extending import intrinsic, lower_builtin

# numpy's error model drops the test for a zero divisor, which stops loops from vectorising.
OPTIONS: dict[str, Any] = {
    "nogil": True,
    "error_model": "numpy",
    "fastmath": {"contract", "reassoc", "arcp", "nsz", "nnan"},
    "no_cfunc_wrapper": True,
}

Inlining = Literal["alwaysinline", "noinline"]


class _SharedFlags(compiler.Flags):
    """All equal, since numba compiles its own `min` or `empty` anew for flags that differ."""

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _SharedFlags)

    def __hash__(self) -> int:
        return 0


class _KernelCode(codegen.JITCodeLibrary):
    """A kernel, with all that it calls."""

    def _optimize_functions(self, module: Any) -> None:
        """Only tidy what has just been translated."""
        module.data_layout = self._codegen._data_layout
        passes = llvm.create_new_module_pass_manager()
        passes.add_sroa_pass()
        passes.add_instruction_combine_pass()
        passes.add_simplify_cfg_pass()
        passes.add_refprune_pass()
        passes.run(module, self._builder())

    def _optimize_final_module(self) -> None:
        module = self._final_module
        for function in module.functions:
            if function.linkage == llvm.Linkage.linkonce_odr:
                # So it may be changed or dropped. An "internal" one would be linked to others, too.
                function.linkage = llvm.Linkage.private
        builder = self._builder()
        passes = builder.getModulePassManager()
        passes.add_refprune_pass()
        # No two threads share a count of references: each call wraps its NumPy arrays afresh. That
        # would not hold for numba's typed lists and dicts, so kernels are never given those.
        passes.add_lower_atomic_pass()
        passes.run(module, builder)

    def _builder(self) -> Any:
        options = llvm.create_pipeline_tuning_options(speed_level=2)
        # Most loops are a row or an outline long, and would not fill several vectors at once.
        options.loop_vectorization, options.loop_interleaving = True, False
        return llvm.create_pass_builder(self._codegen._tm, options)


class _SubroutineCode(_KernelCode):
    """Is linked into kernels as it is, and never run on its own."""

    def __init__(self, generator: Any, name: str, inlining: Inlining) -> None:
        super().__init__(generator, name)
        self._inlining = inlining

    def add_ir_module(self, module: Any) -> None:
        # Once the module is parsed, older llvmlite would put the attribute on the result.
        for function in module.functions:
            if not function.is_declaration and not function.linkage:
                function.attributes.add(self._inlining)
        super().add_ir_module(module)

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


class KernelCompiler(compiler.Compiler):
    def define_pipelines(self) -> Any:
        (pipeline,) = super().define_pipelines()
        # These look for closures and array expressions, which kernels do without.
        idle = untyped_passes.InlineClosureLikes, typed_passes.NopythonRewrites
        pipeline.passes = [step for step in pipeline.passes if step[0] not in idle]
        return [pipeline]

    def compile_extra(self, function: Any) -> Any:
        state = self.state
        state.flags = _SharedFlags(state.flags)
        if state.library is None:
            state.library = _KernelCode(state.targetctx.codegen(), function.__qualname__)
            state.library.enable_object_caching()
        with _in_haste():
            return super().compile_extra(function)


@contextmanager
def _in_haste() -> Iterator[None]:
    """Spare numba two chores while it compiles a kernel, and so holds its compiler's lock."""
    if "get_call_type" in vars(types.Function):
        # This is a subroutine of one.
        yield
        return
    # It would try dozens of templates, several times, for every `+` and `[]`.
    resolve = types.Function.get_call_type
    remembered = cache(lambda own, context, arguments: resolve(own, context, arguments, {}))
    types.Function.get_call_type = lambda own, context, arguments, keywords: (
        resolve(own, context, arguments, keywords)
        if keywords
        else remembered(own, context, tuple(arguments))
    )
    # Compiling makes millions of objects that last, and looking through them frees little.
    was_collecting = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        del types.Function.get_call_type
        if was_collecting:
            gc.enable()


def offer_to_kernels(name: Any, function: Callable[..., Any], inlining: Inlining) -> None:
    """Make a call of `name` in compiled code a call of `function`."""

    @cache
    def translated(arguments: tuple[Any, ...]) -> Any:
        return _translate(function, arguments, inlining)

    class Typing(templates.AbstractTemplate):
        key = name

        def generic(self, arguments: Any, keywords: Any) -> Any:
            parameters = inspect.signature(function)
            given = parameters.bind(*arguments, **keywords).arguments
            # Without `unliteral`, each constant that is passed would get a copy of its own.
            kinds = tuple(
                types.unliteral(given[own.name]) if own.name in given else numba.typeof(own.default)
                for own in parameters.parameters.values()
            )
            return translated(kinds).signature.replace(pysig=parameters)

    def call(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        result = translated(signature.args)
        context.add_linking_libs([result.library])
        return context.call_internal(builder, result.fndesc, signature, values)

    templates.infer_global(name, types.Function(Typing))
    lower_builtin(name, types.VarArg(types.Any))(call)


def _translate(function: Callable[..., Any], arguments: tuple[Any, ...], inlining: Inlining) -> Any:
    target, flags = registry.cpu_target, compiler.Flags()
    target.options.parse_as_flags(flags, {**OPTIONS, "nopython": True, "no_cpython_wrapper": True})
    flags.no_compile = True
    # Counting references to its arguments would stop the caller's loop from vectorising.
    flags.nrt = inlining == "noinline"
    contexts = target.typing_context, target.target_context
    code = _SubroutineCode(target.target_context.codegen(), function.__qualname__, inlining)
    return KernelCompiler(*contexts, code, arguments, None, flags, {}).compile_extra(function)


def _on_stack(_context: Any, count: Any, dtype: Any) -> Any:
    if not isinstance(count, types.IntegerLiteral):
        return None

    def emit(context: Any, builder: Any, _signature: Any, _values: Any) -> Any:
        return cgutils.alloca_once(builder, context.get_data_type(dtype.dtype), count.literal_value)

    return types.CPointer(dtype.dtype)(count, dtype), emit


#: In a kernel, room for a constant count of a type, until it returns. It is indexed like an array.
on_stack: Callable[[int, type], Any] = intrinsic(prefer_literal=True)(_on_stack)
