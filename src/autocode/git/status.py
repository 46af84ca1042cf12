"""Works out the working tree's id from one `git status`, reading only the files that it lists.

Capturing a tree rewrites the index twice, which is most of what the Stop hook would spend on a large repository.
This serves only to confirm a known id. Whatever it cannot confirm is captured in full. Standard library only.
"""

import contextlib
import contextvars
import hashlib
import os
import posixpath
import stat
import threading
from collections.abc import Mapping
from typing import NamedTuple

from autocode.git import snapshot
from autocode.git.run import GitFailed, names
from autocode.git.store import FILE, LINK, PROGRAM, Entry, Store
from autocode.model.errors import Trouble

_FOLDER = "40000"
_ALGORITHMS = {40: "sha1", 64: "sha256"}
_STATUS = ("--porcelain=v2", "-z", "--branch", "--no-ahead-behind", "--no-renames", "-uall", "--ignore-submodules=all")

Edits = dict[str, Entry | None]


class WorktreeStatus(NamedTuple):
    tree: str
    staged: dict[str, Entry]  # what the index holds, where that is not what the working tree holds
    head: str = ""
    edits: Mapping[str, Entry | None] = {}  # how the working tree differs from `head`


def read_status(store: Store) -> WorktreeStatus | None:
    """None where `git status` does not tell all: marked files, submodules, conflicts, or no commit yet."""
    if not (rows := _status(store)):
        return None
    head = rows[0].removeprefix("# branch.oid ")
    if len(head) not in _ALGORITHMS or any(row[0] not in "#1?" or "\n" in row for row in rows):
        return None
    try:
        edits, staged = _edits(store, rows, _ALGORITHMS[len(head)])
    except OSError:
        return None
    return WorktreeStatus(_edited(store, head, edits), staged, head, edits)


def _status(store: Store) -> list[str]:
    """Empty unless every entry of the index is an ordinary one, which is found out while `git status` runs."""
    index, is_ordinary = snapshot.copy_of_index(store, store.workspace), threading.Event()

    def inspect() -> None:
        with contextlib.suppress(Trouble):  # the full capture meets it again, and reports it
            if not snapshot.unusual_entries(store, store.workspace, index):
                is_ordinary.set()

    beside = threading.Thread(target=contextvars.copy_context().run, args=(inspect,), daemon=True)
    beside.start()
    try:
        rows = names(store.git("status", *_STATUS, index=index))
    except GitFailed:  # it reads more than a capture needs, such as the upstream branch
        rows = []
    beside.join()
    return rows if is_ordinary.is_set() else []


def _edits(store: Store, rows: list[str], algorithm: str) -> tuple[Edits, dict[str, Entry]]:
    """How the working tree differs from HEAD, and how the index differs from the working tree."""
    root = store.workspace.root
    edits: Edits = {}
    staged = {}
    for row in (row for row in rows if row[0] == "1"):
        _, state, _, _, mode, _, _, blob, path = row.split(" ", 8)
        edits[path] = in_index = Entry(mode, blob) if int(mode) else None
        if state[1] != ".":
            edits[path] = None if state[1] == "D" else _on_disk(f"{root}/{path}", algorithm)
        if in_index and in_index != edits[path]:
            staged[path] = in_index
    for path in snapshot.without_dependencies([row[2:] for row in rows if row[0] == "?"], root):
        edits[path] = _on_disk(f"{root}/{path}", algorithm)
    return edits, staged


def _on_disk(path: str, algorithm: str) -> Entry:
    """No filter is applied, so a file that one would alter just fails to confirm."""
    found = os.lstat(path)
    if stat.S_ISLNK(found.st_mode):
        return Entry(LINK, _object_id("blob", os.fsencode(os.readlink(path)), algorithm))
    if not stat.S_ISREG(found.st_mode):
        raise OSError(f"{path} is not a plain file")
    with open(path, "rb") as file:
        blob = hashlib.file_digest(file, lambda: hashlib.new(algorithm, b"blob %d\0" % found.st_size))
    return Entry(PROGRAM if found.st_mode & stat.S_IXUSR else FILE, blob.hexdigest())


def _edited(store: Store, commit: str, edits: Edits) -> str:
    """The id of the commit's tree with `edits` made. Only the folders that hold them are read."""
    folders = {""}
    for path in edits:
        while path := posixpath.dirname(path):
            folders.add(path)
    listings = _listings(store, commit, sorted(folders, key=len, reverse=True))
    for path, entry in edits.items():
        _put(listings, path, entry)
    for folder, listing in listings.items():  # each before its parent
        if folder and listing:
            _put(listings, folder, Entry(_FOLDER, _tree_id(listing, _ALGORITHMS[len(commit)])))
        elif folder and edits.get(folder) is None:  # unless a file has taken its place
            _put(listings, folder, None)
    return _tree_id(listings[""], _ALGORITHMS[len(commit)])


def _put(listings: Mapping[str, dict[bytes, Entry]], path: str, entry: Entry | None) -> None:
    folder, name = posixpath.split(path)
    listings[folder].pop(os.fsencode(name), None)
    if entry:
        listings[folder][os.fsencode(name)] = entry


def _listings(store: Store, commit: str, folders: list[str]) -> dict[str, dict[bytes, Entry]]:
    trees = store.read_objects([f"{commit}:{folder}" for folder in folders], "tree")
    return {folder: _parsed(tree, len(commit) // 2) for folder, tree in zip(folders, trees, strict=True)}


def _parsed(tree: bytes, id_length: int) -> dict[bytes, Entry]:
    listing, position = {}, 0
    while position < len(tree):
        end = tree.index(b"\0", position)
        mode, _, name = tree[position:end].partition(b" ")
        position = end + 1 + id_length
        listing[name] = Entry(mode.decode(), tree[end + 1 : position].hex())
    return listing


def _tree_id(listing: Mapping[bytes, Entry], algorithm: str) -> str:
    """Git sorts a folder as though its name ended in a slash."""
    rows = sorted(listing.items(), key=lambda row: row[0] + b"/" * (row[1].mode == _FOLDER))
    content = b"".join(b"%b %b\0%b" % (entry.mode.encode(), name, bytes.fromhex(entry.blob)) for name, entry in rows)
    return _object_id("tree", content, algorithm)


def _object_id(kind: str, content: bytes, algorithm: str) -> str:
    return hashlib.new(algorithm, f"{kind} {len(content)}\0".encode() + content).hexdigest()
