"""A private Git object store that borrows the user's objects. Every tree that we compare lives here."""

import io
import itertools
import json
import os
import tempfile
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from autocode.git.run import GitFailed, ObjectReader, Workspace, git, joined, names

FILE, PROGRAM, LINK, SUBMODULE = "100644", "100755", "120000", "160000"  # Git's modes
_MANY_FILES = 1000  # fewer are listed in a moment


class TreeEntry(NamedTuple):
    mode: str
    blob: str


class EntryChange(NamedTuple):
    """None stands for a path that is not there."""

    before: TreeEntry | None
    after: TreeEntry | None


class Store:
    def __init__(self, workspace: Workspace, folder: Path) -> None:
        self.workspace = workspace
        self.folder = folder
        self.objects = folder / "objects"
        self.objects.mkdir(parents=True)
        self.borrowed = [workspace.objects]  # the object folders that Git may read besides ours
        self.nested: set[Path] = set()  # the untracked repositories that were met in a working tree, and left out
        self._index_numbers = itertools.count()
        self._entries: dict[str, dict[str, TreeEntry]] = {}
        self._changes: dict[tuple[str, str], dict[str, EntryChange]] = {}
        self._reader = ObjectReader(workspace.root)

    def close(self) -> None:
        """Ends the Git process that reads files, without waiting for the store to be garbage-collected."""
        self._reader.close()

    def git(
        self,
        *arguments: str,
        index: Path | None = None,
        at: Workspace | None = None,
        work_tree: Path | None = None,
        stdin: bytes = b"",
        env: Mapping[str, str] | None = None,
    ) -> bytes:
        """Runs Git with the user's settings and filters, but with our index, objects and LFS storage.

        `at` is the repository of a submodule. `work_tree` is a folder to use in place of the user's files.
        """
        at = at or self.workspace
        work_tree = work_tree or at.root
        places = self._places(at) | {
            "GIT_WORK_TREE": str(work_tree),
            "GIT_INDEX_FILE": str(index or self.folder / "no-index"),
        }
        # An LFS file that was never pulled stays a pointer, as it is in the user's checkout.
        lfs_settings = (f"storage={self.folder / 'lfs'}", "url=file:///dev/null", "skipDownloadErrors=true")
        options = [word for setting in lfs_settings for word in ("-c", f"lfs.{setting}")]
        return git(work_tree, *options, *arguments, env={**places, **(env or {})}, stdin=stdin)

    def _places(self, at: Workspace) -> dict[str, str]:
        borrowed = [json.dumps(path, ensure_ascii=False) if ":" in path else path for path in map(str, self.borrowed)]
        return {
            "GIT_DIR": str(at.git_dir),
            "GIT_OBJECT_DIRECTORY": str(self.objects),
            "GIT_ALTERNATE_OBJECT_DIRECTORIES": ":".join(borrowed),
        }

    def resolve(self, revision: str) -> str:
        return self.git("rev-parse", "--verify", "--end-of-options", revision).decode().strip()

    def entries(self, tree: str) -> dict[str, TreeEntry]:
        """Every file of the tree, by its path."""
        if tree not in self._entries:
            self._entries[tree] = self._listed(tree)
        return self._entries[tree]

    def _listed(self, tree: str) -> dict[str, TreeEntry]:
        """The trees that we compare differ little, so in a large repository one listing gives the others."""
        known, entries = next(iter(self._entries.copy().items()), ("", {}))
        if len(entries) < _MANY_FILES:
            return parse_entries(self.git("ls-tree", "-r", "-z", "--full-tree", tree))
        changes, entries = self.changes(known, tree), dict(entries)
        for path, (_, after) in changes.items():
            if after:
                entries[path] = after
            else:
                del entries[path]
        has_new_paths = any(change.before is None for change in changes.values())
        return {path: entries[path] for path in sorted(entries, key=os.fsencode)} if has_new_paths else entries

    def changes(self, old: str, new: str) -> dict[str, EntryChange]:
        if old == new:
            return {}
        if (old, new) not in self._changes:
            listing = self.git("diff-tree", "-r", "-z", "--no-renames", "--ignore-submodules=none", old, new)
            self._changes[old, new] = parse_changes(listing)
        return dict(self._changes[old, new])

    def diff(self, old: str, new: str) -> bytes:
        return self.git("diff-tree", "-p", "--no-ext-diff", "--no-textconv", "--no-color", "--find-renames", old, new)

    def read(self, entry: TreeEntry | None) -> bytes:
        if entry is None or not self._has_content(entry):
            return b""
        return self._reader.read(entry.blob, self._places(self.workspace))

    def preload(self, entries: Iterable[TreeEntry | None]) -> None:
        """Spares a call of Git for each of the files, which are about to be read."""
        blobs = {entry.blob for entry in entries if entry and self._has_content(entry)}
        self._reader.preload(blobs, self._places(self.workspace))

    def _has_content(self, entry: TreeEntry) -> bool:
        return entry.mode != SUBMODULE and entry.blob not in self._unfetched

    def read_objects(self, revisions: list[str], kind: str) -> Iterator[bytes]:
        """The content of each object, or b"" for one that is missing or of another kind.

        Unlike `read`, this never loads GitPython, so the Stop hook's fast paths can use it.
        """
        requests = os.fsencode("".join(f"{revision}\n" for revision in revisions))
        answers = io.BytesIO(self.git("cat-file", "--batch", stdin=requests))
        for header in answers:
            *_, actual_kind, size = header.split()  # or the name that was asked for, and "missing"
            content = answers.read(int(size) + 1)[:-1] if size.isdigit() else b""
            yield content if actual_kind == kind.encode() else b""

    @cached_property
    def _unfetched(self) -> frozenset[str]:
        """The blobs of HEAD that a partial clone has not fetched, since they lie outside its sparse checkout."""
        if not any(self.workspace.objects.glob("pack/*.promisor")):
            return frozenset()
        listing = self.git("rev-list", "--objects", "--no-object-names", "--missing=print", "-1", "HEAD", "--")
        return frozenset(line[1:] for line in listing.decode().split() if line[0] == "?")

    def available(self, tree: str) -> str:
        """`tree` without the files that Git would have to fetch."""
        if not self._unfetched:
            return tree
        unfetched = [path for path, entry in self.entries(tree).items() if entry.blob in self._unfetched]
        return self.edited(tree, dict.fromkeys(unfetched))

    def grep(self, tree: str, pattern: str, whole_words: bool = False) -> set[str]:
        """The texts that an extended regular expression matches in the tree, outside its prose and ignore files."""
        from autocode.model.paths import PROSE_SUFFIXES  # the Stop hook starts faster without it

        globs = [f":!*{suffix}" for suffix in (*PROSE_SUFFIXES, ".*ignore")]
        return set(self._search(tree, "-hEw" if whole_words else "-hE", [pattern], globs))

    def mentions(
        self, tree: str, words: Collection[str], globs: Collection[str] = (), whole_words: bool = True
    ) -> defaultdict[str, set[str]]:
        """For each word, the paths that hold it, among those that match `globs`. One search serves all the words."""
        paths = defaultdict(set)
        patterns = [word for word in words if word and "\n" not in word]
        for row in self._search(tree, "-zFw" if whole_words else "-zF", patterns, globs):
            place, _, word = row.partition("\0")
            paths[word].add(place.partition(":")[2])
        return paths

    def _search(self, tree: str, flags: str, patterns: list[str], globs: Collection[str]) -> list[str]:
        """One row for each match in a text file."""
        if not patterns:
            return []
        options = (flags, "-oI", "--no-color", "--no-line-number", "--no-column", "-f", "-")
        stdin = os.fsencode("".join(f"{pattern}\n" for pattern in patterns))
        try:
            output = self.git("grep", *options, self.available(tree), "--", *globs, stdin=stdin)
        except GitFailed as error:
            if error.exit_code == 1 and not error.stderr:  # nothing matches
                return []
            raise
        return os.fsdecode(output).split("\n")[:-1]

    def add(self, content: bytes, mode: str = FILE) -> TreeEntry:
        return TreeEntry(mode, self.git("hash-object", "-w", "--stdin", stdin=content).decode().strip())

    def edited(self, tree: str, edits: Mapping[str, TreeEntry | None]) -> str:
        """`tree` with some paths replaced, or removed for None."""
        if not edits:
            return tree
        index = self.new_index(tree)
        self.update(index, edits, len(tree))
        return self.write_tree(index)

    def new_index(self, tree: str | None = None) -> Path:
        index = self.folder / f"index-{next(self._index_numbers)}"
        if tree:
            self.git("read-tree", tree, index=index)
        return index

    def update(self, index: Path, edits: Mapping[str, TreeEntry | None], id_length: int) -> None:
        """Removals come first, so that a file can take the place of a folder."""
        removals = [f"0 {'0' * id_length}\t{path}" for path, entry in edits.items() if entry is None]
        additions = [f"{entry.mode} {entry.blob}\t{path}" for path, entry in edits.items() if entry]
        self.git("update-index", "-z", "--index-info", index=index, stdin=joined(removals + additions))

    def write_tree(self, index: Path, at: Workspace | None = None) -> str:
        return self.git("write-tree", "--missing-ok", index=index, at=at).decode().strip()

    def commit(self, tree: str, parent: str) -> str:
        """A commit for `tree` that is the same every time. It is `parent` itself when that holds the tree."""
        details = self.git("log", "-1", "--no-show-signature", "--format=%T %ct", parent, "--")
        parent_tree, date = details.decode().split()
        if parent_tree == tree:
            return parent
        identity = {"NAME": "autocode", "EMAIL": "autocode@localhost", "DATE": f"@{date} +0000"}
        env = {f"GIT_{role}_{key}": value for role in ("AUTHOR", "COMMITTER") for key, value in identity.items()}
        return self.git("commit-tree", "-p", parent, "-m", "Change", tree, env=env).decode().strip()

    def export(self, tree: str, folder: Path) -> None:
        """Writes the files of `tree` into `folder`."""
        os.makedirs(folder, exist_ok=True)
        self.git("read-tree", "--reset", "-u", self.available(tree), index=self.new_index(), work_tree=folder)


