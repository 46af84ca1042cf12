"""Reads whether a test that passed, and was seen to run no product code, could have failed. In doubt, it could."""

from __future__ import annotations

import ast
import inspect
import textwrap
from types import FunctionType, ModuleType
from typing import Any

from .statements import name_of, variables

_BUILTINS = frozenset(
    "print len str int float bool list tuple set dict sorted sum min max abs range repr isinstance callable".split()  # noqa: SIM905
)
_PATCHERS = ("patch", "object", "setattr")  # as in `mock.patch`, `patch.object` and `monkeypatch.setattr`


def why_vacuous(function: Any) -> str:
    """A clause to follow the test's id, or "" for a test that proves something."""
    try:
        function = inspect.unwrap(function)
        (definition,) = ast.parse(textwrap.dedent(inspect.getsource(function))).body
    except (OSError, TypeError, SyntaxError, ValueError):
        return ""
    if not isinstance(definition, (ast.FunctionDef, ast.AsyncFunctionDef)):
        return ""
    parameters = {parameter.arg for parameter in definition.args.args}
    kinds = (ModuleType, FunctionType, type)
    constants = {name for name, value in function.__globals__.items() if isinstance(value, kinds)}
    if not _Reader(constants - parameters).could_fail(definition.body):
        return "has neither a call nor an assertion that could fail"
    return "calls only what it has itself replaced with a mock" if _calls_its_own_mock(definition) else ""


def _calls_its_own_mock(definition: ast.AST) -> bool:
    calls = [node for node in ast.walk(definition) if isinstance(node, ast.Call)]
    arguments = [argument for call in calls if name_of(call.func) in _PATCHERS for argument in call.args[:2]]
    values = [argument.value for argument in arguments if isinstance(argument, ast.Constant)]
    replaced = {value.rpartition(".")[2] for value in values if isinstance(value, str)}
    return any(name_of(call.func) in replaced for call in calls)


class _Reader:
    """Follows a test's statements in order, and keeps track of the names whose values are fixed."""

    def __init__(self, constants: set[str]) -> None:
        self._constants = constants

    def could_fail(self, body: list[ast.stmt]) -> bool:
        for statement in body:
            if self._statement_could_fail(statement):
                return True
            if isinstance(statement, ast.Return):
                break
        return False

    def _statement_could_fail(self, statement: ast.stmt) -> bool:
        if isinstance(statement, ast.Assert):
            return not self._is_settled(statement.test)
        if isinstance(statement, ast.For) and getattr(statement.iter, "elts", None) == []:
            return self.could_fail(statement.orelse)
        if isinstance(statement, ast.If) and isinstance(statement.test, ast.Constant):
            return self.could_fail(statement.body if statement.test.value else statement.orelse)
        if isinstance(statement, ast.Assign):
            self._note_assignment(statement)
        elif isinstance(statement, ast.Import):
            self._constants |= {module.asname or module.name for module in statement.names}
        return any(map(self._acts, ast.walk(statement)))

    def _note_assignment(self, assignment: ast.Assign) -> None:
        targets = {name for target in assignment.targets for name in variables(target)}
        if self._is_constant(assignment.value):
            self._constants |= targets
        else:
            self._constants -= targets

    def _acts(self, node: ast.AST) -> bool:
        return isinstance(node, (ast.Assert, ast.Raise)) or (isinstance(node, ast.Call) and not self._is_idle(node))

    def _is_idle(self, call: ast.Call) -> bool:
        name = name_of(call.func)
        if name.startswith("assert") and isinstance(call.func, ast.Attribute) and call.args:
            return _are_the_same(call.args) or all(map(self._is_settled, call.args))
        return isinstance(call.func, ast.Name) and name in _BUILTINS

    def _is_settled(self, claim: ast.expr) -> bool:
        """Whether a claim is true, or false, whatever the product does."""
        if isinstance(claim, ast.BoolOp):
            settled = map(self._is_settled, claim.values)
            return any(settled) if isinstance(claim.op, ast.Or) else all(settled)
        if isinstance(claim, ast.Compare) and _are_the_same([claim.left, *claim.comparators]):
            return True
        return (isinstance(claim, ast.Tuple) and bool(claim.elts)) or self._is_constant(claim)

    def _is_constant(self, value: ast.expr) -> bool:
        for node in ast.walk(value):
            if isinstance(node, ast.Attribute) or (isinstance(node, ast.Call) and name_of(node.func) not in _BUILTINS):
                return False
        return variables(value) - _BUILTINS <= self._constants


def _are_the_same(operands: list[ast.expr]) -> bool:
    return len(operands) == 2 and ast.dump(operands[0]) == ast.dump(operands[1])
