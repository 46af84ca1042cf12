"""A narrowed run has only the tests that it picks, under the ids that they have in a full run."""

import json

import pytest

from tests.runners.harness import NODE_RUNNERS
from tests.runners.projects import open_project
from tests.support.tools import installed

pytestmark = pytest.mark.runners

WANTED = {
    **dict.fromkeys(["pytest", "xdist", "unittest"], "test_three"),
    **dict.fromkeys([*NODE_RUNNERS, "go", "cargo"], "fails"),
    "rspec": "a nil",
}
IMPORTS = {
    "node-test": "const { describe, it } = require('node:test');",
    "vitest": "import { describe, it } from 'vitest';",
}


def repeat(harness, command, file, *paths):
    seen = harness.run(command, harness.only(file) | {"AUTOCODE_ONLY_TESTS": json.dumps(paths)})
    assert (seen.report.finished, seen.report.tampering, seen.report.failures) == (True, (), ())
    return seen, {name for name, outcome in seen.outcomes.items() if outcome != "skipped"}


@pytest.mark.parametrize("runner", WANTED)
def test_only_the_wanted_test_runs(tmp_path, runner):
    harness, command = open_project(tmp_path, runner)
    wanted = harness.run(command).test(WANTED[runner])
    seen, ran = repeat(harness, command, wanted.file, wanted.name.path)
    assert ran == {wanted.id}
    assert (seen.outcomes[wanted.id], seen.test(wanted.id).failure.line) == ("failed", wanted.failure.line)


@pytest.mark.parametrize("runner", NODE_RUNNERS)
def test_a_title_is_no_pattern_and_one_that_is_not_found_selects_nothing(tmp_path, runner):
    harness, command = open_project(tmp_path, runner)
    tests = "it('x', () => {}); it('(a+ [é', () => {}); it('(a+ [é', () => {}); it('(a+ [é too', () => {});"
    harness.write({"test/b.test.js": f"{IMPORTS.get(runner, '')}\ndescribe('*', () => {{ {tests} }});"})
    seen, ran = repeat(harness, command, "test/b.test.js", ["*", "(a+ [é"])
    assert (seen.code, ran) == (0, {"test/b.test.js::* > (a+ [é", "test/b.test.js::* > (a+ [é #2"})
    assert len(repeat(harness, command, "test/b.test.js", ["*", "made at 12:01"])[1]) == 4


@pytest.mark.parametrize(
    ("runner", "own_filter"),
    [
        ("pytest", "-k test_t"),
        ("unittest", "-k test_t"),
        ("jest", "-t s$"),
        ("mocha", "--grep s$"),
        ("go", "-run s$"),
        ("cargo", "fails -- --test-threads 1"),
    ],
)
def test_a_command_with_a_filter_of_its_own(tmp_path, runner, own_filter):
    harness, command = open_project(tmp_path, runner)
    command += f" {own_filter}"
    whole = harness.run(command)
    wanted = whole.test(WANTED[runner])
    assert {wanted.id} <= repeat(harness, command, wanted.file, wanted.name.path)[1] <= set(whole.outcomes)


@pytest.mark.parametrize("runner", WANTED)
def test_several_tests_are_picked(tmp_path, runner):
    harness, command = open_project(tmp_path, runner)
    whole = harness.run(command)
    failing = whole.test(WANTED[runner])
    passing = next(test for test in whole.report.having("passed") if test.file == failing.file and not test.name.row)
    _, ran = repeat(harness, command, failing.file, failing.name.path, passing.name.path)
    assert ran - {f"{passing.id} #2"} == {failing.id, passing.id}


@pytest.mark.parametrize(
    ("runner", "command"),
    [
        ("pytest", "{python} -m pytest --cov=calc --cov-fail-under=100"),
        ("jest", """jest --coverage --coverageThreshold='{{"global": {{"functions": 100}}}}'"""),
        ("go", "go test -cover ./..."),
    ],
)
def test_a_run_that_measures_coverage_is_narrowed_too_and_misses_no_threshold(tmp_path, runner, command):
    harness, plain = open_project(tmp_path, runner)
    wanted = harness.run(plain).test(WANTED[runner])
    command = command.format(python=installed("pytest8/bin/python"))
    assert repeat(harness, command, wanted.file, wanted.name.path)[1] == {wanted.id}


@pytest.mark.parametrize(
    ("runner", "linter"),
    [
        ("mocha", "node lib/node_modules/eslint/eslint.js"),
        ("pytest", "python3 -m flake8 ."),
        ("pytest", "python3 mypy"),
    ],
)
def test_a_narrowed_run_does_not_wait_for_a_linter(tmp_path, runner, linter):
    harness, command = open_project(tmp_path, runner)
    wanted = harness.run(command).test(WANTED[runner])
    harness.write({"lib/node_modules/eslint/eslint.js": "process.exit(3)", "flake8.py": "exit(3)", "mypy": "exit(3)"})
    command = f"{linter} && {command}"
    assert harness.run(command).code == 3
    assert repeat(harness, command, wanted.file, wanted.name.path)[1] == {wanted.id}