@contextmanager
def temporary_store(workspace: Workspace) -> Iterator[Store]:
    """A store that is closed and removed when the block ends."""
    with tempfile.TemporaryDirectory(prefix="autocode-") as folder, closing(Store(workspace, Path(folder))) as store:
        yield store


class Tree:
    """The files of one tree."""

    def __init__(self, store: Store, tree: str) -> None:
        self.id = tree
        self.paths = store.entries(tree)
        self._store = store

    def read(self, path: str) -> bytes | None:
        return self._store.read(self.paths[path]) if path in self.paths else None


def parse_entries(output: bytes) -> dict[str, TreeEntry]:
    """Reads the output of `git ls-tree -z`."""
    entries = {}
    for row in names(output):
        details, _, path = row.partition("\t")
        mode, _, object_id = details.split()
        entries[path] = TreeEntry(mode, object_id)
    return entries


def parse_changes(output: bytes) -> dict[str, EntryChange]:
    """Reads a diff in Git's raw format, with -z. The side on which a path does not exist has a mode of zeros."""
    fields = names(output)
    changes = {}
    for details, path in zip(fields[::2], fields[1::2], strict=True):
        old_mode, new_mode, old_blob, new_blob, _ = details.removeprefix(":").split()
        before = TreeEntry(old_mode, old_blob) if int(old_mode) else None
        after = TreeEntry(new_mode, new_blob) if int(new_mode) else None
        changes[path] = EntryChange(before, after)
    return changes
