"""Finds an agent CLI, and asks it about itself."""

import os
import re
import shutil
from collections.abc import Iterable
from pathlib import Path

from autocode.model.errors import Refused, Trouble
from autocode.process.capture import capture
from autocode.review.blindness import blind_environment
from autocode.review.engines.engine import Fault, Output

PROBE_SECONDS = 30


class Program:
    def __init__(self, name: str, package: str) -> None:
        self.name = name
        self.install = f"`npm install -g {package}`"
        path = shutil.which(name)
        if path is None:
            raise Refused(f"--engine {name} needs `{name}` on PATH. Install it with {self.install}, or choose another.")
        self.path = os.path.abspath(path)

    def ask(self, *arguments: str) -> Output:
        """Runs it at the root of the file system, where no project can have planted anything."""
        try:
            env = blind_environment(()) | {"PWD": "/"}
            done = capture([self.path, *arguments], Path("/"), env, timeout=PROBE_SECONDS)
        except Trouble as trouble:
            return Output(None, "", str(trouble))
        return Output(done.returncode, done.stdout.decode(errors="replace"), done.stderr.decode(errors="replace"))

    def lacks(self, flags: Iterable[str], *subcommand: str) -> Fault | None:
        """An obstacle when its help does not list every flag that keeps a review blind and read-only."""
        output = self.ask(*subcommand, "--help")
        if output.exit_code != 0:
            return self.unfit(f"`{self.name} --help` failed: {output.stderr}")
        known = set(re.findall(r"--[\w-]+", output.stdout + output.stderr))
        missing = [flag for flag in flags if flag.startswith("--") and flag not in known]
        return self.unfit(f"this version has no {missing[0]}") if missing else None

    def unfit(self, why: str) -> Fault:
        return Fault("unfit", why, f"Update it with {self.install}, or choose another --engine.")
