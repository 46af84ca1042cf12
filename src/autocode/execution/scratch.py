"""Scratch space outside the project. Standard library only: the Stop hook uses it.

A process holds a lock on each folder that it is using, so a later one can remove what a killed one left.
"""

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
from autocode.process import interruption

IF_UNUSED = fcntl.LOCK_EX | fcntl.LOCK_NB  # for `locked`, which then raises OSError instead of waiting

_DISK_FULL = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
_LONGEST_TEMP = 32  # a socket's path ends at about 104 bytes, and Chromium adds 50 to its temp directory
_LONGEST_UNSWEPT_NAME = 3  # the numbered folders and the folder of spare checkouts are cleared in their own ways


@contextmanager
def scratch_space(root: Path) -> Iterator[Path]:
    """A new folder for work on the project at `root`. A full disk inside the block is reported as Trouble."""
    home = scratch_home(root)
    with ExitStack() as cleanup:
        with locked(home):  # so that nobody sweeps a folder between its creation and its lock
            folder = cleanup.enter_context(locked(_new_folder(home)))
        cleanup.callback(remove, folder)
        _sweep(home)
        try:
            yield folder
        except OSError as error:
            if not isinstance(error, shutil.Error) and error.errno not in _DISK_FULL:
                raise
            why = error.args[0][0][2] if isinstance(error.args[0], list) else error  # copytree lists every file
            raise Trouble(f"A file could not be written ({why}). Free some space, or set TMPDIR elsewhere.") from error


def _new_folder(home: Path) -> Path:
    """Its name is short, since it may come to hold a command's temp directory, and a socket in that."""
    while True:
        folder = home / os.urandom(2).hex()
        with suppress(FileExistsError):
            folder.mkdir(mode=0o700)
            return folder


def _sweep(home: Path) -> None:
    for folder in home.iterdir():
        if len(folder.name) > _LONGEST_UNSWEPT_NAME:
            with ExitStack() as lock, suppress(OSError):
                with locked(home):
                    lock.enter_context(locked(folder, IF_UNUSED))
                remove(folder)


@contextmanager
def numbered_space(root: Path) -> Iterator[Path]:
    """A command's temp directory. Its name is the smallest number that no other command of this user has."""
    temp = tempfile.gettempdir()
    if len(os.fsencode(temp)) > _LONGEST_TEMP and os.access("/tmp", os.W_OK):
        temp = "/tmp"
    home = _home(root, temp)
    with ExitStack() as lock:
        with locked(home):
            numbered = (home / str(number) for number in itertools.count())
            folder = next(filter(_is_free, numbered))
            folder.mkdir(mode=0o700)
            lock.enter_context(locked(folder))
        try:
            yield folder
        finally:
            with suppress(OSError):
                remove(folder.rename(home / os.urandom(8).hex()))  # its number is free while it is being removed


def _is_free(folder: Path) -> bool:
    with suppress(OSError), locked(folder, IF_UNUSED):
        remove(folder)  # a run that was killed left it
    return not os.path.lexists(folder)


def scratch_home(root: Path) -> Path:
    return _home(root, tempfile.gettempdir())


def _home(root: Path, preferred: str) -> Path:
    """It lies outside `root`, since a copy nested in the project would inherit its pytest.ini and node_modules."""
    places = (Path(name).resolve() for name in (preferred, "/tmp", "/var/tmp"))
    home = next(place for place in places if not place.is_relative_to(root)) / f"ac-{os.getuid()}"
    home.mkdir(mode=0o700, exist_ok=True)
    if home.is_symlink() or home.stat().st_uid != os.getuid():
        raise Trouble(f"The scratch folder {home} is not your own. Remove it, or set TMPDIR to another place.")
    return home


def remove(path: Path) -> None:
    """Removes a file or a folder, also one whose permissions a check has taken away. Never follows a link.

    Soon after a signal it gives up, and the next run sweeps up what is left.
    """
    if path.is_symlink() or path.is_file():
        path.unlink()
        return
    _remove_folder(path)
    if path.exists() and not interruption.is_overdue():
        _restore_permissions(path)
        _remove_folder(path)


def _remove_folder(top: Path) -> None:
    """Leaves what it cannot remove. `shutil.rmtree` does the same, but cannot be stopped."""
    with suppress(OSError):
        for _, folders, files, parent in os.fwalk(top, topdown=False):
            for name in (*files, *folders):
                if interruption.is_overdue():
                    return
                try:
                    os.unlink(name, dir_fd=parent)  # a link to a folder is listed among the folders
                except OSError:
                    with suppress(OSError):
                        os.rmdir(name, dir_fd=parent)
        top.rmdir()


def _restore_permissions(top: Path) -> None:
    waiting = [str(top)]
    while waiting:
        folder = waiting.pop()
        with suppress(OSError):
            os.chmod(folder, stat.S_IRWXU)
            with os.scandir(folder) as entries:
                waiting += [entry.path for entry in entries if entry.is_dir(follow_symlinks=False)]


@contextmanager
def locked(folder: Path, how: int = fcntl.LOCK_EX) -> Iterator[Path]:
    """Locks the folder itself, and shares the lock if `how` says so. The filelock package can do neither."""
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
    try:
        fcntl.flock(descriptor, how)
        yield folder
    finally:
        os.close(descriptor)
