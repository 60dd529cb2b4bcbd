"""Describes a class for a module's manifest, and tells whether a caller's class is that one."""

import ast
import dataclasses
import enum
import functools
import inspect
import textwrap
import types
from collections.abc import Callable, Mapping
from typing import Any

from kvass.live import host
from kvass.store import names
from kvass.store.cache import digest
from kvass.store.terms import Term

_PLAIN = (types.NoneType, bool, int, float, complex, str, bytes)
_METHOD_KINDS = {
    types.FunctionType: "method",
    functools._lru_cache_wrapper: "method",
    classmethod: "class method",
    staticmethod: "static method",
}


def is_users(live: Any) -> bool:
    """Whether it is a class that a module has to describe, and cannot just name."""
    is_class = isinstance(live, type) and host.is_written_in_python(live)
    return is_class and not (
        names.is_standard(live) and (live.__module__ == host.__name__ or names.name_of(live))
    )


def kind_of(cls: type) -> str:
    if issubclass(cls, enum.Enum | BaseException):
        return "enum" if issubclass(cls, enum.Enum) else "exception"
    if "_fields" in vars(cls) and issubclass(cls, tuple):
        return "named tuple"
    return "dataclass" if dataclasses.is_dataclass(cls) else "class"


def function_of(attribute: Any) -> Any:
    return getattr(attribute, "__func__", attribute)


def _definition(function: Any) -> ast.AST | None:
    """None for one that Python has generated."""
    try:
        # As the body of a block, it may have any indentation.
        block: Any = ast.parse("if 0:\n" + textwrap.indent(inspect.getsource(function), " "))
        return block.body[0].body[0]
    except (OSError, SyntaxError, TypeError):
        return None


def _declared(cls: type) -> dict[str, Any]:
    """Its own attributes, less those that Python adds."""
    if "_fields" in vars(cls) and issubclass(cls, tuple):
        own = {name: each for name, each in vars(cls).items() if name not in cls._fields}  # type: ignore[attr-defined]
    else:
        own = dict(vars(cls))
    return {
        name: each
        for name, each in own.items()
        if (
            getattr(function_of(each), "__module__", None) == cls.__module__
            if name.startswith("__")
            or (name.startswith("_") and kind_of(cls) in ("enum", "named tuple"))
            else name not in ("_abc_impl", "_is_protocol", "_is_runtime_protocol")
        )
    }


def _statics(cls: type) -> dict[str, Any]:
    if issubclass(cls, enum.Enum):
        return {name: member.value for name, member in cls.__members__.items()}
    return {
        name: each
        for name, each in _declared(cls).items()
        if not hasattr(type(each), "__get__") and not name.startswith("__")
    }


def _is_plain(value: Any) -> bool:
    return all(map(_is_plain, value)) if type(value) is tuple else type(value) in _PLAIN


def _behaviour(attribute: Any) -> Any:
    functions = [getattr(attribute, part, None) for part in ("fget", "fset", "func")]
    if type(attribute) in _METHOD_KINDS:
        functions = [inspect.unwrap(function_of(attribute))]
    nodes = [_definition(each) for each in functions if isinstance(each, types.FunctionType)]
    # Tokens are what Python's releases agree on.
    return ["".join(ast.unparse(node).split()) for node in nodes if node]


def likeness(cls: type) -> str:
    """Equal for two classes with the same text, apart from comments, layout and their module."""
    behaviour = {name: _behaviour(each) for name, each in _declared(cls).items()}
    fields = (
        [field.name for field in dataclasses.fields(cls)] if dataclasses.is_dataclass(cls) else ()
    )
    options = vars(cls).get("__dataclass_params__")
    return digest(
        cls.__name__,
        [base.__name__ for base in cls.__bases__],
        sorted((name, code) for name, code in behaviour.items() if code),
        [(name, each if _is_plain(each) else None) for name, each in _statics(cls).items()],
        [
            fields,
            getattr(cls, "_fields", ()),
            options and (options.eq, options.order, options.frozen),
        ],
    )


