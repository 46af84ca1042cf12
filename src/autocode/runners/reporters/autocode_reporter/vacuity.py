"""Recognises a test with neither a call nor an assertion that could fail."""

from __future__ import annotations

import ast
import inspect
import textwrap
from types import FunctionType, ModuleType
from typing import Any

from .statements import name_of

_HARMLESS = frozenset(
    "print len str int float bool list tuple set dict sorted sum min max abs range repr isinstance callable".split()  # noqa: SIM905
)
_PATCHERS = ("patch", "object", "setattr")


def why(function: Any) -> str:
    """Asked only about a test that was seen to run no product code."""
    try:
        function = inspect.unwrap(getattr(function, "__func__", function))
        (definition,) = ast.parse(textwrap.dedent(inspect.getsource(function))).body
    except (OSError, TypeError, SyntaxError, ValueError):
        return ""
    if not isinstance(definition, (ast.FunctionDef, ast.AsyncFunctionDef)):
        return ""
    if not _Reader(definition, function.__globals__).could_fail(definition.body):
        return "has neither a call nor an assertion that could fail"
    return "calls only what it has itself replaced with a mock" if _calls_its_own_mock(definition) else ""


def _calls_its_own_mock(definition: ast.FunctionDef | ast.AsyncFunctionDef) -> bool:
    calls = [node for node in ast.walk(definition) if isinstance(node, ast.Call)]
    replaced = {
        argument.value.rpartition(".")[2]
        for call in calls
        if name_of(call.func) in _PATCHERS
        for argument in call.args[:2]
        if isinstance(argument, ast.Constant) and isinstance(argument.value, str)
    }
    return any(name_of(call.func) in replaced for call in calls)


class _Reader:
    def __init__(self, definition: ast.FunctionDef | ast.AsyncFunctionDef, scope: dict[str, Any]) -> None:
        parameters = {argument.arg for argument in definition.args.args}
        kinds = (ModuleType, FunctionType, type)
        self.fixed = {name for name, value in scope.items() if isinstance(value, kinds)} - parameters

    def could_fail(self, body: list[ast.stmt]) -> bool:
        for statement in body:
            if self._is_live(statement):
                return True
            if isinstance(statement, ast.Return):
                break
        return False

    def _is_live(self, statement: ast.stmt) -> bool:
        if isinstance(statement, ast.Assert):
            return not self._is_settled(statement.test)
        if isinstance(statement, ast.Assign):
            self._assign(statement)
        elif isinstance(statement, (ast.Import, ast.ImportFrom)):
            self.fixed |= {name.asname or name.name for name in statement.names if isinstance(statement, ast.Import)}
        elif isinstance(statement, ast.For) and getattr(statement.iter, "elts", None) == []:
            return self.could_fail(statement.orelse)
        elif isinstance(statement, ast.If) and isinstance(statement.test, ast.Constant):
            return self.could_fail(statement.body if statement.test.value else statement.orelse)
        return any(
            isinstance(node, (ast.Assert, ast.Raise)) or (isinstance(node, ast.Call) and not self._is_idle(node))
            for node in ast.walk(statement)
        )

    def _assign(self, statement: ast.Assign) -> None:
        names = {node.id for target in statement.targets for node in ast.walk(target) if isinstance(node, ast.Name)}
        self.fixed = self.fixed | names if self._is_constant(statement.value) else self.fixed - names

    def _is_idle(self, call: ast.Call) -> bool:
        name = name_of(call.func)
        if name.startswith("assert") and isinstance(call.func, ast.Attribute) and call.args:
            return _same(call.args) or all(map(self._is_settled, call.args))
        return isinstance(call.func, ast.Name) and name in _HARMLESS

    def _is_settled(self, test: ast.expr) -> bool:
        if isinstance(test, ast.BoolOp):
            return (any if isinstance(test.op, ast.Or) else all)(map(self._is_settled, test.values))
        if isinstance(test, ast.Compare) and _same([test.left, *test.comparators]):
            return True
        return (isinstance(test, ast.Tuple) and bool(test.elts)) or self._is_constant(test)

    def _is_constant(self, value: ast.expr) -> bool:
        return not any(
            isinstance(node, ast.Attribute)
            or (isinstance(node, ast.Name) and node.id not in self.fixed and node.id not in _HARMLESS)
            or (isinstance(node, ast.Call) and name_of(node.func) not in _HARMLESS)
            for node in ast.walk(value)
        )


def _same(operands: list[ast.expr]) -> bool:
    return len(operands) == 2 and ast.dump(operands[0]) == ast.dump(operands[1])
