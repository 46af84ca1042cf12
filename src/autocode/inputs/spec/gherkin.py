"""Gherkin, through its official parser: each Scenario or Outline is one criterion."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import Any, NamedTuple

from autocode.inputs.files import MAX_PARTS, MAX_TEXT_IN_ALL, refuse_past
from autocode.inputs.ids import ids_from_names
from autocode.inputs.spec.spec_file import Imported, Item, SpecFile, within_limits
from autocode.model.errors import Refused
from autocode.model.text import one_line

Node = dict[str, Any]

_LANGUAGE = re.compile(r"^[ \t]*#[ \t]*language[ \t]*:[ \t]*([\w-]+)", re.IGNORECASE | re.MULTILINE)
_ID_TAG = re.compile(r"@(?:\w+[:=])?([A-Za-z]+[-_]?\d[\w.-]*)")
_BLOCKS = ("feature", "rule", "background", "scenario", "scenarioOutline", "examples")
_STEPS = ("given", "when", "then", "and", "but")


class _Scenario(NamedTuple):
    node: Node
    group: str  # the name of its feature or rule
    backgrounds: list[Node]


def read(file: SpecFile) -> Imported | None:
    if not _is_gherkin(file):
        return None
    refuse_past(MAX_PARTS, sum(file.text.count(mark) for mark in "\n|@"), "lines, tags and cells", file.name)
    feature = _parse(file).get("feature") or {"name": "", "children": []}
    scenarios = list(_scenarios(feature, []))
    ids = _ids(scenarios, file.name)
    items = (Item(item_id, _text(scenario)) for item_id, scenario in zip(ids, scenarios, strict=True))
    return Imported(feature["name"] or file.name, within_limits(items, file.name))


def _is_gherkin(file: SpecFile) -> bool:
    """The file's name decides where it can. Otherwise the first line that is neither a comment nor a tag does."""
    if file.name.lower().endswith((".feature", ".md")):
        return file.name.lower().endswith(".feature")
    lines = map(str.strip, file.text.split("\n"))
    first = next((line for line in lines if line and not line.startswith(("#", "@"))), "")
    return first.lower().startswith("feature:") or bool(_LANGUAGE.match(file.text))


def _parse(file: SpecFile) -> Node:
    from gherkin.errors import CompositeParserException, ParserError
    from gherkin.parser import Parser

    try:
        return dict(Parser().parse(_with_keywords_recased(file.text.replace("\xa0", " "))))
    except ParserError as error:
        first = error.errors[0] if isinstance(error, CompositeParserException) else error
        line = getattr(first, "location", {}).get("line", 1)
        unexpected = one_line(str(first).rpartition(", got ")[2], 100)
        raise Refused(f"{file.name}, line {line}: this is not valid Gherkin ({unexpected}). Fix it.") from error


def _with_keywords_recased(text: str) -> str:
    """The parser takes `scenario:` for a description, and would drop that scenario without a word."""
    from gherkin.dialect import DIALECTS

    declared = _LANGUAGE.search(text)
    by_lower_case = {name.lower(): name for name in DIALECTS}
    language = by_lower_case.get(declared[1].lower() if declared else "en")
    if language is None:
        return text
    dialect: Any = DIALECTS[language]
    blocks = [f"{word}:" for kind in _BLOCKS for word in dialect[kind]]
    recased = _recased(text, blocks)
    if recased != text:  # only then, or a description that starts with "when" would become a step
        recased = _recased(recased, [word for kind in _STEPS for word in dialect[kind]])
    return _LANGUAGE.sub(f"# language: {language}", recased, count=1)


def _recased(text: str, keywords: list[str]) -> str:
    proper = {word.lower(): word for word in keywords}
    longest_first = "|".join(map(re.escape, sorted(keywords, key=len, reverse=True)))

    def recase(match: re.Match[str]) -> str:
        indent, keyword = match.groups()
        return match[0] if keyword in keywords else indent + proper.get(keyword.lower(), keyword)

    return re.sub(rf"^([ \t]*)({longest_first})", recase, text, flags=re.IGNORECASE | re.MULTILINE)


def _scenarios(group: Node, inherited: list[Node]) -> Iterator[_Scenario]:
    """`group` is a feature or a rule, and `inherited` holds the background of a rule's feature."""
    backgrounds = inherited
    for child in group["children"]:
        if "background" in child:
            backgrounds = [*inherited, child["background"]]
        elif "rule" in child:
            yield from _scenarios(child["rule"], backgrounds)
        else:
            yield _Scenario(child["scenario"], group["name"], backgrounds)


def _ids(scenarios: list[_Scenario], file_name: str) -> list[str]:
    """A tag such as `@REQ-7` is a scenario's id if no other scenario has it. Otherwise its name gives the id."""
    names = [(scenario.group, scenario.node["name"]) for scenario in scenarios]
    size = sum(len(group) + len(name) for group, name in names)
    refuse_past(MAX_TEXT_IN_ALL, size, "characters in all criteria", file_name)
    uses = Counter(tag for scenario in scenarios for tag in _id_tags(scenario))
    ids = []
    for scenario, id_from_name in zip(scenarios, ids_from_names(names), strict=True):
        own_tags = [tag for tag in _id_tags(scenario) if uses[tag] == 1]
        ids.append(own_tags[0] if own_tags else id_from_name)
    return ids


def _id_tags(scenario: _Scenario) -> list[str]:
    matches = (_ID_TAG.fullmatch(tag["name"]) for tag in scenario.node["tags"])
    return [match[1] for match in matches if match]


def _text(scenario: _Scenario) -> str:
    node = scenario.node
    steps = [_step(step) for block in (*scenario.backgrounds, node) for step in block["steps"]]
    parts = [node["name"], *(steps or [node["description"]])]
    for examples in node["examples"]:
        if header := examples.get("tableHeader"):
            parts.append(f"{examples['keyword']}: {_rows([header, *examples['tableBody']])}")
    return " ".join("; ".join(filter(None, parts)).split())


def _step(step: Node) -> str:
    table = _rows(step.get("dataTable", {}).get("rows", []))
    doc_string = step.get("docString", {}).get("content", "")
    return f"{step['keyword']}{step['text']} {table} {doc_string}".strip()


def _rows(rows: list[Node]) -> str:
    return " ".join(f"({', '.join(cell['value'] for cell in row['cells'])})" for row in rows)
