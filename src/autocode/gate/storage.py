"""Where the gate keeps what it knows about a worktree. Each file is versioned, and is read whole or not at all.

A stop with nothing to guard asks only the `has_` questions, so they load no other module of the gate.
"""

import fcntl
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, Literal

from autocode.model.digest import digest
from autocode.process import atomic
from autocode.process.installation import state_home

VERSION = 1
_ROOT = "root"  # the file that names the worktree, since its folder's name is a digest


def folder(root: Path) -> Path:
    return state_home() / "tasks" / digest(str(root))[:24]


def folders() -> list[Path]:
    return [path for path in state_home().glob("tasks/*") if path.is_dir()]


def root_of(state_folder: Path) -> Path | None:
    """The worktree that a folder is for, if the folder says so."""
    with suppress(OSError):
        root = Path(os.fsdecode((state_folder / _ROOT).read_bytes()))
        if folder(root) == state_folder:
            return root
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


def ledger_file(root: Path) -> Path:
    return folder(root) / "ledger.json"


def has_notices(root: Path) -> bool:
    try:
        return bool(load(ledger_file(root)).get("notices"))
    except (OSError, ValueError):
        return False


def give_up_file(root: Path) -> Path:
    """This one lies in the workspace, the only place that a sandboxed agent can write to."""
    return root / ".autocode" / "gave-up.json"


def give_up_reason(root: Path, guard_id: str) -> str:
    """Why the agent gave up the task or the turn with that id. It is empty if the agent has not."""
    try:
        note = load(give_up_file(root))
    except (OSError, ValueError):
        return ""
    return str(note.get("reason", "")) if note.get("task") == guard_id else ""


@contextmanager
def locked(root: Path, name: Literal["state", "verifying", "turns", "settings"] = "state") -> Iterator[None]:
    """The kernel releases the lock when its holder dies. The filelock package would take too long to import."""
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
