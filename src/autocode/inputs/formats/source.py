"""What a format's reader gets, and what it gives back."""

import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from autocode.inputs import documents, limits
from autocode.inputs.formats.outline import Entry, Section, outline
from autocode.inputs.markdown import BlockParser
from autocode.model.conditions import ProofKind
from autocode.model.text import strip_controls


@dataclass(frozen=True)
class SpecFile:
    name: str
    saved: str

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
        return outline("" if self.is_json else self.text, BlockParser(self.name, tables=True))

    @property
    def title(self) -> str:
        """The top heading; else the first paragraph under any heading; else the file's name."""
        sections = self.outline.children
        if sections and sections[0].level == 1 and sections[0].title:
            return sections[0].title
        return self.introduction or Path(self.name).stem

    @property
    def introduction(self) -> str:
        sections = [each for each in self.outline.walk() if each.level > 1 and each.entries]
        first = next((each.entries[0] for each in sections if each.level <= 6), None)
        return first.text if first and first.kind == "paragraph" else ""


class Item(NamedTuple):
    """One criterion."""

    id: str
    text: str
    entries: tuple[Entry, ...] = ()  # what it was read from, so that the lists that were not read can be named


def within_limits(items: Iterable[Item], name: str) -> list[Item]:
    """Takes them one at a time, so that text which is repeated in each cannot pile up."""
    taken, size = [], 0
    for item in items:
        size += (own := len(item.id) + len(item.text))
        limits.refuse_past(limits.MAX_TEXT, own, "characters in one criterion", name)
        limits.refuse_past(limits.MAX_TEXT_IN_ALL, size, "characters in all criteria", name)
        taken.append(item)
    return taken


@dataclass(frozen=True)
class Imported:
    goal: str
    items: list[Item]
    notes: tuple[str, ...] = ()
    proof_kind: ProofKind = "feature"
