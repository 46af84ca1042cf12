"""Which JavaScript tests are vacuous, and what the stand-in for `node` leaves alone."""

import os

import pytest

from tests.runners.harness import Harness, fixture
from tests.support.tools import program

pytestmark = pytest.mark.runners

HEAD = "const { test } = require('node:test');\nconst assert = require('assert');\nconst calc = require('../calc');\n"
VACUOUS = [
    "() => {}",
    "function named(t) { /* calc.double(2) */ }",
    "() => { calc.double; }",
    "(t) => { t.assert.ok(true, 'calc.double(2)'); }",
    "() => { assert.equal(calc.SIX, calc.SIX); }",
    "(t, done) => { assert.equal(1 + 1, 2); done(); }",
]
HONEST = [
    "() => { calc.double(2); }",
    "() => { assert.ok(calc.double); }",
    "() => { assert.equal(calc.double(2), calc.double(2)); }",
    "() => { assert.equal(`${calc.double(2)}`, '4'); }",
    "() => { assert.match('a//', /['/]/); assert.ok(calc); }",
    "() => { if (!calc.double) throw 'missing'; }",
    "async () => { await calc.ready; }",
    "() => calc.ready",
    "() => { assert.throws(() => calc.first([])); }",
    "async (t) => { await t.test('inner', () => { calc.double(2); }); }",
]


def test_only_what_plainly_cannot_fail_is_vacuous(tmp_path):
    bodies = VACUOUS + HONEST
    text = HEAD + "".join(f"test('<{number}>', {body});\n" for number, body in enumerate(bodies))
    seen = Harness(tmp_path).write(fixture("node-test") | {"test/calc.test.js": text}).run("node --test")
    assert seen.code == 0
    assert [body for number, body in enumerate(bodies) if seen.test(f"<{number}>").vacuous] == VACUOUS


def test_a_version_manager_that_falls_back_on_path(tmp_path):
    program("node")
    manager = tmp_path / "shims/node"
    manager.parent.mkdir()
    manager.write_text(f'#!/bin/bash\nexec "$(type -aP node | grep -v {manager.parent} | head -1)" "$@"\n')
    manager.chmod(0o755)
    env = {"PATH": f"{manager.parent}:{os.environ['PATH']}", "odd.name": "kept"}
    assert Harness(tmp_path).run("""timeout 20 node -p 'process.env["odd.name"]'""", env).out == "kept\n"
