"""The packages, and what the benchmark needs to know about their test runners."""

import json
import re
import shlex
from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class Runner:
    """Each function takes the tests to leave out and the tests to keep."""

    command: str
    old_test: str  # a whole file, with a test that passes and then one that fails
    deselect: Callable  # gives the arguments for the command
    configure: Callable | None = None  # gives the files of settings that do the same
    arguments: str = ""
    bail: str = ""  # the option that ends a run at its first failure
    update: str = ""  # the option that rewrites snapshots


@dataclass(frozen=True)
class Package:
    name: str
    version: str
    runner: Runner
    tools: str
    code: str  # a glob
    tests: str  # a glob, with one star in the file's name
    share: int  # its part of the changes; a slow package gets a small one
    type_checker: str = ""
    to_snapshots: tuple = ()  # substitutions that make the tests' assertions compare with snapshots

    @property
    def is_python(self):
        return self.code.endswith(".py")


def pattern(tests):
    return "|".join(re.sub(r"[^\w -]", ".", test.name) for test in tests)


def keywords(tests):
    return "-k " + shlex.quote(" and ".join(f"not {test.name}" for test in tests))


def other_files(out, kept):
    return " ".join(sorted({test.path for test in kept} - {test.path for test in out}))


OLD_JS_TESTS = "it('old pass', () => assert.equal(1 + 1, 2));\nit('old failure', () => assert.equal(1 + 1, 3));\n"
PYTEST = Runner(
    "python -m pytest -q",
    "def test_old_pass():\n    assert 1 + 1 == 2\n\n\ndef test_old_test_fails():\n    assert 1 + 1 == 3\n",
    lambda out, kept: keywords(out),
    lambda out, kept: {"pytest.ini": f"[pytest]\naddopts = {keywords(out)}\n"},
    bail="-x",
    update="--snapshot-update",
)
UNITTEST = Runner(
    "python -m unittest",
    "import unittest\n\n\nclass Old(unittest.TestCase):\n    def test_old_pass(self):\n        assert 1 + 1 == 2\n\n"
    "    def test_old_test_fails(self):\n        assert 1 + 1 == 3\n",
    lambda out, kept: " ".join(f"-k '*.{test.name}'" for test in kept),
    bail="--failfast",
)
TAPE = Runner(
    "tape",
    "require('tape')('old', function (t) {\n\tt.pass('old pass');\n\tt.fail('old failure');\n\tt.end();\n});\n",
    other_files,
    arguments="'test/**/*.js'",
)
MOCHA = Runner(
    "mocha -R spec",
    "const assert = require('assert');\n" + OLD_JS_TESTS,
    lambda out, kept: f"spec --invert --grep '{pattern(out)}'",
    lambda out, kept: {".mocharc.json": json.dumps({"grep": pattern(out), "invert": True})},
    arguments="spec",
    bail="--bail",
)
NODE = Runner(
    "node --test",
    "const assert = require('assert');\nconst { it } = require('node:test');\n" + OLD_JS_TESTS,
    other_files,
)
VITEST = Runner(
    "vitest run",
    "import assert from 'assert';\n" + OLD_JS_TESTS,
    lambda out, kept: f"-t '^(?!.*({pattern(out)}))'",
    bail="--bail 1",
    update="--update",
)

# The slowest come first, so that the jobs end at about the same time.
PACKAGES = (
    Package(
        "@braintree/sanitize-url",
        "7.1.1",
        VITEST,
        "vitest@3.2.4 vite@6.3.5 happy-dom@15.11.7 typescript@5.9.3 @types/node@20.19.9",
        code="src/index.ts",
        tests="src/__tests__/*.test.ts",
        share=1,
        type_checker="tsc --noEmit",
        to_snapshots=((r'\.toBe\((?:[^()"]|"[^"]*")*\)', ".toMatchSnapshot()"),),
    ),
    Package(
        "iniconfig",
        "2.3.0",
        PYTEST,
        "pytest==8.4.2 mypy==1.18.2",
        code="src/iniconfig/*.py",
        tests="testing/test_*.py",
        share=2,
        type_checker="mypy src",
    ),
    Package("hyperframe", "6.1.0", PYTEST, "pytest==8.4.2", "src/hyperframe/*.py", "tests/test_*.py", share=3),
    Package(
        "inflection",
        "0.5.1",
        PYTEST,
        "pytest==8.4.2 syrupy==4.9.1",
        code="inflection/*.py",
        tests="test_*.py",
        share=1,
        to_snapshots=((r"def (test_\w+)\(", r"def \1(snapshot, "), (r"assert \w+ == ", "assert snapshot == ")),
    ),
    Package("json-schema-ref-resolver", "2.0.1", NODE, "", "index.js", "test/*.test.js", share=1),
    Package("minimist", "1.2.8", TAPE, "tape@5.9.0", "index.js", "test/*.js", share=4),
    Package("schedule", "1.2.2", UNITTEST, "pytz==2025.2", "schedule/*.py", "test_*.py", share=5),
    Package("json-schema-traverse", "1.0.0", MOCHA, "mocha@10.8.2", "index.js", "spec/*.spec.js", share=3),
)
