"""The rules for conditions that nobody wrote: --auto, and tests that name a criterion."""

from dataclasses import replace

import pytest

from autocode.inputs.auto import auto_plan
from autocode.model.change import NamedTest
from autocode.model.conditions import Condition
from autocode.model.runs import LineCoverage
from tests.proof.test_rules import EDITED, FIX, NO_FIX, everywhere
from tests.support.world import (
    NEW,
    OLD,
    changed,
    on_attempts,
)


def automatic(world, run=(), missed=(), **fields):
    def alter(seen):
        coverage = {"shop.py": LineCoverage(run, missed)} if seen.spec.coverage and (run or missed) else {}
        return replace(seen, report=replace(seen.report, coverage=coverage))

    return replace(world, plan=auto_plan(None, False, fields.pop("demanded", None)), alter=alter).having(**fields)


WORDS = changed("README.md", "product", "a", "b") | changed("shop.py", "product", "x = 1", "# One.\nx = 1")
SHOP = changed("shop.py", "product", "x = 1", "x = 2")
CART, SETTINGS = (changed(path, "product", "x = 1", "x = 2") for path in ("cart.py", "shop.toml"))


@pytest.mark.parametrize(
    ("world", "expected", "kind"),
    [
        (automatic(FIX), "PASS", "bugfix"),
        (automatic(FIX.where(flip={NEW: "unnamed"})), "PASS", "feature"),
        (automatic(NO_FIX, run=(1,)), "PASS", "preserve"),
        (automatic(NO_FIX), "PASS", "preserve"),
        (automatic(FIX.where(flip={NEW: on_attempts(0, then="failed")}), run=(1,)), "PASS", "preserve"),
        (automatic(NO_FIX, missed=(1,)), "UNVERIFIED untested-change", "preserve"),
        (automatic(NO_FIX, missed=(1,), files=SHOP | SETTINGS), "UNVERIFIED untested-change", "preserve"),
        (automatic(NO_FIX, missed=(1,), files=SHOP | CART), "PASS", "preserve"),  # cart.py was not measured
        (automatic(NO_FIX, run=(1,), demanded="bugfix"), "FAIL no-flip", "bugfix"),
        (automatic(NO_FIX, files=WORDS), "PASS", "none"),
        (automatic(NO_FIX, files=WORDS, suites=()), "PASS", "none"),
        (automatic(FIX, suites=()), "UNVERIFIED no-suite", "preserve"),
        (automatic(EDITED), "UNVERIFIED changed-tests", "bugfix"),
    ],
)
def test_with_no_criteria_the_strongest_proof_is_reported(world, expected, kind):
    assert (world.outcome(), world.judge().proof.kind) == (expected, kind)


@pytest.mark.parametrize(
    ("world", "named", "expected"),
    [
        (FIX, ("tests/test_a.py", "test_new"), "PASS"),
        (FIX, ("tests/test_a.py", ""), "PASS"),
        (FIX, ("tests/test_b.py", "test_other"), "FAIL no-flip"),
        (everywhere(OLD, "failed"), ("tests/test_a.py", ""), "FAIL check-failed"),
        (FIX, None, "UNVERIFIED no-check"),
    ],
)
def test_the_tests_that_name_a_criterion_are_its_check(world, named, expected):
    condition = Condition("FR-1", "It adds up", "", named_by_tests=True)
    assert (
        world.having(conditions=(condition,), named_tests={"FR-1": (NamedTest(*named),)} if named else {}).outcome()
        == expected
    )
