"""The Python reporters among subtests, plugins and tests that replace what the reporters use."""

import sys

import pytest

from tests.runners.harness import Harness
from tests.support.tools import installed

pytestmark = pytest.mark.runners

CALC = {"calc.py": "def double(n):\n    return n + 2\n"}
ROWS = """
import unittest, calc
class Loud:
    def __repr__(self): return "different in every run %d" % id(self)
class Rows(unittest.TestCase):
    def test_mixed(self):
        for n in (3, 2, 2):
            with self.subTest("doubles", n=n): self.assertEqual(calc.double(n), 2 * n)
    def test_skips(self):
        with self.subTest(value=Loud()): self.assertEqual(calc.double(2), 4)
        with self.subTest(value=None): self.skipTest("not here")
def make(n):
    class Made(unittest.TestCase):
        def test_it(self): self.assertEqual(calc.double(n), 2 * n)
    return Made
A, B = make(2), make(3)
"""


def with_plugins():
    return installed("pytest8/bin/python")


def names(seen):
    return {name.partition("::")[2]: outcome for name, outcome in seen.outcomes.items()}


@pytest.mark.parametrize("runner", ["unittest", "pytest", "pytest-subtests"])
def test_a_subtest_is_a_test_of_its_own(tmp_path, runner):
    command = f"{with_plugins()} -m pytest" if runner == "pytest-subtests" else f"{sys.executable} -m {runner}"
    seen = Harness(tmp_path).write(CALC | {"test_rows.py": ROWS}).run(command)
    assert {name: outcome for name, outcome in names(seen).items() if name.startswith("Rows")} == {
        "Rows::test_mixed": "failed",
        "Rows::test_mixed [doubles, n=3]": "failed",
        "Rows::test_mixed [doubles, n=2]": "passed",
        "Rows::test_mixed [doubles, n=2] #2": "passed",
        "Rows::test_skips": "passed",
        "Rows::test_skips [value=<Loud>]": "passed",
        "Rows::test_skips [value=None]": "skipped",
    }
    assert [outcome for name, outcome in names(seen).items() if "test_it" in name] == ["passed", "failed"]
    assert (seen.cause("n=3]"), seen.report.finished, seen.report.tampering) == ("behaviour", True, ())


def test_with_no_plugin_the_first_failed_subtest_ends_its_test(tmp_path):
    harness = Harness(tmp_path).write(CALC | {"test_rows.py": ROWS})
    seen = harness.run(f"{with_plugins()} -m pytest -p no:subtests -k mixed")
    assert names(seen) == {"Rows::test_mixed": "failed", "Rows::test_mixed [doubles, n=3]": "failed"}


def test_the_subtests_fixture(tmp_path):
    text = "import calc\ndef test_a(subtests):\n for n in (2, 3):\n"
    text += "  with subtests.test(n=n): assert calc.double(n) == 2 * n"
    seen = Harness(tmp_path).write(CALC | {"test_a.py": text}).run(f"{sys.executable} -m pytest")
    assert names(seen) == {"test_a": "failed", "test_a [n=2]": "passed", "test_a [n=3]": "failed"}


def test_parallel_django_goes_on_after_a_failure_that_it_cannot_pickle(tmp_path):
    case = "class Of{0}(SimpleTestCase):\n    def test_it(self): self.assertEqual(calc.double({0}), 2 * {0})\n"
    tests = "import calc\nfrom django.test import SimpleTestCase\n" + "".join(map(case.format, (3, 2, 4)))
    harness = Harness(tmp_path).write(CALC | {"config.py": "", "tests.py": tests})
    seen = harness.run(f"{with_plugins()} -m django test --settings config --parallel 2")
    assert names(seen) == {"Of2::test_it": "passed", "Of3::test_it": "failed", "Of4::test_it": "failed"}
    assert (seen.code, seen.report.finished) == (1, True)


@pytest.mark.parametrize("runner", ["unittest", "pytest"])
def test_a_fake_file_system(tmp_path, runner):
    text = """
import calc
from pyfakefs.fake_filesystem_unittest import TestCase
class Stored(TestCase):
    @classmethod
    def setUpClass(cls): cls.setUpClassPyfakefs()
    def test_name(self): assert hasattr(calc, "absent")
    def test_value(self): self.assertEqual(calc.double(3), 6)
"""
    seen = Harness(tmp_path).write(CALC | {"test_a.py": text}).run(f"{with_plugins()} -m {runner}")
    assert [seen.cause(f"test_a.py::Stored::test_{name}") for name in ("name", "value")] == [
        "missing-name",
        "behaviour",
    ]
    assert seen.report.finished


def test_an_error_in_the_reporter_does_not_reach_the_runner(tmp_path):
    text = "import sys\ndef test_a(): sys.modules['autocode_reporter.canary'].check_mock = None\n"
    seen = Harness(tmp_path).write({"test_a.py": text}).run(f"{sys.executable} -m pytest")
    assert (seen.code, seen.report.finished, seen.report.tampering) == (0, False, ())
    assert "reporter failed" in seen.report.failures[0].message
