"""What `linters.py` and `compilers.py` share: a checker, and the folder whose settings call for it."""

import posixpath
import re
import tomllib
from bisect import bisect_left
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

from autocode.runners.ecosystem import Files
from autocode.runners.projects import in_folder

_AUTOMATION = re.compile(
    r"(^|/)(\.github/workflows/|\.circleci/|\.?ci/|\.gitlab-ci|\.travis|\.pre-commit-config|azure-pipelines"
    r"|(GNUm|M)akefile$|[Jj]ustfile$|Taskfile|tox\.ini$|noxfile\.py$|(lint|check)[\w-]*\.sh$)"
)


@dataclass(frozen=True)
class Checker:
    """A type checker, linter or compiler, as a command that neither downloads nor writes fixes."""

    program: str  # empty for a command that the user named
    call: str  # the command, in `folder`
    inputs: str  # a pattern for the ends of the paths that can change what it says
    folder: str = ""
    covers_subfolders: bool = False
    is_guess: bool = False  # nothing says on which files the project runs it
    # One that the project shows no sign of using serves only prc-types-lint, and a compiler only the comparison.
    serves: Literal["both", "prc", "comparison"] = "both"

    @property
    def command(self) -> str:
        """To run from the repository's root."""
        return in_folder(self.folder, self.call)


class Repository:
    def __init__(self, files: Files) -> None:
        self.files = files

    def runs(self, pattern: str) -> bool:
        """Whether its CI, its hooks or its task runner names a tool."""
        return bool(re.search(pattern, self._automation))

    @cached_property
    def sorted_paths(self) -> list[str]:
        return sorted(self.files.paths)

    @cached_property
    def _automation(self) -> str:
        contents = (self.files.read(path) or b"" for path in self.files.paths if _AUTOMATION.search(path))
        return b"\n".join(contents).decode(errors="replace")


@dataclass(frozen=True)
class Folder:
    """A folder with settings for some tool. `names` are those files, and the root's `path` is ""."""

    repository: Repository
    path: str
    names: set[str]

    def text(self, name: str) -> str:
        content = self.repository.files.read(posixpath.join(self.path, name))
        return (content or b"").decode("utf-8-sig", errors="replace")

    def has(self, pattern: str) -> bool:
        return any(re.fullmatch(pattern, name) for name in self.names)

    def files(self, *suffixes: str) -> list[str]:
        """At any depth, relative to this folder."""
        prefix = posixpath.join(self.path, "")
        ordered = self.repository.sorted_paths
        inside = ordered[bisect_left(ordered, prefix) : bisect_left(ordered, f"{prefix}\U0010ffff")]
        return [path.removeprefix(prefix) for path in inside if path.endswith(suffixes)]

    def tool(self, name: str) -> dict[str, Any] | None:
        """Its table in pyproject.toml. Where that file is broken, a mention counts, and the tool will say so."""
        text = self.text("pyproject.toml")
        try:
            tools = tomllib.loads(text).get("tool") if name in text else None
        except tomllib.TOMLDecodeError:
            return {} if f"[tool.{name}" in text else None
        table = tools.get(name) if isinstance(tools, dict) else None
        return table if isinstance(table, dict) else None

    def section(self, name: str, *files: str) -> str:
        """Its section in the first of these INI files that has one."""
        found = (re.search(rf"(?ms)^\[{name}\].*?(?=^\[|\Z)", self.text(file)) for file in files)
        return next((section[0] for section in found if section), "")
