"""Sealed results of earlier runs, kept beside the key."""

import contextlib
import os
from pathlib import Path

from pydantic import TypeAdapter

from autocode.model.runs import Run
from autocode.process.state import state_home
from autocode.record import atomic, seal

_RUN = TypeAdapter(Run)
_PURPOSE = "cache/2"
_BLOCK = 4096  # what the smallest file takes on disk


def cache_folder() -> Path:
    return state_home() / "cache-v2"


class Cache:
    """An entry is its seal, the run as one line of JSON, and the log. One that does not check is a miss."""

    def __init__(self, key: bytes) -> None:
        self._key = key
        self._folder = cache_folder()

    def get(self, name: str) -> tuple[Run, bytes] | None:
        try:
            mark, _, body = (self._folder / name).read_bytes().partition(b"\n")
            if mark != seal.mark(self._key, f"{_PURPOSE}/{name}", body).encode():
                return None
            os.utime(self._folder / name)
            run, _, log = body.partition(b"\n")
            return _RUN.validate_json(run), log
        except (OSError, ValueError):
            return None

    def put(self, name: str, run: Run, log: bytes) -> None:
        with contextlib.suppress(OSError, ValueError):  # the cache only ever saves time
            body = _RUN.dump_json(run) + b"\n" + log
            self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            atomic.write(
                self._folder / name, seal.mark(self._key, f"{_PURPOSE}/{name}", body).encode() + b"\n" + body, 0o600
            )

    def drop(self, name: str) -> None:
        with contextlib.suppress(OSError):
            os.unlink(self._folder / name)

    def trim(self, most_bytes: int) -> None:
        """Drops the entries that were used longest ago."""
        with contextlib.suppress(OSError):
            found = {path.name: path.stat() for path in self._folder.iterdir()}
            for name in sorted(found, key=lambda name: -found[name].st_mtime_ns):
                most_bytes -= max(found[name].st_size, _BLOCK)
                if most_bytes < 0:
                    self.drop(name)
