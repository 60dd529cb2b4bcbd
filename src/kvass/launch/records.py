"""A program as data that JSON can hold, for the cache and for saved modules."""

import dataclasses
import json
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from kvass.backends.base import Device
from kvass.backends.code import Code, Shelf
from kvass.ir import Function, serial
from kvass.launch.program import Entry, Program, Sharing, Types
from kvass.live.getters import Guard
from kvass.live.protocol import Failure, Signature
from kvass.store import terms
from kvass.store.packing import as_json

_KEPT_APART = ("device", "code", "guards", "entries")


def _fields(record: Any) -> dict[str, Any]:
    kept = (each.name for each in dataclasses.fields(record) if each.init)
    return {name: getattr(record, name) for name in kept if name not in _KEPT_APART}


def _as_tuple(value: Any) -> Any:
    return tuple(value) if isinstance(value, tuple) else value


def describe(program: Program, writer: terms.Writer) -> dict[str, Any]:
    """All but its code and its guards."""
    fields = _fields(program) | {
        "failures": {reason: tuple(each) for reason, each in program.failures.items()},
        "origins": [tuple(map(tuple, trace)) for trace in program.origins],
    }
    described, *entries = (
        {name: writer.term(_as_tuple(value)) for name, value in each.items()}
        for each in (fields, *map(_fields, program.entries))
    )
    return described | {"entries": entries}


def restore(
    description: Mapping[str, Any],
    reader: terms.Reader,
    device: Device,
    code: dict[str, Code],
    guards: list[Guard],
) -> Program:
    fields, *entries = (
        {name: reader.value(term) for name, term in each.items() if name not in _KEPT_APART}
        for each in (description, *description["entries"])
    )
    reader.finish()
    for entry in entries:
        entry["signature"], entry["types"] = Signature(*entry["signature"]), Types(*entry["types"])
        entry["sharing"] = entry["sharing"] and Sharing(*entry["sharing"])
    fields["failures"] = {reason: Failure(*each) for reason, each in fields["failures"].items()}
    fields["origins"] = list(map(serial.trace_from, fields["origins"]))
    return Program(device, code, guards, [Entry(**entry) for entry in entries], **fields)


def dump_code(code: Code) -> bytes:
    return as_json(serial.dump(code.entries))


def load_code(read: Callable[[], bytes], shelf: Shelf) -> Code:
    return Code(partial(_functions, read), shelf)


def _functions(read: Callable[[], bytes]) -> list[Function]:
    return serial.load(json.loads(read()))
