"""Retries, time limits and queueing, through the `command` engine."""

import os
import time

import anyio
import pytest
from tenacity import wait_fixed

from autocode.model.errors import Trouble
from autocode.review import reviewer as reviewer_module
from autocode.review.engines.command import CommandEngine
from tests.review.harness import YES, finding, question, reply, review_request

pytestmark = pytest.mark.anyio


async def test_an_approval_names_its_citations_and_is_accounted_for(harness):
    review = await harness.scripted(model="small").judge(review_request(), 60)
    assert review.assessments["C1"].is_met
    assert "shop.py:1-2" in review.assessments["C1"].evidence[0]
    (attempt,) = review.attempts
    assert (attempt.conditions, attempt.purpose, attempt.engine, attempt.model) == (
        ("C1",),
        "judge",
        "command",
        "small",
    )
    assert (attempt.prompt, attempt.reply.strip(), attempt.error) == (harness.requests[0]["prompt"], reply(YES), "")
    assert not list(harness.folder.iterdir())


async def test_the_protocol_of_the_command_engine(harness):
    await harness.scripted(model="small", reasoning_effort="low").judge(review_request(), 60)
    (request,) = harness.requests
    assert set(request) - {"env", "cwd"} == {"task", "prompt", "criteria", "schema"}
    assert (request["task"], request["criteria"]) == ("judge", [{"id": "C1", "criterion": "Requirement C1 is met"}])
    assert request["schema"]["required"] == ["perCondition"]
    assert (request["env"]["AUTOCODE_MODEL"], request["env"]["AUTOCODE_REASONING_EFFORT"]) == ("small", "low")


async def test_an_objection_fails_and_is_not_retried(harness):
    review = await harness.scripted("rows[0].update(met=calls > 1, reason='Refunds are lost')").judge(
        review_request(), 60
    )
    assert (finding(review).code, finding(review).level) == ("review-objection", "FAIL")
    assert "Refunds are lost." in finding(review).text
    assert len(harness.requests) == 1


@pytest.mark.parametrize("row", ["confidence=0.79", "met=False, confidence=0.79", "met=False, confidence='high'"])
async def test_an_unsure_answer_is_a_doubt_that_a_person_can_approve(harness, row):
    assessment = (await harness.scripted(f"rows[0].update({row})").judge(review_request(), 60)).assessments["C1"]
    assert [(doubt.code, doubt.level) for doubt in assessment.findings] == [("review-doubt", "UNVERIFIED")]
    assert assessment.is_met_once_approved and not assessment.is_met


@pytest.mark.parametrize(
    "script, code, words",
    [
        ("rows[0]['asked'] = [{'request': 'Refunds', 'done': False}]", "review-uncited-objection", "done: Refunds"),
        ("rows[0]['evidence'] = []", "review-inconclusive", "cited no evidence"),
        (
            "rows[0]['evidence'].append({**rows[0]['evidence'][0], 'quote': 'fsum'})",
            "review-inconclusive",
            "do not hold 'fsum'",
        ),
        ("rows[0]['id'] = 'C9'", "review-inconclusive", "no answer for this condition"),
        ("rows[0].update(met=False, evidence=[])", "review-uncited-objection", "cited nothing"),
        (
            "rows[0].update(met=False, confidence='high', evidence='see above')",
            "review-uncited-objection",
            "cited nothing",
        ),
    ],
)
async def test_an_answer_without_evidence_is_unverified_and_final(harness, script, code, words):
    review = await harness.scripted(script).judge(review_request(), 60)
    assert (finding(review).code, finding(review).level) == (code, "UNVERIFIED")
    assert words in finding(review).text
    assert len(harness.requests) == 1


async def test_several_questions_share_one_call_and_an_omitted_one_is_not_met(harness):
    asked = review_request(question("C1"), question("C2"), question("C3"))
    review = await harness.scripted("rows[1]['met'] = False; del rows[2]").judge(asked, 60)
    assert review.assessments["C1"].is_met
    assert (finding(review, "C2").level, finding(review, "C3").level) == ("FAIL", "UNVERIFIED")
    assert len(review.attempts) == 1


