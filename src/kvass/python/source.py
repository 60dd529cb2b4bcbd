"""Finds the syntax tree of a live function, and makes sure that it is the code that is running."""

import ast
import copy
import dis
import inspect
import linecache
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache
from types import CodeType
from typing import Any

from kvass.python.desugar import desugar
from kvass.python.refusal import Refusal
from kvass.python.resumable import make_resumable
from kvass.python.scopes import Scope, bound_by

Definition = ast.FunctionDef | ast.Lambda

_CALL_SET_UP = frozenset({"PUSH_NULL", "EXTENDED_ARG", "NOP"})


@dataclass(eq=False)
class Source:
    definition: ast.FunctionDef
    scope: Scope
    file: str
    qualname: str
    is_library: bool
    """Kvass's own code, which tracebacks leave out."""

    def child(self, definition: ast.FunctionDef) -> "Source":
        if definition not in self._children:
            name = f"{self.qualname}.<locals>.{definition.name}"
            scope = self.scope.children[definition]
            self._children[definition] = Source(definition, scope, self.file, name, self.is_library)
        return self._children[definition]

    @cached_property
    def resumable(self) -> "Source":
        definition = make_resumable(self.definition, self.scope)
        scope = Scope(definition)
        scope.own_name = self.scope.own_name
        return Source(definition, scope, self.file, self.qualname, self.is_library)

    @cached_property
    def bind(self) -> Callable[..., list[Any]]:
        """A function with the same signature that lists its arguments, with `...` for a default.

        CPython matches arguments to parameters, and words the TypeError, better than a copy would.
        """
        args = copy.copy(self.definition.args)
        args.defaults = [ast.Constant(...) for _ in args.defaults]
        args.kw_defaults = [default and ast.Constant(...) for default in args.kw_defaults]
        names = ast.List([ast.Name(name, ast.Load()) for name in self.scope.parameters], ast.Load())
        tree = ast.fix_missing_locations(ast.Expression(ast.Lambda(args, names)))
        function: Callable[..., list[Any]] = eval(compile(tree, self.file, "eval"), {})
        function.__qualname__ = self.qualname
        return function

    @cached_property
    def _children(self) -> dict[ast.FunctionDef, "Source"]:
        return {}


def source_from_text(text: str, qualname: str) -> Source:
    """For a method that Python generates."""
    node = ast.parse(text).body[0]
    assert isinstance(node, ast.FunctionDef)
    definition = desugar(node, "", set())
    return Source(definition, Scope(definition), "<generated>", qualname, is_library=True)


def source_of(code: CodeType, namespace: dict[str, Any]) -> Source:
    name, file = code.co_qualname, code.co_filename
    if file.startswith("<frozen "):
        file = namespace.get("__file__", file)
    if code.co_flags & (inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR):
        raise Refusal(f"{name} is an async function", "Use a plain function.")
    is_library = str(namespace.get("__name__")).startswith("kvass.library.")
    for attempt in range(2):
        if attempt:
            linecache.checkcache(file)  # the module may have been edited and reloaded
        text = "".join(linecache.getlines(file, namespace))
        if source := text and _parse(file, text).find(code, is_library):
            return source
    if not text:
        raise Refusal(
            f"{name} has no source code to compile (it comes from {file})",
            "Define it with def or lambda in a file or a notebook cell.",
        )
    raise Refusal(
        f"{name} does not match line {code.co_firstlineno} of {file}",
        "The file has changed since it was imported. Reload the module, or restart Python.",
    )


class _File:
    def __init__(self, name: str, text: str) -> None:
        self.name = name
        self.found: dict[CodeType, Source] = {}
        self.definitions: list[tuple[Definition, str]] = []
        self.bound: set[str] = set()
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")  # Python gave them when it ran the file
                self.tree = ast.parse(text)
        except SyntaxError:
            self.tree = ast.Module([], [])
        self._index(self.tree, "")

    def _index(self, node: ast.AST, owner: str) -> None:
        if isinstance(node, ast.Constant) or (
            isinstance(node, ast.Name) and type(node.ctx) is ast.Load
        ):
            return  # most nodes are these
        self.bound.update(bound_by(node))
        if isinstance(node, Definition):
            self.definitions.append((node, owner))
        owner = node.name if isinstance(node, ast.ClassDef) else owner
        for part in vars(node).values():
            for child in part if type(part) is list else (part,):
                if isinstance(child, ast.AST) and child._fields:
                    self._index(child, owner)

    @cached_property
    def compiled(self) -> list[CodeType]:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            flags = ast.PyCF_ALLOW_TOP_LEVEL_AWAIT
            return list(
                _nested_code(compile(self.tree, self.name, "exec", flags, dont_inherit=True))
            )

    def find(self, code: CodeType, is_library: bool) -> Source | None:
        if code in self.found:
            return self.found[code]
        candidates = [each for each in self.definitions if _header(each[0]) == _header(code)]
        if len(candidates) > 1:  # lambdas on one line: the innermost that covers the instructions
            candidates = [each for each in candidates if _covers(each[0], code)][-1:]
        if not candidates or not (is_library or any(_agree(code, c) for c in self.compiled)):
            return None
        node, owner = candidates[0]
        definition = desugar(node, owner, self.bound)
        self.found[code] = Source(
            definition, Scope(definition), self.name, code.co_qualname, is_library
        )
        return self.found[code]


_parse = lru_cache(maxsize=64)(_File)


def _header(function: Definition | CodeType) -> tuple[str, int]:
    if isinstance(function, CodeType):
        return function.co_name, function.co_firstlineno
    if isinstance(function, ast.Lambda):
        return "<lambda>", function.lineno
    return function.name, min(
        (each.lineno for each in function.decorator_list), default=function.lineno
    )


def _covers(node: Definition, code: CodeType) -> bool:
    body = node.body if isinstance(node, ast.Lambda) else node
    start, end = (body.lineno, body.col_offset), (body.end_lineno or 0, body.end_col_offset or 0)
    spans = [span for span in code.co_positions() if span[3]]
    return bool(spans) and all(start <= (s[0], s[2]) and (s[1], s[3]) <= end for s in spans)


def _nested_code(code: CodeType) -> Iterator[CodeType]:
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield constant
            yield from _nested_code(constant)


def _agree(live: CodeType, fresh: CodeType) -> bool:
    if _header(live) != _header(fresh):
        return False
    if any("@pytest_ar" in code.co_names for code in (live, *_nested_code(live))):
        # pytest has rewritten the asserts, which adds to the code and takes nothing away.
        return {*fresh.co_names} <= {*live.co_names, "AssertionError"}
    return live == fresh or _fingerprint(live) == _fingerprint(fresh)


def _fingerprint(code: CodeType) -> list[object]:
    """The instructions, less what depends on the code that was compiled along with them.

    A notebook compiles a cell statement by statement, which changes how `module.name()` is called.
    """
    marks: list[object] = [code.co_varnames]
    for each in dis.get_instructions(code):
        if isinstance(each.argval, CodeType):
            marks.append(_fingerprint(each.argval))
        elif each.opname not in _CALL_SET_UP:
            operand = None if each.opcode in dis.hasjrel else each.argval
            marks.append((each.opname.replace("METHOD", "ATTR"), type(operand), operand))
    return marks
