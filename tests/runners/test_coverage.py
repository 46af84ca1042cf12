"""Which lines of the changed files ran, under each real runner. A comment on a line says what is expected."""

import json
import os
import re
import sys

import pytest

from autocode.model.runs import LineCoverage
from autocode.runners.coverage import line_coverage
from autocode.runners.events import Event
from tests.runners.harness import Harness, Tree, current_go, fixture
from tests.support.tools import installed

pytestmark = pytest.mark.runners

MEASURE = {"AUTOCODE_COVERAGE": "1"}


def expected(text):
    lines = list(enumerate(text.splitlines(), 1))
    return LineCoverage(*(tuple(n for n, line in lines if line.endswith(f" {word}")) for word in ("run", "missed")))


PYTHON = """import math
RATE = 2  # run
def double(n):
    "A docstring."
    if (  # run
        n is None  # run
    ):
        raise ValueError(  # missed
            "none"  # missed
        )
    return n * RATE  # run
def one_line(): return 1  # missed
def in_a_child(): return 2  # run
def in_a_thread():
    return 3  # run
"""
PYTHON_TEST = """import subprocess, sys, threading, calc
def test_all():
    assert calc.double(2) == 4
    subprocess.run([sys.executable, "-c", "import calc; calc.in_a_child()"], check=True)
    thread = threading.Thread(target=calc.in_a_thread); thread.start(); thread.join()
"""
PYTHON_FILES = {"calc.py": PYTHON, "unused.py": "X = 1  # missed", "test_calc.py": PYTHON_TEST}


@pytest.mark.parametrize("version", ["python3.8", "ours", "python3.13"])
def test_python(tmp_path, version):
    python = sys.executable if version == "ours" else installed(f"{version}/bin/python")
    seen = Harness(tmp_path).write(PYTHON_FILES).run(f"{python} -m pytest", MEASURE)
    assert seen.report.coverage == {name: expected(PYTHON_FILES[name]) for name in ("calc.py", "unused.py")}
    assert seen.code == 0


def test_the_projects_own_python_coverage_is_left_alone(tmp_path):
    command = f"{installed('pytest8/bin/python')} -m pytest --cov=calc --cov-branch --cov-report=term-missing"
    harness = Harness(tmp_path).write(PYTHON_FILES)
    plain, measured = harness.run(command), harness.run(command, MEASURE)
    (row,) = re.findall(r"^calc.py .*%.*", plain.out, re.MULTILINE)
    assert row in measured.out
    assert measured.report.coverage["calc.py"] == expected(PYTHON)


UNTRACED = """"The module."
from __future__ import annotations
import enum, sys
class Size(enum.Enum):
    "The class."
    SMALL = 1  # run
def sign(n):
    "The function."
    try:
        if n < 0:  # run
            return -1  # missed
        elif n > 0:  # run
            return sys.gettrace() or 1  # run
    except TypeError:
        return None  # missed
"""
UNTRACED_TEST = """import calc
def test_all():
    assert calc.sign(2) == 1 and list(calc.Size.__members__) == ["SMALL"]
    assert (calc.__doc__, calc.Size.__doc__, calc.sign.__doc__) == ("The module.", "The class.", "The function.")
"""


@pytest.mark.parametrize("version", ["python3.8", "ours", "python3.13"])
def test_an_imported_file_is_measured_unchanged_and_with_no_trace_function(tmp_path, version):
    python = sys.executable if version == "ours" else installed(f"{version}/bin/python")
    harness = Harness(tmp_path).write({"calc.py": UNTRACED, "test_calc.py": UNTRACED_TEST})
    seen = harness.run(f"{python} -m pytest", MEASURE)
    assert (seen.code, seen.report.coverage) == (0, {"calc.py": expected(UNTRACED)})


def test_a_python_script_is_measured(tmp_path):
    script = PYTHON + "double(2), in_a_child(), in_a_thread()  # run\n"
    seen = Harness(tmp_path).write({"calc.py": script}).run(f"{sys.executable} calc.py", MEASURE)
    assert seen.report.coverage == {"calc.py": expected(script)}


def test_nothing_is_measured_unasked_or_with_no_reporter(tmp_path):
    harness = Harness(tmp_path).write(PYTHON_FILES)
    assert (
        harness.run("true", MEASURE).report.coverage == harness.run(f"{sys.executable} calc.py").report.coverage == {}
    )


SCRIPT = """EXPORT(double) = (n TYPE) => n * 2; // run
EXPORT(halve) = (n TYPE) => n / 2; // missed
EXPORT(label) = function (n TYPE) {
  const name = 'é☃'; if (n < 0) { // run
    throw new Error(name); // missed
  }
  return name + // run
    n; // run
};
"""
USE = "it('works', () => { if (calc.double(2) + calc.label(1) !== '4é☃1') throw new Error('wrong'); });\n"


def script(language):
    if language == "js":
        return SCRIPT.replace("EXPORT(", "exports.").replace(") = ", " = ").replace(" TYPE", "")
    return SCRIPT.replace("EXPORT(", "export const ").replace(") = ", " = ").replace(" TYPE", ": number")