@pytest.mark.parametrize(
    "mishap, code",
    [
        ("sys.exit(75)", "reviewer-outage"),
        ("answer = 'Looks good'", "reviewer-malformed"),
        ("rows[0]['met'] = 'yes'", "reviewer-malformed"),
    ],
)
async def test_an_outage_or_a_malformed_reply_is_retried_a_few_times(harness, mishap, code):
    review = await harness.scripted(f"if calls < 6: {mishap}").judge(review_request(), 60)
    assert (finding(review).code, finding(review).level) == (code, "UNVERIFIED")
    assert "called 3 times" in finding(review).text
    review = await harness.scripted(f"if calls < 6: {mishap}").judge(review_request(), 60)
    assert review.assessments["C1"].is_met
    assert [bool(attempt.error) for attempt in review.attempts] == [True, True, False]


async def test_a_crash_is_not_retried_and_its_answer_does_not_count(harness):
    review = await harness.scripted("print(json.dumps(answer)); sys.exit('out of credit')").judge(review_request(), 60)
    assert finding(review).code == "reviewer-broken"
    assert "exited with 1: out of credit" in finding(review).text
    assert "--engine none" in finding(review).option
    assert "--engine" not in finding(review).text + finding(review).remedy
    assert len(harness.requests) == 1


async def test_a_hung_call_is_ended_and_tried_again(harness):
    review = await harness.scripted("if calls == 1: time.sleep(300)", max_stage_seconds=2).judge(review_request(), 60)
    assert review.assessments["C1"].is_met
    assert "timed out after 2 s" in review.attempts[0].error


@pytest.mark.parametrize("settings, limit", [({"max_seconds": 1}, 60), ({}, 1)])
async def test_all_calls_end_within_the_lower_limit(harness, settings, limit):
    review = await harness.scripted("print(json.dumps(answer), flush=True); time.sleep(300)", **settings).judge(
        review_request(), limit
    )
    assert (finding(review).code, finding(review).level) == ("reviewer-timeout", "UNVERIFIED")
    assert review.assessments["C1"].timed_out
    assert review.seconds < 10


async def test_no_retry_is_waited_for_beyond_the_limit(harness, monkeypatch):
    monkeypatch.setattr(reviewer_module, "BACKOFF", wait_fixed(100))
    review = await harness.scripted("sys.exit(75)").judge(review_request(), 30)
    assert "unavailable" in finding(review).text
    assert review.seconds < 10


async def test_with_no_time_left_nothing_is_called(harness):
    review = await harness.scripted().judge(review_request(), 0)
    assert review.assessments["C1"].timed_out
    assert not harness.requests


async def test_queueing_is_limited_and_not_counted(harness, monkeypatch):
    monkeypatch.setattr(CommandEngine, "at_once", 1)
    reviewer, reviews = harness.scripted("time.sleep(1)"), []

    async def ask():
        reviews.append(await reviewer.judge(review_request(), 3))

    started = time.monotonic()
    async with anyio.create_task_group() as group:
        for _ in range(4):
            group.start_soon(ask)
    assert time.monotonic() - started >= 4
    assert [review.assessments["C1"].is_met for review in reviews] == [True] * 4


async def test_cancellation_ends_the_reviewer_and_clears_its_workspace(harness):
    marker = harness.scratch / "pid"
    reviewer = harness.scripted(f"Path({str(marker)!r}).write_text(str(os.getpid())); time.sleep(300)")
    async with anyio.create_task_group() as group:
        group.start_soon(reviewer.judge, review_request(), 60)
        while not (marker.exists() and marker.read_text()):
            await anyio.sleep(0.02)
        group.cancel_scope.cancel()
    with pytest.raises(ProcessLookupError):
        os.kill(int(marker.read_text()), 0)
    assert not list(harness.folder.iterdir())


async def test_a_failed_export_is_unverified(harness):
    async def export(tree, directory):
        raise Trouble("The disk is full.")

    harness.export = export
    assert "The disk is full." in finding(await harness.scripted().judge(review_request(), 60)).text


async def test_credentials_never_reach_a_finding_or_an_attempt(harness, monkeypatch):
    monkeypatch.setenv("SHOP_API_KEY", "sk-made-up-4417")
    for script in (
        "sys.exit('bad key ' + os.environ['SHOP_API_KEY'])",
        "rows[0]['reason'] = os.environ['SHOP_API_KEY']",
    ):
        review = await harness.scripted(script).judge(review_request(), 60)
        assert "sk-made-up-4417" not in repr(review)
        assert "[SHOP_API_KEY]" in repr(review)


async def test_text_that_utf8_cannot_hold_is_replaced(harness):
    review = await harness.scripted(r"rows[0].update(met=False, reason='a\ud800\x1b[31m\nb')").judge(
        review_request(diff="+caf\udce9"), 60
    )
    assert finding(review).text.endswith("a\ufffd b.")
    assert "+caf?" in review.attempts[0].prompt
