"""Keeps a clone of each repository that a batch names by URL."""

import fcntl
import os
from collections.abc import Collection
from contextlib import ExitStack
from functools import cached_property
from pathlib import Path
from typing import TextIO

from autocode.batch.urls import Url
from autocode.checkout.scratch import locked, remove
from autocode.git.run import GitFailed, git
from autocode.model.errors import Refused

_IN_USE = ".in-use"  # each running batch holds a lock on one such file, which lists its clones


class Clones(ExitStack):
    """The clones that one batch uses. Until it is closed, `prune_clones` leaves them alone."""

    def __init__(self) -> None:
        super().__init__()
        self._roots: dict[Url, Path] = {}

    def root(self, url: Url, needed: Collection[str] = ()) -> Path:
        """Clones or fetches once, unless some commits are `needed` and the clone has them already."""
        if url not in self._roots:
            root = self._reserve(url.identity[:16])
            with locked(root):
                if not (needed and (root / ".git").is_dir() and _has(root, needed)):
                    _update(root, url)
            self._roots[url] = root
        return self._roots[url]

    def _reserve(self, name: str) -> Path:
        home = _home()
        home.mkdir(mode=0o700, parents=True, exist_ok=True)
        with locked(home):
            print(name, file=self._in_use, flush=True)
            (home / name).mkdir(exist_ok=True)
        return home / name

    @cached_property
    def _in_use(self) -> TextIO:
        path = _home() / f"{os.urandom(8).hex()}{_IN_USE}"
        file = self.enter_context(path.open("x"))
        fcntl.flock(file, fcntl.LOCK_EX)
        self.callback(path.unlink, missing_ok=True)
        return file


def prune_clones() -> int:
    """Removes the clones that no batch is using, and returns their number."""
    if not (home := _home()).is_dir():
        return 0
    with locked(home):
        kept = {name for path in home.glob(f"*{_IN_USE}") for name in _held_by(path)}
        unused = [path for path in home.iterdir() if path.name not in kept]
        clones = sum(path.is_dir() for path in unused)
        for path in unused:
            remove(path)
    return clones


def _held_by(path: Path) -> list[str]:
    """The list itself and the clones in it, or nothing when its batch has ended or was killed."""
    try:
        with path.open() as file:
            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                return [path.name, *file.read().split()]
    except FileNotFoundError:
        pass
    return []


def _home() -> Path:
    named = os.environ.get("XDG_CACHE_HOME", "")
    return ((Path(named) if os.path.isabs(named) else Path.home() / ".cache") / "autocode/repositories").resolve()


def _has(root: Path, commits: Collection[str]) -> bool:
    return b"missing" not in git(root, "cat-file", "--batch-check", stdin="\n".join(commits).encode())


def _update(root: Path, url: Url) -> None:
    """Git would keep the URL in a remote, in FETCH_HEAD and in the reflog, and hand its password to a helper."""
    settings = ["-c", "core.logAllRefUpdates=false", *(["-c", "credential.helper="] if url.has_password else [])]
    refs = ("+HEAD:refs/autocode/head", "+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*")
    fetch = ("fetch", "-q", "--update-head-ok", "--no-write-fetch-head", "--", url.whole, *refs)
    try:
        git(root, "init", "-q")
        git(root, *settings, *fetch, env={"GIT_REFLOG_ACTION": "fetch"})
        git(root, "checkout", "-q", "--force", "--detach", "refs/autocode/head")
        return
    except GitFailed as error:
        said = url.hidden_in(error.said)
    # This is raised outside the handler, or a traceback would show Git's own words.
    raise Refused(f"Its repository cannot be fetched ({said}). Check the URL and your access.")
