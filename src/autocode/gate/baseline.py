"""The working tree as it stood at a prompt: HEAD, and copies of the files that differ from it.

Noting one costs little more than `git status`, and writes nothing to the repository. The commit that a verification
needs is made only once the agent has changed something.
"""

import os
import shutil
import tempfile
from pathlib import Path
from typing import NamedTuple

from autocode.checkout import snapshot
from autocode.checkout.git import GitFailed, joined, locate
from autocode.checkout.store import SUBMODULE, Entry, Store
from autocode.checkout.tree_hash import read_status

_AUTHOR = {"NAME": "autocode", "EMAIL": "autocode@localhost", "DATE": "@0 +0000"}


class Baseline(NamedTuple):
    head: str  # "" before the first commit
    edits: dict[str, Entry | None]  # None for a file that is gone
    fingerprint: str  # the same for as long as nothing changes


def observe(root: Path) -> Baseline:
    with tempfile.TemporaryDirectory(prefix="autocode-") as folder:
        store = Store(locate(root), Path(folder))
        if status := read_status(store):
            return Baseline(status.head, dict(status.edits), status.tree)
        tree = snapshot.working_tree(store)
        try:
            head = store.resolve("HEAD")
        except GitFailed:
            return Baseline("", dict(store.entries(tree)), tree)
        changes = store.changes(snapshot.commit_tree(store, head), tree)
        return Baseline(head, {path: change.after for path, change in changes.items()}, tree)


def keep_copies(root: Path, baseline: Baseline, copies: Path) -> None:
    """Copies are named by their content, so a file that has not changed since the last prompt is not read again."""
    copies.mkdir(mode=0o700, parents=True, exist_ok=True)
    wanted, present = {_name(entry): path for path, entry in _files(baseline).items()}, set(os.listdir(copies))
    for name in present - wanted.keys():
        (copies / name).unlink()
    for name in wanted.keys() - present:
        shutil.copy(root / wanted[name], copies / "partial", follow_symlinks=False)
        os.replace(copies / "partial", copies / name)


def commit(store: Store, baseline: Baseline, copies: Path) -> str:
    """Git reads the copies through the user's filters, as it reads the candidate."""
    index = store.new_index(snapshot.commit_tree(store, baseline.head) if baseline.head else None)
    files, work_tree = _files(baseline), store.folder / "files"
    others = {path: entry for path, entry in baseline.edits.items() if path not in files}
    store.update(index, others, len(baseline.fingerprint))
    work_tree.mkdir()
    for path, entry in files.items():
        (work_tree / path).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(copies / _name(entry), work_tree / path, follow_symlinks=False)
    store.git(
        "update-index", "-z", "--add", "--replace", "--stdin", index=index, work_tree=work_tree, stdin=joined([*files])
    )
    shutil.rmtree(work_tree)
    return _packed(store, store.write_tree(index), baseline.head)


def _packed(store: Store, tree: str, head: str) -> str:
    """Our store gets its own copy of all that HEAD lacks, since `git gc` may take what the user had only staged."""
    author = {f"GIT_{role}_{key}": value for role in ("AUTHOR", "COMMITTER") for key, value in _AUTHOR.items()}
    made = (
        store.commit(tree, head) if head else store.git("commit-tree", "-m", "Base", tree, env=author).decode().strip()
    )
    (store.objects / "pack").mkdir(exist_ok=True)
    wanted = f"{made}\n^{head}\n" if head else f"{made}\n"
    store.git(
        "pack-objects", "--revs", "--quiet", "--non-empty", str(store.objects / "pack/pack"), stdin=wanted.encode()
    )
    return made


def _files(baseline: Baseline) -> dict[str, Entry]:
    return {path: entry for path, entry in baseline.edits.items() if entry and entry.mode != SUBMODULE}


def _name(entry: Entry) -> str:
    return f"{entry.mode}-{entry.blob}"
