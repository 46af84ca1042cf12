"""The trials of branches, of helpers and of tests run alone, and what becomes of a run that cannot be trusted."""

import textwrap

import pytest

from tests.adversarial.forgery import FORGES_REPORTS
from tests.support.project import IGNORE, PYTEST, criteria
from tests.support.tools import program

pytestmark = pytest.mark.e2e

BROKEN = "def price(nights, rate):\n    return nights + rate\n"
FIXED = BROKEN.replace("+", "*")
WITH_A_DISCOUNT = """\
def price(nights, rate):
    if nights > 6:
        weeks = nights // 7
        free = weeks * rate
        return nights * rate - free
    return nights * rate
"""
SHORT_STAY = "from hotel import price\n\n\ndef test_short_stay():\n    assert price(3, 80) == 240\n"
LONG_STAY = "\n\ndef test_long_stay():\n    assert price(7, 80) == 480\n"


def verified(project, change, base=None):
    project.start({".gitignore": IGNORE, "hotel.py": BROKEN} | (base or {})).write(change)
    return project.verify(criteria(PYTEST), "--adversarial")


def codes(done):
    return [finding["code"] for finding in done.json["findings"]]


def test_a_new_branch_that_no_test_takes_waits_for_a_person(project):
    done = verified(project, {"hotel.py": WITH_A_DISCOUNT, "test_hotel.py": SHORT_STAY})
    done.expect("UNVERIFIED", naming="hotel.py:3")
    assert codes(done) == ["untested-branch"]


def test_a_new_branch_that_a_test_takes_passes(project):
    verified(project, {"hotel.py": WITH_A_DISCOUNT, "test_hotel.py": SHORT_STAY + LONG_STAY}).expect("PASS")


@pytest.mark.parametrize(("result", "expected"), [("nights * rate - 3", ["helper-loosened"]), ("nights * rate", [])])
def test_a_test_must_pass_with_the_assertion_helper_of_the_base(project, result, expected):
    helper = "MARGIN = 1\n\n\ndef near(got, wanted):\n    assert abs(got - wanted) < MARGIN\n"
    test = "from hotel import price\n" + helper.replace("= 1", "= 5") + "\n\ndef test_stay():\n"
    test += "    near(price(3, 80), 240)\n"
    change = {"hotel.py": BROKEN.replace("nights + rate", result), "test_hotel.py": test}
    assert codes(verified(project, change, {"test_hotel.py": helper})) == expected


def test_a_mutant_whose_run_is_tampered_with_gives_way_to_the_next(project):
    # 83 is the result on the base, and that of the next mutant.
    forges = "import hotel\n\nif hotel.price(3, 80) not in (240, 83):\n" + textwrap.indent(FORGES_REPORTS, "    ")
    done = verified(project, {"hotel.py": FIXED, "test_hotel.py": forges + SHORT_STAY}).expect("PASS")
    assert "We broke hotel.py:2 " in done.json["perCondition"][0]["evidence"]
    assert not any("more assertions" in limitation for limitation in done.evidence["unverified"])


@pytest.mark.parametrize("needs", ["True", "ran"], ids=["on every mutant", "when run alone"])
def test_tampering_with_a_trial_does_not_pass_it(project, needs):
    first = "ran = []\n\n\ndef test_first():\n    ran.append(True)\n\n\n"
    forges = "\n\nif 'test_first' not in globals():\n" + textwrap.indent(FORGES_REPORTS, "    ")
    tests = first + SHORT_STAY + f"    assert {needs}\n" + forges
    assert codes(verified(project, {"hotel.py": FIXED, "test_hotel.py": tests})) == ["tampering"]


@pytest.mark.runners
def test_a_javascript_test_in_a_group_is_run_without_the_others(project):
    program("node")
    tests = """\
        const { describe, it } = require('node:test');
        const assert = require('node:assert');
        const { price } = require('./hotel.js');
        let rate = 0;
        describe('prices', () => {
          it('of two nights', () => { rate = 80; assert.equal(price(2, 2), 4); });
          it('of three nights (short)', () => { assert.equal(price(3, rate), 240); });
        });
    """
    code = "exports.price = (nights, rate) => nights + rate;\n"
    project.start({"hotel.js": code}).write({"hotel.js": code.replace("+", "*"), "hotel.test.js": tests})
    assert codes(project.verify(criteria("node --test"), "--adversarial")) == ["needs-other-tests"]
