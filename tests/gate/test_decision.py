from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from autocode import findings as catalogue
from autocode.gate import messages
from autocode.gate.approvals import Rejection
from autocode.gate.decision import Best, Counts, GateState, decide, needs_verifying
from autocode.gate.event import MOST_BLOCKS, Event
from autocode.gate.guards import Guard
from autocode.gate.messages import for_agent, for_user
from autocode.gate.watched import SettingsEdit
from autocode.model.assessment import ChangedTest
from autocode.model.conditions import Condition, Plan
from autocode.model.errors import Refused
from autocode.model.job import CandidateRef, Job, Pins
from autocode.model.settings import Settings
from autocode.record.verdict_file import VerdictSummary, summarize
from tests.record import samples

PINS = Pins("hash", "base", "criteria", "settings")
JOB = Job(Path("/project"), "base", Plan("Goal", (Condition("C1", "It works", "./check", "./check"),)), Settings())
TASK = Guard("task", "id", "now", JOB.root, JOB)
FAILURE = catalogue.NO_REMOVAL()
OUTAGE = catalogue.NOT_REVIEWED()
APPROVAL = catalogue.HUMAN_REVIEW(condition="C1", criterion="It looks right")
OLD_TEST = ChangedTest("test_old", "test_a.py", "assert 1 == 2", "-1\n+2", "key")
CHANGED = replace(APPROVAL, changed=(OLD_TEST,), actor="author-or-approver")
UNTESTED = catalogue.UNTESTED_CHANGE(places="a.py:3")
SET_UP = replace(OUTAGE, text="A variable was withheld.", option="Pass --pass-env TOKEN.", actor="user")
NO = Rejection("no 1", "test_old", "Keep the format.")
EDIT = SettingsEdit("edit 1", "autocode.toml", {"sandbox": (None, "off")})
FIRST, AGAIN = Event(), Event(again=True)


def unmet(met=0, failing=1, findings=(FAILURE,), tree="a"):
    named = tuple(("C1", finding) for finding in findings)
    return GateState(
        PINS, tree, VerdictSummary(False, PINS, CandidateRef("worktree", tree), met, 20, failing, named, "record")
    )


def outcomes(*states, event=FIRST):
    counts, seen = Counts(), []
    for state in states:
        outcome, counts = decide(state, event._replace(again=bool(seen)), counts)
        seen.append(outcome)
    return seen


def test_getting_as_far_as_the_suite_is_progress_only_with_an_edit():
    early = unmet(findings=(catalogue.OWN_TESTS_FAILED(),))
    assert needs_verifying(early, AGAIN, Counts())
    assert outcomes(early, unmet(failing=5), unmet(failing=5)) == ["blocked", "blocked", "stalled"]
    assert outcomes(early, *(unmet(failing=n, tree=str(n)) for n in (5, 4, 3, 3))) == ["blocked"] * 5


trees = st.sampled_from("aab")
pins = st.sampled_from([PINS] * 6 + [replace(PINS, **{name: "other"}) for name in vars(PINS)])
findings = st.lists(
    st.tuples(st.just("C1"), st.sampled_from([FAILURE, OUTAGE, APPROVAL, CHANGED, UNTESTED, SET_UP])), max_size=2
).map(tuple)
sources = st.builds(CandidateRef, st.sampled_from(["worktree", "worktree", "branch"]), trees)
numbers = st.integers(0, 20)
summaries = st.builds(
    VerdictSummary, st.booleans(), pins, sources, numbers, st.just(20), numbers, findings, st.just("r")
)
seldom = st.sampled_from([False] * 7 + [True])
text = seldom.map(lambda present: "why" if present else "")
states = st.builds(
    GateState,
    st.sampled_from([PINS] * 7 + [None]),
    trees,
    summaries | st.none(),
    seldom,
    text,
    text,
    seldom,
    seldom.map(lambda refused: (NO,) if refused else ()),
    seldom.map(lambda edited: (EDIT,) if edited else ()),
    seldom,
)
counts = st.builds(Counts, numbers, st.integers(0, 2), st.builds(Best, numbers, numbers, numbers), trees | st.none())
events = st.sampled_from([FIRST, AGAIN, Event(shows_messages=False), Event(again=True, shows_messages=False)])


