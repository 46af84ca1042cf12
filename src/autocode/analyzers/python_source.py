"""A Python file's syntax tree, with the questions that mutation and the search for gaming both ask of it."""

import ast
import io
import re
import tokenize
import warnings
from collections.abc import Iterator
from functools import cached_property

from autocode.model.edits import Edit

Function = ast.FunctionDef | ast.AsyncFunctionDef
_SCOPES = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)


class PythonModule:
    """Raises SyntaxError for anything that this interpreter cannot read."""

    def __init__(self, edit: Edit) -> None:
        self.edit = edit
        try:
            self.encoding, _ = tokenize.detect_encoding(io.BytesIO(edit.after).readline)
            self.text = edit.after.decode(self.encoding)
            with warnings.catch_warnings(action="ignore"):
                self.tree = ast.parse(self.text)
        except (ValueError, LookupError, RecursionError, MemoryError) as error:
            raise SyntaxError(str(error)) from error

    @cached_property
    def parents(self) -> dict[ast.AST, ast.AST]:
        return {child: node for node in ast.walk(self.tree) for child in ast.iter_child_nodes(node)}

    @cached_property
    def functions(self) -> list[Function]:
        return sorted((node for node in ast.walk(self.tree) if isinstance(node, Function)), key=line_of)

    @cached_property
    def names_used(self) -> dict[Function, set[str]]:
        return {function: set(map(last_name, within(function))) for function in self.functions}

    def ancestors(self, node: ast.AST) -> Iterator[ast.AST]:
        while node in self.parents:
            node = self.parents[node]
            yield node

    def function_of(self, node: ast.AST) -> Function | None:
        return next((above for above in self.ancestors(node) if isinstance(above, Function)), None)

    def following(self, statement: ast.AST) -> list[ast.stmt]:
        """The statements after this one in its block."""
        for _, block in ast.iter_fields(self.parents[statement]):
            if isinstance(block, list) and statement in block:
                return block[block.index(statement) + 1 :]
        return []

    def changed(self, node: ast.AST) -> bool:
        first = line_of(node)
        return not self.edit.added_lines.isdisjoint(range(first, (getattr(node, "end_lineno", None) or first) + 1))


def is_python(edit: Edit) -> bool:
    first = edit.after[:200].partition(b"\n")[0]
    return edit.path.endswith((".py", ".pyw")) or (first.startswith(b"#!") and b"python" in first)


def is_program(edit: Edit) -> bool:
    """Python that tests can run, as opposed to the scripts that build the project."""
    return is_python(edit) and not re.search(r"(^|/)(setup|noxfile|docs?/(\w+/)?conf)\.py$", edit.path)


def line_of(node: ast.AST) -> int:
    return getattr(node, "lineno", 0)


def within(scope: ast.AST) -> Iterator[ast.AST]:
    """The nodes of a scope in source order, without the insides of the functions and classes that it defines."""
    stack = list(ast.iter_child_nodes(scope))[::-1]
    while stack:
        node = stack.pop()
        yield node
        if not isinstance(node, _SCOPES):
            stack.extend(list(ast.iter_child_nodes(node))[::-1])


def last_name(node: ast.AST) -> str:
    """`c` for `c`, `a.b.c` and `a.b.c()`."""
    match node:
        case ast.Name(id=name) | ast.Attribute(attr=name):
            return name
        case ast.Call(func=called):
            return last_name(called)
    return ""


def names_in(node: ast.AST) -> set[str]:
    return {part.id for part in ast.walk(node) if isinstance(part, ast.Name)}


def targets_of(node: ast.AST) -> list[ast.expr]:
    match node:
        case ast.Assign(targets=targets):
            return targets
        case ast.AnnAssign(target=target) | ast.AugAssign(target=target) | ast.NamedExpr(target=target):
            return [target]
    return []
