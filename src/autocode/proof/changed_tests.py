"""Decides about old tests whose expectations changed: waived by the criteria, reported, reviewed, or a person's."""

import difflib
import json
import re
from collections.abc import Sequence
from dataclasses import replace
from hashlib import sha256

from autocode.model.change import ChangeSet
from autocode.model.edits import Edit
from autocode.model.findings import ChangedTest, Finding, needs_approval
from autocode.model.job import digest
from autocode.model.runs import TestResult
from autocode.model.text import count
from autocode.proof.messages import first_line, listing
from autocode.source import tests as test_source

_MOST_IDS = 10
_LONGEST_DIFF = 4000
_MOST_LINES_COMPARED = 2000  # difflib is quadratic
_RANDOM = re.compile(r"[0-9a-f-]*\d[0-9a-f-]{7,}(\.\d+)?", re.IGNORECASE)


def waived(tests: Sequence[TestResult], patterns: Sequence[str]) -> list[TestResult]:
    """Only `*` is special. A pattern may also name a folder, a file, a class, or a test without its row."""
    bodies = (".*".join(map(re.escape, each.strip().removeprefix("./").rstrip("/").split("*"))) for each in patterns)
    listed = re.compile(rf"({'|'.join(bodies)})($|::|/|\.|\[| \[| #| > )")
    return [test for test in tests if patterns and any(map(listed.match, (test.id, test.file, _dotted(test))))]


def _dotted(test: TestResult) -> str:
    file, _, rest = test.id.partition("::")
    return f"{file.removesuffix('.py').replace('/', '.')}.{rest.replace('::', '.')}"


def ask(tests: Sequence[TestResult], described: Sequence[ChangedTest], change: ChangeSet, is_auto: bool) -> Finding:
    ids = [_RANDOM.sub("*", test.id) for test in tests]
    names = ids if len(ids) <= _MOST_IDS else sorted({test.file or name for test, name in zip(tests, ids, strict=True)})
    paste = (
        "pass --changed-tests report"
        if is_auto
        else f'add "changed_tests": {json.dumps(names, ensure_ascii=False)} to the criteria'
    )
    finding = needs_approval(
        "changed-tests",
        f"This change breaks {count(len(tests), 'existing test')}, which it also edits, deletes or skips:"
        + listing(tests),
        "Restore the old behaviour and these tests, unless the task calls for the change.",
        f"If these changes are intended, run `autocode approve`, or {paste}.",
    )
    return replace(finding.at(tests[0].file, _line_of(tests[0], change)), changed=tuple(described))


def _line_of(test: TestResult, change: ChangeSet) -> int | None:
    """In the candidate's file: the test's first edited line, or else where its old form failed."""
    file = change.files.get(test.file)
    new = test_source.definition(test, file.edit.after) if file else None
    if file and new:
        return min(file.edit.added_lines.intersection(range(new.line, new.end_line + 1)), default=new.line)
    return test.failure.line or None if test.failure and test.failure.file == test.file else None


def describe(tests: Sequence[TestResult], change: ChangeSet) -> tuple[ChangedTest, ...]:
    edits = {path: file.edit for path, file in change.test_files.items()}
    support = [file.edit for file in change.test_files.values() if not file.holds_tests]
    shared = {"": _shown(support)}  # for a test whose own file is as it was
    described = []
    for test in tests:
        edit = edits.get(test.file)
        own = _own_edit(test, edit) if edit else None
        if own is None and edit and edit.path not in shared:
            shared[edit.path] = _shown([edit, *(each for each in support if each is not edit)])
        diff, key = _shown([own]) if own else shared[edit.path if edit else ""]
        name = digest([_RANDOM.sub("*", test.id), key])[:32]
        described.append(ChangedTest(test.id, test.file, first_line(test, 600), diff, name))
    return tuple(described)


def _own_edit(test: TestResult, edit: Edit) -> Edit | None:
    old, new = (test_source.definition(test, source) for source in (edit.before, edit.after))
    before = edit.before[old.start : old.end] if old else b""
    after = edit.after[new.start : new.end] if new else b""
    return Edit(edit.path, before, after) if old and before != after else None


def _shown(edits: Sequence[Edit]) -> tuple[str, str]:
    """The diff, cut to a length that a person will read, and a digest of all that it stands for."""
    lines: list[str] = []
    for edit in edits:
        old, new = (
            text.decode(errors="replace").splitlines()[:_MOST_LINES_COMPARED] for text in (edit.before, edit.after)
        )
        lines += difflib.unified_diff(old, new, f"a/{edit.path}", f"b/{edit.path}", lineterm="")
    diff = "\n".join(lines)
    key = digest([(edit.path, sha256(edit.before).hexdigest(), sha256(edit.after).hexdigest()) for edit in edits])
    return diff if len(diff) <= _LONGEST_DIFF else f"{diff[:_LONGEST_DIFF]}\n[The rest is in change.diff.]", key
