"""The floor: the judge is never more lenient than the project's own test command, and accounts for every test."""

from dataclasses import replace

import pytest

from autocode.model.change import Package
from autocode.model.observations import Observations
from autocode.model.runs import COVERAGE_THRESHOLD, Exited, Failure, TestReport
from tests.proof.test_auto import RAN, automatic
from tests.proof.test_rules import CONTROLS, EDITED, FIX, everywhere, with_the_change
from tests.support.world import CHECK, FILES, NEW, OLD, OTHER, SUITE, SUITE_AND_SCRIPT, changed, on_attempts, reported

FAR = "web/test_c.py::test_far"
WEB = Package("web", ("pytest",), (".py",), ("cd web && pytest",))
ROOT = Package("", ("pytest",), (".py",), ("python -m pytest",))
TEST_FILE = "tests/test_a.py"


def test_a_row_that_the_product_drops_is_not_paired_with_a_new_one():
    swapped = {f"{OTHER}[gif]": None, f"{OTHER}[webp]": "passed"}
    world = everywhere(f"{OTHER}[gif]", "passed").where(candidate=swapped, replay=swapped)
    assert world.judge().proof.changed == (f"{OTHER}[gif]",)


def test_a_new_row_that_fails_is_not_excused_by_an_old_one():
    swapped = {f"{OTHER}[gif]": None, f"{OTHER}[webp]": "failed"}
    world = everywhere(f"{OTHER}[gif]", "failed").where(candidate=swapped, replay=swapped)
    assert world.outcome() == "UNVERIFIED fails-differently"


def fails(message, line=7, file="tests/test_b.py"):
    def behaviour(spec):
        text = message.format(run=f"{spec.tree}{spec.attempt}")
        return reported(OTHER, "failed", Failure("behaviour", text, file=file, line=line))

    return behaviour


@pytest.mark.parametrize(
    ("before", "now", "is_old"),
    [
        (fails("1000 == 900"), fails("1000 == 900"), True),
        (fails("1000 == 900"), fails("0 == 900"), False),
        (fails("no /api/v1"), fails("no /api/v2"), False),
        (fails("False", line=7), fails("False", line=6), False),
        (fails("order {run} costs 5"), fails("order {run} costs 5"), True),
        (fails("order {run} costs 5"), fails("order {run} costs 6"), False),
        (fails("order 1 is late"), fails("order {run} is late"), True),
        (fails("no /tmp/ac-7/0/a at Calc.java:12"), fails("no /tmp/ac-7/1/a at Calc.java:14"), True),
        (fails("got map[total:900] after 20s"), fails("got map[total:900] after 0s"), False),
        (fails("got map[total:900]"), fails("got map[total:0]"), False),
        (fails("False", 7, TEST_FILE), fails("False", 8, TEST_FILE), True),
        (fails("False", 7, TEST_FILE), fails("False", 7, TEST_FILE), False),
    ],
)
def test_an_old_failure_must_fail_at_the_same_place_in_the_same_words(before, now, is_old):
    lines = "".join(f"step({number})\n" for number in range(9))
    (file,) = changed(TEST_FILE, "test", lines, f"import os\n{lines}", holds_tests=True).values()
    file = replace(file, edit=replace(file.edit, added_lines=frozenset({1})))
    world = everywhere(OTHER, before).where(candidate={OTHER: now}).having(files=FILES | {TEST_FILE: file})
    assert world.outcome() == ("PASS" if is_old else "UNVERIFIED fails-differently")


def red_replay(*failures):
    def alter(run):
        if run.spec.tree != "replay":
            return run
        return replace(run, ending=Exited(2), report=replace(run.report, failures=failures))

    return replace(FIX, alter=alter)


@pytest.mark.parametrize("path", ["tests/cli.sh", "tests/cli.out", "tests/golden.py"])
def test_a_red_replay_beside_green_tests_is_laid_on_the_edited_support_file(path):
    world = red_replay().having(files=FILES | changed(path, "test", "old", "new"))
    assert world.judge().proof.changed == (path,)


def test_only_a_coverage_threshold_excuses_a_red_replay():
    assert red_replay().outcome() == "UNVERIFIED changed-tests"
    excused = red_replay(Failure("behaviour", "79% is below 80%", kind=COVERAGE_THRESHOLD))
    assert excused.outcome() == "PASS"
    assert any("coverage threshold" in text for text in excused.judge().limitations)


def with_script(world, *failing_on):
    return replace(world, script_fails_on=frozenset(failing_on)).having(suites=(SUITE_AND_SCRIPT,))


def test_a_script_behind_an_old_failure_is_run():
    assert with_script(everywhere(OTHER, "failed")).outcome() == "PASS"
    assert with_script(everywhere(OTHER, "failed"), "candidate", "replay").outcome() == "FAIL regression"


