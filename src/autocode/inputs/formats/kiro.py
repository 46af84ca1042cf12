"""Kiro's requirements.md: numbered requirements, each with a user story and a list that restarts at 1."""

from autocode.inputs.formats.acceptance import acceptance_sections, number_of, numbered, numbered_parent
from autocode.inputs.formats.outline import BOLD_LABEL, Section
from autocode.inputs.formats.source import Imported, SpecFile


def read(file: SpecFile) -> Imported | None:
    sections = list(acceptance_sections(file.outline)) or _by_shape(file.outline)
    if not any(map(numbered_parent, sections)):
        return None
    return Imported(file.introduction or file.title, numbered(sections, _prefix))


def _by_shape(root: Section) -> list[Section]:
    """In any language: a numbered heading, the story under a bold label, then a title over a numbered list."""
    return [
        child
        for section in root.walk()
        if number_of(section) and section.children and section.children[0].level == BOLD_LABEL
        for child in section.children[1:]
        if any(entry.number for entry in child.entries)
    ]


def _prefix(section: Section) -> str:
    requirement = numbered_parent(section)
    return f"{number_of(requirement)}." if requirement else "AC-"
