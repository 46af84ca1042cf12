"""The four trees that the proof compares."""

import os
from collections.abc import Mapping
from pathlib import Path

from autocode.checkout.store import FILE, LINK, PROGRAM, Change, Entry, Store
from autocode.model.change import Trees
from autocode.model.errors import Refused
from autocode.runners.sides import Sides, splice


def compose(store: Store, base: str, candidate: str, changes: Mapping[str, Change], sides: Sides) -> Trees:
    test_side = frozenset(path for path in changes if sides.is_test_side(path))
    flip: dict[str, Entry | None] = {path: changes[path].after for path in test_side}
    replay: dict[str, Entry | None] = {path: changes[path].before for path in test_side}
    for path, (before, after) in changes.items():
        if path not in test_side and sides.may_have_test_parts(path):
            flip |= _spliced(store, path, before, after)
            replay |= _spliced(store, path, after, before)
    return Trees(base, candidate, store.edited(base, flip), store.edited(candidate, replay))


def _spliced(store: Store, path: str, product: Entry | None, tests: Entry | None) -> dict[str, Entry]:
    if any(entry and entry.mode not in (FILE, PROGRAM) for entry in (product, tests)):
        return {}
    old = store.read(product)
    new = splice(path, old, store.read(tests))
    return {} if new is None or new == old else {path: store.add(new, product.mode if product else FILE)}


def held_out(store: Store, folder: Path) -> dict[str, Entry]:
    """The files under `folder`, ready to be laid over a tree."""
    files = {}
    for parent, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if name not in (".git", "__pycache__")]
        for file in (Path(parent, name) for name in names):
            mode = LINK if file.is_symlink() else PROGRAM if file.stat().st_mode & 0o100 else FILE
            content = os.fsencode(os.readlink(file)) if mode == LINK else file.read_bytes()
            files[file.relative_to(folder).as_posix()] = store.add(content, mode)
    if not files:
        raise Refused(f"--holdout: {folder} is not a folder with files in it. Check the path.")
    return files
