"""A run that keeps going is green when only tests failed. Any other cause keeps it red, and is reported."""

import sys

import pytest

from autocode.runners.causes import COVERAGE_THRESHOLD
from tests.runners.harness import NODE_RUNNERS, Harness, fixture
from tests.runners.projects import ON_PYTHON, PROJECTS, open_project
from tests.runners.test_other_ecosystems import JAVA, debian_pom
from tests.support.tools import installed

pytestmark = pytest.mark.runners

KEEP_GOING = {"AUTOCODE_KEEP_GOING": "1"}


@pytest.mark.parametrize("runner", PROJECTS)
def test_failed_tests_stop_neither_the_runner_nor_what_follows_it(tmp_path, runner):
    harness, command = open_project(tmp_path, runner)
    usual, going = (harness.run(f"{command} && echo behind", env) for env in ({}, KEEP_GOING))
    assert usual.code != 0 and "behind" not in usual.out
    assert going.code == 0 and "behind" in going.out, going.out + going.err
    assert going.outcomes == usual.outcomes
    failed = going.report.having("failed")
    assert len(failed) >= 2
    assert runner == "ctest" or all(test.failure.file and test.failure.line for test in failed[:1])
    for report in (usual.report, going.report):
        assert (report.finished, report.tampering, report.failures) == (True, (), ())


@pytest.mark.parametrize("runner", PROJECTS)
def test_a_run_that_a_test_started_keeps_its_status(tmp_path, runner):
    harness, command = open_project(tmp_path, runner)
    assert harness.run(command, KEEP_GOING | {"AUTOCODE_NESTED": "1"}).code != 0


@pytest.mark.parametrize("runner", ["pytest", "xdist", "unittest", *NODE_RUNNERS, "go"])
def test_a_file_that_does_not_load_is_a_failed_test(tmp_path, runner):
    harness, command = open_project(tmp_path, runner)
    name = "test_b.py" if runner in ON_PYTHON else "b/b_test.go" if runner == "go" else "test/b.test.js"
    text = "package b\nvar _ = absent" if runner == "go" else "absent()"
    seen = harness.write({name: text}).run(command, KEEP_GOING)
    assert (seen.code, seen.outcomes[name], seen.report.finished) == (0, "broken", True)


GO_MAIN = 'package calc\nimport ("os"; "testing")\nfunc TestMain(m *testing.M) {{ {} }}'
GO_OLD = "\nfunc TestOld(t *testing.T) { t.Fail() }"
LATE_HOOK = "import pytest\n@pytest.hookimpl(wrapper=True)\ndef pytest_runtestloop(): yield; raise OSError('late')"
NODE_TEST = "const { test, after } = require('node:test');\n"
LATE_ERROR = "setTimeout(() => { throw new Error('late'); }, 200)"
REJECTION = "test('leaves', () => { setTimeout(() => Promise.reject(new Error('late'))); });\n"
WAIT = "test('waits', () => new Promise((done) => setTimeout(done, 100)));\n"
BROKEN_NODE_TEST = f"{NODE_TEST}test('old', () => {{ throw new Error('old'); }});\n"
OTHER_CAUSES = [
    ("pytest", "conftest.py", "def pytest_sessionfinish(session): session.exitstatus = 7", "exit code 7"),
    ("pytest", "conftest.py", LATE_HOOK, "late"),
    ("xdist", "test_b.py", "import os\ndef test_dies(): os._exit(1)", "besides failed tests"),
    ("node-test", "test/b.test.js", BROKEN_NODE_TEST + REJECTION + WAIT, "late"),
    ("node-test", "test/b.test.js", f"{BROKEN_NODE_TEST}test('leaves', () => {{ {LATE_ERROR}; }});", "late"),
    ("node-test", "test/b.test.js", BROKEN_NODE_TEST + "after(() => { throw new Error('late'); });", "late"),
    ("vitest", "test/b.test.js", "import { test } from 'vitest';\n" + REJECTION + WAIT, "late"),
    ("mocha", "test/z.test.js", f"it('leaves', () => {{ {LATE_ERROR}; }});", "late"),
    ("go", "b/b_test.go", GO_MAIN.format('m.Run(); println("a leak"); os.Exit(1)') + GO_OLD, "a leak"),
    ("go", "b/b_test.go", GO_MAIN.format('println("no database"); os.Exit(1)'), "no database"),
    (
        "cargo",
        "tests/late.rs",
        'extern "C" { fn atexit(f: extern "C" fn()); }\nextern "C" fn late() { std::process::abort() }\n'
        "#[test] fn old() { unsafe { atexit(late) }; panic!() }",
        "signal: 6",
    ),
    (
        "maven",
        "src/test/java/ZTest.java",
        "public class ZTest { @org.junit.Test public void a() { System.exit(1); } }",
        "JVM",
    ),
]


