"""Repositories that a batch names by URL: the token that a URL may hold, and the clones that are kept."""

import fcntl
import os
import re
from collections.abc import Collection
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TextIO
from urllib.parse import unquote

from autocode.execution.scratch import locked, remove
from autocode.git.run import GitFailed, git
from autocode.model.digest import digest
from autocode.model.errors import Refused
from autocode.model.text import without_logins
from autocode.process.credentials import Mask, is_credential

_URL = re.compile(r"[a-z][a-z\d+]*://|[\w.-]+@[\w.-]+:", re.IGNORECASE)
_LOGIN = re.compile(r"(?<=://)([^/:]*)(?::([^/]*))?@")
_SHORTEST_TOKEN = 16  # anything shorter, where no password is expected, is a name such as `x-access-token`
_IN_USE = ".in-use"  # each running batch holds a lock on one such file, which lists its clones


def url_of(workspace: object) -> "Url | None":
    return Url(workspace) if isinstance(workspace, str) and _URL.match(workspace) else None


@dataclass(frozen=True)
class Url:
    """Only Git is given the whole of it."""

    whole: str = field(repr=False)

    @property
    def identity(self) -> str:
        """The same under a new token, and of no use for guessing a password. An SSH user may choose the repository."""
        user = self._login[0] if "ssh" in self.whole.partition("://")[0] else ""
        address = _LOGIN.sub("", self.whole.partition("?")[0], count=1)
        query = [(name, value) for name, value in self._query if not _is_token(name, value)]
        return digest([address, user, query])

    @property
    def has_password(self) -> bool:
        return bool(self._login[1])

    @property
    def secrets(self) -> dict[str, str]:
        """Its tokens as variables, under names that make them credentials to a `Mask` and that no check is given."""
        user, password = self._login
        tokens = [password, user if len(user) >= _SHORTEST_TOKEN else ""]
        tokens += [value for name, value in self._query if _is_token(name, value)]
        forms = dict.fromkeys(form for token in tokens if token for form in (token, unquote(token)))
        return {f"AUTOCODE_URL_TOKEN_{number}": form for number, form in enumerate(forms, 1) if "\0" not in form}

    def hidden_in(self, message: str) -> str:
        """Git quotes parts of a URL, also of a malformed one, so here every word of a login or a query is taken out."""
        login = self.whole.partition("://")[2].rpartition("@")[0]
        private = " ".join([login, *(value or name for name, value in self._query)])
        words = set(re.findall(r"[^\s:@/?#]+", f"{private} {unquote(private)}")) - {"git"}
        message = without_logins(message)
        for word in sorted(words, key=len, reverse=True):
            message = re.sub(rf"(?<!\w){re.escape(word)}(?!\w)", "***", message)
        return Mask(self.secrets).text(message)

    @property
    def _login(self) -> tuple[str, str]:
        """The user and the password."""
        match = _LOGIN.search(self.whole)
        return (match[1], match[2] or "") if match else ("", "")

    @property
    def _query(self) -> list[tuple[str, str]]:
        parameters = [parameter.partition("=") for parameter in re.findall(r"[^&#]+", self.whole.partition("?")[2])]
        return [(name, value) for name, _, value in parameters]


def _is_token(name: str, value: str) -> bool:
    return is_credential(name.replace("-", "_"), value) or len(value) >= _SHORTEST_TOKEN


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
    with suppress(FileNotFoundError), path.open() as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return [path.name, *file.read().split()]
    return []


def _home() -> Path:
    named = os.environ.get("XDG_CACHE_HOME", "")
    cache = Path(named) if os.path.isabs(named) else Path.home() / ".cache"
    return (cache / "autocode/repositories").resolve()


def _has(root: Path, commits: Collection[str]) -> bool:
    return b"missing" not in git(root, "cat-file", "--batch-check", stdin="\n".join(commits).encode())


def _update(root: Path, url: Url) -> None:
    """Fetches so that Git keeps the URL in no remote, FETCH_HEAD or reflog, and hands its password to no helper."""
    settings = ["-c", "core.logAllRefUpdates=false"]
    if url.has_password:
        settings += ["-c", "credential.helper="]
    refs = ("+HEAD:refs/autocode/head", "+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*")
    fetch = ("fetch", "-q", "--update-head-ok", "--no-write-fetch-head", "--", url.whole, *refs)
    try:
        git(root, "init", "-q")
        git(root, *settings, *fetch, env={"GIT_REFLOG_ACTION": "fetch"})
        git(root, "checkout", "-q", "--force", "--detach", "refs/autocode/head")
        return
    except GitFailed as error:
        cause = url.hidden_in(error.stderr)
    # This is raised outside the handler, or a traceback would show Git's own words.
    raise Refused(f"Its repository cannot be fetched ({cause}). Check the URL and your access.")
