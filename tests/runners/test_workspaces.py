"""Repositories with several projects: where each is tested from, by which program, and with what built."""

import json
import os

import pytest

from autocode.runners.projects import folder_of, in_folder
from autocode.runners.suites import detect, packages
from tests.runners.test_sides import Files
from tests.support.tools import installed, program

TEST = "def test_a(): pass"
SETTINGS = "[tool.pytest.ini_options]\n"
API = {"api/pyproject.toml": "", "api/tests/test_a.py": TEST}
PYTEST = "python3 -m pytest -q"


def manifest(test=None, **fields):
    return json.dumps({"scripts": {"test": test} if test else {}} | fields)


def tree(files):
    return Files({path: text.encode() for path, text in files.items()})


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        (API | {"pyproject.toml": "[tool.uv.workspace]"}, [f"cd api && {PYTEST}"]),
        (API | {"tests/test_b.py": TEST}, [f"{PYTEST} --ignore=api", f"cd api && {PYTEST}"]),
        (API | {"pyproject.toml": SETTINGS}, [PYTEST]),
        (API | {"pyproject.toml": SETTINGS, "api/pyproject.toml": SETTINGS}, [f"cd api && {PYTEST}"]),
        (API | {"api/tests/test_a.py": f"from api.app import main\n{TEST}"}, [PYTEST]),
        (API | {"api/scripts/test.sh": "A=1 pytest"}, ["cd api && bash scripts/test.sh"]),
        (API | {"api/Makefile": "test:\n\tpytest\n"}, ["cd api && make test"]),
        (API | {"api/Makefile": "test:\n\tdocker compose run api pytest\n"}, [f"cd api && {PYTEST}"]),
        (API | {"web/package.json": manifest("vitest")}, [f"cd api && {PYTEST}", "cd web && npm test"]),
        (API | {"web/package.json": manifest("playwright test")}, [f"cd api && {PYTEST}"]),
        (API | {"package.json": manifest("playwright test")}, [f"cd api && {PYTEST}", "npm test"]),
        ({"web/package.json": manifest("playwright test")}, ["cd web && npm test"]),
        ({"tests/app/pyproject.toml": "", "tests/app/test_a.py": TEST}, [PYTEST]),
        (
            {"package.json": manifest(workspaces=["a"]), "bun.lock": "", "a/package.json": manifest("bun test")},
            ["bun run --filter '*' test"],
        ),
        ({"a.test.ts": "import { test } from 'bun:test'"}, ["bun test"]),
    ],
)
def test_the_suite(files, expected):
    assert detect(tree(files), tree(files), [], "") == expected


@pytest.mark.parametrize(("lock", "command"), [("pnpm-lock.yaml", "pnpm test"), ("bun.lockb", "bun run test")])
def test_a_member_is_tested_by_the_manager_of_its_workspace(project, lock, command):
    project.write({command.split()[0]: "#!/bin/sh\n"})
    files = tree({"package.json": "{}", lock: "", "apps/a/package.json": manifest("vitest")})
    (package,) = packages(files, files, ["apps/a/index.js"], [], str(project.root))
    assert package.suites == (f"cd apps/a && {command}",)


@pytest.mark.parametrize("folder", ["", "api", "my apps/it's", "-a"])
def test_a_commands_folder_is_read_back(folder):
    assert folder_of(in_folder(folder, "pytest && cd other && pytest")) == folder


def auto(project):
    return project.autocode("verify", "--auto", "--json", "--engine", "none")


def test_bun_gives_a_result_for_each_test(project):
    project.env["PATH"] = f"{installed('bun/node_modules/.bin')}:{os.defpath}"
    tests = "import { expect, test } from 'bun:test'\nimport { double } from './calc'\n"
    tests += "test('two', () => expect(double(2)).toBe(4))\n"
    files = {"package.json": manifest("bun test"), "bun.lock": "", "calc.test.ts": tests}
    project.start(files | {"calc.ts": "export const double = (n: number) => n + 2\n"})
    project.write({"calc.test.ts": tests + "test('three', () => expect(double(3)).toBe(6))\n"})
    project.write({"calc.ts": "export const double = (n: number) => n * 2\n"})
    (flip,) = auto(project).expect("PASS").evidence["regression_proof"]["fail_to_pass"]
    assert flip.endswith("three")


