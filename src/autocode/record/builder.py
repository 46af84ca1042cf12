"""The files of a record as they accumulate during a run, with credentials masked."""

import itertools
import os
import stat
from pathlib import Path

from autocode.model.reviews import Attempt
from autocode.model.text import strip_controls
from autocode.model.verification import CallEntry
from autocode.process.environment import Mask

MOST_ARTIFACTS = 100
MOST_ARTIFACT_BYTES = 20 << 20  # for one command


class RecordBuilder:
    def __init__(self, folder: Path, mask: Mask) -> None:
        self.folder = folder
        self.mask = mask
        self.calls: list[CallEntry] = []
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
        room = MOST_ARTIFACT_BYTES
        walk = [] if source.is_symlink() else os.walk(source)
        for file in (Path(parent, name) for parent, _, names in walk for name in sorted(names)):
            status, name = file.lstat(), strip_controls(file.relative_to(source).as_posix())
            if (
                stat.S_ISREG(status.st_mode)
                and status.st_size <= room
                and len(kept) < MOST_ARTIFACTS
                and os.access(file, os.R_OK)
            ):
                room -= status.st_size
                kept.append(self.keep(f"artifacts/{Path(log).stem}/{name}", file.read_bytes()))
            elif len(self.left_out) < MOST_ARTIFACTS:
                self.left_out.append(name)
        return tuple(kept)

    def keep_calls(self, attempts: tuple[Attempt, ...]) -> None:
        for call in attempts:
            stem = f"reviews/{len(self.calls) + 1:03}-{call.purpose}"
            prompt = self.keep(f"{stem}-prompt.txt", call.prompt.encode(errors="replace"))
            reply = None if call.reply is None else self.keep(f"{stem}-reply.txt", call.reply.encode(errors="replace"))
            error = self.mask.text(call.error)
            self.calls.append(
                CallEntry(
                    call.conditions,
                    call.purpose,
                    call.engine,
                    call.model,
                    call.seconds,
                    call.usage,
                    prompt,
                    reply,
                    error,
                )
            )
