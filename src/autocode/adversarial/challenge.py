"""Looks for an incomplete fix: the reviewer writes tests, we run them, and the reviewer judges those that fail."""

import math
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import PurePosixPath
from typing import Protocol, TypeVar

from autocode.adversarial.added_tests import failing_again, results_in, run_added
from autocode.adversarial.context import AnalysisContext
from autocode.model.change import ChangeSet
from autocode.model.conditions import Condition
from autocode.model.findings import Assessment, Finding, fail, unverified
from autocode.model.observations import Analysis
from autocode.model.reviews import Purpose
from autocode.model.runs import NotStarted, Run, RunSpec, TestResult
from autocode.model.text import count, join_truncated, one_line
from autocode.review.reply import ChallengeFile
from autocode.review.reviewer import ReviewSession
from autocode.review.tasks import CHALLENGE, JUDGE, ReviewTask
from autocode.source import parse

T = TypeVar("T")
_NAME = re.compile(r"(?!-|\.\.?$|\.git$)[\w.@+\[\]() -]{1,100}", re.IGNORECASE)  # of a file or folder

# pytest and unittest also collect what a file imports, which after `from library import *` can be a whole suite.
_OWN_TESTS_ONLY = """

for _name, _value in list(globals().items()):
    if callable(_value) and getattr(_value, "__module__", __name__) != __name__ and _name not in {used!r}:
        if _name.lower().startswith("test") or hasattr(_value, "assertEqual"):
            del globals()[_name]
_name = _value = None
"""


class Ask(Protocol):
    async def __call__(self, task: ReviewTask[T], purpose: Purpose, addition: str) -> ReviewSession[T]:
        """Calls the condition's reviewer. `addition` is shown after the runner's results."""


Keep = Callable[[str, bytes], str]  # puts a file in the record, and returns its name there


@dataclass(frozen=True)
class _Tried:
    file: ChallengeFile
    problem: str = ""  # why it shows nothing
    passed: Sequence[TestResult] = ()
    failed: Sequence[TestResult] = ()
    on_base: Sequence[TestResult] = ()
    kept: str = ""


async def challenge(context: AnalysisContext, condition: Condition, ask: Ask, keep: Keep) -> Analysis:
    if not (condition.command or condition.named_by_tests or condition.probe or context.job.plan.auto):
        return Analysis(limitations=(f"{condition.id} has no check, so it was not challenged.",))
    usable: list[_Tried] = []
    dropped: list[_Tried] = []
    for is_repair in (False, True):
        session = await ask(CHALLENGE, "challenge", _ask_for_repair(dropped) if is_repair else "")
        if session.answer is None:
            return await _judged(condition, ask, usable) + _unfinished(session.failure)
        new = [file for file in session.answer if file.path not in {each.file.path for each in usable}]
        tried = [await _try(context, condition, keep, file) for file in new]
        usable += [each for each in tried if not each.problem]
        dropped = [each for each in tried if each.problem] if tried else dropped
        if usable and not dropped:
            break
    problems = [f"{one_line(each.file.path, 100)} {each.problem}" for each in dropped]
    if not usable:
        text = f"No challenge test could be run: {'; '.join(problems) or 'the reviewer wrote none'}."
        return Analysis((unverified("challenge-unusable", text, option="Use a stronger --model, or verify again."),))
    limitations = tuple(f"A challenge of {condition.id} was dropped: {problem}." for problem in problems)
    return await _judged(condition, ask, usable) + Analysis(limitations=limitations)


def path_problem(path: str, change: ChangeSet) -> str:
    if not all(map(_NAME.fullmatch, path.split("/"))) or len(path) > 300:
        return "is not a plain path inside the checkout"
    taken = {each.casefold() for each in (*change.paths, *change.held)}
    wanted = PurePosixPath(path.casefold())
    if any(str(each) in taken for each in (wanted, *wanted.parents)) or any(n.startswith(f"{wanted}/") for n in taken):
        return "exists already"
    return ""


def as_run(file: ChallengeFile) -> bytes:
    source = file.content.encode()
    syntax = parse(file.path, source) if file.path.endswith(".py") else None
    if syntax is None:
        return source
    used = {token.text for each in syntax.functions for token in syntax.tokens_in(each.node) if token.kind == "name"}
    return source + _OWN_TESTS_ONLY.format(used=sorted(used)).encode()


