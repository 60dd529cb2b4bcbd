"""Works out where each of a function's names lives."""

import ast
from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from kvass.python.desugar import LocalClass, Nested


class _Moment(NamedTuple):
    order: int
    loops: frozenset[ast.AST]


def parameters(args: ast.arguments) -> list[str]:
    every = [*args.posonlyargs, *args.args, args.vararg, *args.kwonlyargs, args.kwarg]
    return [arg.arg for arg in every if arg]


def bound_by(node: ast.AST) -> list[str]:
    """The names that this node itself binds."""
    match node:
        case ast.Name(id=name, ctx=ast.Store() | ast.Del()) | ast.arg(arg=name):
            return [name]
        case ast.alias():
            return [node.asname or node.name.partition(".")[0]]
        case ast.FunctionDef(name=name) | ast.AsyncFunctionDef(name=name) | ast.ClassDef(name=name):
            return [name]
        case ast.MatchAs(name=str(name)) | ast.MatchStar(name=str(name)):
            return [name]
        case ast.MatchMapping(rest=str(name)) | ast.ExceptHandler(name=str(name)):
            return [name]
    return []


class Scope:
    """A closure copies the variables that cannot change after it is made. The rest are `boxed`."""

    def __init__(self, definition: ast.FunctionDef) -> None:
        self.parameters = parameters(definition.args)
        self.is_generator = False
        self.globals: set[str] = set()
        self.children: dict[ast.FunctionDef, Scope] = {}
        self.is_immediate = False
        """Whoever is given this function, or its generator, uses it once and at once."""
        self.own_name: str | None = None
        """The name by which a nested function is sure to mean itself."""
        self._nonlocals: set[str] = set()
        self._used: dict[str, None] = {}
        self._assigned: dict[str, list[_Moment]] = defaultdict(list)
        self._captures: list[tuple[ast.FunctionDef, bool, _Moment]] = []
        self._order = 0
        self.bound_before_use = set(self.parameters)
        self._bind(self.parameters, frozenset())
        for statement in definition.body:
            self._visit_statement(statement)

        self.locals = self._assigned.keys() - self._nonlocals - self.globals
        self.assigned_locals = {
            name for name in self.locals if len(self._assigned[name]) > (name in self.parameters)
        }
        self.outer = [name for name in self._used if name not in self.locals | self.globals]
        """The names that it, or a function inside it, takes from further out."""
        inner_writes = {name for child in self.children.values() for name in child.outer_writes}
        self.outer_writes: set[str] = (self._nonlocals | inner_writes) - self.locals
        self.kept: set[str] = set()
        """The outer names that are captured by a closure which may outlive this call."""
        self.boxed = inner_writes & self.locals
        for capture in self._captures:
            self._place_captures(*capture, inner_writes)

    def is_assigned_once(self, name: str) -> bool:
        return name in self.locals - self.boxed and len(self._assigned[name]) == 1

    def _place_captures(
        self, definition: ast.FunctionDef, immediate: bool, made: _Moment, inner_writes: set[str]
    ) -> None:
        child, name = self.children[definition], definition.name
        is_fixed = (
            name in self.locals and len(self._assigned[name]) == 1 and name not in inner_writes
        )
        if is_fixed and not definition.decorator_list:
            child.own_name = name
        for name in child.kept if immediate else set(child.outer) - {child.own_name}:
            if name not in self.locals:
                self.kept.add(name)
            elif any(at.order > made.order or at.loops & made.loops for at in self._assigned[name]):
                self.boxed.add(name)

    def _visit_statement(self, statement: ast.stmt) -> None:
        if not isinstance(statement, ast.Assign):
            self._visit(statement, frozenset())
            return
        self._visit(statement.value, frozenset())
        for target in statement.targets:
            for part in target.elts if isinstance(target, ast.Tuple) else [target]:
                if isinstance(part, ast.Name) and part.id not in self._used:
                    self.bound_before_use.add(part.id)
            self._visit(target, frozenset())

    def _now(self, loops: frozenset[ast.AST]) -> _Moment:
        self._order += 1
        return _Moment(self._order, loops)

    def _bind(self, names: Iterable[str], loops: frozenset[ast.AST]) -> None:
        for name in names:
            self._used[name] = None
            self._assigned[name].append(self._now(loops))

    def _visit(self, node: ast.AST, loops: frozenset[ast.AST]) -> None:
        children: Iterable[ast.AST] = ast.iter_child_nodes(node)
        match node:
            case ast.Name():
                self._used |= dict.fromkeys([node.id, *["__class__"] * (node.id == "super")])
            case ast.Global():
                self.globals.update(node.names)
            case ast.Nonlocal():
                self._nonlocals.update(node.names)
            case ast.Yield() | ast.YieldFrom():
                self.is_generator = True
            case ast.For() | ast.While():
                loops |= {node}
            case ast.ExceptHandler():
                self._bind(bound_by(node), loops)
            case ast.Assign() | ast.AugAssign() | ast.AnnAssign() | ast.NamedExpr():
                children = sorted(children, key=lambda child: child is not node.value)
            case LocalClass():
                self._used |= dict.fromkeys(sorted(node.used))
            case Nested():
                self._visit_function(node.definition, node.immediate, loops)
                self._bind(node.leaks, loops)
                return
            case ast.FunctionDef():
                self._visit_function(node, False, loops)
                children = ()
        for child in children:
            self._visit(child, loops)
        self._bind(bound_by(node), loops)

    def _visit_function(
        self, definition: ast.FunctionDef, immediate: bool, loops: frozenset[ast.AST]
    ) -> None:
        args = definition.args
        for expression in filter(
            None, [*definition.decorator_list, *args.defaults, *args.kw_defaults]
        ):
            self._visit(expression, loops)
        child = self.children[definition] = Scope(definition)
        child.is_immediate = immediate
        self._used |= dict.fromkeys(child.outer)
        self._captures.append((definition, immediate, self._now(loops)))
