"""Works out the working tree's id from one `git status`, reading only the files that it lists.

A snapshot rewrites the whole index twice, which on a large repository makes the Stop hook about a third slower. Here
Git rebuilds only the folders that hold an edit. The id serves only to confirm one that is known already: whatever it
does not confirm gets a full snapshot. Standard library only.
"""

import contextlib
import contextvars
import hashlib
import os
import posixpath
import stat
import threading
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from autocode.git import snapshot
from autocode.git.run import GitFailed, names
from autocode.git.store import FILE, LINK, PROGRAM, Store, TreeEntry, parse_entries
from autocode.model.errors import Trouble

_OPTIONS = ("--porcelain=v2", "-z", "--branch", "--no-ahead-behind", "--no-renames", "-uall", "--ignore-submodules=all")
_HEADER, _TRACKED, _UNTRACKED = "#", "1", "?"  # the first letter of a row
_ALGORITHMS = {40: "sha1", 64: "sha256"}  # by the length of an id
_FOLDER = "040000"
_MOST_FOLDERS = 500  # they are named on one command line


class WorktreeStatus(NamedTuple):
    tree: str
    staged: dict[str, TreeEntry]  # what the index holds, where that is not what the working tree holds
    head: str = ""
    edits: Mapping[str, TreeEntry | None] = {}  # how the working tree differs from `head`


def read_status(store: Store) -> WorktreeStatus | None:
    """Returns None where `git status` does not tell all: marked files, submodules, conflicts, or no commit yet."""
    rows = _status_rows(store)
    if not rows or any(row[0] not in (_HEADER, _TRACKED, _UNTRACKED) or "\n" in row for row in rows):
        return None
    head = rows[0].removeprefix("# branch.oid ")
    if len(head) not in _ALGORITHMS:
        return None
    try:
        edits, staged = _differences(store, rows, _ALGORITHMS[len(head)])
        folders = _folders_above(edits)
        if len(folders) > _MOST_FOLDERS:
            return None
        return WorktreeStatus(_edited_tree(store, head, edits, folders), staged, head, edits)
    except (OSError, GitFailed):
        return None


def _status_rows(store: Store) -> list[str]:
    """Empty unless every entry of the index is an ordinary one, which is found out while `git status` runs."""
    index = snapshot.copy_of_index(store, store.workspace)
    is_ordinary = threading.Event()

    def inspect_index() -> None:
        with contextlib.suppress(Trouble):  # the snapshot meets it again, and reports it
            if not snapshot.unusual_entries(store, store.workspace, index):
                is_ordinary.set()

    inspector = threading.Thread(target=contextvars.copy_context().run, args=(inspect_index,), daemon=True)
    inspector.start()
    try:
        rows = names(store.git("status", *_OPTIONS, index=index))
    except GitFailed:  # it reads more than a snapshot needs, such as the upstream branch
        rows = []
    inspector.join()
    return rows if is_ordinary.is_set() else []


def _differences(
    store: Store, rows: list[str], algorithm: str
) -> tuple[dict[str, TreeEntry | None], dict[str, TreeEntry]]:
    """How the working tree differs from HEAD, and how the index differs from the working tree."""
    root = store.workspace.root
    edits: dict[str, TreeEntry | None] = {}
    staged = {}
    tracked = [row.split(" ", 8) for row in rows if row[0] == _TRACKED]
    for _, states, _, _, index_mode, _, _, index_blob, path in tracked:
        in_index = TreeEntry(index_mode, index_blob) if int(index_mode) else None
        state_on_disk = states[1]
        if state_on_disk == ".":
            edits[path] = in_index
        elif state_on_disk == "D":
            edits[path] = None
        else:
            edits[path] = _entry_on_disk(f"{root}/{path}", algorithm)
        if in_index and in_index != edits[path]:
            staged[path] = in_index
    untracked = [row[2:] for row in rows if row[0] == _UNTRACKED]
    for path in snapshot.part_of_a_change(store, untracked, root):
        edits[path] = _entry_on_disk(f"{root}/{path}", algorithm)
    return edits, staged


def _entry_on_disk(path: str, algorithm: str) -> TreeEntry:
    """No filter is applied, so a file that a filter would alter just fails to confirm."""
    status = os.lstat(path)
    blob = hashlib.new(algorithm, b"blob %d\0" % status.st_size)
    if stat.S_ISLNK(status.st_mode):
        blob.update(os.fsencode(os.readlink(path)))
        return TreeEntry(LINK, blob.hexdigest())
    if not stat.S_ISREG(status.st_mode):
        raise OSError(f"{path} is not a plain file")
    with open(path, "rb") as file:
        hashlib.file_digest(file, lambda: blob)
    return TreeEntry(PROGRAM if status.st_mode & stat.S_IXUSR else FILE, blob.hexdigest())


def _folders_above(paths: Iterable[str]) -> list[str]:
    """The deepest come first. The root is "", and comes last."""
    folders = {""}
    for path in paths:
        while path := posixpath.dirname(path):
            folders.add(path)
    return sorted(folders, key=_depth, reverse=True)


def _depth(folder: str) -> int:
    return folder.count("/") + 1 if folder else 0


def _edited_tree(store: Store, commit: str, edits: Mapping[str, TreeEntry | None], folders: list[str]) -> str:
    """The id of the commit's tree with `edits` made, which all lie in `folders`."""
    # Git lists what these folders hold, and leaves out the folders themselves.
    listing = store.git("ls-tree", "-z", commit, "--", *(f"./{folder}/" for folder in folders))
    contents: dict[str, dict[str, TreeEntry]] = {folder: {} for folder in folders}
    for path, entry in {**parse_entries(listing), **edits}.items():
        if entry:
            parent, name = posixpath.split(path)
            contents[parent][name] = entry
    for folder in folders[:-1]:
        if contents[folder]:  # Git keeps no empty folder
            parent, name = posixpath.split(folder)
            contents[parent][name] = TreeEntry(_FOLDER, _tree_id(contents[folder], _ALGORITHMS[len(commit)]))
    return _tree_id(contents[""], _ALGORITHMS[len(commit)])


def _tree_id(entries: Mapping[str, TreeEntry], algorithm: str) -> str:
    """Git sorts a folder as if its name ended in a slash."""
    ordered = sorted(entries.items(), key=lambda item: os.fsencode(item[0] + "/" * (item[1].mode == _FOLDER)))
    content = b"".join(os.fsencode(f"{int(mode)} {name}\0") + bytes.fromhex(blob) for name, (mode, blob) in ordered)
    return hashlib.new(algorithm, b"tree %d\0" % len(content) + content).hexdigest()
