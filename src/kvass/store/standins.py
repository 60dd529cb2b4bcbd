"""Classes and functions that take the place of those whose source a module was built from.

They hold data. What they would do is only there in compiled code.
"""

import collections
import enum
import functools
import inspect
import reprlib
import types
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NoReturn

from kvass.errors import Error

_WRAPPERS: dict[str, Callable[[Any], Any]] = {
    "method": lambda function: function,
    "class method": classmethod,
    "static method": staticmethod,
}


def _absent(*args: Any, **kwargs: Any) -> NoReturn:
    raise Error("this stands in for a function of a saved module, which only runs compiled")


def code(qualname: str, free_variables: Sequence[str]) -> types.CodeType:
    return _absent.__code__.replace(
        co_name=qualname.rpartition(".")[2], co_qualname=qualname, co_freevars=tuple(free_variables)
    )


def namespace() -> dict[str, Any]:
    return {"Error": Error}


def function(code: types.CodeType, namespace: dict[str, Any]) -> types.FunctionType:
    made = types.FunctionType(
        code, namespace, closure=tuple(types.CellType() for _ in code.co_freevars)
    )
    made.__kwdefaults__ = {}
    return made


def set_part(function: Any, name: str, value: Any) -> None:
    """The inverse of `host.function_part`."""
    if name.startswith("="):
        function.__kwdefaults__[name[1:]] = value
    else:
        function.__closure__[function.__code__.co_freevars.index(name)].cell_contents = value


def declare(record: Mapping[str, Any], bases: Sequence[type], value: Callable[[Any], Any]) -> type:
    """A class with no static values yet, since those may be instances of any class."""
    name, kind = record["qualname"].rpartition(".")[2], record["kind"]
    body = {"__module__": record["module"], "__qualname__": record["qualname"]}
    if kind == "named tuple":
        fields = [field["name"] for field in record["fields"]]
        defaults = [
            value(p["default"]) for p in record["constructor"]["parameters"] if "default" in p
        ]
        bases = [collections.namedtuple(name, fields, defaults=defaults, rename=True)]
    elif kind == "enum":
        body |= {member: value(term) for member, term in record["statics"].items()}
    elif not any(issubclass(base, tuple) for base in bases):
        body["__init__"] = _initialiser(record, value)
        body |= {} if kind == "exception" else {"__repr__": _repr}
        if any(method["name"] == "__eq__" for method in record["methods"]) and kind == "dataclass":
            body |= {"__eq__": _equal, "__hash__": object.__hash__}
    for method in record["methods"]:
        if not method["name"].startswith("__"):
            body[method["name"]] = _WRAPPERS[method["kind"]](_stub(record, method))
    for each in record["properties"]:
        body[each["name"]] = (functools.cached_property if each["cached"] else property)(
            _stub(record, each)
        )

    def fill(members: dict[str, Any]) -> None:
        for key, member in body.items():
            members[key] = member

    return types.new_class(name, tuple(bases), exec_body=fill)


def is_inheritable(standard: type) -> bool:
    """Other bases from the standard library only add behaviour."""
    return issubclass(standard, BaseException | enum.Enum | int | str)


def _stub(record: Mapping[str, Any], member: Mapping[str, Any]) -> types.FunctionType:
    return function(code(f"{record['qualname']}.{member['name']}", ()), namespace())


def _initialiser(record: Mapping[str, Any], value: Callable[[Any], Any]) -> Any:
    """The original's, if that only sets fields to its parameters. Otherwise it takes the fields."""
    constructor, make = record["constructor"], inspect.Parameter
    assigns = constructor["assigns"]
    parameters = [
        make(
            each["name"],
            getattr(make, each["kind"].upper()),
            default=value(each["default"]) if "default" in each else make.empty,
        )
        for each in constructor["parameters"]
    ]

    def assign(self: Any, /, *args: Any, **kwargs: Any) -> None:
        given = inspect.Signature(parameters, __validate_parameters__=False).bind(*args, **kwargs)
        given.apply_defaults()
        vars(self).update({field: given.arguments[name] for field, name in assigns.items()})

    def take_fields(self: Any, /, *args: Any, **fields: Any) -> None:
        if args and record["kind"] != "exception":
            wanted = ", ".join(f"{field['name']}=" for field in record["fields"])
            raise TypeError(
                f"this stands in for {record['qualname']}, whose constructor is not in the "
                f"module. Give its fields by name: {wanted}"
            )
        vars(self).update(fields)

    return take_fields if assigns is None else assign


@reprlib.recursive_repr()
def _repr(self: Any) -> str:
    fields = ", ".join(f"{name}={each!r}" for name, each in vars(self).items())
    return f"{type(self).__qualname__}({fields})"


def _equal(self: Any, other: Any) -> Any:
    return vars(self) == vars(other) if type(self) is type(other) else NotImplemented
