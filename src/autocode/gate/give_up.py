"""An agent's note that it gives up. It lies in the workspace, the one place that a sandboxed agent can write to."""

import contextlib
from pathlib import Path

from autocode.gate import storage


def leave(root: Path, task_id: str, reason: str) -> None:
    from autocode.record import writer  # slow to load, and the hook only reads
    from autocode.record.secrets import workspace_mask

    writer.refuse_unfit_place(root, None)
    writer.make_home(root)
    storage.save(_note(root), {"task": task_id, "reason": workspace_mask(root).text(reason)})


def reason(root: Path, task_id: str) -> str:
    """A turn's id is that of its task."""
    try:
        note = storage.load(_note(root))
    except (OSError, ValueError):
        return ""
    return str(note.get("reason", "")) if note.get("task") == task_id else ""


def forget(root: Path) -> None:
    with contextlib.suppress(OSError):  # a note that stays only has the user told once more
        _note(root).unlink()


def _note(root: Path) -> Path:
    return root / ".autocode" / "gave-up.json"
