"""Criteria in the files that people already keep. Nothing in their text is run, and a tick earns nothing.

A format is one module and one row of `FORMATS`. Its reader returns None for a file of another format.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace

from autocode.inputs.formats import backlog, gherkin, issue, kiro, kiro_bugfix, openspec, ralph, speckit
from autocode.inputs.formats.source import Imported, Item, SpecFile, within_limits
from autocode.inputs.ids import words
from autocode.model.text import join_truncated, one_line

# The more particular a format's shape, the earlier it is tried.
FORMATS: dict[str, Callable[[SpecFile], Imported | None]] = {
    "ralph": ralph.read,
    "gherkin": gherkin.read,
    "backlog": backlog.read,
    "openspec": openspec.read,
    "speckit": speckit.read,
    "kiro-bugfix": kiro_bugfix.read,
    "kiro": kiro.read,
    "issue": issue.read,
}

_UNDECIDED = re.compile(r"\[NEEDS CLARIFICATION", re.IGNORECASE)
_BLANK = re.compile(r"(?<![\w\]`])\[[^\W\d](?:[^\[\]]|\[\w*\]){0,300}\](?![(\[`])|\{\{[^{}]{1,100}\}\}")


def import_criteria(file: SpecFile) -> Imported | None:
    """None for a file of no known format. The notes name all that looks like a criterion and was not taken as one."""
    for name, read in FORMATS.items():
        if found := read(file):
            filled, unfilled = [], []
            for item in within_limits(found.items, file.name):
                if _is_unfilled(item.text):
                    unfilled.append(item.id)
                else:
                    filled.append(item)
            notes = [*found.notes]
            if unfilled:
                notes.append(f"Left out as placeholders or as undecided: {join_truncated(unfilled, 20)}.")
            if name != "gherkin" and (unread := list(_unread_lists(file, found.items))):
                notes.append(f"These lists were not read as criteria: {join_truncated(unread, 20)}.")
            return replace(found, items=filled, notes=(*notes,))
    return None


def with_distinct_ids(items: list[Item]) -> list[Item]:
    """A repeated id gets a suffix, so that a test of the first criterion earns nothing for the second."""
    uses: Counter[tuple[str, ...]] = Counter()
    distinct = []
    for item in items:
        name, key = item.id, words(item.id)
        while uses[words(name)]:
            uses[key] += 1
            name = f"{item.id}-no-{uses[key]}"
        uses[words(name)] = 1
        distinct.append(item._replace(id=name))
    return distinct


def _is_unfilled(text: str) -> bool:
    """Brackets alone do not make a placeholder: "shows [REDACTED] for a key" is a criterion."""
    blanks = _BLANK.findall(text)
    is_mostly_blank = 2 * sum(map(len, blanks)) >= len(text.replace("*", ""))
    is_template = is_mostly_blank and (len(blanks) > 1 or " " in "".join(blanks) or blanks == [text])
    return is_template or bool(_UNDECIDED.search(text)) or not re.search(r"\w", text)


def _unread_lists(file: SpecFile, items: list[Item]) -> Iterator[str]:
    taken = {entry for item in items for entry in item.entries}
    unread: Counter[str] = Counter()
    for section in file.outline.walk():
        heading = next(each for each in section.lineage() if each.level <= 6)
        left = [entry for entry in section.listed if entry not in taken and taken.isdisjoint(entry.nested)]
        unread[one_line(heading.title, 40) or "the top of the file"] += len(left)
    return (f"{title} ({number})" for title, number in unread.items() if number)
