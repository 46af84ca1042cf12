"""OpenSpec: `### Requirement: Name` with a `#### Scenario: Name` for each criterion. Its files have no ids."""

import re
from pathlib import Path

from autocode.inputs import files
from autocode.inputs.formats.acceptance import acceptance_sections, number_of
from autocode.inputs.formats.names import ids_from_names
from autocode.inputs.formats.outline import BOLD_LABEL, Section
from autocode.inputs.formats.source import Imported, Item, SpecFile
from autocode.model.text import join_truncated

_NAMED = re.compile(r"([^\W\d_]+) ?[:\uff1a]\s*(.*)")


def read(file: SpecFile) -> Imported | None:
    requirements = [section for section in file.outline.walk() if _is_requirement(section)]
    if not requirements or any(any(acceptance_sections(each)) and not _scenarios(each) for each in requirements):
        return None
    removed = [each for each in requirements if _is_under(each, "removed")]
    kept = [each for each in requirements if not _is_under(each, "removed")]
    # A requirement with no scenario is a criterion itself.
    pairs = [(each, one) for each in kept for one in _scenarios(each) or [each]]
    ids = ids_from_names([(_name(requirement), _name(scenario)) for requirement, scenario in pairs])
    items = [Item(id, _text(*pair), pair[1].all_entries) for id, pair in zip(ids, pairs, strict=True)]
    names = join_truncated([_name(each) for each in removed])
    notes = (f"Nothing checks that these REMOVED requirements no longer hold: {names}.",) if removed else ()
    return Imported(_proposal(Path(file.name)) or file.title, items, notes)


def _is_requirement(section: Section) -> bool:
    """By its keyword, or in another language by its shape: `Word: name` over headings of the same form."""
    found = _NAMED.match(section.title)
    if not found or not 1 < section.level < BOLD_LABEL or number_of(section):
        return False
    scenarios = _scenarios(section)
    is_shaped = section.level == 3 and bool(scenarios) and all(each.listed for each in scenarios)
    return found[1].lower() == "requirement" or (is_shaped and _is_under(section, "added", "modified", "removed"))


def _scenarios(requirement: Section) -> list[Section]:
    return [
        each
        for each in requirement.children
        if each.title.lower().startswith("scenario") or (each.level < BOLD_LABEL and _NAMED.match(each.title))
    ]


def _is_under(section: Section, *operations: str) -> bool:
    return any(each.level == 2 and each.title.lower().startswith(operations) for each in section.lineage())


def _name(section: Section) -> str:
    found = _NAMED.match(section.title)
    return found[2] if found else section.title


def _text(requirement: Section, scenario: Section) -> str:
    if not _name(scenario) and not re.search(r"\w", re.sub(r"\*\*\w+\*\*", "", scenario.body)):
        return ""  # the template's comments are all that it held
    names = dict.fromkeys((_name(requirement), _name(scenario)))
    return f"{': '.join(names)}. {scenario.body}".strip()


def _proposal(spec: Path) -> str:
    """The start of the proposal.md that lies beside a change's specs/ folder."""
    folder = next((each.parent for each in spec.absolute().parents if each.name == "specs"), None)
    if folder is None or not (folder / "proposal.md").is_file():
        return ""
    proposal = SpecFile(str(folder / "proposal.md"), files.read(folder / "proposal.md", "The change's proposal"))
    return proposal.introduction or proposal.title
