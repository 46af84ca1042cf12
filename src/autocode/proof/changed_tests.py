"""Old tests whose expectations changed: which of them the criteria waive, and how the rest are shown to a person."""

import difflib
import io
import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from hashlib import sha256

from autocode import findings
from autocode.model.assessment import ChangedTest, Finding
from autocode.model.change import ChangeSet, Edit
from autocode.model.digest import digest
from autocode.model.runs import TestResult
from autocode.model.text import count, spans
from autocode.proof.results import Result
from autocode.proof.wording import gist, listed
from autocode.source.tests import definition

_MOST_IDS = 10  # in the line to paste; beyond that it names their files
_LONGEST_DIFF = 4000
_RANDOM = re.compile(r"[0-9a-f-]*\d[0-9a-f-]{7,}(\.\d+)?", re.IGNORECASE)
_END_OF_A_PART = r"($|::|/|\.|\[| \[| #| > )"


def waived(lost: Sequence[Result], patterns: Sequence[str]) -> list[Result]:
    """Only `*` is special. A pattern may also name a folder, a file, a class, or a test without its row."""
    if not patterns:
        return []
    waiver = re.compile(f"({'|'.join(map(_as_regex, patterns))}){_END_OF_A_PART}")
    return [result for result in lost if any(map(waiver.match, _spellings(result)))]


def _as_regex(pattern: str) -> str:
    pieces = pattern.strip().removeprefix("./").rstrip("/").split("*")
    return ".*".join(map(re.escape, pieces))


def _spellings(result: Result) -> list[str]:
    """Its id, its file, and its dotted names, as the users of unittest, JUnit and Go write them."""
    if not isinstance(result, TestResult):
        return [result.id]
    module = result.file.removesuffix(".py").replace("/", ".")
    dotted = ".".join([module, *result.name.path])
    rows = ("".join(f"{space}[{part}]" for part in result.name.row) for space in ("", " "))
    return [result.id, result.file, result.id.replace("::", "."), *(dotted + row for row in rows)]


def for_a_person(lost: Sequence[Result], described: Sequence[ChangedTest], change: ChangeSet, auto: bool) -> Finding:
    patterns = [_RANDOM.sub("*", result.id) for result in lost]
    if len(patterns) > _MOST_IDS:
        patterns = sorted({result.file or pattern for result, pattern in zip(lost, patterns, strict=True)})
    entry = findings.CHANGED_TESTS_UNDER_AUTO if auto else findings.CHANGED_TESTS
    finding = entry(
        tests=listed(lost),
        existing_tests=count(len(lost), "existing test"),
        patterns=json.dumps(patterns, ensure_ascii=False),
    )
    return replace(finding, path=lost[0].file or None, line=_line_of(lost[0], change), changed=tuple(described))


def _line_of(result: Result, change: ChangeSet) -> int | None:
    """In the candidate's file: the test's first edited line, or else where its old form failed."""
    file = change.files.get(result.file)
    if file and isinstance(result, TestResult) and (new := definition(result, file.edit.after)):
        return min(file.edit.added_lines.intersection(range(new.line, new.end_line + 1)), default=new.line)
    if result.failure and result.failure.file == result.file:
        return result.failure.line or None
    return None


def describe(lost: Sequence[Result], change: ChangeSet) -> tuple[ChangedTest, ...]:
    """Each with its own diff. If its own code is as it was, it gets the diff of its file and of the support files."""
    support = [file.edit for file in change.test_files.values() if not file.holds_tests]
    edits = {path: file.edit for path, file in change.test_files.items()}
    by_file: dict[Edit | None, tuple[str, str]] = {}
    described = []
    for result in lost:
        edit = edits.get(result.file)
        if edit and isinstance(result, TestResult) and (own := _own_edit(result, edit)):
            diff, content = _diff_and_digest([own])
        else:
            if edit not in by_file:
                others = [other for other in support if other is not edit]
                by_file[edit] = _diff_and_digest([edit, *others] if edit else others)
            diff, content = by_file[edit]
        key = digest([_RANDOM.sub("*", result.id), content])[:32]
        described.append(ChangedTest(result.id, result.file, gist(result, 600), diff, key))
    return tuple(described)


def _own_edit(test: TestResult, edit: Edit) -> Edit | None:
    old, new = definition(test, edit.before), definition(test, edit.after)
    if old is None:
        return None
    before = edit.before[old.start : old.end]
    after = edit.after[new.start : new.end] if new else b""
    if before == after:
        return None
    old_lines, new_lines = _lines(before), _lines(after)
    removed, added = set(range(1, len(old_lines) + 1)), set(range(1, len(new_lines) + 1))
    for at_old, at_new, size in difflib.SequenceMatcher(None, old_lines, new_lines).get_matching_blocks():
        removed -= set(range(at_old + 1, at_old + size + 1))
        added -= set(range(at_new + 1, at_new + size + 1))
    return Edit(edit.path, before, after, frozenset(added), frozenset(removed))


def _diff_and_digest(edits: Sequence[Edit]) -> tuple[str, str]:
    """The diff, cut to a length that a person will read, and a digest of all that it stands for."""
    diff = "\n".join(line for edit in edits for line in _unified_diff(edit))
    if len(diff) > _LONGEST_DIFF:
        diff = f"{diff[:_LONGEST_DIFF]}\n[The rest is in change.diff.]"
    contents = [(edit.path, sha256(edit.before).hexdigest(), sha256(edit.after).hexdigest()) for edit in edits]
    return diff, digest(contents)


def _unified_diff(edit: Edit) -> Iterator[str]:
    """It is made from the lines that are known to differ, since difflib takes too long on a large golden file."""
    if not (edit.added_lines or edit.removed_lines):
        if edit.before != edit.after:
            yield f"{edit.path} has changed. It is binary, or only its line endings differ."
        return
    yield from (f"--- a/{edit.path}", f"+++ b/{edit.path}")
    old, new = _lines(edit.before), _lines(edit.after)
    lines: list[tuple[str, int, int]] = []  # each with the numbers that the two files have reached
    at_old = at_new = 1
    while at_old <= len(old) or at_new <= len(new):
        if at_old <= len(old) and (at_old in edit.removed_lines or at_new > len(new)):
            line = f"-{old[at_old - 1]}"
        else:
            line = f"{'+' if at_new in edit.added_lines or at_old > len(old) else ' '}{new[at_new - 1]}"
        lines.append((line, at_old, at_new))
        at_old, at_new = at_old + (line[0] != "+"), at_new + (line[0] != "-")
    changed = [place for place, (line, _, _) in enumerate(lines) if line[0] != " "]
    for first, last in spans({near for place in changed for near in range(max(0, place - 3), place + 4)}):
        hunk, (_, at_old, at_new) = [line for line, _, _ in lines[first : last + 1]], lines[first]
        of_old, of_new = (sum(line[0] != other for line in hunk) for other in "+-")
        yield from (f"@@ -{at_old},{of_old} +{at_new},{of_new} @@", *hunk)


def _lines(content: bytes) -> list[str]:
    return [line.decode(errors="replace").rstrip("\r\n") for line in io.BytesIO(content)]
