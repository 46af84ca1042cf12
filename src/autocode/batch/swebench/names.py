"""Finds our tests for the names in SWE-bench's lists, which were scraped from each runner's log."""

import ast
import re
import warnings
from collections import defaultdict
from collections.abc import Iterable, Mapping

_UNITTEST = re.compile(r"(?P<test>\w+) \((?P<owner>[\w.]+?)(?:\.(?P=test))?\)")
_SEPARATOR = re.compile(r"\.py::|::| > |[./]")


class TestIndex:
    __test__ = False

    def __init__(self, ids: Iterable[str], docstrings: Mapping[str, list[str]]) -> None:
        """`docstrings` gives the tests whose docstring begins with a line."""
        self._docstrings = docstrings
        self._by_last_part: dict[str, list[tuple[list[str], str]]] = defaultdict(list)
        for name in ids:
            for spelling in {name, name.split(" ")[0] if "[" in name else name}:  # pytest's ids were cut at a space
                parts = _parts(spelling)
                self._by_last_part[parts[-1]].append((parts, name))

    def find(self, listed: str) -> list[str]:
        """Every test that the name may stand for. It may lack the file, the package or the class."""
        return self._ending_in(listed) or [
            found for name in self._docstrings.get(listed, ()) for found in self._ending_in(name)
        ]

    def _ending_in(self, listed: str) -> list[str]:
        match = _UNITTEST.fullmatch(listed)
        wanted = _parts(f"{match['owner']}.{match['test']}" if match else listed)
        return [name for parts, name in self._by_last_part.get(wanted[-1], ()) if parts[-len(wanted) :] == wanted]


def docstrings_of(sources: Mapping[str, bytes]) -> dict[str, list[str]]:
    """unittest prints a docstring's first line after a test's name, and the lists hold that line instead."""
    found = defaultdict(list)
    for path, source in sources.items():
        for owner in _classes(source) if path.endswith(".py") else ():
            for method in owner.body:
                if isinstance(method, ast.FunctionDef | ast.AsyncFunctionDef) and (text := ast.get_docstring(method)):
                    found[text.split("\n")[0].strip()].append(f"{path}::{owner.name}::{method.name}")
    return found


def _classes(source: bytes) -> list[ast.ClassDef]:
    try:
        with warnings.catch_warnings(action="ignore"):
            return [node for node in ast.parse(source).body if isinstance(node, ast.ClassDef)]
    except (SyntaxError, ValueError):
        return []


def _parts(name: str) -> list[str]:
    head, bracket, parameters = name.partition("[")
    *owners, last = _SEPARATOR.split(head)
    return [*owners, last + bracket + parameters]
