"""An agent's note that it gives up. It lies in the workspace, the one place that a sandboxed agent can write to."""

import contextlib
from pathlib import Path

from autocode.gate import storage
from autocode.gate.tasks import Task


def leave(task: Task, reason: str) -> None:
    from autocode.record import writer  # slow to load, and the hook only reads

    writer.refuse_unfit_place(task.job.root, None)
    writer.make_home(task.job.root)
    storage.save(_note(task.job.root), {"task": task.id, "reason": reason})


def reason(task: Task) -> str:
    try:
        note = storage.load(_note(task.job.root))
    except (OSError, ValueError):
        return ""
    return str(note.get("reason", "")) if note.get("task") == task.id else ""


def forget(root: Path) -> None:
    with contextlib.suppress(OSError):  # a note that stays only has the user told once more
        _note(root).unlink()


def _note(root: Path) -> Path:
    return root / ".autocode" / "gave-up.json"
