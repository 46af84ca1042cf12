"""Scratch space outside the project. A run holds a lock on its own, so the next can sweep what a killed one left."""

import errno
import fcntl
import itertools
import os
import shutil
import stat
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from autocode.model.errors import Trouble

_FULL = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
_LONGEST_TEMP = 32  # a socket's path ends at about 104 bytes, and Chromium adds 50 to its temp directory


@contextmanager
def numbered_space(root: Path) -> Iterator[Path]:
    """A command's temp directory. Its name is the smallest number that no other command of this user has."""
    usual = tempfile.gettempdir()
    home = _home(root, usual if len(os.fsencode(usual)) <= _LONGEST_TEMP or not os.access("/tmp", os.W_OK) else "/tmp")
    with ExitStack() as locks:
        with locked(home):
            folder = next(path for path in (home / str(number) for number in itertools.count()) if _is_free(path))
            folder.mkdir(mode=0o700)
            locks.enter_context(locked(folder))
        try:
            yield folder
        finally:
            with suppress(OSError):
                remove(folder.rename(home / os.urandom(8).hex()))  # its number is free while it is being removed


def _is_free(folder: Path) -> bool:
    with suppress(OSError), locked(folder, fcntl.LOCK_EX | fcntl.LOCK_NB):
        remove(folder)  # a run that was killed left it
    return not os.path.lexists(folder)


@contextmanager
def scratch_space(root: Path) -> Iterator[Path]:
    home = scratch_home(root)
    with ExitStack() as locks:
        with locked(home):  # so that nobody sweeps a folder between its creation and its lock
            folder = locks.enter_context(locked(_new_folder(home)))
        locks.callback(remove, folder)
        for other in (path for path in home.iterdir() if len(path.name) > 3):  # the rest are numbered
            with ExitStack() as sweep, suppress(OSError):
                with locked(home):
                    sweep.enter_context(locked(other, fcntl.LOCK_EX | fcntl.LOCK_NB))
                remove(other)
        try:
            yield folder
        except OSError as error:
            if not isinstance(error, shutil.Error) and error.errno not in _FULL:
                raise
            why = error.args[0][0][2] if isinstance(error.args[0], list) else error  # copytree lists every file
            raise Trouble(f"A file could not be written ({why}). Free some space, or set TMPDIR elsewhere.") from error


def _new_folder(home: Path) -> Path:
    """Its name is short, since it may come to hold a command's temp directory, and a socket in that."""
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


def scratch_home(root: Path) -> Path:
    return _home(root, tempfile.gettempdir())


def _home(root: Path, preferred: str) -> Path:
    """A copy nested in the project would inherit its pytest.ini and node_modules."""
    places = (Path(name).resolve() for name in (preferred, "/tmp", "/var/tmp"))
    home = next(place for place in places if not place.is_relative_to(root)) / f"ac-{os.getuid()}"
    home.mkdir(mode=0o700, exist_ok=True)
    if home.is_symlink() or home.stat().st_uid != os.getuid():
        raise Trouble(f"The scratch folder {home} is not your own. Remove it, or set TMPDIR to another place.")
    return home


@contextmanager
def locked(folder: Path, how: int = fcntl.LOCK_EX) -> Iterator[Path]:
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
    try:
        fcntl.flock(descriptor, how)
        yield folder
    finally:
        os.close(descriptor)
