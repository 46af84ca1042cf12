import json

import pytest

from autocode.runners.linters import checkers, linters


class Tree:
    def __init__(self, files):
        self.paths = files

    def read(self, path):
        return self.paths[path].encode() if path in self.paths else None


@pytest.mark.parametrize(
    ("files", "ending"),
    [
        ({"pyproject.toml": "[tool.ruff.lint]\n"}, "ruff check --no-fix --no-fix-only --no-cache ."),
        ({"ruff.toml": "", "lib/ruff.toml": ""}, "--no-cache ."),
        ({"pyproject.toml": "[tool.ruff\n"}, "--no-cache ."),
        ({"pyproject.toml": "[tool.mypy]\nfiles = ['a']\n"}, "mypy"),
        ({"mypy.ini": "[mypy]\n", "src/a.py": ""}, "mypy src"),
        ({"setup.cfg": "[mypy]\n[options]\npackages = a\n"}, "mypy ."),
        ({"pyrightconfig.json": "{}"}, "pyright"),
        ({"package.json": '{"eslintConfig": {}}'}, "eslint ."),
        ({"tsconfig.json": "{}"}, "tsc --noEmit"),
        ({"tsconfig.json": '{"references": []}', "app/tsconfig.json": "{}"}, "tsc --build"),
        ({"my api/go.mod": ""}, "cd 'my api' && GOPROXY=off GOTOOLCHAIN=local go vet ./..."),
        ({"Cargo.toml": "[workspace]\n", "a/Cargo.toml": ""}, "cargo clippy --offline --workspace --all-targets"),
    ],
)
def test_each_configured_tool_gives_one_command(files, ending):
    (command,) = linters(Tree(files))
    assert command.endswith(ending)


def compared(files):
    calls = (checker.call for checker in checkers(Tree(files), files) if checker.serves != "prc")
    return [call.rpartition('PATH" ')[2].removeprefix("GOPROXY=off GOTOOLCHAIN=local ") for call in calls]


@pytest.mark.parametrize(
    ("scripts", "calls"),
    [
        (
            {"build": "tsc -p b.json && cp a b", "typecheck": "npx vue-tsc --noEmit"},
            ["vue-tsc --noEmit", "tsc -p b.json"],
        ),
        ({"build": "tsc", "check:types": "tsc --noEmit"}, ["tsc --noEmit"]),
        ({"lint": "eslint --fix src && prettier --write ."}, ["eslint src"]),
        ({"check": "svelte-kit sync && svelte-check"}, ["&& svelte-kit sync && svelte-check"]),
        ({"build:watch": "tsc -w", "build": "cd lib && tsc"}, []),
    ],
)
def test_a_tool_is_called_as_the_scripts_call_it(scripts, calls):
    assert compared({"package.json": json.dumps({"scripts": scripts})}) == calls


def test_a_tool_that_the_project_does_not_use_is_not_compared():
    assert compared({"tsconfig.json": "{}", "a.js": "", "a.d.ts": "", "types/a.tst.ts": "", "test/a.ts": ""}) == []
    assert ["clippy" in call for call in compared({"Cargo.toml": ""})] == [False]
    assert ["clippy" in call for call in compared({"Cargo.toml": "", "Makefile": "cargo clippy"})] == [True, False]


@pytest.mark.parametrize(
    ("files", "endings"),
    [
        ({"Cargo.toml": '[[bin]]\nrequired-features = ["a", "b"]\n'}, ["--all-targets", "a,b"]),
        ({"Makefile": "CC := cc\napp: a.o\ntest: app\n", "a.c": ""}, ["-k"]),
        ({"Makefile": "CC := cc\nall: app install\n", "a.c": ""}, []),
        ({"Makefile": "app:\n\tcurl -O $(URL) && cc a.c\n", "a.c": ""}, []),
        ({"A.java": "package a;\nimport a.B;\nimport java.util.List;\n"}, ["+"]),
        ({"A.java": "import org.junit.Test;\n"}, []),
        ({"a/Main.java": "", "b/Main.java": ""}, []),
        ({"A.java": "", "build.gradle": ""}, []),
    ],
)
def test_what_a_suite_may_leave_out_is_compiled(files, endings):
    assert [call.split()[-1] for call in compared(files)] == endings


def test_go_is_compiled_with_each_set_of_tags():
    files = {
        "go.mod": "",
        "a_test.go": "//go:build e2e && db && !race && linux\n\npackage a\n",
        "gen.go": "//go:build generate\n\npackage main\n\nfunc main() {}\n",
        "tools.go": "//go:build tools\n\npackage a\n",
        "term/size_windows.go": "package term\n",
    }
    assert [call.removesuffix(" >/dev/null") for call in compared(files)] == [
        "go list -export -test ./...",
        "go list -export -test -tags db,e2e ./...",
        "GOOS=windows go list -export ./term",
    ]


def test_flake8_keeps_the_projects_own_exclusions():
    (call,) = compared({"tox.ini": "[flake8]\nextend-exclude =\n  old, # gone\n  gen\nselect = E\n"})
    assert call.startswith("flake8 --extend-exclude=old,gen,site-packages,")


def test_a_project_with_none():
    files = {"pyproject.toml": "[project]\n", "package.json": "[", "setup.cfg": "", "testdata/x/go.mod": ""}
    assert linters(Tree(files)) == []


def test_a_node_program_is_found_above_its_package(project):
    files = {"web/eslint.config.js": "", "node_modules/.bin/eslint": '#!/bin/sh\necho "${PWD##*/} $*"\n'}
    (command,) = linters(Tree(files))
    assert project.write(files).sh(command) == "web .\n"


def test_ruff_reports_and_does_not_fix(project):
    files = {"ruff.toml": "fix = true\nfix-only = true\n", "a.py": "import os\n"}
    (command,) = linters(Tree(files))
    assert project.write(files).run("bash", "-c", command).code == 1
    assert (project.root / "a.py").read_text() == "import os\n"
