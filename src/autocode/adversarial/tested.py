"""What the flipping tests say: the values and names that they use, and how to run them without the others."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass

from tree_sitter import Node

from autocode.adversarial.flow import Atom, atom
from autocode.adversarial.source import Source
from autocode.model.edits import Edit
from autocode.source import Syntax, Test, parse
from autocode.source.nodes import is_name, line, text, walk_lines

_PLACEHOLDER = re.compile(r"\$\{[^}]*\}|\$[\w.]+|%[a-z#]")
_DATA = re.compile(r"\"([^\"\n]*)\"|'([^'\n]*)'|([\w.]+)")
_EXPECTS_ERROR = re.compile(
    r"(\b|assert)([rR]aises|[wW]arns)\w*\(|\.(throws\(|rejects\b)|(?<!not)\.(toThrow|to\.throw)|should_panic|\bErr\("
    r"|\.(is|unwrap|expect)_err\(|\berr\w* == nil|(?i:(want|expect)\w*err)|\.(Equal)?Error\w*\(t\b|errors\.(Is|As)\("
    r"|\brecover\(\)(; \w+)? == nil|\.Panics\w*\("
)


@dataclass(frozen=True)
class Tested:
    literals: frozenset[Atom]
    nearby: frozenset[Atom]  # those, and the literals of the other tests in their files
    lengths: frozenset[int]  # of the lists and strings among them
    names: frozenset[str]
    files: frozenset[str]
    expect_errors: bool  # every one of the tests expects an error


def tested(
    files: Mapping[str, bytes], flips: Collection[str], edits: Sequence[Edit], commands: Sequence[str]
) -> Tested:
    """`files` hold the flipping tests, and `edits` are the changes to files that hold any test code."""
    literals: set[Atom] = {each for command in commands for each in _data(command) | _data(command.replace("'", " "))}
    nearby: set[Atom] = set()
    lengths: set[int] = set()
    names: set[str] = set()
    errors = []
    added = {edit.path: edit.added_lines for edit in edits}
    for path, content in ({edit.path: edit.after for edit in edits} | dict(files)).items():
        if (syntax := parse(path, content)) is None:
            rows = content.decode(errors="replace").split("\n")
            literals.update(each for number in added.get(path, ()) for each in _data(rows[number - 1]))
            continue
        source = Source(syntax)
        nearby.update(each for node in _literals_of_tests(source) for each in _atoms(source, node))
        own = matching(syntax, flips) if path in files else []
        errors += [bool(_EXPECTS_ERROR.search(content[test.start : test.end].decode(errors="replace"))) for test in own]
        new = added.get(path, frozenset()) & source.test_lines if source.test_only else added.get(path, frozenset())
        for node in _nodes(source, own, new):
            literals.update(_atoms(source, node))
            if node in source.roles["collection"]:
                lengths.add(len(source.items(node)))
            elif is_name(node):
                names.add(text(node))
    lengths.update(len(each) for each in literals if isinstance(each, str))
    paths = frozenset([*files, *added])
    return Tested(
        frozenset(literals),
        frozenset(literals | nearby),
        frozenset(lengths),
        frozenset(names),
        paths,
        bool(errors) and all(errors),
    )


def matching(syntax: Syntax, ids: Collection[str]) -> list[Test]:
    """The tests in a file that any of these results may come from. A subtest stands for its whole test."""
    titles = "\n".join(each.partition("::")[2] or each for each in ids)
    return [test for test in outermost(syntax) if re.search(_pattern(syntax, test), titles, re.M)]


def outermost(syntax: Syntax) -> Iterator[Test]:
    end = 0
    for test in syntax.tests:
        if test.start >= end:
            end = test.end
            yield test


def _pattern(syntax: Syntax, test: Test) -> str:
    title = syntax.outline["test"].get(test.node, {})
    if test.node in syntax.roles["call"] and title["name"] not in syntax.outline["string"]:
        return "."  # the title is computed
    words = ".*".join(map(re.escape, _PLACEHOLDER.split(test.name)))
    return rf"(^|::|\.| > ){words}($|[\[/(]|::| [>#(\[])"


def _nodes(source: Source, tests: Sequence[Test], lines: Collection[int]) -> Iterator[Node]:
    yield from (node for node in walk_lines(source.syntax.root, lines) if line(node) in lines)
    for test in tests:
        yield from source.expand(test.node.parent if test.node.parent in source.outline["wrapper"] else test.node)


def _literals_of_tests(source: Source) -> list[Node]:
    nodes = [*source.outline["number"], *source.outline["string"]]
    return [node for node in nodes if not source.test_only or line(node) in source.test_lines]


def _atoms(source: Source, node: Node) -> tuple[Atom, ...]:
    return source.literals(node) if node in source.outline["number"] or source.is_string(node) else ()


def _data(content: str) -> set[Atom]:
    return {atom(match[match.lastindex or 0]) for match in _DATA.finditer(content)}
