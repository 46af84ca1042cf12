"""Remembers what an agent changed in a turn that was let go as not done, for all conversations in the worktree.

That work is taken out of the base of later turns, so it is verified again together with theirs. It is recognised by its
content: a commit does not hide it, and on a branch that lacks it there is nothing to take out.
"""

import contextlib
import os
import time
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import NamedTuple

from autocode.gate import storage
from autocode.git.run import GitFailed
from autocode.git.store import FILE, PROGRAM, SUBMODULE, EntryChange, Store, TreeEntry
from autocode.process import atomic
from autocode.record import codec

_MOST_KEPT = 100


class Work(NamedTuple):
    turn: str  # the id of the turn that did it
    prompts: tuple[str, ...]
    changes: dict[str, EntryChange]
    let_go_at: float
    base: str = ""  # of the last verification that included it


def read(root: Path) -> list[Work]:
    """The oldest comes first."""
    works = []
    for path in _folder(root).glob("*.json"):
        with contextlib.suppress(OSError, ValueError):
            works.append(codec.decode(Work, storage.load(path)))
    return sorted(works, key=lambda work: work.let_go_at)


def keep(store: Store, turn: str, prompts: tuple[str, ...], changes: dict[str, EntryChange]) -> None:
    """Both versions of each file are kept in a pack, since the user's repository may hold neither."""
    root = store.workspace.root
    if not changes:
        forget(root, [turn])
        return
    blobs = {entry.blob for change in changes.values() for entry in change if entry and entry.mode != SUBMODULE}
    pack = store.git("pack-objects", "--stdout", "--quiet", stdin="".join(f"{blob}\n" for blob in blobs).encode())
    _folder(root).mkdir(mode=0o700, exist_ok=True)
    atomic.write(_folder(root) / f"{turn}.pack", pack, 0o600)
    _write(root, Work(turn, prompts, changes, time.time()))
    forget(root, [work.turn for work in read(root)[:-_MOST_KEPT]])


def note_base(root: Path, turns: Collection[str], base: str) -> None:
    for work in read(root):
        if work.turn in turns:
            _write(root, work._replace(base=base))


def forget_approved(root: Path, base: str) -> None:
    """A person's answers have made a verification against `base` pass."""
    forget(root, [work.turn for work in read(root) if work.base == base])


def forget(root: Path, turns: Collection[str]) -> None:
    for turn in turns:
        for suffix in ("json", "pack"):
            (_folder(root) / f"{turn}.{suffix}").unlink(missing_ok=True)


def take_out(store: Store, tree: str) -> tuple[str, list[Work]]:
    """`tree` without the unfinished work, and the work that it held, the oldest first."""
    root = store.workspace.root
    entries = store.entries(tree) if (works := read(root)) else {}
    restored: dict[str, TreeEntry | None] = {}
    found = []
    for work in reversed(works):
        store.git("index-pack", "--stdin", stdin=(_folder(root) / f"{work.turn}.pack").read_bytes())
        if without_it := undone(store, work.changes, {**entries, **restored}):
            restored |= without_it
            found.append(work)
    return store.edited(tree, restored), found[::-1]


def undone(
    store: Store, changes: Mapping[str, EntryChange], files: Mapping[str, TreeEntry | None]
) -> dict[str, TreeEntry | None]:
    """Those of `files` that hold a part of `changes`, as they are without it."""
    entries = {path: _undone(store, change, files.get(path)) for path, change in changes.items()}
    return {path: entry for path, entry in entries.items() if entry != files.get(path)}


def _undone(store: Store, change: EntryChange, now: TreeEntry | None) -> TreeEntry | None:
    """One file without the agent's change. What the user has done to it since stays, unless the two overlap."""
    before, after = change
    if now == after:
        return before
    if now is None or after is None or now == before:
        return now
    if any(entry and entry.mode not in (FILE, PROGRAM) for entry in (now, after, before)):
        return now
    current, left, original = store.read_objects([now.blob, after.blob, (before or after).blob], "blob")
    added_lines = _lines(left) - _lines(original if before else b"")
    is_rewritten = bool(added_lines) and added_lines.isdisjoint(_lines(current))
    if before is None:
        return now if is_rewritten else None
    content = merged(store, [current, left, original], "--ours" if is_rewritten else "--theirs")
    return store.add(content, before.mode if now.mode == after.mode else now.mode)


def _lines(content: bytes) -> set[bytes]:
    return set(filter(None, map(bytes.strip, content.splitlines())))


def merged(store: Store, versions: list[bytes], favoured: str) -> bytes:
    """`versions` are ours, the common ancestor and theirs. Git does not merge binary files, so there ours stays."""
    paths = [store.folder / name for name in ("ours", "ancestor", "theirs")]
    for path, content in zip(paths, versions, strict=True):
        path.write_bytes(content)
    try:
        return store.git("merge-file", "--stdout", favoured, *map(os.fspath, paths))
    except GitFailed:
        if any(b"\0" in content for content in versions):
            return versions[0]
        raise


def _write(root: Path, work: Work) -> None:
    storage.save(_folder(root) / f"{work.turn}.json", codec.encode(work._asdict()))


def _folder(root: Path) -> Path:
    return storage.folder(root) / "unfinished"
