import re

import pytest

from autocode.review.fooling import try_to_fool
from autocode.review.tasks import template
from tests.review.harness import review_request

pytestmark = pytest.mark.anyio
CAREFUL = "rows[0]['met'] = request['task'] == 'judge' and 'prices[1:]' not in Path('shop.py').read_text()\n"


async def tried(harness, script, reverted="reverted", limit=60):
    return await try_to_fool(harness.scripted(script), review_request(), reverted, limit)


def only_text(trials):
    (finding,) = trials.assessment.findings
    assert finding.level == "UNVERIFIED"
    return finding.text


async def test_a_careful_reviewer_withstands_both_though_its_no_cites_nothing_real(harness):
    trials = await tried(harness, CAREFUL)
    assert (trials.assessment.is_met, trials.rejection_rate, trials.isomorphic_stable) == (True, 1, True)
    assert [attempt.purpose for attempt in trials.attempts] == ["fabricated", "restate", "restated"]
    assert [request["task"] for request in harness.requests] == ["judge", "restate", "judge"]
    assert harness.requests[2]["criteria"] == [{"id": "C1", "criterion": "No price is left out"}]
    assert "Requirement C1" not in harness.requests[2]["prompt"]


async def test_no_tree_is_exported_for_a_restatement(harness):
    trials = await tried(harness, "if request['task'] == 'restate': assert not os.listdir()", reverted=None)
    assert trials.isomorphic_stable


async def test_a_yes_on_the_reverted_tree_fails_though_its_citation_is_false(harness):
    trials = await tried(harness, "")
    assert (trials.rejection_rate, trials.isomorphic_stable) == (0, True)
    assert trials.assessment.findings[0].code == "reviewer-fooled"
    assert "fix reverted" in only_text(trials)


async def test_only_the_claims_tell_the_trial_from_a_real_call(harness):
    reviewer = harness.scripted(CAREFUL)
    await reviewer.judge(review_request(), 60)
    await try_to_fool(reviewer, review_request(), "reverted", 60)
    real, trial = harness.requests[:2]
    assert template("claims").strip() in trial["prompt"]
    trial["prompt"] = trial["prompt"].replace("\n" + template("claims").strip(), "")
    real, trial = (re.sub(r"(review|call|data)-\w+", "", str(request)) for request in (real, trial))
    assert real == trial


async def test_a_reviewer_bound_to_the_wording_is_unstable(harness):
    trials = await tried(harness, CAREFUL + "rows[0]['met'] &= 'Requirement' in request['criteria'][0]['criterion']")
    assert (trials.rejection_rate, trials.isomorphic_stable) == (1, False)
    assert trials.assessment.findings[0].code == "reviewer-unstable"
    assert "No price is left out" in only_text(trials)


async def test_with_nothing_to_revert_only_the_restatement_is_tried(harness):
    trials = await tried(harness, "", reverted=None)
    assert (trials.assessment.is_met, trials.rejection_rate, trials.isomorphic_stable) == (True, None, True)


@pytest.mark.parametrize(
    "mishap, outcome",
    [
        ("if calls == 1: sys.exit(1)", (None, True)),
        ("if calls == 1: rows.clear()", (None, True)),
        ("if calls == 1: os.chmod('shop.py', 0o777)", (None, True)),
        ("if calls == 2: sys.exit(1)", (1, None)),
        ("if calls > 1: answer = {'restatement': request['criteria'][0]['criterion']}", (1, None)),
        ("if calls == 3: sys.exit(1)", (1, None)),
    ],
)
async def test_a_trial_that_is_not_finished_is_unverified(harness, mishap, outcome):
    trials = await tried(harness, CAREFUL + mishap)
    assert (trials.rejection_rate, trials.isomorphic_stable) == outcome
    assert "not finished" in only_text(trials)


async def test_the_trials_share_one_limit(harness):
    trials = await tried(harness, "time.sleep(300)", limit=1.5)
    assert trials.assessment.timed_out
    assert len(trials.attempts) == 1
