"""Our own form of a spec, in JSON or Markdown: a goal, and completion conditions that each have a Verify hint."""

import re
import shutil
from itertools import pairwise

from markdown_it.tree import SyntaxTreeNode
from pydantic import Field

from autocode.inputs import documents, shell
from autocode.inputs.criteria import Interactive
from autocode.inputs.documents import Strict, Text
from autocode.inputs.files import MAX_TEXT, refuse_past
from autocode.inputs.spec.markdown import BoundedParser, table_cells
from autocode.inputs.spec.spec_file import NAMED_TESTS, SpecFile
from autocode.model.conditions import Condition, Plan
from autocode.model.errors import Refused
from autocode.model.text import one_line

GOAL, CONDITIONS = "goal", "completion conditions"  # the two headings that are read

_DASH = "[-\u2010-\u2015\u2212]"
_ID_AND_TEXT = re.compile(
    rf"(?:\[[ xX]\]\s*)?(?:(?P<mark>\*\*|__|`)(?P<marked>.+?):?(?P=mark)\s*(?:{_DASH}+|:)?"
    rf"|(?P<plain>\S+?)(?:\s+{_DASH}+|:)\s)"
    r"\s*(?P<text>.+)",
    re.DOTALL,
)
_LABEL = r"^[*_]*{}[*_]*\s*:(?:\*\*|__)?\s*"
_VERIFY = re.compile(_LABEL.format("verif(?:y|ication)"), re.IGNORECASE | re.MULTILINE)
_VERIFY_COLUMN = re.compile(r"\bverif(y|ication|ied by)|^\W*check\W*$", re.IGNORECASE)
_PROBE = re.compile(_LABEL.format("interactive"), re.IGNORECASE | re.MULTILINE)

_CODE = re.compile(r"(?<!`)(`{1,4})(?!`)(.+?)(?<!`)\1(?!`)", re.DOTALL)
_JOINER = re.compile(r"(^|[\n,;&+]|\b(and|then|also|plus))(\W|and|then)*$", re.IGNORECASE)
_SCRIPT = re.compile(r"(\./)?([\w.-]+/)*[\w.-]+\.sh|\./[\w/-]+")
_EXPRESSION = re.compile(r"[\w.]+\(|\S+ (==?|!=|->) |(GET|POST|PUT|PATCH|DELETE|def|class) ")


class _SpecCondition(Strict):
    id: Text
    description: Text
    verify_hint: Text = Field(alias="verifyHint")
    interactive: Interactive | None = None


class _Spec(Strict, extra="ignore"):  # specs carry sections that are none of our business, such as non-goals
    goal: Text
    conditions: list[_SpecCondition] = Field(alias="completionConditions")


def headings_in(file: SpecFile) -> set[str]:
    """Those of our two headings that the file has."""
    return {_heading_words(section.title) for section in file.outline.walk()} & {GOAL, CONDITIONS}


def read(file: SpecFile, search_path: str | None) -> Plan:
    document = file.json if file.is_json else _from_markdown(file.saved, file.name)
    spec = documents.validate(_Spec, document, file.name, "completionConditions")
    documents.refuse_duplicates((row.id for row in spec.conditions), file.name)
    conditions = tuple(_condition(row, file.name, search_path) for row in spec.conditions)
    return Plan(spec.goal, conditions, "feature")


def as_document(plan: Plan) -> dict[str, object]:
    """The JSON form, which `read` turns into the same conditions."""
    rows = []
    for condition in plan.conditions:
        row: dict[str, object] = {
            "id": condition.id,
            "description": condition.criterion,
            "verifyHint": condition.method,
        }
        if probe := condition.probe:
            millis = probe.timeout_seconds * 1000
            row["interactive"] = {
                "tool": probe.tool,
                "script": probe.script,
                "expect": probe.expect,
                "timeoutMs": millis,
            }
        rows.append(row)
    return {"title": one_line(plan.goal, 100), "goal": plan.goal, "completionConditions": rows}


def _condition(row: _SpecCondition, name: str, search_path: str | None) -> Condition:
    """A hint that names neither a command nor a test gives no check, so only a reviewer can judge its condition."""
    hint = row.verify_hint
    refuse_past(MAX_TEXT, len(hint), "characters in one hint", name)
    command = shell.all_of(_commands_in(hint.strip(), search_path)) or shell.command_for_tests(hint, search_path)
    if command and (error := shell.validation_error(command, search_path)):
        raise Refused(f"{name}: the Verify hint of {one_line(row.id)} {error}")
    probe = row.interactive.probe() if row.interactive else None
    return Condition(row.id, row.description, hint, command, probe=probe, named_by_tests=hint == NAMED_TESTS)


def _commands_in(hint: str, search_path: str | None) -> list[str]:
    """The commands of a hint that starts with one in backticks.

    Later code may be a command too, as in "`a` and `b c`", or only what a command prints, as in "`a` prints `b c`".
    """
    spans = list(_CODE.finditer(hint))
    if not spans or spans[0].start() > 0 or not _may_be_command(spans[0][2].strip()):
        return []
    commands = [spans[0][2].strip()]
    is_command = True
    for previous, span in pairwise(spans):
        code = span[2].strip()
        words_before = hint[previous.end() : span.start()][-20:].strip()
        joiner = _JOINER.search(words_before) if is_command else None
        if joiner:
            is_name_in_a_list = joiner.start() == 0 and bool(re.fullmatch(r"[a-z][\w-]*", code))
            is_command = _may_be_command(code) or _is_installed(code, search_path) or is_name_in_a_list
        else:
            is_command = _may_be_command(code) and (_is_installed(code, search_path) or _has_shell_shape(code))
        if is_command:
            commands.append(code)
    return commands


