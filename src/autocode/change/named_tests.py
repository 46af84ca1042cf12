"""Finds the tests that name a criterion's id: in their name, title, docstring, a tag or a comment."""

import posixpath
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator

from tree_sitter import Node

from autocode.git.store import Store, Tree
from autocode.inputs.ids import IdFinder
from autocode.model.change import NamedTest
from autocode.model.job import Job
from autocode.process.capture import decode_output
from autocode.runners.sides import Sides
from autocode.source import Syntax, Test, language_of, parse

WHOLE_FILE = ""

Read = Callable[[str], bytes | None]  # gives None for a file that is not there


def tests_naming_conditions(job: Job, store: Store, candidate: Tree, sides: Sides) -> dict[str, tuple[NamedTest, ...]]:
    def may_hold_tests(path: str) -> bool:
        if language_of(path):
            return sides.is_test_side(path) or sides.may_have_test_parts(path)
        return sides.is_test_side(path) and sides.holds_tests(path)

    ids = [condition.id for condition in job.plan.conditions if condition.named_by_tests]
    if not ids:
        return {}
    if not job.plan.before_spec:
        return named_tests(ids, candidate.read, filter(may_hold_tests, candidate.paths))
    older = Tree(store, store.resolve(f"{job.plan.before_spec}^{{tree}}"))
    return named_tests(ids, candidate.read, filter(may_hold_tests, store.changes(older.id, candidate.id)), older.read)


def named_tests(
    ids: Collection[str], read: Read, test_paths: Iterable[str], read_older: Read = lambda _: None
) -> dict[str, tuple[NamedTest, ...]]:
    """Ids that no test names are left out. In a language that we cannot parse, a mention stands for its file.

    `read_older` gives the files from before the spec. What they mention earns nothing, even in another file.
    """
    finder, paths = IdFinder(ids), sorted(test_paths)
    older = _mentions_by_test(finder, read_older, paths)
    tests_by_id: defaultdict[str, list[NamedTest]] = defaultdict(list)
    for (criterion_id, name), by_path in _mentions_by_test(finder, read, paths).items():
        old_by_path = older[criterion_id, name]
        if by_path.total() > old_by_path.total():
            tests_by_id[criterion_id] += [NamedTest(path, name) for path in by_path - old_by_path]
    return {criterion_id: tuple(tests) for criterion_id, tests in tests_by_id.items()}


def _mentions_by_test(finder: IdFinder, read: Read, paths: list[str]) -> defaultdict[tuple[str, str], Counter[str]]:
    """For an id and a test's name, the number of mentions in each file."""
    mentions: defaultdict[tuple[str, str], Counter[str]] = defaultdict(Counter)
    for path in paths:
        if (source := read(path)) is not None:
            for named_ids, test_name in _mentions(finder, path, source):
                for criterion_id in named_ids:
                    mentions[criterion_id, test_name][path] += 1
    return mentions


def _mentions(finder: IdFinder, path: str, source: bytes) -> Iterator[tuple[Collection[str], str]]:
    """The ids in each place of a file, with the name of a test that they stand for."""
    file_stem = posixpath.basename(path).partition(".")[0]
    yield finder.named_in(file_stem, is_title=True), WHOLE_FILE
    text = decode_output(source)
    if not finder.may_be_in(text):
        return
    syntax = parse(path, source)
    if syntax is None:
        for line in text.splitlines():
            yield finder.named_in(line), WHOLE_FILE
        return
    for test in syntax.tests:
        yield finder.named_in(_header(syntax, test)), test.name
        for title in (test.name, *test.parents):
            yield finder.named_in(title, is_title=True), test.name
    subjects = _CommentSubjects(syntax)
    for comment in syntax.outline.ordered("comment"):
        if named_ids := finder.named_in(decode_output(comment.text or b"")):
            for test_name in subjects.of(comment):
                yield named_ids, test_name


def _header(syntax: Syntax, test: Test) -> str:
    """A test's decorators, attributes and options. An id in its body may be mere data, so there only comments count."""
    arguments = test.node.child_by_field_name("arguments")
    parts = arguments.named_children if arguments else [test.node]
    bodies = (part.child_by_field_name("body") for part in parts)
    body = next(filter(None, bodies), test.node)
    return decode_output(syntax.source[test.start : body.start_byte])


class _CommentSubjects:
    """Says which tests a comment is about. A group is a class or a suite of tests."""

    def __init__(self, syntax: Syntax) -> None:
        self._syntax = syntax
        self._tests = sorted(syntax.tests, key=lambda test: test.start)
        self._by_node = {test.node: test for test in self._tests}

    def of(self, comment: Node) -> list[str]:
        position = bisect_right(self._tests, comment.start_byte, key=lambda test: test.start)
        previous = self._tests[position - 1] if position else None
        if previous and comment.start_byte < previous.end:
            return [previous.name]
        scopes = _ancestors(comment)
        for scope in scopes:
            if scope in self._by_node:  # the comment stands between two subtests
                return [self._by_node[scope].name]
        is_in_a_helper = any(
            scope in self._syntax.outline["function"] and not self._names_in(scope) for scope in scopes
        )
        if is_in_a_helper or position == len(self._tests):
            return []
        return self._between_tests(comment, previous, self._tests[position])

    def _between_tests(self, comment: Node, previous: Test | None, following: Test) -> list[str]:
        groups = self._syntax.outline["group"]
        own_group = next((node for node in _ancestors(comment) if node in groups), None)
        if own_group is None and previous is None and self._opens_the_file(comment):
            return [WHOLE_FILE]
        is_just_before = self._next_code(comment).end_byte > following.start
        later_nodes = [node for node in _ancestors(following.node) if node.start_byte > comment.start_byte]
        later_groups = [node for node in later_nodes if node in groups]
        if later_groups and is_just_before:  # it stands above a group
            return self._names_in(later_groups[-1])
        if own_group and (previous is None or previous.start < own_group.start_byte):  # it opens its group
            return self._names_in(own_group)
        return [following.name] if is_just_before else []

    def _next_code(self, node: Node) -> Node:
        outline = self._syntax.outline
        while (node in outline["comment"] or node in outline["attribute"]) and node.next_named_sibling:
            node = node.next_named_sibling
        return node

    def _opens_the_file(self, comment: Node) -> bool:
        imports = self._syntax.imports
        is_docstring = comment in self._syntax.outline["docstring"] and comment.parent == self._syntax.root
        return is_docstring or bool(imports and comment.end_byte <= imports[0].start)

    def _names_in(self, node: Node) -> list[str]:
        first = bisect_right(self._tests, node.start_byte, key=lambda test: test.node.start_byte)
        end = bisect_right(self._tests, node.end_byte, key=lambda test: test.node.start_byte)
        return [test.name for test in self._tests[first:end]]


def _ancestors(node: Node) -> list[Node]:
    """The innermost comes first."""
    ancestors = []
    while node.parent is not None:
        node = node.parent
        ancestors.append(node)
    return ancestors
