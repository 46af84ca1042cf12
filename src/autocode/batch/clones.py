"""Keeps a clone of each repository that a batch names by URL."""

import fcntl
import os
import re
from collections.abc import Collection
from pathlib import Path

from autocode.checkout.git import GitFailed, git
from autocode.model.errors import Refused
from autocode.model.job import digest

_URL = re.compile(r"[a-z+]+://|[\w.-]+@[\w.-]+:")


def is_url(workspace: object) -> bool:
    return isinstance(workspace, str) and bool(_URL.match(workspace))


def local_root(url: str, needed: Collection[str] = ()) -> Path:
    """Clones or fetches, unless some commits are `needed` and the clone has them already."""
    named = os.environ.get("XDG_CACHE_HOME", "")
    root = (
        (Path(named) if os.path.isabs(named) else Path.home() / ".cache") / "autocode/repositories" / digest(url)[:16]
    )
    root.mkdir(parents=True, exist_ok=True)
    with root.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (needed and (root / ".git").is_dir() and _has(root, needed)):
            _update(root, url)
    return root.resolve()


def _has(root: Path, commits: Collection[str]) -> bool:
    return b"missing" not in git(root, "cat-file", "--batch-check", stdin="\n".join(commits).encode())


def _update(root: Path, url: str) -> None:
    """The URL is not stored as a remote, since it may hold a token and checks can read the remotes."""
    try:
        git(root, "init", "-q")
        refs = ("+HEAD:refs/autocode/head", "+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*")
        git(root, "fetch", "-q", "--update-head-ok", "--no-write-fetch-head", "--", url, *refs)
        git(root, "checkout", "-q", "--force", "--detach", "refs/autocode/head")
    except GitFailed as error:
        raise Refused(f"Its repository cannot be fetched ({error.said}). Check the URL and your access.") from error
