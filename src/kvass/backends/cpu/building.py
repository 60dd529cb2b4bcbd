"""Compiles IR to machine code, with the facts that it takes to run that code."""

from collections.abc import Sequence
from typing import Any

from kvass import passes
from kvass.backends.code import Binary
from kvass.backends.cpu import jit
from kvass.backends.cpu.emitter import emit
from kvass.ir import Function, reachable_ops


def _binary(lowered: passes.Lowered, level: int, **facts: Any) -> Binary:
    ops = reachable_ops(lowered.entries)
    facts |= {
        "maths": sorted({(op.attr, len(op.args)) for op in ops if op.code == "math"}),
        "arities": {entry.name: len(entry.params) for entry in lowered.entries},
        "may_run_long": any(op.code == "cancelled" for op in ops),
        "values": sum(len(op.results) for op in ops),
    }
    return Binary(jit.object_code(emit(lowered.entries), level), facts, lowered.sites)


def _lowered(item: Function, width: int, is_draft: bool) -> passes.Lowered:
    return passes.lower_kernel(
        item, lanes=width, explains=is_draft, has_stack=True, chunks_at_once=64
    )


def kernel(item: Function, width: int, *, is_draft: bool) -> Binary:
    ops, level = reachable_ops([item]), 0 if is_draft else 2 if width == 1 else 1
    has_atomics = any(op.code.startswith("atomic") for op in ops)
    return _binary(_lowered(item, width, is_draft), level, size=len(ops), has_atomics=has_atomics)


def kernel_text(item: Function, width: int, *, is_draft: bool) -> str:
    return emit(_lowered(item, width, is_draft).entries)


def host_code(entries: Sequence[Function], level: int) -> Binary:
    return _binary(passes.lower_host_code(entries), level)
