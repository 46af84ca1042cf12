"""Compares one command on the base, the candidate and the replay: does what passed before still pass?"""

from collections.abc import Sequence
from dataclasses import dataclass

from autocode.model.change import ChangeSet
from autocode.model.findings import Finding, fail, needs_approval, unavailable, unverified
from autocode.model.runs import CONFINEMENT, Run, TestResult
from autocode.model.text import count
from autocode.proof import messages
from autocode.proof.causes import is_environmental
from autocode.proof.messages import NAME_THE_SUITE, listing, located, quoted, reproduce
from autocode.proof.recheck import finished, recheck
from autocode.proof.replay import Replayed, judge_replay
from autocode.proof.results import Results, by_name, by_stem, failed, passed, same_message, same_way
from autocode.proof.runlog import NoEvidence, RunLog, RunRequest, TestCommand, alone, limit_from


@dataclass(frozen=True)
class Compared:
    candidate: Run
    steady: Run  # the same, or its last repeat if that cleared a failure
    runs: tuple[Run, ...]  # on the candidate, the base and any replay
    findings: tuple[Finding, ...]
    replayed: Replayed
    gained: Sequence[TestResult]  # pass now, and did not on the base
    regressed: Sequence[TestResult]
    flaky: Sequence[TestResult]
    already_broken: Sequence[TestResult]
    limitations: tuple[str, ...]


@dataclass(frozen=True)
class NotCompared:
    finding: Finding


Comparison = Compared | NotCompared


def compare(log: RunLog, command: TestCommand, candidate: Run | None = None) -> Comparison:
    """A check comes with its run on the candidate. A suite's three runs start together."""
    try:
        return _compare(log, command, candidate)
    except NoEvidence as problem:
        return NotCompared(problem.finding)


def _compare(log: RunLog, command: TestCommand, candidate: Run | None) -> Comparison:
    requests = [] if candidate else [RunRequest(command.on("candidate"), priority=0)]
    requests.append(RunRequest(command.on("base"), paced_by=command.on("candidate"), priority=0))
    if command.trees.replay != command.trees.candidate:
        requests.append(RunRequest(command.on("replay"), paced_by=command.on("base"), priority=0))
    runs = ([candidate] if candidate else []) + log.need(*requests)
    candidate = finished(log, runs[0])
    base, replay = (*runs[1:], candidate)[:2]
    if not candidate.is_complete:
        return NotCompared(_unfinished(candidate, base))
    limit = 4 * limit_from(max(run.seconds for run in (candidate, *runs) if run.is_complete))
    replay = replay if replay.is_complete else log.get(alone(replay.spec), limit)
    now = Results(candidate)
    replayed = now if replay is candidate else Results(replay)
    again = recheck(log, now, now.failing + candidate.report.having("skipped"))
    history = _History(log, Results(base), again.persistent, now, replayed, limit)
    if not history.is_complete and not replay.is_complete:
        text = f"{quoted(replay.command)} does not finish with the old tests, before or after the change."
        return NotCompared(unavailable("suite-unfinished", text, option=NAME_THE_SUITE))
    failures = _Failures(history, again.persistent, now)
    steady = Results(again.last) if again.cleared and again.last else now
    settled = [*again.persistent, *again.ours, *(again.cleared if replayed is now else ())]
    findings = [*failures.findings(log.change.uninstalled), *again.findings, *_nothing_ran(steady, history.first)]
    findings += _confined(candidate, again.persistent) or _confined(
        replay, replayed.failing if replayed is not now else ()
    )
    return Compared(
        candidate=candidate,
        runs=tuple(runs),
        findings=tuple(dict.fromkeys(findings)),
        replayed=judge_replay(
            log, history.passes(), history.unknown(replayed, now, log.change), now, replayed, settled
        ),
        steady=steady.run,
        gained=[test for test in steady.passing if not passed(history.first.of(test))],
        regressed=failures.regressed,
        flaky=again.cleared,
        already_broken=failures.old,
        limitations=history.limitations,
    )


