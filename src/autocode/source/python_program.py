"""A Python file as a `Program`, read with Python's own parser."""

import ast
import builtins
import re
import warnings
from collections.abc import Collection, Iterator
from functools import cached_property
from typing import Any

from autocode.source.program import ENTRY_POINT, Import, Scope, Token

_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
_TYPING_MODULES = ("typing", "typing_extensions", "collections.abc")
_DECORATORS_BLIND_TO_TYPES = re.compile(r"(static|class|abstract)method|(cached_)?property|\w+\.setter")
_HARMLESS_CALLS = re.compile(r"re\.compile|(logging\.)?getLogger|(typing\.)?TypeVar|frozenset|set|tuple|object")
_DIRECTIVES = re.compile(
    rb"(?m)^# /// \w+\n(?:#.*\n)+|^# *(?:cython|distutils):.*|\A(?:.*\n)?[ \t]*#.*coding[:=][ \t]*(?!(?i:utf.?8))\w.*"
)
_ANNOTATION = "__annotations__"  # stands before each annotation that is kept


def parse_python(source: bytes) -> ast.Module | None:
    """None for a file that is broken, or newer than the Python that we run on."""
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(source)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None


class PythonProgram:
    def __init__(self, module: ast.Module, source: bytes) -> None:
        self._module = module
        self._source = source
        first = next((node for node in module.body if not _is_docstring(node)), None)
        is_future = isinstance(first, ast.ImportFrom) and first.module == "__future__"
        self._deferral = first if first and is_future and "annotations" in _bound_names(first) else None

    @cached_property
    def definitions(self) -> dict[str, Scope]:
        return {name: "project" if name[0] == "_" else "exported" for name in self._removable.values()}

    @cached_property
    def _removable(self) -> dict[ast.stmt, str]:
        """Only the private methods of a class without a base are sure to override nothing and to fit no protocol."""
        found = {node: name for node in self._module.body if (name := _inert_definition(node))}
        for parent in [node for node in found if isinstance(node, ast.ClassDef) and not node.bases]:
            methods = [node for node in parent.body if isinstance(node, _FUNCTIONS) and _inert_definition(node)]
            found |= {node: node.name for node in methods if node.name[0] == "_" and node.name[-1] != "_"}
        return found

    def tokens(self, without: Collection[str] = ()) -> Iterator[Token]:
        yield from map(repr, _DIRECTIVES.findall(self._source))
        if b"__doc__" in self._source.replace(b".__doc__", b""):  # docopt builds a parser from it
            yield ast.get_docstring(self._module)
        stack: list[ast.AST | Token] = [*reversed(self._statements(self._module.body, self._module, without))]
        while stack:
            top = stack.pop()
            if isinstance(top, ast.AST):
                stack.extend(reversed(self._parts(top, without)))
            else:
                yield top

    def _parts(self, node: ast.AST, without: Collection[str]) -> list[ast.AST | Token]:
        if isinstance(node, ast.Import | ast.ImportFrom):
            return [*sorted(self._import(node, alias) for alias in node.names)]
        if isinstance(node, ast.Constant):
            return [id(type(node.value)), hex(node.value) if type(node.value) is int else f"{node.value!s}"]
        fields = dict(ast.iter_fields(node))
        if isinstance(node, _FUNCTIONS) and (node.returns or any(arg.annotation for arg in _parameters(node))):
            fields |= self._signature(node)
        parts: list[ast.AST | Token] = [id(type(node))]
        if isinstance(node, ast.AnnAssign):
            parts.append(_ANNOTATION)
        for field, value in fields.items():
            if field in ("body", "orelse", "finalbody") and isinstance(value, list):
                parts += self._statements(value, node, without)
            else:
                items = value if isinstance(value, list) else [value]
                parts += [item if isinstance(item, ast.AST) else f"={item}" for item in items]
            parts.append(None)
        return parts

    def _statements(self, body: list[ast.stmt], parent: ast.AST, without: Collection[str]) -> list[ast.stmt]:
        kept: list[ast.stmt] = []
        for node in body:
            if _is_for_type_checkers(node) or isinstance(node, ast.Pass) or _is_docstring(node):
                continue
            if without and self._removable.get(node) in without:
                continue
            if isinstance(node, ast.AnnAssign) and node.value and self._is_plain_variable(node, parent):
                node = ast.Assign([node.target], node.value)
            kept.append(node)
        return kept

    def _is_plain_variable(self, node: ast.AnnAssign, parent: ast.AST) -> bool:
        """A class's attribute is not, since dataclasses and models are built from their annotations."""
        return isinstance(parent, _FUNCTIONS) or (parent is self._module and self._is_idle(node.annotation))

    def _signature(self, node: ast.FunctionDef | ast.AsyncFunctionDef) -> dict[str, object]:
        """The fields that replace a function's own. A decorator may read its annotations, and so may a callee."""
        is_read = node.name in self._arguments or not _is_blind_to_types(node)
        kept: list[ast.expr | str] = []
        for name, annotation in [*((arg.arg, arg.annotation) for arg in _parameters(node)), ("", node.returns)]:
            if annotation and (is_read or not self._is_idle(annotation)):
                kept += [_ANNOTATION, name, annotation]
        plain = ast.arguments(**{field: _unannotated(value) for field, value in ast.iter_fields(node.args)})
        return {"args": plain, "returns": kept or None}

    def _is_idle(self, annotation: ast.expr) -> bool:
        """Whether it holds only types, and evaluating it cannot fail for a name that is not yet defined."""
        nodes = list(ast.walk(annotation))
        if any(isinstance(node, ast.Call) for node in nodes):
            return False
        sides = [side for node in nodes if isinstance(node, ast.BinOp) for side in (node.left, node.right)]
        names = [node for node in nodes if isinstance(node, ast.Name)]
        return bool(self._deferral) or (
            not any(isinstance(side, ast.Constant) and isinstance(side.value, str) for side in sides)
            and all(self._bound_after.get(name.id, name.lineno) < name.lineno for name in names)
        )

    @cached_property
    def _bound_after(self) -> dict[str, int]:
        """The line after which each global name has a value."""
        lines = {name: node.end_lineno or 0 for node in reversed(self._module.body) for name in _bound_names(node)}
        return lines | dict.fromkeys(dir(builtins), 0)

    @cached_property
    def _arguments(self) -> set[str]:
        """The names that may be passed to a call, as in `Depends(current_user)`."""
        return {name.decode() for name in re.findall(rb"[(,=]\s*(\w+)\s*(?=[,)])", self._source)}

    def _import(self, node: ast.Import | ast.ImportFrom, alias: ast.alias) -> Import:
        if node is self._deferral and alias.name == "annotations":
            return Import(_ANNOTATION, "__future__", may_be_a_type=True)
        if isinstance(node, ast.Import):
            return Import(alias.asname or alias.name.partition(".")[0], alias.name, alias.name in _TYPING_MODULES)
        module = "." * node.level + (node.module or "")
        is_a_type = module in _TYPING_MODULES and alias.name != "*"
        return Import(alias.asname or alias.name, f"{module}:{alias.name}", is_a_type)


