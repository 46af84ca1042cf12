"""Files that we write among the user's own. We replace one only if we wrote it and nobody has edited or tracked it.

Such a file carries a checksum of itself, so any machine can tell that it is ours, with no state kept elsewhere.
"""

import hashlib
import os
import re
from collections.abc import Callable, Sequence
from pathlib import Path

from autocode.git.run import GitFailed, git, names
from autocode.model.errors import Refused, Trouble
from autocode.process import atomic
from autocode.record import upgrade

BLANK_CHECKSUM = "autocode-sha256:" + "0" * 64
_LARGEST = 64 << 20  # no report of ours comes near this, so a larger file is not read
_CHECKSUM = re.compile(rb"autocode-sha256:[0-9a-f]{64}")


def with_checksum(data: bytes) -> bytes:
    """Fills in the first checksum in `data`, for which its writer has left `BLANK_CHECKSUM`."""
    blank = _CHECKSUM.sub(BLANK_CHECKSUM.encode(), data, count=1)
    return _CHECKSUM.sub(f"autocode-sha256:{hashlib.sha256(blank).hexdigest()}".encode(), data, count=1)


def is_replaceable(path: Path, has_earlier_form: Callable[[bytes], object]) -> bool:
    """True when nothing of the user's is at `path`. `has_earlier_form` knows what we wrote without a checksum."""
    if not os.path.lexists(path):
        return True
    if path.is_symlink() or not path.is_file() or path.stat().st_size > _LARGEST:
        return False
    data = path.read_bytes()
    if _CHECKSUM.search(data):
        return with_checksum(data) == data
    return not data or bool(has_earlier_form(data))  # an empty file is what `mktemp` leaves


def tracked(folder: Path, entries: Sequence[str] = (".",)) -> set[Path]:
    """The files that Git tracks at or under these entries of `folder`, even if they were deleted."""
    start = next(path for path in (folder, *folder.parents) if path.is_dir())
    wanted = [f":(literal){(folder / entry).relative_to(start)}" for entry in entries]
    try:
        return {start / name for name in names(git(start, "ls-files", "-z", "--", *wanted))}
    except GitFailed:  # it lies in no repository
        return set()


def refuse_tracked_state(verdict_file: Path) -> None:
    """A `.gitignore` is written beside a verdict file only where there is none."""
    ignore = [] if os.path.lexists(verdict_file.with_name(".gitignore")) else [".gitignore"]
    for path in tracked(verdict_file.parent, [verdict_file.name, *ignore]):
        raise Refused(
            f"The verdict would replace {path}, which Git tracks.", option="Name another folder with --state-dir."
        )


def refuse_unfit_junit(path: Path) -> None:
    if obstacle := _junit_obstacle(path):
        raise Refused(f"--junit {path} {obstacle}. Name a new file.")


def write_junit(path: Path, report: str) -> None:
    """The place is checked again, since a verification takes a while. A link stays, and its target is written."""
    if obstacle := _junit_obstacle(path):
        raise Trouble(f"No JUnit report was written, since {path} {obstacle}. Name a new file.")
    declaration, _, suite = report.partition("\n")
    data = with_checksum(f"{declaration}\n<!-- {BLANK_CHECKSUM} -->\n{suite}".encode())
    if _is_stream(path):
        path.write_bytes(data)
    else:
        target = Path(os.path.realpath(path))
        target.parent.mkdir(parents=True, exist_ok=True)
        atomic.write(target, data)


def _junit_obstacle(path: Path) -> str:
    target = Path(os.path.realpath(path))
    try:
        if _is_stream(path):
            return ""
        if target.is_dir():
            return "is a directory"
        for parent in target.parents:
            if parent.exists() and not parent.is_dir():
                return f"lies under {parent}, which is not a directory"
        if tracked(target.parent, [target.name]):
            return "would replace a file that Git tracks"
        if not is_replaceable(target, upgrade.is_old_junit_report):
            return "would replace a file that autocode did not write, or that was edited since"
    except OSError as error:
        return f"cannot be examined ({error.strerror})"
    return ""


def _is_stream(path: Path) -> bool:
    return path.is_fifo() or path.is_char_device()
