"""The ways in which our checkout differs from the user's own, and what a control run needs to take each away.

A control run can only turn a FAIL into UNVERIFIED, so it need not be exact. It must be harmless: it gets copies of
files, stand-ins for credentials, and the same confinement as any other run.
"""

import itertools
import os
import posixpath
import re
import threading
from collections.abc import Collection, Iterator, Mapping
from functools import cached_property
from pathlib import Path

from autocode.execution import env_files
from autocode.git.ignored import carry, files_under, ignored_paths, is_env_file
from autocode.git.store import Store
from autocode.model.runs import Control
from autocode.process.credentials import stand_in

MOST_FILES = 20_000
MOST_BYTES = 256 << 20

_NO_INPUT_OF_A_TEST = re.compile(
    r"(^|/)(\.autocode|__pycache__|node_modules|\.[\w-]*cache|\.tox|\.nox|\.hypothesis|\.idea|\.vscode|htmlcov)/"
    r"|(^|/)(\.coverage|\.DS_Store)$|\.(pyc|log|swp|egg-info/)$"
)
_LONG_AGO = 1e9  # so that a build tool never takes the user's output for that of this tree
_SET_BY_BASH = ("_", "PWD", "OLDPWD", "SHLVL")
_READ_BY_DRIVERS = re.compile(r"PGPASSWORD|MYSQL_PWD|(TEST_)?(DATABASE|REDIS|MONGO\w*)_UR[LI]")
_MARKS = ("CACHEDIR.TAG", "pyvenv.cfg", ".git")  # of a cache, an environment and another checkout
_HOLDS_CREDENTIALS = re.compile(
    r"secret|credential|passw|token(?!iz)|^id_\w+$|^\.(netrc|npmrc|pypirc|pgpass|envrc)$|\.(pem|key|p12|pfx|jks|tfvars)$",
    re.IGNORECASE,
)


class Controls(Mapping[Control, tuple[str, ...]]):
    """Each control that applies, with the paths or variables that it concerns. Nothing is read until it is asked."""

    def __init__(
        self,
        store: Store,
        tree: str,
        present: Collection[str],
        withheld: Mapping[str, str],
        replaced: Collection[str],
        has_overlay: bool,
    ) -> None:
        """Every checkout has the ignored files in `present`, and the variables in `replaced` without their secrets."""
        self._store = store
        self._root = store.workspace.root
        self._tree = tree
        self._present = present
        self._withheld = withheld
        self._replaced = replaced
        self._has_overlay = has_overlay
        self._lock = threading.Lock()

    def __getitem__(self, control: Control) -> tuple[str, ...]:
        return self._applying[control]

    def __iter__(self) -> Iterator[Control]:
        return iter(self._applying)

    def __len__(self) -> int:
        return len(self._applying)

    @cached_property
    def _applying(self) -> dict[Control, tuple[str, ...]]:
        applying: dict[Control, tuple[str, ...]] = {}
        if self._ignored:
            applying["ignored"] = tuple(self._ignored)
        if self.stand_ins:
            applying["variables"] = tuple(self.stand_ins)
        if self._has_overlay:
            applying["mounts"] = ()
        return applying

    @cached_property
    def stand_ins(self) -> dict[str, str]:
        """For each withheld variable that the project names, or that a database's driver reads by itself."""
        words = "|".join(name for name in self._withheld if re.fullmatch(r"\w+", name) and name not in _SET_BY_BASH)
        named = self._store.grep(self._tree, words, whole_words=True) if words else set()
        named |= {*filter(_READ_BY_DRIVERS.fullmatch, self._withheld), *self._replaced}
        return {name: stand_in(self._withheld[name]) for name in sorted(named)}

    def files_naming_variables(self) -> set[str]:
        names = self.stand_ins.keys() - self._replaced
        return {path for paths in self._store.mentions(self._tree, names).values() for path in paths}

    @cached_property
    def _ignored(self) -> dict[str, list[str]]:
        """The files of each ignored path that a checkout lacks: the smallest paths, as many as fit the limits."""
        tops = [top for top in ignored_paths(self._store) if self._may_be_needed(top)]
        listed = {top: list(itertools.islice(self._files(top), MOST_FILES + 1)) for top in tops[:MOST_FILES]}
        sizes = {top: self._size(files) for top, files in listed.items() if files}
        chosen, files_left, bytes_left = {}, MOST_FILES, MOST_BYTES
        for top in sorted(sizes, key=sizes.__getitem__):
            if len(listed[top]) <= files_left and sizes[top] <= bytes_left:
                chosen[top] = listed[top]
                files_left -= len(listed[top])
                bytes_left -= sizes[top]
        return dict(sorted(chosen.items()))

    def _size(self, files: list[str]) -> int:
        return sum(os.path.getsize(self._root / file) for file in files)

    def _may_be_needed(self, top: str) -> bool:
        """An environment that holds its own `.gitignore` is listed by its entries, so its parents count too."""
        places = (Path(top), *Path(top).parents[:-1])
        marks = [*(Path(top, mark) for mark in _MARKS), *(place / "pyvenv.cfg" for place in places)]
        is_marked = any(os.path.exists(self._root / mark) for mark in marks)
        is_present = any(place.as_posix() in self._present for place in places)
        return not (is_marked or is_present or _NO_INPUT_OF_A_TEST.search(top))

    def _files(self, top: str) -> Iterator[str]:
        for path in files_under(self._root, top):
            is_readable = os.path.isfile(self._root / path) and os.access(self._root / path, os.R_OK)
            if is_readable and path not in self._present and not _NO_INPUT_OF_A_TEST.search(path):
                yield path

    def ignored_files(self) -> Path:
        """A folder with copies of them. One that holds credentials is there by name, without its secrets."""
        folder = self._store.folder / "ignored"
        with self._lock:
            if not folder.exists():
                files = [path for paths in self._ignored.values() for path in paths]
                folder.mkdir()
                carry(self._root, files, folder)
                for path in files:
                    _remove_secrets(folder / path)
                for path in (*files, "."):
                    os.utime(folder / path, (_LONG_AGO, _LONG_AGO))
        return folder


def _remove_secrets(file: Path) -> None:
    """A `.env` file gets stand-ins. Any other file whose name suggests a credential is emptied, unless it is code."""
    if is_env_file(file.name):
        file.chmod(0o600)
        file.write_text(env_files.with_stand_ins(file), "utf-8")
    elif _HOLDS_CREDENTIALS.search(file.name) and posixpath.splitext(file.name)[1] not in (".js", ".ts", ".class"):
        file.chmod(0o600)
        file.write_bytes(b"")
