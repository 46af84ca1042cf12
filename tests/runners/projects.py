"""For each runner, a project with at least two failed tests, and a command that asks to stop at the first."""

import sys

from tests.runners.harness import Harness, fixture
from tests.runners.test_other_ecosystems import CALC_RB, DEBIAN_REPOSITORY, JAVA, PHP_TEST, SPEC, debian_pom
from tests.support.tools import installed, program

CASES = """import unittest, calc
class Doubling(unittest.TestCase):
    def test_three(self): self.assertEqual(calc.double(3), 6)
    def test_two(self): self.assertEqual(calc.double(2), 4)
class Other(unittest.TestCase):
    def test_rows(self):
        for n in (3, 2):
            with self.subTest(n=n): self.assertEqual(calc.double(n), 2 * n)
"""
PYTHON = {"calc.py": "def double(n):\n    return n + 2\ndef unused():\n    return 0\n", "test_a.py": CASES}
PHP = {
    "calc.php": "<?php function twice($n) { return $n + 2; }",
    "tests/CalcTest.php": PHP_TEST,
    "phpunit.xml": '<phpunit stopOnFailure="true"><testsuite name="a"><directory>.</directory></testsuite></phpunit>',
}
LISTS = (
    "cmake_minimum_required(VERSION 3.21)\nproject(a NONE)\nenable_testing()\nadd_test(a false)\nadd_test(b false)\n"
)

ON_PYTHON = {
    "pytest": f"{sys.executable} -m pytest -x --stepwise",
    "xdist": f"{sys.executable} -m pytest -x -n 1",
    "unittest": f"{sys.executable} -m unittest -f",
    "django": "django-admin test --pythonpath . --settings calc --failfast --parallel 2",
}
PROJECTS = {name: (PYTHON, command) for name, command in ON_PYTHON.items()} | {
    "node-test": (fixture("node-test"), "node --test"),
    "jest": (fixture("jest"), "jest --bail"),
    "vitest": (fixture("vitest"), "vitest run --bail 1"),
    "mocha": (fixture("mocha"), "mocha --bail"),
    "go": (fixture("go"), "go test -failfast ./..."),
    "cargo": (fixture("cargo"), "cargo test --offline"),
    "rspec": ({"lib/calc.rb": CALC_RB, "spec/a_spec.rb": SPEC}, "rspec --fail-fast"),
    "phpunit": (PHP, "phpunit --stop-on-defect"),
    "ctest": ({"CMakeLists.txt": LISTS}, "cmake -B b && ctest --test-dir b --stop-on-failure --no-tests=error"),
    "maven": (JAVA, f"mvn -o -B -Dmaven.repo.local={DEBIAN_REPOSITORY} -Dsurefire.skipAfterFailureCount=1 test"),
}


def open_project(tmp_path, runner):
    files, command = PROJECTS[runner]
    if runner == "django":
        command = f"{installed('pytest8/bin')}/{command}"
    elif runner in ("rspec", "phpunit", "ctest", "maven"):
        program(command.split()[0])
    if runner == "maven":
        files = files | {"pom.xml": debian_pom()}
    return Harness(tmp_path, reads_log=True).write(files), command
