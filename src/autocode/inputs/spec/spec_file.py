"""A spec file as a format's reader gets it, and the criteria that the reader gives back."""

import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from autocode.inputs import documents
from autocode.inputs.files import MAX_TEXT, MAX_TEXT_IN_ALL, refuse_past
from autocode.inputs.spec.markdown import Block, BoundedParser, Section, outline
from autocode.model.conditions import ProofKind
from autocode.model.text import strip_controls

NAMED_TESTS = "The tests that name its id"  # the hint of an imported criterion, also after `autocode import`


@dataclass(frozen=True)
class SpecFile:
    name: str
    saved: str  # the text, exactly as the file has it

    @cached_property
    def text(self) -> str:
        """Without the colour codes of a terminal that it was pasted from, and with one spelling for each accent."""
        return unicodedata.normalize("NFC", strip_controls(self.saved))

    @property
    def is_json(self) -> bool:
        return self.name.lower().endswith(".json") or self.saved.lstrip().startswith("{")

    @cached_property
    def json(self) -> Any:
        return documents.parse(self.saved, self.name) if self.is_json else None

    @cached_property
    def outline(self) -> Section:
        return outline("" if self.is_json else self.text, BoundedParser(self.name, tables=True))

    @property
    def title(self) -> str:
        """The top heading. Without one, the introduction or the file's name stands in."""
        sections = self.outline.children
        if sections and sections[0].level == 1 and sections[0].title:
            return sections[0].title
        return self.introduction or Path(self.name).stem

    @property
    def introduction(self) -> str:
        """The first text under a subheading, if that is a paragraph."""
        for section in self.outline.walk():
            if section.is_subheading and section.blocks:
                first = section.blocks[0]
                return first.text if first.kind == "paragraph" else ""
        return ""


class Item(NamedTuple):
    """One criterion, as it was read."""

    id: str
    text: str
    blocks: tuple[Block, ...] = ()  # what it was read from, so that the lists that were not read can be named


def within_limits(items: Iterable[Item], name: str) -> list[Item]:
    """Takes the items one at a time, so that text which is repeated in each cannot pile up."""
    taken, total_size = [], 0
    for item in items:
        size = len(item.id) + len(item.text)
        total_size += size
        refuse_past(MAX_TEXT, size, "characters in one criterion", name)
        refuse_past(MAX_TEXT_IN_ALL, total_size, "characters in all criteria", name)
        taken.append(item)
    return taken


@dataclass(frozen=True)
class Imported:
    goal: str
    items: list[Item]
    notes: tuple[str, ...] = ()
    proof_kind: ProofKind = "feature"
