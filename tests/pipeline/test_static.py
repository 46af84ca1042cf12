"""The static checks with real checkers and compilers."""

import json

import pytest

from tests.support.project import BASE, FIX
from tests.support.tools import installed, program

GO = {"go.mod": "module calc\n\ngo 1.19\n", "calc.go": "package calc\n\nfunc Label() {}\n"}
TAGGED = "//go:build slow\n\npackage calc\n\nfunc init() { Label() }\n"
CARGO = '[package]\nname = "calc"\nversion = "0.1.0"\nedition = "2021"\n'
MISTYPED = 'def size() -> int:\n    return "big"\n'


@pytest.mark.parametrize(
    ("tool", "files", "edit", "naming"),
    [
        ("bash", {"ruff.toml": ""}, {"more.py": "import os\n"}, "more.py:1: F401"),
        ("bash", {"mypy.ini": "[mypy]\n"}, {"more.py": MISTYPED, "tests/test_b.py": MISTYPED}, "reports:\n  more.py:2"),
        (
            "go",
            {**GO, "slow_test.go": TAGGED},
            {"calc.go": "package calc\n\nfunc Label(n int) {}\n"},
            "slow_test.go:5: not enough arguments",
        ),
        (
            "cargo",
            {"core/Cargo.toml": CARGO, "core/src/lib.rs": "pub fn one() {}\n", "core/examples/a.rs": "fn main() {}\n"},
            {"core/examples/a.rs": "fn main() { calc::two() }\n"},
            "core/examples/a.rs:1: error[E0425]",
        ),
        (
            "cmake",
            {"CMakeLists.txt": "project(a C)\nadd_library(a a.c)\n", "a.c": "int a;\n"},
            {"a.c": "int a = b;\n"},
            "a.c:1: error",
        ),
        ("make", {"Makefile": "a.o: a.c\n\tcc -c a.c\n", "a.c": "int a;\n"}, {"a.c": "int a = b;\n"}, "a.c:1: error"),
        ("javac", {"A.java": "class A {}\n", "B.java": "class B extends A {}\n"}, {"A.java": None}, "B.java:1: error"),
    ],
)
def test_a_checker_that_turns_red(project, tool, files, edit, naming):
    program(tool)
    project.start(BASE | files).write(FIX | edit).verify(None, "--no-suite").expect("FAIL", naming)


def test_typescript_is_checked_as_the_projects_script_does_it(project):
    scripts = {"build": "tsc -p tsconfig.build.json && exit 3"}
    settings = {"files": ["a.ts"], "compilerOptions": {"types": [], "lib": ["es5"], "skipLibCheck": True}}
    files = {"web/package.json": json.dumps({"scripts": scripts}), "web/tsconfig.build.json": json.dumps(settings)}
    project.env["PATH"] += f":{installed('node/node_modules/.bin')}"
    project.start(BASE | files | {"web/a.ts": "let a = 1\n"}).write(FIX | {"web/a.ts": "let a: string = 1\n"})
    project.verify().expect("FAIL", "web/a.ts:1: error TS2322")


@pytest.mark.parametrize("settings", ['lint.ignore = ["F401"]\n', None])
def test_a_checker_cannot_be_switched_off(project, settings):
    project.start(BASE | {"ruff.toml": ""}).write(FIX | {"more.py": "import os\n", "ruff.toml": settings})
    project.verify().expect("UNVERIFIED", "With the settings as they were")


def test_a_generated_file_that_git_ignores_is_no_failure(project):
    project.start(BASE).write(FIX | {"needs": "", "made.local": ""})
    done = project.verify(None, "--static-command", "! test -f needs || test -f made.local").expect("PASS")
    assert "failed in our checkout" in (done.record / "evidence.md").read_text()


def test_init_writes_the_checkers_and_doctor_shows_them(project):
    project.start({"ruff.toml": "", "biome.json": "{}"}).autocode("init")
    assert 'static-command = ["ruff check' in (project.root / "autocode.toml").read_text()
    assert "--max-diagnostics=none .  (not installed)" in project.autocode("doctor").out


TSCONFIG = {"files": ["a.ts", "b.ts"], "compilerOptions": {"types": [], "lib": ["es5"], "skipLibCheck": True}}


@pytest.mark.parametrize(
    ("files", "path", "right", "wrong", "cached"),
    [
        (
            {"mypy.ini": "[mypy]\n", "b.py": "import a\n\nsize: int = a.size\n"},
            "a.py",
            "size = 100\n",
            "size = '1'\n",
            "3.*",
        ),
        (
            {"tsconfig.json": json.dumps(TSCONFIG), "b.ts": "import { size } from './a'\nlet n: number = size\n"},
            "a.ts",
            "export let size = 100\n",
            "export let size = '1'\n",
            "*.tsbuildinfo",
        ),
    ],
    ids=["mypy", "tsc"],
)
def test_a_type_checker_keeps_its_cache_and_still_sees_an_edit_of_one_size(isolated, files, path, right, wrong, cached):
    isolated.env["PATH"] += f":{installed('node/node_modules/.bin')}"
    isolated.start(BASE | files | {path: right}).write(FIX | {path: wrong})
    isolated.verify(None, "--no-suite").expect("FAIL", "passed on the base")
    assert list(isolated.scratch.glob(f"home/.local/state/autocode/build-caches-v1/*/check-*/{cached}"))
    isolated.write({path: right.replace("100", "200")}).verify(None, "--no-suite").expect("PASS")
