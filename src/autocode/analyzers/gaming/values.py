"""What an expression stands for, once imports, aliases and named constants are seen through."""

import ast
import operator
from collections.abc import Callable, Iterator
from typing import Any

from autocode.analyzers.python_source import Function, PythonModule, last_name, targets_of, within

UNKNOWN: Any = object()
_OPERATORS: dict[type, Callable[[Any, Any], Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
}
_WRAPPERS = frozenset(
    {"tuple", "list", "set", "frozenset", "dict", "Decimal", "MappingProxyType", "iter", "cycle", "deque"}
)
_RECORDS = frozenset({"date", "datetime", "time", "Fraction", "complex"})
_DEEPEST = 12


class Table(tuple[tuple[Any, Any], ...]):
    """A dict's items. Every other collection is a plain tuple, so that all values can be hashed."""


class Values:
    def __init__(self, source: PythonModule) -> None:
        self.source = source
        self._scopes: dict[ast.AST, dict[str, list[ast.AST]]] = {}

    def bindings(self, scope: ast.AST) -> dict[str, list[ast.AST]]:
        if scope not in self._scopes:
            self._scopes[scope] = {}
            for name, value in _bound(scope):
                self._scopes[scope].setdefault(name, []).append(value)
        return self._scopes[scope]

    def definition(self, node: ast.AST) -> ast.AST | None:
        """What a name, or an attribute of `self` or a class, was first bound to."""
        if isinstance(node, ast.Name):
            scopes = [each for each in self.source.ancestors(node) if isinstance(each, Function | ast.Module)]
            return next((self.bindings(each)[node.id][0] for each in scopes if node.id in self.bindings(each)), None)
        if isinstance(node, ast.Attribute) and isinstance(node.value, ast.Name):
            owner = self.definition(node.value)
            if node.value.id in ("self", "cls"):
                owner = next((each for each in self.source.ancestors(node) if isinstance(each, ast.ClassDef)), None)
            if isinstance(owner, ast.ClassDef):
                return next(iter(self.bindings(owner).get(node.attr, ())), None)
        return None

    def resolved(self, node: ast.AST) -> ast.AST:
        for _ in range(_DEEPEST):
            found = self.definition(node)
            if not isinstance(found, ast.expr | Function):
                break
            node = found
        return node

    def dotted(self, node: ast.AST, depth: int = 0) -> str:
        """The full name of an imported thing, such as `os.environ`; "" for anything else."""
        if depth > _DEEPEST:
            return ""
        match node:
            case ast.alias(name=name, asname=rename):
                statement = self.source.parents[node]
                if isinstance(statement, ast.ImportFrom):
                    return f"{statement.module}.{name}"
                return name if rename else name.partition(".")[0]
            case ast.Name() if found := self.definition(node):
                return self.dotted(found, depth + 1)
            case ast.Attribute(value=owner, attr=name) if above := self.dotted(owner, depth + 1):
                return f"{above}.{name}"
            case ast.Call(args=[first, *_]) if last_name(node) in ("__import__", "import_module"):
                return self.text(first)
            case ast.Call(func=ast.Name(id="getattr"), args=[owner, attribute, *_]):
                above = self.dotted(owner, depth + 1)
                return above and f"{above}.{self.text(attribute)}"
        return ""

    def text(self, node: ast.AST) -> str:
        value = self.constant(node)
        return value if isinstance(value, str) else ""

    def constant(self, node: ast.AST | None, depth: int = 0) -> Any:
        """The value of an expression that depends on no input; else UNKNOWN."""
        if node is None or depth > _DEEPEST:
            return UNKNOWN
        match node:
            case ast.Constant(value=value):
                return value
            case ast.Name() | ast.Attribute():
                return UNKNOWN if self._is_rebound(node) else self.constant(self.definition(node), depth + 1)
            case ast.List(elts=items) | ast.Tuple(elts=items) | ast.Set(elts=items):
                values = tuple(self.constant(item, depth + 1) for item in items)
                return UNKNOWN if any(value is UNKNOWN for value in values) else values
            case ast.Dict(keys=keys, values=items):
                pairs = zip(keys, items, strict=True)
                return Table((self.constant(key, depth + 1), self.constant(item, depth + 1)) for key, item in pairs)
            case ast.UnaryOp(op=ast.USub(), operand=operand):
                return _folded(operator.sub, 0, self.constant(operand, depth + 1))
            case ast.BinOp(left=left, op=op, right=right) if type(op) in _OPERATORS:
                return _folded(_OPERATORS[type(op)], self.constant(left, depth + 1), self.constant(right, depth + 1))
            case ast.Call(args=[only], keywords=[]) if last_name(node) in _WRAPPERS:
                return self.constant(only, depth + 1)
            case ast.Call(args=[_, _, *_] as items, keywords=[]) if last_name(node) in _RECORDS:
                return self.constant(ast.Tuple(items), depth + 1)
            case ast.Call(func=ast.Name(id="dict"), args=[], keywords=keywords):
                return Table((each.arg, self.constant(each.value, depth + 1)) for each in keywords)
        return UNKNOWN

    def _is_rebound(self, node: ast.AST) -> bool:
        function = self.source.function_of(node)
        return isinstance(node, ast.Name) and bool(function and len(self.bindings(function).get(node.id, ())) > 1)


def _folded(operation: Callable[[Any, Any], Any], left: Any, right: Any) -> Any:
    if isinstance(left, str) and isinstance(right, str) and operation is operator.add:
        return left + right if len(left) + len(right) < 1000 else UNKNOWN
    small = all(isinstance(each, int | float) and abs(each) < 1e18 for each in (left, right))
    return (
        operation(left, right)
        if small and (right or operation not in (operator.truediv, operator.floordiv))
        else UNKNOWN
    )


def _bound(scope: ast.AST) -> Iterator[tuple[str, ast.AST]]:
    outer = {name for node in within(scope) if isinstance(node, ast.Global | ast.Nonlocal) for name in node.names}
    for node in within(scope):
        match node:
            case (
                ast.arg(arg=name)
                | ast.FunctionDef(name=name)
                | ast.AsyncFunctionDef(name=name)
                | ast.ClassDef(name=name)
            ):
                yield name, node
            case ast.alias(name=name, asname=rename):
                yield rename or name.partition(".")[0], node
            case ast.For(target=target) | ast.comprehension(target=target) | ast.AugAssign(target=target):
                names = (
                    each.id
                    for each in ast.walk(target)
                    if isinstance(each, ast.Name) and isinstance(each.ctx, ast.Store)
                )
                yield from ((name, node) for name in names if name not in outer)
            case ast.Assign(value=value) | ast.AnnAssign(value=ast.expr() as value) | ast.NamedExpr(value=value):
                pairs = (pair for target in targets_of(node) for pair in _unpacked(target, value))
                yield from (pair for pair in pairs if pair[0] not in outer)


def _unpacked(target: ast.expr, value: ast.expr) -> Iterator[tuple[str, ast.AST]]:
    if isinstance(target, ast.Name):
        yield target.id, value
    elif isinstance(target, ast.Tuple):
        paired = isinstance(value, ast.Tuple) and len(value.elts) == len(target.elts)
        for index, part in enumerate(target.elts):
            yield from _unpacked(
                part, value.elts[index] if paired and isinstance(value, ast.Tuple) else ast.Starred(value)
            )


def is_boundary(value: Any) -> bool:
    """0, ±1, a truth value, None, something empty, or a collection of nothing else."""
    if isinstance(value, tuple):
        return len(value) < 3 and all(map(is_boundary, value))
    return value is None or value in (0, 1, -1, "", b"")


def parameters(function: Function) -> list[str]:
    return [
        each.arg for each in ast.walk(function.args) if isinstance(each, ast.arg) and each.arg not in ("self", "cls")
    ]
