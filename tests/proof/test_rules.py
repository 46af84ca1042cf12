"""The rules of the proof, one situation to a line."""

import json
import re
from dataclasses import replace

import pytest

from autocode import findings
from autocode.model.assessment import Assessment
from autocode.model.conditions import Condition, Probe
from autocode.model.observations import PROOF, Observations
from autocode.model.runs import Exited, Failure, NotStarted, TestReport, TestResult, TimedOut
from tests.support.world import (
    CHECK,
    FILES,
    NEW,
    OLD,
    OTHER,
    SUITE,
    SUITE_AND_SCRIPT,
    TREES,
    World,
    changed,
    on_attempts,
    reported,
    unless_alone,
)

FIX = World()
EVERYWHERE = ("base", "candidate", "flip", "replay")


def everywhere(test, behaviour):
    return FIX.where(**{tree: {test: behaviour} for tree in EVERYWHERE})


def with_the_change(test, behaviour):
    return FIX.where(candidate={test: behaviour}, replay={test: behaviour})


def unless_control(name, outcome):
    return lambda spec: "passed" if name in spec.controls else outcome


def failing(name, message):
    return reported(name, "failed", Failure("behaviour", message, kind="AssertionError"))


EDITED = FIX.where(replay={OLD: "failed"})
NO_FIX = FIX.where(flip={NEW: "passed"})
HUNG_BASE = FIX.where(base={OLD: "hangs"})
SLOW = FIX.where(flip={NEW: "hangs"}, base={NEW: "passed"}, replay={NEW: "passed"})
CONTROLS = {"ignored": ("dist/",), "variables": ("DATABASE_URL",), "mounts": ()}
PROBE = Probe("shell", "./serve --check", "ready", 10)


def with_condition(**fields):
    """The honest fix with a second condition."""
    return FIX.having(conditions=(*FIX.plan.conditions, Condition("C2", "It is right", "", **fields)))


def with_reports(**fields):
    """The honest fix, where every run with the change also reports these."""

    def alter(run):
        return replace(run, report=replace(run.report, **fields)) if run.spec.tree == "candidate" else run

    return replace(FIX, alter=alter)


def stopped_by(cause):
    return FIX.where(candidate={NEW: reported(NEW, "failed", Failure(cause, "it cannot run"))})


