"""Where the gate keeps what it knows about one worktree: outside it, versioned, and whole or not at all."""

import fcntl
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, Literal

from autocode.model.digest import digest
from autocode.process.state import state_home
from autocode.record import atomic

VERSION = 1
_ROOT = "root"


def folder(root: Path) -> Path:
    return state_home() / "tasks" / digest(str(root))[:24]


def folders() -> list[Path]:
    return [path for path in state_home().glob("tasks/*") if path.is_dir()]


def root_of(state: Path) -> Path | None:
    """The worktree that a folder of state is for. Earlier releases noted it only in a task or with approvals."""
    with suppress(OSError):
        if folder(root := Path(os.fsdecode((state / _ROOT).read_bytes()))) == state:
            return root
    for path in (state / "task.json", state / "approvals.json", *state.glob("turns/*/task.json")):
        with suppress(OSError, ValueError, TypeError, KeyError, AttributeError):
            document = json.loads(path.read_bytes())
            return Path(document.get("content", document)["root"])
    return None


def task_file(root: Path) -> Path:
    return folder(root) / "task.json"


def has_task(root: Path) -> bool:
    """False too where the state folder is out of reach, as in a sandbox."""
    return os.path.lexists(task_file(root))


def turn_folder(root: Path, session: str) -> Path:
    return folder(root) / "turns" / digest(session)[:24]


def has_turn(root: Path, session: str) -> bool:
    return os.path.lexists(turn_folder(root, session) / "turn.json")


@contextmanager
def locked(root: Path, name: Literal["state", "verifying", "turns", "settings"] = "state") -> Iterator[None]:
    """The kernel lets go of the lock when its holder dies, so a crash leaves none behind."""
    state_home().mkdir(mode=0o700, parents=True, exist_ok=True)
    folder(root).mkdir(mode=0o700, parents=True, exist_ok=True)
    with open(folder(root) / f"{name}.lock", "ab") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        if not (folder(root) / _ROOT).exists():
            atomic.write(folder(root) / _ROOT, os.fsencode(root), 0o600)
        yield


def save(path: Path, content: dict[str, Any]) -> None:
    document = {"version": VERSION, "checksum": digest(content), "content": content}
    atomic.write(path, json.dumps(document, indent=2).encode() + b"\n", 0o600)


def load(path: Path) -> dict[str, Any]:
    """Raises ValueError, saying why, unless the file is as `save` wrote it."""
    if not path.is_file():
        raise ValueError("it is not a plain file")
    try:
        document = json.loads(path.read_bytes())
    except OSError as error:
        raise ValueError(f"it cannot be read: {error.strerror}") from error
    except (ValueError, RecursionError) as error:
        raise ValueError("it is not JSON") from error
    match document:
        case {"version": int(version)} if version > VERSION:
            raise ValueError("it was written by a later release of autocode")
        case {"checksum": checksum, "content": dict(content)} if checksum == digest(content):
            return content
    raise ValueError("it was edited")
