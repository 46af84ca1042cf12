"""Kiro's bugfix.md: the defect as 1.x, the expected behaviour as 2.x, and what must not change as 3.x."""

import re

from autocode.inputs.formats.acceptance import acceptance_sections, numbered_parent, with_own_id
from autocode.inputs.formats.outline import Section
from autocode.inputs.formats.source import Imported, Item, SpecFile


def read(file: SpecFile) -> Imported | None:
    root = file.outline
    found = [(section, item) for section in root.walk() for item in _clauses(section)]
    groups = {item.id.partition(".")[0] for _, item in found}
    is_named = file.name.lower().endswith("bugfix.md")
    is_shaped = groups in ({"1", "2"}, {"1", "2", "3"}) and not any(numbered_parent(section) for section, _ in found)
    if not found or not (is_named or (is_shaped and not any(acceptance_sections(root)))):
        return None
    items = [item for _, item in found if not item.id.startswith("1.")]
    notes = ("The clauses numbered 1.x describe the defect, so they are not criteria.",) if "1" in groups else ()
    return Imported(file.introduction or file.title, items, notes, "bugfix")


def _clauses(section: Section) -> list[Item]:
    items = (with_own_id(Item("", entry.text, (entry,))) for entry in section.entries)
    return [item for item in items if re.fullmatch(r"\d+\.\d+", item.id)]