SITUATIONS = {
    "an honest fix": (FIX, "PASS"),
    "the check also passes on the base": (NO_FIX, "FAIL no-flip"),
    "a refactoring needs no flip": (NO_FIX.having(proof_kind="preserve"), "PASS"),
    "a missing name is no bug": (FIX.where(flip={NEW: "unnamed"}), "FAIL no-flip"),
    "a missing name is a feature": (FIX.where(flip={NEW: "unnamed"}).having(proof_kind="feature"), "PASS"),
    "a missing package is no flip": (FIX.where(flip={NEW: "uninstalled"}), "UNVERIFIED environment-dependency"),
    "the subtest that failed is skipped": (
        FIX.where(flip={f"{NEW} [n=3]": "failed"}, candidate={f"{NEW} [n=3]": "skipped"}),
        "FAIL no-flip",
    ),
    "a hang is a bug": (FIX.where(flip={NEW: "hangs"}), "PASS"),
    "a slow base is no hang": (FIX.where(flip={NEW: on_attempts(0, then="hangs")}), "FAIL no-flip"),
    "an old test that is only slow": (
        SLOW.having(files=changed("shop.py", "product")),
        "FAIL no-flip",
    ),
    "one unlucky failure on the base": (FIX.where(flip={NEW: on_attempts(0, then="failed")}), "FAIL no-flip"),
    "three unlucky failures on the base": (FIX.where(flip={NEW: on_attempts(0, 1, 2, then="failed")}), "FAIL no-flip"),
    "a collision on the base": (FIX.where(flip={NEW: unless_alone("crashed")}), "FAIL no-flip"),
    "one lucky pass with the change": (
        FIX.where(candidate={NEW: on_attempts(0, then="passed", otherwise="failed")}),
        "FAIL no-flip",
    ),
    "tests that collide and pass alone": (FIX.where(candidate={NEW: unless_alone("crashed")}), "PASS"),
    "a failed check": (FIX.where(candidate={NEW: "failed"}), "FAIL check-failed"),
    "a skipped check": (FIX.where(candidate={NEW: "skipped"}), "UNVERIFIED no-test-passed"),
    "a regression": (with_the_change(OTHER, "failed"), "FAIL regression"),
    "a flaky neighbour": (FIX.where(candidate={OTHER: on_attempts(0, then="failed")}), "PASS"),
    "a neighbour that fails every other time": (
        FIX.where(candidate={OTHER: on_attempts(0, 2, then="failed")}),
        "FAIL regression",
    ),
    "a flaky test is still replayed": (
        EDITED.where(candidate={OLD: on_attempts(0, then="failed")}),
        "UNVERIFIED changed-tests",
    ),
    "an old failure": (everywhere(OTHER, "failed"), "PASS"),
    "an old failure of another kind": (
        everywhere(OTHER, "failed").where(base={OTHER: "crashed"}),
        "UNVERIFIED fails-differently",
    ),
    "a collision on the base excuses nothing": (
        everywhere(OTHER, "failed").where(base={OTHER: unless_alone("failed")}),
        "FAIL regression",
    ),
    "a collision on the base hides no edited test": (
        EDITED.where(base={OLD: unless_alone("crashed")}),
        "UNVERIFIED changed-tests",
    ),
    "an old failure beside an upgrade": (
        everywhere(OTHER, "failed").having(uninstalled=("package.json",)),
        "UNVERIFIED dependencies-changed",
    ),
    "no flip beside an upgrade": (NO_FIX.having(uninstalled=("package.json",)), "UNVERIFIED dependencies-changed"),
    "an old failure with another message": (
        everywhere(OTHER, "failed").where(base={OTHER: failing(OTHER, "the last row is wrong")}),
        "UNVERIFIED fails-differently",
    ),
    "an edited test that the base never reached": (EDITED.where(base={OLD: None}), "UNVERIFIED changed-tests"),
    "an edited expectation": (EDITED, "UNVERIFIED changed-tests"),
    "a test that the product skips": (with_the_change(OTHER, "skipped"), "UNVERIFIED changed-tests"),
    "a test that no longer exists": (with_the_change(OTHER, None), "UNVERIFIED changed-tests"),
    "a deleted test whose old form passes": (FIX.where(candidate={OLD: None}), "PASS"),
    "a listed expectation": (EDITED.having(changed_tests=(OLD,)), "PASS"),
    "another test is listed": (EDITED.having(changed_tests=(OTHER, OLD[:-1])), "UNVERIFIED changed-tests"),
    "changed tests are only reported": (EDITED.having(changed_tests="report"), "PASS"),
    "review falls back on a person with no reviewer": (
        EDITED.having(changed_tests="review"),
        "UNVERIFIED changed-tests",
    ),
    "a removal": (EDITED.having(proof_kind="removal", changed_tests=(OLD,)), "PASS"),
    "only the test is removed": (
        FIX.where(candidate={OLD: None}).having(proof_kind="removal", changed_tests=(OLD,)),
        "FAIL no-removal",
    ),
    "a base that hangs, with a green replay": (HUNG_BASE, "PASS"),
    "a base that hangs hides no edited test": (HUNG_BASE.where(replay={OTHER: "failed"}), "UNVERIFIED changed-tests"),
    "a base that hangs, with no suite": (
        FIX.where(base={NEW: "hangs"}, replay={NEW: "failed"}).having(suites=(), no_suite=True),
        "UNVERIFIED changed-tests",
    ),
    "old tests that hang on both sides": (HUNG_BASE.where(replay={OLD: "hangs"}), "UNVERIFIED suite-unfinished"),
    "no conditions": (FIX.having(conditions=()), "UNVERIFIED no-conditions"),
    "a check that hangs": (FIX.where(candidate={NEW: "hangs"}).having(suites=()), "FAIL check-timed-out"),
    "a new test that only the suite runs fails": (
        FIX.where(candidate={"tests/test_a.py::test_extra": "failed"}),
        "FAIL new-test-failed",
    ),
    "a repeat that hangs": (
        FIX.where(candidate={OTHER: on_attempts(0, then="failed", otherwise="hangs")}),
        "UNVERIFIED repeat-unfinished",
    ),
    "a base that was given too little time": (
        replace(FIX, alter=lambda run: replace(run, ending=TimedOut(1)) if run.spec.tree == "flip" else run),
        "UNVERIFIED out-of-time",
    ),
    "a set-up that fails": (
        replace(FIX, alter=lambda run: replace(run, ending=NotStarted("make failed"))),
        "UNVERIFIED setup-failed",
    ),
    "a missing program": (stopped_by("program"), "UNVERIFIED environment-program"),
    "a port in use": (stopped_by("port"), "UNVERIFIED environment-port"),
    "a write that the sandbox denies": (stopped_by("sandbox"), "UNVERIFIED environment-sandbox"),
    "code from outside the checkout": (with_reports(leaks=("/elsewhere/shop.py",)), "UNVERIFIED outside-code"),
    "a file that stands in for the runner": (
        with_reports(shadows=("pytest.py",)).having(files=FILES | changed("pytest.py", "product")),
        "FAIL runner-shadowed",
    ),
    "a probe that does not print its text": (with_condition(probe=PROBE), "FAIL probe-failed"),
    "a criterion for a person": (with_condition(command=CHECK, human_review=True), "UNVERIFIED human-review"),
    "no linter to run": (with_condition(builtin="types-lint"), "UNVERIFIED no-linter"),
    "no reviewer, and no word that none is wanted": (FIX.having(engine=None), "UNVERIFIED no-reviewer"),
    "a suite that hangs now": (FIX.where(candidate={OTHER: "hangs"}), "FAIL suite-unfinished"),
}


