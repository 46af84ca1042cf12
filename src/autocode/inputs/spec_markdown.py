"""Our own Markdown form of a spec: a goal, and completion conditions that each have a Verify line."""

import re

from markdown_it.tree import SyntaxTreeNode

from autocode.inputs import documents, limits
from autocode.inputs.markdown import BlockParser
from autocode.model.errors import Refused

_DASH = "[-\u2010-\u2015\u2212]"
_ITEM = re.compile(
    rf"(?:\[[ xX]\]\s*)?(?:(?P<mark>\*\*|__|`)(?P<marked>.+?):?(?P=mark)\s*(?:{_DASH}+|:)?"
    rf"|(?P<plain>\S+?)(?:\s+{_DASH}+|:)\s)"
    r"\s*(?P<text>.+)",
    re.DOTALL,
)
_LABEL = r"^[*_]*{}[*_]*\s*:(?:\*\*|__)?\s*"
_VERIFY = re.compile(_LABEL.format("verif(?:y|ication)"), re.IGNORECASE | re.MULTILINE)
_PROBE = re.compile(_LABEL.format("interactive"), re.IGNORECASE | re.MULTILINE)


def as_document(text: str, name: str) -> dict[str, object]:
    """The spec in its JSON form."""
    text = text.replace("\xa0", " ")
    sections = _sections(BlockParser(name, tables=False).parse(text))
    goal = "\n\n".join(filter(None, map(_source, sections.get("goal", []))))
    if not goal:
        raise Refused(f"{name} has no goal. Add a `## Goal` heading with the intended outcome under it.")
    blocks = sections.get("completion conditions")
    if blocks is None and re.search(r"^[^\w\n]*+verify[^\w:]*+:", text, re.IGNORECASE | re.MULTILINE):
        raise Refused(f"{name} has Verify lines but no `## Completion conditions` heading. Put them under one.")
    rows = [_row(item, name) for item in _items(blocks or [], name)]
    return {"goal": goal, "completionConditions": rows}


def heading_words(title: str) -> str:
    return " ".join(re.findall(r"[^\W\d_]+", title)).lower()


def _sections(document: SyntaxTreeNode) -> dict[str, list[SyntaxTreeNode]]:
    """The blocks under the two headings that we read, their sub-headings included."""
    sections: dict[str, list[SyntaxTreeNode]] = {}
    current: list[SyntaxTreeNode] = []
    level = ""
    for block in document.children:
        title = heading_words(_source(block)) if block.type == "heading" else None
        if title in ("goal", "completion conditions"):
            current, level = sections.setdefault(title, []), block.tag
        elif title is None:
            current.append(block)
        elif block.tag <= level:
            current, level = [], ""
    return sections


def _items(blocks: list[SyntaxTreeNode], name: str) -> list[list[SyntaxTreeNode]]:
    """Each condition's list item, with any Verify item that was not indented under it."""
    items: list[list[SyntaxTreeNode]] = []
    for block in blocks:
        if not block.type.endswith("_list"):
            if re.search(r"verify\W*:", _source(block), re.IGNORECASE):
                raise Refused(
                    f"{name}, line {_line(block)}: a condition must be a list item, such as `1. **id** - text`."
                )
            continue
        for item in block.children:
            if items and (_VERIFY.match(_source(item)) or _PROBE.match(_source(item))):
                items[-1].append(item)
            elif _source(item).strip("()_* ").lower() not in ("", "none"):
                items.append([item])
    return items


def _row(nodes: list[SyntaxTreeNode], name: str) -> dict[str, object]:
    place = f"{name}, line {_line(nodes[0])}"
    source = "\n".join(map(_source, nodes))
    limits.refuse_past(limits.MAX_TEXT, len(source), "characters in one criterion", place)
    text, *probes = _PROBE.split(source)
    head, *hints = _VERIFY.split(text)
    item = _ITEM.fullmatch(head.strip())
    if not item or len(hints) != 1:
        raise Refused(f"{place}: write a condition as `1. **id** - text`, with one `- Verify: ...` line under it.")
    row: dict[str, object] = {
        "id": (item["marked"] or item["plain"]).strip(),
        "description": " ".join(item["text"].split()),
        "verifyHint": hints[0].strip(),
    }
    if probes:
        row["interactive"] = documents.parse(probes[0].strip().strip("`"), f"{place}: the probe")
    return row


def _source(node: SyntaxTreeNode) -> str:
    if node.type == "fence":
        return f"`` {node.content.strip()} ``"
    if node.type in ("inline", "code_block"):
        return node.content.strip()
    return "\n".join(map(_source, node.children))


def _line(node: SyntaxTreeNode) -> int:
    return node.map[0] + 1 if node.map else 1
