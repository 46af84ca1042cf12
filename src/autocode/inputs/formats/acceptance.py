"""Reads acceptance sections, which issues, Kiro, spec-kit and Backlog.md all have."""

import re
from collections.abc import Callable, Iterator

from autocode.inputs.formats.headings import is_acceptance, is_excluded
from autocode.inputs.formats.outline import BOLD_LABEL, PLAIN_LABEL, Section
from autocode.inputs.formats.source import Item

_OWN_ID = re.compile(
    r"[*_`\[]*(AC[- ]?\d+(?:\.\d+)*[a-z]?|#\d+(?= )|\d+(?:\.\d+)+(?=[*:.]*\s)|[a-z]{2,4}-\d+(?=[*`\]]*:))(?!\w)",
    re.IGNORECASE,
)
_NUMBERED = re.compile(
    r"[\W_]*[^\W\d_]+(?:[ -][^\W\d_]+){0,2}[ -]?#?(\d+(?:\.\d+)*[a-z]?)(?:\s*$|\s*[^\w\s])", re.IGNORECASE
)
_STEP = re.compile(r"[*_]*(given|when|then|and|but)(?![a-z])", re.IGNORECASE)
_MOST_STEPS = 50
_ONE_CRITERION = re.compile(r"\W*(AC[- ]?\d|scenario\b)", re.IGNORECASE)


def acceptance_sections(section: Section) -> Iterator[Section]:
    for child in section.children:
        is_title = child.level == 1 and any(is_acceptance(each.title) for each in child.walk() if each is not child)
        if is_acceptance(child.title) and not is_title:
            yield child
        elif not is_excluded(child.title):
            yield from acceptance_sections(child)


def number_of(section: Section) -> str:
    """The number in a heading such as `Requirement 2: Title` or `要件2`, or the empty text."""
    found = _NUMBERED.match(section.title[:200]) if 1 < section.level < BOLD_LABEL else None
    return found[1] if found else ""


def numbered_parent(section: Section) -> Section | None:
    return next((each for each in section.lineage() if each is not section and number_of(each)), None)


def items_in(section: Section) -> list[Item]:
    """The top-level items, with no ids yet. Paragraphs count only where there is no list."""
    return _items(section, has_list=any(each.listed for each in section.walk()))


def _items(section: Section, has_list: bool) -> list[Item]:
    below = [item for child in section.children for item in _items_below(child, has_list)]
    entries = [entry for entry in section.entries if entry.kind != "paragraph" or _OWN_ID.match(entry.text)]
    items: list[Item] = []
    for entry in entries or ([] if below or has_list else section.entries):
        if items and len(items[-1].entries) < _MOST_STEPS and _is_next_step(items[-1].text, entry.text):
            items[-1] = Item("", f"{items[-1].text} {entry.text}", (*items[-1].entries, entry))
        else:
            items.append(Item("", entry.text, (entry,)))
    return [*items, *below]


def _items_below(section: Section, has_list: bool) -> list[Item]:
    if is_excluded(section.title):
        return []
    is_prose = bool(section.entries) and not section.listed and not section.children
    if _ONE_CRITERION.match(section.title) or (is_prose and not (has_list and section.level == PLAIN_LABEL)):
        return [Item("", f"{section.title}: {section.body}".rstrip(": "), section.all_entries)]
    return _items(section, has_list)


def _is_next_step(scenario: str, text: str) -> bool:
    """Given, When and Then are often a bullet each."""
    first, step = _STEP.match(scenario), _STEP.match(text)
    if not first or not step or step[1].lower() == "given":
        return False
    return step[1].lower() != "when" or not re.search(r"\b(when|then)\b", scenario, re.IGNORECASE)


def with_own_id(item: Item) -> Item:
    found = _OWN_ID.match(item.text)
    return item._replace(id=found[1].replace(" ", "-"), text=after_label(item.text, found.end())) if found else item


def after_label(text: str, end: int) -> str:
    """The text after an id that ends at `end`. A title inside the id's bold keeps its marks."""
    opened = "**" if text[:end].count("**") % 2 else ""
    rest = text[end:].lstrip(" :.|]`\u2010\u2013\u2014-")
    if opened and not rest.startswith("**"):
        return opened + rest
    return rest.removeprefix(opened).lstrip(" :.|\u2010\u2013\u2014").removeprefix("- ")


def numbered(sections: list[Section], prefix_of: Callable[[Section], str]) -> list[Item]:
    """The items of `sections`. One with no id of its own gets its section's prefix and its place in the list."""
    groups: dict[str, list[Item]] = {}
    for section in sections:
        groups.setdefault(prefix_of(section), []).extend(items_in(section))
    return [item for prefix, items in groups.items() for item in _with_ids(items, prefix)]


def _with_ids(items: list[Item], prefix: str) -> list[Item]:
    """Written numbers are what other files cite, so they are kept unless they repeat."""
    written = [item.entries[0].number if len(item.entries) == 1 else "" for item in items]
    places = written if all(written) and len(set(written)) == len(written) else range(1, len(items) + 1)
    labelled = list(map(with_own_id, items))
    # Where only some items begin with a number, it is part of their text: "1.5 seconds is the limit".
    numbers_are_ids = all(item.id for item in labelled)
    return [
        own if numbers_are_ids or own.id[:1].isalpha() else item._replace(id=f"{prefix}{place}")
        for item, own, place in zip(items, labelled, places, strict=True)
    ]
