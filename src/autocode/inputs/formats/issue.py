"""An issue or a pull request's description: the items under its acceptance heading, or those labelled `AC-1`."""

from autocode.inputs.formats.acceptance import acceptance_sections, numbered, with_own_id
from autocode.inputs.formats.source import Imported, Item, SpecFile


def read(file: SpecFile) -> Imported | None:
    items = numbered(list(acceptance_sections(file.outline)), lambda _: "AC-")
    if not items:
        entries = (with_own_id(Item("", entry.text, (entry,))) for entry in file.outline.all_entries)
        items = [item for item in entries if item.id.upper().startswith("AC")]
    return Imported(file.title, items) if items else None
