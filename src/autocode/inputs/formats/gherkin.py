"""Gherkin, through its official parser: each Scenario or Outline is one criterion."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import Any

from autocode.inputs import limits
from autocode.inputs.formats.names import ids_from_names
from autocode.inputs.formats.source import Imported, Item, SpecFile, within_limits
from autocode.model.errors import Refused
from autocode.model.text import one_line

Node = dict[str, Any]

_LANGUAGE = re.compile(r"^[ \t]*#[ \t]*language[ \t]*:[ \t]*([\w-]+)", re.IGNORECASE | re.MULTILINE)
_ID_TAG = re.compile(r"@(?:\w+[:=])?([A-Za-z]+[-_]?\d[\w.-]*)")
_BLOCKS = ("feature", "rule", "background", "scenario", "scenarioOutline", "examples")
_STEPS = ("given", "when", "then", "and", "but")


def read(file: SpecFile) -> Imported | None:
    if not _is_gherkin(file):
        return None
    parts = sum(map(file.text.count, "\n|@"))
    limits.refuse_past(limits.MAX_PARTS, parts, "lines, tags and cells", file.name)
    feature = _parse(file).get("feature") or {"name": "", "children": []}
    found = list(_scenarios(feature, []))
    tags = Counter(tag for _, scenario, _ in found for tag in _id_tags(scenario))
    named = sum(len(group) + len(scenario["name"]) for group, scenario, _ in found)
    limits.refuse_past(limits.MAX_TEXT_IN_ALL, named, "characters in all criteria", file.name)
    by_name = ids_from_names([(group, scenario["name"]) for group, scenario, _ in found])
    items = (
        Item(next((tag for tag in _id_tags(scenario) if tags[tag] == 1), name), _text(scenario, background))
        for name, (_, scenario, background) in zip(by_name, found, strict=True)
    )
    return Imported(feature["name"] or file.name, within_limits(items, file.name))


def _is_gherkin(file: SpecFile) -> bool:
    if file.name.lower().endswith((".feature", ".md")):
        return file.name.lower().endswith(".feature")
    first = next((line for line in map(str.strip, file.text.split("\n")) if line[:1] not in ("", "#", "@")), "")
    return first.lower().startswith("feature:") or bool(_LANGUAGE.match(file.text))


def _parse(file: SpecFile) -> Node:
    from gherkin import Parser
    from gherkin.errors import CompositeParserException, ParserError

    try:
        return dict(Parser().parse(_with_keywords_recased(file.text.replace("\xa0", " "))))
    except ParserError as error:
        first = error.errors[0] if isinstance(error, CompositeParserException) else error
        line, got = getattr(first, "location", {}).get("line", 1), str(first).rpartition(", got ")[2]
        raise Refused(f"{file.name}, line {line}: this is not valid Gherkin ({one_line(got, 100)}). Fix it.") from error


def _with_keywords_recased(text: str) -> str:
    """The parser takes `scenario:` for a description, and would drop that scenario without a word."""
    from gherkin.dialect import DIALECTS

    declared = _LANGUAGE.search(text)
    language = {name.lower(): name for name in DIALECTS}.get(declared[1].lower() if declared else "en")
    if language is None:
        return text
    dialect: Any = DIALECTS[language]
    blocks = [f"{word}:" for kind in _BLOCKS for word in dialect[kind]]
    recased = _recased(text, blocks)
    if recased != text:
        recased = _recased(recased, [word for kind in _STEPS for word in dialect[kind]])
    return _LANGUAGE.sub(f"# language: {language}", recased, count=1)


def _recased(text: str, keywords: list[str]) -> str:
    proper = {word.lower(): word for word in keywords}
    pattern = rf"^([ \t]*)({'|'.join(map(re.escape, sorted(keywords, key=len, reverse=True)))})"

    def recase(found: re.Match[str]) -> str:
        return found[0] if found[2] in keywords else found[1] + proper.get(found[2].lower(), found[2])

    return re.sub(pattern, recase, text, flags=re.IGNORECASE | re.MULTILINE)


def _scenarios(group: Node, inherited: list[Node]) -> Iterator[tuple[str, Node, list[Node]]]:
    """Each scenario, with the name of its feature or rule and the backgrounds before it."""
    background = inherited
    for child in group["children"]:
        if "background" in child:
            background = [*inherited, child["background"]]
        elif "rule" in child:
            yield from _scenarios(child["rule"], background)
        else:
            yield group["name"], child["scenario"], background


def _id_tags(scenario: Node) -> list[str]:
    return [found[1] for tag in scenario["tags"] if (found := _ID_TAG.fullmatch(tag["name"]))]


def _text(scenario: Node, background: list[Node]) -> str:
    steps = [
        f"{step['keyword']}{step['text']} {_rows(step.get('dataTable', {}).get('rows', []))}"
        f" {step.get('docString', {}).get('content', '')}".strip()
        for block in (*background, scenario)
        for step in block["steps"]
    ]
    tables = [
        f"{table['keyword']}: {_rows([table['tableHeader'], *table['tableBody']])}"
        for table in scenario["examples"]
        if table.get("tableHeader")
    ]
    parts = [scenario["name"], *(steps or [scenario["description"]]), *tables]
    return " ".join("; ".join(filter(None, parts)).split())


def _rows(rows: list[Node]) -> str:
    return " ".join(f"({', '.join(cell['value'] for cell in row['cells'])})" for row in rows)
