"""Which mutations would steer a function to no result at all. A test that only asks for some result notices those."""

import ast
from collections.abc import Iterator, Sequence

from autocode.analyzers.python_source import Function, last_name, line_of, within

COLLECTING = frozenset({"append", "appendleft", "add", "extend", "insert", "update", "setdefault"})
LOOKUPS = frozenset({"get", "getattr", "getenv", "match", "fullmatch", "search", "find", "findall", "next"})


def is_blank(value: ast.expr | None) -> bool:
    match value:
        case None | ast.List(elts=[]) | ast.Tuple(elts=[]) | ast.Dict(keys=[]):
            return True
        case ast.Constant(value=constant):
            return not constant and constant is not False
        case ast.Call(func=ast.Name(id="set" | "list" | "dict" | "tuple"), args=[], keywords=[]):
            return True
    return False


def _may_be_blank(value: ast.expr | None) -> bool:
    if isinstance(value, ast.IfExp):
        return _may_be_blank(value.body) or _may_be_blank(value.orelse)
    return is_blank(value) or (isinstance(value, ast.Call) and last_name(value) in LOOKUPS)


def _falls_through(block: Sequence[ast.stmt]) -> bool:
    match block[-1] if block else None:
        case ast.Return() | ast.Raise() | ast.While(test=ast.Constant(value=True)):
            return False
        case ast.If(body=body, orelse=orelse):
            return _falls_through(body) or _falls_through(orelse)
        case ast.With(body=body) | ast.AsyncWith(body=body):
            return _falls_through(body)
        case ast.Try(body=body, orelse=orelse, handlers=handlers):
            return _falls_through(orelse or body) or any(_falls_through(each.body) for each in handlers)
        case ast.Match(cases=cases):
            return any(_falls_through(case.body) for case in cases)
    return True


def returns(function: Function) -> list[ast.Return]:
    return [node for node in within(function) if isinstance(node, ast.Return)]


def gives_result(function: Function) -> bool:
    return any(not is_blank(node.value) for node in returns(function))


def blank_exits(function: Function | None) -> list[int]:
    """The lines at which a function that has a result can end without one."""
    if function is None or not gives_result(function):
        return []
    lines = [node.lineno for node in returns(function) if _may_be_blank(node.value)]
    return [*lines, (function.end_lineno or 0) + 1] if _falls_through(function.body) else lines


def directions(node: ast.If | ast.IfExp, exits: Sequence[int]) -> Iterator[bool]:
    """The outcomes that a condition can be forced to while its function still gives a result."""
    if isinstance(node, ast.IfExp):
        yield from (way for way, arm in ((True, node.body), (False, node.orelse)) if not _may_be_blank(arm))
        return
    end = node.body[-1].end_lineno or 0
    if not any(line > end for line in exits) and not (_only_collects(node.body) and not node.orelse):
        yield False
    gives_up = isinstance(node.body[-1], ast.Raise | ast.Continue | ast.Break)
    if not gives_up and not any(line_of(node) <= line <= end for line in exits):
        yield True


def _only_collects(block: Sequence[ast.stmt]) -> bool:
    return all(
        isinstance(each, ast.Expr) and (isinstance(each.value, ast.Yield) or last_name(each.value) in COLLECTING)
        for each in block
    )
