"""Reads the list under an acceptance heading. An issue or a Backlog.md task is little more than that.

The readers of Kiro and spec-kit build on this module.
"""

import re
from collections.abc import Callable, Iterable, Iterator

from autocode.inputs.spec.markdown import PLAIN_LABEL, Block, BoundedParser, Section, outline, split_front_matter
from autocode.inputs.spec.spec_file import Imported, Item, SpecFile

_OWN_ID = re.compile(
    r"[*_`\[]*(AC[- ]?\d+(?:\.\d+)*[a-z]?|#\d+(?= )|\d+(?:\.\d+)+(?=[*:.]*\s)|[a-z]{2,4}-\d+(?=[*`\]]*(?::| \|)))"
    r"(?!\w)",
    re.IGNORECASE,
)
_NUMBERED = re.compile(
    r"[\W_]*[^\W\d_]+(?:[ -][^\W\d_]+){0,2}[ -]?#?(\d+(?:\.\d+)*[a-z]?)(?:\s*$|\s*[^\w\s])", re.IGNORECASE
)
_STEP = re.compile(r"[*_]*(given|when|then|and|but)(?![a-z])", re.IGNORECASE)
_MOST_STEPS = 50
_TITLE_OF_ONE_CRITERION = re.compile(r"\W*(AC[- ]?\d|scenario\b)", re.IGNORECASE)
_REQUIREMENTS = re.compile(r"\brequirements\W*$", re.IGNORECASE)

_TASK_ID = re.compile(r"^id: *['\"]?[a-z]+-\d", re.IGNORECASE | re.MULTILINE)
_TASK_TITLE = re.compile(r"^title:[ \t]*(?:[>|][+-]?)?(.*(?:\n[ \t]+.*)*)", re.IGNORECASE | re.MULTILINE)
_BEGIN_MARKER = re.compile(r"^<!-- *AC:BEGIN *-->", re.IGNORECASE | re.MULTILINE)
_END_MARKER = re.compile(r"^<!-- *AC:END *-->", re.IGNORECASE | re.MULTILINE)
_FENCED = re.compile(r"^```.*?(?:^```|\Z)", re.DOTALL | re.MULTILINE)


def read_issue(file: SpecFile) -> Imported | None:
    """An issue or a pull request's description: the items under its acceptance heading, or those labelled `AC-1`."""
    items = numbered_items(acceptance_sections(file.outline), lambda _: "AC-")
    if not items:
        items = [item for item in with_own_ids(file.outline.all_blocks) if item.id.upper().startswith("AC")]
    items = items or _rows_of_requirements(file.outline)
    return Imported(file.title, items) if items else None


def _rows_of_requirements(root: Section) -> list[Item]:
    """The table rows that have an id of any kind, under a heading such as `Requirements`."""
    sections = [section for section in root.walk() if _REQUIREMENTS.search(section.title) and not section.is_excluded]
    rows = [block for section in sections for block in section.blocks if block.kind == "row"]
    return [item for item in with_own_ids(rows) if item.id]


def read_backlog_task(file: SpecFile) -> Imported | None:
    """Front matter, then `- [ ] #1 text` between the AC markers or under the acceptance heading."""
    front_matter, body = split_front_matter(file.text)
    body = _FENCED.sub("", body)  # an example may show the markers
    parser = BoundedParser(file.name, tables=True)
    marked = [outline(_END_MARKER.split(part)[0], parser) for part in _BEGIN_MARKER.split(body)[1:]]
    title = _TASK_TITLE.search(front_matter)
    if not marked and not (title and _TASK_ID.search(front_matter)):
        return None
    items = numbered_items(marked, lambda _: "#") or numbered_items(acceptance_sections(file.outline), lambda _: "#")
    goal = _yaml_text(title[1]) if title else ""
    return Imported(goal or file.title, items) if items else None


def _yaml_text(value: str) -> str:
    text = " ".join(value.split())
    is_quoted = text.startswith(("'", '"')) and text[0] == text[-1]
    return text[1:-1].replace("''", "'") if is_quoted else text


def acceptance_sections(section: Section) -> Iterator[Section]:
    """A top heading that mentions acceptance is only the file's title if an acceptance section lies under it."""
    for child in section.children:
        is_title = child.level == 1 and any(inner.is_acceptance for inner in child.walk() if inner is not child)
        if child.is_acceptance and not is_title:
            yield child
        elif not child.is_excluded:
            yield from acceptance_sections(child)