class _History:
    """What the base showed. A failure there excuses nothing until it has recurred afresh and alone."""

    def __init__(
        self, log: RunLog, first: Results, failing: Sequence[TestResult], now: Results, replay: Results, limit: float
    ) -> None:
        self.first = self.afresh = first
        is_sound = _is_whole(first.run, replay.run)
        doubtful = [*self._excuses(failing, now), *self._excuses(replay.failing, replay)]
        doubtful += [test for test in first.failing if not passed(replay.of(test))]
        if doubtful or not is_sound:
            self.afresh = Results(log.get(alone(first.run.spec, tests=doubtful if is_sound else ()), limit))
        self.is_complete = _is_whole(self.afresh.run, replay.run)
        if is_sound and not self.is_complete:
            text = f"{quoted(first.run.command)} gave no whole result when it was repeated on the base."
            raise NoEvidence(unavailable("repeat-unfinished", text, messages.AGAIN))

    def _excuses(self, tests: Sequence[TestResult], source: Results) -> list[TestResult]:
        old = self.first.matching(tests, source, (by_stem, by_name))
        unknown = [test for test in tests if source.is_exit_status(test) and old[test.id] is None]
        return [test for test in old.values() if test and failed(test)] + unknown

    def passes(self) -> list[tuple[Results, list[TestResult]]]:
        """The tests that passed in any run, each with the run that it is from."""
        later = self.first.matching(self.afresh.passing, self.afresh)
        more = [test for test in self.afresh.passing if not passed(later[test.id])]
        return [(self.first, self.first.passing), (self.afresh, more)]

    def unknown(self, replay: Results, now: Results, change: ChangeSet) -> list[TestResult]:
        """The old tests that fail in the replay, and of which the base does not show that they failed before."""
        first, afresh = (
            each.matching(replay.failing, replay, (by_stem, by_name)) for each in (self.first, self.afresh)
        )
        unreached = [test for test in replay.failing if first[test.id] is None and afresh[test.id] is None]
        command, files = replay.run.command, change.test_files
        # One red exit status does not say which of the old tests were red.
        edited = [path for path in files if not files[path].is_added and (command in change.suites or path in command)]
        if replay.run.is_complete and replay.run.report.runners:  # it would have named any old test that it selects
            edited = [path for path in edited if not now.in_file(path)]
        is_blind = bool(edited) and not replay.run.report.tests and not self.first.passing
        return replay.failing if is_blind else unreached

    @property
    def limitations(self) -> tuple[str, ...]:
        text = f"{quoted(self.first.run.command)} did not finish on the base, so some tests have no old result."
        return () if self.is_complete else (text,)


def _is_whole(base: Run, replay: Run) -> bool:
    """A sign of interference that only the base shows may be a result that was lost."""
    return base.is_complete and set(replay.report.tampering).issuperset(base.report.tampering)


class _Failures:
    """Sorts the candidate's failures by what the base says of each."""

    def __init__(self, history: _History, failing: Sequence[TestResult], now: Results) -> None:
        self.run = now.run
        self.regressed: list[TestResult] = []
        self.new: list[TestResult] = []
        self.old: list[TestResult] = []
        self.unclear: list[TestResult] = []
        first, afresh = (each.matching(failing, now, (by_stem, by_name)) for each in (history.first, history.afresh))
        for test in failing:
            before, again = first[test.id], afresh[test.id]
            if passed(before) or passed(again):
                self.regressed.append(test)
            elif again and _fails_alike(test, before, again):
                self.old.append(test)
            elif failed(before) or failed(again) or now.is_exit_status(test) or not history.is_complete:
                self.unclear.append(test)
            else:
                self.new.append(test)

    def findings(self, uninstalled: Sequence[str]) -> list[Finding]:
        found = self._blame("regression", self.regressed, "This change breaks {} that passed before it")
        found += self._blame("new-test-failed", self.new, "This change adds {} that the suite reports as failed")
        if self.unclear:
            text = (
                f"These tests fail, and the base does not show that they failed in the same way:{listing(self.unclear)}"
            )
            option = "If the change is not at fault, run `autocode approve`."
            found.append(
                located(needs_approval("fails-differently", text, reproduce(self.run), option), self.unclear[0])
            )
        if self.old and uninstalled:
            found.append(messages.needs_an_install(f"So it may be what breaks:{listing(self.old)}", uninstalled))
        return found

    def _blame(self, code: str, tests: Sequence[TestResult], lead: str) -> list[Finding]:
        run, blamed = self.run, [test for test in tests if not is_environmental(test)]
        if not blamed:
            return [messages.environment_fault(run, test.failure) for test in tests[:1] if test.failure]
        text = f"{lead.format(count(len(blamed), 'test'))}:{listing(blamed)}"
        if blamed[0].id == run.command:
            text = (
                f"{quoted(run.command)} passed on the base and now {messages.ending(run)}.{messages.last_output(run)}"
            )
        return [located(fail(code, text, reproduce(run)), blamed[0])]


def _fails_alike(test: TestResult, before: TestResult | None, again: TestResult) -> bool:
    """Its message must be the same too, unless the base's two runs show that it varies."""
    is_steady = before is not None and same_message(before, again)
    return same_way(test, again) and (not is_steady or same_message(test, again))


def _confined(run: Run, failing: Sequence[TestResult]) -> list[Finding]:
    """A test that the sandbox fails on every tree compares nothing, so it is no old failure."""
    faults = [test.failure for test in failing if test.failure and test.failure.cause in CONFINEMENT]
    return [messages.environment_fault(run, fault) for fault in faults[:1]]


def _unfinished(candidate: Run, base: Run) -> Finding:
    how = f"{messages.ending(candidate)}{messages.stuck(candidate)}"
    text = f"The suite {quoted(candidate.command)} did not reach its end: it {how}."
    if base.is_complete:
        return fail("suite-unfinished", text, reproduce(candidate))
    return unavailable("suite-unfinished", f"{text} Nor did it on the base.", reproduce(candidate), NAME_THE_SUITE)


def _nothing_ran(now: Results, base: Results) -> list[Finding]:
    run = now.run
    if run.report.having("passed") or (run.succeeded and not run.report.runners) or base.run.report.having("passed"):
        return []
    if base.run.succeeded and not base.run.report.runners:
        return []
    text = f"No test of {quoted(run.command)} passed, before or after the change, so regressions were not checked."
    make = unavailable if any(map(is_environmental, now.failing)) else unverified
    return [make("nothing-compared", text + messages.last_output(run), option=NAME_THE_SUITE)]
