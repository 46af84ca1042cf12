"""spec-kit's spec.md: the scenarios of each user story, and the items with ids such as `FR-001` and `SC-001`."""

import re
from collections.abc import Iterable, Iterator

from autocode.inputs.spec.acceptance import (
    acceptance_sections,
    number_of,
    numbered_items,
    numbered_parent,
    text_after_id,
)
from autocode.inputs.spec.markdown import Block, Section
from autocode.inputs.spec.spec_file import Imported, Item, SpecFile

_ID = re.compile(r"[*_`]*([a-z]{1,5}-[a-z]{0,2}\d+[a-z]?\d?(?:[.-]\d+)*)(?![a-z\d])", re.IGNORECASE)
_AFTER_A_LABEL = re.compile(r"`?\s*[:|(\u2013\u2014-]")
_REQUIREMENT_PREFIXES = ("FR-", "NFR-", "SC-", "CN-")
_SENTENCE_GOES_ON = re.compile(r"[*_`]*(?: \([^)]{0,80}\)[*_`]*)?(?:['\u2019]s\b|,| ([a-z]+)\b)")
_DEMAND = re.compile(r"\b(must|shall|should)\b", re.IGNORECASE)
_REFERENCES = re.compile(
    r"[\W\d]*((assumptions|dependencies|references|traceability|related (spec\w*|requirements|work))"
    r"( matrix| and|\W+optional)?\W*){1,3}",
    re.IGNORECASE,
)
_STORY = re.compile(r"\bstory\b|^\W*US-?\d|\bP\d\W*$", re.IGNORECASE)
_SCENARIOS = re.compile(r"\buser scenarios\b|^\W*scenarios\W*$", re.IGNORECASE)
_TITLE_PREFIX = re.compile(r"^[^:]{0,30}\bspec(ification)?\s*[:\u2013\u2014-]\s*(?=\S)", re.IGNORECASE)


def read(file: SpecFile) -> Imported | None:
    requirements = _requirements(file.outline)
    sections = _scenario_sections(file.outline)
    if not requirements and not any(_prefix(section).startswith("US") for section in sections):
        return None
    taken = {block for item in requirements for block in item.blocks}
    scenarios = [item for item in numbered_items(sections, _prefix) if taken.isdisjoint(item.blocks)]
    return Imported(_TITLE_PREFIX.sub("", file.title), scenarios + requirements)


def _requirements(root: Section) -> list[Item]:
    """An id of another kind counts in a chapter that has one such as `FR-1`. Elsewhere it is a ticket or a risk."""
    found = [
        (item, section)
        for section in root.walk()
        if not any(outer.is_excluded or _holds_references(outer) for outer in section.lineage())
        for item in (*_from_title(section), *_from_blocks(section.blocks))
    ]
    if not all(_reads_as_a_mention(item) for item, _ in found):
        found = [(item, section) for item, section in found if not _reads_as_a_mention(item)]
    defined = [(item, _chapter(section)) for item, section in _without_repeats(found)]
    chapters = {chapter for item, chapter in defined if _is_requirement_id(item.id)}
    return [item for item, chapter in defined if chapter in chapters]


def _chapter(section: Section) -> Section:
    return next(outer for outer in section.lineage() if outer.level <= 2)


def _holds_references(section: Section) -> bool:
    """Among the functional requirements, a title such as "Dependencies" names a group of them."""
    is_a_group = any("functional" in outer.title.lower() for outer in section.lineage() if outer.level > 1)
    return bool(_REFERENCES.fullmatch(section.title)) and not is_a_group


def _reads_as_a_mention(item: Item) -> bool:
    """Whether the id is the subject of a sentence, as in "FR-013 of the labels spec stays", and not its label."""
    text = item.blocks[0].text
    sentence = _SENTENCE_GOES_ON.match(text, text.index(item.id) + len(item.id))
    return sentence is not None and (sentence[1] in ("of", "from") or not _DEMAND.search(text))


def _without_repeats(found: list[tuple[Item, Section]]) -> Iterator[tuple[Item, Section]]:
    """A table or a paragraph only refers to an id that a list has. So does a table to one of an earlier section."""
    listed_ids = {item.id for item, _ in found if _is_listed(item)}
    first_sections: dict[str, Section] = {}
    for item, section in found:
        is_later = first_sections.setdefault(item.id, section) is not section
        if _is_listed(item) or not (item.id in listed_ids or (is_later and item.blocks[0].kind == "row")):
            yield item, section


def _from_title(section: Section) -> Iterator[Item]:
    match = _ID.match(section.title)
    if match and section.level > 1 and not any(_from_blocks(section.all_blocks)):
        text = f"{text_after_id(section.title, match.end())} {section.body}".strip()
        yield Item(match[1], text, (Block("paragraph", section.title), *section.all_blocks))


def _from_blocks(blocks: Iterable[Block]) -> Iterator[Item]:
    for block in blocks:
        if match := _ID.match(block.text):
            is_label = block.text.startswith(("*", "_")) or _AFTER_A_LABEL.match(block.text, match.end())
            if is_label or (block.kind == "item" and _is_requirement_id(match[1])):
                yield Item(match[1], text_after_id(block.text, match.end()), (block,))
        yield from _from_blocks(block.nested)


def _is_listed(item: Item) -> bool:
    return item.blocks[0].kind == "item"


def _is_requirement_id(item_id: str) -> bool:
    return item_id.upper().startswith(_REQUIREMENT_PREFIXES)


def _scenario_sections(root: Section) -> list[Section]:
    """The acceptance sections, and numbered lists that are scenarios by their heading or by their bold steps."""
    titled = set(acceptance_sections(root))
    sections = []
    for section in root.walk():
        if section in titled:
            sections.append(section)
        elif titled.isdisjoint(section.lineage()) and (scenarios := _numbered_scenarios(section)):
            sections.append(Section(section.title, section.level + 1, section, scenarios))
    return sections


def _numbered_scenarios(section: Section) -> list[Block]:
    blocks = [block for block in section.blocks if block.number]
    is_in_a_story = any(_STORY.search(outer.title) and number_of(outer) for outer in section.lineage())
    has_bold_steps = any(block.text.count("**") >= 4 for block in blocks)
    return blocks if (is_in_a_story and has_bold_steps) or _SCENARIOS.search(section.title) else []


def _prefix(section: Section) -> str:
    if parent := numbered_parent(section):
        return f"US{number_of(parent)}." if _STORY.search(parent.title) else f"{number_of(parent)}."
    return "AC-" if section.is_acceptance and "scenario" not in section.title.lower() else "US1."