def number_of(section: Section) -> str:
    """The number in a heading such as `Requirement 2: Title` or `要件2`, or the empty text."""
    match = _NUMBERED.match(section.title[:200]) if section.is_subheading else None
    return match[1] if match else ""


def numbered_parent(section: Section) -> Section | None:
    return next((outer for outer in section.lineage() if outer is not section and number_of(outer)), None)


def numbered_items(sections: Iterable[Section], prefix_of: Callable[[Section], str]) -> list[Item]:
    """The items of `sections`. One with no id of its own gets its section's prefix and its place in the list."""
    by_prefix: dict[str, list[Item]] = {}
    for section in sections:
        has_list = any(inner.listed for inner in section.walk())
        by_prefix.setdefault(prefix_of(section), []).extend(_items_in(section, has_list))
    return [item for prefix, items in by_prefix.items() for item in _with_ids(items, prefix)]


def with_own_ids(blocks: Iterable[Block]) -> list[Item]:
    """An item for each block. Its id is the one that its text starts with, or else empty."""
    return [_with_own_id(Item("", block.text, (block,))) for block in blocks]


def text_after_id(text: str, end: int) -> str:
    """The text after an id that ends at `end`. A title inside the id's bold keeps its marks."""
    open_bold = "**" if text[:end].count("**") % 2 else ""
    rest = text[end:].lstrip(" :.|]`\u2010\u2013\u2014-")
    if open_bold and not rest.startswith("**"):
        return open_bold + rest
    return rest.removeprefix(open_bold).lstrip(" :.|\u2010\u2013\u2014").removeprefix("- ")


def _items_in(section: Section, has_list: bool) -> list[Item]:
    """The top-level items, with no ids yet. A paragraph counts if it has an id, or if there is nothing else."""
    inner_items = [item for child in section.children for item in _items_in_subsection(child, has_list)]
    blocks = [block for block in section.blocks if block.kind != "paragraph" or _OWN_ID.match(block.text)]
    if not (blocks or inner_items or has_list):
        blocks = section.blocks
    items: list[Item] = []
    for block in blocks:
        if items and _is_next_step(items[-1], block.text):
            scenario = items.pop()
            items.append(Item("", f"{scenario.text} {block.text}", (*scenario.blocks, block)))
        else:
            items.append(Item("", block.text, (block,)))
    return items + inner_items


def _items_in_subsection(section: Section, has_list: bool) -> list[Item]:
    """A subsection is one criterion if its title says so, or if it is all prose and no remark on a list."""
    if section.is_excluded:
        return []
    is_prose = bool(section.blocks) and not section.listed and not section.children
    is_remark = has_list and section.level == PLAIN_LABEL
    if _TITLE_OF_ONE_CRITERION.match(section.title) or (is_prose and not is_remark):
        return [Item("", f"{section.title}: {section.body}".rstrip(": "), section.all_blocks)]
    return _items_in(section, has_list)


def _is_next_step(scenario: Item, text: str) -> bool:
    """Given, When and Then are often a bullet each. A Given, or a second When, starts the next scenario."""
    step = _STEP.match(text)
    if not step or not _STEP.match(scenario.text) or len(scenario.blocks) >= _MOST_STEPS:
        return False
    keyword = step[1].lower()
    if keyword == "when":
        return not re.search(r"\b(when|then)\b", scenario.text, re.IGNORECASE)
    return keyword != "given"


def _with_own_id(item: Item) -> Item:
    match = _OWN_ID.match(item.text)
    return Item(match[1].replace(" ", "-"), text_after_id(item.text, match.end()), item.blocks) if match else item


def _with_ids(items: list[Item], prefix: str) -> list[Item]:
    """The list's written numbers are what other files cite, so they are kept unless they repeat."""
    numbers = [item.blocks[0].number if len(item.blocks) == 1 else "" for item in items]
    if not all(numbers) or len(set(numbers)) < len(numbers):
        numbers = [str(place) for place in range(1, len(items) + 1)]
    labelled_items = list(map(_with_own_id, items))
    # Where only some items begin with a number, it is part of their text: "1.5 seconds is the limit".
    all_have_ids = all(labelled.id for labelled in labelled_items)
    return [
        labelled if all_have_ids or labelled.id[:1].isalpha() else item._replace(id=prefix + number)
        for item, labelled, number in zip(items, labelled_items, numbers, strict=True)
    ]