def without_metadata(source: bytes) -> list[Token] | None:
    """A setup.py without the plain values that it passes to `setup`."""
    module = parse_python(source)
    for node in ast.walk(module) if module else ():
        if isinstance(node, ast.Call) and _dotted(node.func).endswith("setup"):
            node.keywords = [keyword for keyword in node.keywords if not _is_inert(keyword.value)]
    return list(PythonProgram(module, source).tokens()) if module else None


def _parameters(node: ast.FunctionDef | ast.AsyncFunctionDef) -> list[ast.arg]:
    return [child for child in ast.iter_child_nodes(node.args) if isinstance(child, ast.arg)]


def _unannotated(value: Any) -> Any:
    if isinstance(value, list):
        return list(map(_unannotated, value))
    return ast.arg(value.arg) if isinstance(value, ast.arg) else value


def _dotted(node: ast.expr) -> str:
    """A name such as `a` or `a.b`, and "" for any other expression."""
    if isinstance(node, ast.Attribute) and isinstance(node.value, ast.Name):
        return f"{node.value.id}.{node.attr}"
    return node.id if isinstance(node, ast.Name) else ""


def _is_blind_to_types(function: ast.FunctionDef | ast.AsyncFunctionDef) -> bool:
    return all(_DECORATORS_BLIND_TO_TYPES.fullmatch(_dotted(decorator)) for decorator in function.decorator_list)


def _is_docstring(node: ast.stmt) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)


def _is_for_type_checkers(node: ast.stmt) -> bool:
    return isinstance(node, ast.If) and not node.orelse and _dotted(node.test).rpartition(".")[2] == "TYPE_CHECKING"


def _bound_names(node: ast.stmt) -> list[str]:
    if isinstance(node, ast.Import | ast.ImportFrom):
        return [alias.asname or alias.name.partition(".")[0] for alias in node.names]
    if isinstance(node, ast.Assign | ast.AnnAssign):
        targets = node.targets if isinstance(node, ast.Assign) else [node.target]
        return [getattr(target, "id", "") for target in targets]
    return [node.name] if isinstance(node, (ast.ClassDef, *_FUNCTIONS)) else []


def _inert_definition(node: ast.stmt) -> str:
    """The name that the statement defines, if that is all it does. A decorator or a base class may register it."""
    names = _bound_names(node)
    if len(names) != 1 or names[0].endswith("__") or ENTRY_POINT.fullmatch(names[0]):
        return ""
    if isinstance(node, ast.ClassDef):
        has_own_bases = not all(hasattr(builtins, getattr(base, "id", "")) for base in node.bases)
        is_inert = not (has_own_bases or node.keywords or node.decorator_list) and all(map(_is_member, node.body))
    else:
        is_inert = not isinstance(node, ast.Import | ast.ImportFrom) and _is_member(node)
    return names[0] if is_inert else ""


def _is_member(node: ast.stmt) -> bool:
    return _is_blind_to_types(node) if isinstance(node, _FUNCTIONS) else _is_inert(node)


def _is_inert(node: ast.AST) -> bool:
    calls = (part for part in ast.walk(node) if isinstance(part, ast.Call))
    return all(_HARMLESS_CALLS.fullmatch(_dotted(call.func)) for call in calls)
