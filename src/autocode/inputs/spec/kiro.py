"""Kiro's two files: requirements.md for a feature, and bugfix.md for a fix."""

import re

from autocode.inputs.spec.acceptance import (
    acceptance_sections,
    number_of,
    numbered_items,
    numbered_parent,
    with_own_ids,
)
from autocode.inputs.spec.markdown import BOLD_LABEL, Section
from autocode.inputs.spec.spec_file import Imported, Item, SpecFile


def read_requirements(file: SpecFile) -> Imported | None:
    """Numbered requirements, each with a user story and a list that restarts at 1."""
    sections = list(acceptance_sections(file.outline)) or _sections_by_shape(file.outline)
    if not any(map(numbered_parent, sections)):
        return None
    return Imported(file.introduction or file.title, numbered_items(sections, _prefix))


def _sections_by_shape(root: Section) -> list[Section]:
    """In any language: a numbered heading, the story under a bold label, then a title over a numbered list."""
    sections = []
    for requirement in filter(number_of, root.walk()):
        if requirement.children and requirement.children[0].level == BOLD_LABEL:
            sections += [child for child in requirement.children[1:] if any(block.number for block in child.blocks)]
    return sections


def _prefix(section: Section) -> str:
    requirement = numbered_parent(section)
    return f"{number_of(requirement)}." if requirement else "AC-"


def read_bugfix(file: SpecFile) -> Imported | None:
    """The defect as 1.x, the expected behaviour as 2.x, and what must not change as 3.x."""
    sections = [section for section in file.outline.walk() if _clauses(section)]
    clauses = [clause for section in sections for clause in _clauses(section)]
    if not clauses:
        return None
    groups = {clause.id.partition(".")[0] for clause in clauses}
    has_the_shape = (
        groups in ({"1", "2"}, {"1", "2", "3"})
        and not any(map(numbered_parent, sections))
        and not any(acceptance_sections(file.outline))
    )
    if not (has_the_shape or file.name.lower().endswith("bugfix.md")):
        return None
    items = [clause for clause in clauses if not clause.id.startswith("1.")]
    notes = ("The clauses numbered 1.x describe the defect, so they are not criteria.",) if "1" in groups else ()
    return Imported(file.introduction or file.title, items, notes, "bugfix")


def _clauses(section: Section) -> list[Item]:
    return [item for item in with_own_ids(section.blocks) if re.fullmatch(r"\d+\.\d+", item.id)]
