"""Which changed lines the tests ran, and whether a change holds any code at all."""

from collections.abc import Iterable, Mapping

from autocode import findings
from autocode.model.assessment import Finding
from autocode.model.change import ChangeSet, Edit
from autocode.model.paths import is_prose
from autocode.model.runs import LineCoverage, Run
from autocode.model.text import join_truncated, ranges
from autocode.source import language_of, parse

Coverage = Mapping[str, LineCoverage]  # by path


def changed_lines(change: ChangeSet, runs: Iterable[Run]) -> dict[str, LineCoverage]:
    reports = [run.report.coverage for run in runs]
    coverage = {}
    for edit in change.product_edits:
        if measured := [report[edit.path] for report in reports if edit.path in report]:
            ran = edit.added_lines & {line for file in measured for line in file.run}
            missed = edit.added_lines & {line for file in measured for line in file.missed}
            coverage[edit.path] = LineCoverage(tuple(sorted(ran)), tuple(sorted(missed - ran)))
    return coverage


def unmeasured(change: ChangeSet, coverage: Coverage) -> list[str]:
    edits = (edit for edit in change.product_edits if edit.added_lines and edit.path not in coverage)
    return [edit.path for edit in edits if not is_only_words(edit)]


def holds_no_code(change: ChangeSet) -> bool:
    return all(is_only_words(file.edit) for file in change.files.values())


def is_only_words(edit: Edit) -> bool:
    """Prose, or a source file in which only comments and layout changed."""
    if is_prose(edit.path):
        return True
    old, new = parse(edit.path, edit.before), parse(edit.path, edit.after)
    if old is None or new is None or new.has_error:
        return False
    before, after = ([token.text for token in syntax.tokens if token.kind != "comment"] for syntax in (old, new))
    return before == after


def untested(change: ChangeSet, coverage: Coverage) -> Finding | None:
    """Missed lines alone block nothing: this is for a change of which no line was run."""
    may_have_run = any(map(language_of, unmeasured(change, coverage)))
    if may_have_run or any(file.run for file in coverage.values()):
        return None
    paths = [path for path in coverage if coverage[path].missed and not is_only_words(change.files[path].edit)]
    if not paths:
        return None
    places = [f"{path}:{join_truncated(ranges(coverage[path].missed))}" for path in paths]
    path, line = paths[0], coverage[paths[0]].missed[0]
    return findings.UNTESTED_CHANGE(places=join_truncated(places), path=path, line=line, subject="the change")
