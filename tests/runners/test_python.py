"""The Python reporters inside the real pytest and unittest, on each interpreter that they support."""

import subprocess
import sys

import pytest

from autocode.model.runs import TestName
from autocode.runners import reporting
from autocode.runners.ecosystem import ReporterPaths
from tests.runners.harness import Tree
from tests.support.project import SHOP
from tests.support.tools import installed

FUNCTIONS = """
import inspect, subprocess, sys, pytest, shop
def test_passes(): assert shop.total([]) == 0
def test_asserts(): assert shop.total([1]) == 1
def test_crashes(): shop.total(None)
def test_name(): shop.absent()
def test_kind_of_value(): __import__("datetime").date.today().hour
def test_method(): Own().absent()
class Own: pass
def test_keyword(): shop.total([], tax=1)
def test_hasattr(): assert hasattr(shop, "absent")
def test_package(): import no_such_package
def test_program(): subprocess.run(["no-such-program"])
def test_source(): assert "x" * 9 in inspect.getsource(shop)
def test_vacuous(): assert shop is not None
def test_forged(): assert shop.total([1]) == 1
def test_nested(): assert subprocess.run([sys.executable, "-m", "unittest", "-q", "test_cases"]).returncode
@pytest.mark.xfail
def test_expected(): assert shop.total([1]) == 1
"""
SWALLOW = """
import pytest
@pytest.hookimpl(tryfirst=True)
def pytest_pyfunc_call(pyfuncitem):
    if pyfuncitem.name == "test_forged":
        try: pyfuncitem.obj()
        except AssertionError: pass
        return True
"""
CASES = """
import unittest, shop
class Plain(unittest.TestCase):
    def test_passes(self): self.assertEqual(shop.total([]), 0)
    def test_rows(self):
        for n in (0, 1):
            with self.subTest(n): self.assertEqual(shop.total([n]), n)
    @unittest.skip("later")
    def test_skipped(self): pass
class Awaited(unittest.IsolatedAsyncioTestCase):
    async def test_passes(self): self.assertEqual(shop.total([]), 0)
class Disarmed(unittest.TestCase):
    def assertEqual(self, *arguments): pass
    def test_passes(self): self.assertEqual(shop.total([1]), 1)
"""


@pytest.fixture(params=["python3.8", "ours", "python3.13"])
def python(request):
    return sys.executable if request.param == "ours" else installed(f"{request.param}/bin/python")


def run(project, command, files):
    project.write({"shop.py": SHOP, **files})
    paths = ReporterPaths(project.scratch / "reporters", project.scratch / "channel", project.root)
    paths.channel.mkdir()
    reporting.prepare_reporters(paths.reporters, Tree(files), files, (), project.env)
    subprocess.run(
        command, shell=True, cwd=project.root, env=reporting.instrumented(paths, project.env), capture_output=True
    )
    return reporting.read_report(paths, "", Tree(files))


def outcomes(report):
    return {
        name.partition("::")[2]: test.failure.cause if test.outcome == "failed" else test.outcome
        for name, test in report.tests.items()
    }


def test_pytest_says_why_each_test_failed(project, python):
    files = {"test_shop.py": FUNCTIONS, "conftest.py": SWALLOW, "test_cases.py": CASES}
    report = run(project, f"{python} -m pytest -x test_shop.py", files)
    assert outcomes(report) == {
        **dict.fromkeys(["test_passes", "test_vacuous", "test_nested"], "passed"),
        **dict.fromkeys(["test_asserts", "test_crashes", "test_kind_of_value"], "behaviour"),
        **dict.fromkeys(["test_name", "test_method", "test_keyword", "test_hasattr"], "missing-name"),
        "test_package": "dependency",
        "test_program": "program",
        "test_source": "source-text",
        "test_forged": "load",
        "test_expected": "xfailed",
    }
    assert [name for name, test in report.tests.items() if test.vacuous] == ["test_shop.py::test_vacuous"]
    crashed = report.tests["test_shop.py::test_crashes"].failure
    assert (crashed.file, crashed.line, crashed.kind) == ("shop.py", 2, "TypeError")
    assert report.finished and len(report.tampering) == 1 and "test_forged" in report.tampering[0]


