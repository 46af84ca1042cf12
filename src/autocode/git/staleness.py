"""Notes what a candidate consists of, and later tells whether it is still the same. Standard library only.

A candidate is its tree and the ignored files that were carried along. For a working tree the index counts too, since
the next commit is made from that.
"""

import hashlib
import os
from collections.abc import Iterable
from pathlib import Path

from autocode.git import snapshot
from autocode.git.run import Workspace
from autocode.git.status import WorktreeStatus, read_status
from autocode.git.store import SUBMODULE, EntryChange, Store, TreeEntry, parse_changes, temporary_store
from autocode.model.digest import digest
from autocode.model.errors import Refused, Trouble
from autocode.model.job import CandidateKind, CandidateRef


def candidate_tree(store: Store, kind: CandidateKind, origin: str, base: str, patch: bytes | None = None) -> str:
    """`origin` is a branch's name or a patch's path. `patch` holds the bytes of a patch that has been read already."""
    if kind == "worktree":
        return snapshot.working_tree(store)
    if kind == "branch":
        return snapshot.commit_tree(store, origin)
    from autocode.git.patch import apply_patch, read_patch  # the Stop hook has no use for them

    if patch is None:
        patch = read_patch(Path(origin))
    return snapshot.commit_tree(store, apply_patch(store, base, patch, origin or "from the pipe"))


def staged_otherwise(store: Store, tree: str) -> dict[str, EntryChange]:
    """The paths whose content in the user's index (`after`) is not that of `tree` (`before`)."""
    index = snapshot.copy_of_index(store, store.workspace)
    output = store.git("diff-index", "--cached", "-z", "--no-renames", "--ita-invisible-in-index", tree, index=index)
    changes = parse_changes(output)
    return {path: change for path, change in changes.items() if change.after and change.after.mode != SUBMODULE}


def stageable(store: Store, tree: str, changes: dict[str, EntryChange]) -> tuple[str, ...]:
    """What the index may hold besides the verified bytes: what it holds at present, and the base's version."""
    at_present = {_index_digest(path, change.after) for path, change in staged_otherwise(store, tree).items()}
    at_base = {_index_digest(path, change.before) for path, change in changes.items() if change.before}
    return tuple(sorted(at_present | at_base))


def file_digests(root: Path, paths: Iterable[str]) -> dict[str, str]:
    return {path: _file_digest(root / path) for path in paths}


def confirms(status: WorktreeStatus | None, source: CandidateRef) -> bool:
    """True when the working tree and the index match `source`, carried files aside. False settles nothing."""
    if status is None or status.tree != source.tree:
        return False
    return {_index_digest(path, entry) for path, entry in status.staged.items()} <= set(source.stageable)


def what_changed(workspace: Workspace, source: CandidateRef, base: str) -> str | None:
    """How the source differs from what was captured, or None when it does not."""
    with temporary_store(workspace) as store:
        try:
            return _difference(store, source, base)
        except (Refused, Trouble) as error:
            return f"it can no longer be read ({error})"


def _difference(store: Store, source: CandidateRef, base: str) -> str | None:
    is_worktree = source.kind == "worktree"
    # A patch from a pipe has no origin that could change.
    is_confirmed = confirms(read_status(store), source) if is_worktree else not source.origin
    if not is_confirmed and candidate_tree(store, source.kind, source.origin, base) != source.tree:
        return "the working tree has changed" if is_worktree else f"{source.origin} has changed"
    for path, captured_digest in source.carried.items():
        if _file_digest(store.workspace.root / path) != captured_digest:
            return f"the carried file {path} has changed"
    if is_worktree and not is_confirmed:
        allowed = set(source.stageable)
        for path, change in staged_otherwise(store, source.tree).items():
            if _index_digest(path, change.after) not in allowed:
                return f"other content has been staged for {path}"
    return None


def _index_digest(path: str, entry: TreeEntry | None) -> str:
    return digest((path, entry))[:16]


def _file_digest(path: Path) -> str:
    try:
        if path.is_symlink() and not path.is_file():
            return digest(os.readlink(path))
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError:
        return "unreadable"
