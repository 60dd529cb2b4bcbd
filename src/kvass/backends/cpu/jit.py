"""Loads machine code into this process."""

import ctypes
import os
from collections.abc import Callable
from functools import cache

import llvmlite.binding as llvm

from kvass.backends.code import Binary
from kvass.backends.cpu import mathlib


@cache
def _target() -> llvm.Target:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    return llvm.Target.from_triple(llvm.get_process_triple())


@cache
def _features() -> str:
    features = [f"{'+' if has else '-'}{name}" for name, has in mathlib.host_features().items()]
    if mathlib.host_features().get("avx2"):
        features.append("+fast-gather")  # else a masked gather becomes a branch for each lane
    return ",".join(sorted(features))


@cache
def fingerprint() -> str:
    """Machine code runs wherever this is the same. The C library decides the maths routines."""
    is_glibc = "CS_GNU_LIBC_VERSION" in getattr(os, "confstr_names", ())
    library = os.confstr("CS_GNU_LIBC_VERSION") if is_glibc else None
    processor = llvm.get_process_triple(), llvm.get_host_cpu_name(), _features()
    return f"{'; '.join(processor)}; LLVM {llvm.llvm_version_info}; {library}"


def _machine(level: int) -> llvm.TargetMachine:
    return _target().create_target_machine(
        llvm.get_host_cpu_name(), _features(), opt=level, jit=True
    )


def object_code(text: str, level: int) -> bytes:
    """At `level` 0 the code is several times slower to run, and ten times quicker to make."""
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


def _engine(code: bytes) -> llvm.ExecutionEngine:
    engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), _machine(0))
    engine.add_object_file(llvm.ObjectFileRef.from_data(code))
    engine.finalize_object()
    return engine


def load_module(text: str, *, level: int) -> llvm.ExecutionEngine:
    return _engine(object_code(text, level))


class NativeCode:
    """Owns the machine code, so it must outlive the functions that it hands out."""

    def __init__(self, binary: Binary) -> None:
        for name, arity in binary.facts["maths"]:
            mathlib.routine(name, arity)
        self._engine, self._arities = _engine(binary.code), binary.facts["arities"]

    def function(self, name: str, *, holds_gil: bool) -> Callable[..., None]:
        prototype = ctypes.PYFUNCTYPE if holds_gil else ctypes.CFUNCTYPE
        address = self._engine.get_function_address(name)
        return prototype(None, *[ctypes.c_int64] * self._arities[name])(address)
