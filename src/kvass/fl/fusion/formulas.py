"""An instruction's function for one choice of types, which any number of kernels may copy.

Planning a picture takes only a few facts about it. For FL's own functions these are cached, and the
IR is made when a kernel has to be built. A user's is lowered in each process, and known by its IR.
"""

from collections.abc import Callable, Sequence
from functools import cached_property
from types import FunctionType
from typing import Any, NamedTuple

import numpy as np

from kvass import ir
from kvass.backends.code import Binary
from kvass.fl.fusion.shelves import KeyedShelf
from kvass.ir import serial
from kvass.live.getters import Guard
from kvass.store.cache import digest
from kvass.store.packing import as_json

_ROUNDS_OF_A_LOOP = 4


class Record(NamedTuple):
    """The type of a parameter that is a named tuple."""

    cls: type
    members: tuple[ir.Type, ...]


Parameters = tuple[ir.Type | Record, ...]


class Lowered(NamedTuple):
    function: ir.Function
    guards: Sequence[Guard]
    failures: dict[Any, str]


class Formula:
    """A function from some numbers to a byte, or to a float that another formula will use."""

    def __init__(
        self, function: Callable[..., Any], parameters: Parameters, is_float: bool
    ) -> None:
        self.name, self._source = function.__name__, (function, parameters, is_float)
        self.guards: Sequence[Guard] = ()
        self.failures: dict[Any, str] = {}
        """The name of the exception, for each place that can raise one."""
        try:
            self._key = digest(_spelling(function), parameters, is_float)
        except _Foreign:
            facts = self._know_by_ir()
        else:
            facts = self._recall()
        self.type = ir.F32 if facts["gives_float"] else ir.U8
        self.size: int = facts["size"]
        self.cost: int = facts["cost"]

    def __repr__(self) -> str:
        """Equal in two processes only if the IR is, so that a recipe's `repr` can be its key."""
        return f"<formula {self._key}>"

    @cached_property
    def lowered(self) -> Lowered:
        from kvass.fl.fusion.lowering import lower

        return lower(*self._source)

    def _recall(self) -> dict[str, Any]:
        shelf = KeyedShelf(self._key)
        if found := shelf.get("facts"):
            return found.facts
        if self.lowered.failures:  # their traces name files, which differ between installations
            return self._know_by_ir()
        facts = _facts(self.lowered.function)
        shelf.put("facts", Binary(b"", facts, []))
        return facts

    def _know_by_ir(self) -> dict[str, Any]:
        function, self.guards, self.failures = self.lowered
        self._key = digest(as_json(serial.dump([function])))
        return _facts(function)


def _facts(function: ir.Function) -> dict[str, Any]:
    ops = ir.reachable_ops([function])
    rounds = _ROUNDS_OF_A_LOOP if any(op.code == "loop" for op in ops) else 1
    return {
        "gives_float": function.exit.params[0].type is ir.F32,
        "size": len(ops),
        "cost": rounds * sum(ir.OPCODES[op.code].cost for op in ops),
    }


class _Foreign(Exception):
    """It may change without a change to Kvass."""


def _spelling(live: Any) -> Any:
    """Tells one of FL's own functions, with all that it closes over, from every other."""
    if isinstance(live, FunctionType) and live.__globals__.get("__name__", "")[:9] == "kvass.fl.":
        code, cells = live.__code__, tuple(each.cell_contents for each in live.__closure__ or ())
        place = live.__globals__["__name__"], code.co_qualname, code.co_firstlineno
        # Lambdas may share a line.
        body = (code.co_code, code.co_names, code.co_consts) if code.co_name == "<lambda>" else ()
        return place, _spelling((body, cells, live.__defaults__))
    if type(live) is tuple:
        return tuple(map(_spelling, live))
    if isinstance(live, int | float | str | bytes | np.number | None):
        return type(live).__name__, live
    raise _Foreign


_formulas: dict[tuple[Callable[..., Any], Parameters, bool], Formula] = {}
_forgotten = 0


def formula(
    function: Callable[..., Any], parameters: Parameters, is_float: bool = False
) -> Formula:
    """`is_float` is the script's precision."""
    key = function, parameters, is_float
    return _formulas.get(key) or _formulas.setdefault(key, Formula(*key))


def forget_all() -> None:
    global _forgotten
    _formulas.clear()
    _forgotten += 1


def forget_stale() -> int:
    """Drops the formulas whose globals have changed. Returns how often that has ever happened."""
    global _forgotten
    for key, each in list(_formulas.items()):
        if not all(guard.holds() for guard in each.guards):
            _formulas.pop(key, None)
            _forgotten += 1
    return _forgotten
