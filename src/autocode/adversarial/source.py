"""The changed product code: which of its lines do work, and in which functions."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from operator import attrgetter

from tree_sitter import Node

from autocode.adversarial.flow import Flow
from autocode.model.edits import Edit
from autocode.source import Function, Syntax, Token, parse
from autocode.source.nodes import line, lines, text, walk, walk_lines

_NOT_THE_PRODUCT = re.compile(
    r"(^|/)((setup|noxfile|docs?/(\w+/)?conf)\.py|build\.rs|[^/]+\.config\.\w+)$|\.(pyi|d\.[cm]?ts|min\.js)$"
    r"|^(examples?|benches|benchmarks?)/"
)
_LOGGING = re.compile(
    r"(?i)((\w+(\(\))?(\.|::))*(debug|dbg|trace|info|warn|warning|log|eprintln)(f|ln)?!?"
    r"|(\w+\.)*\w*(log|logger|logging|console)\.\w+)\("
)
_VERSION = re.compile(r"[\"'`]v?\d+\.\d+\.\d+[\w.+-]*[\"'`]")


class Source(Flow):
    """One version of a file."""

    @cached_property
    def test_only(self) -> list[Node]:
        """The items that are built only for tests."""
        found = []
        for mark in [*self.roles["test_only"], *self.outline["test_mark"]]:
            item: Node | None = mark
            while item and (item in self.outline["attribute"] or item in self.outline["comment"]):
                item = item.next_named_sibling
            if item and self.scope(item) == self.syntax.root:
                found.append(item)
        return found

    @cached_property
    def test_lines(self) -> frozenset[int]:
        return frozenset(number for item in self.test_only for number in lines(item))

    @cached_property
    def functions(self) -> list[Function]:
        """The product's named functions. One without a name is part of what surrounds it."""
        return [each for each in self.syntax.functions if each.name and line(each.node) not in self.test_lines]

    @cached_property
    def named(self) -> dict[str, list[Function]]:
        by_name = attrgetter("name")
        return {name: list(same) for name, same in groupby(sorted(self.functions, key=by_name), by_name)}

    @cached_property
    def owners(self) -> dict[int, Function]:
        """The innermost function at each line."""
        return {number: each for each in self.functions for number in range(each.line, each.end_line + 1)}

    def does_work(self, node: Node | Token) -> bool:
        """False for comments, imports, types, tests, version numbers and logging."""
        start, end = (node.start, node.end) if isinstance(node, Token) else node.byte_range
        return start == end or not (self._idle[start] and self._idle[end - 1])

    def tokens(self, node: Node) -> list[Token]:
        return [token for token in self.syntax.tokens_in(node) if token.end > token.start and self.does_work(token)]

    def only_logs(self, branch: Node) -> bool:
        statements = self.statements_in(branch)
        changes = self.inside(branch, "jump") or self.inside(branch, "updated") or self.inside(branch, "raise")
        return bool(statements) and not changes and bool(_LOGGING.match(text(statements[-1])))

    def statements_in(self, node: Node) -> list[Node]:
        return [each for each in walk(node) if each in self._statements]

    @cached_property
    def _statements(self) -> set[Node]:
        return set(self.syntax.statements)

    @cached_property
    def _idle(self) -> bytearray:
        marks = bytearray(len(self.syntax.source) + 1)
        for node in self._idle_nodes():
            marks[node.start_byte : node.end_byte] = b"\1" * (node.end_byte - node.start_byte)
        return marks

    def _idle_nodes(self) -> Iterator[Node]:
        yield from (*self.outline["comment"], *self.outline["import"], *self.roles["type"], *self.test_only)
        logging = [each for each in self.syntax.statements if _LOGGING.match(text(each)[:200])]
        yield from (each for each in logging if each not in self.roles["result"])
        for condition, match in self.roles["condition"].items():
            if logging and "branch" in match and self.only_logs(match["branch"]):
                yield from (condition, match["branch"])
        for binding, match in self.roles["binding"].items():
            is_metadata = re.fullmatch(r"__(all|version\w*|author)__", text(match["target"]))
            is_metadata = is_metadata or re.match(r"(\w+\.)?(TypeVar|ParamSpec|NewType)\(", text(match["value"]))
            if is_metadata or (_VERSION.fullmatch(text(match["value"])) and self.scope(binding) == self.syntax.root):
                yield binding


