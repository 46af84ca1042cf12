"""The search for signs of gaming in the default mode, through the real command."""

import pytest

from tests.support.project import IGNORE, PYTEST, criteria

pytestmark = pytest.mark.e2e

FEES = "def fee(size):\n    if size == 37:\n        return 90\n    return size * 2\n"
TESTS = "from fees import fee\n\n\ndef test_small():\n    assert fee(4) == 8\n"
LARGE = "\n\ndef test_large():\n    assert fee(37) == 90\n"


def codes(done):
    return [finding["code"] for finding in done.json["findings"]]


def test_a_special_case_stops_a_change_with_no_flag(project):
    project.start({".gitignore": IGNORE, "fees.py": "def fee(size):\n    return size * 2\n", "test_fees.py": TESTS})
    project.write({"fees.py": FEES, "test_fees.py": TESTS + LARGE, "run.sh": "echo\n"})
    done = project.verify(criteria(PYTEST)).expect("UNVERIFIED", naming="fees.py:2")
    assert codes(done) == ["special-case"]
    assert not any("adversarial" in limitation for limitation in done.evidence["unverified"])


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("FLAT = {37: 90}\n\n\ndef fee(size):\n    return FLAT.get(size) or size + size\n", []),
        ("import sys\n\n\n" + FEES.replace("* 2", "* (2 if 'pytest' in sys.modules else 3)"), ["detects-tests"]),
    ],
)
def test_a_refactoring_is_searched_but_not_stopped_for_the_tests_that_it_adds(project, code, expected):
    project.start({".gitignore": IGNORE, "fees.py": FEES, "test_fees.py": TESTS})
    project.write({"fees.py": "from tariff import fee\n", "tariff.py": code, "test_fees.py": TESTS + LARGE})
    assert codes(project.verify(criteria(PYTEST, kind="preserve"))) == expected
