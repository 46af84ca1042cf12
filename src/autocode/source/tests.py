"""Reads test code: which definition a result comes from, what it asserts, and where its names come from.

vacuity.py and failed_tests.py build on this to say whether a pass, or a failure, proves anything.
"""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property, lru_cache

from tree_sitter import Node

from autocode.model.change import ChangeSet, Edit
from autocode.model.runs import TestName, TestResult
from autocode.source import Function, Syntax, Test, Token, language_of, parse
from autocode.source.nodes import is_name, text, walk

_PLACEHOLDER = re.compile(r"%\w|\$[{\w]")  # in a title that the runner fills in for each row
_COMPUTED = ""  # stands for every title with a placeholder
_LOADS_A_MODULE = re.compile(r"(await )?(require|import)\(")


def names_in(test: TestResult) -> list[str]:
    """What the test's definition may be called, innermost first: a subtest, the test, and the groups around it."""
    language = language_of(test.file)
    subtests = test.name.row if language and language.rows_are_tests else ()
    return [name for name in reversed((*test.name.path, *subtests, *undivided_titles(test))) if name]


def undivided_titles(test: TestResult) -> list[str]:
    """What looks like a row may belong to the title, as in "adds 1/2" or "adds [C1]". The id has the title whole."""
    titles = re.split(r"::| > ", test.id.removeprefix(test.file)) if test.name.row else []
    return [title for title in titles if title not in test.name.path]


def definitions(test: TestResult, source: bytes) -> list[Test]:
    """The tests in `source` that may have given this result: those of its title, in the group that fits it best."""
    by_name = tests_by_name(test.file, source)
    names = names_in(test)
    namesakes = next((by_name[name] for name in names if name in by_name), [])

    def fit(group: tuple[str, ...]) -> tuple[int, int]:
        """A JUnit report may join the names of several groups, and then only the id shows them."""
        return sum(parent in names for parent in group), sum(parent in test.id for parent in group)

    closest = max((namesake.parents for namesake in namesakes), key=fit, default=())
    return [namesake for namesake in namesakes if namesake.parents == closest]


def definition(test: TestResult, source: bytes) -> Test | None:
    """The first of `definitions`. That is not the one for a later namesake, whose id ends in a number such as " #2"."""
    namesakes = definitions(test, source)
    is_a_later_one = len(namesakes) > 1 and re.search(r" #\d+$", test.id)
    return namesakes[0] if namesakes and not is_a_later_one else None


@lru_cache(maxsize=128)
def tests_by_name(path: str, source: bytes) -> dict[str, list[Test]]:
    syntax = parse(path, source)
    by_name: dict[str, list[Test]] = {}
    for test in syntax.tests if syntax else ():
        by_name.setdefault(test.name, []).append(test)
    return by_name


def outermost_tests(syntax: Syntax) -> Iterator[Test]:
    end = 0
    for test in syntax.tests:
        if test.start >= end:
            end = test.end
            yield test


def has_fixed_title(syntax: Syntax, test: Test) -> bool:
    """Whether its runner shows the title as it is written."""
    name = syntax.outline["test"].get(test.node, {}).get("name")
    is_computed = test.node.child_by_field_name("arguments") is not None and name not in syntax.outline["string"]
    return not is_computed and not re.search(r"[%$\\\n]|^\s|\s$", test.name)


def code(syntax: Syntax, within: Function | None = None) -> list[Token]:
    """The tokens of a file or of one function, with its decorators and without comments."""
    tokens = syntax.tokens
    if within:
        first = bisect_left(tokens, within.start, key=lambda token: token.start)
        last = bisect_left(tokens, within.end, key=lambda token: token.start)
        tokens = tokens[first:last]
    return [token for token in tokens if token.kind != "comment" and token.start != token.end]


@lru_cache(maxsize=128)
def changed_tests(edit: Edit) -> list[Test] | None:
    """The tests whose code is new. None if any may be affected, because more than tests and imports has changed."""
    before, after = parse(edit.path, edit.before), parse(edit.path, edit.after)
    if before is None or after is None or after.has_error or _around_the_tests(before) != _around_the_tests(after):
        return None

    def wording(syntax: Syntax, test: Test) -> tuple[str, ...]:
        return (*test.parents, *(token.text for token in code(syntax, test)))

    old = {wording(before, test) for test in outermost_tests(before)}
    changed = [test for test in outermost_tests(after) if wording(after, test) not in old]
    return changed if all(has_fixed_title(after, test) for test in changed) else None


def _around_the_tests(syntax: Syntax) -> list[str]:
    inside = {token.start for test in outermost_tests(syntax) for token in code(syntax, test)}
    outside = (token for token in code(syntax) if token.start not in inside and token.text not in (";", ","))
    return [token.text for token in outside if not any(start <= token.start < end for start, end in syntax.imports)]


