"""The linters and type checkers that a project has configured, as commands that neither download nor write fixes."""

import re
import shlex
import tomllib
from collections import defaultdict
from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import Any, NamedTuple

from autocode.runners.ecosystem import Files
from autocode.runners.node import parse_manifest
from autocode.runners.projects import is_project_file

_ESLINT = re.compile(r"eslint\.config\.[cm]?[jt]s|\.eslintrc(\.(c?js|json|ya?ml))?")
_MARKERS = re.compile(
    rf"{_ESLINT.pattern}|pyproject\.toml|setup\.cfg|\.?ruff\.toml|\.?mypy\.ini|pyrightconfig\.json"
    r"|package\.json|tsconfig\.json|go\.mod|Cargo\.toml"
)


class _Linter(NamedTuple):
    name: str
    command: str
    covers_subfolders: bool


class _Folder:
    """A folder with settings for some tool. `names` are those files."""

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
    covered: dict[str, list[PurePosixPath]] = defaultdict(list)  # by linter
    commands = []
    for folder in _folders(files):
        prefix = f"cd {shlex.quote(f'./{folder.path}')} && " if folder.path.parts else ""
        for linter in (*_python(folder), *_node(folder), *_compiled(folder)):
            if not any(folder.path.is_relative_to(above) for above in covered[linter.name]):
                commands.append(prefix + linter.command)
                if linter.covers_subfolders:
                    covered[linter.name].append(folder.path)
    return commands


def _folders(files: Files) -> list[_Folder]:
    """Parents come first."""
    names: dict[PurePosixPath, set[str]] = defaultdict(set)
    for path in files.paths:
        folder, _, name = path.rpartition("/")
        if _MARKERS.fullmatch(name) and is_project_file(path):
            names[PurePosixPath(folder)].add(name)
    return [_Folder(files, folder, names[folder]) for folder in sorted(names, key=lambda folder: folder.parts)]


def _python(folder: _Folder) -> Iterator[_Linter]:
    if folder.names & {"ruff.toml", ".ruff.toml"} or folder.tool("ruff") is not None:
        yield _Linter("ruff", "ruff check --no-fix --no-fix-only --no-cache .", covers_subfolders=True)
    if mypy := _mypy_command(folder):
        yield _Linter("mypy", mypy, covers_subfolders=False)
    if folder.tool("basedpyright") is not None:
        yield _Linter("pyright", "basedpyright", covers_subfolders=False)
    elif "pyrightconfig.json" in folder.names or folder.tool("pyright") is not None:
        # The `pyright` on PyPI downloads Node and the real program unless both are at hand.
        offline = "PYRIGHT_PYTHON_IGNORE_WARNINGS=1 npm_config_offline=true"
        command = f"node --version >/dev/null && {offline} {folder.node_program('pyright')}"
        yield _Linter("pyright", command, covers_subfolders=False)


def _mypy_command(folder: _Folder) -> str | None:
    """mypy must be told what to check, unless its settings say. Its own file overrides all other settings."""
    table, own_file = folder.tool("mypy"), folder.text("mypy.ini") + folder.text(".mypy.ini")
    section = re.search(r"(?ms)^\[mypy\].*?(?=^\[|\Z)", own_file or folder.text("setup.cfg"))
    if not own_file and not section and table is None:
        return None
    targets_in_section = section and re.search(r"(?m)^(files|packages|modules)\s*[=:]", section[0])
    targets_in_table = table and not own_file and table.keys() & {"files", "packages", "modules"}
    return "mypy" if targets_in_section or targets_in_table else f"mypy {_python_root(folder)}"


def _python_root(folder: _Folder) -> str:
    prefix = f"{folder.path / 'src'}/"
    return "src" if any(path.startswith(prefix) and path.endswith(".py") for path in folder.files.paths) else "."


def _node(folder: _Folder) -> Iterator[_Linter]:
    manifest = parse_manifest(folder.text("package.json").encode()) or {}
    if any(map(_ESLINT.fullmatch, folder.names)) or "eslintConfig" in manifest:
        yield _Linter("eslint", folder.node_program("eslint ."), covers_subfolders=True)
    if "tsconfig.json" in folder.names:
        # A file that only refers to other projects checks nothing unless they are built.
        refers_to_others = '"references"' in folder.text("tsconfig.json")
        command = folder.node_program("tsc --build" if refers_to_others else "tsc --noEmit")
        yield _Linter("tsc", command, covers_subfolders=refers_to_others)


def _compiled(folder: _Folder) -> Iterator[_Linter]:
    """These two come with their toolchains, so a module or a crate is all the configuration that they need."""
    if "go.mod" in folder.names:
        yield _Linter("vet", "GOPROXY=off GOTOOLCHAIN=local go vet ./...", covers_subfolders=False)
    if "Cargo.toml" in folder.names:
        command = "RUSTUP_AUTO_INSTALL=0 cargo clippy --offline --workspace --all-targets"
        yield _Linter("clippy", command, covers_subfolders="[workspace" in folder.text("Cargo.toml"))
