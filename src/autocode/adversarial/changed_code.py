"""The changed product code: which of its lines do work, in which functions, and how much each function gained."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from tree_sitter import Node

from autocode.adversarial import idioms
from autocode.adversarial.flow import Flow
from autocode.model.change import Edit
from autocode.source import Function, Syntax, Token, language_of, parse
from autocode.source.nodes import line, lines, text, walk, walk_lines

_VERSION = re.compile(r"[\"'`]v?\d+\.\d+\.\d+[\w.+-]*[\"'`]")

Search = Callable[[str], Mapping[str, bytes]]  # gives the product files that hold a word


class Code(Flow):
    """One version of a file."""

    @cached_property
    def test_only(self) -> list[Node]:
        """The items that are built only for tests, and their attributes."""
        items = []
        for mark in [*self.roles["test_only"], *self.outline["test_mark"]]:
            parts = [mark]
            while self._is_a_prefix(parts[-1]) and (following := parts[-1].next_named_sibling):
                parts.append(following)
            if self.scope(mark) == self.syntax.root:
                items += parts
        return items

    @cached_property
    def test_lines(self) -> frozenset[int]:
        return frozenset(number for item in self.test_only for number in lines(item))

    @cached_property
    def functions(self) -> list[Function]:
        """The product's named functions. One without a name is part of what surrounds it."""
        named = (function for function in self.syntax.functions if function.name)
        return [function for function in named if line(function.node) not in self.test_lines]

    @cached_property
    def by_name(self) -> dict[str, list[Function]]:
        by_name: dict[str, list[Function]] = {}
        for function in self.functions:
            by_name.setdefault(function.name, []).append(function)
        return by_name

    @cached_property
    def by_line(self) -> dict[int, Function]:
        """The innermost function at each line."""
        return {n: function for function in self.functions for n in range(function.line, function.end_line + 1)}

    def attributes(self, function: Function) -> str:
        """The decorators, attributes and comments that stand before a function."""
        return self.syntax.source[function.start : function.node.start_byte].decode(errors="replace")

    def does_work(self, node: Node | Token) -> bool:
        """False for comments, imports, types, tests, version numbers and logging."""
        start, end = (node.start, node.end) if isinstance(node, Token) else node.byte_range
        return start == end or not (self._idle_bytes[start] and self._idle_bytes[end - 1])

    def tokens(self, node: Node) -> list[Token]:
        return [token for token in self.syntax.tokens_in(node) if token.end > token.start and self.does_work(token)]

    def statements_in(self, node: Node) -> list[Node]:
        return [inner for inner in walk(node) if inner in self._statements]

    def shape(self, node: Node) -> Counter[str]:
        """Counts the names, keywords and operators in some code. All names are alike, and errors are left out."""
        errors = [part for part in self.inside(node, "raise", "jump") if self.is_error(part)]
        shape: Counter[str] = Counter()
        for token in self.tokens(node):
            if token.kind not in ("name", "other") or token.text in "()[]{},.;:`${":
                continue
            if not any(error.start_byte <= token.start < error.end_byte for error in errors):
                shape["name" if token.kind == "name" else token.text] += 1
        return shape

    def words(self, function: Function) -> list[str]:
        """Two versions of a function have the same words if they differ only in what does no work."""
        tokens = self.syntax.tokens_in(function.node)
        return [token.text for token in tokens if self.does_work(token) and token.text not in (":", "->")]

    @cached_property
    def _statements(self) -> set[Node]:
        return set(self.syntax.statements)

    @cached_property
    def _idle_bytes(self) -> bytearray:
        marks = bytearray(len(self.syntax.source) + 1)
        for node in self._idle_nodes():
            marks[node.start_byte : node.end_byte] = b"\1" * (node.end_byte - node.start_byte)
        return marks

    def _is_a_prefix(self, node: Node) -> bool:
        return node in self.outline["attribute"] or node in self.outline["comment"]

    def _idle_nodes(self) -> Iterator[Node]:
        yield from (*self.outline["comment"], *self.outline["import"], *self.roles["type"], *self.test_only)
        logging = [statement for statement in self.syntax.statements if idioms.LOGGING.match(text(statement)[:200])]
        yield from (statement for statement in logging if statement not in self.roles["result"])
        for condition, match in self.roles["condition"].items():
            if logging and "branch" in match and self._only_logs(match["branch"]):
                yield from (condition, match["branch"])
        for binding, match in self.roles["binding"].items():
            target, value = text(match["target"]), text(match["value"])
            is_version = _VERSION.fullmatch(value) and self.scope(binding) == self.syntax.root
            if is_version or idioms.METADATA_NAME.fullmatch(target) or idioms.TYPE_DEFINITION.match(value):
                yield binding

    def _only_logs(self, branch: Node) -> bool:
        statements = self.statements_in(branch)
        if not statements or self.inside(branch, "jump", "updated", "raise"):
            return False
        return bool(idioms.LOGGING.match(text(statements[-1])))


