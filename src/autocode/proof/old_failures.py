"""Tells whether a test fails as it did on the base: at the same place, and with the same message.

Only what differs between two runs of one tree is noise, apart from what comes from our own checkouts.
"""

import glob
import re
from difflib import SequenceMatcher
from fnmatch import fnmatchcase

from autocode.model.change import ChangeSet
from autocode.model.runs import COVERAGE_THRESHOLD, Failure
from autocode.proof.results import OUR_PATH, ExitStatus, Result, Results, by_file, by_stem, same_way
from autocode.proof.runs import RunLog, alone

# Every run of one tree may agree on these, though they say nothing: our own folders, and the line numbers in a trace.
_INCIDENTAL = re.compile(
    rf"{OUR_PATH.pattern}|(?<=\w)\.[a-z]{{1,5}}(:\d+)+(?![\w/])|(?<=\.py\", line )\d+| at 0x[0-9a-f]+"
)
_DURATION = re.compile(r"\b\d[\d.]* ?m?s\b")
_TOKEN = re.compile(r"[\w.:+-]+|.", re.DOTALL)
_MAY_BE_CUT = 600  # characters; noise moves the place at which a message this long was cut
_NEAR_THE_CUT = 60


def fails_as_before(log: RunLog, result: Result, now: Results, first: Result | None, afresh: Result) -> bool:
    """`result` is one of `now`, and the other two are its counterparts in two runs of the base."""
    if not same_way(result, afresh) or _takes_the_place_of_another_row(result, first, afresh):
        return False
    if result.failure is None or afresh.failure is None or result.failure.kind == COVERAGE_THRESHOLD:
        return True
    if not _at_the_same_place(afresh.failure, result.failure, log.change):
        return False
    if _differs_only_by_noise(result, afresh, first or afresh):
        return True
    repeat = Results(log.require(alone(now.run.spec, 2, now.failing)))
    return _differs_only_by_noise(
        afresh, result, repeat.matching([result], now, (by_stem, by_file))[result.id] or result
    )


def _takes_the_place_of_another_row(result: Result, first: Result | None, afresh: Result) -> bool:
    is_steady = first is not None and first.id == afresh.id and not OUR_PATH.search(afresh.id)
    return is_steady and result.file == afresh.file and result.id != afresh.id and afresh.outcome != "broken"


def _at_the_same_place(before: Failure, now: Failure, change: ChangeSet) -> bool:
    """A line that the change does not touch keeps its number among the untouched lines, and an edit has one number."""
    file = change.files.get(before.file)
    if file is None:
        return (before.file, before.line) == (now.file, now.line)
    if file.is_deleted:
        return True  # it has moved, so only the message can tell
    old = before.line - sum(line <= before.line for line in file.edit.removed_lines)
    new = now.line - sum(line <= now.line for line in file.edit.added_lines)
    return (before.file, old) == (now.file, new) or _source(file.edit.before, before) == _source(file.edit.after, now)


def _source(content: bytes, failure: Failure) -> list[bytes]:
    """The line that failed with the one above it, for code that has moved within its file."""
    return [row.strip() for row in content.split(b"\n")[max(failure.line - 2, 0) : failure.line]]


def _differs_only_by_noise(result: Result, one: Result, other: Result) -> bool:
    """Whether `result` has the message that `one` and `other` share, which are from two runs of one tree."""
    is_cut = one.failure is not None and len(one.failure.message) >= _MAY_BE_CUT
    end_of_sample = max(len(_message(one)) - _NEAR_THE_CUT, 0) if is_cut else None
    tokens, others = (_TOKEN.findall(_message(sample)[:end_of_sample]) for sample in (one, other))
    pattern = ""
    for edit, start, end, _, _ in SequenceMatcher(None, tokens, others, autojunk=False).get_opcodes():
        pattern += glob.escape("".join(tokens[start:end])) if edit == "equal" else "*"
    return fnmatchcase(_message(result), pattern + ("*" if is_cut else ""))


def _message(result: Result) -> str:
    """That of an exit status is the end of a log, which often says how long the run took."""
    message = _INCIDENTAL.sub("", result.failure.message) if result.failure else ""
    return _DURATION.sub("", message) if isinstance(result, ExitStatus) else message
