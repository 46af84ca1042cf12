"""What is known about the tests that prove a change: which they are, and the values and names that they use."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from tree_sitter import Node

from autocode.adversarial import idioms
from autocode.adversarial.changed_code import Code
from autocode.adversarial.flow import Atom, atom
from autocode.adversarial.patching import Patches
from autocode.model.change import Edit
from autocode.model.runs import Run, TestResult
from autocode.proof.holdout import HELD
from autocode.source import Syntax, Test, parse
from autocode.source.nodes import is_name, line, text, walk_lines
from autocode.source.tests import outermost_tests, undivided_titles

_PLACEHOLDER = re.compile(r"\$\{[^}]*\}|\$[\w.]+|%[a-z#]")  # in a title that the runner fills in for each row
_DATUM = re.compile(r"\"([^\"\n]*)\"|'([^'\n]*)'|([\w.]+)")


@dataclass(frozen=True)
class FlippedCheck:
    """A check that fails on the base and passes on the candidate."""

    condition: str  # whose time its runs take
    run: Run  # on the candidate
    tests: Sequence[TestResult]  # those that flip
    by_exit_code: bool = False
    skips: Patches = field(default_factory=dict)  # keep the other tests from running when `run` is repeated

    @property
    def test_ids(self) -> frozenset[str]:
        return frozenset(test.id for test in self.tests)

    @property
    def test_files(self) -> frozenset[str]:
        """There are none unless all that flips is tests whose files may be read."""
        files = frozenset(test.file for test in self.tests)
        return frozenset() if self.by_exit_code or files & {"", HELD} else files


@dataclass
class Tested:
    """What the flipping tests, the added test lines and test data, and any check with only an exit code hold."""

    files: set[str]
    literals: set[Atom] = field(default_factory=set)
    nearby: set[Atom] = field(default_factory=set)  # `literals`, and those of the other tests in the same files
    lengths: set[int] = field(default_factory=set)  # of the lists and the strings
    names: set[str] = field(default_factory=set)
    only_errors: bool = False  # every flipping test expects an error


def what_is_tested(
    files: Mapping[str, bytes], flips: Sequence[TestResult], edits: Sequence[Edit], commands: Sequence[str]
) -> Tested:
    """`files` hold the tests in `flips`. `edits` are to files with any test code. `commands` flip by exit code."""
    added_lines = {edit.path: edit.added_lines for edit in edits}
    contents = {edit.path: edit.after for edit in edits} | dict(files)
    tested = Tested(files=set(contents))
    for command in commands:  # single quotes may hold a value, or a whole program
        tested.literals |= _data_in(command) | _data_in(command.replace("'", " "))

    flipping_sources = []
    for path, content in contents.items():
        added = added_lines.get(path, frozenset())
        if syntax := parse(path, content):
            flipping = definitions_of(flips, syntax) if path in files else []
            flipping_sources += [content[test.start : test.end].decode(errors="replace") for test in flipping]
            _note_code(tested, Code(syntax), flipping, added)
        else:
            rows = content.decode(errors="replace").split("\n")
            for number in added:
                tested.literals |= _data_in(rows[number - 1])

    tested.nearby |= tested.literals
    tested.lengths |= {len(literal) for literal in tested.literals if isinstance(literal, str)}
    tested.only_errors = bool(flipping_sources) and all(map(idioms.AN_ERROR.search, flipping_sources))
    return tested


def without_old_values(tested: Tested, product_edits: Sequence[Edit]) -> Tested:
    """Where nothing flips, a test that uses the values and functions of the old code only describes that code."""
    if not tested.literals and not tested.names:
        return tested
    old = [Code(syntax) for edit in product_edits if (syntax := parse(edit.path, edit.before))]
    values = {value for code in old for value in _all_atoms(code)}
    return replace(
        tested,
        literals=tested.literals - values,
        nearby=tested.nearby - values,
        lengths={length for length in tested.lengths if length not in values},
        names=tested.names.difference(*(code.by_name for code in old)),
    )


def definitions_of(results: Collection[TestResult], syntax: Syntax) -> list[Test]:
    """Every test in a file that one of these results may come from. A subtest stands for its whole test."""
    titles = {title for result in results for title in (*result.name.path, *undivided_titles(result))}
    return [test for test in outermost_tests(syntax) if any(map(_title_pattern(syntax, test).fullmatch, titles))]


def _title_pattern(syntax: Syntax, test: Test) -> re.Pattern[str]:
    is_call = test.node in syntax.roles["call"]
    is_computed = is_call and syntax.outline["test"][test.node]["name"] not in syntax.outline["string"]
    fixed_parts = ["", ""] if is_computed else _PLACEHOLDER.split(test.name)
    return re.compile(".*".join(map(re.escape, fixed_parts)), re.DOTALL)


def _note_code(tested: Tested, code: Code, flipping: Sequence[Test], added: frozenset[int]) -> None:
    """A file with items that are built only for tests holds product code too, which is left out."""
    for node in (*code.outline["number"], *code.outline["string"]):
        if not code.test_only or line(node) in code.test_lines:
            tested.nearby.update(_atoms(code, node))

    if code.test_only:
        added &= code.test_lines
    nodes = [node for node in walk_lines(code.syntax.root, added) if line(node) in added]
    for test in flipping:
        parent = test.node.parent
        nodes += code.expand(parent if parent and parent in code.outline["wrapper"] else test.node)
    for node in nodes:
        tested.literals.update(_atoms(code, node))
        if node in code.roles["collection"]:
            tested.lengths.add(len(code.items(node)))
        elif is_name(node):
            tested.names.add(text(node))


def _all_atoms(code: Code) -> Iterator[Atom]:
    """Of the product, with the keys of its tables, which may be written as names."""
    for node in filter(code.does_work, (*code.outline["number"], *code.outline["string"], *code.roles["key"])):
        yield from (atom(text(node)),) if is_name(node) else _atoms(code, node)


def _atoms(code: Code, node: Node) -> tuple[Atom, ...]:
    return code.literals(node) if node in code.outline["number"] or code.is_string(node) else ()


def _data_in(content: str) -> set[Atom]:
    """The quoted strings and bare words in text that has no grammar."""
    return {atom(match[match.lastindex or 0]) for match in _DATUM.finditer(content)}
