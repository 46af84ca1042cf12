"""What both kinds of checkout, overlays and plain folders, are made from: a tree, a `.git`, and perhaps spare files."""

import json
import os
import re
import shutil
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Literal, Protocol

from autocode.dependencies.find import DependencyDir
from autocode.execution.scratch import remove
from autocode.git.run import GitFailed, names
from autocode.git.store import Store
from autocode.model.digest import digest

LARGE_REPOSITORY = 1000  # files; fewer are written or searched in a moment
MOST_SPARES = 4

_SPARE_INDEXES = "spares-v1"
_SPARE_FILES = "k"  # the sweep of scratch space passes over a name this short
_GIT_CONFIG = """[core]
repositoryformatversion = 1
bare = false
fsmonitor = false
[extensions]
objectformat = {format}
[gc]
auto = 0
[user]
name = autocode
email = autocode@localhost
"""
_URL_CREDENTIALS = re.compile(r"(?<=://)(?!git@)[^/]*@|\?.*")

Use = Literal[
    "command",
    "build",  # what the command writes is kept, once `keep` is called
    "no-overlay",  # the checkout and the temp directory are ordinary folders on one file system
]


@dataclass(frozen=True)
class Contents:
    """What one checkout holds."""

    tree: str
    dependency_dirs: tuple[DependencyDir, ...]
    extra: Path | None = field(default=None, compare=False)  # files that are added after any build, where it left none


@dataclass(frozen=True)
class Checkout:
    root: Path  # as the command sees it
    temp: Path
    writable: Sequence[Path]  # the real folders that the command needs to write in
    moved: Mapping[Path, Path] = field(default_factory=dict)  # the user's paths that lie elsewhere for this command
    mounts: Sequence[str] = ()  # bubblewrap's arguments for the mounts that make the checkout
    prefix: Sequence[str] = ()  # arguments to put before the command


class Checkouts(Protocol):
    """Gives each command a pristine checkout."""

    def acquire(self, contents: Contents, temp: Path, use: Use) -> Checkout:
        """The checkout has `temp` as its temp folder, if that suits. This call blocks."""

    def release(self, checkout: Checkout) -> None: ...

    def keep(self, contents: Contents, checkout: Checkout) -> None:
        """Takes the place of `release` after a build: later checkouts of `contents` hold what it wrote."""

    def close(self) -> None:
        """Keeps spare files for the next verification. No command may be running."""


class GitDirs:
    """Writes a checkout's `.git`: the user's history, branch and remotes, with none of their hooks or settings."""

    def __init__(self, store: Store, base: str, base_trees: Collection[str], tip: str, branch: str = "") -> None:
        """`base_trees` follow the commit `base`. All others follow `tip`, on `branch` if that is one of the user's."""
        self._store = store
        self._base, self._base_trees, self._tip = base, base_trees, tip
        self._heads: dict[str, str] = {}
        listing = store.git(
            "for-each-ref", "--format=%(HEAD)%(objectname) %(refname)", "refs/tags", "refs/heads", "refs/remotes"
        )
        self._refs: dict[str, str] = {}
        self._current_ref = ""
        for row in os.fsdecode(listing).split("\n")[:-1]:
            commit, _, ref = row[1:].partition(" ")
            self._refs[ref] = commit
            if row[0] == "*":
                self._current_ref = ref
        self._tip_ref = f"refs/heads/{branch}" if f"refs/heads/{branch}" in self._refs else self._current_ref
        self._remotes = _remotes(store)

    def fingerprint(self) -> object:
        """What a build may read here, as for a version number. Other branches move too often to count."""
        tags = {ref: commit for ref, commit in self._refs.items() if ref.startswith("refs/tags/")}
        return tags, self._current_ref, self._remotes

    def write(self, checkout: Path, tree: str, index: Path, borrowed: Sequence[Path]) -> None:
        parent, ref = (self._base, self._current_ref) if tree in self._base_trees else (self._tip, self._tip_ref)
        if tree not in self._heads:
            self._heads[tree] = self._store.commit(self._store.available(tree), parent)
        files = {
            "HEAD": f"ref: {ref}\n",
            ref or "HEAD": f"{self._heads[tree]}\n",  # with no branch, HEAD is detached
            "config": _GIT_CONFIG.format(format="sha1" if len(tree) == 40 else "sha256") + self._remotes,
            "packed-refs": "".join(f"{commit} {name}\n" for name, commit in self._refs.items()),
            "info/exclude": "__pycache__/\n",
            "objects/info/alternates": "".join(f"{path}\n" for path in (self._store.objects, *borrowed)),
        }
        folder = checkout / ".git"
        (folder / "refs").mkdir(parents=True)
        for name, text in files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(os.fsencode(text))
        shutil.copy2(index, folder / "index")
        shallow = self._store.workspace.common_dir / "shallow"
        if shallow.exists():
            shutil.copy(shallow, folder)


