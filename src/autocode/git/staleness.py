"""Captures the candidate, and later tells whether it is still the same. Standard library only."""

import hashlib
import os
import tempfile
from collections.abc import Iterable
from pathlib import Path

from autocode.git import snapshot
from autocode.git.run import Workspace
from autocode.git.status import WorktreeStatus, read_status
from autocode.git.store import SUBMODULE, Change, Store, raw_changes
from autocode.model.errors import Refused, Trouble
from autocode.model.job import CandidateKind, CandidateRef, digest


def candidate_tree(store: Store, kind: CandidateKind, origin: str, base: str, patch: bytes | None = None) -> str:
    """`patch` holds the bytes of a patch that has been read already."""
    if kind == "patch":
        from autocode.git.patch import apply_patch, read_patch  # the Stop hook has no use for them

        origin = apply_patch(
            store, base, read_patch(Path(origin)) if patch is None else patch, origin or "from the pipe"
        )
    return snapshot.working_tree(store) if kind == "worktree" else snapshot.commit_tree(store, origin)


def staged_otherwise(store: Store, tree: str) -> dict[str, Change]:
    """The paths whose content in the user's index (`after`) is not that of `tree` (`before`)."""
    index = snapshot.copy_of_index(store, store.workspace)
    changes = raw_changes(
        store.git("diff-index", "--cached", "-z", "--no-renames", "--ita-invisible-in-index", tree, index=index)
    )
    return {path: change for path, change in changes.items() if change.after and change.after.mode != SUBMODULE}


def stageable(store: Store, tree: str, changes: dict[str, Change]) -> tuple[str, ...]:
    """What the index may hold, besides the verified bytes: what it holds now, and the base's version."""
    now = [(path, change.after) for path, change in staged_otherwise(store, tree).items()]
    at_base = [(path, change.before) for path, change in changes.items() if change.before]
    return tuple(sorted({digest(entry)[:16] for entry in now + at_base}))


def file_digests(root: Path, paths: Iterable[str]) -> dict[str, str]:
    return {path: _file_digest(root / path) for path in paths}


def _file_digest(path: Path) -> str:
    try:
        if path.is_symlink() and not path.is_file():
            return digest(os.readlink(path))
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError:
        return "unreadable"


def what_changed(workspace: Workspace, source: CandidateRef, base: str) -> str | None:
    """How the source differs from what was captured, or None when it does not."""
    with tempfile.TemporaryDirectory(prefix="autocode-") as folder:
        try:
            return _difference(Store(workspace, Path(folder)), source, base)
        except (Refused, Trouble) as error:
            return f"it can no longer be read ({error})"


def _difference(store: Store, source: CandidateRef, base: str) -> str | None:
    is_confirmed = confirms(read_status(store), source) if source.kind == "worktree" else not source.origin
    if not is_confirmed and candidate_tree(store, source.kind, source.origin, base) != source.tree:
        return "the working tree has changed" if source.kind == "worktree" else f"{source.origin} has changed"
    for path, now in file_digests(store.workspace.root, source.carried).items():
        if now != source.carried[path]:
            return f"the carried file {path} has changed"
    if source.kind == "worktree" and not is_confirmed:
        allowed = set(source.stageable)
        for path, change in staged_otherwise(store, source.tree).items():
            if digest((path, change.after))[:16] not in allowed:
                return f"other content has been staged for {path}"
    return None


def confirms(seen: WorktreeStatus | None, source: CandidateRef) -> bool:
    """True when the status of the working tree shows `source`, carried files aside. False settles nothing."""
    if seen is None or seen.tree != source.tree:
        return False
    return {digest(entry)[:16] for entry in seen.staged.items()} <= set(source.stageable)
