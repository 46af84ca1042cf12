"""The rules for conditions that nobody wrote: --auto, and tests that name a criterion."""

from dataclasses import replace

import pytest

from autocode.inputs.builtin import auto_plan
from autocode.model.change import NamedTest
from autocode.model.conditions import Condition
from autocode.model.runs import Exited, Failure, LineCoverage, TestReport, TestResult
from tests.proof.test_rules import EDITED, FIX, NO_FIX, everywhere
from tests.support.world import FILES, NEW, OLD, OTHER, SUITE, changed, on_attempts

RAN, MISSED = LineCoverage(run=(1,)), LineCoverage(missed=(1,))
WORDS = changed("README.md", "product", "a", "b", effect="none")
SHOP, CART = (changed(path, "product", "x = 1", "x = 2") for path in ("shop.py", "cart.py"))
QUERY = changed("sum.sql", "product", "SELECT 1", "SELECT 2")
STYLE = changed("site.css", "product", "a {}", "b {}", effect="unseen")
RATES = changed("rates.json", "product", "1", "2", effect="data")
UNTESTED = "UNVERIFIED untested-change"


def automatic(world, coverage=None, demanded=None, reached=(), **fields):
    plan = auto_plan(None, False, demanded)
    return replace(world, plan=plan, coverage=coverage, reached=frozenset(reached)).having(**fields)


def when_broken(world, behaviour):
    def alter(run):
        return behaviour(run) if run.spec.broken else run

    return replace(world, alter=alter)


def does_not_build(run):
    broken = TestResult("tests", "broken", "tests", Failure("load", "unreachable statement"))
    return replace(run, ending=Exited(1), report=replace(run.report, tests={"tests": broken}))


def stopped_by_a_formatter(run):
    return replace(run, ending=Exited(1), report=TestReport(), printed_expected=run.command != SUITE)


SITUATIONS = {
    "a test that failed passes": (automatic(FIX), "PASS", "bugfix"),
    "a test that lacked a name passes": (automatic(FIX.where(flip={NEW: "unnamed"})), "PASS", "feature"),
    "no flip, and the tests run a changed line": (automatic(NO_FIX, RAN), "PASS", "preserve"),
    "nothing was measured, and breaking it fails a test": (automatic(NO_FIX, reached=SHOP), "PASS", "preserve"),
    "nothing was measured, and breaking it fails none": (automatic(NO_FIX), UNTESTED, "preserve"),
    "a line that seems missed is reached": (automatic(NO_FIX, MISSED, reached=SHOP), "PASS", "preserve"),
    "breaking it only stops the build": (when_broken(automatic(NO_FIX), does_not_build), UNTESTED, "preserve"),
    "breaking it only upsets a linter": (
        when_broken(automatic(NO_FIX), lambda run: replace(run, ending=Exited(1))),
        UNTESTED,
        "preserve",
    ),
    "a formatter stops the suite, and the bare runner meets our crash": (
        when_broken(automatic(NO_FIX), stopped_by_a_formatter),
        "PASS",
        "preserve",
    ),
    "a test fails by luck while it is broken": (
        automatic(
            NO_FIX.where(candidate={OTHER: lambda spec: "failed" if spec.broken and not spec.attempt else "passed"})
        ),
        UNTESTED,
        "preserve",
    ),
    "a flip that does not recur": (
        automatic(FIX.where(flip={NEW: on_attempts(0, then="failed")}), RAN),
        "PASS",
        "preserve",
    ),
    "no test runs a changed line": (automatic(NO_FIX, MISSED), UNTESTED, "preserve"),
    "data excuses no missed line": (automatic(NO_FIX, MISSED, reached=RATES, files=SHOP | RATES), UNTESTED, "preserve"),
    "nor does a file that was not measured": (automatic(NO_FIX, MISSED, files=SHOP | CART), UNTESTED, "preserve"),
    "a query that a test runs": (automatic(NO_FIX, reached=QUERY, files=QUERY), "PASS", "preserve"),
    "a query that no test runs": (automatic(NO_FIX, files=QUERY), UNTESTED, "preserve"),
    "data that a test reads": (automatic(NO_FIX, reached=RATES, files=RATES), "PASS", "preserve"),
    "data that no test reads": (automatic(NO_FIX, files=RATES), "PASS", "untested"),
    "styles": (automatic(NO_FIX, files=STYLE), "PASS", "untested"),
    "a kind that is demanded does not hold": (automatic(NO_FIX, RAN, "bugfix"), "FAIL no-flip", "bugfix"),
    "only words": (automatic(NO_FIX, files=WORDS), "PASS", "none"),
    "only words, and no suite": (automatic(NO_FIX, files=WORDS, suites=()), "PASS", "none"),
    "code, and no suite": (automatic(FIX, suites=()), "UNVERIFIED no-suite", "preserve"),
    "a flip beside an edited expectation": (automatic(EDITED), "UNVERIFIED changed-tests", "bugfix"),
}


@pytest.mark.parametrize(
    ("world", "places"),
    [
        (automatic(FIX, RAN, files=FILES | QUERY), ("sum.sql",)),
        (automatic(FIX, RAN, reached=QUERY, files=FILES | QUERY), ()),
        (automatic(NO_FIX, MISSED, reached=QUERY, files=SHOP | QUERY), ("shop.py:1",)),
    ],
)
def test_a_pass_names_the_code_that_no_test_reached(world, places):
    assert (world.outcome(), world.judge().proof.unreached) == ("PASS", places)


def test_a_fix_whose_lines_ran_costs_no_run_with_broken_code():
    assert not [spec for _, spec in automatic(FIX, RAN).observe().runs if spec.broken]


@pytest.mark.parametrize("name", SITUATIONS)
def test_with_no_criteria_the_strongest_proof_is_reported(name):
    world, expected, kind = SITUATIONS[name]
    assert (world.outcome(), world.judge().proof.kind) == (expected, kind)


@pytest.mark.parametrize(
    ("world", "named", "expected"),
    [
        pytest.param(FIX, ("tests/test_a.py", "test_new"), "PASS", id="the flipping test names it"),
        pytest.param(FIX, ("tests/test_a.py", ""), "PASS", id="the flipping test's file names it"),
        pytest.param(FIX, ("tests/test_b.py", "test_other"), "FAIL no-flip", id="only an old test names it"),
        pytest.param(everywhere(OLD, "failed"), ("tests/test_a.py", ""), "FAIL check-failed", id="one of them fails"),
        pytest.param(FIX, None, "UNVERIFIED no-check", id="no test names it"),
    ],
)
def test_the_tests_that_name_a_criterion_are_its_check(world, named, expected):
    condition = Condition("FR-1", "It adds up", "", named_by_tests=True)
    named_tests = {"FR-1": (NamedTest(*named),)} if named else {}
    assert world.having(conditions=(condition,), named_tests=named_tests).outcome() == expected