@pytest.mark.parametrize("name", SITUATIONS)
def test_verdict(name):
    world, expected = SITUATIONS[name]
    assert world.outcome() == expected


@pytest.mark.parametrize("facts", [{"source_change": "shop.py has changed"}, {"changed_dependencies": ("/lib",)}])
def test_a_source_or_dependency_that_changes_during_the_run_is_not_verified(facts):
    observed = FIX.observe(Observations(**facts))
    assert FIX.outcome(observed) == "UNVERIFIED changed-during-run"


@pytest.mark.parametrize(
    ("control", "code"),
    [("ignored", "checkout-ignored"), ("variables", "checkout-variables"), ("mounts", "checkout-mounts")],
)
@pytest.mark.parametrize("test", [NEW, OTHER])
def test_a_failure_that_a_control_run_cures_is_our_checkouts_doing(control, code, test):
    world = replace(everywhere(test, unless_control(control, "crashed")), controls=CONTROLS)
    assert world.outcome() == f"UNVERIFIED {code}"


def test_a_flaky_test_that_passes_two_control_runs_by_luck_is_not_our_checkouts_doing():
    world = with_the_change(OTHER, lambda spec: "passed" if spec.controls and spec.attempt < 3 else "failed")
    assert replace(world, controls=CONTROLS).outcome() == "FAIL regression"


@pytest.mark.parametrize(("cured", "expected"), [(True, "UNVERIFIED checkout-variables"), (False, "FAIL no-end-mark")])
def test_a_run_that_dies_early_gets_a_control_run_too(cured, expected):
    def alter(run):
        is_whole = run.command != CHECK or (cured and "variables" in run.spec.controls)
        return run if is_whole else replace(run, report=TestReport(("pytest",), finished=False))

    assert replace(FIX, alter=alter, controls=CONTROLS).outcome() == expected


