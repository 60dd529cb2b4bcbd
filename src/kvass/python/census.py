"""Lists the classes whose instances a program handles, and what they hold."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from kvass.live import host
from kvass.python import types as t
from kvass.python.kernel import Kernel
from kvass.python.world import reachable


class Census(NamedTuple):
    fields: dict[type, dict[str, str]]
    """The inferred type of each attribute."""
    holds: dict[type, dict[type, None]]
    returned: set[type]
    """Those that the caller may get from a result, or from an object that an item has changed."""


def take(kernels: Sequence[Kernel]) -> Census:
    specs = [spec for kernel in kernels for spec, _ in reachable(kernel.specs)]
    roots = [cell.type for each in kernels for cell in each.world.captures.roots.cells.values()]
    used = [*roots, *(each for spec in specs for each in (*spec.params, spec.result.type))]
    fields: dict[type, dict[str, str]] = defaultdict(dict)
    holds: dict[type, dict[type, None]] = defaultdict(dict)
    for part in filter(_is_instance, _within(used, enters_instances=True)):
        cls = part.python_class
        fields.setdefault(cls, {})
        for name, held in _attributes(part).items():
            if members := [each for each in held.members if each != t.UNSET]:
                fields[cls].setdefault(name, " | ".join(map(_brief, members)))
                inner = filter(_is_instance, _within(members, enters_instances=False))
                holds[cls] |= dict.fromkeys(each.python_class for each in inner)
    leaving = [each.result_type for each in kernels]
    leaving += [cell.type for each in kernels for cell in each.written_cells()]
    returned = filter(_is_instance, _within(leaving, enters_instances=True))
    return Census(fields, holds, {part.python_class for part in returned})


def _brief(type: t.Type) -> str:
    return type.python_class.__name__ if _is_instance(type) else str(type)


def _is_instance(type: t.Type) -> bool:
    if not isinstance(type, t.Ref | t.Struct | t.Tuple | t.Member | t.Thrown):
        return False
    cls = type.python_class
    return host.is_written_in_python(cls) and not cls.__module__.startswith("kvass.")


def _attributes(type: t.Type) -> dict[str, t.Type]:
    match type:
        case t.Ref():
            cells = type.shape.root.cells
            return {name: cell.type for name, cell in cells.items() if name != host.NAMES}
        case t.Struct():
            return dict(zip(type.names, type.items[1:], strict=True))
        case t.Tuple():
            return dict(zip(getattr(type.cls, "_fields", ()), type.items, strict=False))
    return {}


def _within(types: Iterable[t.Type], *, enters_instances: bool) -> Iterator[t.Type]:
    seen, pending = set(), [member for type in types for member in type.members]
    while pending:
        if (part := pending.pop()) in seen:
            continue
        seen.add(part)
        yield part
        if enters_instances or not _is_instance(part):
            inner = part.items if isinstance(part, t.Product) else _attributes(part).values()
            pending += (member for type in inner for member in type.members)
