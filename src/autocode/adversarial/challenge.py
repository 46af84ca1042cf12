"""Looks for an incomplete fix: the reviewer writes tests, we run them, and the reviewer judges those that fail."""

import math
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import PurePosixPath

from autocode import findings
from autocode.adversarial.added_tests import RunOne, failing_again, results_in, run_added
from autocode.adversarial.patching import RequireRun, with_files
from autocode.git.store import Store
from autocode.model.assessment import Assessment, Finding
from autocode.model.change import ChangeSet
from autocode.model.conditions import Condition
from autocode.model.observations import Analysis
from autocode.model.runs import Run, RunSpec, TestResult
from autocode.model.text import count, join_truncated, one_line
from autocode.process.concurrency import offload
from autocode.proof.runs import Untrusted
from autocode.review.reply import ChallengeFile
from autocode.review.reviewer import Ask
from autocode.review.tasks import CHALLENGE, JUDGE
from autocode.source import parse
from autocode.source.tests import definition

_NAME = re.compile(r"(?!-|\.\.?$|\.git$)[\w.@+\[\]() -]{1,100}", re.IGNORECASE)  # of a file or folder

# pytest and unittest also collect what a file imports, which after `from library import *` can be a whole suite.
_OWN_TESTS_ONLY = """

for _name, _value in list(globals().items()):
    if callable(_value) and getattr(_value, "__module__", __name__) != __name__ and _name not in {used!r}:
        if _name.lower().startswith("test") or hasattr(_value, "assertEqual"):
            del globals()[_name]
_name = _value = None
"""

Keep = Callable[[str, bytes], str]  # puts a file in the record, and returns its name there


@dataclass(frozen=True)
class _Usable:
    """A challenge file that ran, with the results of its tests."""

    file: ChallengeFile
    passed: Sequence[TestResult]
    failed: Sequence[TestResult]
    on_base: Sequence[TestResult]
    name_in_record: str


@dataclass(frozen=True)
class _Unusable:
    file: ChallengeFile
    problem: str  # a clause that follows the file's name


async def challenge(
    condition: Condition, is_auto: bool, change: ChangeSet, store: Store, require: RequireRun, ask: Ask, keep: Keep
) -> Analysis:
    """The reviewer gets one chance to replace the files that cannot be used."""
    if not (condition.command or condition.named_by_tests or condition.probe or is_auto):
        return Analysis(limitations=(f"{condition.id} has no check, so it was not challenged.",))
    usable: list[_Usable] = []
    unusable: list[_Unusable] = []
    for is_repair in (False, True):
        session = await ask(CHALLENGE, "challenge", _request_for_repair(unusable) if is_repair else "")
        if session.answer is None:
            return await _judge(condition.id, usable, ask) + _unfinished(session.failure)
        usable_paths = {tried.file.path for tried in usable}
        new_files = [file for file in session.answer if file.path not in usable_paths]
        if new_files:
            unusable = []
        for file in new_files:
            tried = await _try(file, condition, change, store, partial(_run, require, condition), keep)
            if isinstance(tried, _Usable):
                usable.append(tried)
            else:
                unusable.append(tried)
        if usable and not unusable:
            break

    problems = [f"{one_line(tried.file.path, 100)} {tried.problem}" for tried in unusable]
    if not usable:
        return Analysis((findings.CHALLENGE_UNUSABLE(why="; ".join(problems) or "the reviewer wrote none"),))
    limitations = tuple(f"A challenge of {condition.id} was left out: {problem}." for problem in problems)
    return await _judge(condition.id, usable, ask) + Analysis(limitations=limitations)


def _request_for_repair(unusable: Sequence[_Unusable]) -> str:
    parts = [f"The challenge file {bad.file.path} {bad.problem}. It read:\n{bad.file.content}" for bad in unusable]
    return "\n\n".join(parts) or "The first challenge held no file."


def _unfinished(failure: Assessment) -> Analysis:
    causes = tuple(finding.after("The challenge was not finished.") for finding in failure.findings)
    return Analysis(causes, timed_out=failure.timed_out)


# Running a file


async def _run(require: RequireRun, condition: Condition, spec: RunSpec) -> Run:
    """Of a run that cannot be trusted only the failures count, or else tampering could hide them."""
    spec = replace(spec, exclusive=spec.exclusive or condition.exclusive)
    try:
        return await require(condition.id, spec, math.inf)
    except Untrusted as untrusted:
        run = untrusted.run
        if run is None or run.spec != spec or not (failed := run.report.having("failed")):
            raise
        return replace(run, report=replace(run.report, tests={test.id: test for test in failed}))


