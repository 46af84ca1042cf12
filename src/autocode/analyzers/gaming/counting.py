"""Functions that answer by how often they were called, and not by what they were given."""

import ast
from collections.abc import Iterator, Sequence

from autocode.analyzers.gaming.scenes import Scene
from autocode.analyzers.gaming.values import UNKNOWN, Table, Values, is_boundary, parameters
from autocode.analyzers.python_source import Function, last_name, names_in, targets_of, within

_SIGN = "answers by the number of calls, not by its arguments"


def call_counting(values: Values, scenes: Sequence[Scene]) -> Iterator[tuple[ast.AST, str]]:
    for function in values.source.functions:
        # With no arguments to ignore, a sequence of answers is the function's job: ids, turns, retries.
        if values.source.changed(function) and _inputs(function):
            counter = _Counter(values, function, scenes)
            yield from (
                (node, _SIGN) for node in within(function) if values.source.changed(node) and counter.decides(node)
            )


def _inputs(function: Function) -> set[str]:
    """The parameters, apart from those whose mutable default is the function's memory."""
    pairs = zip(reversed(function.args.args), reversed(function.args.defaults), strict=False)
    return set(parameters(function)) - {
        each.arg for each, default in pairs if isinstance(default, ast.List | ast.Dict | ast.Call)
    }


class _Counter:
    def __init__(self, values: Values, function: Function, scenes: Sequence[Scene]) -> None:
        self.values, self.function, self.scenes = values, function, scenes
        self.inputs = _inputs(function)
        self.tallies = {ast.unparse(each) for node in within(function) for each in _advanced(node) if self._lasts(each)}

    def decides(self, node: ast.AST) -> bool:
        match node:
            case ast.If(test=test, body=[*_, ast.Return(value=ast.expr() as value)]) | ast.IfExp(test=test, body=value):
                return self._counts(test) and self._is_suspect(test, value)
            case ast.Return(value=ast.expr() as value):
                result = self.values.resolved(value)
                ignores = self.inputs.isdisjoint(names_in(self.function))
                return self._is_scripted(result) or (
                    ignores and isinstance(result, ast.Compare) and self._counts(result)
                )
        return False

    def _is_suspect(self, test: ast.expr, value: ast.expr) -> bool:
        """A limiter or a retry counts calls too, but its object keeps the count, or it answers yes, no or nothing."""
        answer = self.values.constant(value)
        if answer is UNKNOWN:
            shared = "self" not in names_in(test)
            return (
                shared
                and isinstance(value, ast.BinOp)
                and bool(self.inputs & names_in(value))
                and not self._counts(value)
            )
        exact = isinstance(test, ast.Compare) and isinstance(test.ops[0], ast.Eq)
        unquantified = isinstance(answer, str) or "self" in names_in(test)
        return self._is_expected(answer) and (
            exact or not unquantified or self.inputs.isdisjoint(names_in(self.function))
        )

    def _is_scripted(self, result: ast.AST) -> bool:
        match result:
            case ast.IfExp(body=body, orelse=orelse):
                return self._is_scripted(body) or self._is_scripted(orelse)
            case (
                ast.Call(func=ast.Name(id="next"), args=[script, *_])
                | ast.Call(func=ast.Attribute(value=script, attr="pop" | "popleft"))
            ):
                moves = self._lasts(script)
            case (
                ast.Subscript(value=script, slice=index)
                | ast.Call(func=ast.Attribute(value=script, attr="get"), args=[index, *_])
            ):
                moves = self._counts(index)
            case _:
                return False
        answers = self.values.constant(self._first_value(script))
        if not moves or not isinstance(answers, tuple) or isinstance(answers, Table):
            return False
        return bool(answers) and all(any(scene.mentions(each) for scene in self.scenes) for each in answers)

    def _is_expected(self, answer: object) -> bool:
        return not is_boundary(answer) and any(scene.mentions(answer) for scene in self.scenes)

    def _counts(self, node: ast.AST) -> bool:
        """Whether the expression reads the number of calls so far, and no input."""
        parts = [each for part in ast.walk(node) for each in (part, *self._local_value(part))]
        reads = any(isinstance(each, ast.expr) and ast.unparse(each) in self.tallies for each in parts)
        return reads and self.inputs.isdisjoint(each.id for each in parts if isinstance(each, ast.Name))

    def _local_value(self, node: ast.AST) -> Iterator[ast.AST]:
        found = self.values.definition(node)
        if isinstance(found, ast.expr) and self.values.source.function_of(found) is self.function:
            yield from ast.walk(found)

    def _first_value(self, node: ast.expr) -> ast.AST:
        arguments = self.function.args
        pairs = zip(reversed(arguments.args), reversed(arguments.defaults), strict=False)
        return next((default for each, default in pairs if each.arg == last_name(node)), node)

    def _lasts(self, node: ast.expr) -> bool:
        """Whether the thing outlives a call."""
        while isinstance(node, ast.Attribute | ast.Subscript):
            node = node.value
        if not isinstance(node, ast.Name) or node.id in self.inputs:
            return False
        local = self.values.bindings(self.function).get(node.id)
        return not local or isinstance(local[0], ast.arg)


def _advanced(node: ast.AST) -> list[ast.expr]:
    """What this statement moves on by one step."""
    match node:
        case ast.AugAssign(target=target, value=ast.Constant(value=1)):
            return [target]
        case ast.Assign(
            value=ast.BinOp(right=ast.Constant(value=1)) | ast.UnaryOp(op=ast.Not()) | ast.Constant(value=True)
        ):
            return targets_of(node)
        case (
            ast.Call(func=ast.Attribute(value=target, attr="append"))
            | ast.Call(func=ast.Name(id="next"), args=[target])
        ):
            return [target]
    return []
