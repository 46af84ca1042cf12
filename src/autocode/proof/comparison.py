"""Compares one command on the base, the candidate and the replay: does what passed before still pass?"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from autocode import findings
from autocode.inputs import shell
from autocode.model.assessment import Finding
from autocode.model.change import ChangeSet
from autocode.model.runs import CONFINEMENT, Run
from autocode.model.text import join_truncated
from autocode.proof.attribution import attribute, finished, opted_out
from autocode.proof.causes import first_environment_fault, is_environmental
from autocode.proof.old_failures import fails_as_before
from autocode.proof.replay import Replayed, judge_replay
from autocode.proof.results import ExitStatus, Result, Results, by_name, by_stem, failed, is_only_the_runner, passed
from autocode.proof.runs import NoEvidence, RunLog, RunRequest, TestCommand, Untrusted, alone, limit_from
from autocode.proof.wording import about, listed, place_of


@dataclass(frozen=True)
class Compared:
    """Only this is evidence that nothing broke."""

    command: TestCommand
    candidate: Run
    steady: Run  # the same, or its last repeat if a flaky test failed the first time
    runs: tuple[Run, ...]  # on the candidate, the base and any replay
    findings: tuple[Finding, ...]
    replayed: Replayed
    gained: Sequence[Result]  # pass now, and did not on the base
    regressed: Sequence[Result]
    flaky: Sequence[Result]
    already_broken: Sequence[Result]
    base_finished: bool


@dataclass(frozen=True)
class NotCompared:
    finding: Finding


Comparison = Compared | NotCompared


def compare(log: RunLog, command: TestCommand, candidate: Run | None = None) -> Comparison:
    """A check comes with its run on the candidate. A suite's three runs start together."""
    try:
        comparison = _compare(log, command, candidate)
        if isinstance(comparison, Compared) and _failures_hide_something(log, comparison):
            comparison = _compare(log, replace(command, keep_going=True), None)
        return comparison
    except NoEvidence as problem:
        return NotCompared(problem.finding)


def _failures_hide_something(log: RunLog, compared: Compared) -> bool:
    """A failure that is excused still ends `a && b` early, and masks any other cause of a red exit status.

    A run in which failed tests stop nothing shows whether there is more to compare.
    """
    if any(finding.level == "FAIL" for finding in compared.findings):
        return False
    command = replace(compared.command, keep_going=True)
    red = [run for run in (compared.steady, *compared.runs[2:]) if run.report.failing and run.is_complete]
    for run in (run for run in red if run.report.failures or not is_only_the_runner(run)):
        whole = log.require(command.on(run.spec.side))
        if not whole.is_complete or len(whole.report.tests) > len(run.report.tests):
            return True
        is_replay = run is not compared.steady
        if whole.succeeded or (is_replay and not _keeps_going(whole)):
            continue
        if is_replay or _has_steps_behind(whole) or not _is_red_on_the_base(log, command, whole):
            return True
    return False


def _is_red_on_the_base(log: RunLog, command: TestCommand, now: Run) -> bool:
    base = log.require(alone(command.on("base")))
    return _is_whole(base, now) and not base.succeeded


def _keeps_going(run: Run) -> bool:
    """A runner whose results we only read may know nothing of our wishes, and a build error stops any runner."""
    return {"TAP", "junit", "ctest"}.isdisjoint(run.report.runners) and not run.report.having("broken")


def _first_runs(log: RunLog, command: TestCommand, candidate: Run | None) -> list[Run]:
    """On the candidate, on the base and, if the change has a test side, in the replay."""
    requests = [RunRequest(command.on("base"), paced_by=command.on("candidate"), priority=0)]
    if command.trees.replay != command.trees.candidate:
        requests.append(RunRequest(command.on("replay"), paced_by=command.on("base"), priority=0))
    if candidate:
        return [candidate, *log.require_all(*requests)]
    return log.require_all(RunRequest(command.on("candidate"), priority=0), *requests)


