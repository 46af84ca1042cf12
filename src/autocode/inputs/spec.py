"""Spec files, in Markdown or JSON."""

import re

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode
from pydantic import Field

from autocode.inputs import documents, shell
from autocode.inputs.criteria import Interactive
from autocode.inputs.documents import Strict, Text
from autocode.inputs.hints import check_in
from autocode.model.conditions import Condition, Plan, ProofKind
from autocode.model.errors import Refused
from autocode.model.text import one_line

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


class SpecCondition(Strict):
    id: Text
    description: Text
    verify_hint: Text = Field(alias="verifyHint")
    interactive: Interactive | None = None


class Spec(Strict, extra="ignore"):  # specs carry sections that are none of our business, such as non-goals
    goal: Text
    conditions: list[SpecCondition] = Field(alias="completionConditions")


def read_spec(text: str, name: str, kind: ProofKind, path: str | None = None) -> Plan:
    is_json = name.lower().endswith(".json") or text.lstrip().startswith("{")
    document = documents.parse(text, name) if is_json else _from_markdown(text.replace("\xa0", " "), name)
    spec = documents.validate(Spec, document, name, "completionConditions")
    documents.refuse_duplicates((row.id for row in spec.conditions), name)
    return Plan(spec.goal, tuple(_condition(row, name, path) for row in spec.conditions), kind)


def _condition(row: SpecCondition, name: str, path: str | None) -> Condition:
    command = check_in(row.verify_hint, path)
    if command and (error := shell.validation_error(command, path)):
        raise Refused(f"{name}: the Verify hint of {one_line(row.id)} {error}")
    probe = row.interactive.probe() if row.interactive else None
    return Condition(row.id, row.description, row.verify_hint, command, probe=probe)


def _from_markdown(text: str, name: str) -> dict[str, object]:
    sections = _sections(SyntaxTreeNode(MarkdownIt("commonmark").parse(text)))
    goal = "\n\n".join(filter(None, map(_source, sections.get("goal", []))))
    if not goal:
        raise Refused(f"{name} has no goal. Add a `## Goal` heading with the intended outcome under it.")
    blocks = sections.get("completion conditions")
    if blocks is None and re.search(r"^\W*verify\W*:", text, re.IGNORECASE | re.MULTILINE):
        raise Refused(f"{name} has Verify lines but no `## Completion conditions` heading. Put them under one.")
    rows = [_row(item, name) for item in _items(blocks or [], name)]
    return {"goal": goal, "completionConditions": rows}


def _sections(document: SyntaxTreeNode) -> dict[str, list[SyntaxTreeNode]]:
    """The blocks under the two headings that we read, their sub-headings included."""
    sections: dict[str, list[SyntaxTreeNode]] = {}
    current: list[SyntaxTreeNode] = []
    level = ""
    for block in document.children:
        title = " ".join(re.findall(r"[^\W\d_]+", _source(block))).lower() if block.type == "heading" else None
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
    text, *probes = _PROBE.split("\n".join(map(_source, nodes)))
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
