"""Keeps a large repository's files on disk between verifications, so that the next writes only those that differ."""

import os
import shutil
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from autocode.checkout.git import GitFailed
from autocode.checkout.scratch import remove
from autocode.checkout.store import Store
from autocode.model.job import digest

FEWEST_FILES = 5000  # fewer are written in a moment
MOST_SPARES = 4
_INDEXES = "spares-v1"
_FILES = "k"  # short, as the names that the sweep of scratch space passes over are


class Spares:
    """The files stay in scratch space. Git's index of them lies with our state, so Git notices any edit to them."""

    def __init__(self, store: Store, tree: str, scratch_home: Path, state: Path | None) -> None:
        """With no `state` folder, nothing is kept."""
        self._store = store
        self._tree = tree
        self._files = scratch_home / _FILES
        self._indexes = state and state / _INDEXES

    @cached_property
    def _key(self) -> str | None:
        """Covers all that decides how Git writes a blob. None where a filter does, or nothing is worth keeping."""
        store, entries = self._store, self._store.entries(self._tree)
        if self._indexes is None or len(entries) < FEWEST_FILES:
            return None
        rules = {path: store.read(entry) for path, entry in entries.items() if path.endswith(".gitattributes")}
        with suppress(OSError):
            rules[""] = (store.workspace.common_dir / "info/attributes").read_bytes()
        settings = b""
        with suppress(GitFailed):  # there is none
            settings = store.git("config", "--get-regexp", r"^core\.(autocrlf|eol|symlinks|filemode|attributesfile)$")
        has_filter = any(b"filter=" in text for text in rules.values())
        return None if has_filter else digest([str(store.workspace.root), repr(rules), repr(settings)])[:16]

    def take(self, folder: Path, index: Path) -> None:
        """Moves a spare, if there is one, to the empty `folder`. It then holds just what `index` lists."""
        for spare in self._files.glob(f"{self._key}-*") if self._key else ():
            try:
                spare.rename(folder)
            except OSError:  # another verification was quicker
                continue
            with suppress(OSError):
                shutil.move(f"{self._indexes}/{spare.name}", index)
            self._clean(folder, index)
            return

    def keep(self, folder: Path, index: Path) -> None:
        if not (self._key and self._indexes):
            return
        with suppress(OSError, GitFailed):  # a spare only ever saves time
            self._clean(folder, index)
            name = f"{self._key}-{os.urandom(4).hex()}"
            for place in (self._files, self._indexes):
                place.mkdir(exist_ok=True)
            shutil.move(index, self._indexes / name)
            os.utime(folder.rename(self._files / name))
            prune_spares(self._files.parent, self._indexes.parent, MOST_SPARES)

    def _clean(self, folder: Path, index: Path) -> None:
        if folder.resolve() != folder:
            raise NotADirectoryError(folder)
        remove(folder / ".git")
        self._store.git("clean", "-xdffq", index=index, work_tree=folder)


def prune_spares(scratch_home: Path, state: Path, most: int) -> None:
    spares = sorted((scratch_home / _FILES).glob("*"), key=lambda spare: -spare.lstat().st_mtime)
    for spare in spares[most:]:
        remove(spare.rename(scratch_home / spare.name))  # so that nobody takes it meanwhile
    for index in (state / _INDEXES).glob("*"):
        if index.name not in [spare.name for spare in spares[:most]]:
            index.unlink()