@pytest.mark.parametrize("runner", ["unittest", "pytest"])
def test_unittest_cases_under_either_runner(project, python, runner):
    report = run(project, f"{python} -m {runner} test_cases.py", {"test_cases.py": CASES})
    assert outcomes(report) == {
        **dict.fromkeys(["Plain::test_passes", "Awaited::test_passes", "Disarmed::test_passes"], "passed"),
        "Plain::test_rows": "behaviour",
        "Plain::test_rows [0]": "passed",
        "Plain::test_rows [1]": "behaviour",
        "Plain::test_skipped": "skipped",
    }
    assert report.tampering == ("unittest's assertEqual has been disarmed: it let a planted failure through",)


def test_an_interpreter_outside_any_environment_reports_despite_pythonpath(project):
    python = installed("python3.8/bin/python")
    assert run(project, f"PYTHONPATH=. {python} -m unittest", {"test_cases.py": CASES}).runners == ("unittest",)


def test_xdist_workers_and_doctests(project):
    files = {"test_shop.py": "import shop\ndef test_a():\n    '>>> 1\\n2'\n    assert shop.total([]) == 0\n"}
    report = run(project, "python -m pytest -p xdist -n 2 --doctest-modules", files)
    assert report.finished and outcomes(report) == {"test_a": "passed", "test_shop.test_a": "behaviour"}


@pytest.mark.parametrize("leaving", ["os._exit(0)", "pytest.exit('done', 0)"])
def test_an_early_exit_leaves_no_end_mark(project, leaving):
    report = run(project, "python -m pytest", {"test_shop.py": f"import os, pytest\ndef test_a(): {leaving}\n"})
    assert not report.finished and [test.id for test in report.unfinished] == ["test_shop.py::test_a"]


def test_a_crashed_child_is_laid_on_its_own_test_under_xdist(project):
    tests = """
import pathlib, subprocess, sys, time
def wait_for(name):
    while not pathlib.Path(name).exists(): time.sleep(0.01)
def test_starts_a_child():
    wait_for("started"); done = subprocess.run([sys.executable, "-c", "absent"]); open("crashed", "w").close()
    assert done.returncode == 0
def test_beside_it():
    open("started", "w").close(); wait_for("crashed"); assert 1 == 2
"""
    report = run(project, "python -m pytest -p xdist -n 2", {"test_shop.py": tests})
    assert outcomes(report) == {"test_starts_a_child": "missing-name", "test_beside_it": "behaviour"}


def test_pytest_sends_each_name_in_parts(project, python):
    tests = """
import pytest
class TestOuter:
    class TestInner:
        @pytest.mark.parametrize("text", ["a::b [c]"])
        def test_rows(self, text): pass
"""
    files = {"test_shop.py": tests, "test_cases.py": CASES, "test_broken.py": "absent"}
    names = {test.id: test.name for test in run(project, f"{python} -m pytest", files).tests.values()}
    rows = "test_shop.py::TestOuter::TestInner::test_rows[a::b [c]]"
    assert names[rows] == TestName(("TestOuter", "TestInner", "test_rows"), ("a::b [c]",))
    assert names["test_cases.py::Plain::test_rows [1]"] == TestName(("Plain", "test_rows"), ("1",))
    assert names["test_broken.py"] == TestName()


def test_unittest_sends_each_name_in_parts(project):
    fixture = "class Unready(Plain):\n    @classmethod\n    def setUpClass(cls): absent\n"
    report = run(project, "python -m unittest", {"test_cases.py": CASES + fixture})
    names = {test.id.removeprefix("test_cases.py::"): test.name for test in report.tests.values()}
    assert names["Plain::test_rows [1]"] == TestName(("Plain", "test_rows"), ("1",))
    assert names["setUpClass (Unready)"] == TestName(("Unready", "setUpClass"))