def _remotes(store: Store) -> str:
    """The settings of the user's remotes, without credentials and with nowhere to push to."""
    try:
        rows = names(store.git("config", "-z", "--get-regexp", r"^remote\..*\.url$"))
    except GitFailed:  # there is no remote
        return ""
    sections = []
    for row in rows:
        key, _, url = row.partition("\n")
        name = key.removeprefix("remote.").removesuffix(".url")
        values = (name, _URL_CREDENTIALS.sub("", url), f"+refs/heads/*:refs/remotes/{name}/*")
        quoted = [json.dumps(value, ensure_ascii=False) for value in values]
        sections.append("[remote {}]\nurl = {}\nfetch = {}\npushurl = /dev/null\n".format(*quoted))
    return "".join(sections)


class Spares:
    """Keeps a large repository's files on disk between verifications, so that the next writes only those that differ.

    The files stay in scratch space, from where a rename makes them a checkout. Git's index of them lies in our state
    folder, which commands cannot reach, so Git notices any edit to them.
    """

    def __init__(self, store: Store, tree: str, scratch_home: Path, state: Path | None) -> None:
        """With no `state` folder, nothing is kept."""
        self._store = store
        self._tree = tree
        self._files = scratch_home / _SPARE_FILES
        self._state = state

    @cached_property
    def _key(self) -> str | None:
        """Covers all that decides how Git writes a blob. None where a filter does, or nothing is worth keeping."""
        store, entries = self._store, self._store.entries(self._tree)
        if len(entries) < LARGE_REPOSITORY:
            return None
        rules = {path: store.read(entry) for path, entry in entries.items() if path.endswith(".gitattributes")}
        with suppress(OSError):
            rules[""] = (store.workspace.common_dir / "info/attributes").read_bytes()
        settings = b""
        with suppress(GitFailed):  # none of them is set
            settings = store.git("config", "--get-regexp", r"^core\.(autocrlf|eol|symlinks|filemode|attributesfile)$")
        has_filter = any(b"filter=" in text for text in rules.values())
        return None if has_filter else digest([str(store.workspace.root), repr(rules), repr(settings)])[:16]

    def take(self, folder: Path, index: Path) -> None:
        """Moves a spare, if there is one, to the empty `folder`. It then holds just what `index` lists."""
        if not (self._state and self._key):
            return
        for spare in self._files.glob(f"{self._key}-*"):
            try:
                spare.rename(folder)
            except OSError:  # another verification was quicker
                continue
            with suppress(OSError):
                shutil.move(self._state / _SPARE_INDEXES / spare.name, index)
            self._clean(folder, index)
            return

    def keep(self, folder: Path, index: Path, is_clean: bool = False) -> None:
        """`is_clean` says that no command could write to the folder."""
        if not (self._state and self._key):
            return
        with suppress(OSError, GitFailed):  # a spare only ever saves time
            if not is_clean:
                self._clean(folder, index)
            name, indexes = f"{self._key}-{os.urandom(4).hex()}", self._state / _SPARE_INDEXES
            for place in (self._files, indexes):
                place.mkdir(exist_ok=True)
            shutil.move(index, indexes / name)
            os.utime(folder.rename(self._files / name))
            prune_spares(self._files.parent, self._state, MOST_SPARES)

    def _clean(self, folder: Path, index: Path) -> None:
        if folder.resolve() != folder:  # a command has put a link in its place
            raise NotADirectoryError(folder)
        remove(folder / ".git")
        self._store.git("clean", "-xdffq", index=index, work_tree=folder)


def prune_spares(scratch_home: Path, state: Path, most: int) -> None:
    newest_first = sorted((scratch_home / _SPARE_FILES).glob("*"), key=lambda spare: -spare.lstat().st_mtime)
    for spare in newest_first[most:]:
        remove(spare.rename(scratch_home / spare.name))  # so that nobody takes it meanwhile
    kept = {spare.name for spare in newest_first[:most]}
    for index in (state / _SPARE_INDEXES).glob("*"):
        if index.name not in kept:
            index.unlink()


@dataclass(frozen=True)
class CheckoutInputs:
    """What all checkouts of one verification are made from."""

    store: Store
    git_dirs: GitDirs
    spares: Spares
    carried: Collection[str]  # the ignored files that come along
    neighbours: Sequence[Path]  # what the project reaches by a relative path that leaves it
    active_environment: Path | None  # as the user's variables spell it, which may be through a link
