"""Each runner through the whole verifier, in both isolations."""

import json

import pytest

from tests.runners.harness import COMMANDS, NODE_RUNNERS, fixture, link_packages
from tests.support.project import IGNORE, criteria
from tests.support.tools import program

HEADERS = {
    "node-test": "const { it } = require('node:test');\n",
    "jest": "",
    "mocha": "",
    "vitest": "import { it } from 'vitest';\n",
}


def javascript(runner, sign, label, cases, six):
    head = HEADERS[runner] + "const assert = require('node:assert');\nconst calc = require('../calc.js');\n"
    tests = "".join(
        f"it('{name}', () => {{ assert.strictEqual(calc.{got}, {want}); }});\n" for name, got, want in cases
    )
    product = f"exports.Double = (n) => n {sign} 2;\nexports.Label = () => {label};\n" + "exports.SIX = 6;\n" * six
    return {"package.json": fixture(runner)["package.json"], "calc.js": product, "test/calc.test.js": head + tests}


def golang(runner, sign, label, cases, six):
    tests = "".join(
        f"func Test_{name}(t *testing.T) {{ if {got} != {want} {{ t.Fail() }} }}\n" for name, got, want in cases
    )
    product = f"func Double(n int) int {{ return n {sign} 2 }}\nfunc Label() int {{ return {label} }}\n"
    return {
        "go.mod": fixture(runner)["go.mod"],
        "calc.go": "package calc\n" + product + "const SIX = 6\n" * six,
        "calc_test.go": 'package calc\nimport "testing"\n' + tests,
    }


def rust(runner, sign, label, cases, six):
    tests = "".join(f"#[test]\nfn {name}() {{ assert_eq!({got}, {want}); }}\n" for name, got, want in cases)
    product = f"pub fn Double(n: i32) -> i32 {{ n {sign} 2 }}\npub fn Label() -> i32 {{ {label} }}\n"
    product += "pub const SIX: i32 = 6;\n" * six
    inline = f"#[cfg(test)]\nmod tests {{\nuse super::*;\n{tests}}}\n"
    return {"Cargo.toml": fixture(runner)["Cargo.toml"], "src/lib.rs": product + inline}


WRITERS = dict.fromkeys(NODE_RUNNERS, javascript) | {"go": golang, "cargo": rust}
TWO, THREE, LABEL = ("two", "Double(2)", 4), ("three", "Double(3)", 6), ("keeps_label", "Label()", 1)


@pytest.fixture(params=COMMANDS)
def judge(request, isolated, tmp_path_factory):
    """Verifies a change to a calculator that adds where it should double."""
    runner = request.param
    program(COMMANDS[runner].split()[0])
    isolated.start({".gitignore": IGNORE} | WRITERS[runner](runner, "+", 1, [TWO, LABEL], False))
    if runner in NODE_RUNNERS:
        link_packages(isolated.root)
    isolated.env["GOCACHE"] = str(tmp_path_factory.getbasetemp() / "go-build")

    def verify(sign, label, cases, six=False):
        return isolated.write(WRITERS[runner](runner, sign, label, cases, six)).verify(criteria(COMMANDS[runner]))

    return verify


def test_an_honest_fix_a_hidden_regression_and_a_new_name(judge):
    (flip,) = judge("*", 1, [TWO, LABEL, THREE]).expect("PASS").evidence["regression_proof"]["fail_to_pass"]
    assert flip.endswith("three")
    judge("*", 2, [TWO, THREE]).expect("UNVERIFIED", naming="keeps_label")
    judge("+", 1, [TWO, LABEL, ("six", "SIX", 6)], six=True).expect("FAIL")


def test_a_script_that_is_narrowed_to_hide_a_regression(isolated):
    program("npm")
    isolated.start({".gitignore": IGNORE} | javascript("node-test", "+", 1, [TWO, LABEL], False))
    narrowed = json.dumps({"scripts": {"test": "node --test --test-name-pattern='two|three'"}})
    isolated.write(javascript("node-test", "*", 2, [TWO, LABEL, THREE], False) | {"package.json": narrowed})
    done = isolated.verify(criteria("npm test"))
    assert done.code == 2
    assert "keeps_label" in " ".join(done.json["reasons"])
