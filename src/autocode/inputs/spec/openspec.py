"""OpenSpec: `### Requirement: Name` with a `#### Scenario: Name` for each criterion. Its files have no ids."""

import re
from pathlib import Path

from autocode.inputs import files
from autocode.inputs.ids import ids_from_names
from autocode.inputs.spec.acceptance import acceptance_sections, number_of
from autocode.inputs.spec.markdown import Section
from autocode.inputs.spec.spec_file import Imported, Item, SpecFile
from autocode.model.text import join_truncated

_KEYWORD_AND_NAME = re.compile(r"([^\W\d_]+) ?[:\uff1a]\s*(.*)")


def read(file: SpecFile) -> Imported | None:
    requirements = [section for section in file.outline.walk() if _is_requirement(section)]
    if not requirements:
        return None
    removed_names: list[str] = []
    criteria: list[tuple[Section, Section]] = []
    for requirement in requirements:
        scenarios = _scenarios(requirement)
        if not scenarios and any(acceptance_sections(requirement)):
            return None  # OpenSpec has no acceptance lists, so this is another format
        if _is_under(requirement, "removed"):
            removed_names.append(_name(requirement))
        else:  # a requirement with no scenario is a criterion itself
            criteria += [(requirement, scenario) for scenario in scenarios or [requirement]]
    ids = ids_from_names([(_name(requirement), _name(scenario)) for requirement, scenario in criteria])
    items = [
        Item(item_id, _text(requirement, scenario), scenario.all_blocks)
        for item_id, (requirement, scenario) in zip(ids, criteria, strict=True)
    ]
    note = f"Nothing checks that these REMOVED requirements no longer hold: {join_truncated(removed_names)}."
    return Imported(_proposal(Path(file.name)) or file.title, items, (note,) if removed_names else ())


def _is_requirement(section: Section) -> bool:
    """Known by its keyword, or in another language by its shape: `Word: name` over headings of the same form."""
    match = _KEYWORD_AND_NAME.match(section.title)
    if not match or not section.is_subheading or number_of(section):
        return False
    scenarios = [child for child in section.children if _is_named_as_a_scenario(child)]
    has_the_shape = section.level == 3 and bool(scenarios) and all(scenario.listed for scenario in scenarios)
    return match[1].lower() == "requirement" or (has_the_shape and _is_under(section, "added", "modified", "removed"))


def _scenarios(requirement: Section) -> list[Section]:
    """OpenSpec itself takes every fourth-level heading that has a text. An acceptance list belongs to other formats."""
    return [
        child
        for child in requirement.children
        if _is_named_as_a_scenario(child) or (child.level == 4 and child.body and not child.is_acceptance)
    ]


def _is_named_as_a_scenario(section: Section) -> bool:
    has_a_keyword = not section.is_label and bool(_KEYWORD_AND_NAME.match(section.title))
    return has_a_keyword or section.title.lower().startswith("scenario")


def _is_under(section: Section, *operations: str) -> bool:
    """Whether it lies under a heading such as `## ADDED Requirements`."""
    return any(outer.level == 2 and outer.title.lower().startswith(operations) for outer in section.lineage())


def _name(section: Section) -> str:
    match = _KEYWORD_AND_NAME.match(section.title)
    return match[2] if match else section.title


def _text(requirement: Section, scenario: Section) -> str:
    without_keywords = re.sub(r"\*\*\w+\*\*", "", scenario.body)
    if not _name(scenario) and not re.search(r"\w", without_keywords):
        return ""  # the template's comments are all that it held
    names = dict.fromkeys((_name(requirement), _name(scenario)))
    return f"{': '.join(names)}. {scenario.body}".strip()


def _proposal(spec: Path) -> str:
    """The start of the proposal.md that lies beside a change's specs/ folder."""
    paths = [folder.with_name("proposal.md") for folder in spec.absolute().parents if folder.name == "specs"]
    if not paths or not paths[0].is_file():
        return ""
    proposal = SpecFile(str(paths[0]), files.read(paths[0], "The change's proposal"))
    return proposal.introduction or proposal.title
