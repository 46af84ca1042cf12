"""Manifests, and the install and build commands that are proposed."""

import pytest

from autocode.dependencies.install import build_commands, install_commands
from autocode.dependencies.manifests import is_manifest, may_change_dependencies
from tests.runners.harness import Tree

PIP = "python3 -m venv .venv && .venv/bin/pip install"
BUILT = '{"scripts": {"build": "tsc"}}'


def test_manifests():
    assert all(map(is_manifest, ["web/package.json", "uv.lock", "requirements/dev.txt", "go.sum", "Cargo.lock"]))
    assert not any(map(is_manifest, ["notes.txt", "examples/a/package.json", "tsconfig.json"]))


@pytest.mark.parametrize(
    ("files", "install", "build"),
    [
        ({"go.mod": "", "pyproject.toml": "[tool.ruff]", "package.json": "{}"}, [], []),
        ({"pyproject.toml": "project = 1\n["}, [], []),
        ({"uv.lock": "", "requirements.txt": ""}, ["uv sync --frozen"], []),
        ({"requirements.txt": "", "requirements-docs.txt": ""}, [f"{PIP} -r requirements.txt"], []),
        ({"pyproject.toml": "[project.optional-dependencies]\ntest = []\ndocs = []"}, [f"{PIP} -e '.[test]'"], []),
        ({"web/package.json": BUILT, "web/package-lock.json": ""}, ["cd web && npm ci"], ["cd web && npm run build"]),
        (
            {"package.json": '{"workspaces": ["*"]}', "a/package.json": BUILT},
            ["npm install"],
            ["npm run build --workspaces --if-present"],
        ),
        ({"package.json": BUILT, "pnpm-lock.yaml": ""}, ["pnpm install --frozen-lockfile"], ["pnpm run build"]),
    ],
)
def test_commands(files, install, build):
    assert (install_commands(Tree(files)), build_commands(Tree(files))) == (install, build)


@pytest.mark.parametrize(
    ("path", "text", "counts"),
    [
        ("package.json", '{"version": "@.0.0", "dependencies": {"a": "1"}}', False),
        ("package.json", '\ufeff{"version": "@.0.0"}\r\n', False),
        ("package.json", '{"dependencies": {"version": "@"}}', True),
        ("package.json", '{"version": "@"', True),
        ("package.json", "[@]", True),
        ("package-lock.json", '{"version": "@", "packages": {"": {"version": "@"}}}', False),
        ("package-lock.json", '{"packages": {"node_modules/a": {"version": "@"}}}', True),
        ("pyproject.toml", '[project]\nversion = "@"\n[tool.ruff]\nline-length = @\n# @\n', False),
        ("pyproject.toml", '[project]\ndependencies = ["a==@"]\n', True),
        ("pyproject.toml", '[tool.poetry]\nversion = "@"\n[tool.poetry.dependencies]\na = "1"\n', False),
        ("pyproject.toml", '[tool.poetry.dependencies.a]\nversion = "@"\n', True),
        ("pyproject.toml", '[tool.uv.sources]\na = {tag = "@"}\n', True),
        ("setup.cfg", "[bumpversion]\ncurrent_version = @\n[options]\ninstall_requires = a\n", False),
        ("setup.cfg", "[options.extras_require]\ndev = a==@\n", True),
        ("Cargo.toml", '[package]\nversion = "@"\n', False),
        ("Cargo.toml", '[dependencies.a]\nversion = "@"\n', True),
        ("composer.lock", '{"packages": [{"version": "@"}]}', True),
        ("requirements.txt", "a==@\n", True),
    ],
)
def test_only_an_edit_that_an_installer_reads_may_change_dependencies(path, text, counts):
    before, after = (text.replace("@", number).encode() for number in "12")
    assert may_change_dependencies(path, before, after) is counts