def test_a_script_behind_a_waived_test_is_run():
    waived = EDITED.having(changed_tests=(OLD,), files=FILES | changed("tests/smoke.py", "test", "a", "b"))
    assert with_script(waived).outcome() == "PASS"
    assert with_script(waived, "replay").judge().proof.changed == ("tests/smoke.py",)


def test_tests_behind_an_old_failure_are_run():
    def behind(outcome):
        return lambda spec: outcome if spec.keep_going else None

    world = everywhere(OTHER, "failed").having(suites=("make test",))
    world = world.where(base={FAR: behind("passed")}, candidate={FAR: behind("failed")}, replay={FAR: behind("failed")})
    assert world.judge().proof.pass_to_fail == (FAR,)


def test_an_old_failure_of_a_bare_runner_costs_no_further_run():
    assert not [spec for _, spec in everywhere(OTHER, "failed").observe().runs if spec.keep_going]


def test_steps_behind_a_script_that_was_red_before_are_not_vouched_for():
    def alter(run):
        return replace(run, ending=Exited(1)) if run.command != CHECK else run

    assert replace(FIX, alter=alter).having(suites=("pytest && ./a.sh",)).outcome() == "PASS"
    assert (
        replace(FIX, alter=alter).having(suites=("pytest && ./a.sh && ./b.sh",)).outcome() == "UNVERIFIED tests-not-run"
    )


@pytest.mark.parametrize("command", ["make pytest", "./run_pytest.sh", "pytest && diff out golden"])
def test_a_command_that_only_mentions_its_runner_may_have_more_behind_it(command):
    world = everywhere(OTHER, "failed").having(suites=(command,))
    assert [spec for _, spec in world.observe().runs if spec.keep_going]


def test_a_target_with_a_red_step_does_not_vouch_for_the_projects_test_scripts():
    world = replace(FIX, alter=lambda run: replace(run, ending=Exited(2)) if run.command != CHECK else run)
    world = world.having(suites=("make test",))
    assert world.outcome() == "PASS"
    assert world.having(test_side=frozenset({"tests/cli.sh"})).outcome() == "UNVERIFIED tests-not-run"


def in_the_package(outcome):
    return lambda spec: outcome if spec.command in WEB.suites else None


def test_a_touched_package_that_the_suite_leaves_out_is_tested():
    world = everywhere(FAR, in_the_package("passed")).having(packages=(WEB,))
    assert world.outcome() == "PASS"
    assert world.where(candidate={FAR: in_the_package("failed")}).outcome() == "FAIL regression"
    assert world.having(packages=(WEB._replace(suites=()),)).outcome() == "UNVERIFIED tests-not-run"


def test_a_package_that_the_suite_reaches_is_not_run_again():
    observed = everywhere(FAR, "passed").having(packages=(WEB, ROOT)).observe()
    assert {spec.command for _, spec in observed.runs} == {CHECK, SUITE}


@pytest.mark.parametrize(("test_side", "expected"), [((), "PASS"), (("tests/cli.sh",), "UNVERIFIED nothing-compared")])
def test_the_runner_stands_in_for_a_target_that_dies_on_both_sides(test_side, expected):
    def alter(run):
        return replace(run, ending=Exited(2), report=TestReport()) if run.command == "make test" else run

    world = replace(FIX, alter=alter).having(suites=("make test",), packages=(ROOT,), test_side=frozenset(test_side))
    assert world.outcome().startswith(expected)


def adding(source, path=TEST_FILE, world=FIX):
    return world.having(files=FILES | changed(path, "test", "", source, holds_tests=True), changed_test_files=(path,))


MORE = "def test_more():\n    assert f()\n"
JAVA = "src/test/java/CalcTest.java"


