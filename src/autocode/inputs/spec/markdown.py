"""A Markdown file as a tree of sections, each with its list items, table rows and paragraphs.

People title a list with a bold line, or with a short line that ends in a colon, as often as with a heading.
Such a label starts a section too, on a level below every heading.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock
from markdown_it.token import Token
from markdown_it.tree import SyntaxTreeNode

from autocode.inputs.files import MAX_LINES, MAX_PARTS, refuse_past

BOLD_LABEL, PLAIN_LABEL = 7, 8  # levels, after the headings' 1 to 6
_LONGEST_TITLE = 2000  # a title is looked at again for each section under it

_FRONT_MATTER = re.compile(r"\A\s*---[ \t]*\n([\w-]+:.*?)\n---[ \t]*$", re.DOTALL | re.MULTILINE)
_BOLD = re.compile(r"(\*\*|__)([^*\n]{1,120}?)(?:[:\uff1a]\1|\1[ \t]*(?:\([^)\n]{0,60}\))?(?:[:\uff1a]|$))[ \t]*")
_PLAIN = re.compile(r"([^\W\d][^\n:`|]{0,50})[:\uff1a][ \t]*$")
_CODE_OR_HTML = re.compile(r"(?P<code>`[^`\n]{1,500}`)|<!--[^\n]{0,500}?-->|(?P<br><br ?/?>)", re.IGNORECASE)
_LAYOUT_TAG = re.compile(r"^ {0,3}</?(?:details|div|p)\b[^>\n]{0,200}>|</?summary>", re.IGNORECASE | re.MULTILINE)
_TYPED_BULLET = re.compile(r"^([ \t]*)(?:[\u2022\u25e6\u25aa\u2013\u2014][ \t]+|-?(?=\[[ xX]\] ))", re.MULTILINE)
_TICK = re.compile(r"^\[[ xX~-]?\](?:\s+|$)")
_LINE_WITH_ID = re.compile(r"^(?=\**(?:\d+\.\d+|[A-Za-z]{2,4}-?\d+[a-z]?)[*:.]*\s)", re.MULTILINE)
_RUNNING_NUMBER = re.compile(r"\**#?(\d{1,4})\.?\**")
_ID_COLUMN = re.compile(r"((req|requirement|ac|criterion)\.? ?)?id", re.IGNORECASE)
_CELL_WITH_ID = re.compile(r"[*_`]*([A-Za-z]{1,5}-[A-Za-z]{0,2}\d|AC ?\d|\d+\.\d)")
_STEPS = ("given", "when", "then")

# One list of checkboxes looks like any other, so these few titles must be known by their words.
_ACCEPTANCE = re.compile(
    r"\bacceptance\b|^\W*acs?\W*$|akzeptanz|abnahme|acceptat|aceptaci|aceita[cç]|\baceite\b|accettazione|akceptac"
    r"|при[её]мки|受け?入れ?|验收|驗收|인수 ?(기준|조건)|수락|수용 ?기준",
    re.IGNORECASE,
)
_ABOUT_THE_SPEC = re.compile(r"review\b.{0,30}checklist", re.IGNORECASE)
_EXCLUDED = re.compile(
    r"\W*(\d[\d.]* )?(out.of.scope|not in scope|non.?goals?|steps to reproduce|definition of done|notes?\W*$)",
    re.IGNORECASE,
)


class BoundedParser:
    """Stops as soon as a file is past a limit. It counts all that it reads, since a file may be parsed in pieces."""

    def __init__(self, name: str, tables: bool) -> None:
        self.name = name
        self._nodes = self._lines_read = 0
        self._markdown = MarkdownIt("commonmark").enable(["table"] if tables else [])
        rules_that_read_on = ["paragraph", "reference", "blockquote", "list"]
        self._markdown.block.ruler.before("table", "limit", self._count_line, {"alt": rules_that_read_on})

    def parse(self, text: str) -> SyntaxTreeNode:
        self.refuse_many_lines(text)
        tokens = _CountedTokens(self)
        self._markdown.block.parse(text.replace("\0", "\ufffd"), self._markdown, {}, tokens)
        return SyntaxTreeNode(tokens)

    def refuse_many_lines(self, text: str) -> None:
        refuse_past(MAX_LINES, text.count("\n"), "lines", self.name)

    def count_node(self) -> None:
        self._nodes += 1
        refuse_past(MAX_PARTS, self._nodes, "headings, paragraphs, items and cells", self.name)

    def _count_line(self, state: StateBlock, start: int, end: int, silent: bool) -> bool:
        """A rule that matches nothing. The parser reads a line again for each list or quote that may hold it."""
        self._lines_read += 1
        refuse_past(MAX_LINES, self._lines_read, "lines (a nested line counts once for each level)", self.name)
        return False


class _CountedTokens(list[Token]):
    """One row of a table can add any number of tokens, so they are counted as they come."""

    def __init__(self, parser: BoundedParser) -> None:
        self._parser = parser

    def append(self, token: Token) -> None:
        if token.nesting >= 0:
            self._parser.count_node()
        super().append(token)


class Block(NamedTuple):
    kind: Literal["item", "row", "paragraph"]
    text: str  # on one line, with any nested items and without a tick
    number: str = ""  # as written, in an ordered list or a table's first column
    nested: tuple["Block", ...] = ()


@dataclass(eq=False)
class Section:
    title: str
    level: int  # 0 for the whole file
    parent: "Section | None" = None
    blocks: list[Block] = field(default_factory=list)
    children: list["Section"] = field(default_factory=list)

    def walk(self) -> Iterator["Section"]:
        """This section, then those inside it."""
        yield self
        for child in self.children:
            yield from child.walk()

    def lineage(self) -> Iterator["Section"]:
        """This section, then those around it."""
        yield self
        if self.parent:
            yield from self.parent.lineage()

    @property
    def is_label(self) -> bool:
        return self.level >= BOLD_LABEL

    @property
    def is_subheading(self) -> bool:
        return self.level > 1 and not self.is_label

    @property
    def is_acceptance(self) -> bool:
        return _names_acceptance(self.title)

    @property
    def is_excluded(self) -> bool:
        """Whether it holds no criteria, even where it lies among them."""
        return bool(_EXCLUDED.match(self.title)) and not self.is_acceptance

    @property
    def listed(self) -> list[Block]:
        return [block for block in self.blocks if block.kind != "paragraph"]

    @property
    def all_blocks(self) -> tuple[Block, ...]:
        return tuple(block for section in self.walk() for block in section.blocks)

    @property
    def body(self) -> str:
        parts = [block.text for block in self.blocks]
        parts += [f"{child.title}: {child.body}" for child in self.children]
        return " ".join(parts)


class _Title(NamedTuple):
    level: int
    text: str
    rest: str = ""  # what follows a label in its paragraph


def split_front_matter(text: str) -> tuple[str, str]:
    match = _FRONT_MATTER.match(text)
    return (match[1], text[match.end() :]) if match else ("", text)


def outline(text: str, parser: BoundedParser) -> Section:
    current = root = Section("", 0)
    for node in _unquoted(parser.parse(_as_meant(text, parser))):
        node_text = _text(node)
        if title := _title_of(node, node_text):
            parent = next(outer for outer in current.lineage() if outer.level < title.level)
            current = Section(" ".join(title.text.split())[:_LONGEST_TITLE], title.level, parent)
            parent.children.append(current)
            node_text = title.rest
        current.blocks += _blocks(node, node_text)
    return root


def _as_meant(text: str, parser: BoundedParser) -> str:
    """Markdown as it was meant: with `<br>` as a line end, typed bullets as bullets, and each label set apart."""
    _, text = split_front_matter(text.replace("\xa0", " "))
    text = _LAYOUT_TAG.sub("\n", text)
    parser.refuse_many_lines(text)
    text = "\n".join(map(_without_html, text.split("\n")))
    parser.refuse_many_lines(text)  # each `<br>` has added one
    text = _TYPED_BULLET.sub(r"\1- ", text)
    return "\n".join(map(_with_label_set_apart, text.split("\n")))


def _without_html(line: str) -> str:
    is_table_row = line.lstrip().startswith("|")

    def replacement(match: re.Match[str]) -> str:
        if match["br"]:
            return " " if is_table_row else "\n"
        return match["code"] or ""

    return _CODE_OR_HTML.sub(replacement, line)


def _with_label_set_apart(line: str) -> str:
    label = _label(line.rstrip())
    if label is None:
        return line
    return f"\n{line}" if label.rest else f"\n{line}\n"


def _title_of(node: SyntaxTreeNode, text: str) -> _Title | None:
    if node.type == "heading":
        return _Title(int(node.tag[1]), text)
    return _label(text) if node.type == "paragraph" else None


def _label(text: str) -> _Title | None:
    if bold := _BOLD.match(text):
        return _Title(BOLD_LABEL, bold[2], text[bold.end() :])
    is_short_phrase = text[:1].isalpha() and len(text.split(None, 3)) <= 3 and not text.endswith(".")
    if is_short_phrase and _names_acceptance(text):
        return _Title(BOLD_LABEL, text.rstrip(": "))
    if plain := _PLAIN.match(text):
        return _Title(PLAIN_LABEL, plain[1])
    return None


def _names_acceptance(title: str) -> bool:
    return len(title) <= 80 and bool(_ACCEPTANCE.search(title)) and not _ABOUT_THE_SPEC.search(title)


def _unquoted(parent: SyntaxTreeNode) -> Iterator[SyntaxTreeNode]:
    """Its children, with the content of each block quote in the quote's place."""
    for node in parent.children:
        if node.type == "blockquote":
            yield from _unquoted(node)
        else:
            yield node


