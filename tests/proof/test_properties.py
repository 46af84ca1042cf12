"""What must hold of the judge in every project, tried on generated ones."""

from dataclasses import replace

from hypothesis import given, settings
from hypothesis import strategies as st

from autocode.inputs.builtin import auto_plan, with_written
from autocode.model.assessment import Assessment
from autocode.model.observations import PROOF, Analysis
from autocode.model.reviews import ReviewerTrials
from autocode.model.runs import LineCoverage, NotStarted, Signalled, TestReport, TimedOut
from autocode.proof.checks import suite_commands
from autocode.proof.comparison import Compared, compare
from autocode.proof.results import Results
from autocode.proof.runs import RunLog
from tests.support.world import (
    FILES,
    NEW,
    OLD,
    OTHER,
    SUITE_AND_SCRIPT,
    TREES,
    World,
    changed,
    on_attempts,
    unless_alone,
)

STEADY = st.sampled_from(["passed", "failed", "crashed", "unnamed", "uninstalled", "skipped", "xfailed", "hangs", None])
UNSTEADY = st.builds(unless_alone, STEADY, STEADY) | st.builds(
    lambda attempts, then, otherwise: on_attempts(*attempts, then=then, otherwise=otherwise),
    st.sets(st.integers(0, 4), max_size=2),
    st.sampled_from(["passed", "failed"]),
    st.sampled_from(["passed", "failed"]),
)
ROWS = [f"{NEW}[1]", f"{OTHER}[gif]", f"{OTHER}[png]"]
SCRIPT = changed("tests/smoke.py", "test", "old", "new", is_script=True)
WRITTEN, AUTO = World().plan, auto_plan(None, False, None)
PLANS = st.sampled_from(
    [
        *(replace(WRITTEN, proof_kind=kind) for kind in ("bugfix", "feature", "preserve")),
        AUTO,
        with_written(AUTO, WRITTEN),
    ]
)


@st.composite
def worlds(draw, behaviours=STEADY | UNSTEADY):
    """An honest fix with a few things wrong, so that most worlds are one step away from a PASS."""
    world, tests = World(), [NEW, OLD, OTHER]
    if draw(st.booleans()):
        world, tests = world.where(**dict.fromkeys(TREES, dict.fromkeys(ROWS, "passed"))), tests + ROWS
    for _ in range(draw(st.integers(0, 3))):
        trees, test = draw(st.sets(st.sampled_from(TREES), min_size=1)), draw(st.sampled_from(tests))
        behaviour = draw(behaviours)
        world = world.where(**{tree: {test: behaviour} for tree in trees})
    if draw(st.booleans()):
        failing = draw(st.frozensets(st.sampled_from(TREES), max_size=3))
        world = replace(world, script_fails_on=failing).having(suites=(SUITE_AND_SCRIPT,), files=FILES | SCRIPT)
    return replace(
        world.having(adversarial=draw(st.booleans())),
        plan=draw(PLANS),
        coverage=draw(st.sampled_from([None, LineCoverage(run=(1,)), LineCoverage(missed=(1,))])),
        controls=draw(st.sampled_from([{}, {"ignored": ("dist/",)}])),
    )


def cut_short(run, kept):
    tests = dict(list(run.report.tests.items())[:kept])
    return replace(run.report, finished=False, tests=tests, unfinished=())


DAMAGE = {
    "timed out at once": lambda run: replace(run, ending=TimedOut(900), report=TestReport()),
    "timed out later": lambda run: replace(run, ending=TimedOut(900), report=cut_short(run, 1)),
    "killed": lambda run: replace(run, ending=Signalled(9), report=cut_short(run, 1)),
    "lost its end mark": lambda run: replace(run, report=cut_short(run, 0)),
    "never started": lambda run: replace(run, ending=NotStarted("no space"), report=TestReport()),
    "garbled": lambda run: replace(run, report=replace(run.report, tests={}, tampering=("a line is garbled",))),
    "leaked": lambda run: replace(run, report=replace(run.report, leaks=("/elsewhere/shop.py",))),
}


def with_one_run(observed, key, run):
    runs = {other: seen for other, seen in observed.runs.items() if other != key}
    return replace(observed, runs=runs | ({key: run} if run else {}))


@settings(max_examples=120)
@given(worlds())
def test_losing_or_damaging_any_one_run_never_gives_a_pass(world):
    observed = world.observe()
    if world.decide(observed).verdict != "PASS":
        for key, run in observed.runs.items():
            for name, damage in {"removed": lambda _: None, **DAMAGE}.items():
                assert world.decide(with_one_run(observed, key, damage(run))).verdict != "PASS", (name, key)


