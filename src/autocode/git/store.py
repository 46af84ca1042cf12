"""A private Git object store that borrows the user's objects: every tree that we compare lives here."""

import io
import itertools
import json
import os
from collections.abc import Iterator, Mapping
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from autocode.git.run import GitFailed, Workspace, git, joined, names

FILE, PROGRAM, LINK, SUBMODULE = "100644", "100755", "120000", "160000"
_IDENTITY = {
    f"GIT_{role}_{key}": value
    for role in ("AUTHOR", "COMMITTER")
    for key, value in (("NAME", "autocode"), ("EMAIL", "autocode@localhost"))
}


class Entry(NamedTuple):
    mode: str
    blob: str


class Change(NamedTuple):
    """None stands for a path that is not there."""

    before: Entry | None
    after: Entry | None


class Store:
    def __init__(self, workspace: Workspace, folder: Path) -> None:
        self.workspace = workspace
        self.folder = folder
        self.objects = folder / "objects"
        self.objects.mkdir(parents=True)
        self.borrowed = [workspace.objects]
        self._numbers = itertools.count()
        self._entries: dict[str, dict[str, Entry]] = {}
        self._blobs: dict[str, bytes] = {}

    def git(
        self,
        *arguments: str,
        index: Path | None = None,
        at: Workspace | None = None,
        work_tree: Path | None = None,
        stdin: bytes = b"",
        env: Mapping[str, str] | None = None,
    ) -> bytes:
        """Runs with the user's settings and filters, but with our index, objects and LFS storage."""
        at = at or self.workspace
        quoted = (json.dumps(p, ensure_ascii=False) if ":" in p else p for p in map(str, self.borrowed))
        ours = {
            "GIT_DIR": str(at.git_dir),
            "GIT_WORK_TREE": str(work_tree or at.root),
            "GIT_INDEX_FILE": str(index or self.folder / "no-index"),
            "GIT_OBJECT_DIRECTORY": str(self.objects),
            "GIT_ALTERNATE_OBJECT_DIRECTORIES": ":".join(quoted),
        }
        # An LFS file that was never pulled stays a pointer, as it is in the user's checkout.
        lfs = (f"storage={self.folder / 'lfs'}", "url=file:///dev/null", "skipDownloadErrors=true")
        options = [word for setting in lfs for word in ("-c", f"lfs.{setting}")]
        return git(work_tree or at.root, *options, *arguments, env={**ours, **(env or {})}, stdin=stdin)

    def new_index(self, tree: str | None = None) -> Path:
        index = self.folder / f"index-{next(self._numbers)}"
        if tree:
            self.git("read-tree", tree, index=index)
        return index

    def write_tree(self, index: Path, at: Workspace | None = None) -> str:
        return self.git("write-tree", "--missing-ok", index=index, at=at).decode().strip()

    @cached_property
    def absent(self) -> frozenset[str]:
        """The blobs of HEAD that a partial clone has not fetched, since they lie outside its sparse checkout."""
        if not any(self.workspace.objects.glob("pack/*.promisor")):
            return frozenset()
        listed = self.git("rev-list", "--objects", "--no-object-names", "--missing=print", "-1", "HEAD", "--").decode()
        return frozenset(line[1:] for line in listed.split() if line[0] == "?")

    def available(self, tree: str) -> str:
        """`tree` without the files that Git would have to fetch."""
        if not self.absent:
            return tree
        return self.edited(
            tree, {path: None for path, entry in self.entries(tree).items() if entry.blob in self.absent}
        )

    def resolve(self, revision: str) -> str:
        return self.git("rev-parse", "--verify", "--end-of-options", revision).decode().strip()

    def entries(self, tree: str) -> dict[str, Entry]:
        if tree not in self._entries:
            rows = (row.split("\t", 1) for row in names(self.git("ls-tree", "-r", "-z", "--full-tree", tree)))
            self._entries[tree] = {path: Entry(head[:6], head.rpartition(" ")[2]) for head, path in rows}
        return self._entries[tree]

    def changes(self, old: str, new: str) -> dict[str, Change]:
        if old == new:
            return {}
        return raw_changes(self.git("diff-tree", "-r", "-z", "--no-renames", "--ignore-submodules=none", old, new))

    def read(self, entry: Entry | None) -> bytes:
        if entry is None or entry.mode == SUBMODULE or entry.blob in self.absent:
            return b""
        return self._blobs.get(entry.blob) or self.git("cat-file", "blob", entry.blob)

    def preload(self, entries: list[Entry]) -> None:
        """Reads many small files with one Git process."""
        blobs = [entry.blob for entry in entries if entry.mode != SUBMODULE and entry.blob not in self.absent]
        self._blobs.update(zip(blobs, self.read_objects(blobs, "blob") if blobs else (), strict=True))

    def read_objects(self, wanted: list[str], kind: str) -> Iterator[bytes]:
        """The content of each object that is named; empty for one that is missing or of another kind."""
        output = io.BytesIO(self.git("cat-file", "--batch", stdin=os.fsencode("".join(f"{name}\n" for name in wanted))))
        for *_, found, size in (header.split() for header in output):
            content = output.read(int(size) + 1)[:-1] if size.isdigit() else b""
            yield content if found == kind.encode() else b""

    def grep(self, tree: str, pattern: str, whole_words: bool = False) -> set[str]:
        """The texts that an extended regular expression matches in the tree, outside its prose and ignore files."""
        options = ("-ohIEw" if whole_words else "-ohIE", "--no-color", "--no-line-number", "--no-column")
        files = (":!*.md", ":!*.rst", ":!*.*ignore")
        try:
            found = self.git("grep", *options, "-e", pattern, self.available(tree), "--", *files)
        except GitFailed as error:
            if error.said:
                raise
            return set()  # Git says nothing, and exits 1, when nothing matches
        return set(os.fsdecode(found).split("\n")[:-1])

    def add(self, content: bytes, mode: str = FILE) -> Entry:
        return Entry(mode, self.git("hash-object", "-w", "--stdin", stdin=content).decode().strip())

    def edited(self, tree: str, edits: Mapping[str, Entry | None]) -> str:
        """`tree` with some paths replaced, or removed for None."""
        if not edits:
            return tree
        index = self.new_index(tree)
        self.update(index, edits, len(tree))
        return self.write_tree(index)

    def update(self, index: Path, edits: Mapping[str, Entry | None], id_length: int) -> None:
        gone = Entry("0", "0" * id_length)
        ordered = sorted(edits.items(), key=lambda edit: edit[1] is not None)
        lines = [f"{' '.join(entry or gone)}\t{path}" for path, entry in ordered]
        self.git("update-index", "-z", "--index-info", index=index, stdin=joined(lines))

    def commit(self, tree: str, parent: str) -> str:
        """A commit for `tree` that is the same every time: `parent` itself when that holds the tree."""
        its_tree, date = self.git("log", "-1", "--no-show-signature", "--format=%T %ct", parent, "--").decode().split()
        if its_tree == tree:
            return parent
        dates = {"GIT_AUTHOR_DATE": f"@{date} +0000", "GIT_COMMITTER_DATE": f"@{date} +0000"}
        return self.git("commit-tree", "-p", parent, "-m", "Change", tree, env=_IDENTITY | dates).decode().strip()

    def diff(self, old: str, new: str) -> bytes:
        return self.git("diff-tree", "-p", "--no-ext-diff", "--no-textconv", "--no-color", "--find-renames", old, new)

    def export(self, tree: str, folder: Path) -> None:
        os.makedirs(folder, exist_ok=True)
        self.git("read-tree", "--reset", "-u", self.available(tree), index=self.new_index(), work_tree=folder)


def raw_changes(output: bytes) -> dict[str, Change]:
    fields = names(output)
    changes = {}
    for head, path in zip(fields[::2], fields[1::2], strict=True):
        old_mode, new_mode, old, new, _ = head[1:].split()
        changes[path] = Change(
            Entry(old_mode, old) if int(old_mode) else None, Entry(new_mode, new) if int(new_mode) else None
        )
    return changes


class Tree:
    """The files of one tree."""

    def __init__(self, store: Store, tree: str) -> None:
        self.id = tree
        self.paths = store.entries(tree)
        self._store = store

    def read(self, path: str) -> bytes | None:
        return self._store.read(self.paths[path]) if path in self.paths else None