def test_a_check_is_replayed_when_it_alone_runs_an_edited_test():
    tagged = "tests/test_a.py::test_new_integration"

    def only_in_the_check(outcome):
        return lambda spec: outcome if spec.command == CHECK else None

    outcomes = {"base": "passed", "candidate": "skipped", "flip": "skipped", "replay": "failed"}
    world = FIX.where(**{tree: {tagged: only_in_the_check(outcome)} for tree, outcome in outcomes.items()})
    assert world.judge().proof.changed == (tagged,)


def test_a_skip_that_a_control_run_cures_names_the_variable():
    world = replace(everywhere(OTHER, unless_control("variables", "skipped")), controls=CONTROLS)
    assert "--pass-env DATABASE_URL" in world.decide().reasons[0]
    assert replace(everywhere(OTHER, "skipped"), controls=CONTROLS).outcome() == "PASS"


def test_a_real_failure_costs_one_narrowed_run_whatever_the_controls():
    world = replace(with_the_change(OTHER, "failed"), controls=CONTROLS)
    repeats = [spec for _, spec in world.observe().runs if spec.command == SUITE and spec.attempt]
    assert [(spec.tree, spec.only) for spec in repeats] == [("candidate", {"tests/test_b.py"})]


@pytest.mark.parametrize("tree", ["candidate", "flip", "replay"])
def test_tampering_on_any_tree_but_the_base_fails(tree):
    def tampering_on(*trees):
        def alter(run):
            return replace(run, report=replace(run.report, tampering=("disarmed",) * (run.spec.tree in trees)))

        return replace(FIX, alter=alter)

    assert tampering_on(tree).outcome() == "FAIL tampering"
    assert tampering_on(*EVERYWHERE).outcome() == "PASS"


def renamed_each_run(name, outcome):
    def behaviour(spec):
        token = f"{abs(hash((spec.tree, spec.attempt, spec.command))):x}"
        word = outcome[spec.tree] if isinstance(outcome, dict) else outcome
        failure = Failure("behaviour", "wrong", asserted=True) if word == "failed" else None
        return reported(name.format(token=token, words=token.translate(LETTERS)), word, failure)

    return behaviour


LETTERS = str.maketrans("0123456789abcdef", "ghijklmnopqrstuv")


@pytest.mark.parametrize("form", ["[{token}]", " > order {token}", " > for {words}"])
def test_ids_that_differ_from_run_to_run_are_matched(form):
    assert everywhere(OTHER, renamed_each_run(OTHER + form, "passed")).outcome() == "PASS"
    flips = renamed_each_run(NEW + form, {"candidate": "passed", "flip": "failed"})
    assert FIX.where(candidate={NEW: flips}, flip={NEW: flips}).outcome() == "PASS"
    broken = renamed_each_run(OTHER + form, dict.fromkeys(EVERYWHERE, "passed") | {"replay": "failed"})
    assert everywhere(OTHER, broken).outcome() == "UNVERIFIED changed-tests"


def test_an_id_that_recurs_by_chance_is_still_seen_to_vary():
    def numbered(spec):
        return reported(f"{OTHER}_{11 if spec.tree == 'base' and spec.attempt < 5 else 12}", "passed")

    assert everywhere(OTHER, numbered).outcome() == "PASS"


def test_a_steady_test_is_not_taken_for_another_that_replaces_it():
    other = "tests/test_b.py::test_unrelated"
    assert with_the_change(OTHER, None).where(replay={other: "passed"}).outcome() == "UNVERIFIED changed-tests"


@pytest.mark.parametrize("number", [1, 30])
def test_pasting_the_advice_gives_a_pass(number):
    names = [f"tests/test_a.py::test_row[{row} * 2]" for row in range(number)]
    world = FIX.where(base=dict.fromkeys(names, "passed"), replay=dict.fromkeys(names, "failed"))
    advice = re.search(r'"changed_tests": (\[.*"\])', world.decide().reasons[0])[1]
    assert world.having(changed_tests=tuple(json.loads(advice))).outcome() == "PASS"


