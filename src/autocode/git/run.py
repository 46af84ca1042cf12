"""Runs Git on the user's repository without writing to it. Standard library only: the Stop hook uses it."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from autocode.model.errors import Refused, Trouble
from autocode.process.capture import capture, decode_output
from autocode.process.environment import without_git_redirects

# No hook or daemon may run, and no setting may hide an edit or leave a file out of a checkout.
_SETTINGS = (
    *("core.hooksPath=/dev/null", "core.fsmonitor=false", "core.untrackedCache=false", "core.splitIndex=false"),
    *("core.trustctime=true", "core.checkStat=default", "core.ignoreStat=false", "core.safecrlf=false"),
    *("core.sparseCheckout=false", "index.sparse=false", "submodule.recurse=false", "core.fsync=none"),
    *("gc.auto=0", "maintenance.auto=false", "commit.gpgSign=false", "core.quotePath=false", "checkout.workers=0"),
)
_OPTIONS = [word for setting in _SETTINGS for word in ("-c", setting)]
_ENVIRONMENT = {"GIT_OPTIONAL_LOCKS": "0", "GIT_TERMINAL_PROMPT": "0", "GIT_NO_REPLACE_OBJECTS": "1", "LC_ALL": "C"}


class GitFailed(Trouble):
    def __init__(self, command: str, said: str) -> None:
        super().__init__(f"`git {command}` failed: {said}")
        self.said = said


def git(cwd: Path, *arguments: str, env: Mapping[str, str] | None = None, stdin: bytes = b"") -> bytes:
    done = capture(
        ["git", *_OPTIONS, *arguments], cwd, {**without_git_redirects(), **_ENVIRONMENT, **(env or {})}, stdin
    )
    if done.returncode:
        name = next(word for word in arguments if word[0] != "-" and "=" not in word)
        raise GitFailed(name, " ".join(decode_output(done.stderr).split())[-600:])
    return done.stdout


def names(output: bytes) -> list[str]:
    """The entries of a list that was asked for with -z."""
    return os.fsdecode(output).split("\0")[:-1]


def joined(entries: list[str]) -> bytes:
    return os.fsencode("".join(f"{entry}\0" for entry in entries))


class NoRepository(Refused):
    pass


class Workspace(NamedTuple):
    """The user's checkout. `.git` is not always a directory, so Git says where things are."""

    root: Path
    git_dir: Path
    common_dir: Path

    @property
    def objects(self) -> Path:
        return self.common_dir / "objects"


def locate(directory: Path) -> Workspace:
    if not directory.is_dir():
        raise NoRepository(f"{directory} is not a directory. Give --workspace a directory in a Git repository.")
    try:
        found = git(directory, "rev-parse", "--show-toplevel", "--git-dir", "--git-common-dir")
    except GitFailed as error:
        kind = NoRepository if "not a git repository" in error.said or "work tree" in error.said else Refused
        raise kind(f"{directory} is not in a usable Git checkout ({error.said}). Name one with --workspace.") from error
    return Workspace(*((directory / line).resolve() for line in os.fsdecode(found).splitlines()))