def _may_be_command(code: str) -> bool:
    """False for a path, a name or an expression."""
    if " " not in code:
        return bool(_SCRIPT.fullmatch(code)) or code in ("pytest", "tox", "nox", "make", "true")
    return not _EXPRESSION.match(code)


def _is_installed(code: str, search_path: str | None) -> bool:
    program = code.partition(" ")[0]
    return "/" not in program and shutil.which(program, path=search_path) is not None


def _has_shell_shape(code: str) -> bool:
    """Whether it is a script, or a program with a flag or a second step."""
    return bool(_SCRIPT.fullmatch(code.partition(" ")[0]) or re.match(r"[a-z].* (--?[a-zA-Z]|&& )", code))


def _from_markdown(text: str, name: str) -> dict[str, object]:
    """The spec in its JSON form."""
    text = text.replace("\xa0", " ")
    sections = _sections(BoundedParser(name, tables=False).parse(text))
    goal = "\n\n".join(filter(None, map(_text, sections.get(GOAL, []))))
    if not goal:
        raise Refused(f"{name} has no goal. Add a `## Goal` heading with the intended outcome under it.")
    if CONDITIONS not in sections and re.search(r"^[^\w\n]*+verify[^\w:]*+:", text, re.IGNORECASE | re.MULTILINE):
        raise Refused(f"{name} has Verify lines but no `## Completion conditions` heading. Put them under one.")
    listed: list[SyntaxTreeNode] = []
    in_tables: list[dict[str, object]] = []
    table_parser = BoundedParser(name, tables=True)  # inside a list item, a table stays as it was typed
    for node in sections.get(CONDITIONS, []):
        parts = table_parser.parse(_text(node)).children if node.type == "paragraph" else []
        if table_rows := [row for part in parts if part.type == "table" for row in _table_rows(part)]:
            in_tables += table_rows
        else:
            listed.append(node)
    rows = [_row(nodes, name) for nodes in _items_by_condition(listed, name)]
    return {"goal": goal, "completionConditions": rows + in_tables}


def _table_rows(table: SyntaxTreeNode) -> list[dict[str, object]]:
    """A table holds conditions if it has a Verify column. Its first column has their ids."""
    header, *rows = table_cells(table)
    hint = next((place for place, title in enumerate(header) if place and _VERIFY_COLUMN.search(title)), None)
    if hint is None:
        return []
    return [
        {
            "id": cells[0].strip("*_`"),
            "description": " | ".join(filter(None, cells[1:hint] + cells[hint + 1 :])),
            "verifyHint": cells[hint],
        }
        for cells in rows
        if any(cells)
    ]


def _heading_words(title: str) -> str:
    return " ".join(re.findall(r"[^\W\d_]+", title)).lower()


def _sections(document: SyntaxTreeNode) -> dict[str, list[SyntaxTreeNode]]:
    """The nodes under our two headings, with those under their sub-headings."""
    sections: dict[str, list[SyntaxTreeNode]] = {}
    current: list[SyntaxTreeNode] = []
    level = ""  # such as "h2"
    for node in document.children:
        if node.type != "heading":
            current.append(node)
        elif (title := _heading_words(_text(node))) in (GOAL, CONDITIONS):
            current, level = sections.setdefault(title, []), node.tag
        elif node.tag <= level:
            current, level = [], ""
    return sections


def _items_by_condition(nodes: list[SyntaxTreeNode], name: str) -> list[list[SyntaxTreeNode]]:
    """Each condition's list item, with any Verify item that was not indented under it."""
    conditions: list[list[SyntaxTreeNode]] = []
    for node in nodes:
        if node.type.endswith("_list"):
            for item in node.children:
                text = _text(item)
                if conditions and (_VERIFY.match(text) or _PROBE.match(text)):
                    conditions[-1].append(item)
                elif text.strip("()_* ").lower() not in ("", "none"):
                    conditions.append([item])
        elif re.search(r"verify\W*:", _text(node), re.IGNORECASE):
            raise Refused(f"{name}, line {_line(node)}: a condition must be a list item, such as `1. **id** - text`.")
    return conditions


def _row(nodes: list[SyntaxTreeNode], name: str) -> dict[str, object]:
    place = f"{name}, line {_line(nodes[0])}"
    whole = "\n".join(map(_text, nodes))
    refuse_past(MAX_TEXT, len(whole), "characters in one criterion", place)
    before_probe, *probes = _PROBE.split(whole)
    before_hint, *hints = _VERIFY.split(before_probe)
    match = _ID_AND_TEXT.fullmatch(before_hint.strip())
    if not match or len(hints) != 1:
        raise Refused(f"{place}: write a condition as `1. **id** - text`, with one `- Verify: ...` line under it.")
    row: dict[str, object] = {
        "id": (match["marked"] or match["plain"]).strip(),
        "description": " ".join(match["text"].split()),
        "verifyHint": hints[0].strip(),
    }
    if probes:
        row["interactive"] = documents.parse(probes[0].strip().strip("`"), f"{place}: the probe")
    return row


def _text(node: SyntaxTreeNode) -> str:
    """A fenced block is given as code in backticks, so that it can be a hint's command."""
    if node.type == "fence":
        return f"`` {node.content.strip()} ``"
    if node.type in ("inline", "code_block"):
        return node.content.strip()
    return "\n".join(map(_text, node.children))


def _line(node: SyntaxTreeNode) -> int:
    return node.map[0] + 1 if node.map else 1
