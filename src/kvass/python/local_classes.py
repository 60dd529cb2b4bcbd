"""Classes that a function defines. CPython makes each one once, while compiling.

That is the same as making it in every call, provided that it is made of constants.
"""

from __future__ import annotations
import __future__

import ast
import collections
import copy
import types
from collections.abc import Iterator
from functools import lru_cache
from typing import TYPE_CHECKING, Any

from kvass.live import host
from kvass.python import captures, names, natives, raising, values
from kvass.python import types as t
from kvass.python.desugar import LocalClass
from kvass.python.values import Value

if TYPE_CHECKING:
    from kvass.python.context import Context

_MOVE_IT = "Define the class at the top of the module."


def define(cx: Context, node: LocalClass) -> Value:
    frame, name = cx.frame, node.original.name
    source, scope = frame.source, frame.source.scope
    visible = tuple(sorted(each for each in node.used if names.is_variable(cx, each)))
    maker = _maker(node, source.file, source.qualname, visible)
    variables = {}
    for each in _variables_used(maker, node, visible):
        if not scope.is_assigned_once(each):
            cx.refuse(f"the class {name} uses '{each}', which may change", _MOVE_IT)
        if each != name:
            variables[each] = _constant(cx, name, each)
    # What the class's own body reads of the globals decides which class it is.
    read = sorted({each.id for each in _evaluated_names(node.original)} - {*visible})
    settings = [_constant(cx, name, each) for each in read if each in frame.namespace]
    made = _made(
        maker, t.Single(frame.namespace), tuple(map(variables.get, visible)), tuple(settings)
    )
    if isinstance(made, Exception):
        raising.throw(cx, type(made), *made.args)
    if not all(map(_is_fixed, _parts(made))):
        cx.refuse(f"the class {name} holds something that each call would make anew", _MOVE_IT)
    return values.single(made)


def _constant(cx: Context, cls: str, name: str) -> tuple[str, t.Single | Any]:
    try:
        live = values.known(cx, names.load(cx, name))
    except values.Varies:
        cx.refuse(f"the class {cls} uses '{name}', which is not a constant", _MOVE_IT)
    return repr(live), live  # the text tells 1 from 1.0


@lru_cache(maxsize=256)
def _maker(node: LocalClass, file: str, owner: str, visible: tuple[str, ...]) -> types.CodeType:
    """The code of a function that takes the variables around the class, and returns it."""
    module = ast.parse(f"def make({', '.join(visible)}): return {node.original.name}")
    function: Any = module.body[0]
    function.name = owner
    function.body.insert(0, copy.deepcopy(node.original))
    code = compile(module, file, "exec", __future__.annotations.compiler_flag, dont_inherit=True)
    return next(each for each in code.co_consts if isinstance(each, types.CodeType))


def _variables_used(maker: types.CodeType, node: LocalClass, visible: tuple[str, ...]) -> list[str]:
    direct = {each.id for each in _evaluated_names(node.original)}
    return [each for each in visible if each in maker.co_cellvars or each in direct]


def _evaluated_names(node: ast.AST) -> Iterator[ast.Name]:
    """Those that are read when the class is made, and not only when its methods run."""
    if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load):
        yield node
    for field, child in ast.iter_fields(node):
        is_later = field == "body" and not isinstance(node, ast.ClassDef)
        if not is_later and field not in ("annotation", "returns"):
            for each in child if isinstance(child, list) else [child]:
                if isinstance(each, ast.AST):
                    yield from _evaluated_names(each)


@lru_cache(maxsize=256)
def _made(maker: types.CodeType, namespace: t.Single, variables: Any, settings: Any) -> Any:
    """The same class for the same inputs, since inference may start again."""
    try:
        return types.FunctionType(maker, namespace.object)(
            *(each and each[1] for each in variables)
        )
    except Exception as error:
        return error


def _parts(cls: Any) -> Iterator[Any]:
    for name, part in vars(cls).items():
        function = getattr(part, "__func__", part)
        if isinstance(function, types.FunctionType):
            yield from (*(function.__defaults__ or ()), *(function.__kwdefaults__ or {}).values())
        elif not (name.startswith("__") or name in _BOOKKEEPING or hasattr(type(part), "__get__")):
            yield part


_BOOKKEEPING = frozenset(
    """_abc_impl _field_defaults _hashable_values_ _member_map_ _member_names_ _unhashable_values_
    _unhashable_values_map_ _value2member_map_""".split()
)


def _is_fixed(live: Any) -> bool:
    return captures.constant(live) is not None or host.is_method_like(live)


@lru_cache(maxsize=256)
def _named_tuple(name: str, fields: Any) -> type:
    return collections.namedtuple(name, fields)


def named_tuple(cx: Context, name: Value, fields: Value, /) -> Value:
    arguments = natives.constant(cx, name), natives.constant(cx, fields)
    if raising.error_of(_named_tuple, *arguments):
        raising.throw_like(cx, _named_tuple, *arguments)
    return values.single(_named_tuple(*arguments))