@pytest.mark.parametrize(("runner", "name", "text", "words"), OTHER_CAUSES, ids=[case[0] for case in OTHER_CAUSES])
@pytest.mark.parametrize("env", [{}, KEEP_GOING], ids=["usual", "going"])
def test_a_failed_test_masks_no_other_cause(tmp_path, runner, name, text, words, env):
    harness, command = open_project(tmp_path, runner)
    seen = harness.write({name: text}).run(command, env)
    assert seen.code != 0 or (runner == "maven" and not seen.report.finished)
    assert seen.report.failing or runner == "maven"
    assert any(words in failure.message for failure in seen.report.failures), (seen.report.failures, seen.out)


@pytest.mark.parametrize(
    ("runner", "name", "text"),
    [
        ("pytest", "conftest.py", "def pytest_sessionfinish(session): session.exitstatus = 1"),
        ("pytest", "pytest.ini", "[pytest]\naddopts = --no-such-option"),
        ("node-test", "test/b.test.js", BROKEN_NODE_TEST + "process.exitCode = 1;"),
        ("jest", "test/b.test.js", "test('a', () => {}); afterAll(() => { throw new Error('late'); });"),
        ("go", "a_test.go", "package calc\nfunc init() { First(nil) }"),
        ("cargo", "tests/b.rs", "fn absent("),
        ("rspec", "spec/b_spec.rb", "RSpec.configure { |config| config.after(:suite) { raise 'late' } }"),
        ("phpunit", "tests/BTest.php", "<?php absent("),
        ("ctest", "CMakeLists.txt", "cmake_minimum_required(VERSION 3.21)\nproject(a NONE)\nenable_testing()"),
    ],
    ids=lambda value: value[:12],
)
def test_a_run_that_keeps_going_stays_red_for_anything_else(tmp_path, runner, name, text):
    harness, command = open_project(tmp_path, runner)
    assert harness.write({name: text}).run(command, KEEP_GOING).code != 0


@pytest.mark.parametrize("env", [{}, KEEP_GOING], ids=["usual", "going"])
@pytest.mark.parametrize(
    ("runner", "command"),
    [
        ("pytest", "{python} -m pytest --cov=calc --cov-fail-under=100"),
        ("pytest", "{python} -m coverage run -m unittest; {python} -m coverage report --fail-under=100"),
        ("jest", """jest --coverage --coverageThreshold='{{"global": {{"functions": 100}}}}' -t fails"""),
    ],
)
def test_a_missed_coverage_threshold(tmp_path, runner, command, env):
    harness, _ = open_project(tmp_path, runner)
    seen = harness.run(command.format(python=installed("pytest8/bin/python")), env)
    assert seen.code != 0 and seen.report.failing
    assert [failure.kind for failure in seen.report.failures] == [COVERAGE_THRESHOLD]


def test_maven_goes_on_to_its_later_modules(tmp_path):
    harness, command = open_project(tmp_path, "maven")
    for module in ("a", "b"):
        files = {f"{module}/{name}": text.replace("package shop", f"package {module}") for name, text in JAVA.items()}
        harness.write(files | {f"{module}/pom.xml": debian_pom().replace("<artifactId>a<", f"<artifactId>{module}<")})
    modules = "<packaging>pom</packaging><modules><module>a</module><module>b</module></modules><build>"
    harness.write({"pom.xml": debian_pom().replace("<artifactId>a<", "<artifactId>all<").replace("<build>", modules)})
    seen = harness.run(command, KEEP_GOING)
    assert (seen.code, seen.outcomes["a.CalcTest::three"], seen.outcomes["b.CalcTest::two"]) == (0, "failed", "passed")


def test_a_file_that_node_runs_directly(tmp_path):
    seen = Harness(tmp_path).write(fixture("node-test")).run("node test/calc.test.js", KEEP_GOING)
    assert (seen.code, seen.test("fails").outcome) == (0, "failed")


def test_a_runner_beneath_ctest_keeps_its_status(tmp_path):
    harness, command = open_project(tmp_path, "ctest")
    lists = f"{harness.tree.files['CMakeLists.txt']}add_test(python {sys.executable} -m unittest discover ..)\n"
    seen = harness.write(PROJECTS["unittest"][0] | {"CMakeLists.txt": lists}).run(command, KEEP_GOING)
    assert (seen.code, seen.outcomes["python"], seen.test("test_two").outcome) == (0, "failed", "passed")
