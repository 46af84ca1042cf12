"""The `.git` of a scratch checkout: the user's history and tags, borrowed, with none of their hooks or settings."""

import os
import shutil
from collections.abc import Sequence
from pathlib import Path

from autocode.checkout.store import Store

_CONFIG = """[core]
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


class GitDirs:
    def __init__(self, store: Store, parents: dict[str, str], usual_parent: str) -> None:
        """`parents` gives the commit that a tree follows, for the trees that do not follow `usual_parent`."""
        self._store = store
        self._parents = parents
        self._usual_parent = usual_parent
        self._heads: dict[str, str] = {}
        self.refs = store.git(
            "for-each-ref", "--format=%(objectname) %(refname)", "refs/tags", "refs/heads", "refs/remotes"
        )

    def write(self, checkout: Path, tree: str, index: Path, borrowed: Sequence[Path]) -> None:
        if tree not in self._heads:
            self._heads[tree] = self._store.commit(tree, self._parents.get(tree, self._usual_parent))
        folder = checkout / ".git"
        for name in ("objects/info", "refs", "info"):
            (folder / name).mkdir(parents=True)
        (folder / "HEAD").write_text(self._heads[tree] + "\n")
        (folder / "config").write_text(_CONFIG.format(format="sha1" if len(tree) == 40 else "sha256"))
        (folder / "packed-refs").write_bytes(self.refs)
        (folder / "info/exclude").write_text("__pycache__/\n")
        stores = (self._store.objects, *borrowed)
        (folder / "objects/info/alternates").write_bytes(b"".join(os.fsencode(f"{path}\n") for path in stores))
        shutil.copy2(index, folder / "index")
        if (shallow := self._store.workspace.common_dir / "shallow").exists():
            shutil.copy(shallow, folder)
