"""Manifests, and the install and build commands that are proposed."""

import pytest

from autocode.runners.dependencies import build_commands, install_commands, is_manifest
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
