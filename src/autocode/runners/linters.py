"""The linters and type checkers that a project has configured, as commands that neither download nor write fixes."""

import re
import shlex
import tomllib
from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import Any

from autocode.runners.ecosystem import Files
from autocode.runners.manifests import is_project_file
from autocode.runners.node.settings import parse

_ESLINT = re.compile(r"eslint\.config\.[cm]?[jt]s|\.eslintrc(\.(c?js|json|ya?ml))?")
_MARKERS = re.compile(
    rf"{_ESLINT.pattern}|pyproject\.toml|setup\.cfg|\.?ruff\.toml|\.?mypy\.ini|pyrightconfig\.json"
    r"|package\.json|tsconfig\.json|go\.mod|Cargo\.toml"
)


class _Folder:
    def __init__(self, files: Files, path: PurePosixPath, names: set[str]) -> None:
        self.files, self.path, self.names = files, path, names

    def text(self, name: str) -> str:
        return (self.files.read(str(self.path / name)) or b"").decode("utf-8-sig", errors="replace")

    def tool(self, name: str) -> dict[str, Any] | None:
        """Its table in pyproject.toml. Where that file is broken, a mention counts, and the tool will say so."""
        text = self.text("pyproject.toml")
        try:
            tools = tomllib.loads(text).get("tool")
        except tomllib.TOMLDecodeError:
            return {} if f"[tool.{name}" in text else None
        table = tools.get(name) if isinstance(tools, dict) else None
        return table if isinstance(table, dict) else None

    def node_program(self, name: str) -> str:
        """Looks in each node_modules up to the root. `npx` would download a program that is missing."""
        folders = ("$PWD/" + "../" * up + "node_modules/.bin" for up in range(len(self.path.parts) + 1))
        return f'PATH="{":".join(folders)}:$PATH" {name}'


def linters(files: Files) -> list[str]:
    """Shell commands to run from the repository's root."""
    covered: dict[str, list[PurePosixPath]] = {}
    commands = []
    for folder in _folders(files):
        for tool, command, recursive in (*_python(folder), *_node(folder), *_compiled(folder)):
            if not any(folder.path.is_relative_to(above) for above in covered.get(tool, ())):
                commands.append(f"cd {shlex.quote(f'./{folder.path}')} && {command}" if folder.path.parts else command)
                if recursive:
                    covered.setdefault(tool, []).append(folder.path)
    return commands


def _folders(files: Files) -> list[_Folder]:
    found: dict[PurePosixPath, set[str]] = {}
    for path in (PurePosixPath(each) for each in files.paths if _MARKERS.fullmatch(each.rpartition("/")[2])):
        if is_project_file(str(path)):
            found.setdefault(path.parent, set()).add(path.name)
    return [_Folder(files, path, found[path]) for path in sorted(found, key=lambda each: each.parts)]


def _python(folder: _Folder) -> Iterator[tuple[str, str, bool]]:
    if folder.names & {"ruff.toml", ".ruff.toml"} or folder.tool("ruff") is not None:
        yield "ruff", "ruff check --no-fix --no-fix-only --no-cache .", True
    table, ini = folder.tool("mypy"), folder.text("mypy.ini") + folder.text(".mypy.ini")
    section = re.search(r"(?ms)^\[mypy\].*?(?=^\[|\Z)", ini or folder.text("setup.cfg"))
    if ini or section or table is not None:
        targets = re.search(r"(?m)^(files|packages|modules)\s*[=:]", section[0]) if section else None
        has_targets = targets or (not ini and {"files", "packages", "modules"} & set(table or ()))
        yield "mypy", "mypy" if has_targets else f"mypy {_python_root(folder)}", False
    if folder.tool("basedpyright") is not None:
        yield "pyright", "basedpyright", False
    elif "pyrightconfig.json" in folder.names or folder.tool("pyright") is not None:
        # The `pyright` on PyPI downloads Node and the real program unless both are at hand.
        offline = "PYRIGHT_PYTHON_IGNORE_WARNINGS=1 npm_config_offline=true"
        yield "pyright", f"node --version >/dev/null && {offline} {folder.node_program('pyright')}", False


def _python_root(folder: _Folder) -> str:
    prefix = f"{folder.path / 'src'}/"
    return "src" if any(path.startswith(prefix) and path.endswith(".py") for path in folder.files.paths) else "."


def _node(folder: _Folder) -> Iterator[tuple[str, str, bool]]:
    if any(map(_ESLINT.fullmatch, folder.names)) or "eslintConfig" in (
        parse(folder.text("package.json").encode()) or {}
    ):
        yield "eslint", folder.node_program("eslint ."), True
    if "tsconfig.json" in folder.names:
        # A file that only refers to other projects checks nothing unless they are built.
        solution = '"references"' in folder.text("tsconfig.json")
        yield "tsc", folder.node_program("tsc --build" if solution else "tsc --noEmit"), solution


def _compiled(folder: _Folder) -> Iterator[tuple[str, str, bool]]:
    """These two come with their toolchains, so a module or a crate is all the configuration that they need."""
    if "go.mod" in folder.names:
        yield "vet", "GOPROXY=off GOTOOLCHAIN=local go vet ./...", False
    if "Cargo.toml" in folder.names:
        command = "RUSTUP_AUTO_INSTALL=0 cargo clippy --offline --workspace --all-targets"
        yield "clippy", command, "[workspace" in folder.text("Cargo.toml")
