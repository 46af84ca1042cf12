"""Finds the folder of a Go package, and the file of each of its tests."""

from __future__ import annotations

import os
import re
import subprocess
from functools import cached_property
from pathlib import Path

from . import channel

NAMED_FILES = "command-line-arguments"  # Go's name for a package that was given as a list of files


class Packages:
    def __init__(self, go: str, folder: str, named_files: list[str]) -> None:
        self.go = go
        self.cwd = Path(folder).resolve()
        self.named_folder = (self.cwd / named_files[0]).resolve().parent if named_files else self.cwd
        self._tests: dict[str, dict[str, Path]] = {}

    def ask(self, *arguments: str) -> subprocess.CompletedProcess[str]:
        return subprocess.run([self.go, *arguments], cwd=self.cwd, capture_output=True, text=True, errors="replace")

    def every_error(self, package: str) -> str:
        """The compiler stops after ten errors, which may leave a broken file unnamed."""
        return self.ask("test", "-c", "-o", os.devnull, "-gcflags=-e", package).stderr

    @cached_property
    def modules(self) -> list[tuple[str, Path]]:
        """The main modules with their folders, the longest path first."""
        listed = self.ask("list", "-m", "-f", "{{.Path}} {{.Dir}}").stdout
        rows = (line.partition(" ") for line in listed.splitlines())
        return sorted(((path, Path(folder).resolve()) for path, _, folder in rows if folder), reverse=True)

    def folder(self, package: str) -> Path | None:
        if package == NAMED_FILES:
            return self.named_folder
        for module, folder in self.modules:
            if f"{package}/".startswith(f"{module}/"):
                return folder / package[len(module) + 1 :]
        return None

    def test_files(self, package: str) -> list[str]:
        return [channel.relative(file) for file in self._files(package)]

    def _files(self, package: str) -> list[Path]:
        folder = self.folder(package)
        return sorted(folder.glob("*_test.go")) if folder else []

    def tests(self, package: str) -> dict[str, Path]:
        if package not in self._tests:
            self._tests[package] = {name: file for file in self._files(package) for name in declared_tests(file)}
        return self._tests[package]

    def identity(self, package: str, test: str) -> dict[str, object]:
        """The id names the package's folder, so that a test may move between files and a module change its path."""
        portable = test.replace(str(channel.root()), "")
        function, *subtests = portable.split("/")
        folder, file = self.folder(package), self.tests(package).get(function)
        owner = channel.relative(folder) if folder else package
        return {
            "id": portable if owner == "." else f"{owner}::{portable}",
            "file": channel.relative(file) if file else "",
            "name": {"path": [function], "row": subtests},
        }


def declared_tests(file: Path) -> list[str]:
    return re.findall(r"^func ((?:Test|Example|Fuzz|Benchmark)\w*)\(", channel.read(file), re.MULTILINE)


def always_exits(file: Path) -> bool:
    """Whether the file's TestMain ends unconditionally before it first uses the tests that it was given."""
    code = re.sub(r'"(?:\\.|[^"\\\n])*"|`[^`]*`|//.*|/\*(?s:.*?)\*/', "", channel.read(file))
    head = re.search(r"func TestMain\((\w*) ?\*[^{]*\{", code)
    if not head:
        return False
    depth = 0
    for word in re.findall(r"\w+\.Exit\(\d+\)|\w+|[{}]", code[head.end() :]):
        if word == head[1] and word != "_":
            return False
        depth += {"{": 1, "}": -1}.get(word, 0)
        if depth < 0 or (depth == 0 and (word == "return" or ".Exit(" in word)):
            return True
    return False
