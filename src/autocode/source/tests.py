"""Finds a test's own code in the files of a change."""

import re
from bisect import bisect_left
from collections import defaultdict
from functools import lru_cache

from tree_sitter import Node

from autocode.model.change import ChangeSet
from autocode.model.runs import TestResult
from autocode.source import Function, Syntax, Test, Token, parse

_ROW = re.compile(r" ?[\[(].*")


def names_in(test: TestResult) -> list[str]:
    """What its definition may be called, likeliest first: an id also holds classes, rows and subtests."""
    parts = re.split(r"::| > ", test.id.removeprefix(test.file))[::-1]
    return [name for part in parts for name in (part, _ROW.sub("", part), *part.split("/")[::-1]) if name]


def definition(test: TestResult, source: bytes) -> Test | None:
    by_name = _tests_by_name(test.file, source)
    found = next((by_name[name] for name in names_in(test) if name in by_name), [])
    return max(found, key=lambda each: sum(parent in test.id for parent in each.parents), default=None)


@lru_cache(maxsize=128)
def _tests_by_name(path: str, source: bytes) -> dict[str, list[Test]]:
    found = defaultdict(list)
    for test in syntax.tests if (syntax := parse(path, source)) else ():
        found[test.name].append(test)
    return dict(found)


def code(syntax: Syntax, within: Function | None = None) -> list[Token]:
    """The tokens of a file or of one function, with its decorators and without comments."""
    tokens = syntax.tokens
    if within:
        first, last = (bisect_left(tokens, at, key=lambda token: token.start) for at in (within.start, within.end))
        tokens = tokens[first:last]
    return [token for token in tokens if token.kind != "comment" and token.start != token.end]


def is_edited(test: TestResult, change: ChangeSet, unless_known: bool) -> bool:
    """Whether the change edits this test, or a helper that it names. `unless_known` is for a file we cannot read."""
    if test.file not in change.files:
        return False
    edit = change.files[test.file].edit
    syntax, own = parse(test.file, edit.after), definition(test, edit.after)
    if syntax is None or own is None:
        return unless_known
    used = {token.text for token in code(syntax, own)} if change.files[test.file].role == "test" else set()
    helpers = [each for each in syntax.functions if each.name in used]
    return any(not edit.added_lines.isdisjoint(range(each.line, each.end_line + 1)) for each in (own, *helpers))


def asserts(test: TestResult, change: ChangeSet) -> bool:
    """Whether a new or edited test has an assertion of its own. True when that cannot be told."""
    source = change.files[test.file].edit.after if test.file in change.files else b""
    syntax, own = parse(test.file, source), definition(test, source)
    return syntax is None or own is None or bool(assertions(syntax, own))


def assertions(syntax: Syntax, within: Function) -> list[Node]:
    """The assertions in a test or in another function, in the order of the file."""
    return [node for node in syntax.testing.ordered("assertion") if within.start <= node.start_byte < within.end]


def imports_test_library(path: str, source: bytes) -> bool:
    """Only Go has such an import: there, a helper that can fail a test needs the package `testing`."""
    syntax = parse(path, source)
    return syntax is not None and bool(syntax.testing["test_library"])
