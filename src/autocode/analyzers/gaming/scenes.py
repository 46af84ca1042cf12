"""The values that each test mentions, and the names that it uses."""

import ast
import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from autocode.analyzers.gaming.values import UNKNOWN, Values
from autocode.analyzers.python_source import Function, PythonModule, last_name
from autocode.model.edits import Edit

_TOKEN = re.compile(r'"([^"\n]*)"|\'([^\'\n]*)\'|(-?\d+(?:\.\d+)?)|([\w-]+)')
_LARGEST = 1 << 20


@dataclass(frozen=True)
class Scene:
    """One test, check or data file."""

    values: frozenset[Any]
    names: frozenset[str] | None  # None: it may reach any function

    @cached_property
    def folded(self) -> frozenset[str]:
        """Its texts as product code may see them after tidying its input."""
        return frozenset(each.strip().lower() for each in self.values if isinstance(each, str))

    def reaches(self, names: set[str]) -> bool:
        return self.names is None or not self.names.isdisjoint(names)

    def mentions(self, value: Any) -> bool:
        """A tuple may also be spread over a call's arguments."""
        return value in self.values or (isinstance(value, tuple) and all(map(self.mentions, value)))


def scenes(tests: Mapping[str, bytes], commands: Sequence[str]) -> list[Scene]:
    found = [scene for command in commands for scene in _of_command(command)]
    for path, data in tests.items():
        try:
            found += _of_python(data) if path.endswith(".py") else _of_data(path, data)
        except SyntaxError:
            found += _of_data(path, data)
    return found


def _of_command(command: str) -> Iterator[Scene]:
    try:
        words = shlex.split(command)
    except ValueError:
        words = command.split()
    values = {value for word in words for value in (word, *_tokens(word))}
    for word in words:
        with suppress(SyntaxError):
            values.update(value for scene in _of_python(word.encode()) for value in scene.values)
    yield Scene(frozenset(values), None)


def _of_data(path: str, data: bytes) -> list[Scene]:
    if b"\0" in data or path.endswith((".toml", ".ini", ".cfg")):
        return []
    text = data[:_LARGEST].decode(errors="replace")
    return [Scene(frozenset([text.strip(), *_tokens(text)]), frozenset(re.findall(r"\w+", text)))]


def _tokens(text: str) -> Iterator[Any]:
    for double, single, number, word in _TOKEN.findall(text):
        yield double or single or number or word
        if 0 < len(number) < 30:
            yield float(number) if "." in number else int(number)


def _of_python(data: bytes) -> list[Scene]:
    source = PythonModule(Edit("", b"", data))
    values = Values(source)
    loose = [each for each in source.tree.body if not isinstance(each, Function | ast.ClassDef)]
    return [_scene(values, [function]) for function in source.functions] + [_scene(values, loose)]


def _scene(values: Values, roots: Sequence[ast.AST]) -> Scene:
    """Follows names to the file's constants, helpers and fixtures."""
    found, names, seen, waiting = set(), set(), set(roots), list(roots)
    while waiting:
        for node in ast.walk(waiting.pop()):
            names.add(last_name(node))
            if isinstance(node, ast.expr):
                found.add(values.constant(node))
            target = values.definition(node)
            if isinstance(node, ast.arg):
                target = next(iter(values.bindings(values.source.tree).get(node.arg, ())), None)
            if isinstance(target, ast.alias):
                names.add(target.name)
            elif isinstance(target, ast.expr | Function) and target not in seen:
                seen.add(target)
                waiting.append(target)
    numbers = [each for text in found if isinstance(text, str) and len(text) < 30 for each in _number(text)]
    return Scene(frozenset([*found - {UNKNOWN}, *numbers]), frozenset(names))


def _number(text: str) -> list[int]:
    """A test of a command line gives and expects numbers as text."""
    return [int(text)] if re.fullmatch(r"-?[0-9]+\n?", text) else []
