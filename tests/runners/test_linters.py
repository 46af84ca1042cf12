import pytest

from autocode.runners.linters import linters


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
        ({"my api/go.mod": ""}, "cd './my api' && GOPROXY=off GOTOOLCHAIN=local go vet ./..."),
        ({"Cargo.toml": "[workspace]\n", "a/Cargo.toml": ""}, "cargo clippy --offline --workspace --all-targets"),
    ],
)
def test_each_configured_tool_gives_one_command(files, ending):
    (command,) = linters(Tree(files))
    assert command.endswith(ending)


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
