"""Finds the projects in a repository by their manifests."""

import posixpath
import re
import shlex
from collections.abc import Collection, Iterator
from functools import cached_property

from autocode.runners.ecosystem import Files

_FOREIGN = re.compile(r"(^|/)(\.[^/]+|node_modules|vendor|third_party|(__)?fixtures?(__)?|testdata)/")
_SAMPLES = re.compile(r"(^|/)(examples?|samples?|templates?|demos?|playgrounds?|benchmarks?|fuzz)/")
_CHANGES_FOLDER = re.compile(r"""[\s(]*cd +((?:[\w@%+=:,./-]|'[^']*'|"[^"$`\\]*")+) *&&""")


def is_foreign(path: str) -> bool:
    """Whether a file lies among test data or other people's code."""
    return bool(_FOREIGN.search(path))


def is_sample(path: str) -> bool:
    """Whether a file is foreign, or lies in a folder that the project's suite usually leaves out."""
    return is_foreign(path) or bool(_SAMPLES.search(path))


def is_project_file(path: str) -> bool:
    """Whether a manifest or a tool's settings count. In a test folder they are a sample too."""
    return not is_sample(path) and not re.search(r"(^|/)(__)?tests?(__)?/", path)


def project_folders(files: Files, manifest: str) -> list[str]:
    """The folders that hold `manifest`, parents first, without samples and other people's code. The root is ""."""
    paths = (path for path in files.paths if path.endswith(manifest) and posixpath.basename(path) == manifest)
    return sorted(posixpath.dirname(path) for path in paths if is_project_file(path))


def in_folder(folder: str, command: str) -> str:
    return f"cd {shlex.quote(f'./{folder}' if folder.startswith('-') else folder)} && {command}" if folder else command


def folder_of(command: str) -> str:
    """The folder that a command starts by changing to, as those of `in_folder` do. The root is ""."""
    folder = ""
    while match := _CHANGES_FOLDER.match(command):
        folder, command = posixpath.join(folder, shlex.split(match[1])[0]), command[match.end() :]
    return posixpath.normpath(f"/{folder}").lstrip("/")


class Subfolder:
    """One folder of a tree, as if it were the whole."""

    def __init__(self, files: Files, folder: str) -> None:
        self.whole = files
        self.folder = folder
        self._prefix = posixpath.join(folder, "")

    @cached_property
    def paths(self) -> Collection[str]:
        return {path.removeprefix(self._prefix) for path in self.whole.paths if path.startswith(self._prefix)}

    def read(self, path: str) -> bytes | None:
        return self.whole.read(self._prefix + path)


def outwards(files: Files, folder: str) -> Iterator[Files]:
    """`folder`, and then each folder that holds it, up to the repository's root."""
    while isinstance(files, Subfolder):
        folder = posixpath.join(files.folder, folder).rstrip("/")
        files = files.whole
    while folder:
        yield Subfolder(files, folder)
        folder = posixpath.dirname(folder)
    yield files
