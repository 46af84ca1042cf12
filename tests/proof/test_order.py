"""The judge states the order of work, and whatever it wanted and did not get is a finding."""

from dataclasses import replace

import pytest

from autocode.inputs.builtin import auto_plan, with_written
from autocode.model.assessment import Assessment
from autocode.model.conditions import Condition
from autocode.model.observations import PROOF, Analysis, Observations
from autocode.model.reviews import ReviewerTrials
from autocode.model.runs import RunSpec
from autocode.proof.judge import Step
from autocode.proof.runs import RunRequest
from tests.proof.test_rules import FIX
from tests.support.world import CHECK, NEW, SUITE

MET = Assessment(("It is met.",))
NO_STUBS = Condition("prc-no-stubs", "No stubs", "", builtin="no-stubs")


def rounds(world, observed):
    """What the judge wants in each round, while it is given runs and nothing else."""
    observed.stubs = ()
    while True:
        wanted = world.judge(observed).wanted
        yield wanted
        requests = [work for work in wanted if isinstance(work, RunRequest)]
        if not requests:
            return
        observed.runs |= {request.key: world.run(request.spec) for request in requests}


def commands(wanted):
    return {work.spec.command for work in wanted if isinstance(work, RunRequest)}


def test_the_checks_and_the_suite_start_together():
    assert commands(next(rounds(FIX, Observations()))) == {CHECK, SUITE}


def test_the_gate_runs_no_suite_until_the_checks_pass():
    assert commands(next(rounds(FIX, Observations(checks_first=True)))) == {CHECK}
    assert FIX.outcome(FIX.observe(Observations(checks_first=True))) == "PASS"
    failing = FIX.where(candidate={NEW: "failed"})
    observed = failing.observe(Observations(checks_first=True))
    assert failing.outcome(observed) == "FAIL check-failed suite-deferred"
    assert {spec.command for _, spec in observed.runs} == {CHECK}


@pytest.mark.parametrize("decomposed", [True, False])
def test_a_conditions_own_review_goes_beside_the_runs_and_a_joint_one_after_them(decomposed):
    world = FIX.having(decomposed=decomposed)
    wanted = next(
        wanted
        for wanted in rounds(world, Observations(has_reviewer=True))
        if any(isinstance(work, Step) and work.kind == "review" for work in wanted)
    )
    assert bool(commands(wanted)) == decomposed


def test_a_check_that_failed_is_not_reviewed():
    *_, last = rounds(FIX.where(candidate={NEW: "failed"}), Observations(has_reviewer=True))
    assert [work.kind for work in last] == ["trials"]


def test_the_trials_wait_for_everything_else():
    world = FIX.having(adversarial=True, conditions=(*FIX.plan.conditions, NO_STUBS))
    observed = Observations()
    *earlier, (trials,) = rounds(world, observed)
    assert not [work for wanted in earlier for work in wanted if isinstance(work, Step)]
    assert trials.kind == "trials"
    assert [check.condition.id for check in trials.checks] == ["C1"]


def test_the_suite_is_not_searched_for_a_flip_while_a_checks_flip_is_being_confirmed():
    world = replace(FIX, plan=with_written(auto_plan(None, False, None), FIX.plan))
    observed = world.observe()
    assert world.outcome(observed) == "PASS"
    assert not [spec for _, spec in observed.runs if spec.command == SUITE and spec.tree == "flip"]


def test_an_error_of_ours_ends_only_its_own_conditions_work():
    second = Condition("C2", "It still adds up", CHECK, CHECK)
    world = FIX.having(conditions=(*FIX.plan.conditions, second))
    lost = ("C1", RunSpec(CHECK, "candidate", "candidate"))
    observed = world.observe(Observations(errors={"C1": "OSError: no space"}, abandoned={lost}))
    assert [row.result for row in world.decide(observed).rows] == ["UNVERIFIED", "PASS"]
    assert "internal-error" in world.outcome(observed)


def test_an_error_in_one_of_the_suites_runs_does_not_cancel_the_later_work():
    world = FIX.having(conditions=(*FIX.plan.conditions, NO_STUBS))
    observed = Observations(errors={PROOF: "OSError"}, abandoned={(PROOF, RunSpec(SUITE, "replay", "replay"))})
    assert [work.kind for work in list(rounds(world, observed))[-1]] == ["trials"]


EVERY_TRIAL = {
    "analyses": {"C1": Analysis(), PROOF: Analysis()},
    "challenges": {"C1": Analysis()},
    "reviewer_trials": {"C1": ReviewerTrials(MET, 1.0, True, (), 0.0)},
}


@pytest.mark.parametrize("absent", [None, *EVERY_TRIAL])
def test_a_trial_that_was_asked_for_and_is_absent_is_a_finding(absent):
    world = FIX.having(adversarial=True, challenge=True, engine="command")
    observed = world.observe(Observations(has_reviewer=True, reviews={"C1": MET}))
    observed = replace(observed, **{name: {} if name == absent else made for name, made in EVERY_TRIAL.items()})
    assert world.outcome(observed) == ("UNVERIFIED not-run" if absent else "PASS")
