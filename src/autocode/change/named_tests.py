"""Finds the tests that name a criterion's id: in their name, title, docstring, a tag or a comment."""

from bisect import bisect_right
from collections.abc import Collection, Iterable, Iterator
from typing import Protocol

from tree_sitter import Node

from autocode.inputs.ids import IdFinder
from autocode.model.change import NamedTest
from autocode.process.capture import decode_output
from autocode.source import Syntax, Test, parse

WHOLE_FILE = ""


class Files(Protocol):
    def read(self, path: str) -> bytes | None: ...


def named_tests(ids: Collection[str], files: Files, test_paths: Iterable[str]) -> dict[str, tuple[NamedTest, ...]]:
    """Ids that no test names are left out. In a language that we cannot parse, a mention stands for its file."""
    finder = IdFinder(ids)
    found: dict[str, dict[NamedTest, None]] = {}
    for path in sorted(test_paths) if ids else ():
        for each, name in _mentions(finder, path, files.read(path) or b""):
            found.setdefault(each, {})[NamedTest(path, name)] = None
    return {each: tuple(tests) for each, tests in found.items()}


def _mentions(finder: IdFinder, path: str, source: bytes) -> Iterator[tuple[str, str]]:
    """Each id, with the name of a test that it stands for."""
    for each in finder.named_in(path.rpartition("/")[2].partition(".")[0], is_title=True):
        yield each, WHOLE_FILE
    text = decode_output(source)
    if not finder.may_be_in(text):
        return
    if (syntax := parse(path, source)) is None:
        yield from ((each, WHOLE_FILE) for line in text.splitlines() for each in finder.named_in(line))
        return
    for test in syntax.tests:
        titles = (finder.named_in(title, is_title=True) for title in (test.name, *test.parents))
        yield from ((each, test.name) for each in finder.named_in(_header(syntax, test)).union(*titles))
    owners = _Owners(syntax)
    for comment in syntax.outline.ordered("comment"):
        if named := finder.named_in(decode_output(comment.text or b"")):
            yield from ((each, name) for name in owners.of(comment) for each in named)


def _header(syntax: Syntax, test: Test) -> str:
    """Its decorators, attributes and options. An id in its body may be mere data, so there only comments count."""
    arguments = test.node.child_by_field_name("arguments")
    parts = arguments.named_children if arguments else [test.node]
    body = next(filter(None, (part.child_by_field_name("body") for part in parts)), test.node)
    return decode_output(syntax.source[test.start : body.start_byte])


class _Owners:
    """Says which tests a comment is about."""

    def __init__(self, syntax: Syntax) -> None:
        self._syntax = syntax
        self._tests = sorted(syntax.tests, key=lambda test: test.start)
        self._by_node = {test.node: test for test in self._tests}

    def of(self, comment: Node) -> list[str]:
        following = bisect_right(self._tests, comment.start_byte, key=lambda test: test.start)
        if following and comment.start_byte < self._tests[following - 1].end:
            return [self._tests[following - 1].name]
        scopes = [*self._enclosing(comment)]
        if outer := next((self._by_node[node] for node in scopes if node in self._by_node), None):
            return [outer.name]  # between two subtests
        if any(node in self._syntax.outline["function"] and not self._inside(node) for node in scopes):
            return []  # in a helper
        if following == len(self._tests):
            return []
        groups = self._syntax.outline["group"]
        inner = next((node for node in scopes if node in groups), None)
        if inner is None and not following and self._opens_the_file(comment):
            return [WHOLE_FILE]
        test = self._tests[following]
        is_just_before = self._next_code(comment).end_byte > test.start
        later = [node for node in self._enclosing(test.node) if node in groups and node.start_byte > comment.start_byte]
        if later and is_just_before:
            return [each.name for each in self._inside(later[-1])]
        if inner and (not following or self._tests[following - 1].start < inner.start_byte):
            return [each.name for each in self._inside(inner)]  # at the top of a class or a suite
        return [test.name] if is_just_before else []

    def _next_code(self, node: Node) -> Node:
        outline = self._syntax.outline
        while (node in outline["comment"] or node in outline["attribute"]) and node.next_named_sibling:
            node = node.next_named_sibling
        return node

    def _opens_the_file(self, comment: Node) -> bool:
        imports = self._syntax.imports
        is_docstring = comment in self._syntax.outline["docstring"] and comment.parent == self._syntax.root
        return is_docstring or bool(imports and comment.end_byte <= imports[0].start)

    def _inside(self, node: Node) -> list[Test]:
        first, last = (bisect_right(self._tests, at, key=lambda test: test.node.start_byte) for at in node.byte_range)
        return self._tests[first:last]

    @staticmethod
    def _enclosing(node: Node) -> Iterator[Node]:
        while (above := node.parent) is not None:
            yield (node := above)
