"""Turns lowered IR into machine code in this process."""

import ctypes
from collections.abc import Callable, Sequence
from functools import cache

import llvmlite.binding as llvm

from kvass.backends.cpu.emitter import emit
from kvass.backends.cpu.mathlib import host_features
from kvass.ir import Function


@cache
def _target() -> llvm.Target:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    return llvm.Target.from_triple(llvm.get_process_triple())


def _machine(level: int) -> llvm.TargetMachine:
    features = [f"{'+' if present else '-'}{name}" for name, present in host_features().items()]
    if host_features().get("avx2"):
        features.append("+fast-gather")  # else a masked gather becomes a branch for each lane
    return _target().create_target_machine(
        llvm.get_host_cpu_name(), ",".join(features), opt=level, jit=True
    )


def _object_code(text: str, level: int) -> bytes:
    machine = _machine(level)
    # A context must outlive its module, which the garbage collector would not see to.
    with llvm.create_context() as context, llvm.parse_assembly(text, context) as module:
        module.triple, module.data_layout = machine.triple, str(machine.target_data)
        if level:
            options = llvm.create_pipeline_tuning_options(level)
            options.loop_vectorization = options.slp_vectorization = False
            with llvm.create_pass_builder(machine, options) as passes:
                passes.getModulePassManager().run(module, passes)
        return bytes(machine.emit_object(module))


def load_module(text: str, *, level: int) -> llvm.ExecutionEngine:
    code = _object_code(text, level)
    engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), _machine(0))
    engine.add_object_file(llvm.ObjectFileRef.from_data(code))
    engine.finalize_object()
    return engine


class NativeCode:
    """Owns the machine code, so it must outlive the functions that it hands out.

    At `level` 0 the code is several times slower to run, and ten times quicker to make.
    """

    def __init__(self, entries: Sequence[Function], *, level: int) -> None:
        self.text = emit(entries)
        self._engine = load_module(self.text, level=level)

    def function(self, entry: Function, *, holds_gil: bool) -> Callable[..., None]:
        prototype = ctypes.PYFUNCTYPE if holds_gil else ctypes.CFUNCTYPE
        address = self._engine.get_function_address(entry.name)
        return prototype(None, *[ctypes.c_int64] * len(entry.params))(address)