async def _try(context: AnalysisContext, condition: Condition, keep: Keep, file: ChallengeFile) -> _Tried:
    change, paths, laid = context.change, [file.path], {file.path: as_run(file)}
    if problem := path_problem(file.path, change):
        return _Tried(file, problem)

    async def run(spec: RunSpec) -> Run:
        return await context.run(condition.id, replace(spec, exclusive=spec.exclusive or condition.exclusive), math.inf)

    checks = [condition.command] if condition.command else []
    first = await run_added(run, change, checks, await context.overlay(change.trees.candidate, laid), paths, paths)
    if first is None:
        return _Tried(file, "has no known runner")
    failed = await failing_again(run, change, first, paths)
    passed = [test for test in results_in(first, paths) if test.outcome == "passed" and not test.vacuous]
    if not failed and (not passed or first.report.tampering or first.report.leaks):
        return _Tried(file, _why_unusable(first, file.path))
    base = await run(replace(first.spec, tree=await context.overlay(change.trees.flip, laid)))
    return _Tried(file, "", passed, failed, results_in(base, paths), keep(file.path, file.content.encode()))


def _why_unusable(run: Run, path: str) -> str:
    if isinstance(run.ending, NotStarted):
        return f"could not be run ({one_line(run.ending.why)})"
    failures = [test.failure for test in results_in(run, [path]) or run.report.having("broken") if test.failure]
    if failures:
        return f"did not load, or failed for no steady fault of the product's ({one_line(failures[0].message, 400)})"
    return f"ran no test that checks something ({one_line(run.output_tail[-300:])})"


def _ask_for_repair(dropped: Sequence[_Tried]) -> str:
    parts = [f"The challenge file {each.file.path} {each.problem}. It read:\n{each.file.content}" for each in dropped]
    return "\n\n".join(parts) or "The first challenge held no file."


async def _judged(condition: Condition, ask: Ask, tried: Sequence[_Tried]) -> Analysis:
    passed = [test.id for each in tried for test in each.passed]
    stood = Analysis(remarks=(f"It passed {count(len(passed), 'challenge test')}: {join_truncated(passed, 10)}.",))
    failing = [each for each in tried if each.failed]
    if not failing:
        return stood if passed else Analysis()
    session = await ask(JUDGE, "challenged", "\n\n".join(map(_with_both_results, failing)))
    if session.answer is None:
        return _unfinished(session.failure)
    answer = session.answer[condition.id].assessment
    names = join_truncated([test.id for each in failing for test in each.failed], 10)
    if answer.is_met:
        text = f"The challenge {names} failed, and the reviewer found that {condition.id} does not require it."
        return (stood if passed else Analysis()) + Analysis(limitations=(text,))
    (objection,) = answer.findings
    if objection.level != "FAIL":
        return Analysis((replace(objection, text=f"The challenge {names} failed. {objection.text}"),))
    named = [replace(each, failed=[t for t in each.failed if _name(t) in objection.text]) for each in failing]
    return Analysis(tuple(_failure(each, objection) for each in [each for each in named if each.failed] or failing))


def _with_both_results(tried: _Tried) -> str:
    before = {test.id: _outcome(test) for test in tried.on_base}
    lines = [
        f"- {test.id}: after the change it {_outcome(test)}; before, it {before.get(test.id, 'did not run')}."
        for test in tried.failed
    ]
    head = f"These challenge tests fail. Their writer's reason: {tried.file.reason}"
    return "\n".join(
        [head, *lines, f"Their file, {tried.file.path}, is not in the checkout. It reads:", tried.file.content]
    )


def _outcome(test: TestResult) -> str:
    return f"{test.outcome} ({one_line(test.failure.message)})" if test.failure else test.outcome


def _name(test: TestResult) -> str:
    return re.split(r"::| > ", test.id.partition("[")[0])[-1]


def _failure(tried: _Tried, objection: Finding) -> Finding:
    path, first = tried.file.path, tried.failed[0]
    syntax = parse(path, source := tried.file.content.encode())
    span = next((test for test in (syntax.tests if syntax else ()) if test.name == _name(first)), None)
    shown = source[span.start : span.end].decode() if span else tried.file.content
    return fail(
        "challenge-failed",
        f"The challenge {join_truncated([test.id for test in tried.failed], 3)} {_outcome(first)}. {objection.text}",
        f"Copy {tried.kept} from the record to {path}, and make it pass. The test: {one_line(shown, 700)}",
    )


def _unfinished(failure: Assessment) -> Analysis:
    findings = (replace(each, text=f"The challenge was not finished. {each.text}") for each in failure.findings)
    return Analysis(tuple(findings), timed_out=failure.timed_out)
