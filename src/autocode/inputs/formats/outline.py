"""A Markdown file as a tree of sections, each with its list items and paragraphs.

People title a list with a bold line, or with a short line that ends in a colon, as often as with a heading.
Such a label starts a section too, below every heading.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from markdown_it.tree import SyntaxTreeNode

from autocode.inputs.formats.headings import is_acceptance
from autocode.inputs.limits import refuse_many_lines
from autocode.inputs.markdown import BlockParser

BOLD_LABEL, PLAIN_LABEL = 7, 8
_LONGEST_TITLE = 2000  # a title is looked at again for each section under it

_FRONT_MATTER = re.compile(r"\A\s*---[ \t]*\n([\w-]+:.*?)\n---[ \t]*$", re.DOTALL | re.MULTILINE)
_BOLD = re.compile(r"(\*\*|__)([^*\n]{1,120}?)(?:[:\uff1a]\1|\1[ \t]*(?:\([^)\n]{0,60}\))?(?:[:\uff1a]|$))[ \t]*")
_PLAIN = re.compile(r"([^\W\d][^\n:`|]{0,50})[:\uff1a][ \t]*$")
_CODE_OR_MARKUP = re.compile(r"(`[^`\n]{1,500}`)|<!--[^\n]{0,500}?-->|(<br ?/?>)", re.IGNORECASE)
_TAG_LINE = re.compile(r"^ {0,3}</?(?:details|div|p)\b[^>\n]{0,200}>|</?summary>", re.IGNORECASE | re.MULTILINE)
_TYPED_BULLET = re.compile(r"^([ \t]*)(?:[\u2022\u25e6\u25aa\u2013\u2014][ \t]+|-?(?=\[[ xX]\] ))", re.MULTILINE)
_TICK = re.compile(r"^\[[ xX~-]?\](?:\s+|$)")
_LINE_WITH_ID = re.compile(r"^(?=\**(?:\d+\.\d+|[A-Za-z]{2,4}-?\d+[a-z]?)[*:.]*\s)", re.MULTILINE)


class Entry(NamedTuple):
    kind: Literal["item", "row", "paragraph"]
    text: str  # on one line, with any nested items and without a tick
    number: str = ""  # as written, in an ordered list
    nested: tuple["Entry", ...] = ()


@dataclass(eq=False)
class Section:
    title: str
    level: int
    parent: "Section | None" = None
    entries: list[Entry] = field(default_factory=list)
    children: list["Section"] = field(default_factory=list)

    def walk(self) -> Iterator["Section"]:
        yield self
        for child in self.children:
            yield from child.walk()

    def lineage(self) -> Iterator["Section"]:
        """This section, then those around it."""
        yield self
        if self.parent:
            yield from self.parent.lineage()

    @property
    def listed(self) -> list[Entry]:
        return [entry for entry in self.entries if entry.kind != "paragraph"]

    @property
    def all_entries(self) -> tuple[Entry, ...]:
        return tuple(entry for section in self.walk() for entry in section.entries)

    @property
    def body(self) -> str:
        parts = [*(entry.text for entry in self.entries), *(f"{each.title}: {each.body}" for each in self.children)]
        return " ".join(parts)


def split_front_matter(text: str) -> tuple[str, str]:
    found = _FRONT_MATTER.match(text)
    return (found[1], text[found.end() :]) if found else ("", text)


def outline(text: str, parser: BlockParser) -> Section:
    current = root = Section("", 0)
    for block in _blocks(parser.parse(_prepared(text, parser.name))):
        source = _text(block)
        level, title, rest = _title_of(block, source)
        if level:
            parent = next(each for each in current.lineage() if each.level < level)
            current = Section(" ".join(title.split())[:_LONGEST_TITLE], level, parent)
            parent.children.append(current)
        current.entries += _entries(block, rest)
    return root


def _prepared(text: str, name: str) -> str:
    """Markdown as it was meant: with `<br>` as a line end, typed bullets as bullets, and each label set apart."""
    text = split_front_matter(text.replace("\xa0", " "))[1]
    refuse_many_lines(text := _TAG_LINE.sub("\n", text), name)
    refuse_many_lines(text := "\n".join(map(_without_markup, text.split("\n"))), name)
    lines = _TYPED_BULLET.sub(r"\1- ", text).split("\n")
    return "\n".join(map(_set_apart, lines))


def _without_markup(line: str) -> str:
    line_end = " " if line.lstrip().startswith("|") else "\n"
    return _CODE_OR_MARKUP.sub(lambda found: found[1] or (line_end if found[2] else ""), line)


def _set_apart(line: str) -> str:
    level, _, rest = _label(line.rstrip())
    return line if not level else f"\n{line}" if rest else f"\n{line}\n"


def _label(text: str) -> tuple[int, str, str]:
    """The level, the title and the text after it; the level is 0 for text that is no label."""
    if bold := _BOLD.match(text):
        return BOLD_LABEL, bold[2], text[bold.end() :]
    if text[:1].isalpha() and len(text.split(None, 3)) <= 3 and not text.endswith(".") and is_acceptance(text):
        return BOLD_LABEL, text.rstrip(": "), ""
    if plain := _PLAIN.match(text):
        return PLAIN_LABEL, plain[1], ""
    return 0, "", text


def _title_of(block: SyntaxTreeNode, source: str) -> tuple[int, str, str]:
    if block.type == "heading":
        return int(block.tag[1]), source, ""
    return _label(source) if block.type == "paragraph" else (0, "", source)


def _blocks(node: SyntaxTreeNode) -> Iterator[SyntaxTreeNode]:
    for child in node.children:
        yield from _blocks(child) if child.type == "blockquote" else [child]


def _entries(block: SyntaxTreeNode, text: str) -> list[Entry]:
    if block.type.endswith("_list"):
        return [entry for item in block.children if (entry := _item(item)).text]
    if block.type == "table":
        rows = [row for part in block.children[1:] for row in part.children]
        return [Entry("row", " | ".join(filter(None, map(_text, row.children)))) for row in rows]
    parts = _LINE_WITH_ID.split(text) if block.type == "paragraph" and _LINE_WITH_ID.match(text) else [text]
    return [Entry("paragraph", " ".join(part.split())) for part in parts if part.strip()]


def _item(node: SyntaxTreeNode) -> Entry:
    nested = [entry for child in node.children if child.type.endswith("_list") for entry in _entries(child, "")]
    return Entry("item", " ".join(_TICK.sub("", _text(node)).split()), node.info, tuple(nested))


def _text(node: SyntaxTreeNode) -> str:
    if node.type == "html_block":
        is_comment = node.content.lstrip().startswith("<!--")
        return (node.content.partition("-->")[2] if is_comment else node.content).strip()
    if node.type in ("inline", "fence", "code_block"):
        return node.content.strip()
    if node.type.endswith("_list"):
        return "\n".join(f"- {_TICK.sub('', _text(item))}" for item in node.children)
    return "\n".join(map(_text, node.children))
