"""Which tests are run for the flip and ahead of the suite, and that running fewer costs no protection."""

from dataclasses import replace
from fractions import Fraction

import pytest

from autocode.inputs.builtin import auto_plan
from autocode.model.change import Edit
from autocode.model.observations import PROOF, Analysis, Observations
from autocode.model.runs import LineCoverage
from autocode.source.tests import changed_tests
from tests.support.world import NEW, OLD, OTHER, World, changed, unless_alone

FILE = "tests/test_a.py"
BEFORE = "import shop\n\n\ndef test_old():\n    assert shop.total([]) == 0\n"
ADDED = "\n\ndef test_new():\n    assert shop.total([1]) == 1\n"
PRODUCT = changed("shop.py", "product", "x = 1", "x = 2")


def turn(after=BEFORE + ADDED, **more_files):
    files = PRODUCT | changed(FILE, "test", BEFORE, after, holds_tests=True) | more_files
    world = World(plan=auto_plan(None, False), coverage=LineCoverage(run=(1,)))
    return world.having(
        files=files, paths=frozenset(files), changed_test_files=(FILE,), old_test_files=(FILE, "tests/test_b.py")
    )


def in_the_gate(world):
    observed = world.observe(Observations(checks_first=True, controls=world.controls))
    return world.outcome(observed), {spec for _, spec in observed.runs}


def titles(spec):
    return sorted(path[-1] for path in spec.only_tests)


@pytest.mark.parametrize(
    ("path", "before", "after", "expected"),
    [
        (FILE, BEFORE, BEFORE + ADDED, ["test_new"]),
        (FILE, BEFORE, "import os\n" + BEFORE.replace("== 0", "== 0  # why") + ADDED, ["test_new"]),
        (FILE, BEFORE + "    assert 1\n", BEFORE, ["test_old"]),
        (FILE, BEFORE, BEFORE.replace("def", "@slow\ndef"), ["test_old"]),
        (FILE, "ROWS = [1]\n" + BEFORE, "ROWS = [1, 2]\n" + BEFORE + ADDED, None),
        ("a.test.js", "it('a', () => {});", "it('a', () => {});\nit('b', () => {});", ["b"]),
        ("a.test.js", "it('a', () => {})", "it('a', () => {})\nit.each([1])('b %d', () => {})", None),
        ("a_test.go", "package a\n", 'package a\n\nimport "testing"\n\nfunc TestB(t *testing.T) {}\n', ["TestB"]),
        ("a_spec.rb", "", "it 'b' do end", None),
    ],
)
def test_the_changed_tests_of_a_file(path, before, after, expected):
    tests = changed_tests(Edit(path, before.encode(), after.encode()))
    assert (tests and [test.name for test in tests]) == expected


def test_only_the_suite_the_replay_and_the_base_are_whole():
    outcome, specs = in_the_gate(turn())
    assert outcome == "PASS"
    assert sorted(spec.tree for spec in specs if spec.only is None) == ["base", "candidate", "replay"]
    assert [titles(spec) for spec in specs if spec.only] == [["test_new"]] * 6


def test_passing_own_tests_do_not_stand_in_for_the_suite():
    assert in_the_gate(turn().where(candidate={OTHER: "failed"}, replay={OTHER: "failed"}))[0] == "FAIL regression"


def test_the_gate_answers_at_once_when_a_new_test_fails():
    world = turn().where(candidate={NEW: "failed"})
    outcome, specs = in_the_gate(world)
    assert outcome == "FAIL own-tests-failed suite-deferred"
    assert {tuple(titles(spec)) for spec in specs} == {("test_new",), ("test_new", "test_old")}
    assert world.outcome() == "FAIL new-test-failed"


@pytest.mark.parametrize(
    "behaviour",
    [
        lambda spec: "failed" if titles(spec) == ["test_new"] else "passed",
        lambda spec: "failed" if spec.only and not spec.exclusive else "passed",
        lambda spec: "warned" if spec.only else "passed",
    ],
    ids=["needs the test before it", "met another run", "upsets a plugin"],
)
def test_an_honest_test_that_fails_by_itself_is_left_to_the_suite(behaviour):
    world = turn().where(candidate={NEW: behaviour})
    assert in_the_gate(world)[0] == "PASS"
    assert world.judge().proof.fail_to_pass == (NEW,)


def test_a_test_that_needs_another_file_flips_in_the_whole_suite():
    assert (
        turn().where(candidate={NEW: lambda spec: "failed" if spec.only else "passed"}).judge().proof.kind == "bugfix"
    )


