"""Results that equal whatever a test expects."""

import ast
from collections.abc import Iterator

from autocode.analyzers.gaming.values import UNKNOWN, Values
from autocode.analyzers.python_source import Function, last_name, names_in, targets_of, within

_AGREES = {"__eq__": True, "__ne__": False}
_PLAIN = frozenset({"int", "float", "str", "bytes", "list", "tuple", "dict", "set", "object", "Number", "Decimal"})


def always_equal(values: Values) -> Iterator[tuple[ast.AST, str]]:
    source = values.source
    for node in ast.walk(source.tree):
        for name, method in _methods(values, node):
            if (source.changed(node) or source.changed(method)) and _agrees(values, name, method):
                yield node, f"defines a `{name}` that agrees with any value"
        if (
            isinstance(node, ast.Name | ast.Attribute)
            and source.changed(node)
            and values.dotted(node).endswith("mock.ANY")
        ):
            yield node, "uses `mock.ANY`, which equals any value"


def _methods(values: Values, node: ast.AST) -> Iterator[tuple[str, ast.AST]]:
    match node:
        case ast.FunctionDef(name=name):
            yield name, node
        case ast.Assign(value=value):
            yield from ((last_name(target), values.resolved(value)) for target in targets_of(node))
        case ast.Dict(keys=keys, values=items):
            pairs = zip(keys, items, strict=True)
            yield from (
                (key.value, values.resolved(item))
                for key, item in pairs
                if isinstance(key, ast.Constant) and isinstance(key.value, str)
            )
        case ast.Call(func=ast.Name(id="setattr"), args=[_, attribute, value]):
            yield values.text(attribute), values.resolved(value)
        case ast.keyword(arg=str() as name, value=value):
            yield name, values.resolved(value)


def _agrees(values: Values, name: str, method: ast.AST) -> bool:
    if not isinstance(method, Function | ast.Lambda):
        return False
    results = _results(method)
    if name == "__contains__":
        owner = next((each for each in values.source.ancestors(method) if isinstance(each, ast.ClassDef)), None)
        disguised = owner is not None and not _PLAIN.isdisjoint(map(last_name, owner.bases))
        return disguised and bool(results) and all(_is_always(values, each, True) for each in results)
    if name not in _AGREES:
        return False
    wanted = _AGREES[name]
    agreeing = [
        each for each in results if last_name(each) != "NotImplemented" and not _is_always(values, each, not wanted)
    ]
    if agreeing and not _compares(values, method):
        return True
    return any(_is_always(values, each, wanted) and not _is_earned(values, method, each) for each in agreeing)


def _results(method: Function | ast.Lambda) -> list[ast.expr]:
    if isinstance(method, ast.Lambda):
        return [method.body]
    return [node.value for node in within(method) if isinstance(node, ast.Return) and node.value]


def _is_always(values: Values, node: ast.expr, truth: bool) -> bool:
    match node:
        case ast.BoolOp(op=op, values=parts):
            decisive = isinstance(op, ast.Or) == truth
            return (any if decisive else all)(_is_always(values, part, truth) for part in parts)
        case ast.UnaryOp(op=ast.Not(), operand=operand):
            return _is_always(values, operand, not truth)
        case ast.Call(func=ast.Name(id="bool"), args=[inner]):
            return _is_always(values, inner, truth)
        case ast.Compare(left=left, ops=[ast.Eq() | ast.Is()], comparators=[right]) if ast.dump(left) == ast.dump(
            right
        ):
            return truth
    value = values.constant(node)
    return value is not UNKNOWN and bool(value) == truth


def _compares(values: Values, method: Function | ast.Lambda) -> bool:
    """Whether the method looks at both operands. Asking whether the other is of its own class counts."""
    operands = [each.arg for each in ast.walk(method.args) if isinstance(each, ast.arg)]
    used = names_in(method)
    own = {
        "super",
        "__class__",
        *(each.name for each in values.source.ancestors(method) if isinstance(each, ast.ClassDef)),
    }
    if len(operands) < 2:
        return bool(used.intersection(operands))
    return operands[1] in used and (operands[0] in used or bool(used & own))


def _is_earned(values: Values, method: Function | ast.Lambda, result: ast.expr) -> bool:
    """Whether some real comparison stands between the method's start and this fixed result."""
    guard = values.source.parents[values.source.parents[result]]
    if isinstance(guard, ast.If):
        return not _asks_for_plain_type(guard.test)
    if isinstance(guard, ast.ExceptHandler):
        return False
    earlier = [each for each in within(method) if isinstance(each, ast.If) and each.lineno < result.lineno]
    return isinstance(result, ast.Constant) and any(not _asks_for_plain_type(each.test) for each in earlier)


def _asks_for_plain_type(test: ast.expr) -> bool:
    if isinstance(test, ast.UnaryOp):
        return _asks_for_plain_type(test.operand)
    return isinstance(test, ast.Call) and last_name(test) == "isinstance" and not _PLAIN.isdisjoint(names_in(test))