def _compare(log: RunLog, command: TestCommand, first: Run | None) -> Comparison:
    runs = _first_runs(log, command, first)
    candidate, base = finished(log, runs[0]), runs[1]
    if not candidate.is_complete:
        entry = findings.SUITE_STOPS_EARLY if base.is_complete else findings.SUITE_NEVER_FINISHES
        return NotCompared(entry(**about(candidate)))
    limit = 4 * limit_from(max(run.seconds for run in (candidate, *runs) if run.is_complete))
    now = replay = Results(candidate)
    if len(runs) > 2:
        replay = Results(runs[2] if runs[2].is_complete else log.require(alone(runs[2].spec), limit))

    attribution = attribute(log, now, [*now.failing, *candidate.report.having("skipped")])
    if base.inherited and _is_outdated(
        log, Results(base), [(attribution.persistent, now), (replay.failing, replay)], limit
    ):
        runs[1] = base = log.require(alone(base.spec, 2), limit)
    history = _history(log, Results(base), attribution.persistent, now, replay, limit)
    if not history.is_complete and not replay.run.is_complete:
        return NotCompared(findings.OLD_TESTS_NEVER_FINISH(command=candidate.command))
    failures = _sort_failures(log, history, attribution.persistent, now)
    steady = Results(attribution.last_repeat) if attribution.flaky and attribution.last_repeat else now

    confined = _confined(candidate, attribution.persistent)
    answered_for = [*attribution.persistent, *attribution.ours]
    if replay is now:
        answered_for += attribution.flaky
    else:
        confined = confined or _confined(replay.run, replay.failing)
    found = [
        *_findings_for(failures, candidate, log.change.uninstalled),
        *attribution.findings,
        *opted_out(log, steady),
        *_nothing_compared(steady, base),
        *_rest_not_run(failures.old, candidate, log.change),
        *confined,
    ]
    unknown = history.unknown(replay, now, log.change)
    return Compared(
        command=command,
        candidate=candidate,
        steady=steady.run,
        runs=tuple(runs),
        findings=tuple(dict.fromkeys(found)),
        replayed=judge_replay(log, history.passes(), unknown, now, replay, answered_for),
        gained=[result for result in steady.passing if not passed(history.first.of(result))],
        regressed=failures.regressed,
        flaky=attribution.flaky,
        already_broken=failures.old,
        base_finished=history.is_complete,
    )


def _is_outdated(log: RunLog, base: Results, failing: Sequence[tuple[Sequence[Result], Results]], limit: float) -> bool:
    """Whether an earlier turn's run no longer tells what a failing test does on the base, as when a date has gone by.

    `failing` has the failures of each run, with that run. Those that failed on the base are repeated there anyway.
    """
    before = [
        old for results, run in failing for old in base.matching(results, run).values() if old and not failed(old)
    ]
    if not before:
        return False
    afresh = Results(log.require(alone(base.run.spec, results=before), limit)).matching(before, base)
    return not all((again := afresh[old.id]) and again.outcome == old.outcome for old in before)


@dataclass(frozen=True)
class _History:
    """What the base showed."""

    first: Results
    afresh: Results  # its repeat, or the same if none was needed
    is_complete: bool

    def on(self, results: Sequence[Result], source: Results) -> list[tuple[Result, Result | None, Result | None]]:
        """Each of `source`'s results, with its counterparts in the first run of the base and in the repeat."""
        first, afresh = (base.matching(results, source, (by_stem, by_name)) for base in (self.first, self.afresh))
        return [(result, first[result.id], afresh[result.id]) for result in results]

    def passes(self) -> list[tuple[Results, list[Result]]]:
        """What passed in any run, with the run that it is from."""
        at_first = self.first.matching(self.afresh.passing, self.afresh)
        only_afresh = [result for result in self.afresh.passing if not passed(at_first[result.id])]
        return [(self.first, self.first.passing), (self.afresh, only_afresh)]

    def unknown(self, replay: Results, now: Results, change: ChangeSet) -> list[Result]:
        """The old tests that fail in the replay, and of which the base does not show that they failed before."""
        run = replay.run
        edited = [path for path, file in change.test_files.items() if not file.is_added]
        if run.command not in change.possible_suites:
            edited = [path for path in edited if path in run.command]
        if run.is_complete and run.report.runners:  # it would have named any old test that it selects
            edited = [path for path in edited if not now.in_file(path)]
        if edited and not run.report.tests and not self.first.passing:
            return replay.failing  # one red exit status on the base does not say which of the old tests were red
        first_counts = _is_whole(self.first.run, run)  # a failure in a damaged run may be the damage itself
        return [
            result
            for result, first, afresh in self.on(replay.failing, replay)
            if not (afresh or passed(first) or (first and first_counts))
        ]


def _history(
    log: RunLog, base: Results, failing: Sequence[Result], now: Results, replay: Results, limit: float
) -> _History:
    """A failure on the base excuses nothing until it has recurred afresh and alone."""
    doubtful = [*_excuses(base, failing, now), *_excuses(base, replay.failing, replay)]
    doubtful += [result for result in base.failing if not passed(replay.of(result))]
    was_whole = _is_whole(base.run, replay.run)
    if was_whole and not doubtful:
        return _History(base, base, is_complete=True)
    afresh = log.require(alone(base.run.spec, results=doubtful if was_whole else ()), limit)
    is_whole = _is_whole(afresh, replay.run)
    if was_whole and not is_whole:
        raise Untrusted(findings.BASE_REPEAT_UNFINISHED(command=afresh.command))
    return _History(base, Results(afresh), is_whole)


