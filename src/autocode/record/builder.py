"""The files of a record as they accumulate during a run, with credentials masked."""

import itertools
import os
import stat
from dataclasses import replace
from pathlib import Path

import orjson

from autocode.model.reviews import Attempt
from autocode.model.text import strip_controls
from autocode.model.verification import Verification
from autocode.process.credentials import Mask
from autocode.record import writer
from autocode.record.masking import masked
from autocode.record.reader import Record

MOST_ARTIFACTS = 100
MOST_ARTIFACT_BYTES = 20 << 20  # for one command


class RecordBuilder:
    def __init__(self, folder: Path, mask: Mask) -> None:
        self.folder = folder
        self.mask = mask
        self.calls: list[Attempt] = []
        self.left_out: list[str] = []
        self._numbers = itertools.count(1)

    def keep(self, name: str, data: bytes) -> str:
        (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (self.folder / name).write_bytes(self.mask.data(data))
        return name

    def keep_log(self, side: str, data: bytes) -> str:
        return self.keep(f"logs/{next(self._numbers):03}-{side}.log", data)

    def keep_artifacts(self, log: str, source: Path) -> tuple[str, ...]:
        """Plain files only: a link could lead to anything that we can read and the command cannot."""
        kept: list[str] = []
        budget = MOST_ARTIFACT_BYTES
        walk = [] if source.is_symlink() else os.walk(source)
        for file in (Path(parent, name) for parent, _, names in walk for name in sorted(names)):
            status, name = file.lstat(), strip_controls(self.mask.text(file.relative_to(source).as_posix()))
            fits = status.st_size <= budget and len(kept) < MOST_ARTIFACTS
            if fits and stat.S_ISREG(status.st_mode) and os.access(file, os.R_OK):
                budget -= status.st_size
                kept.append(self.keep(f"artifacts/{Path(log).stem}/{name}", file.read_bytes()))
            elif len(self.left_out) < MOST_ARTIFACTS:
                self.left_out.append(name)
        return tuple(kept)

    def keep_calls(self, attempts: tuple[Attempt, ...]) -> None:
        for call in attempts:
            stem = f"reviews/{len(self.calls) + 1:03}-{call.purpose}"
            prompt = self.keep(f"{stem}-prompt.txt", call.prompt.encode(errors="replace"))
            reply = None if call.reply is None else self.keep(f"{stem}-reply.txt", call.reply.encode(errors="replace"))
            self.calls.append(replace(call, prompt=prompt, reply=reply))

    def finish(self, verification: Verification, folder: Path, key: bytes | None) -> Record:
        """Masks the raw `verification`, and writes the record at `folder` and then its verdict file."""
        verification = masked(verification, self.mask)
        self.keep("criteria.json", orjson.dumps(verification.plan, option=orjson.OPT_INDENT_2))
        return writer.write(verification, self.folder, folder, key)