@pytest.mark.parametrize(
    ("world", "has_run"),
    [
        (adding("def test_new():\n    assert f()\n"), True),
        (adding(MORE), False),
        (adding(MORE, world=FIX.where(candidate={f"{TEST_FILE}::test_more": "skipped"})), False),
        (adding(MORE, world=FIX.where(candidate={f"{TEST_FILE}::test_more": "xfailed"})), True),
        (adding("def test_new():\n    assert f()\n", "qa/test_a.py"), False),
        (adding(f"@pytest.mark.skipif(sys.platform != 'win32', reason='')\n{MORE}"), True),
        (adding("package a\n\nfunc TestA(t *testing.T) { t.Fail() }\n", "a_windows_test.go"), True),
        (adding("package a\n\nfunc TestA(t *testing.T) { t.Fail() }\n", "a_test.go"), False),
        (adding(f"@pytest.fixture\n{MORE}"), True),
        (adding("class Mixin:\n    def test_other(self):\n        assert f()\n"), True),
        (adding("def test_new():\n    assert g()\n\n\ndef test_new():\n    assert f()\n"), False),
        (adding("class TestUtils {\n  static void reset() {}\n}", JAVA), True),
        (adding("package a\n\nfunc ExampleDouble() { Double(1) }\n", "a_test.go"), True),
        (adding("exit 1\n", "tests/test_cli.sh"), False),
        (adding("def make_user():\n    return 1\n", "tests/test_helpers.py"), True),
        (adding("class CalcTest {\n  @Test void holds() {}\n}", JAVA), False),
        (
            adding(
                "class CalcTest {\n  @Test void holds() {}\n}", JAVA, FIX.where(candidate={f"{JAVA}::holds": "passed"})
            ),
            True,
        ),
        (adding("public abstract class CalcTest {\n  @Test void holds() {}\n}", JAVA), True),
    ],
)
def test_a_test_that_the_change_adds_must_have_run(world, has_run):
    assert world.outcome() == ("PASS" if has_run else "UNVERIFIED tests-not-run")


@pytest.mark.parametrize("has_another_test", [True, False])
@pytest.mark.parametrize(
    ("before", "after", "skipped"),
    [
        ("", f"{MORE}    pytest.importorskip('numpy')\n", f"{TEST_FILE}::test_more"),
        (
            "",
            f"{MORE}    try:\n        import numpy\n    except ImportError:\n        skip()\n",
            f"{TEST_FILE}::test_more",
        ),
        ("", f"numpy = pytest.importorskip('numpy')\n\n\n{MORE}", TEST_FILE),
        (MORE, f"{MORE}    assert g()\n", f"{TEST_FILE}::test_more"),
    ],
)
def test_a_skip_that_is_not_the_doing_of_the_change_is_named_beside_a_test_that_ran(
    before, after, skipped, has_another_test
):
    world = everywhere(skipped, "skipped") if before else FIX.where(candidate={skipped: "skipped"})
    world = world.having(
        files=FILES | changed(TEST_FILE, "test", before, after, holds_tests=True), changed_test_files=(TEST_FILE,)
    )
    if has_another_test:
        assert world.outcome() == "PASS"
        assert any("test_more (it " in line for line in world.judge().limitations)
    else:
        world = world.where(**{tree: {NEW: "passed"} for tree in ("base", "flip", "replay")})
        assert world.having(proof_kind="preserve").outcome() == "UNVERIFIED tests-not-run"


@pytest.mark.parametrize("is_run", [True, False])
def test_a_suite_without_results_is_asked_with_the_new_test_broken(is_run):
    def alter(run):
        if run.command == CHECK:
            return run
        return replace(run, ending=Exited(int(is_run and bool(run.spec.broken))), report=TestReport())

    world = replace(adding(MORE, "qa/test_a.py"), alter=alter)
    assert world.outcome() == ("PASS" if is_run else "UNVERIFIED tests-not-run")


def test_a_test_that_returns_early_without_a_withheld_variable_earns_nothing():
    world = with_the_change(OTHER, lambda spec: "failed" if "variables" in spec.controls else "passed")
    observed = world.observe(Observations(controls=CONTROLS, variable_readers=frozenset({"tests/test_b.py"})))
    assert world.outcome(observed) == "UNVERIFIED checkout-variables"


def test_a_slow_flip_is_repeated_like_a_quick_one_and_alone():
    slow = replace(FIX, alter=lambda run: replace(run, seconds=60.0))
    repeats = [spec for _, spec in slow.observe().runs if spec.attempt]
    assert [spec.only_tests for spec in repeats] == [{("test_new",)}] * 4  # the suite's run is the fifth
    assert slow.where(flip={NEW: on_attempts(0, 1, then="failed")}).outcome() == "FAIL no-flip"


def test_a_flip_that_needs_the_tests_before_it_is_confirmed_with_them():
    assert FIX.where(candidate={NEW: lambda spec: "crashed" if spec.only_tests else "passed"}).outcome() == "PASS"


def test_an_old_test_that_a_failing_new_one_kept_from_running_is_no_flip():
    world = automatic(FIX.where(flip={NEW: "unnamed", OLD: None}), RAN).having(files=changed("shop.py", "product"))
    assert world.judge().proof.fail_to_pass == (NEW,)


def test_the_flips_of_a_feature_are_listed_beside_those_of_a_fix():
    more = f"{TEST_FILE}::test_more"
    world = automatic(FIX.where(candidate={more: "passed"}, flip={more: "unnamed", OTHER: "unnamed"}), RAN)
    proof = world.judge().proof
    assert (proof.kind, proof.fail_to_pass) == ("bugfix", (NEW, more))
