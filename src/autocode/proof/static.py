"""The static checks, compared with the base: what worked where no test looks must still work."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

from autocode import findings
from autocode.model.assessment import Assessment, Finding, ListedTest
from autocode.model.change import ChangeSet
from autocode.model.runs import CONFINEMENT, Run, RunSpec, Side
from autocode.model.static import Diagnostic, StaticCheck, SyntaxCheck
from autocode.model.text import join_truncated, one_line
from autocode.proof.attribution import attribute, finished
from autocode.proof.causes import first_environment_fault, laid_on_dependencies
from autocode.proof.diagnostics import (
    approval_subject,
    is_on_changed_line,
    new_diagnostics,
    recurring,
    tells_of_missing_package,
)
from autocode.proof.results import Results
from autocode.proof.runs import NoEvidence, RunLog, RunRequest, Untrusted, alone
from autocode.proof.wording import about, ending, last_output, quoted

_AFTER_THE_SUITES = 2
_TOO_MANY_TO_BE_ENFORCED = 20


@dataclass(frozen=True)
class StaticResult:
    assessment: Assessment = field(default_factory=Assessment)
    limitations: tuple[str, ...] = ()

    def __add__(self, other: "StaticResult") -> "StaticResult":
        return StaticResult(self.assessment + other.assessment, self.limitations + other.limitations)


def compare_static(log: RunLog) -> StaticResult:
    plan = log.change.static
    rules: list[Callable[[], StaticResult]] = [partial(_assess_syntax, log, check) for check in plan.syntax]
    rules += [partial(_compare, log, check) for check in plan.checks]
    result = StaticResult()
    if plan.not_installed:
        programs = join_truncated(plan.not_installed, 20)
        result = _named(f"These static checks were not made, since their programs are not installed: {programs}.")
    for rule in rules:
        try:
            result += rule()
        except NoEvidence as problem:
            result += _found(problem.finding)
    return result


def _named(limitation: str) -> StaticResult:
    return StaticResult(limitations=(limitation,))


def _found(finding: Finding) -> StaticResult:
    return StaticResult(Assessment.of(finding))


def _run(log: RunLog, command: str, side: Side, old_settings: frozenset[str] = frozenset()) -> Run:
    spec = RunSpec(command, getattr(log.change.trees, side), side, static=True)
    if old_settings:
        spec = replace(spec, tree=log.change.trees.base, restored=frozenset(log.change.files) - old_settings)
    return log.require_all(RunRequest(spec, priority=_AFTER_THE_SUITES))[0]


def _on_base(log: RunLog, command: str) -> Run | None:
    """None if the base cannot be set up, which a change may well be mending."""
    try:
        return _run(log, command, "base")
    except Untrusted:
        return None


def _assess_syntax(log: RunLog, check: SyntaxCheck) -> StaticResult:
    problem, is_broken = check.problem, check.is_certain
    run = _run(log, check.command, "candidate") if check.command else None
    if run and run.succeeded:
        return StaticResult()
    own = (item for item in (run.report.diagnostics if run else ()) if item.path == problem.path)
    error = next((item for item in own if not item.is_warning and re.search(check.errors, item.message)), None)
    if error and not is_broken:
        problem = replace(error, line=error.line or problem.line)
        base = _on_base(log, check.command) if check.needs_base else None
        is_broken = not check.needs_base or (base is not None and base.succeeded)
    message = one_line(problem.message).rstrip(".") + "."
    if is_broken:
        return _found(findings.SYNTAX_ERROR(path=problem.path, line=problem.line, message=message))
    return _named(f"We could not tell whether the change breaks the syntax of {problem.path}:{problem.line}: {message}")


def _compare(log: RunLog, check: StaticCheck) -> StaticResult:
    change, name = log.change, quoted(check.command)
    if check.old_settings:
        name += " with the base's settings"
    run = _run(log, check.command, "candidate", check.old_settings)
    if run.succeeded:
        return StaticResult(Assessment((f"{name} passes.",)))
    base = None if check.is_new else _on_base(log, check.command)
    if base and check.is_guess and len(_counted(base, check, change)) >= _TOO_MANY_TO_BE_ENFORCED:
        return _named(f"{name} reports many problems on the base too, so it was not held against the change.")
    new = _new(run, base, check, change)
    if run.report.diagnostics and run.is_complete and not new:
        return _named(f"{name} fails, but reports nothing that counts against the change.")
    if not new and not _has_stopped_working(run, base, check, change):
        return _named(f"{name} could not be compared with the base: it {ending(run)}. {last_output(run)}".strip())

    # The suite may have filled a cache meanwhile, or the user's own checkout may have what ours lacks.
    again = log.require(replace(alone(run.spec), controls=frozenset(log.observed.controls)))
    if again.report.diagnostics:
        new = recurring(new, again.report.diagnostics) if new else _new(again, base, check, change)
    if again.succeeded or (again.report.diagnostics and again.is_complete and not new):
        return _named(f"{name} failed in our checkout, but had nothing new to say when run alone with your own files.")
    finding = _finding(again, base, new, check)
    is_in_doubt = change.uninstalled and finding.level == "FAIL"
    return _found(laid_on_dependencies(finding, change.uninstalled) if is_in_doubt else finding)


def _counted(run: Run, check: StaticCheck, change: ChangeSet) -> list[Diagnostic]:
    """Warnings count only where they alone made it fail."""
    diagnostics = run.report.diagnostics
    failing = [item for item in diagnostics if not item.is_warning] or diagnostics
    unchecked = change.test_side | change.static.samples if check.is_guess else frozenset()
    return [item for item in failing if item.path not in unchecked]


def _new(run: Run, base: Run | None, check: StaticCheck, change: ChangeSet) -> list[Diagnostic]:
    """Where the base gives nothing to compare with, only the lines that the change wrote are its own."""
    now = _counted(run, check, change)
    if base and (base.succeeded or base.report.diagnostics):
        new = new_diagnostics(now, base.report.diagnostics, change)
    else:
        new = [item for item in now if is_on_changed_line(item, change)]
    return [item for item in new if not tells_of_missing_package(item.message, change)]


def _has_stopped_working(run: Run, base: Run | None, check: StaticCheck, change: ChangeSet) -> bool:
    """It gave an answer on the base and gives none now, for no cause of ours."""
    worked = base is not None and base.is_complete and (base.succeeded or bool(base.report.diagnostics))
    is_confined = any(failure.cause in CONFINEMENT for failure in run.report.failures)
    return worked and not (check.old_settings or is_confined or tells_of_missing_package(run.output_tail, change))


def _finding(run: Run, base: Run | None, new: Sequence[Diagnostic], check: StaticCheck) -> Finding:
    was_green = base is not None and base.succeeded
    if not new:
        is_clear = was_green and run.is_complete
        entry = findings.STATIC_CHECK_FAILED_SILENTLY if is_clear else findings.STATIC_CHECK_STOPPED
        return entry(**about(run), subject=run.command)
    if check.old_settings:
        entry = findings.DIAGNOSTICS_SWITCHED_OFF
    elif was_green:
        entry = findings.STATIC_CHECK_FAILED
    else:
        entry = findings.NEW_DIAGNOSTICS if base else findings.DIAGNOSTICS_OF_A_NEW_CHECK
    tests = [
        ListedTest(f"{item.path}:{item.line}", one_line(item.message), item.path, item.line or None)
        for item in dict.fromkeys(new)
    ]
    files = join_truncated(sorted(check.old_settings))
    return entry(command=run.command, tests=tests, subject=approval_subject(new), files=files)


def assess_linters(log: RunLog) -> Assessment:
    """For prc-types-lint, which asks that they pass whatever they said on the base."""
    tree = log.change.check_trees.candidate
    requests = [RunRequest(RunSpec(text, tree, "candidate", static=True)) for text in log.change.static.linters]
    if not requests:
        return Assessment.of(findings.NO_LINTER())
    return sum((_assess_linter(log, finished(log, run)) for run in log.require_all(*requests)), Assessment())


def _assess_linter(log: RunLog, run: Run) -> Assessment:
    if run.timed_out:
        return Assessment(findings=(findings.CHECK_TIMED_OUT(**about(run)),), timed_out=True)
    if run.is_complete:
        results = Results(run)
        attribution = attribute(log, results, results.failing, may_be_flaky=run.crowded)
        if attribution.ours:
            return Assessment.of(*attribution.findings)
        run = attribution.last_repeat or run
    if run.succeeded:
        return Assessment((f"{quoted(run.command)} exited 0.",))
    return Assessment.of(*first_environment_fault(run, Results(run).failing) or [findings.CHECK_FAILED(**about(run))])