def test_a_failure_of_our_own_making_is_not_sent_back():
    world = turn().where(candidate={NEW: lambda spec: "passed" if spec.controls else "crashed"})
    assert in_the_gate(replace(world, controls={"ignored": ("dist/",)}))[0] == "UNVERIFIED checkout-ignored"


@pytest.mark.parametrize(
    ("on_base", "expected"), [("passed", "FAIL own-tests-failed suite-deferred"), ("failed", "PASS")]
)
def test_an_edited_test_is_sent_back_only_if_it_passed_before(on_base, expected):
    world = turn(BEFORE.replace("[]", "list()") + ADDED).where(
        base={OLD: on_base}, **{tree: {OLD: "failed"} for tree in ("candidate", "flip", "replay")}
    )
    assert in_the_gate(world)[0] == expected


def test_a_failure_has_not_recurred_in_a_repeat_that_never_got_to_it():
    def behaviour(spec):
        return None if spec.controls or spec.only else "passed" if spec.exclusive else "failed"

    world = replace(turn().where(candidate={OTHER: behaviour}), controls={"ignored": ("dist/",)})
    assert world.outcome() == "PASS"


def test_a_test_that_was_already_red_flips_beside_the_new_one():
    world = turn().where(base={OTHER: "failed"}, flip={OTHER: "failed"})
    assert set(world.judge().proof.fail_to_pass) == {NEW, OTHER}


def test_a_changed_data_file_may_flip_any_test():
    world = turn(**changed("tests/rows.csv", "test", "1", "1\n2")).where(flip={NEW: "passed", OTHER: "failed"})
    assert world.judge().proof.fail_to_pass == (OTHER,)


def test_a_skip_is_looked_into_without_the_rest_of_its_file():
    world = turn().where(**{tree: {OLD: "skipped"} for tree in ("base", "candidate", "flip", "replay")})
    outcome, specs = in_the_gate(replace(world, controls={"ignored": ("dist/",)}))
    assert (outcome, [titles(spec) for spec in specs if spec.controls]) == ("PASS", [["test_old"]])


@pytest.mark.parametrize(("now", "expected"), [("failed", "PASS"), ("passed", "FAIL regression")])
def test_a_pass_from_an_earlier_turn_accuses_the_change_only_if_it_recurs(now, expected):
    def inherit(run):
        return replace(run, inherited=run.spec.tree == "base" and not run.spec.attempt)

    world = turn().where(
        base={OTHER: unless_alone("passed", now)}, candidate={OTHER: "failed"}, replay={OTHER: "failed"}
    )
    assert replace(world, alter=inherit).outcome() == expected


@pytest.mark.parametrize(
    ("then", "now", "expected"), [("skipped", "passed", "UNVERIFIED changed-tests"), ("passed", "failed", "PASS")]
)
def test_an_edited_test_is_held_against_what_the_base_does_now(then, now, expected):
    def inherit(run):
        return replace(run, inherited=run.spec.tree == "base" and not run.spec.attempt)

    world = turn(BEFORE.replace("== 0", "== 1") + ADDED).where(
        base={OLD: unless_alone(then, now)}, replay={OLD: "failed"}
    )
    assert replace(world, alter=inherit).outcome() == expected


@pytest.mark.parametrize("world", [World(), turn()], ids=["a check", "the suite"])
def test_a_coin_toss_gets_through_less_than_once_in_a_hundred(world):
    """Adds up every way to a flip, second tries included, in which the test fails with the change twice at most."""

    def chance(runs, failures_left):
        observed = Observations(runs=runs, stubs=(), analyses={PROOF: Analysis()})
        judgement = world.judge(observed)
        if not judgement.wanted:
            return world.outcome(observed) == "PASS" and bool(judgement.proof.fail_to_pass)
        request = judgement.wanted[0]
        tree, made = request.spec.tree, [run for (_, spec), run in runs.items() if spec == request.spec]
        if made or tree in ("base", "replay"):
            return chance(runs | {request.key: made[0] if made else world.run(request.spec)}, failures_left)
        total = chance(runs | {request.key: world.run(request.spec)}, failures_left)
        if tree == "candidate" and failures_left:  # a pass on the base is final, as a property of the judge says
            unlucky = world.where(candidate={NEW: "failed"}).run(request.spec)
            total += chance(runs | {request.key: unlucky}, failures_left - 1)
        return Fraction(total, 2)

    assert Fraction(1, 128) <= chance({}, 2) < Fraction(1, 100)
