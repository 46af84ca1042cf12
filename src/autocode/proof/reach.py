"""Whether tests reach the changed code. Coverage is the quick way; else a run with that code broken decides."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from autocode import findings
from autocode.model.assessment import Finding
from autocode.model.change import ChangeSet, Edit
from autocode.model.runs import LineCoverage, Run, RunSpec
from autocode.model.text import join_truncated, ranges
from autocode.proof.results import ExitStatus, Result, Results, failed, passed
from autocode.proof.runs import RunLog, alone, paced_limit
from autocode.source.breaking import BROKEN_MARK, altered_lines, broken, is_broken_as_a_whole, only_declares

Coverage = Mapping[str, LineCoverage]  # by path

_BARE = {
    "pytest": "python3 -m pytest -q",
    "unittest": "python3 -m unittest discover",
    "node:test": "node --test",
    "jest": "npx --no-install jest",
    "vitest": "npx --no-install vitest run",
    "mocha": "npx --no-install mocha --recursive",
    "go test": "go test ./...",
    "cargo test": "cargo test --workspace",
}


def changed_lines(change: ChangeSet, runs: Iterable[Run]) -> dict[str, LineCoverage]:
    reports = [run.report.coverage for run in runs]
    coverage = {}
    for edit in change.product_edits:
        if measured := [report[edit.path] for report in reports if edit.path in report]:
            ran = edit.added_lines & {line for file in measured for line in file.run}
            missed = edit.added_lines & {line for file in measured for line in file.missed}
            coverage[edit.path] = LineCoverage(tuple(sorted(ran)), tuple(sorted(missed - ran)))
    return coverage


@dataclass(frozen=True)
class Reach:
    """What is known of the changed code files."""

    lines_run: int = 0
    noticed: Sequence[str] = ()  # tests failed when these were broken together, so at least one of them is reached
    unreached: Sequence[Edit] = ()
    coverage: Coverage = field(default_factory=dict)

    @property
    def places(self) -> list[str]:
        """Of the changed code that no test reached: whole files, or their lines where those were measured."""
        missed = {path: ranges(file.missed) for path, file in self.coverage.items() if file.missed}
        lines = {path: f"{path}:{','.join(spans[:3])}{',…' if spans[3:] else ''}" for path, spans in missed.items()}
        return list(({edit.path: edit.path for edit in self.unreached} | lines).values())

    def untested(self) -> Finding:
        first = self.unreached[0]
        missed = self.coverage.get(first.path, LineCoverage()).missed
        line = min(missed or first.added_lines, default=None)
        places = join_truncated(self.places)
        return findings.UNTESTED_CHANGE(places=places, path=first.path, line=line, subject="the change")


def find_reach(log: RunLog, runs: Sequence[Run], coverage: Coverage, has_flip: bool) -> Reach:
    """`runs` are those on the candidate. Missed lines are taken on trust once tests are known to reach the change."""
    edits = log.change.edits_with("code")
    # An import or an export comes with the code that it serves, and must not vouch for it.
    edits = [edit for edit in edits if broken(edit) is not None and not only_declares(edit)] or edits
    coverage = {edit.path: coverage[edit.path] for edit in edits if edit.path in coverage}
    ran = {
        edit.path: altered_lines(edit).intersection(coverage[edit.path].run) for edit in edits if edit.path in coverage
    }
    lines_run = sum(map(len, ran.values()))
    doubtful = [edit for edit in edits if not ran.get(edit.path)]
    if has_flip and not lines_run:  # the flip shows that one of them is reached, and a run would show no more
        return Reach()
    to_try = [edit for edit in doubtful if not (lines_run and coverage.get(edit.path, LineCoverage()).missed)]
    noticed = noticed_files(log, runs, to_try)
    unreached = [edit for edit in doubtful if edit.path not in noticed]
    return Reach(lines_run, noticed, unreached, {path: file for path, file in coverage.items() if path not in noticed})


def noticed_files(log: RunLog, runs: Sequence[Run], edits: Sequence[Edit]) -> list[str]:
    """Files that can only be broken as a whole get a run of their own, or a build file would vouch for the source."""
    breakable = [edit for edit in edits if broken(edit) is not None]
    noticed = []
    for is_whole in (False, True):
        paths = frozenset(edit.path for edit in breakable if is_broken_as_a_whole(edit) == is_whole)
        if paths and any(is_noticed(log, run, paths) for run in runs):
            noticed += sorted(paths)
    return noticed


def is_noticed(log: RunLog, passing: Run, paths: frozenset[str]) -> bool:
    """Whether the command of `passing` fails with these files broken. Luck is ruled out by our mark, or by a repeat."""
    spec = replace(passing.spec, side="mutant", broken=paths, coverage=False, attempt=0, expect=BROKEN_MARK)
    as_a_whole = all(is_broken_as_a_whole(log.change.files[path].edit) for path in paths)
    first = log.require(spec, paced_limit(passing))
    lost = _lost(passing, first, as_a_whole)
    if not lost and not first.report.runners:
        return _crashes_under_the_bare_runner(log, passing, spec)
    if not lost or _bears_our_mark(first):
        return bool(lost)
    return not lost.isdisjoint(_lost(passing, log.require(alone(spec), paced_limit(passing)), as_a_whole))


def _crashes_under_the_bare_runner(log: RunLog, passing: Run, spec: RunSpec) -> bool:
    """A test script may check the formatting first, which our crash upsets. Only our mark counts in such a run."""
    folder = re.match(r"(cd \S+ && )?", passing.command)
    commands = [f"{folder[0] if folder else ''}{_BARE[name]}" for name in passing.report.runners if name in _BARE]
    return any(_bears_our_mark(log.require(replace(spec, command=text), paced_limit(passing))) for text in commands)


def _lost(passing: Run, run: Run, as_a_whole: bool) -> set[str]:
    """The results that no longer pass. In a file that should still build, a build error or a linter shows nothing."""
    before, after = Results(passing), Results(run, with_unfinished=True)
    pairs = after.matching(before.passing, before)
    if as_a_whole:
        return {name for name, result in pairs.items() if failed(result) or not (passed(result) or run.timed_out)}
    lost = {name for name, result in pairs.items() if result and _ran_and_failed(result, passing)}
    return lost or ({run.command} if _bears_our_mark(run) and not run.succeeded else set())


def _ran_and_failed(result: Result, passing: Run) -> bool:
    if isinstance(result, ExitStatus) and passing.report.runners:
        return False
    return result.outcome == "failed" and not (result.failure and result.failure.cause == "load")


def _bears_our_mark(run: Run) -> bool:
    return run.printed_expected or any(BROKEN_MARK in failure.message for failure in run.report.all_failures)