def _parameters(function: Any) -> list[inspect.Parameter]:
    return list(inspect.signature(function).parameters.values())


def _assignments(cls: type, parameters: list[str]) -> dict[str, str] | None:
    """Which parameter each field is set to, if that is all that the constructor does."""
    initialise = host.find_attribute(cls.__mro__, "__init__")
    if not isinstance(node := _definition(initialise), ast.FunctionDef):
        is_simple = not hasattr(cls, "__post_init__") and dataclasses.is_dataclass(cls)
        fields = [field.name for field in dataclasses.fields(cls)] if is_simple else []
        return {name: name for name in parameters} if sorted(fields) == sorted(parameters) else None
    found = {}
    for statement in node.body[ast.get_docstring(node) is not None :]:
        match statement:
            case ast.Assign([ast.Tuple(elts=targets)], ast.Tuple(elts=sources)):
                pairs = list(zip(targets, sources, strict=False))
            case ast.Assign([target], source) | ast.AnnAssign(target, _, ast.expr() as source):
                pairs = [(target, source)]
            case _:
                return None
        for pair in pairs:
            match pair:
                case ast.Attribute(ast.Name(), field), ast.Name(name) if name in parameters:
                    found[field] = name
                case _:
                    return None
    return found


def _constructor(cls: type, term: Callable[[Any], Term]) -> dict[str, Any]:
    make = cls.__new__ if kind_of(cls) == "named tuple" else cls.__init__  # type: ignore[misc]
    parameters = _parameters(make)[1:] if isinstance(make, types.FunctionType) else []
    assigns = _assignments(cls, [each.name for each in parameters])
    return {
        "parameters": [
            {"name": each.name, "kind": each.kind.name.lower()}
            | (
                {"default": term(each.default)}
                if each.default not in (each.empty, host.OMITTED) and _is_plain(each.default)
                else {}
            )
            for each in parameters
        ],
        "assigns": assigns,
    }


def describe(
    cls: type,
    fields: Mapping[str, str],
    reference: Callable[[type], str],
    term: Callable[[Any], Term],
) -> dict[str, Any]:
    """`fields` has the inferred type of each attribute that the program uses."""
    own = _declared(cls)
    declared = (
        [field.name for field in dataclasses.fields(cls)]
        if dataclasses.is_dataclass(cls)
        else [
            *getattr(cls, "_fields", ()),
            *(host.slot_names(cls) if kind_of(cls) == "class" else ()),
        ]
    )
    interfaces = [
        base
        for base in cls.__mro__[1:]
        if inspect.isabstract(base) or vars(base).get("_is_protocol")
    ]
    statics = _statics(cls)
    return {
        "module": cls.__module__,
        "qualname": cls.__qualname__,
        "kind": kind_of(cls),
        "likeness": likeness(cls),
        "bases": [reference(base) for base in cls.__bases__ if base is not object],
        "interfaces": list(map(reference, interfaces)),
        "fields": [
            {"name": name, "type": fields.get(name)} for name in dict.fromkeys([*declared, *fields])
        ],
        "properties": [
            {
                "name": name,
                "settable": bool(getattr(each, "fset", None)),
                "cached": not isinstance(each, property),
            }
            for name, each in own.items()
            if isinstance(each, property | functools.cached_property)
        ],
        "methods": [
            {
                "name": name,
                "kind": kind,
                "parameters": [p.name for p in _parameters(function_of(each))],
            }
            for name, each in own.items()
            if (kind := _METHOD_KINDS.get(type(each))) and name != "__init__"
        ],
        "constructor": _constructor(cls, term),
        "statics": {
            name: term(each)
            for name, each in statics.items()
            if _is_plain(each) or name in fields or kind_of(cls) == "enum"
        },
    }
