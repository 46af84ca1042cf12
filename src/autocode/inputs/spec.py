"""Specs: our own form in Markdown or JSON, and the formats that people already keep."""

import os
import re
from collections.abc import Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from pathlib import Path

from pydantic import Field

from autocode.inputs import documents, files, limits, shell, spec_markdown
from autocode.inputs.criteria import Interactive
from autocode.inputs.documents import Strict, Text
from autocode.inputs.formats import import_criteria, with_distinct_ids
from autocode.inputs.formats.source import Imported, SpecFile
from autocode.inputs.hints import check_in
from autocode.inputs.ids import words
from autocode.model.conditions import Condition, Plan
from autocode.model.errors import Refused
from autocode.model.text import join_truncated, one_line, strip_controls

NAMED_TESTS = "The tests that name its id"  # the hint of an imported criterion, also after `autocode import`

_IN_A_FOLDER = ("spec.md", "requirements.md", "bugfix.md", "prd.json", "specs/**/spec.md")
_HOW_TO_WRITE = "List them under an `## Acceptance criteria` heading, or pass --auto to verify the change by its tests."


class SpecCondition(Strict):
    id: Text
    description: Text
    verify_hint: Text = Field(alias="verifyHint")
    interactive: Interactive | None = None


class Spec(Strict, extra="ignore"):  # specs carry sections that are none of our business, such as non-goals
    goal: Text
    conditions: list[SpecCondition] = Field(alias="completionConditions")


def load_spec(path: Path, flag: str, select: Sequence[str] = (), search_path: str | None = None) -> Plan:
    """`path` may be a feature's or a change's folder. `search_path` is the PATH that checks get."""
    found = [path]
    if path.is_dir():
        found = next((each for pattern in _IN_A_FOLDER if (each := sorted(path.glob(pattern)))), [])
        if not found or (len(found) > 1 and not (path / "proposal.md").is_file()):
            raise Refused(f"{flag}: the folder {path} does not hold exactly one spec. Name the file.")
    if len(found) > 1:
        files.DOCUMENT.check(sum(file.stat().st_size for file in found if file.exists()), path)
    spec_files = [SpecFile(str(each), files.read(each, flag)) for each in found]
    if len(spec_files) == 1:
        return read_spec(spec_files[0].saved, spec_files[0].name, select, search_path)
    parts = [import_criteria(file) or Imported("", [], (f"{file.name} holds no criteria.",)) for file in spec_files]
    whole = Imported(
        next((part.goal for part in parts if part.goal), ""),
        [item for part in parts for item in part.items],
        tuple(note for part in parts for note in part.notes),
    )
    return _selected(_from_imported(whole, str(path)), select, str(path))


def read_spec(text: str, name: str, select: Sequence[str] = (), search_path: str | None = None) -> Plan:
    file = SpecFile(name, text)
    is_gherkin = name.lower().endswith(".feature")
    headings = set() if is_gherkin else {spec_markdown.heading_words(each.title) for each in file.outline.walk()}
    if "completion conditions" not in headings and (imported := import_criteria(file)):
        return _selected(_from_imported(imported, name), select, name)
    if not (file.is_json or headings & {"goal", "completion conditions"}):
        raise Refused(f"{name} has no acceptance criteria in a format that is known. {_HOW_TO_WRITE}")
    document = file.json if file.is_json else spec_markdown.as_document(text, name)
    spec = documents.validate(Spec, document, name, "completionConditions")
    documents.refuse_duplicates((row.id for row in spec.conditions), name)
    conditions = tuple(_condition(row, name, search_path) for row in spec.conditions)
    return _selected(Plan(spec.goal, conditions, "feature"), select, name)


def _condition(row: SpecCondition, name: str, search_path: str | None) -> Condition:
    limits.refuse_past(limits.MAX_TEXT, len(row.verify_hint), "characters in one hint", name)
    command = check_in(row.verify_hint, search_path)
    if command and (error := shell.validation_error(command, search_path)):
        raise Refused(f"{name}: the Verify hint of {one_line(row.id)} {error}")
    probe = row.interactive.probe() if row.interactive else None
    named = row.verify_hint == NAMED_TESTS
    return Condition(row.id, row.description, row.verify_hint, command, probe=probe, named_by_tests=named)


def _from_imported(imported: Imported, name: str) -> Plan:
    if not imported.items:
        raise Refused(
            " ".join((f"{name} has no criteria to verify.", *imported.notes[:1], "Fill it in, or pass --auto."))
        )
    conditions = tuple(
        Condition(strip_controls(item.id), strip_controls(item.text), NAMED_TESTS, named_by_tests=True)
        for item in with_distinct_ids(imported.items)
    )
    notes = tuple(strip_controls(f"{os.path.basename(name)}: {note}") for note in imported.notes)
    return Plan(strip_controls(imported.goal), conditions, imported.proof_kind, notes=notes)


def _selected(plan: Plan, select: Sequence[str], name: str) -> Plan:
    ids = [condition.id for condition in plan.conditions]
    picked = {each for pattern in select for each in _picked_by(pattern, ids, name)} if select else set(ids)
    if len(picked) > limits.MAX_CONDITIONS:
        raise Refused(f"{name} has more than {limits.MAX_CONDITIONS} criteria. Pick some with --select.")
    if len(picked) == len(ids):
        return plan
    left_out = [one_line(each, 40) for each in ids if each not in picked]
    note = f"--select left out {len(left_out)} of {len(ids)} criteria: {join_truncated(left_out, 10)}."
    conditions = tuple(condition for condition in plan.conditions if condition.id in picked)
    return replace(plan, conditions=conditions, notes=(note, *plan.notes))


def _picked_by(pattern: str, ids: list[str], name: str) -> list[str]:
    """An id in any spelling; else all of a group, as `US1` stands for `US1.1` and `US1.2`; or a pattern with `*`."""
    if "*" in pattern:
        only_stars = re.sub(r"[?[]", r"[\g<0>]", pattern.casefold())
        picked = [each for each in ids if fnmatchcase(each.casefold(), only_stars)]
    elif pattern in ids:
        picked = [pattern]
    else:
        key = words(pattern) or ("",)
        picked = [each for each in ids if words(each) == key] or [
            each for each in ids if words(each)[: len(key)] == key
        ]
    if not picked:
        known = join_truncated([one_line(each, 60) for each in ids], 10) or "none"
        raise Refused(f"--select {one_line(pattern)} matches none of the criteria in {name}. Their ids are: {known}.")
    return picked