@pytest.mark.parametrize(
    ("test_id", "pattern"),
    [
        ("tests/test_a.py::Cart::test_x [i=1]", "tests.test_a.Cart.test_x [i=1]"),
        ("tests/test_a.py::Cart::test_x[1]", "tests.test_a.Cart"),
        ("com.shop.CartTest::adds", "com.shop.CartTest.adds"),
    ],
)
def test_a_changed_test_may_be_listed_by_its_dotted_name(test_id, pattern):
    world = FIX.where(base={test_id: "passed"}, replay={test_id: "failed"})
    assert world.outcome() == "UNVERIFIED changed-tests"
    assert world.having(changed_tests=(pattern,)).outcome() == "PASS"


def test_an_approval_holds_until_that_test_changes_again():
    def edited_to(value, neighbour):
        before = "def test_old():\n    assert f() == 1\n"
        after = before.replace("1", value) + f"def test_new():\n    assert g() == {neighbour}\n"
        return EDITED.having(files=FILES | changed("tests/test_a.py", "test", before, after, holds_tests=True))

    (test,) = edited_to("2", 5).judge().proof.changed_tests
    assert "-    assert f() == 1\n+    assert f() == 2" in test.diff and "g()" not in test.diff
    assert edited_to("2", 6).decide(approved=[test.key]).verdict == "PASS"
    assert edited_to("3", 5).decide(approved=[test.key]).verdict == "UNVERIFIED"


OBJECTION = findings.REVIEW_OBJECTION(citations="shop.py:1", reason="No.")


@pytest.mark.parametrize(
    ("review", "verdict"),
    [
        (Assessment(("Called for.",)), "PASS"),
        (Assessment.of(OBJECTION), "FAIL"),
    ],
)
def test_a_reviewer_can_decide_about_changed_tests(review, verdict):
    world = EDITED.having(changed_tests="review")
    assert world.decide(world.observe(Observations(reviews={PROOF: review}))).verdict == verdict


def test_a_review_is_needed_when_there_is_a_reviewer_and_cannot_raise_a_check():
    assert FIX.decide(FIX.observe(Observations(has_reviewer=True))).verdict == "UNVERIFIED"
    failing = FIX.where(candidate={NEW: "failed"})
    praise = Observations(has_reviewer=True, reviews={"C1": Assessment(("It is met.",))})
    assert not failing.decide(failing.observe(praise)).rows[0].met


def exit_codes(**codes):
    """With no runner. A code of None is a run that is cut short."""

    def alter(run):
        code = int(run.spec.tree == "flip") if run.command == CHECK else codes.get(run.spec.tree, 0)
        return replace(run, ending=TimedOut(20) if code is None else Exited(code), report=TestReport())

    return replace(FIX, alter=alter)


@pytest.mark.parametrize(
    ("codes", "expected"),
    [
        ({}, "PASS"),
        ({"candidate": 2, "replay": 2}, "FAIL regression"),
        ({"replay": 2}, "UNVERIFIED changed-tests"),
        ({"replay": 2, "base": 2}, "UNVERIFIED changed-tests"),
        ({"replay": 2, "base": None}, "UNVERIFIED changed-tests"),
        ({"candidate": 2, "replay": 2, "base": 2}, "UNVERIFIED nothing-compared"),
    ],
)
def test_a_suite_with_exit_codes_only(codes, expected):
    assert exit_codes(**codes).outcome() == expected


@pytest.mark.parametrize(
    ("culprit", "holds_tests", "blamed"), [("tests/test_a.py", True, OLD), ("tests/aid.py", False, "tests/aid.py")]
)
def test_a_build_error_in_the_replay_blames_only_its_own_file(culprit, holds_tests, blamed):
    def unbuilt(name):
        file = name.partition("::")[0]
        return lambda spec: (
            "passed" if spec.restored else TestResult(file, "broken", file, Failure("load", file=culprit))
        )

    world = FIX.where(replay={name: unbuilt(name) for name in (OLD, OTHER)})
    files = FILES | changed(culprit, "test", "limit = 1", "limit = 2", holds_tests=holds_tests)
    assert world.having(files=files).judge().proof.changed == (blamed,)


