"""The replay: which tests that passed on the base no longer pass in their old form."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from autocode.model.runs import Failure, TestResult
from autocode.proof import messages
from autocode.proof.recheck import recheck
from autocode.proof.renames import Renames
from autocode.proof.results import Results, by_file, by_stem, failed, passed
from autocode.proof.runlog import RunLog, alone
from autocode.source import language_of

_MOST_REBUILDS = 5
_UNFOUND = ("missing-name", "load", "program")
Losses = list[tuple[TestResult, TestResult | None]]  # as it passed on the base, and what the replay says of it


@dataclass(frozen=True)
class Replayed:
    held: int  # the tests that passed on the base and still do
    lost: Sequence[TestResult]  # with their outcome in the replay; a script or a helper stands under its path
    followed: Sequence[TestResult]
    successors: set[str]  # the ids that those have now
    flaky: Sequence[TestResult]


def judge_replay(
    log: RunLog,
    passes: Sequence[tuple[Results, list[TestResult]]],
    unknown: Sequence[TestResult],
    now: Results,
    replay: Results,
    settled: Sequence[TestResult],
) -> Replayed:
    """`settled` are the candidate's own failures, which are answered for elsewhere."""
    answered = {test.id for test in settled}
    losses: Losses = [(test, test) for test in unknown if test.id not in answered]
    for source, tests in passes:
        current = now.matching(tests, source)
        unanswered = [test for test in tests if not ((found := current[test.id]) and found.id in answered)]
        losses += _losses(log, unanswered, source, replay)
    losses = [loss for old, after in losses for loss in _by_script(log, old, after, replay)]
    followed, successors = _followed(log, losses, now)
    losses, helpers = _without_bystanders(log, [loss for loss in losses if loss[0].id not in followed], now, replay)
    suspects = {after.id: replay.tests[after.id] for _, after in losses if after and failed(replay.tests.get(after.id))}
    may_clear = replay is not now and replay.run.is_complete
    cleared = recheck(log, replay, list(suspects.values()), may_clear, with_controls=False).cleared
    flaky = {test.id for test in cleared}
    lost = [_as_lost(old, after) for old, after in losses if not (after and after.id in flaky)]
    held = sum(not now.is_exit_status(test) for _, tests in passes for test in tests) - len(lost)
    return Replayed(
        max(held, 0),
        list({test.id: test for test in lost + helpers}.values()),
        [*followed.values()],
        successors,
        cleared,
    )


def _losses(log: RunLog, tests: Sequence[TestResult], source: Results, replay: Results) -> Losses:
    found = replay.matching(tests, source)
    gone = [test for test in tests if found[test.id] is None and not replay.is_exit_status(test)]
    loose = replay.matching(gone, source, (by_stem, by_file))
    if renamed := [test for test in gone if loose[test.id]]:
        # A file's tests are paired by their number only where a second run of the base has other ids again.
        second = log.get(alone(source.run.spec, 2, renamed))
        found |= {
            test.id: loose[test.id] for test in renamed if second.is_complete and test.id not in second.report.tests
        }
    explained = replay.run.is_complete  # a test that failed explains the exit status, and is a loss itself
    return [
        (test, found[test.id])
        for test in tests
        if not passed(found[test.id]) and not (explained and replay.is_exit_status(test) and found[test.id] is None)
    ]


def _followed(log: RunLog, losses: Losses, now: Results) -> tuple[dict[str, TestResult], set[str]]:
    """The old tests that follow a move or a rename, and the ids that they have now."""
    unfound = [old for old, after in losses if after and after.failure and after.failure.cause in _UNFOUND]
    if not unfound:
        return {}, set()
    renames = Renames(log.change, now)
    return {test.id: test for test in unfound if renames.follows(test)}, renames.successors


def _without_bystanders(log: RunLog, losses: Losses, now: Results, replay: Results) -> tuple[Losses, list[TestResult]]:
    """An old file that no longer builds takes its package with it, so the rest is replayed beside its new form."""
    restored: dict[str, Failure] = {}
    for _ in range(_MOST_REBUILDS):
        culprits = {old.id: failure for old, after in losses if (failure := _broken_by_another(log, old, after))}
        if not {failure.file for failure in culprits.values()} - restored.keys():
            break
        restored |= {failure.file: failure for failure in culprits.values()}
        rebuilt = Results(log.get(replace(replay.run.spec, restored=frozenset(restored))))
        retried = {old.id for old, _ in losses if old.id in culprits and old.file not in restored}
        losses = [(old, rebuilt.of(old) if old.id in retried else after) for old, after in losses]
        losses = [(old, after) for old, after in losses if not passed(after)]
    helpers = [path for path in restored if not log.change.files[path].holds_tests]
    helpers = [path for path in helpers if not Renames(log.change, now).follows_file(path)]
    return losses, [TestResult(path, "broken", path, restored[path]) for path in helpers]


def _broken_by_another(log: RunLog, old: TestResult, after: TestResult | None) -> Failure | None:
    failure = after.failure if after and after.outcome == "broken" else None
    changed = log.change.files.get(failure.file) if failure else None
    is_a_test_file = changed is not None and (changed.role == "test" or changed.holds_tests)
    return failure if failure and is_a_test_file and failure.file != old.file else None


def _by_script(log: RunLog, old: TestResult, after: TestResult | None, replay: Results) -> Losses:
    """An exit status is no test, so its loss is laid on the changed files that may have caused it."""
    if not replay.is_exit_status(old):
        return [(old, after)]
    run, files = replay.run, log.change.test_files
    edited = [path for path, file in files.items() if not file.is_added]
    if run.report.tests and run.is_complete:
        # A coverage threshold alone fails a replay too, so tests and their helpers are not blamed.
        data = [path for path in edited if files[path].role == "test" and not language_of(path)]
        blamed = [path for path in edited if files[path].is_script] or data
    else:
        blamed = edited or list(files)
    cause = after.failure.cause if after and after.failure else "behaviour"
    failure = Failure(cause, f"{messages.quoted(run.command)} {messages.ending(run)} with its old form")
    status = after or TestResult(run.command, "failed")
    lost: Losses = [(TestResult(path, "passed", path), replace(status, failure=failure)) for path in blamed]
    return lost if files else [(old, after)]


def _as_lost(old: TestResult, after: TestResult | None) -> TestResult:
    absent = Failure("behaviour", "it is skipped now" if after else "it no longer runs")
    return TestResult(old.id, after.outcome if after else "skipped", old.file, (after and after.failure) or absent)