@dataclass(frozen=True, eq=False)
class Unit:
    """A changed function, or all that changed outside functions in one file."""

    file: "ChangedCode"
    function: Function | None
    lines: frozenset[int]  # the added lines that do work; none when it only lost lines
    weight: int  # how many names and operators it gained; renames, literals and errors weigh nothing

    @property
    def name(self) -> str:
        return self.function.name if self.function else ""

    @property
    def is_only_moved(self) -> bool:
        """Whether the whole function stood somewhere else on the base."""
        is_added = self.function is not None and line(self.function.node) in self.lines
        return is_added and self.lines.isdisjoint(self.file.new_lines)

    @cached_property
    def affected_functions(self) -> list[Node]:
        """The function itself; or else those that use the changed constants, and the changed ones with no name."""
        if self.function:
            return [self.function.node]
        changed, bindings = list(walk_lines(self.file.syntax.root, self.lines)), self.file.roles["binding"]
        constants = {re.split(r"\W", text(bindings[node]["target"]))[-1] for node in changed if node in bindings}
        users = [function.node for function in self.file.functions if constants & words_in(function.node)]
        return users + [node for node in changed if node in self.file.outline["function"]]


class ChangedCode(Code):
    """A product file as the candidate has it. `moved` holds the lines that the change removes from any source file."""

    def __init__(self, edit: Edit, syntax: Syntax, moved: frozenset[bytes]) -> None:
        super().__init__(syntax)
        self.edit = edit
        self.path = edit.path
        self._moved = moved

    @cached_property
    def old_text(self) -> str:
        """The file on the base, and the code that the change may have brought here from other files."""
        return b"\n".join([self.edit.before, *self._moved]).decode(errors="replace")

    @cached_property
    def old(self) -> Code:
        return Code(Syntax(self.syntax.language, self.edit.before))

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

    def old_versions(self, function: Function) -> list[Function]:
        """The base's functions of the same name."""
        return self.old.by_name.get(function.name, [])

    @cached_property
    def units(self) -> list[Unit]:
        shortened = {self.old.by_line[n].name for n in self.edit.removed_lines if n in self.old.by_line}
        added_by_function: dict[Function | None, set[int]] = {
            function: set() for function in self.functions if function.name in shortened
        }
        for node in walk_lines(self.syntax.root, self.edit.added_lines):
            if not node.child_count and self.does_work(node):
                added = added_by_function.setdefault(self.by_line.get(line(node)), set())
                added.update(self.edit.added_lines.intersection(lines(node)))
        units = []
        for function, added in added_by_function.items():
            if function is None:
                units.append(Unit(self, None, frozenset(added), weight=0))
            elif all(self.words(function) != self.old.words(old) for old in self.old_versions(function)):
                units.append(Unit(self, function, frozenset(added), self._weight(function)))
        return units

    def _weight(self, function: Function) -> int:
        shape = self.shape(function.node)
        gains = [(shape - self.old.shape(old.node)).total() for old in self.old_versions(function)]
        return min(gains, default=shape.total())


def changed_code(edits: Sequence[Edit]) -> list[ChangedCode]:
    """Leaves out a file that does not parse, since newer syntax than the grammar knows counts against nobody."""
    moved = frozenset(row.strip() for edit in edits if language_of(edit.path) for row in _removed_rows(edit))
    edits = [edit for edit in edits if edit.after and not idioms.BUILD_OR_EXAMPLE_FILE.search(edit.path)]
    parsed = [(edit, parse(edit.path, edit.after)) for edit in edits]
    return [ChangedCode(edit, syntax, moved) for edit, syntax in parsed if syntax and not syntax.has_error]


def words_in(node: Node) -> set[str]:
    """Those in its strings and comments too."""
    return set(re.findall(r"\w+", text(node)))


def _removed_rows(edit: Edit) -> list[bytes]:
    return [row for number, row in enumerate(edit.before.split(b"\n"), 1) if number in edit.removed_lines]
