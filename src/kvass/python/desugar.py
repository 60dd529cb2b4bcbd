"""Rewrites a function's syntax tree so that the rest of the front end sees fewer forms.

Lambdas and generator expressions become `Nested` definitions, a comprehension becomes a call that
consumes a generator, and private names are mangled.
"""

import ast
import sys
from collections.abc import Set
from typing import Any

_CONSUMERS = frozenset("all any dict list max min next set sorted sum tuple".split())
"""Built-ins that are finished with a generator or a key function by the time they return."""
_PRODUCERS = frozenset("enumerate filter iter map reversed zip".split())

Comprehension = ast.GeneratorExp | ast.ListComp | ast.SetComp | ast.DictComp


class Nested(ast.expr):
    """An expression whose value is a new function."""

    _fields = ("definition",)
    definition: ast.FunctionDef
    immediate = False
    """It is used up before the variables that it captures can change."""
    leaks: tuple[str, ...] = ()
    """Variables of the enclosing function that it assigns with `:=`."""


class LocalClass(ast.expr):
    """An expression whose value is a new class. CPython runs the statement as it was written."""

    _fields = ()
    original: ast.ClassDef
    used: frozenset[str]


def desugar(node: ast.FunctionDef | ast.Lambda, owner: str, shadowed: Set[str]) -> ast.FunctionDef:
    """`owner` is the enclosing class, and `shadowed` the names that the file binds anywhere."""
    result = _Desugarer(owner, shadowed).visit(_copied(node))
    definition = result.definition if isinstance(result, Nested) else result
    return ast.fix_missing_locations(definition)


def _copied(node: Any) -> Any:
    """Several times quicker than `copy.deepcopy`."""
    if type(node) is list:
        return list(map(_copied, node))
    if not isinstance(node, ast.AST):
        return node
    twin = ast.AST.__new__(type(node))
    vars(twin).update({name: _copied(part) for name, part in vars(node).items()})
    return twin


def nested_function(name: str, args: ast.arguments, body: list[ast.stmt], at: ast.AST) -> Nested:
    definition = ast.parse("def f(): pass").body[0]
    assert isinstance(definition, ast.FunctionDef)
    definition.name, definition.args, definition.body = name, args, body
    nested = Nested.__new__(Nested)
    nested.definition = ast.copy_location(definition, at)
    return ast.copy_location(nested, at)


class _Desugarer(ast.NodeTransformer):
    def __init__(self, owner: str, shadowed: Set[str]) -> None:
        self.owner, self.shadowed = owner.lstrip("_"), shadowed

    def mangled(self, name: str) -> str:
        is_private = self.owner and name.startswith("__") and not name.endswith("__")
        return f"_{self.owner}{name}" if is_private else name

    def visit_Name(self, node: ast.Name) -> ast.AST:
        node.id = self.mangled(node.id)
        return node

    def visit_arg(self, node: ast.arg) -> ast.AST:
        node.arg, node.annotation = self.mangled(node.arg), None
        return node

    def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
        node.attr = self.mangled(node.attr)
        return self.generic_visit(node)

    def visit_AnnAssign(self, node: ast.AnnAssign) -> ast.AST:
        node.annotation = ast.Constant(None)
        return self.generic_visit(node)

    def visit_ClassDef(self, node: ast.ClassDef) -> ast.AST:
        made = ast.copy_location(LocalClass.__new__(LocalClass), node)
        made.original = node
        made.used = frozenset(each.id for each in ast.walk(node) if isinstance(each, ast.Name))
        return ast.copy_location(ast.Assign([ast.Name(node.name, ast.Store())], made), node)

    def visit_Lambda(self, node: ast.Lambda) -> ast.AST:
        self.generic_visit(node)
        return nested_function(
            "<lambda>", node.args, [ast.copy_location(ast.Return(node.body), node.body)], node
        )

    def calls(self, node: ast.AST, built_ins: Set[str]) -> bool:
        match node:
            case ast.Call(func=ast.Name(id=name)):
                return name in built_ins and not {name, "*"} & self.shadowed
        return False

    def visit_Call(self, node: ast.Call) -> ast.AST:
        if self.calls(node, {"next"}) and node.args and self.calls(node.args[0], _PRODUCERS):
            # Nothing else sees that iterator, so it can be a plain loop.
            item = ast.Name(".item", ast.Load())
            clause = ast.comprehension(ast.Name(item.id, ast.Store()), node.args.pop(0), [], 0)
            items = ast.copy_location(ast.GeneratorExp(item, [clause]), node)
            self.generic_visit(node)
            node.args.insert(0, self.generator(items, "", immediate=True))
            return node
        self.generic_visit(node)
        if isinstance(node.func, ast.Name) and self.calls(node, _CONSUMERS):
            first = (
                node.args[0]
                if len(node.args) == 1 or (node.args and node.func.id in ("next", "sum"))
                else None
            )
            if isinstance(first, ast.Call) and isinstance(first.func, Nested):
                first.func.immediate = first.func.definition.name == "<genexpr>"
            for keyword in node.keywords:
                if keyword.arg == "key" and isinstance(keyword.value, Nested):
                    keyword.value.immediate = True
        return node

    def generator(self, node: Comprehension, name: str, *, immediate: bool) -> ast.expr:
        leaks = tuple(n.target.id for n in ast.walk(node) if isinstance(n, ast.NamedExpr))
        self.generic_visit(node)
        item = (
            ast.Tuple([node.key, node.value], ast.Load())
            if isinstance(node, ast.DictComp)
            else node.elt
        )
        statement: ast.stmt = ast.Expr(ast.Yield(item))
        for clause in reversed(node.generators):
            for test in reversed(clause.ifs):
                statement = ast.If(test, [statement], [])
            source = ast.Name(".0", ast.Load()) if clause is node.generators[0] else clause.iter
            statement = ast.For(clause.target, source, [statement], [])
        args = ast.arguments([], [ast.arg(".0")], None, [], [], None, [])
        nested = nested_function(name, args, [ast.Nonlocal(list(leaks)), statement], node)
        nested.immediate, nested.leaks = immediate, leaks
        return ast.copy_location(ast.Call(nested, [node.generators[0].iter], []), node)

    def collect(self, kind: type, node: Comprehension) -> ast.AST:
        # From 3.12, a comprehension has no frame of its own in a traceback.
        name = "" if sys.version_info >= (3, 12) else f"<{kind.__name__}comp>"
        items = self.generator(node, name, immediate=True)
        return ast.copy_location(ast.Call(ast.Constant(kind), [items], []), node)  # type: ignore[arg-type]

    def visit_GeneratorExp(self, node: ast.GeneratorExp) -> ast.AST:
        return self.generator(node, "<genexpr>", immediate=False)

    def visit_ListComp(self, node: ast.ListComp) -> ast.AST:
        return self.collect(list, node)

    def visit_SetComp(self, node: ast.SetComp) -> ast.AST:
        return self.collect(set, node)

    def visit_DictComp(self, node: ast.DictComp) -> ast.AST:
        return self.collect(dict, node)
