"""Asks `go test` for a coverage profile of the changed packages, and reports the blocks that ran."""

from __future__ import annotations

import os
import re
from pathlib import Path

from . import channel
from .go_packages import Packages

SPANS_IN_AN_EVENT = 1000

_BLOCK = re.compile(r"^(.+):(\d+)\.(\d+),(\d+)\.(\d+) \d+ [1-9]\d*$", re.MULTILINE)
_COMMAND = re.compile(r"^package main\b", re.MULTILINE)
_ACTS_ON_IMPORT = re.compile(r'^package main\b|^func init\(|"flag"|pflag"', re.MULTILINE)


class Coverage:
    def __init__(self, packages: Packages, run: str) -> None:
        self.packages, self.run = packages, run
        self.profile = Path(os.environ["AUTOCODE_EVENTS"]).with_name(f"{run}.cover")
        names = channel.listed("AUTOCODE_CHANGED") if os.environ.get("AUTOCODE_COVERAGE") else ()
        files = [channel.root() / name for name in names if name.endswith(".go")]
        self.files = {self._go_name(file): file for file in files if channel.is_product(file)}
        self.files.pop("", None)  # those in no module of this run
        self.partial = False
        for file in self.files.values():
            channel.emit("unmeasured", file=channel.relative(file), run=run)

    def _go_name(self, file: Path) -> str:
        owner = next((folder for folder in file.parents if (folder / "go.mod").is_file()), None)
        paths = (f"{module}/{file.relative_to(folder)}" for module, folder in self.packages.modules if folder == owner)
        return next(paths, "")

    def flags(self) -> list[str]:
        if not self.files:
            return []
        root, _, version = self.packages.ask("env", "GOROOT", "GOVERSION").stdout.partition("\n")
        if "/toolchain@" in root:
            return []  # A toolchain that Go downloaded by itself may lack `covdata`, and then fails the run.
        # Before 1.20, -coverpkg links each package into every test binary, where its `init` might do harm.
        sources = (source for file in self.files.values() for source in file.parent.glob("*.go"))
        links_everything = bool(re.match(r"go1\.1\d\b", version))
        self.partial = links_everything and any(_ACTS_ON_IMPORT.search(channel.read(source)) for source in sources)
        listed = ",".join(sorted({name.rpartition("/")[0] for name in self.files}))
        profile = f"-coverprofile={self.profile}"
        return [profile] if self.partial else [profile, f"-coverpkg={listed}"]

    def report(self, succeeded: bool) -> None:
        if not self.profile.exists():
            return
        spans: dict[str, set[tuple[int, ...]]] = {name: set() for name in self.files}
        for name, *numbers in _BLOCK.findall(channel.read(self.profile)):
            line, column, end_line, end_column = map(int, numbers)
            spans.get(name, set()).add((line, column - 1, end_line, end_column - 1))
        for name, file in self.files.items():
            # A command's tests often build it and run it, which the profile does not see.
            whole = succeeded and not self.partial and not _COMMAND.search(channel.read(file))
            ran = sorted(spans[name])
            for at in range(0, len(ran) + 1, SPANS_IN_AN_EVENT):
                fields = {"run": self.run if whole else "", "spans": ran[at : at + SPANS_IN_AN_EVENT]}
                channel.emit("ran", file=channel.relative(file), **fields)
