"""The `.git` of a scratch checkout: the user's history, branch and remotes, with none of their hooks or settings."""

import json
import os
import re
import shutil
from collections.abc import Collection, Sequence
from contextlib import suppress
from pathlib import Path

from autocode.checkout.git import GitFailed, names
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
_CREDENTIALS = re.compile(r"(?<=://)(?!git@)[^/]*@|\?.*")


class GitDirs:
    def __init__(self, store: Store, base: str, base_trees: Collection[str], tip: str, branch: str = "") -> None:
        """`base_trees` follow the commit `base`. All others follow `tip`, on `branch` if that is one of the user's."""
        self._store = store
        self._base, self._base_trees, self._tip = base, base_trees, tip
        self._heads: dict[str, str] = {}
        listed = store.git(
            "for-each-ref", "--format=%(HEAD)%(objectname) %(refname)", "refs/tags", "refs/heads", "refs/remotes"
        )
        rows = os.fsdecode(listed).split("\n")[:-1]
        self.refs = "".join(f"{row[1:]}\n" for row in rows)
        self.current = next((row.partition(" ")[2] for row in rows if row[0] == "*"), "")
        self._tip_ref = f"refs/heads/{branch}" if f" refs/heads/{branch}\n" in self.refs else self.current
        self.remotes = _remotes(store)

    def write(self, checkout: Path, tree: str, index: Path, borrowed: Sequence[Path]) -> None:
        parent, ref = (self._base, self.current) if tree in self._base_trees else (self._tip, self._tip_ref)
        if tree not in self._heads:
            self._heads[tree] = self._store.commit(self._store.available(tree), parent)
        stores = (self._store.objects, *borrowed)
        files = {
            "HEAD": f"ref: {ref}\n",
            ref or "HEAD": f"{self._heads[tree]}\n",
            "config": _CONFIG.format(format="sha1" if len(tree) == 40 else "sha256") + self.remotes,
            "packed-refs": self.refs,
            "info/exclude": "__pycache__/\n",
            "objects/info/alternates": "".join(f"{path}\n" for path in stores),
        }
        folder = checkout / ".git"
        (folder / "refs").mkdir(parents=True)
        for name, text in files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(os.fsencode(text))
        shutil.copy2(index, folder / "index")
        if (shallow := self._store.workspace.common_dir / "shallow").exists():
            shutil.copy(shallow, folder)


def _remotes(store: Store) -> str:
    """Their settings without credentials, and with nowhere to push to."""
    rows = []
    with suppress(GitFailed):  # there is none
        rows = names(store.git("config", "-z", "--get-regexp", r"^remote\..*\.url$"))
    sections = []
    for key, _, url in (row.partition("\n") for row in rows):
        name = key.removeprefix("remote.").removesuffix(".url")
        texts = (name, _CREDENTIALS.sub("", url), f"+refs/heads/*:refs/remotes/{name}/*")
        quoted = (json.dumps(text, ensure_ascii=False) for text in texts)
        sections.append("[remote {}]\nurl = {}\nfetch = {}\npushurl = /dev/null\n".format(*quoted))
    return "".join(sections)
