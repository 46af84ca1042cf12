"""Which lines changed, as Git sees it. Line endings are not compared."""

import io
from collections.abc import Iterable, Sequence

from unidiff.patch import PatchSet

from autocode.checkout.store import FILE, Entry, Store
from autocode.model.edits import Edit

_DIFF = ("diff-tree", "-U0", "--patience", "--ignore-cr-at-eol", "--text", "--no-renames", "--no-textconv")


def edits(store: Store, old_tree: str, new_tree: str, paths: Iterable[str]) -> list[Edit]:
    """One edit for each path, in the order given."""
    old, new = store.entries(old_tree), store.entries(new_tree)
    files = [(path, old.get(path), new.get(path)) for path in paths]
    if not files:
        return []
    store.preload([entry for _, *entries in files for entry in entries if entry])
    trees = _numbered(store, [entry for _, entry, _ in files]), _numbered(store, [entry for _, _, entry in files])
    patches = PatchSet(io.StringIO(store.git(*_DIFF, *trees).decode(errors="replace"), newline="\n"))
    hunks = {int(patch.path): patch for patch in patches}
    return [
        Edit(
            path,
            store.read(before),
            store.read(after),
            frozenset(hunk.target_start + n for hunk in hunks.get(number, ()) for n in range(hunk.target_length)),
            frozenset(hunk.source_start + n for hunk in hunks.get(number, ()) for n in range(hunk.source_length)),
        )
        for number, (path, before, after) in enumerate(files)
    ]


def _numbered(store: Store, entries: Sequence[Entry | None]) -> str:
    """A tree of the text files, named by position, so that no path is quoted in the patch or has attributes."""
    rows = [
        f"{FILE} blob {entry.blob}\t{number}\n"
        for number, entry in enumerate(entries)
        if entry and (content := store.read(entry)) and b"\0" not in content
    ]
    return store.git("mktree", stdin="".join(rows).encode()).decode().strip()