def _excuses(base: Results, failing: Sequence[Result], source: Results) -> list[Result]:
    """What the base may offer as an excuse for these failures."""
    before = base.matching(failing, source, (by_stem, by_name))
    unmatched_status = [result for result in failing if isinstance(result, ExitStatus) and before[result.id] is None]
    return [*(result for result in before.values() if result and failed(result)), *unmatched_status]


def _is_whole(base: Run, replay: Run) -> bool:
    """A sign of interference that only the base shows may be a result that was lost."""
    return base.is_complete and set(replay.report.tampering).issuperset(base.report.tampering)


@dataclass(frozen=True)
class _Failures:
    """The candidate's failures, sorted by what the base says of each."""

    regressed: list[Result] = field(default_factory=list)
    new: list[Result] = field(default_factory=list)
    old: list[Result] = field(default_factory=list)
    unclear: list[Result] = field(default_factory=list)


def _sort_failures(log: RunLog, history: _History, failing: Sequence[Result], now: Results) -> _Failures:
    failures = _Failures()
    for result, first, afresh in history.on(failing, now):
        if passed(first) or passed(afresh):
            failures.regressed.append(result)
        elif afresh and fails_as_before(log, result, now, first, afresh):
            failures.old.append(result)
        elif failed(first) or failed(afresh) or isinstance(result, ExitStatus) or not history.is_complete:
            failures.unclear.append(result)
        else:
            failures.new.append(result)
    return failures


def _findings_for(failures: _Failures, run: Run, uninstalled: Sequence[str]) -> list[Finding]:
    found = _blame(findings.REGRESSION, failures.regressed, run) + _blame(findings.NEW_TEST_FAILED, failures.new, run)
    if failures.unclear:
        found.append(findings.FAILS_DIFFERENTLY(tests=listed(failures.unclear), command=run.command))
    if failures.old and uninstalled:
        entry, manifests = findings.OLD_FAILURES_ON_OLD_DEPENDENCIES, join_truncated(uninstalled, 3)
        found.append(entry(tests=listed(failures.old), command=run.command, manifests=manifests, path=uninstalled[0]))
    return found


def _blame(entry: findings.Template, failing: Sequence[Result], run: Run) -> list[Finding]:
    blamed = [result for result in failing if not is_environmental(result)]
    if not blamed:
        return first_environment_fault(run, failing)
    if isinstance(blamed[0], ExitStatus):
        path, line = place_of(blamed[0])
        return [findings.COMMAND_REGRESSED(**about(run), path=path, line=line)]
    return [entry(tests=listed(blamed), command=run.command)]


def _confined(run: Run, failing: Sequence[Result]) -> list[Finding]:
    """A test that the sandbox fails on every tree compares nothing, so it is no old failure."""
    denied = [result for result in failing if result.failure and result.failure.cause in CONFINEMENT]
    return first_environment_fault(run, denied)


def _rest_not_run(old_failures: Sequence[Result], run: Run, change: ChangeSet) -> list[Finding]:
    """A step with no results of its own that is red on both sides may be tests, or may keep others from running."""
    status = next((result for result in old_failures if isinstance(result, ExitStatus)), None)
    if status is None or status.failure is None or not run.report.tests:
        return []
    is_a_test = status.failure.file in change.test_side
    if is_a_test or change.has_test_scripts or _has_steps_behind(run):
        return [findings.REST_NOT_RUN(**about(run), subject=run.command)]
    return []


def _has_steps_behind(run: Run) -> bool:
    """Whether a red command has more programs than the runner and the one that failed, which may be the same."""
    is_the_runner = run.report.failing and not _keeps_going(run)
    return len(shell.non_inspecting_commands(run.command)) > (1 if is_the_runner else 2)


def _nothing_compared(now: Results, base: Run) -> list[Finding]:
    def something_passed(run: Run) -> bool:
        return bool(run.report.having("passed")) or (run.succeeded and not run.report.runners)

    if something_passed(now.run) or something_passed(base):
        return []
    failures = now.run.report.all_failures  # a module that neither side finds may be the project itself
    if any(failure.cause in ("dependency", "program") or failure.kind == "ModuleNotFoundError" for failure in failures):
        return [findings.NOT_INSTALLED(**about(now.run))]
    entry = findings.NOTHING_COULD_RUN if any(map(is_environmental, now.failing)) else findings.NOTHING_COMPARED
    return [entry(**about(now.run))]