def node_project(tmp_path, runner, language):
    package = {"node-test": "node:test", "jest": "@jest/globals"}.get(runner, runner)
    head = f"import {{ it }} from '{package}';\nimport * as calc from '../calc';\n"
    if language == "js" and runner != "vitest":
        head = f"const {{ it }} = require('{package}');\nconst calc = require('../calc');\n"
    settings = {"compilerOptions": {"isolatedModules": True, "sourceMap": True, "module": "commonjs", "types": []}}
    files = {"package.json": fixture(runner)["package.json"], "tsconfig.json": json.dumps(settings)}
    files |= {f"calc.{language}": script(language), f"test/calc.test.{language}": head + USE}
    return Harness(tmp_path).write(files | {"unused.js": "console.log(1); // missed"})


@pytest.mark.parametrize(
    ("runner", "language"), [("node-test", "js"), ("jest", "js"), ("jest", "ts"), ("vitest", "ts"), ("mocha", "ts")]
)
def test_node(tmp_path, runner, language):
    typed = {
        "jest": "jest --preset ts-jest",
        "mocha": "mocha -r tsx/cjs",
        "vitest": "vitest run",
    }
    command = f"{typed[runner]} test/calc.test.ts" if language == "ts" else "npm test"
    seen = node_project(tmp_path, runner, language).run(command, MEASURE)
    assert (seen.code, seen.report.finished) == (0, True)
    assert seen.report.coverage == {f"calc.{language}": expected(SCRIPT), "unused.js": LineCoverage((), (1,))}


def test_typescript_that_is_built_first(tmp_path):
    command = "AUTOCODE_COVERAGE= tsc --noCheck --outDir dist && node --test dist/test/calc.test.js"
    assert node_project(tmp_path, "node-test", "ts").run(command, MEASURE).report.coverage["calc.ts"] == expected(
        SCRIPT
    )


@pytest.mark.parametrize(
    ("runner", "command"),
    [("jest", "jest --coverage --coverageProvider v8"), ("node-test", "node --test --experimental-test-coverage")],
)
def test_the_projects_own_v8_coverage_is_left_alone(tmp_path, runner, command):
    seen = node_project(tmp_path, runner, "js").run(command, MEASURE)
    assert re.search(r"calc\.js .*\| 5-6 *$", seen.out, re.MULTILINE), seen.out
    assert "calc.js" not in seen.report.coverage


@pytest.mark.parametrize(("package", "command"), [("vitest", "vitest run"), ("node:test", "node --test")])
def test_typescript_under_vitest_5_and_under_node_itself(tmp_path, package, command):
    test = f"import {{ it }} from '{package}';\nimport * as calc from '../calc.ts';\n{USE}"
    harness = Harness(tmp_path).write({"calc.ts": script("ts"), "test/calc.test.ts": test})
    (harness.root / "package.json").write_text('{"type": "module"}')
    (harness.root / "node_modules").mkdir()
    for name in ("vitest", ".bin"):
        (harness.root / "node_modules" / name).symlink_to(installed(f"current-vitest/node_modules/{name}"))
    seen = harness.run(command, MEASURE | {"PATH": f"{installed('current-node/bin')}:{os.environ['PATH']}"})
    assert (seen.code, seen.report.coverage) == (0, {"calc.ts": expected(SCRIPT)})


def test_no_line_is_missed_in_a_project_that_asks_v8_for_coverage(tmp_path):
    seen = node_project(tmp_path, "node-test", "js").run("NODE_V8_COVERAGE=counts node --test", MEASURE)
    assert (seen.code, seen.report.coverage) == (0, {})


def test_no_line_is_missed_when_no_runner_started(tmp_path):
    seen = Harness(tmp_path).write(PYTHON_FILES).run(f"{sys.executable} -m no_such_runner", MEASURE)
    assert (seen.code, seen.report.coverage) == (1, {})


DEFINITIONS = {
    "a.js": "exports.f = (n) => {\n  return n // missed\n}\nexports.g = async function (n) {\n}\n",
    "b.d.ts": "export const rate: number\nexport = calc\n",
    "c.ts": "declare namespace a {\n  export var n: number\n}\nnamespace b {\n  export type N = 1\n}\ninterface I {}\n",
}


@pytest.mark.parametrize("path", DEFINITIONS)
def test_definitions_and_types_are_not_executable(path):
    coverage = line_coverage([Event("test")], Tree(DEFINITIONS), [path])
    assert coverage == {path: expected(DEFINITIONS[path])}


def test_a_process_that_is_killed_leaves_its_files_unmeasured(tmp_path):
    command = """node -e "require('./calc').halve(2); process.kill(process.pid, 'SIGKILL')" """
    assert "calc.js" not in node_project(tmp_path, "node-test", "js").run(command, MEASURE).report.coverage


GO = """package inner

func Sign(n int) int {
	if n < 0 { // run
		return -1 // missed
	} else if n == 0 { // run
		return 0 // missed
	}
	return 1 // run
}

func Unused() int { return 2 } // missed
"""
GO_TEST = """package calc
import ("testing"; "example.com/calc/inner")
func TestSign(t *testing.T) { if inner.Sign(2) != 1 { t.Fail() } }
"""


@pytest.mark.parametrize("current", [False, True])
def test_go_code_that_is_tested_from_another_package(tmp_path, current):
    harness = Harness(tmp_path).write({"go.mod": fixture("go")["go.mod"], "inner/a.go": GO, "calc_test.go": GO_TEST})
    env = MEASURE | (current_go() if current else {})
    seen = harness.run("go test ./...", env)
    assert (seen.code, seen.report.finished, seen.report.coverage) == (0, True, {"inner/a.go": expected(GO)})
    assert harness.run("go test -cover .", env).report.coverage == {}
