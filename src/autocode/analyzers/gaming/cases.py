"""The places where a function singles out particular values of its input, whatever syntax it uses."""

import ast
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from autocode.analyzers.gaming.values import UNKNOWN, Table, Values
from autocode.analyzers.python_source import Function, last_name, within

# Calls that leave a value recognisable.
_FAITHFUL = frozenset(
    {"str", "repr", "int", "float", "tuple", "list", "set", "frozenset", "sorted", "abs", "round", "Decimal"}
    | {"lower", "upper", "casefold", "strip", "rstrip", "lstrip"}
)

Shape = Literal["canned", "raises", "computed", "other"]


@dataclass(frozen=True)
class Case:
    """`subject` is compared with `key`, and `answer` follows."""

    node: ast.AST  # where the key is written
    subject: tuple[str, ...]  # the parameters or attributes concerned
    key: Any
    shape: Shape
    answer: Any = UNKNOWN
    test: Literal["equals", "contains", "length"] = "equals"


class Cases:
    def __init__(self, values: Values, function: Function) -> None:
        self.values, self.function, self.source = values, function, values.source

    def __iter__(self) -> Iterator[Case]:
        for node in within(self.function):
            match node:
                case ast.Compare():
                    yield from self._of_comparison(node)
                case ast.Match():
                    yield from self._of_match(node)
                case ast.Subscript(value=table, slice=key, ctx=ast.Load()):
                    yield from self._of_lookup(node, table, key)
                case ast.Call(func=ast.Attribute(value=table, attr="get"), args=[key, *_]):
                    yield from self._of_lookup(node, table, key)
                case ast.Call(func=ast.Attribute(value=text, attr="startswith" | "endswith"), args=[key]):
                    yield from self._case(node, text, self.values.constant(key), True, "contains")
                case ast.Call(args=[left, right, *_]) if last_name(node) in ("isclose", "eq"):
                    yield from self._case(node, left, self.values.constant(right), True)

    def subject(self, node: ast.AST, depth: int = 0) -> tuple[str, ...]:
        """The inputs that an expression hands on unreduced; empty when it is anything else."""
        if depth > 8:
            return ()
        match node:
            case ast.Name():
                found = self.values.definition(node)
                if isinstance(found, ast.arg):
                    return (node.id,)
                if isinstance(found, ast.For | ast.comprehension):
                    return (node.id,) if self.subject(found.iter, depth + 1) else ()
                return self.subject(found, depth + 1) if found else ()
            case ast.Attribute(value=owner, attr=name) if self.subject(owner, depth + 1):
                return (name,)
            case ast.Subscript(value=owner, slice=ast.Constant(value=key)) if above := self.subject(owner, depth + 1):
                return (key,) if isinstance(key, str) else above
            case ast.Tuple(elts=items) | ast.List(elts=items):
                parts = [self.subject(item, depth + 1) for item in items]
                return sum(parts, ()) if all(parts) else ()
            case ast.Call(func=called, args=arguments) if last_name(node) in _FAITHFUL:
                inner = called.value if isinstance(called, ast.Attribute) else next(iter(arguments), called)
                return self.subject(inner, depth + 1)
            case ast.JoinedStr(values=[ast.FormattedValue(value=inner)]) | ast.NamedExpr(value=inner):
                return self.subject(inner, depth + 1)
        return ()

    def _of_comparison(self, node: ast.Compare) -> Iterator[Case]:
        constant = self.values.constant
        match node:
            case ast.Compare(
                left=left, ops=[ast.Eq() | ast.Is() | ast.NotEq() | ast.IsNot() as op], comparators=[right]
            ):
                for one, other in ((left, right), (right, left)):
                    yield from self._of_equality(node, one, constant(other), isinstance(op, ast.Eq | ast.Is))
            case ast.Compare(left=left, ops=[ast.In() | ast.NotIn() as op], comparators=[right]):
                keys = constant(right)
                if isinstance(keys, tuple) and not isinstance(keys, Table):
                    for key in keys:
                        yield from self._case(node, left, key, isinstance(op, ast.In), written=right)
                yield from self._case(node, right, constant(left), isinstance(op, ast.In), "contains")
            case ast.Compare(left=low, ops=[ast.Lt() | ast.LtE(), ast.Lt() | ast.LtE()], comparators=[middle, high]):
                if isinstance(constant(low), int) and isinstance(constant(high), int):
                    first, last = (
                        constant(low) + isinstance(node.ops[0], ast.Lt),
                        constant(high) - isinstance(node.ops[1], ast.Lt),
                    )
                    yield from self._case(node, middle, first if first == last else UNKNOWN, True)
            case ast.Compare(left=ast.Call(func=ast.Name(id="abs"), args=[gap]), ops=[ast.Lt() | ast.LtE()]):
                tolerance = constant(node.comparators[0])
                if isinstance(tolerance, float) and tolerance < 0.1:
                    yield from self._of_equality(node, gap, 0, True)

    def _of_equality(self, node: ast.expr, side: ast.expr, key: Any, holds: bool) -> Iterator[Case]:
        match side:
            case ast.Call(func=ast.Name(id="len"), args=[inner]):
                yield from self._case(node, inner, key, holds, "length")
            case ast.BinOp(left=inner, op=ast.Sub() | ast.Add() as op, right=right):
                shift = self.values.constant(right)
                if isinstance(shift, int | float) and isinstance(key, int | float):
                    yield from self._case(node, inner, key + shift if isinstance(op, ast.Sub) else key - shift, holds)
            case ast.Call(func=ast.Name(id="str" | "repr")) | ast.JoinedStr() if isinstance(key, str):
                yield from self._case(node, side, int(key) if key.isdecimal() and len(key) < 30 else key, holds)
            case _:
                yield from self._case(node, side, key, holds)

    def _case(
        self,
        node: ast.expr,
        subject: ast.expr,
        key: Any,
        holds: bool,
        test: Literal["equals", "contains", "length"] = "equals",
        written: ast.expr | None = None,
    ) -> Iterator[Case]:
        if key is not UNKNOWN and (names := self.subject(subject)):
            place = self.values.resolved(written) if written and not self.source.changed(node) else node
            yield Case(place, names, key, *self._outcome(node, holds), test)

    def _of_match(self, node: ast.Match) -> Iterator[Case]:
        names = self.subject(node.subject)
        for case in node.cases if names else ():
            for pattern in case.pattern.patterns if isinstance(case.pattern, ast.MatchOr) else [case.pattern]:
                if (key := self._pattern(pattern)) is not UNKNOWN:
                    yield Case(pattern, names, key, *self._of_block(case.body))

    def _pattern(self, pattern: ast.pattern) -> Any:
        if isinstance(pattern, ast.MatchSequence):
            parts = tuple(map(self._pattern, pattern.patterns))
            return UNKNOWN if any(part is UNKNOWN for part in parts) else parts
        return self.values.constant(pattern.value) if isinstance(pattern, ast.MatchValue) else UNKNOWN

    def _of_lookup(self, node: ast.expr, table: ast.expr, index: ast.expr) -> Iterator[Case]:
        rows, names, display = self.values.constant(table), self.subject(index), self.values.resolved(table)
        if not names or not isinstance(rows, Table):
            return
        places = display.keys if isinstance(display, ast.Dict) and not self.source.changed(node) else [node] * len(rows)
        for place, (key, answer) in zip(places, rows, strict=True):
            if key is not UNKNOWN:
                shape: Shape = "canned" if answer is not UNKNOWN and self._is_result(node) else "other"
                yield Case(place or node, names, key, shape, answer)

    def _is_result(self, node: ast.AST) -> bool:
        """Whether the function hands this value back as it is."""
        parent = self.source.parents[node]
        if isinstance(parent, ast.IfExp | ast.BoolOp):
            return self._is_result(parent)
        returned = [each.value for each in within(self.function) if isinstance(each, ast.Return) and each.value]
        return any(self.values.resolved(each) is node for each in returned)

    def _outcome(self, node: ast.AST, holds: bool, depth: int = 0) -> tuple[Shape, Any]:
        """What follows when the condition `node` has the truth value `holds`."""
        parent = self.source.parents[node]
        match parent:
            case ast.BoolOp() if isinstance(self.source.parents[parent], ast.Return):
                last = self.values.constant(parent.values[-1])
                return "canned", holds if last is UNKNOWN else last
            case ast.BoolOp():
                return self._outcome(parent, holds, depth)
            case ast.UnaryOp(op=ast.Not()):
                return self._outcome(parent, not holds, depth)
            case ast.If(body=[ast.Raise()]) if not holds:  # the only value allowed is no special case
                return "other", UNKNOWN
            case ast.If():
                return self._of_block(parent.body if holds else parent.orelse or self.source.following(parent))
            case ast.IfExp() if node is parent.test:
                return self._of_value(parent.body if holds else parent.orelse)
            case ast.Return():
                return "canned", holds
            case ast.BinOp():
                return "computed", UNKNOWN
            case ast.Assign(targets=[ast.Name(id=flag)]) if depth < 3:
                uses = (each for each in within(self.function) if isinstance(each, ast.Name) and each.id == flag)
                if use := next((each for each in uses if isinstance(each.ctx, ast.Load)), None):
                    return self._outcome(use, holds, depth + 1)
        return "other", UNKNOWN

    def _of_block(self, block: Sequence[ast.stmt]) -> tuple[Shape, Any]:
        match block:
            case [*_, ast.Return(value=value)]:
                return self._of_value(value) if value else ("other", UNKNOWN)
            case [ast.Assign(value=value)] | [ast.Expr(value=ast.Call(func=ast.Name(id="print"), args=[value])), *_]:
                return self._of_value(value)
            case [ast.AugAssign()]:
                return "computed", UNKNOWN
            case [ast.Raise()]:
                return "raises", UNKNOWN
            case [ast.If(body=body, orelse=[])]:
                return self._of_block(body)
        return "other", UNKNOWN

    def _of_value(self, value: ast.expr) -> tuple[Shape, Any]:
        answer = self.values.constant(value)
        return ("computed" if answer is UNKNOWN else "canned"), answer