@given(worlds(STEADY), st.sampled_from(list(DAMAGE)))
def test_nor_does_it_when_collecting_goes_on_afterwards(world, name):
    observed = world.observe()
    if world.decide(observed).verdict != "PASS":
        for key, run in observed.runs.items():
            resumed = world.observe(with_one_run(observed, key, DAMAGE[name](run)))
            assert world.decide(resumed).verdict != "PASS", key


@given(worlds())
def test_a_pass_needs_every_run_that_was_made(world):
    observed = world.observe()
    if world.decide(observed).verdict == "PASS":
        for key in observed.runs:
            assert world.decide(with_one_run(observed, key, None)).verdict != "PASS", key


@given(worlds(), st.data())
def test_only_a_comparison_that_was_made_says_no_regression(world, data):
    observed = world.observe()
    observed = with_one_run(observed, data.draw(st.sampled_from([None, *observed.runs])), None)
    (suite,) = suite_commands(world.job, world.change)
    comparison = compare(RunLog(world.change, observed), suite)
    claims = [text for text in world.judge(observed).proof.assessment.evidence if text.startswith("No regression")]
    if claims:
        assert isinstance(comparison, Compared)
        assert {run.spec.side for run in comparison.runs} == {"candidate", "base", "replay"}
        assert all(run.log in claims[0] for run in comparison.runs)
    elif not isinstance(comparison, Compared):
        assert world.decide(observed).verdict != "PASS"


@given(worlds(), st.sampled_from(["leaked", "never started", "tampered"]))
def test_every_run_on_every_tree_is_validated(world, name):
    def tampered(run):
        return replace(run, report=replace(run.report, tampering=("an outcome was rewritten",)))

    observed = world.observe()
    for key, run in observed.runs.items():
        if name != "tampered" or run.spec.tree != "base":  # what the base itself does is the project's own way
            resumed = world.observe(with_one_run(observed, key, DAMAGE.get(name, tampered)(run)))
            assert world.decide(resumed).verdict != "PASS", key


@given(worlds())
def test_a_failure_on_the_base_earns_credit_only_when_it_recurs_alone(world):
    observed = world.observe()
    proof, runs = world.judge(observed).proof, list(observed.runs.values())
    alone = [run for run in runs if run.spec.exclusive and run.spec.attempt]
    for name in proof.already_broken:
        on_base = (result for run in alone if run.spec.tree == "base" for result in Results(run).failing)
        assert name in {result.id for result in on_base}
    if world.decide(observed).verdict == "PASS" and proof.kind != "preserve":
        assert any(run.spec.tree == "flip" for run in alone)
        passes = {test.id for run in runs if run.spec.tree == "flip" for test in run.report.having("passed")}
        assert proof.fail_to_pass and passes.isdisjoint(proof.fail_to_pass)


@given(worlds(), st.sampled_from(["analyses", "challenges", "reviewer_trials"]))
def test_an_analyzer_never_raises_a_result(world, analyzer):
    """Row by row, since beside an unmet condition only a lack of evidence holds the proof back."""

    def results(observed):
        decision = world.decide(observed)
        return [decision.verdict, *(row.result for row in (*decision.rows, decision.proof))]

    observed, names = world.observe(), [PROOF, *(condition.id for condition in world.plan.conditions)]
    praise = Analysis(remarks=("All is well.",))
    if analyzer == "reviewer_trials":
        praise = ReviewerTrials(Assessment(praise.remarks), 1.0, True, (), 0.0)
    assert results(replace(observed, **{analyzer: dict.fromkeys(names, praise)})) == results(observed)


@given(worlds())
def test_adversarial_mode_gives_no_pass_without_its_trials(world):
    world = world.having(adversarial=True)
    assert world.decide(replace(world.observe(), analyses={})).verdict != "PASS"


@given(worlds(STEADY))
def test_a_pass_is_never_more_lenient_than_the_suite(world):
    """Nothing is waived in these worlds, and no test follows a rename."""
    if world.decide().verdict == "PASS":
        (suite,) = suite_commands(world.job, world.change)
        base, candidate, replay = (world.run(suite.on(side)) for side in ("base", "candidate", "replay"))
        assert not base.succeeded or (candidate.succeeded and replay.succeeded)
        assert {test.id for test in base.report.having("passed")} <= {
            test.id for test in replay.report.having("passed")
        }
