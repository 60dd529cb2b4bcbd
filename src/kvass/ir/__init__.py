"""One small, structured, typed intermediate representation. It imports nothing else of Kvass."""

from kvass.ir.builder import Builder, Operand, define
from kvass.ir.folding import number, operands
from kvass.ir.nodes import (
    Constant,
    Extern,
    Field,
    Function,
    Label,
    Layout,
    Location,
    Op,
    Trace,
    Value,
    Variable,
    callees,
    constant,
    reachable,
    reachable_ops,
    walk,
)
from kvass.ir.opcodes import OPCODES, Effect
from kvass.ir.printer import show
from kvass.ir.rewrite import Rewriter, clone
from kvass.ir.runtime import Launch, Reason, Worker
from kvass.ir.types import BOOL, F32, F64, I8, I16, I32, I64, INT, REF, U8, U16, U32, U64, Type
from kvass.ir.verifier import verify

__all__ = [
    "BOOL",
    "F32",
    "F64",
    "I8",
    "I16",
    "I32",
    "I64",
    "INT",
    "OPCODES",
    "REF",
    "U8",
    "U16",
    "U32",
    "U64",
    "Builder",
    "Constant",
    "Effect",
    "Extern",
    "Field",
    "Function",
    "Label",
    "Launch",
    "Layout",
    "Location",
    "Op",
    "Operand",
    "Reason",
    "Rewriter",
    "Trace",
    "Type",
    "Value",
    "Variable",
    "Worker",
    "callees",
    "clone",
    "constant",
    "define",
    "number",
    "operands",
    "reachable",
    "reachable_ops",
    "show",
    "verify",
    "walk",
]