@given(st.lists(st.tuples(states, events), min_size=MOST_BLOCKS + 1, max_size=30), counts)
def test_every_sequence_of_stops_ends(stops, counts):
    in_a_row = 0
    for state, event in stops:
        outcome, counts = decide(state, event, counts)
        in_a_row = in_a_row + 1 if outcome == "blocked" else 0
        assert in_a_row <= MOST_BLOCKS


@given(st.lists(states, min_size=10, max_size=30), events, counts)
def test_done_is_said_exactly_for_a_sealed_pass_on_this_source(states, event, counts):
    for state in states:
        outcome, sealed = decide(state, event, counts)[0], state.sealed
        is_ours = sealed and sealed.pins == state.pins and sealed.source == CandidateRef("worktree", state.tree)
        is_clear = not (state.is_stale or state.fault or state.out_of_time or state.edits)
        assert (outcome == "verified") == bool(is_ours and sealed.passed and is_clear)
        assert outcome in ("verified", "blocked") or "is not done" in for_user(outcome, TASK, state)


@given(states, events)
def test_a_first_stop_is_allowed_only_for_a_cause(state, event):
    outcome = decide(state, event, Counts())[0]
    assert outcome in ("verified", "blocked", "waiting", "gave up")
    if outcome == "waiting":
        findings = {finding for _, finding in state.verdict.findings} if state.verdict else set()
        assert findings <= {APPROVAL, SET_UP} and (findings or state.edits)
        assert state.verdict or state.is_unchanged
    assert outcome != "gave up" or state.gave_up


def test_two_further_stops_without_progress_escalate():
    assert outcomes(unmet(), unmet(tree="b"), unmet(), unmet()) == ["blocked", "blocked", "stalled", "suspended"]
    assert outcomes(*[GateState(fault="Broken.")] * 3) == ["blocked", "blocked", "stalled"]


def test_swinging_between_two_states_is_no_progress():
    assert outcomes(unmet(0, 1), unmet(1, 2), unmet(0, 1), unmet(1, 2))[2:] == ["blocked", "stalled"]


def test_fixing_a_suite_that_first_ran_late_is_progress():
    assert set(outcomes(unmet(0, 1), *(unmet(1, failing) for failing in (6, 5, 4, 3)))) == {"blocked"}


def test_progress_and_timeouts_last_for_eight_blocks():
    assert outcomes(*(unmet(met) for met in range(9))) == ["blocked"] * 8 + ["block_limit"]
    assert outcomes(*[GateState(out_of_time=True)] * 9) == ["blocked"] * 8 + ["block_limit"]


def test_guarding_again_takes_the_user_and_a_change():
    suspended = Counts(let_go_at="a")
    seen = {
        (tree, again): decide(unmet(tree=tree), Event(again=again), suspended)[0]
        for tree in "ab"
        for again in (False, True)
    }
    assert [key for key, outcome in seen.items() if outcome == "blocked"] == [("b", False)]
    assert not needs_verifying(GateState(PINS, "a"), FIRST, suspended)


def test_only_missing_evidence_is_sought_again():
    asked = [needs_verifying(unmet(findings=[cause]), AGAIN, Counts()) for cause in (FAILURE, APPROVAL, OUTAGE)]
    assert asked == [False, False, True]


def test_a_reviewers_no_is_not_asked_again_even_beside_an_outage():
    no = catalogue.UNCITED_OBJECTION(reason="It is wrong.")
    assert not any(needs_verifying(unmet(findings=causes), AGAIN, Counts()) for causes in ([no], [no, OUTAGE]))
    assert needs_verifying(unmet(findings=[APPROVAL, OUTAGE]), AGAIN, Counts())