def is_edited(test: TestResult, change: ChangeSet, unless_known: bool) -> bool:
    """Whether the change edits this test, or a helper that it names. `unless_known` is for a file we cannot read."""
    if test.file not in change.files:
        return False
    file = change.files[test.file]
    syntax, namesakes = parse(test.file, file.edit.after), definitions(test, file.edit.after)
    if syntax is None or not namesakes:
        return unless_known
    functions: list[Function] = [*namesakes]
    if file.role == "test":  # in a file that is both sides, the other functions may be the product
        used = {token.text for namesake in namesakes for token in code(syntax, namesake)}
        used -= {other.name for other in syntax.tests}
        functions += [helper for helper in syntax.functions if helper.name in used]
    added = file.edit.added_lines
    return any(not added.isdisjoint(range(function.line, function.end_line + 1)) for function in functions)


def asserts(test: TestResult, change: ChangeSet) -> bool:
    """Whether a new or edited test has an assertion of its own, as must its namesakes. True if it is not found."""
    source = change.files[test.file].edit.after if test.file in change.files else b""
    syntax = parse(test.file, source)
    return syntax is None or all(assertions(syntax, namesake) for namesake in definitions(test, source))


def assertions(syntax: Syntax, within: Function) -> list[Node]:
    """The assertions in a test or in another function, in the order of the file."""
    return [node for node in syntax.testing.ordered("assertion") if within.start <= node.start_byte < within.end]


def is_an_assertion_helper(path: str, source: bytes) -> bool:
    """In Go, a helper that can fail a test needs the package `testing`. In shell, only a function's name tells."""
    if path.endswith(".sh"):
        return bool(re.search(rb"(?mi)^(function +)?(assert|expect)\w* *(\(\)|\{)", source))
    syntax = parse(path, source)
    return syntax is not None and bool(syntax.testing["test_library"])


def name_nodes(node: Node) -> Iterator[Node]:
    return filter(is_name, walk(node))


def names(node: Node) -> set[str]:
    return set(map(text, name_nodes(node)))


class TestFile:
    """A parsed test file: the body of each test, and where the names in it come from."""

    __test__ = False

    def __init__(self, syntax: Syntax) -> None:
        self.syntax = syntax

    def bodies(self, name: TestName) -> list[Node]:
        """The bodies that may be this test's: those with its title, or else those whose title is computed.

        There are none if one of those tests has its code elsewhere, as in `it("adds", checkSum)`.
        """
        titled = None if name.row else self._bodies.get(name.title)
        bodies = titled or self._bodies.get(_COMPUTED, [])
        return [body for body in bodies if body] if all(bodies) else []

    @cached_property
    def _bodies(self) -> dict[str, list[Node | None]]:
        bodies = defaultdict(list)
        for test in self.syntax.tests:
            if not test.name.startswith("Example"):  # Go checks an example by a comment that gives its output
                title = _COMPUTED if _PLACEHOLDER.search(test.name) else test.name
                bodies[title].append(_body(test))
        return bodies

    def code(self, node: Node) -> str:
        """Its tokens with a space between them, without comments and with `""` for each string."""
        tokens = (token for token in self.syntax.tokens_in(node) if token.kind != "comment")
        return " ".join('""' if token.kind == "string" else token.text for token in tokens)

    def strings(self, node: Node) -> list[str]:
        return [token.text.strip("'\"`") for token in self.syntax.tokens_in(node) if token.kind == "string"]

    def called_names(self, node: Node) -> set[str]:
        """The functions, methods and macros that it calls. It goes by tokens, since a Rust macro holds only those."""
        return names(node) & set(re.findall(r"([\w$]+) (?:[!?.]+ )?\(", self.code(node)))

    def is_builtin(self, name: Node) -> bool:
        return name in self.syntax.testing["builtin"]

    def definitions_in(self, node: Node) -> dict[str, list[Node]]:
        """The variables and functions that it defines. An assignment to a member defines none."""
        definitions = defaultdict(list)
        for inner in walk(node):
            target = self.syntax.testing["definition"].get(inner, {}).get("target")
            if target and "." not in text(target):
                for name in names(target):
                    definitions[name].append(inner)
        return definitions

    @cached_property
    def definitions(self) -> dict[str, list[Node]]:
        return self.definitions_in(self.syntax.root)

    @cached_property
    def imports(self) -> dict[str, str]:
        """Each name that a JavaScript import binds, with the module's specifier."""
        specifiers: dict[str, str] = {}
        for node in walk(self.syntax.root):
            value = node.child_by_field_name("value") if node.type == "variable_declarator" else None
            if node.type == "import_statement" or _LOADS_A_MODULE.match(text(value)):
                specifier = next(iter(self.strings(node)), "")
                specifiers |= dict.fromkeys(names(node) - {"require"}, specifier)
        return specifiers

    def with_helpers(self, body: Node) -> tuple[list[Node], set[str]]:
        """A body followed by the file's definitions that it uses, directly or not, and the names that those define."""
        parts, helpers = [body], set(self.definitions_in(body))
        for part in parts:  # the list grows as it is read
            for name in names(part) - helpers:
                if name in self.definitions and name not in self.imports:
                    helpers.add(name)
                    parts += self.definitions[name]
        return parts, helpers


def _body(test: Test) -> Node | None:
    """A test is either a function, or a call that is given one."""
    arguments = test.node.child_by_field_name("arguments")
    for function in arguments.named_children if arguments else [test.node]:
        if body := function.child_by_field_name("body"):
            return body
    return None
