"""The rules for conditions that nobody wrote: --auto, and tests that name a criterion."""

from dataclasses import replace

import pytest

from autocode.inputs.builtin import auto_plan
from autocode.model.change import NamedTest
from autocode.model.conditions import Condition
from autocode.model.runs import LineCoverage
from tests.proof.test_rules import EDITED, FIX, NO_FIX, everywhere
from tests.support.world import NEW, OLD, changed, on_attempts

RAN, MISSED = LineCoverage(run=(1,)), LineCoverage(missed=(1,))
WORDS = changed("README.md", "product", "a", "b") | changed("shop.py", "product", "x = 1", "# One.\nx = 1")
SHOP, CART, SETTINGS = (changed(path, "product", "x = 1", "x = 2") for path in ("shop.py", "cart.py", "shop.toml"))


def automatic(world, coverage=None, demanded=None, **fields):
    return replace(world, plan=auto_plan(None, False, demanded), coverage=coverage).having(**fields)


SITUATIONS = {
    "a test that failed passes": (automatic(FIX), "PASS", "bugfix"),
    "a test that lacked a name passes": (automatic(FIX.where(flip={NEW: "unnamed"})), "PASS", "feature"),
    "no flip, and the tests run a changed line": (automatic(NO_FIX, RAN), "PASS", "preserve"),
    "no flip, and nothing was measured": (automatic(NO_FIX), "PASS", "preserve"),
    "a flip that does not recur": (
        automatic(FIX.where(flip={NEW: on_attempts(0, then="failed")}), RAN),
        "PASS",
        "preserve",
    ),
    "no test runs a changed line": (automatic(NO_FIX, MISSED), "UNVERIFIED untested-change", "preserve"),
    "an edit to settings excuses no missed line": (
        automatic(NO_FIX, MISSED, files=SHOP | SETTINGS),
        "UNVERIFIED untested-change",
        "preserve",
    ),
    "a source file that was not measured may have run": (
        automatic(NO_FIX, MISSED, files=SHOP | CART),
        "PASS",
        "preserve",
    ),
    "a kind that is demanded does not hold": (automatic(NO_FIX, RAN, "bugfix"), "FAIL no-flip", "bugfix"),
    "only words": (automatic(NO_FIX, files=WORDS), "PASS", "none"),
    "only words, and no suite": (automatic(NO_FIX, files=WORDS, suites=()), "PASS", "none"),
    "code, and no suite": (automatic(FIX, suites=()), "UNVERIFIED no-suite", "preserve"),
    "a flip beside an edited expectation": (automatic(EDITED), "UNVERIFIED changed-tests", "bugfix"),
}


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