@given(st.integers(1, 200), st.text(min_size=1, max_size=9), st.integers(1, 2000))
def test_a_reason_is_bounded_and_keeps_options_from_the_agent(many, word, length):
    finding = replace(FAILURE, text=word * length, remedy=word * length, option="Pass --no-suite.")
    reason = for_agent(TASK, unmet(findings=[finding] * many))
    assert len(reason) < messages.LONGEST_REASON
    assert "./check" in reason
    assert "--no-suite" not in reason and "\x1b" not in reason


def test_a_refusal_reaches_the_agent_without_its_option():
    refusal = Refused("It touches review/.", option="Allow that if it is yours.")
    assert (messages.cause(refusal), str(refusal)) == (refusal.text, "It touches review/. Allow that if it is yours.")
    assert "git rm" in messages.cause(Refused("It holds bytecode. Take it out with `git rm --cached`."))


def test_a_turn_is_told_from_a_task_by_its_kind():
    turn = TASK._replace(kind="turn")
    assert "the change is not verified" in for_agent(turn, unmet())
    assert 'the change for "Goal"' in for_user("stalled", turn, unmet())
    assert 'the task "Goal"' in for_user("stalled", TASK, unmet())


def test_a_changed_test_and_untested_code_are_each_sent_back_once():
    for finding, advice in ((CHANGED, "Restore these tests"), (UNTESTED, "Add a test")):
        states = [unmet(findings=[finding], tree=tree) for tree in "aab"]
        assert outcomes(*states) == ["blocked", "waiting", "waiting"]
        assert advice in for_agent(TASK, states[0])


def test_what_only_a_person_can_fix_goes_to_the_person():
    state = unmet(findings=[SET_UP, catalogue.SUITE_DEFERRED()])
    assert needs_verifying(state, FIRST, Counts())
    assert outcomes(state) == ["waiting"] and "--pass-env TOKEN" in for_user("waiting", TASK, state)
    assert outcomes(unmet(findings=[SET_UP, FAILURE])) == ["blocked"]


def test_a_no_sends_the_agent_back_even_after_it_gave_up_but_not_for_ever():
    waiting = unmet(findings=[CHANGED])
    refused = waiting._replace(rejections=(NO,))
    seen = outcomes(waiting, waiting._replace(gave_up="Why?"), *[refused] * 4)
    assert seen == ["blocked", "gave up", "blocked", "blocked", "stalled", "suspended"]
    assert "Keep the format." in for_agent(TASK, refused)


def test_a_host_that_shows_no_message_has_the_agent_say_that_a_person_is_needed():
    assert outcomes(*[unmet(findings=[APPROVAL])] * 2, event=Event(shows_messages=False)) == ["blocked", "waiting"]


def test_a_reason_says_how_to_get_the_environment_that_the_checks_had(tmp_path):
    (tmp_path / ".venv").mkdir()
    (tmp_path / ".venv/pyvenv.cfg").touch()
    job = replace(JOB, root=tmp_path, settings=Settings(setup_command="make"))
    assert f"`cd {tmp_path} && . .venv/bin/activate && make`" in for_agent(TASK._replace(job=job), unmet())


@pytest.mark.parametrize(
    ("isolation", "sandbox", "is_said"),
    [("checkout, no network", "auto", True), ("checkout", "off", False), ("landlock", "auto", False)],
)
def test_the_user_is_told_when_no_sandbox_worked(isolation, sandbox, is_said):
    had_sandbox = summarize(samples.verification(isolation=isolation)).had_sandbox
    state, task = unmet(), TASK._replace(job=replace(JOB, settings=Settings(sandbox=sandbox)))
    state = state._replace(sealed=replace(state.sealed, had_sandbox=had_sandbox))
    assert {"without a sandbox" in for_user(outcome, task, state) for outcome in ("verified", "stalled")} == {is_said}
