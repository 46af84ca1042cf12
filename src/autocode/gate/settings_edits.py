"""Edits to our settings or our hook that were made while an agent was at work. Each waits for a person.

They are kept for the worktree, so they outlast the turn and the conversation. A part of a file stops waiting once it is
approved, or no longer has the value that the agent left: it was undone, or the user has set it anew.
"""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from autocode.gate import storage, watched
from autocode.gate.watched import WHOLE, Watched
from autocode.model.findings import Finding, needs_approval
from autocode.model.text import join_truncated

CODE = "settings-edited"


class Edit(NamedTuple):
    id: str  # new each time that it is made, so that no yes is used twice
    path: str
    parts: dict[str, tuple[str | None, str | None]]  # the accepted value and the new one

    @property
    def finding(self) -> Finding:
        names = join_truncated(sorted(self.parts.keys() - {WHOLE}))
        text = f"{self.path} was edited during the agent's work{names and f' ({names})'}."
        return needs_approval(CODE, f"{text} It sets what autocode checks, or whether it runs.").at(self.path)


def waiting(root: Path, accepted: Watched | None = None) -> tuple[Edit, ...]:
    """Those that were kept earlier, and whatever else differs from `accepted`."""
    return _unapproved(root, _edits(root, accepted or {}))


def keep(root: Path, accepted: Watched | None = None) -> tuple[Edit, ...]:
    """The same, and from now on none of them is taken for the user's own."""
    if not (edits := _edits(root, accepted or {})) and not _file(root).exists():
        return ()
    with storage.locked(root, "settings"):
        if edits := _edits(root, accepted or {}):  # another hook may have been first
            storage.save(_file(root), {"edits": edits})
        else:
            _file(root).unlink(missing_ok=True)
    return _unapproved(root, edits)


def without(now: Watched, edits: Iterable[Edit]) -> Watched:
    """The files as they would be with `edits` undone."""
    accepted = dict(now)
    for edit in edits:
        parts = {**now.get(edit.path, {}), **{name: old for name, (old, _) in edit.parts.items()}}
        accepted[edit.path] = {name: value for name, value in parts.items() if value is not None}
    return accepted


def _edits(root: Path, accepted: Watched) -> list[Edit]:
    kept = _read(root)
    if not (kept or accepted):
        return []
    whole = [name for name, parts in accepted.items() if WHOLE in parts]
    now = watched.observe(root, whole + [edit.path for edit in kept if WHOLE in edit.parts])
    edits = {edit.path: left for edit in kept if (left := _not_undone(edit, now)).parts}
    for path in sorted(accepted.keys() & now.keys()):
        old, new = accepted[path], now[path]
        parts = {name: (old.get(name), new.get(name)) for name in old | new if old.get(name) != new.get(name)}
        earlier = edits.get(path)
        if parts and not (earlier and parts.keys() <= earlier.parts.keys()):
            still_waiting = earlier.parts if earlier and _unapproved(root, [earlier]) else {}
            edits[path] = Edit(os.urandom(8).hex(), path, parts | still_waiting)
    return list(edits.values())


def _not_undone(edit: Edit, now: Watched) -> Edit:
    """A host's file that this process does not know of, since its environment differs, counts as it was left."""
    if edit.path not in now:
        return edit
    return edit._replace(parts={name: pair for name, pair in edit.parts.items() if now[edit.path].get(name) == pair[1]})


def _unapproved(root: Path, edits: list[Edit]) -> tuple[Edit, ...]:
    if not edits:
        return ()
    from autocode.gate import approvals  # a quiet stop does not need it

    return approvals.unapproved(root, edits)


def _read(root: Path) -> list[Edit]:
    try:
        rows = storage.load(_file(root))["edits"]
        return [Edit(key, path, {name: (old, new) for name, (old, new) in parts.items()}) for key, path, parts in rows]
    except (OSError, ValueError, TypeError, KeyError):
        return []


def _file(root: Path) -> Path:
    return storage.folder(root) / "settings-edits.json"
