"""Reads a spec: one in our own form, or one in a format that people already keep their criteria in.

In another tool's format, nothing is run as a command and a ticked box counts for nothing: a criterion's check is the
tests that name its id. A new format is one reader and one row of `FORMATS`.
"""

import os
import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from autocode.inputs import files, ids
from autocode.inputs.spec import acceptance, gherkin, kiro, native, openspec, ralph, speckit
from autocode.inputs.spec.spec_file import NAMED_TESTS, Imported, Item, SpecFile, within_limits
from autocode.model.conditions import Condition, Plan
from autocode.model.errors import Refused
from autocode.model.text import join_truncated, one_line, strip_controls

# A reader returns None for a file of another format. The more particular a format's shape, the earlier it is tried.
FORMATS: dict[str, Callable[[SpecFile], Imported | None]] = {
    "ralph": ralph.read,
    "gherkin": gherkin.read,
    "backlog": acceptance.read_backlog_task,
    "openspec": openspec.read,
    "speckit": speckit.read,
    "kiro-bugfix": kiro.read_bugfix,
    "kiro": kiro.read_requirements,
    "issue": acceptance.read_issue,
}

_IN_A_FOLDER = ("spec.md", "requirements.md", "bugfix.md", "prd.json", "specs/**/spec.md")
_UNDECIDED = re.compile(r"\[NEEDS CLARIFICATION", re.IGNORECASE)
_PLACEHOLDER = re.compile(r"(?<![\w\]`])\[[^\W\d](?:[^\[\]]|\[\w*\]){0,300}\](?![(\[`])|\{\{[^{}]{1,100}\}\}")


def load_spec(path: Path, flag: str, select: Sequence[str] = (), search_path: str | None = None) -> Plan:
    """`path` may be a feature's or a change's folder. `search_path` is the PATH that checks get."""
    paths = spec_files(path, flag)
    if len(paths) == 1:
        return read_spec(files.read(paths[0], flag), str(paths[0]), select, search_path)
    files.DOCUMENT.check(sum(part.stat().st_size for part in paths if part.exists()), path)
    whole = _import_together([SpecFile(str(part), files.read(part, flag)) for part in paths])
    return _selected(_as_plan(whole, str(path)), select, str(path))


def read_spec(text: str, name: str, select: Sequence[str] = (), search_path: str | None = None) -> Plan:
    file = SpecFile(name, text)
    own_headings = set() if name.lower().endswith(".feature") else native.headings_in(file)
    imported = None if native.CONDITIONS in own_headings else _import(file)
    if imported:
        plan = _as_plan(imported, name)
    elif file.is_json or own_headings:
        plan = native.read(file, search_path)
    else:
        raise Refused(
            f"{name} has no acceptance criteria in a format that autocode knows. List them under an"
            " `## Acceptance criteria` heading, or pass --auto to verify the change by its tests."
        )
    return _selected(plan, select, name)


def spec_files(path: Path, flag: str) -> list[Path]:
    """Only the folder of an OpenSpec change, which has a proposal.md, may hold several."""
    if not path.is_dir():
        return [path]
    for pattern in _IN_A_FOLDER:
        paths = sorted(path.glob(pattern))
        if len(paths) == 1 or (paths and (path / "proposal.md").is_file()):
            return paths
    raise Refused(f"{flag}: the folder {path} holds no spec, or more than one. Name the file.")


def _import(file: SpecFile) -> Imported | None:
    """None for a file of no known format. The notes name all that looks like a criterion and was not taken as one."""
    for read in FORMATS.values():
        if imported := read(file):
            break
    else:
        return None
    filled, unfilled_ids = [], []
    for item in within_limits(imported.items, file.name):
        if _is_unfilled(item.text):
            unfilled_ids.append(item.id)
        else:
            filled.append(item)
    notes = list(imported.notes)
    if unfilled_ids:
        notes.append(f"Left out as placeholders or as undecided: {join_truncated(unfilled_ids, 20)}.")
    if read is not gherkin.read and (unread := _unread_lists(file, imported.items)):
        notes.append(f"These lists were not read as criteria: {join_truncated(unread, 20)}.")
    return replace(imported, items=filled, notes=tuple(notes))


def _import_together(parts: Sequence[SpecFile]) -> Imported:
    goal = ""
    items: list[Item] = []
    notes: list[str] = []
    for file in parts:
        if part := _import(file):
            goal = goal or part.goal
            items += part.items
            notes += part.notes
        else:
            notes.append(f"{file.name} holds no criteria.")
    return Imported(goal, items, tuple(notes))


def _is_unfilled(text: str) -> bool:
    """Brackets alone do not make a placeholder: "shows [REDACTED] for a key" is a criterion."""
    if _UNDECIDED.search(text) or not re.search(r"\w", text):
        return True
    if any(" " in cell and _PLACEHOLDER.fullmatch(cell) for cell in text.split(" | ")):
        return True
    placeholders = _PLACEHOLDER.findall(text)
    bracketed = "".join(placeholders)
    is_mostly_bracketed = 2 * len(bracketed) >= len(text.replace("*", ""))
    return is_mostly_bracketed and (len(placeholders) > 1 or " " in bracketed or bracketed == text)


def _unread_lists(file: SpecFile, items: list[Item]) -> list[str]:
    """Each heading that has list items or table rows which became no criterion, with their number."""
    taken = {block for item in items for block in item.blocks}
    unread: Counter[str] = Counter()
    for section in file.outline.walk():
        heading = next(outer for outer in section.lineage() if not outer.is_label)
        left_over = [block for block in section.listed if block not in taken and taken.isdisjoint(block.nested)]
        unread[one_line(heading.title, 40) or "the top of the file"] += len(left_over)
    return [f"{title} ({number})" for title, number in unread.items() if number]


def _as_plan(imported: Imported, name: str) -> Plan:
    if not imported.items:
        cause = f" {imported.notes[0]}" if imported.notes else ""
        raise Refused(f"{name} has no criteria to verify.{cause} Fill it in, or pass --auto.")
    distinct_ids = ids.made_distinct(item.id for item in imported.items)
    conditions = tuple(
        Condition(strip_controls(item_id), strip_controls(item.text), NAMED_TESTS, named_by_tests=True)
        for item_id, item in zip(distinct_ids, imported.items, strict=True)
    )
    notes = tuple(strip_controls(f"{os.path.basename(name)}: {note}") for note in imported.notes)
    return Plan(strip_controls(imported.goal), conditions, imported.proof_kind, notes=notes)


def _selected(plan: Plan, select: Sequence[str], name: str) -> Plan:
    all_ids = [condition.id for condition in plan.conditions]
    picked = set() if select else set(all_ids)
    for pattern in select:
        matching = ids.picked_by(pattern, all_ids)
        if not matching:
            known = join_truncated([one_line(known_id, 60) for known_id in all_ids], 10) or "none"
            raise Refused(
                f"--select {one_line(pattern)} matches none of the criteria in {name}. Their ids are: {known}."
            )
        picked.update(matching)
    if len(picked) > files.MAX_CONDITIONS:
        raise Refused(f"{name} has more than {files.MAX_CONDITIONS} criteria. Pick some with --select.")
    left_out = [one_line(condition.id, 40) for condition in plan.conditions if condition.id not in picked]
    if not left_out:
        return plan
    note = f"--select left out {len(left_out)} of {len(all_ids)} criteria: {join_truncated(left_out, 10)}."
    conditions = tuple(condition for condition in plan.conditions if condition.id in picked)
    return replace(plan, conditions=conditions, notes=(note, *plan.notes))
