"""Names the tests of one Rust target, and says why they failed."""

from __future__ import annotations

import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

from . import channel

LISTING_SECONDS = 5

_DOCTEST = re.compile(r"(.+?) - (.*?) ?\(line \d+\)")
_PANIC = re.compile(r"panicked at (?:'(?s:.*?)', )?(.+?\.rs):(\d+):\d+")
_MISSING_NAME = re.compile(
    r"error\[E0(061|063|107|405|407|412|422|423|425|432|433|531|559|560|583|599|603|609|616|624)\]"
)
_MISSING_CRATE = re.compile(
    r"no matching package (?:named|found\s+searched package name:) `([\w-]+)|failed to (?:download|get) `([\w-]+)"
    r"|failed to select a version for the requirement `([\w-]+)|failed to (?:download|load source|open)"
)
_TOOLCHAIN = re.compile(r"linker `(.+?)` not found|rustup could not choose|is not installed|requires rustc \d")


@dataclass(frozen=True)
class Target:
    source: Path  # its crate root, such as src/lib.rs
    binary: str  # empty for doctests

    def identity(self, name: str) -> dict[str, object]:
        """A doctest's id leaves out its line, which any edit above it would change."""
        if doctest := _DOCTEST.fullmatch(name):
            owner = file = self._find(doctest[1])
            name = f"{doctest[2] or 'crate'} (doctest)"
        else:
            owner, file = self.source, self._file(name)
        test_id = f"{channel.relative(owner)}::{name}"
        return {"id": test_id, "file": channel.relative(file), "name": {"path": name.split("::")}}

    def _find(self, path: str) -> Path:
        """Compilers print paths from the workspace's root, or from the package's."""
        return next((folder / path for folder in self.source.parents if (folder / path).is_file()), Path(path))

    def _file(self, name: str) -> Path:
        file, folder = self.source, self.source.parent
        for module in name.split("::")[:-1]:
            file = next(
                (path for path in (folder / f"{module}.rs", folder / module / "mod.rs") if path.is_file()), file
            )
            folder /= module
        return file

    def report_pass(self, name: str) -> None:
        channel.emit("test", **self.identity(name), outcome="passed")

    def report_failure(self, name: str, output: str) -> None:
        channel.emit("test", **self.identity(name), outcome="failed", failure=self._failure(output))

    def _failure(self, output: str) -> dict[str, object]:
        output = output.partition("stack backtrace:")[0]
        if "Couldn't compile the test" in output:
            return build_failure(output)
        panic = _PANIC.search(output)
        file = self._find(panic[1]) if panic else self.source
        above = channel.read(file).split("\n")[: int(panic[2])] if panic else []
        asserted = "assert" in "".join(above[-1:]) or bool(re.search(r"assertion\b.*failed|did not panic", output))
        in_test = any(re.match(r"#\[(test\]|cfg\(test\))", line) for line in _enclosing(above))
        in_product = bool(panic) and not (asserted or in_test) and channel.is_product(file)
        place = channel.place([(file, panic[2])] if panic else [])
        return channel.failure("behaviour", output, asserted=asserted, in_product=in_product, kind="panic", **place)

    def report_whole(self, output: str) -> None:
        """A target with `harness = false` is one test, judged by its exit code."""
        name = channel.relative(self.source)
        if re.search(r"^error: (doc)?test failed", output, re.MULTILINE):
            failure = channel.failure("behaviour", output) if self.binary else build_failure(output)
            channel.emit("test", id=name, file=name, outcome="failed", failure=failure)
        elif self.binary and re.search(r"\bfn main\b", channel.read(self.source)):
            channel.emit("test", id=name, file=name, outcome="passed")

    def listing(self, arguments: list[str]) -> list[str]:
        if not self.binary:
            return []
        argv = [self.binary, "--list", *arguments]
        try:
            done = subprocess.run(argv, capture_output=True, text=True, errors="replace", timeout=LISTING_SECONDS)
        except (OSError, subprocess.TimeoutExpired):
            return []
        return re.findall(r"^(\S+): test$", done.stdout, re.MULTILINE)


def _enclosing(lines: list[str]) -> list[str]:
    """The lines since the last top-level item ended."""
    ends = [at for at, line in enumerate(lines[:-1]) if re.match(r"(\S.*)?[};]\s*$", line)]
    return lines[ends[-1] + 1 :] if ends else lines


def build_failure(output: str) -> dict[str, object]:
    first = re.search(r"^error", output, re.MULTILINE)
    text = output[first.start() :] if first else output
    if missing := _MISSING_CRATE.search(text):
        return channel.failure("dependency", text, subject=next(filter(None, missing.groups()), ""))
    if tool := _TOOLCHAIN.search(text):
        return channel.failure("program", text, subject=tool[1] or "rustc")
    named = re.findall(r"^ *--> (.+?):(\d+):\d+$", text, re.MULTILINE)[:1]
    place = channel.place((folder / file, line) for file, line in named for folder in (Path.cwd(), *Path.cwd().parents))
    return channel.failure("missing-name" if _MISSING_NAME.search(text) else "load", text, **place)
