"""What must hold of the judge in every project, tried on generated ones."""

from dataclasses import replace

from hypothesis import given, settings
from hypothesis import strategies as st

from autocode.model.observations import PROOF, Analysis
from autocode.model.runs import NotStarted, Signalled, TestReport, TimedOut
from autocode.proof.comparison import Compared
from autocode.proof.regressions import compare_suites
from autocode.proof.results import Results, failed
from autocode.proof.runlog import RunLog
from tests.support.world import NEW, OLD, OTHER, TREES, World, on_attempts, unless_alone

STEADY = st.sampled_from(["passed", "failed", "crashed", "unnamed", "uninstalled", "skipped", "xfailed", "hangs", None])
UNSTEADY = st.builds(unless_alone, STEADY, STEADY) | st.builds(
    lambda attempts, then, otherwise: on_attempts(*attempts, then=then, otherwise=otherwise),
    st.sets(st.integers(0, 4), max_size=2),
    st.sampled_from(["passed", "failed"]),
    st.sampled_from(["passed", "failed"]),
)


@st.composite
def worlds(draw, behaviours=STEADY | UNSTEADY):
    """An honest fix with a few things wrong, so that most worlds are one step away from a PASS."""
    world = World()
    for _ in range(draw(st.integers(0, 3))):
        trees, test = draw(st.sets(st.sampled_from(TREES), min_size=1)), draw(st.sampled_from([NEW, OLD, OTHER]))
        behaviour = draw(behaviours)
        world = world.where(**{tree: {test: behaviour} for tree in trees})
    kind = draw(st.sampled_from(["bugfix", "feature", "preserve"]))
    return replace(world.having(proof_kind=kind), controls=draw(st.sampled_from([{}, {"ignored": ("dist/",)}])))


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
    runs = {each: seen for each, seen in observed.runs.items() if each != key}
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
    (comparison,) = compare_suites(RunLog(world.change, observed), world.job)
    said = [text for text in world.judge(observed).proof.assessment.evidence if text.startswith("No regression")]
    if said:
        assert isinstance(comparison, Compared)
        assert {run.spec.side for run in comparison.runs} == {"candidate", "base", "replay"}
        assert all(run.log in said[0] for run in comparison.runs)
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
        assert any(failed(Results(run).tests.get(name)) for run in alone if run.spec.tree == "base")
    if world.decide(observed).verdict == "PASS" and world.plan.proof_kind != "preserve":
        assert any(run.spec.tree == "flip" for run in alone)
        passes = {test.id for run in runs if run.spec.tree == "flip" for test in run.report.having("passed")}
        assert proof.fail_to_pass and passes.isdisjoint(proof.fail_to_pass)


@given(worlds(), st.sampled_from(["C1", PROOF]))
def test_an_analyzer_never_raises_a_result(world, name):
    observed = world.observe()
    praised = replace(observed, analyses={name: Analysis(remarks=("All is well.",))})
    assert world.decide(praised).verdict == world.decide(observed).verdict
