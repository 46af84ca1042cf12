"""Compiles a module so that each statement says when it first runs. Other modules keep their speed."""

from __future__ import annotations

import ast
from types import CodeType

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

_PLACEHOLDER = "<autocode's line counter>"
_PREFIX = "line_"
# Defining is not running, and nothing may stand before `from __future__`.
_UNCOUNTED = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef, ast.Import, ast.ImportFrom)


class Counter:
    """A statement on line 7 first reads `line_7` of this. Only the first read finds it missing, and costs a call."""

    def __init__(self, see: Callable[[int], None]) -> None:
        self.see = see

    def __getattr__(self, name: str) -> None:
        if not name.startswith(_PREFIX):
            raise AttributeError(name)
        try:
            self.see(int(name[len(_PREFIX) :]))
        except Exception:  # such as a RecursionError, which must be raised in the test's own code or nowhere
            return
        self.__dict__[name] = None


def compiled(source: bytes, file: str, see: Callable[[int], None]) -> CodeType:
    tree = ast.parse(source, file)
    for node in list(ast.walk(tree)):
        for _, body in ast.iter_fields(node):
            if isinstance(body, list) and body and isinstance(body[0], ast.stmt):
                body[:] = [part for statement in body for part in _counted(statement)]
    return _with_counter(Counter(see), compile(tree, file, "exec", dont_inherit=True))


def _counted(statement: ast.stmt) -> list[ast.stmt]:
    is_docstring = isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)
    if is_docstring or isinstance(statement, _UNCOUNTED):
        return [statement]
    line = statement.lineno
    read = ast.Expr(ast.Attribute(ast.Constant(_PLACEHOLDER), f"{_PREFIX}{line}", ast.Load()))
    for node in ast.walk(read):
        node.__dict__.update(lineno=line, end_lineno=line, col_offset=0, end_col_offset=0)
    return [read, statement]


def _with_counter(counter: Counter, code: CodeType) -> CodeType:
    """The counter is a constant, and no name, so that no namespace sees it."""

    def replaced(constant: object) -> object:
        if isinstance(constant, CodeType):
            return _with_counter(counter, constant)
        return counter if isinstance(constant, str) and constant == _PLACEHOLDER else constant

    return code.replace(co_consts=tuple(map(replaced, code.co_consts)))
