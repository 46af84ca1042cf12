"""Looks for an incomplete fix: the reviewer writes tests, we run them, and the reviewer judges those that fail."""

from collections.abc import Sequence
from dataclasses import replace

from autocode import findings
from autocode.adversarial.objections import with_failing_test
from autocode.adversarial.reviewer_tests import ReviewerTests, Tried, Unusable
from autocode.model.assessment import Assessment
from autocode.model.observations import Analysis
from autocode.model.text import count, join_truncated, one_line
from autocode.review.reviewer import Ask
from autocode.review.tasks import CHALLENGE, JUDGE


async def challenge(tests: ReviewerTests, is_auto: bool, ask: Ask) -> Analysis:
    """The reviewer gets one chance to replace the files that cannot be used."""
    condition = tests.condition
    if not (condition.command or condition.named_by_tests or condition.probe or is_auto):
        return Analysis(limitations=(f"{condition.id} has no check, so it was not challenged.",))
    usable: list[Tried] = []
    unusable: list[Unusable] = []
    for is_repair in (False, True):
        session = await ask(CHALLENGE, "challenge", _request_for_repair(unusable) if is_repair else "")
        if session.answer is None:
            return await _judge(condition.id, usable, ask) + _unfinished(session.failure)
        usable_paths = {tried.file.path for tried in usable}
        new_files = [file for file in session.answer if file.path not in usable_paths]
        if new_files:
            unusable = []
        for file in new_files:
            tried = await tests.run(file)
            if isinstance(tried, Tried):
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


def _request_for_repair(unusable: Sequence[Unusable]) -> str:
    parts = [f"The challenge file {bad.file.path} {bad.problem}. It read:\n{bad.file.content}" for bad in unusable]
    return "\n\n".join(parts) or "The first challenge held no file."


def _unfinished(failure: Assessment) -> Analysis:
    causes = tuple(finding.after("The challenge was not finished.") for finding in failure.findings)
    return Analysis(causes, timed_out=failure.timed_out)


async def _judge(condition_id: str, files: Sequence[Tried], ask: Ask) -> Analysis:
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
    if opinion.objection is None:
        return Analysis(
            tuple(finding.after(f"The challenge {names} failed.") for finding in opinion.assessment.findings)
        )
    required = _named_in(opinion.objection.reason, failing) or failing
    return Analysis(tuple(with_failing_test(opinion.objection, tried, findings.CHALLENGE_FAILED) for tried in required))


def _with_both_results(tried: Tried) -> str:
    lines = [f"These challenge tests fail. Their writer's reason: {tried.file.reason}"]
    lines += [f"- {test.id} {test.message}." for test in tried.failures]
    lines += [f"Their file, {tried.file.path}, is not in the checkout. It reads:", tried.file.content]
    return "\n".join(lines)


def _named_in(reason: str, failing: Sequence[Tried]) -> list[Tried]:
    """The files with only those of their failures that the reviewer names, as its prompt asks it to."""
    named = []
    for tried in failing:
        if tests := [test for test in tried.failed if (test.name.title or test.id) in reason]:
            named.append(replace(tried, failed=tests))
    return named
