"""spec-kit's spec.md: the scenarios of each user story, and the items with ids such as `FR-001` and `SC-001`."""

import re
from collections.abc import Iterable, Iterator

from autocode.inputs.formats import acceptance
from autocode.inputs.formats.headings import is_acceptance, is_excluded
from autocode.inputs.formats.outline import Entry, Section
from autocode.inputs.formats.source import Imported, Item, SpecFile

_ID = re.compile(r"[*_`]*(([a-z]{1,5})-[a-z]{0,2}\d+[a-z]?\d?(?:[.-]\d+)*)(?![a-z\d])", re.IGNORECASE)
_KINDS = ("FR", "NFR", "SC", "CN")
_STORY = re.compile(r"\bstory\b|^\W*US-?\d|\bP\d\W*$", re.IGNORECASE)
_TITLE = re.compile(r"^[^:]{0,30}\bspec(ification)?\s*[:\u2013\u2014-]\s*(?=\S)", re.IGNORECASE)


def read(file: SpecFile) -> Imported | None:
    root = file.outline
    requirements = _requirements(root)
    sections = _scenario_sections(root)
    if not requirements and not any(_prefix(section).startswith("US") for section in sections):
        return None
    taken = {entry for item in requirements for entry in item.entries}
    scenarios = [item for item in acceptance.numbered(sections, _prefix) if taken.isdisjoint(item.entries)]
    return Imported(_TITLE.sub("", file.title), [*scenarios, *requirements])


def _requirements(root: Section) -> list[Item]:
    """Ids of another kind count where they stand beside ours. Elsewhere they are tickets, risks or decisions."""
    found = [
        (_chapter(section), item)
        for section in root.walk()
        if not any(is_excluded(each.title) for each in section.lineage())
        for item in (*_from_title(section), *_from_entries(section.entries))
    ]
    # A table or a paragraph that repeats a listed id only refers to it.
    listed = {item.id for _, item in found if item.entries[0].kind == "item"}
    found = [(chapter, item) for chapter, item in found if item.id not in listed or item.entries[0].kind == "item"]
    chapters = {chapter for chapter, item in found if _kind(item) in _KINDS}
    return [item for chapter, item in found if chapter in chapters]


def _from_title(section: Section) -> Iterator[Item]:
    found = _ID.match(section.title)
    if found and section.level > 1 and not any(_from_entries(section.all_entries)):
        text = f"{acceptance.after_label(section.title, found.end())} {section.body}".strip()
        yield Item(found[1], text, (Entry("paragraph", section.title), *section.all_entries))


def _from_entries(entries: Iterable[Entry]) -> Iterator[Item]:
    for entry in entries:
        found = _ID.match(entry.text)
        is_marked = found and (entry.text[0] in "*_" or re.match(r"`?\s*[:|(\u2013\u2014-]", entry.text[found.end() :]))
        if found and (is_marked or (entry.kind == "item" and found[2].upper() in _KINDS)):
            yield Item(found[1], acceptance.after_label(entry.text, found.end()), (entry,))
        yield from _from_entries(entry.nested)


def _kind(item: Item) -> str:
    return item.id.partition("-")[0].upper()


def _chapter(section: Section) -> Section:
    return next((each for each in section.lineage() if each.level <= 2), section)


def _scenario_sections(root: Section) -> list[Section]:
    """The acceptance sections, and numbered lists that are scenarios by their heading or by their bold steps."""
    titled = set(acceptance.acceptance_sections(root))
    sections = []
    for section in root.walk():
        if section in titled:
            sections.append(section)
        elif titled.isdisjoint(section.lineage()) and (scenarios := _numbered_scenarios(section)):
            sections.append(Section(section.title, section.level + 1, section, scenarios))
    return sections


def _numbered_scenarios(section: Section) -> list[Entry]:
    entries = [entry for entry in section.entries if entry.number]
    in_story = any(_STORY.search(each.title) and acceptance.number_of(each) for each in section.lineage())
    has_steps = in_story and any(entry.text.count("**") >= 4 for entry in entries)
    return entries if has_steps or re.search(r"\buser scenarios\b|^\W*scenarios\W*$", section.title, re.I) else []


def _prefix(section: Section) -> str:
    if story := acceptance.numbered_parent(section):
        return f"{'US' if _STORY.search(story.title) else ''}{acceptance.number_of(story)}."
    return "AC-" if is_acceptance(section.title) and "scenario" not in section.title.lower() else "US1."