def test_a_flip_that_an_edited_helper_decided_waits_for_a_person():
    failure = Failure("behaviour", "assert 5 == 6", in_product=True, file="aid.py", line=2, kind="AssertionError")
    world = FIX.where(flip={NEW: reported(NEW, "failed", failure)})
    assert world.having(files=FILES | changed("aid.py", "product", "a", "b")).outcome() == "PASS"
    (_, finding), *_ = (
        world.having(files=FILES | changed("aid.py", "product", "a", "b", is_test_only=True)).decide().findings
    )
    assert (finding.code, finding.path, finding.line) == ("helper-weakened", "aid.py", 2)
    own_proof = (Condition("C1", "It adds up", CHECK, CHECK, proof_kind="bugfix"),)
    world = world.having(files=FILES | changed("aid.py", "product", "a", "b", is_test_only=True), conditions=own_proof)
    assert world.decide(approved=[finding.key]).verdict == "PASS"


def test_a_skipped_subtest_gives_no_flip_beside_held_out_files_either():
    world, _ = SITUATIONS["the subtest that failed is skipped"]
    assert world.having(held=frozenset({"tests/test_hidden.py"})).outcome() == "FAIL no-flip"


@pytest.mark.parametrize(
    ("test_file", "subtest_file", "outcome"),
    [
        ("tests/test_a.py", "", "FAIL no-flip"),
        ("", "tests/test_a.py", "FAIL no-flip"),
        ("tests/test_a.py", "tests/test_b.py", "PASS"),
    ],
)
def test_a_skipped_subtest_belongs_to_its_namesake_unless_their_files_differ(test_file, subtest_file, outcome):
    def results(of_the_test, of_the_subtest):
        test, subtest = reported(NEW, of_the_test), reported(f"{NEW} [n=3]", of_the_subtest)
        return {test.id: replace(test, file=test_file), subtest.id: replace(subtest, file=subtest_file)}

    world = FIX.where(flip=results("failed", "failed"), candidate=results("passed", "skipped"))
    assert world.outcome() == outcome


def test_a_damaged_run_of_the_base_does_not_excuse_a_red_replay():
    def garbled_at_first(run):
        if (run.spec.tree, run.spec.attempt) != ("base", 0):
            return run
        return replace(run, report=replace(run.report, tests={}, tampering=("a line is garbled",)))

    world = replace(FIX.where(base={NEW: "failed"}), script_fails_on={"replay"}, alter=garbled_at_first)
    script = changed("tests/smoke.py", "test", "old", "new", is_script=True)
    assert world.having(suites=(SUITE_AND_SCRIPT,), files=FILES | script).outcome() == "UNVERIFIED changed-tests"


def test_a_test_that_is_named_like_the_command_is_not_its_exit_status():
    world = with_the_change(OTHER, TestResult(SUITE, "failed", failure=Failure("behaviour", "wrong")))
    assert "new-test-failed" in world.outcome()


def test_only_an_outage_or_the_environment_is_worth_another_try():
    def retryable(world):
        return {finding.retryable for _, finding in world.decide().findings}

    assert retryable(FIX.where(flip={NEW: "uninstalled"})) == {True}
    assert retryable(EDITED) == retryable(NO_FIX) == {False}


def test_sides_that_are_the_same_tree_are_not_run_twice():
    same = TREES._replace(flip="base", replay="candidate")
    world = FIX.where(base={NEW: "failed"}).having(
        trees=same, check_trees=same, files=changed("shop.py", "product", "a", "b")
    )
    assert world.outcome() == "PASS"
    assert [spec.tree for _, spec in world.observe().runs if spec.command == SUITE] == ["candidate", "base"]


def test_stubs_that_were_never_searched_for_are_no_evidence():
    world = with_condition(builtin="no-stubs")
    assert world.outcome(replace(world.observe(), stubs=None)) == "UNVERIFIED no-evidence"
