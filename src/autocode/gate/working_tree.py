"""Reads the working tree: at a prompt, to note a turn's baseline, and at a stop, to hold a verdict against it.

Each costs little more than `git status`, and writes nothing to the repository. Where the status does not tell all, as
with submodules, sparse checkouts and filtered files, a full snapshot is taken instead.
"""

import contextlib
import os
import shutil
import sys
import threading
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from autocode.gate import worktrees
from autocode.git import snapshot
from autocode.git.run import GitFailed, joined, locate
from autocode.git.status import WorktreeStatus, read_status
from autocode.git.store import SUBMODULE, Store, TreeEntry, temporary_store
from autocode.model.digest import digest
from autocode.model.errors import Refused, Trouble
from autocode.process.capture import HELPERS, Helpers

PendingStatus = Callable[[], WorktreeStatus | None]  # waits for the status; None means that a snapshot is needed

_AUTHOR = {"NAME": "autocode", "EMAIL": "autocode@localhost", "DATE": "@0 +0000"}


class Baseline(NamedTuple):
    """The working tree at one moment. It is made a commit only once the agent has changed something."""

    head: str  # "" before the first commit
    edits: dict[str, TreeEntry | None]  # how it differs from `head`; None for a file that is gone
    fingerprint: str  # the same for as long as nothing changes
    nested: Mapping[str, str] = {}  # the fingerprint of each untracked repository in it, by its folder


@contextlib.contextmanager
def status_in_background(root: Path) -> Iterator[PendingStatus]:
    """Runs `git status` while the hook loads its task and verdict, which on a large repository takes about as long."""
    status = None
    helpers = Helpers()

    def read() -> None:
        nonlocal status
        HELPERS.set(helpers)
        # A full snapshot meets any error again, and reports it.
        with contextlib.suppress(Refused, Trouble, OSError), temporary_store(locate(root)) as store:
            if store.workspace.root == root:
                status = read_status(store)
        sys.setswitchinterval(usual_interval)

    def wait() -> WorktreeStatus | None:
        reader.join()
        return status

    usual_interval = sys.getswitchinterval()
    sys.setswitchinterval(0.0002)  # or the thread would wait 5 ms for its turn at every step
    reader = threading.Thread(target=read, daemon=True)
    reader.start()
    try:
        yield wait
    finally:
        helpers.cancel()  # ends Git, if it is still running
        reader.join(2)


def observe(root: Path) -> Baseline:
    with temporary_store(locate(root)) as store:
        baseline, top = _observe(store), store.workspace.root
    nested = [folder for folder in sorted(store.nested) if not worktrees.is_made_by_a_host(folder)]
    return baseline._replace(nested={str(folder.relative_to(top)): _fingerprint(folder) for folder in nested})


def _observe(store: Store) -> Baseline:
    if status := read_status(store):
        return Baseline(status.head, dict(status.edits), status.tree)
    tree = snapshot.working_tree(store)
    try:
        head = store.resolve("HEAD")
    except GitFailed:
        return Baseline("", dict(store.entries(tree)), tree)
    changes = store.changes(snapshot.commit_tree(store, head), tree)
    return Baseline(head, {path: change.after for path, change in changes.items()}, tree)


def _fingerprint(nested: Path) -> str:
    """A repository that cannot be read must not keep the one around it from being verified."""
    with contextlib.suppress(Refused, Trouble, OSError):
        if locate(nested).root == nested:
            baseline = observe(nested)
            return digest([baseline.fingerprint, baseline.nested])
    return "unreadable"


def keep_copies(root: Path, baseline: Baseline, copies: Path) -> None:
    """Copies are named by their content, so a file that has not changed since the last prompt is not read again."""
    copies.mkdir(mode=0o700, parents=True, exist_ok=True)
    wanted = {_name_of_copy(entry): path for path, entry in _edited_files(baseline).items()}
    present = set(os.listdir(copies))
    for name in present - wanted.keys():
        (copies / name).unlink()
    for name in wanted.keys() - present:
        shutil.copy(root / wanted[name], copies / "partial", follow_symlinks=False)
        os.replace(copies / "partial", copies / name)


def write_tree(store: Store, baseline: Baseline, copies: Path) -> str:
    """Makes a tree of the baseline. Git reads the copies through the user's filters, as it reads the candidate."""
    index = store.new_index(snapshot.commit_tree(store, baseline.head) if baseline.head else None)
    files, work_tree = _edited_files(baseline), store.folder / "files"
    without_a_copy = {path: entry for path, entry in baseline.edits.items() if path not in files}
    store.update(index, without_a_copy, len(baseline.fingerprint))
    work_tree.mkdir()
    for path, entry in files.items():
        (work_tree / path).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(copies / _name_of_copy(entry), work_tree / path, follow_symlinks=False)
    paths = joined(list(files))
    store.git("update-index", "-z", "--add", "--replace", "--stdin", index=index, work_tree=work_tree, stdin=paths)
    shutil.rmtree(work_tree)
    return store.write_tree(index)


def commit(store: Store, tree: str, head: str) -> str:
    """Our store gets its own copy of all that HEAD lacks, since `git gc` may take what the user had only staged."""
    if head:
        commit_id = store.commit(tree, head)
        revisions = f"{commit_id}\n^{head}\n"
    else:
        commit_id = new_commit(store, tree)
        revisions = f"{commit_id}\n"
    packs = store.objects / "pack"
    packs.mkdir(exist_ok=True)
    store.git("pack-objects", "--revs", "--quiet", "--non-empty", str(packs / "pack"), stdin=revisions.encode())
    return commit_id


def new_commit(store: Store, tree: str, *parents: str) -> str:
    author = {f"GIT_{role}_{key}": value for role in ("AUTHOR", "COMMITTER") for key, value in _AUTHOR.items()}
    options = [word for parent in parents for word in ("-p", parent)]
    return store.git("commit-tree", "-m", "Base", *options, tree, env=author).decode().strip()


def _edited_files(baseline: Baseline) -> dict[str, TreeEntry]:
    return {path: entry for path, entry in baseline.edits.items() if entry and entry.mode != SUBMODULE}


def _name_of_copy(entry: TreeEntry) -> str:
    return f"{entry.mode}-{entry.blob}"