@pytest.mark.parametrize(("more", "verdict"), [({}, "PASS"), ({"broken_test.ts": "import './gone.ts'\n"}, "FAIL")])
def test_deno_runs_with_no_permissions_as_it_does_by_hand(project, more, verdict):
    project.env["PATH"] = f"{installed('deno/bin')}:{os.defpath}"
    test = "Deno.test('of {0}', () => {{ if (double({0}) !== {0} * 2) throw new Error('wrong') }})\n".format
    tests = "import { double } from './calc.ts'\n" + test(2)
    project.start({"calc_test.ts": tests, "calc.ts": "export const double = (n: number) => n + 2\n"})
    project.write({"calc_test.ts": tests + test(3), "calc.ts": "export const double = (n: number) => n * 2\n"} | more)
    suite = 'deno test --no-check --junit-path "$AUTOCODE_JUNIT"'
    project.autocode("verify", "--auto", "--json", "--engine", "none", "--suite-command", suite).expect(verdict)


@pytest.fixture
def workspace(project):
    """An application that imports a library in its built form, installed as by hand."""
    program("npm")
    build = {"prepare": "mkdir -p dist && cp index.js dist/"}
    head = "const { test } = require('node:test'), assert = require('assert'), app = require('./app.js')\n"
    project.start(
        {
            ".gitignore": "node_modules/\ndist/\npackage-lock.json\n",
            "package.json": manifest(workspaces=["app", "lib"]),
            "lib/package.json": manifest(name="lib", version="1.0.0", main="./dist/index.js", scripts=build),
            "lib/index.js": "exports.double = (n) => n + 2\n",
            "app/package.json": manifest("node --test", name="app", dependencies={"lib": "1.0.0"}),
            "app/app.js": "exports.price = (n) => require('lib').double(n)\n",
            "app/app.test.js": head + "test('two', () => assert.equal(app.price(2), 4))\n",
        }
    ).sh("npm install --offline --no-audit")
    project.sh("echo \"test('three', () => assert.equal(app.price(3), 6))\" >> app/app.test.js")
    return project


def test_a_library_that_the_change_leaves_alone_comes_as_the_user_built_it(workspace):
    workspace.write({"app/app.js": "exports.price = (n) => require('lib').double(n) + n - 2\n"})
    assert "lib/dist/index.js" in (auto(workspace).expect("PASS").record / "verification.json").read_text()


def test_a_build_that_was_edited_by_hand_is_not_carried(workspace):
    workspace.sh("touch -d '-2 hours' lib/*.* && touch -d '-1 hour' lib/dist/*")
    workspace.write({"lib/dist/more.js": "exports.double = (n) => n * 2\n"})
    auto(workspace.write({"app/app.js": "exports.price = require('lib/dist/more.js').double\n"})).expect("UNVERIFIED")


def rename_the_script(workspace, script):
    workspace.sh(f"sed -i s/prepare/{script}/ lib/package.json && git commit -qm Rename lib --allow-empty")


@pytest.mark.parametrize("script", ["prepare", "build"])
def test_a_library_that_the_change_edits_is_built_in_each_tree(workspace, script):
    """The user's build holds the fix, which must not reach the base."""
    rename_the_script(workspace, script)
    workspace.write({"lib/index.js": "exports.double = (n) => n * 2\n"}).sh(f"npm run {script} -w lib")
    assert auto(workspace).expect("PASS").json["proof_kind"] == "bugfix"


@pytest.mark.parametrize(("imported", "verdict"), [("../lib/index.js", "PASS"), ("lib/dist", "UNVERIFIED")])
def test_a_build_script_that_fails_matters_only_to_tests_that_need_its_output(workspace, imported, verdict):
    rename_the_script(workspace, "build")
    workspace.write({"app/app.js": f"exports.price = require('{imported}').double\n"})
    workspace.sh("sed -i s/mkdir/false/ lib/package.json && git commit -qm Break lib app/app.js")
    workspace.write({"lib/index.js": "exports.double = (n) => n * 2\n"}).sh("cp lib/index.js lib/dist")
    auto(workspace).expect(verdict)