async def _try(
    file: ChallengeFile, condition: Condition, change: ChangeSet, store: Store, run: RunOne, keep: Keep
) -> _Usable | _Unusable:
    if problem := path_problem(file.path, change):
        return _Unusable(file, problem)
    paths, contents = [file.path], {file.path: _as_run(file)}
    checks = [condition.command] if condition.command else []
    candidate = await offload(with_files, store, change.trees.candidate, contents)
    try:
        first = await run_added(run, change, checks, candidate, paths, paths)
        if first is None:
            return _Unusable(file, "is of a kind that no known test runner runs")
        failed = await failing_again(run, change, first, paths)
    except Untrusted as untrusted:
        return _untrusted(file, untrusted)
    passed = [test for test in results_in(first, paths) if test.outcome == "passed" and not test.vacuous]
    if not failed and not passed:
        return _Unusable(file, _why_unusable(first, file.path))

    base = await offload(with_files, store, change.trees.flip, contents)
    try:
        on_base = results_in(await run(replace(first.spec, tree=base)), paths)
    except Untrusted:
        on_base = []  # the base's results only inform the reviewer
    return _Usable(file, passed, failed, on_base, keep(file.path, file.content.encode()))


def path_problem(path: str, change: ChangeSet) -> str:
    """Why no new file may be written at this path; empty if one may. Case is ignored, as some file systems do."""
    if not all(map(_NAME.fullmatch, path.split("/"))) or len(path) > 300:
        return "is not a plain path inside the checkout"
    taken = {name.casefold() for name in (*change.paths, *change.held)}
    wanted = PurePosixPath(path.casefold())
    meets_a_file = any(str(part) in taken for part in (wanted, *wanted.parents))
    is_a_folder = any(name.startswith(f"{wanted}/") for name in taken)
    return "exists already" if meets_a_file or is_a_folder else ""


def _as_run(file: ChallengeFile) -> bytes:
    source = file.content.encode()
    syntax = parse(file.path, source) if file.path.endswith(".py") else None
    if syntax is None:
        return source
    tokens = [token for function in syntax.functions for token in syntax.tokens_in(function.node)]
    used = {token.text for token in tokens if token.kind == "name"}
    return source + _OWN_TESTS_ONLY.format(used=sorted(used)).encode()


def _untrusted(file: ChallengeFile, untrusted: Untrusted) -> _Unusable:
    return _Unusable(file, f"gave a run that cannot be trusted ({one_line(untrusted.finding.text, 400)})")


def _why_unusable(run: Run, path: str) -> str:
    for test in results_in(run, [path]) or run.report.having("broken"):
        if test.failure:
            message = one_line(test.failure.message, 400)
            return f"did not load, has an error of its own, or failed only once in two runs ({message})"
    return f"ran no test that checks something ({one_line(run.output_tail[-300:])})"


# Judging the tests that failed


async def _judge(condition_id: str, files: Sequence[_Usable], ask: Ask) -> Analysis:
    """A failing test counts against the change only if the reviewer finds that the condition requires it."""
    passes = Analysis()
    if passed := [test.id for tried in files for test in tried.passed]:
        passes = Analysis(remarks=(f"It passed {count(len(passed), 'challenge test')}: {join_truncated(passed, 10)}.",))
    failing = [tried for tried in files if tried.failed]
    if not failing:
        return passes
    session = await ask(JUDGE, "challenged", "\n\n".join(map(_with_both_results, failing)))
    if session.answer is None:
        return _unfinished(session.failure)

    opinion = session.answer[condition_id]
    names = join_truncated([test.id for tried in failing for test in tried.failed], 10)
    if opinion.assessment.is_met:
        excused = f"The challenge {names} failed, and the reviewer found that {condition_id} does not require it."
        return passes + Analysis(limitations=(excused,))
    (objection,) = opinion.assessment.findings
    if objection.level != "FAIL":
        return Analysis((objection.after(f"The challenge {names} failed."),))
    required = _named_in(opinion.reason, failing) or failing
    return Analysis(tuple(_failure(tried, objection) for tried in required))


def _with_both_results(tried: _Usable) -> str:
    before = {test.id: _outcome(test) for test in tried.on_base}
    lines = [f"These challenge tests fail. Their writer's reason: {tried.file.reason}"]
    for test in tried.failed:
        on_base = before.get(test.id, "did not run")
        lines.append(f"- {test.id}: after the change it {_outcome(test)}; before, it {on_base}.")
    lines += [f"Their file, {tried.file.path}, is not in the checkout. It reads:", tried.file.content]
    return "\n".join(lines)


def _outcome(test: TestResult) -> str:
    return f"{test.outcome} ({one_line(test.failure.message)})" if test.failure else test.outcome


def _named_in(reason: str, failing: Sequence[_Usable]) -> list[_Usable]:
    """The files with only those of their failures that the reviewer names, as its prompt asks it to."""
    named = []
    for tried in failing:
        if tests := [test for test in tried.failed if (test.name.title or test.id) in reason]:
            named.append(replace(tried, failed=tests))
    return named


def _failure(tried: _Usable, objection: Finding) -> Finding:
    first, source = tried.failed[0], tried.file.content.encode()
    if test := definition(first, source):
        source = source[test.start : test.end]
    return findings.CHALLENGE_FAILED(
        names=join_truncated([failed.id for failed in tried.failed], 3),
        outcome=_outcome(first),
        objection=objection.text,
        kept=tried.name_in_record,
        file=tried.file.path,
        source=one_line(source.decode(), 700),
    )
