"""The replay: which tests that passed on the base no longer pass in their old form."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from autocode.model.change import ChangeSet
from autocode.model.runs import COVERAGE_THRESHOLD, Failure, Run, TestResult
from autocode.proof.attribution import attribute
from autocode.proof.renames import Renames, following
from autocode.proof.results import OUR_PATH, ExitStatus, Result, Results, by_file, by_stem, passed
from autocode.proof.runs import RunLog, alone
from autocode.proof.wording import ending, quoted
from autocode.source import language_of

_MOST_REBUILDS = 5
_MOST_RUNS_FOR_IDS = 6


@dataclass(frozen=True)
class Replayed:
    still_passing: int  # of the tests that passed on the base
    lost: Sequence[Result]  # with their outcome in the replay; a script or a helper stands under its path
    followed: Sequence[Result]  # lost only because they follow the change's own move or rename
    successors: set[str]  # the ids that those have now
    flaky: Sequence[Result]
    below_threshold: Run | None  # a replay that exited with an error only because it covers too little code


class _Loss(NamedTuple):
    old: Result  # as it passed on the base
    replayed: Result | None  # what the replay says of it

    @property
    def failure(self) -> Failure | None:
        return self.replayed.failure if self.replayed else None


def judge_replay(
    log: RunLog,
    passes: Sequence[tuple[Results, list[Result]]],
    unknown: Sequence[Result],
    now: Results,
    replay: Results,
    answered_for: Sequence[Result],
) -> Replayed:
    """`passes` are those of each run of the base, and `unknown` the replay's failures of which the base says nothing.

    The candidate's own failures are `answered_for` elsewhere.
    """
    answered = {result.id for result in answered_for}
    losses = [_Loss(result, result) for result in unknown if result.id not in answered]
    for base, passing in passes:
        current = now.matching(passing, base)
        unanswered = [result for result in passing if not _is_among(current[result.id], answered)]
        losses += _losses(log, unanswered, base, replay)

    losses, below_threshold = _with_exit_status_laid_on_files(losses, replay.run, log.change)
    followed, successors = _following_a_rename(losses, log.change, now)
    losses = [loss for loss in losses if loss.old.id not in followed]
    losses, broken_helpers = _without_bystanders(log, losses, now, replay.run)
    flaky = _flaky(log, losses, replay) if replay is not now else ()
    flaky_ids = {result.id for result in flaky}
    lost = [_as_it_is_now(loss) for loss in losses if not _is_among(loss.replayed, flaky_ids)]

    passed_before = sum(isinstance(result, TestResult) for _, passing in passes for result in passing)
    return Replayed(
        still_passing=max(passed_before - len(lost), 0),
        lost=list({result.id: result for result in [*lost, *broken_helpers]}.values()),
        followed=list(followed.values()),
        successors=successors,
        flaky=flaky,
        below_threshold=below_threshold,
    )


def _is_among(result: Result | None, ids: set[str]) -> bool:
    return result is not None and result.id in ids


def _losses(log: RunLog, passing: Sequence[Result], base: Results, replay: Results) -> list[_Loss]:
    replayed = {result.id: replay.of(result) for result in passing}
    gone = [result for result in passing if isinstance(result, TestResult) and replayed[result.id] is None]
    in_their_place = replay.matching(gone, base, (by_stem, by_file))
    replaced = [test for test in gone if in_their_place[test.id]]
    steady = {test.id for test in _with_steady_ids(log, replaced, base.run)}
    replayed |= {test.id: in_their_place[test.id] for test in replaced if test.id not in steady}
    losses = [_Loss(result, replayed[result.id]) for result in passing if not passed(replayed[result.id])]
    if replay.run.is_complete and replay.exit_status is None:  # a test that failed explains it, and is a loss itself
        return [loss for loss in losses if not isinstance(loss.old, ExitStatus)]
    return losses


def _with_steady_ids(log: RunLog, tests: Sequence[TestResult], base: Run) -> list[TestResult]:
    """Those that every further run of the base names alike. An id can recur by chance, so one run is too few."""
    steady = [test for test in tests if not OUR_PATH.search(test.id)]
    for attempt in range(2, 2 + _MOST_RUNS_FOR_IDS):
        if not steady or not (again := log.require(alone(base.spec, attempt, steady))).is_complete:
            break
        results = Results(again)
        steady = [test for test in steady if results.of(test)]
    return steady


def _with_exit_status_laid_on_files(losses: list[_Loss], run: Run, change: ChangeSet) -> tuple[list[_Loss], Run | None]:
    """An exit status names no test, so its loss is laid on the changed files that may have caused it.

    Also gives the run if a coverage threshold is the cause.
    """
    of_the_status = next((loss for loss in losses if isinstance(loss.old, ExitStatus)), None)
    if of_the_status is None or not change.test_files:
        return losses, None
    why = of_the_status.failure
    cause = why.cause if why and why.kind != COVERAGE_THRESHOLD else "behaviour"
    failure = Failure(cause, f"{quoted(run.command)} {ending(run)} with its old form")
    status = ExitStatus(run.command, "failed", failure)
    on_files = [_Loss(TestResult(path, "passed", path), status) for path in _files_to_blame(run, change)]
    of_tests = [loss for loss in losses if not isinstance(loss.old, ExitStatus)]
    return of_tests + on_files, None if on_files else run


def _files_to_blame(run: Run, change: ChangeSet) -> list[str]:
    files = change.test_files
    edited = [path for path, file in files.items() if not file.is_added]
    if not (run.report.tests and run.is_complete):
        return edited or list(files)
    scripts = [path for path in edited if files[path].is_script]
    data = [path for path in edited if files[path].role == "test" and not language_of(path)]
    helpers = [path for path in edited if not files[path].holds_tests]
    if any(failure.kind == COVERAGE_THRESHOLD for failure in run.report.failures):
        return scripts or data  # the old tests need not cover new code
    return scripts or helpers or edited or list(files)


def _following_a_rename(losses: list[_Loss], change: ChangeSet, now: Results) -> tuple[dict[str, TestResult], set[str]]:
    """The old tests that follow a move or a rename, and the ids that they have now."""
    lost = [(loss.old, loss.failure) for loss in losses if isinstance(loss.old, TestResult)]
    successors = following(change, now, lost)
    return {old.id: old for old, _ in lost if old.id in successors}, set().union(*successors.values())


def _without_bystanders(
    log: RunLog, losses: list[_Loss], now: Results, replay: Run
) -> tuple[list[_Loss], list[TestResult]]:
    """An old file that no longer builds takes its package with it, so the rest is replayed beside its new form.

    Also gives the helpers that had to be restored in that way, which count as changed tests themselves.
    """
    restored: dict[str, Failure] = {}
    for _ in range(_MOST_REBUILDS):
        bystanders = dict(_broken_by_another_file(losses, log.change))
        culprits = {failure.file: failure for failure in bystanders.values()}
        if culprits.keys() <= restored.keys():
            break
        restored |= culprits
        rebuilt = Results(log.require(replace(replay.spec, restored=frozenset(restored))))
        retried = {loss.old.id for loss in losses if loss.old.id in bystanders and loss.old.file not in restored}
        losses = [_Loss(loss.old, rebuilt.of(loss.old)) if loss.old.id in retried else loss for loss in losses]
        losses = [loss for loss in losses if not passed(loss.replayed)]
    helpers = [path for path in restored if not log.change.files[path].holds_tests]
    helpers = [path for path in helpers if not Renames(log.change, now).follows_file(path)]
    return losses, [TestResult(path, "broken", path, restored[path]) for path in helpers]


def _broken_by_another_file(losses: list[_Loss], change: ChangeSet) -> Iterable[tuple[str, Failure]]:
    """The id of each lost test that another changed test file kept from building, with that file's failure."""
    for loss in losses:
        failure = loss.failure if loss.replayed and loss.replayed.outcome == "broken" else None
        if failure and failure.file != loss.old.file and failure.file in change.files:
            culprit = change.files[failure.file]
            if culprit.role == "test" or culprit.holds_tests:
                yield loss.old.id, failure


def _flaky(log: RunLog, losses: list[_Loss], replay: Results) -> Sequence[Result]:
    blamed = {loss.replayed.id for loss in losses if loss.replayed}
    suspects = [result for result in replay.failing if result.id in blamed]
    return attribute(log, replay, suspects, may_be_flaky=replay.run.is_complete, with_controls=False).flaky


def _as_it_is_now(loss: _Loss) -> Result:
    if loss.replayed is None:
        return replace(loss.old, outcome="skipped", failure=Failure("behaviour", "it no longer runs"))
    failure = loss.failure or Failure("behaviour", "it is skipped now")
    return replace(loss.old, outcome=loss.replayed.outcome, failure=failure)
