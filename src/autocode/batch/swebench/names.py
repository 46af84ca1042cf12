"""Finds our tests for the names in SWE-bench's lists, which were scraped from each runner's log."""

import ast
import re
import warnings
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from enum import IntEnum
from functools import cached_property

_SEPARATOR = re.compile(r"\.py::|::| > |[./#$]")
# Scrapers join a test's titles with any of these, and Java's runners may print a method's parentheses.
_JOINT = re.compile(r"(?:\.py::|\(\)| - |[>./#$:\s])+")
_METHOD_AND_OWNER = re.compile(r"(?P<test>\w+(?:\[.*\])?) ?\((?P<owner>\w+(?:[.$]\w+)+?)(?:\.(?P=test))?\)")
_DURATION = re.compile(r" \(\d[\d.]* ?m?s\)$")
_PATH_AS_PARAMETER = re.compile(r"\[/(?!/)[^*]*(/[^/*]*\])$")
_ARGUMENTS = re.compile(r"(?<=\w)(\([\w\[\], .]*\))?(\[.*\])?$")


class Fit(IntEnum):
    """How a name fits a test, the closest first."""

    EXACT = 0
    REJOINED = 1  # with other separators
    DOCSTRING = 2
    GROUP = 3  # it names the test's file, class or method


class Names:
    """A name may lack the test's file, package or class, so it stands for every test whose id ends in it."""

    def __init__(self, test_ids: Iterable[str], sources: Mapping[str, bytes]) -> None:
        """`sources` are the files that may hold the docstrings of tests."""
        self._parts = [(test_id, _parts(spelling)) for test_id in test_ids for spelling in _spellings(test_id)]
        self._sources = sources

    def tests_for(self, name: str, fit: Fit) -> set[str]:
        match = _METHOD_AND_OWNER.fullmatch(name)
        dotted = f"{match['owner']}.{match['test']}" if match else name
        if fit == Fit.EXACT:
            return self._exact.get(tuple(_parts(dotted)), set())
        if fit == Fit.DOCSTRING:
            return self._by_docstring.get(name, set())
        index = self._rejoined if fit == Fit.REJOINED else self._by_group
        return index.get(_rejoin(dotted)) or index.get(_rejoin(_DURATION.sub("", dotted)), set())

    @cached_property
    def _exact(self) -> dict[tuple[str, ...], set[str]]:
        index = defaultdict(set)
        for test_id, parts in self._parts:
            for start in range(len(parts)):
                index[tuple(parts[start:])].add(test_id)
        return index

    @cached_property
    def _rejoined(self) -> dict[str, set[str]]:
        index: dict[str, set[str]] = defaultdict(set)
        for ending, test_ids in self._exact.items():
            index[_rejoin(" ".join(ending))] |= test_ids
        return index

    @cached_property
    def _by_group(self) -> dict[str, set[str]]:
        index = defaultdict(set)
        for test_id, (*owners, last) in self._parts:
            parts = [*owners, _ARGUMENTS.sub("", last, count=1)]
            for end in range(1, len(parts) + 1):
                for start in range(end):
                    index[_rejoin(" ".join(parts[start:end]))].add(test_id)
        return index

    @cached_property
    def _by_docstring(self) -> dict[str, set[str]]:
        """unittest prints a docstring's first line. A class that lacks the method has inherited it."""
        index: dict[str, set[str]] = defaultdict(set)
        methods = list(_methods(self._sources))
        defined = {test_id for owner, name, _ in methods for test_id in self._exact.get((owner, name), ())}
        for owner, name, docstring in methods:
            inherited = self._exact.get((name,), set()) - defined
            index[docstring.partition("\n")[0].strip()] |= self._exact.get((owner, name), set()) | inherited
        return index


def _spellings(test_id: str) -> set[str]:
    """What SWE-bench's scrapers make of pytest's parameters."""
    if "[" not in test_id:
        return {test_id}
    numbered = test_id.replace("MouseButton.LEFT", "1").replace("MouseButton.RIGHT", "3")
    cut = {spelling.partition(" ")[0] for spelling in (test_id, numbered)}
    return {test_id, numbered, *cut, *(_PATH_AS_PARAMETER.sub(r"[\1", spelling) for spelling in cut)}


def _parts(name: str) -> list[str]:
    """Parameters in brackets stay with the last part, since they may hold any separator."""
    head, bracket, parameters = name.partition("[")
    *owners, last = _SEPARATOR.split(head)
    return [*owners, last + bracket + parameters]


def _rejoin(name: str) -> str:
    return _JOINT.sub(" ", f" {name}").strip()


def _methods(sources: Mapping[str, bytes]) -> Iterator[tuple[str, str, str]]:
    """Each method's class, name and docstring."""
    for path, source in sources.items():
        try:
            with warnings.catch_warnings(action="ignore"):
                statements = ast.parse(source).body if path.endswith(".py") else []
        except (SyntaxError, ValueError):
            continue
        for owner in statements:
            if isinstance(owner, ast.ClassDef):
                for method in owner.body:
                    if isinstance(method, ast.FunctionDef | ast.AsyncFunctionDef):
                        yield owner.name, method.name, ast.get_docstring(method) or ""
