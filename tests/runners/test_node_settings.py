"""Suite detection for Node, and the test parts of its settings."""

import json

import pytest

from autocode.runners import node
from tests.runners.harness import Tree

TESTED = json.dumps({"scripts": {"test": "jest"}})
WORKSPACE = json.dumps({"workspaces": ["packages/*"]})


@pytest.mark.parametrize(
    ("files", "commands"),
    [
        ({"package.json": json.dumps({"scripts": {"test": 'echo "Error: no test specified" && exit 1'}})}, []),
        ({"package.json": "[broken"}, []),
        ({"package.json": TESTED, "pnpm-lock.yaml": ""}, ["pnpm test"]),
        ({"package.json": TESTED, "test/fixtures/a/package.json": TESTED}, ["npm test"]),
        ({"web/package.json": TESTED, "examples/a/package.json": TESTED}, ["cd web && npm test"]),
        ({"package.json": WORKSPACE, "packages/a/package.json": TESTED}, ["npm test --workspaces --if-present"]),
        ({"package.json": TESTED[:-1] + ", " + WORKSPACE[1:], "packages/a/package.json": TESTED}, ["npm test"]),
        (
            {"package.json": "{}", "pnpm-workspace.yaml": "packages:\n- a\n", "a/package.json": TESTED},
            ["pnpm --recursive --no-bail --if-present run test"],
        ),
        (
            {"package.json": WORKSPACE, "yarn.lock": "", "packages/a/package.json": TESTED},
            ["cd packages/a && yarn test"],
        ),
        ({"calc.test.mjs": "import test from 'node:test'"}, ["node --test"]),
    ],
)
def test_suites(files, commands, tmp_path):
    for manager in ("pnpm", "yarn"):
        (tmp_path / manager).touch(0o755)
    assert node.suites(Tree(files), str(tmp_path)) == commands


def test_npm_runs_the_script_when_the_projects_own_manager_is_missing():
    assert node.suites(Tree({"package.json": TESTED, "yarn.lock": ""}), "") == ["npm test"]


def splice(product, tests):
    return json.loads(node.splice("web/package.json", json.dumps(product).encode(), json.dumps(tests).encode()))


def test_test_scripts_cross_with_those_that_they_call():
    old = {
        "main": "old.js",
        "mocha": {},
        "scripts": {"test": "mocha", "pretest": "lint", "start": "old", "go:a": "old"},
    }
    scripts = {"test": "npm run -s all", "all": "run-s go:*", "go:a": "jest", "prego:a": "tsc", "start": "new"}
    new = {"main": "new.js", "jest": {"bail": 1}, "scripts": scripts}
    assert splice(old, new) == {"main": "old.js", "jest": {"bail": 1}, "scripts": scripts | {"start": "old"}}


def test_a_manifest_with_the_same_test_parts_stays_byte_for_byte():
    old = b'{ "version": "1",  "scripts": {"test": "jest", "build": "old"} }'
    assert node.splice("package.json", old, old.replace(b'"1"', b'"2"').replace(b"old", b"new")) == old
    assert node.splice("package.json", old, b"") == old


def test_the_test_block_of_a_vite_configuration():
    old = b"export default defineConfig({ base: 'old', /* test: { */ })"
    new = b"import { configDefaults, other } from 'vitest/config'\n"
    new += b"export default defineConfig({ base: 'new', test: { exclude: [...configDefaults.exclude, '{a'] } })"
    crossed = node.splice("vite.config.ts", old, new)
    assert crossed == (
        b"import { configDefaults } from 'vitest/config';\nexport default defineConfig({"
        b"test: { exclude: [...configDefaults.exclude, '{a'] }, base: 'old', /* test: { */ })"
    )
    assert node.splice("vite.config.ts", new, old).endswith(b"{ base: 'new', test: {} })")
    assert node.splice("vite.config.ts", new, new.replace(b"'new'", b"'newer'")) == new
