"""Parses Markdown's blocks, and stops as soon as a file is past a limit."""

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock
from markdown_it.token import Token
from markdown_it.tree import SyntaxTreeNode

from autocode.inputs import limits

_RULES_THAT_READ_ON = ["paragraph", "reference", "blockquote", "list"]


class BlockParser:
    """The limits hold for all that one parser reads, since a file may be parsed in pieces."""

    def __init__(self, name: str, tables: bool) -> None:
        self.name = name
        self._blocks = self._lines_read = 0
        self._markdown = MarkdownIt("commonmark").enable(["table"] if tables else [])
        self._markdown.block.ruler.before("table", "limit", self._count_line, {"alt": _RULES_THAT_READ_ON})

    def parse(self, text: str) -> SyntaxTreeNode:
        limits.refuse_many_lines(text, self.name)
        tokens = _Tokens(self)
        self._markdown.block.parse(text.replace("\0", "\ufffd"), self._markdown, {}, tokens)
        return SyntaxTreeNode(tokens)

    def count_block(self) -> None:
        self._blocks += 1
        limits.refuse_past(limits.MAX_PARTS, self._blocks, "headings, paragraphs, items and cells", self.name)

    def _count_line(self, state: StateBlock, start: int, end: int, silent: bool) -> bool:
        """A rule that matches nothing. The parser reads a line again for each block that may hold it."""
        self._lines_read += 1
        limits.refuse_past(limits.MAX_LINES, self._lines_read, "lines, counting those that are nested again", self.name)
        return False


class _Tokens(list[Token]):
    """One row of a table can add any number of tokens, so they are counted as they come."""

    def __init__(self, parser: BlockParser) -> None:
        self._parser = parser

    def append(self, token: Token) -> None:
        if token.nesting >= 0:
            self._parser.count_block()
        super().append(token)
