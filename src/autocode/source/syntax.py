"""One parsed file, in terms that every language shares. Offsets count bytes, and lines count from 1."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

from tree_sitter import Node, Parser

from autocode.source.language import Language
from autocode.source.nodes import Captures, ancestors, is_name, line, lines, text

Kind = Literal["name", "string", "number", "comment", "other"]
_ATOMS: tuple[Kind, ...] = ("comment", "string", "number")
_BLANK = re.compile(rb"\s*")


class Token(NamedTuple):
    kind: Kind
    text: str
    start: int
    end: int
    line: int


class Span(NamedTuple):
    start: int
    end: int


@dataclass(frozen=True)
class Function:
    """Its span takes in its decorators, its attributes and the comments just above it."""

    name: str  # empty for an anonymous function
    start: int
    end: int
    line: int
    end_line: int
    node: Node


@dataclass(frozen=True)
class Test(Function):
    """`name` is the title that its runner shows. A title that is computed is given as it is written."""

    __test__ = False

    parents: tuple[str, ...]  # the classes, modules, suites and tests around it, outermost first


class Syntax:
    """A file with a syntax error still gives all that could be read."""

    def __init__(self, language: Language, source: bytes) -> None:
        self.language = language
        self.source = source
        self.root = Parser(language.grammar).parse(source).root_node

    @property
    def has_error(self) -> bool:
        """Valid code that is newer than the grammar has errors too, so this counts against nobody."""
        return self.root.has_error

    @cached_property
    def outline(self) -> Captures:
        return Captures(self.language.outline_query, self.root)

    @cached_property
    def testing(self) -> Captures:
        return Captures(self.language.testing_query, self.root)

    @cached_property
    def roles(self) -> Captures:
        return Captures(self.language.roles_query, self.root)

    @cached_property
    def tokens(self) -> list[Token]:
        """An indented block starts and ends with a token of no width, so equal tokens mean equal programs."""
        return list(self.tokens_in(self.root))

    @cached_property
    def imports(self) -> list[Span]:
        return [Span(node.start_byte, node.end_byte) for node in self.outline.ordered("import")]

    @cached_property
    def definitions(self) -> frozenset[str]:
        names = (node for node in self.outline["defined"] if not self._is_in(node, "import"))
        return frozenset(map(text, names)) | {function.name for function in self.functions if function.name}

    @cached_property
    def functions(self) -> list[Function]:
        matches = self.outline["function"]
        return [
            Function(text(matches[node].get("name")), *self._extent(node), node)
            for node in self.outline.ordered("function")
        ]

    @cached_property
    def tests(self) -> list[Test]:
        marks, marked = self.outline["test_mark"], self.outline["marked_test"]
        return [
            Test(self._title(node), *self._extent(node), node, self._parents(node))
            for node in self.outline.ordered("test", "marked_test")
            if node not in marked or any(attribute in marks for attribute in self.prefix(node))
        ]

    @cached_property
    def statements(self) -> list[Node]:
        """The executable statements. The body of a function that is a single expression is one."""
        others = {
            node for role in ("comment", "import", "function", "attribute", "inert") for node in self.outline[role]
        }
        return [node for node in self.outline.ordered("statement") if node not in others]

    def tokens_in(self, node: Node) -> Iterator[Token]:
        stack: list[Node | Token] = [node]
        while stack:
            top = stack.pop()
            if isinstance(top, Token):
                yield top
            elif (kind := self._kind(top)) is None:
                if top in self.outline["indented"]:
                    yield Token("other", "<indent>", top.start_byte, top.start_byte, line(top))
                    stack.append(Token("other", "<dedent>", top.end_byte, top.end_byte, lines(top)[-1]))
                stack.extend(reversed(top.children))
            elif (word := text(top)).strip() or kind == "string":
                yield Token(kind, word, top.start_byte, top.end_byte, line(top))

    def prefix(self, node: Node) -> Iterator[Node]:
        """The attributes before an item, and the comments just above it, nearest first."""
        while node.start_byte in self._prefixes:
            node = self._prefixes[node.start_byte]
            yield node

    def _kind(self, node: Node) -> Kind | None:
        """None for a node that holds several tokens."""
        kind = next((kind for kind in _ATOMS if node in self.outline[kind]), None)
        if not node.child_count:
            return kind or ("name" if is_name(node) else "other")
        is_interpolated = kind and any(child in self.outline["interpolation"] for child in node.children)
        return None if is_interpolated else kind

    @cached_property
    def _prefixes(self) -> dict[int, Node]:
        """Each attribute, and each comment on lines of its own, by the offset of what follows it."""
        prefixes = {}
        for node in self.outline.ordered("attribute", "comment"):
            end = node.start_byte + len((node.text or b"").rstrip())
            gap = _BLANK.match(self.source, end)
            if gap is None or node in self.outline["docstring"]:
                continue
            starts_its_line = not self.source[node.start_byte - node.start_point[1] : node.start_byte].strip()
            is_just_above = starts_its_line and gap[0].count(b"\n") < 2
            if node in self.outline["attribute"] or is_just_above:
                prefixes[gap.end()] = node
        return prefixes

    def _extent(self, node: Node) -> tuple[int, int, int, int]:
        while node.parent in self.outline["wrapper"] and node.parent:
            node = node.parent
        first = [node, *self.prefix(node)][-1]
        return first.start_byte, node.end_byte, line(first), lines(node)[-1]

    def _is_in(self, node: Node, role: str) -> bool:
        return any(above in self.outline[role] for above in ancestors(node))

    def _title(self, node: Node) -> str:
        match = next(
            self.outline[role][node] for role in ("test", "marked_test", "group") if node in self.outline[role]
        )
        title = text(match["name"])
        if match["name"] in self.outline["string"]:
            title = re.sub(r"\\(['\"`\\])", r"\1", title[1:-1])
        return title.replace(" ", self.language.space_in_titles)

    def _parents(self, node: Node) -> tuple[str, ...]:
        around = [above for above in ancestors(node) if above in self.outline["group"] or above in self.outline["test"]]
        return tuple(map(self._title, reversed(around)))
