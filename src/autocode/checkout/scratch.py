"""Scratch space outside the project. A run holds a lock on its own, so the next can sweep what a killed one left."""

import errno
import fcntl
import os
import shutil
import stat
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from autocode.model.errors import Trouble

_FULL = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
_LONGEST_TEMP = 24  # a socket's path ends at about 104 bytes, and Chromium adds 50 to its temp directory


@contextmanager
def short_space(root: Path, scratch: Path) -> Iterator[Path]:
    """Where commands get their temp directories: `scratch`, unless its path is too long for a socket."""
    if len(os.fsencode(scratch)) <= _LONGEST_TEMP or not os.access("/tmp", os.W_OK):
        yield scratch
    else:
        with scratch_space(root, "/tmp") as folder:
            yield folder


@contextmanager
def scratch_space(root: Path, under: str | None = None) -> Iterator[Path]:
    home = _home(root, under or tempfile.gettempdir())
    with ExitStack() as locks:
        with _locked(home):  # so that nobody sweeps a folder between its creation and its lock
            folder = locks.enter_context(_locked(_new_folder(home)))
        locks.callback(remove, folder)
        for other in home.iterdir():
            with ExitStack() as sweep, suppress(OSError):
                with _locked(home):
                    sweep.enter_context(_locked(other, fcntl.LOCK_NB))
                remove(other)
        try:
            yield folder
        except OSError as error:
            if not isinstance(error, shutil.Error) and error.errno not in _FULL:
                raise
            why = error.args[0][0][2] if isinstance(error.args[0], list) else error  # copytree lists every file
            raise Trouble(f"A file could not be written ({why}). Free some space, or set TMPDIR elsewhere.") from error


def _new_folder(home: Path) -> Path:
    """Its name is short, so that a socket's path that fits in the user's own temp directory fits in ours."""
    while (folder := home / os.urandom(2).hex()).exists():
        continue
    folder.mkdir(mode=0o700)
    return folder


def remove(path: Path) -> None:
    """Removes a tree, also one in which a check has locked folders. Never follows a link."""
    if path.is_symlink() or path.is_file():
        path.unlink()
        return
    shutil.rmtree(path, ignore_errors=True)
    if path.exists():
        _unlock(path)
        shutil.rmtree(path, ignore_errors=True)


def _unlock(top: Path) -> None:
    waiting = [str(top)]
    while waiting:
        with suppress(OSError):
            os.chmod(folder := waiting.pop(), stat.S_IRWXU)
            with os.scandir(folder) as entries:
                waiting += [entry.path for entry in entries if entry.is_dir(follow_symlinks=False)]


def _home(root: Path, preferred: str) -> Path:
    """A copy nested in the project would inherit its pytest.ini and node_modules."""
    places = (Path(name).resolve() for name in (preferred, "/tmp", "/var/tmp"))
    home = next(place for place in places if not place.is_relative_to(root)) / f"ac-{os.getuid()}"
    home.mkdir(mode=0o700, exist_ok=True)
    if home.is_symlink() or home.stat().st_uid != os.getuid():
        raise Trouble(f"The scratch folder {home} is not your own. Remove it, or set TMPDIR to another place.")
    return home


@contextmanager
def _locked(folder: Path, how: int = 0) -> Iterator[Path]:
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | how)
        yield folder
    finally:
        os.close(descriptor)