def _blocks(node: SyntaxTreeNode, text: str) -> list[Block]:
    if node.type.endswith("_list"):
        return _list_items(node)
    if node.type == "table":
        header, *rows = table_cells(node)
        return [_row(header, cells) for cells in rows if not _is_a_divider(cells)]
    # Lines such as "1.1 ..." and "1.2 ..." are a list to people, though one paragraph to Markdown.
    parts = _LINE_WITH_ID.split(text) if node.type == "paragraph" and _LINE_WITH_ID.match(text) else [text]
    return [Block("paragraph", " ".join(part.split())) for part in parts if part.strip()]


def table_cells(table: SyntaxTreeNode) -> list[list[str]]:
    """The cells of each row. The header comes first."""
    return [list(map(_text, row.children)) for part in table.children for row in part.children]


def _is_a_divider(cells: list[str]) -> bool:
    """An empty row, or one that only titles the rows below it."""
    return not any(cells[1:]) and (not cells[0] or (len(cells) > 1 and bool(_BOLD.fullmatch(cells[0]))))


def _row(header: list[str], cells: list[str]) -> Block:
    """A row in the form of a list item: its id comes first, and a running number or a tick is no part of its text."""
    parts: list[str] = []
    number = ""
    for title, cell in zip(header, cells, strict=True):
        title, cell = title.strip("*_ "), _TICK.sub("", cell)
        if not parts and (running := _RUNNING_NUMBER.fullmatch(cell)):
            number = running[1]
        elif _ID_COLUMN.fullmatch(title) and _CELL_WITH_ID.match(cell) and not any(map(_CELL_WITH_ID.match, parts[:1])):
            parts.insert(0, cell)
        elif re.search(r"\w" if not parts else r"\S", cell):
            is_bare_step = title.lower() in _STEPS and not cell.lstrip("*_").lower().startswith(title.lower())
            parts.append(f"**{title}** {cell}" if is_bare_step else cell)
    return Block("row", " | ".join(parts), number)


def _list_items(list_node: SyntaxTreeNode) -> list[Block]:
    items = []
    for node in list_node.children:
        nested = [item for child in node.children if child.type.endswith("_list") for item in _list_items(child)]
        if text := " ".join(_TICK.sub("", _text(node)).split()):
            items.append(Block("item", text, node.info, tuple(nested)))
    return items


def _text(node: SyntaxTreeNode) -> str:
    if node.type == "html_block":
        is_comment = node.content.lstrip().startswith("<!--")
        return (node.content.partition("-->")[2] if is_comment else node.content).strip()
    if node.type in ("inline", "fence", "code_block"):
        return node.content.strip()
    if node.type.endswith("_list"):
        return "\n".join(f"- {_TICK.sub('', _text(item))}" for item in node.children)
    return "\n".join(map(_text, node.children))
