"""Captures a working tree or a commit as one Git tree, with the files of its submodules in it."""

import os
import re
import shutil
from pathlib import Path
from typing import NamedTuple

from autocode.git.run import GitFailed, Workspace, joined, locate, names
from autocode.git.store import SUBMODULE, Store, TreeEntry
from autocode.model.errors import Refused
from autocode.model.text import join_truncated

# Matches the rows of `ls-files --stage -v` that are marked, unmerged or a submodule. One search is much faster than
# splitting every row of a large index. Git marks an unmerged row with M.
_UNUSUAL_ROW = re.compile(rb"\0(?!H 1[02])(\S) (\d+) (\w+) (\d)\t([^\0]*)")
# Our own files, bytecode and installed packages.
_NO_PART_OF_A_CHANGE = re.compile(
    r"^\.autocode/|(^|/)(__pycache__|node_modules)(/|$)|\.pyc$|(^|/)\.?verdict-[0-9a-f]{16}\.json[\w.]*$"
)


class IndexEntry(NamedTuple):
    mark: str  # "H" for none, "S" for skip-worktree, and lower case for assume-unchanged
    mode: str
    blob: str
    stage: str  # "0" unless it is unmerged
    path: str


def working_tree(store: Store, at: Workspace | None = None) -> str:
    """Works on a copy of the index, whose record of file times spares us from reading unchanged files."""
    at = at or store.workspace
    index = copy_of_index(store, at)
    submodules = _clear_marks(store, at, index)
    _stage_files(store, at, index, submodules)
    for path in submodules:
        if submodule := _borrow_submodule(store, at.root / path):
            _graft(store, index, path, working_tree(store, submodule))
        elif not (at.root / path).is_dir():
            store.git("update-index", "--force-remove", "--", path, index=index, at=at)
    return store.write_tree(index, at)


def commit_tree(store: Store, revision: str, root: Path | None = None) -> str:
    """The tree of a commit. A submodule that is not checked out under `root` stays a bare reference."""
    root = root or store.workspace.root
    tree = store.resolve(f"{revision}^{{tree}}")
    submodules = {path: entry.blob for path, entry in store.entries(tree).items() if entry.mode == SUBMODULE}
    if not submodules:
        return tree
    index = store.new_index(tree)
    for path, commit in submodules.items():
        if _borrow_submodule(store, root / path):
            _graft(store, index, path, _submodule_tree(store, root / path, commit))
    return store.write_tree(index)


def copy_of_index(store: Store, at: Workspace) -> Path:
    index = store.new_index()
    if (at.git_dir / "index").exists():
        shutil.copy2(at.git_dir / "index", index)  # with its time, by which Git knows which entries to distrust
    return index


def unusual_entries(store: Store, at: Workspace, index: Path) -> list[IndexEntry]:
    """The entries that are marked, unmerged or a submodule."""
    listing = b"\0" + store.git("ls-files", "-z", "--stage", "-v", index=index, at=at)
    return [IndexEntry._make(map(os.fsdecode, row)) for row in _UNUSUAL_ROW.findall(listing)]


def part_of_a_change(store: Store, untracked: list[str], root: Path) -> list[str]:
    """Leaves out the untracked files that belong to no change, virtual environments, and nested repositories."""
    environments = tuple(path.removesuffix("pyvenv.cfg") for path in untracked if path.endswith("/pyvenv.cfg"))
    paths = [path for path in untracked if not _NO_PART_OF_A_CHANGE.search(path) and not path.startswith(environments)]
    paths = [path for path in paths if not os.path.exists(f"{root}/{path}/pyvenv.cfg")]
    store.nested.update(root / path for path in paths if path.endswith("/"))  # Git lists a repository in this way
    return [path for path in paths if not path.endswith("/")]


def nested_repository(name: str) -> str:
    """What the user is told of one."""
    return f"The work in {name}/ was not verified: it is a Git repository of its own, and no submodule."


def _clear_marks(store: Store, at: Workspace, index: Path) -> list[str]:
    """Takes off the marks that hide edits, except from files outside a sparse checkout. Returns the submodules."""
    entries = unusual_entries(store, at, index)
    if unmerged := sorted({entry.path for entry in entries if entry.stage != "0"}):
        raise Refused(f"There are unmerged paths: {join_truncated(unmerged)}. Finish or abort the merge first.")
    present = [entry for entry in entries if entry.mark not in "Ss" or os.path.lexists(at.root / entry.path)]
    # Entered afresh, a file loses its recorded size and time too, which Git does not keep right while it is marked.
    if marked := [f"{entry.mode} {entry.blob}\t{entry.path}" for entry in present if entry.mark != "H"]:
        store.git("update-index", "-z", "--index-info", index=index, at=at, stdin=joined(marked))
    return [entry.path for entry in present if entry.mode == SUBMODULE]


def _stage_files(store: Store, at: Workspace, index: Path, submodules: list[str]) -> None:
    """Brings `index` up to date with the files that were edited, deleted or added."""
    rows = names(store.git("ls-files", "-z", "-t", "-m", "-o", "--exclude-standard", index=index, at=at))
    edited = [row[2:] for row in rows if row[0] != "?" and row[2:] not in submodules]
    untracked = part_of_a_change(store, [row[2:] for row in rows if row[0] == "?"], at.root)
    deleted = {path for path in edited if not _is_file(at.root, path)}
    if deleted:
        store.git("update-index", "-z", "--force-remove", "--stdin", index=index, at=at, stdin=joined(sorted(deleted)))
    present = [path for path in edited if path not in deleted]
    # An agent's sandbox mounts /dev/null on dotfiles that do not exist, and Git lists those as untracked.
    present += [path for path in untracked if _is_file(at.root, path)]
    if present:
        store.git("update-index", "-z", "--add", "--replace", "--stdin", index=index, at=at, stdin=joined(present))


def _is_file(root: Path, path: str) -> bool:
    """False too for a file whose folder has become a link, and for one that has become a folder."""
    file = root / path
    return (file.is_symlink() or file.is_file()) and file.parent.resolve() == file.parent


def _borrow_submodule(store: Store, folder: Path) -> Workspace | None:
    """Lets the store read the objects of the submodule in `folder`. Returns None if it is not checked out."""
    if folder.is_symlink() or not (folder / ".git").exists():
        return None
    submodule = locate(folder)
    if submodule.objects not in store.borrowed:
        store.borrowed.append(submodule.objects)
    return submodule


def _submodule_tree(store: Store, folder: Path, commit: str) -> str:
    try:
        return commit_tree(store, commit, folder)
    except GitFailed as error:
        raise Refused(f"The submodule {folder} lacks commit {commit[:12]}. Run `git fetch` in it.") from error


def _graft(store: Store, index: Path, path: str, tree: str) -> None:
    """Replaces the submodule at `path` with the files of `tree`."""
    files: dict[str, TreeEntry | None] = {f"{path}/{name}": entry for name, entry in store.entries(tree).items()}
    store.update(index, {path: None} | files, len(tree))
