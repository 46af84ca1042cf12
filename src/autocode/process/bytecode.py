"""Keeps bytecode that has no place beside its source in our state folder, which no confined command can reach.

Standard library only: the Stop hook uses it.
"""

import os
import shutil
import sys
from collections.abc import Mapping
from contextlib import suppress
from importlib import machinery
from pathlib import Path
from typing import Any

from autocode.model.digest import digest
from autocode.model.errors import Trouble
from autocode.process.capture import capture
from autocode.process.installation import state_home

FOLDER = "bytecode"


class _PrivateLoader(machinery.SourceFileLoader):
    """Python still checks bytecode against the size and time of its source."""

    def get_data(self, path: str) -> bytes:
        if path.endswith(".pyc"):
            with suppress(OSError, RuntimeError):  # the second is for a user with no home
                return super().get_data(f"{state_home()}/{FOLDER}/{path}")
        return super().get_data(path)

    def set_data(self, path: str, data: Any, *, _mode: int = 0o666) -> None:
        with suppress(OSError, RuntimeError):
            if state_home().is_dir():  # a command that is refused must create nothing
                super().set_data(f"{state_home()}/{FOLDER}/{path}", data, _mode=_mode)


def keep_privately() -> None:
    """Where Python may not write bytecode and the installer wrote none, each start would compile for seconds."""
    if not sys.dont_write_bytecode and os.access(os.path.dirname(__file__), os.W_OK):
        return
    loaders = (
        (machinery.ExtensionFileLoader, machinery.EXTENSION_SUFFIXES),
        (_PrivateLoader, machinery.SOURCE_SUFFIXES),
        (machinery.SourcelessFileLoader, machinery.BYTECODE_SUFFIXES),
    )
    sys.path_hooks.insert(0, machinery.FileFinder.path_hook(*loaders))
    sys.path_importer_cache.clear()
    sys.dont_write_bytecode = False


def precompile(package: Path, env: Mapping[str, str]) -> None:
    """Gives a package the bytecode for the Python on the PATH of `env`, which need not be of our own version."""
    path = os.pathsep.join(filter(os.path.isabs, env.get("PATH", os.defpath).split(os.pathsep)))
    python = shutil.which("python", path=path) or shutil.which("python3", path=path) or sys.executable
    with suppress(OSError, Trouble):  # bytecode only ever saves time
        files = [Path(python).resolve(), *sorted(package.glob("*.py"))]
        stamp = digest([(file.name, file.stat().st_size, file.stat().st_mtime_ns) for file in files])
        kept, compiled = state_home() / FOLDER / stamp[:16], package / "__pycache__"
        if kept.is_dir():
            shutil.copytree(kept, compiled, copy_function=shutil.copyfile, dirs_exist_ok=True)
            return
        capture([python, "-I", "-S", "-B", "-m", "compileall", "-q", str(package)], Path("/"), env, timeout=20)
        if state_home().is_dir():
            shutil.copytree(compiled, kept.with_suffix(f".{os.getpid()}")).rename(kept)
