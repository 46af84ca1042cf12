"""Settles a reviewer's objection by running the test that came with it."""

from dataclasses import replace

from autocode import findings
from autocode.adversarial.reviewer_tests import ReviewerTests, Tried, Unusable
from autocode.model.assessment import Assessment, Finding
from autocode.model.text import one_line
from autocode.review.opinions import Objection, Opinion, assessed
from autocode.review.reviewer import Ask, opinion_on
from autocode.review.tasks import JUDGE, template
from autocode.source.tests import definition

_LONGEST_SOURCE = 2000  # it must fit in a hook's answer


async def settle(opinion: Opinion, tests: ReviewerTests, ask: Ask | None) -> Assessment:
    """An objection whose test passes goes back to the reviewer through `ask`, and its second answer stands."""
    objection = opinion.objection
    if objection is None or objection.test is None:
        return opinion.assessment
    tried = await tests.run(objection.test)
    if isinstance(tried, Unusable):
        return _remarked(opinion.assessment, one_line(f"Its test {tried.file.path} {tried.problem}.", 300))
    if tried.failed:
        return assessed(with_failing_test(objection, tried, findings.PROVEN_OBJECTION))
    if tried.has_errors:
        return _remarked(opinion.assessment, f"A part of its test, {tried.name_in_record}, could not be run.")
    if ask is None:
        return _remarked(opinion.assessment, f"Its test, {tried.name_in_record}, passes.")
    refuted = template("refuted").format(reason=objection.reason, path=tried.file.path, content=tried.file.content)
    session = await ask(JUDGE, "refuted", refuted)
    return await settle(opinion_on(objection.condition, session), tests, None)


def with_failing_test(objection: Objection, tried: Tried, failure: findings.Template) -> Finding:
    """It is only a doubt if the reviewer is unsure and the test shows nothing that the change broke."""
    entry = failure if objection.is_sure or tried.shows_a_regression else findings.DOUBT_WITH_A_TEST
    finding = objection.stated(entry, tests=tried.failures, file=tried.file.path, kept=tried.name_in_record)
    return replace(finding, test_source=_source(tried))


def _source(tried: Tried) -> str:
    """The whole file if it is short, and otherwise the first test that failed."""
    source = tried.file.content
    if len(source) > _LONGEST_SOURCE and (test := definition(tried.failed[0], source.encode())):
        source = source.encode()[test.start : test.end].decode()
    return source.strip() if len(source) <= _LONGEST_SOURCE else source[:_LONGEST_SOURCE].rpartition("\n")[0] + "\n…"


def _remarked(assessment: Assessment, remark: str) -> Assessment:
    (finding,) = assessment.findings
    return replace(assessment, findings=(replace(finding, text=f"{finding.text} {remark}"),))
