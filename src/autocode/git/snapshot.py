"""Captures a working tree or a commit as one Git tree, with the files of its submodules in it."""

import os
import re
import shutil
from pathlib import Path

from autocode.git.run import GitFailed, Workspace, joined, locate, names
from autocode.git.store import SUBMODULE, Entry, Store
from autocode.model.errors import Refused
from autocode.model.text import join_truncated

# Of `ls-files --stage -v`, only the rows that need attention: flagged, unmerged, or a submodule.
_UNUSUAL = re.compile(rb"\0(?!H 1[02]\d+ \w+ 0\t)(\S) (\d+) (\w+) (\d)\t([^\0]*)")
_NO_PART_OF_A_CHANGE = re.compile(
    r"^\.autocode/|(^|/)(__pycache__|node_modules)(/|$)|\.pyc$|/$|(^|/)\.?verdict-[0-9a-f]{16}\.json[\w.]*$"
)


def working_tree(store: Store, at: Workspace | None = None) -> str:
    """Works on a copy of the index, whose record of file times spares us from reading unchanged files."""
    at = at or store.workspace
    index = copy_of_index(store, at)
    submodules = _clear_flags(store, at, index)
    listed = names(store.git("ls-files", "-z", "-t", "-m", "-o", "--exclude-standard", index=index, at=at))
    edited = [row[2:] for row in listed if row[0] != "?" and row[2:] not in submodules]
    new = without_dependencies([row[2:] for row in listed if row[0] == "?"], at.root)
    gone = {path for path in edited if not _is_file(at.root, path)}
    if gone:
        store.git("update-index", "-z", "--force-remove", "--stdin", index=index, at=at, stdin=joined(sorted(gone)))
    # An agent's sandbox mounts /dev/null on dotfiles that do not exist, and those are listed as new.
    if present := [path for path in edited if path not in gone] + [path for path in new if _is_file(at.root, path)]:
        store.git("update-index", "-z", "--add", "--replace", "--stdin", index=index, at=at, stdin=joined(present))
    for path in submodules:
        if inner := _checked_out(store, at.root / path):
            _graft(store, index, path, working_tree(store, inner))
        elif not (at.root / path).is_dir():
            store.git("update-index", "--force-remove", "--", path, index=index, at=at)
    return store.write_tree(index, at)


def commit_tree(store: Store, revision: str, root: Path | None = None) -> str:
    root = root or store.workspace.root
    tree = store.resolve(f"{revision}^{{tree}}")
    submodules = {path: entry for path, entry in store.entries(tree).items() if entry.mode == SUBMODULE}
    if not submodules:
        return tree
    index = store.new_index(tree)
    for path, entry in submodules.items():
        if _checked_out(store, root / path):
            _graft(store, index, path, _submodule_tree(store, root / path, entry))
    return store.write_tree(index)


def copy_of_index(store: Store, at: Workspace) -> Path:
    index = store.new_index()
    if (at.git_dir / "index").exists():
        shutil.copy2(at.git_dir / "index", index)  # with its time, by which Git knows which entries to distrust
    return index


def unusual_entries(store: Store, at: Workspace, index: Path) -> list[tuple[str, ...]]:
    """The flag, mode, id, stage and path of each entry that is marked, unmerged or a submodule."""
    listing = b"\0" + store.git("ls-files", "-z", "--stage", "-v", index=index, at=at)
    return [tuple(map(os.fsdecode, row)) for row in _UNUSUAL.findall(listing)]


def _clear_flags(store: Store, at: Workspace, index: Path) -> list[str]:
    """Takes off the marks that hide edits, but for files outside a sparse checkout. Returns the submodules."""
    rows = unusual_entries(store, at, index)
    if unmerged := sorted({path for *_, stage, path in rows if stage != "0"}):
        raise Refused(f"There are unmerged paths: {join_truncated(unmerged)}. Finish or abort the merge first.")
    present = [row for row in rows if row[0] not in "Ss" or os.path.lexists(at.root / row[-1])]
    # Entered afresh, a file loses its recorded size and time too, which Git does not keep right while it is marked.
    if marked := [f"{mode} {blob}\t{path}" for flag, mode, blob, _, path in present if flag != "H"]:
        store.git("update-index", "-z", "--index-info", index=index, at=at, stdin=joined(marked))
    return [path for _, mode, _, _, path in present if mode == SUBMODULE]


def without_dependencies(untracked: list[str], root: Path) -> list[str]:
    environments = tuple(path.removesuffix("pyvenv.cfg") for path in untracked if path.endswith("/pyvenv.cfg"))
    return [
        path
        for path in untracked
        if not (_NO_PART_OF_A_CHANGE.search(path) or path.startswith(environments))
        and not os.path.exists(f"{root}/{path}/pyvenv.cfg")
    ]


def _is_file(root: Path, path: str) -> bool:
    """False too for a file whose folder has become a link, and for one that has become a folder."""
    file = root / path
    return (file.is_symlink() or file.is_file()) and file.parent.resolve() == file.parent


def _checked_out(store: Store, folder: Path) -> Workspace | None:
    if folder.is_symlink() or not (folder / ".git").exists():
        return None
    inner = locate(folder)
    if inner.objects not in store.borrowed:
        store.borrowed.append(inner.objects)
    return inner


def _submodule_tree(store: Store, folder: Path, entry: Entry) -> str:
    try:
        return commit_tree(store, entry.blob, folder)
    except GitFailed as error:
        raise Refused(f"The submodule {folder} lacks commit {entry.blob[:12]}. Run `git fetch` in it.") from error


def _graft(store: Store, index: Path, path: str, tree: str) -> None:
    files: dict[str, Entry | None] = {f"{path}/{name}": entry for name, entry in store.entries(tree).items()}
    store.update(index, {path: None} | files, len(tree))