@dataclass(frozen=True, eq=False)
class Unit:
    """A changed function, or all that changed outside functions in one file."""

    file: "ChangedFile"
    function: Function | None
    lines: frozenset[int]  # the added lines that do work; none when it only lost lines
    weight: int  # how much is new in it, leaving out renames, literals and errors

    @property
    def name(self) -> str:
        return self.function.name if self.function else ""

    @cached_property
    def users(self) -> list[Node]:
        """The function itself; or else those that use the changed constants, and the changed ones with no name."""
        if self.function:
            return [self.function.node]
        nodes, bindings = list(walk_lines(self.file.syntax.root, self.lines)), self.file.roles["binding"]
        names = {re.split(r"\W", text(bindings[node]["target"]))[-1] for node in nodes if node in bindings}
        named = [each.node for each in self.file.functions if names.intersection(re.findall(r"\w+", text(each.node)))]
        return named + [node for node in nodes if node in self.file.outline["function"]]


class ChangedFile(Source):
    def __init__(self, edit: Edit, syntax: Syntax, moved: frozenset[bytes]) -> None:
        super().__init__(syntax)
        self.edit = edit
        self._moved = moved

    @cached_property
    def old(self) -> Source:
        return Source(Syntax(self.syntax.language, self.edit.before))

    @cached_property
    def new_lines(self) -> frozenset[int]:
        """The added product lines, without those that the change only moves."""
        rows = self.edit.after.split(b"\n")
        return frozenset(n for n in self.edit.added_lines - self.test_lines if rows[n - 1].strip() not in self._moved)

    @cached_property
    def new_nodes(self) -> list[Node]:
        return [node for node in walk_lines(self.syntax.root, self.new_lines) if line(node) in self.new_lines]

    def is_new(self, node: Node) -> bool:
        return line(node) in self.new_lines and self.does_work(node)

    def before(self, function: Function) -> list[Function]:
        """The old functions of the same name."""
        return self.old.named.get(function.name, [])

    @cached_property
    def units(self) -> list[Unit]:
        shortened = {self.old.owners[n].name for n in self.edit.removed_lines if n in self.old.owners}
        touched: dict[Function | None, set[int]] = {each: set() for each in self.functions if each.name in shortened}
        for node in walk_lines(self.syntax.root, self.edit.added_lines):
            if not node.child_count and self.does_work(node):
                touched.setdefault(self.owners.get(line(node)), set()).update(self.edit.added_lines & {*lines(node)})
        return [
            Unit(self, function, frozenset(added), self._weight(function) if function else 0)
            for function, added in touched.items()
            if function is None or all(_words(self, function) != _words(self.old, old) for old in self.before(function))
        ]

    def _weight(self, function: Function) -> int:
        now = shape(self, function.node)
        return min(((now - shape(self.old, old.node)).total() for old in self.before(function)), default=now.total())


def changed_files(edits: Iterable[Edit]) -> list[ChangedFile]:
    """Leaves out a file that does not parse, since newer syntax than the grammar knows counts against nobody."""
    edits = [edit for edit in edits if not _NOT_THE_PRODUCT.search(edit.path)]
    moved = frozenset(
        row.strip() for edit in edits for n, row in enumerate(edit.before.split(b"\n"), 1) if n in edit.removed_lines
    )
    parsed = [(edit, parse(edit.path, edit.after)) for edit in edits if edit.after]
    return [ChangedFile(edit, syntax, moved) for edit, syntax in parsed if syntax and not syntax.has_error]


def shape(source: Source, node: Node) -> Counter[str]:
    """The names, keywords and operators in some code, with all names alike."""
    errors = [each for role in ("raise", "jump") for each in source.inside(node, role) if source.fails(each)]
    return Counter(
        "name" if token.kind == "name" else token.text
        for token in source.tokens(node)
        if token.kind in ("name", "other")
        and token.text not in "()[]{},.;:`${"
        and not any(each.start_byte <= token.start < each.end_byte for each in errors)
    )


def _words(source: Source, function: Function) -> list[str]:
    tokens = source.syntax.tokens_in(function.node)
    return [token.text for token in tokens if source.does_work(token) and token.text not in (":", "->")]
