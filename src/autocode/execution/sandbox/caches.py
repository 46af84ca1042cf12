"""Build caches and package stores of our own, so that tools stay quick and a change cannot poison the user's.

Each repository has one folder of them. A build cache is always ours. A store of downloads is the user's own, read-only,
until a tool needs to add to it: that takes the network anyway, so ours can then be filled from there.
"""

import fcntl
import os
import re
import tempfile
import time
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from autocode.checkout.clones import walk
from autocode.checkout.scratch import locked, remove
from autocode.model.digest import digest

_BUILD_CACHES = "build-caches-v1"
MOST_BYTES = 8 << 30
_DAY = 24 * 3600
_GO_SETTINGS = (".config/go/env", "Library/Application Support/go/env")


@dataclass(frozen=True)
class Folder:
    """A tool's folder, and the variable that moves it."""

    variable: str
    places: tuple[str, ...] = ()  # where the user has it, in their home, unless they chose another place
    is_store: bool = False
    settings: tuple[str, ...] = ()  # entries of the user's folder that ours needs too
    chosen_in: tuple[str, ...] = ()  # files in the home that may name another place
    pattern: str = ""  # finds that place in them


# Gradle takes locks all over its folder, and finds the user's running daemons there.
_GRADLE = Folder("GRADLE_USER_HOME", (".gradle",), settings=("gradle.properties", "init.gradle", "init.d"))
_MAVEN = Folder(
    "maven.repo.local",  # a property of Java's, since no variable moves it
    (".m2/repository",),
    is_store=True,
    chosen_in=(".m2/settings.xml",),
    pattern=r"<localRepository>\s*(/[^<]*?)\s*<",
)
FOLDERS = (
    Folder("GOCACHE", (".cache/go-build", "Library/Caches/go-build")),
    Folder("GOLANGCI_LINT_CACHE", (".cache/golangci-lint", "Library/Caches/golangci-lint")),
    Folder("UV_CACHE_DIR", (".cache/uv",)),
    Folder("PIP_CACHE_DIR", (".cache/pip", "Library/Caches/pip")),
    Folder("npm_config_cache", (".npm",)),
    Folder("CCACHE_DIR", (".cache/ccache", ".ccache", "Library/Caches/ccache")),
    Folder("SCCACHE_DIR", (".cache/sccache", "Library/Caches/Mozilla.sccache")),
    Folder("COMPOSER_CACHE_DIR", (".cache/composer", "Library/Caches/composer")),
    _GRADLE,
    Folder("GOPATH", ("go",), is_store=True, chosen_in=_GO_SETTINGS, pattern=r"(?m)^GOPATH=(.+)"),
    Folder("GOMODCACHE", (), is_store=True, chosen_in=_GO_SETTINGS, pattern=r"(?m)^GOMODCACHE=(.+)"),
    Folder("CARGO_HOME", (".cargo",), is_store=True, settings=("bin", "config", "config.toml", "credentials.toml")),
    _MAVEN,
    Folder("PNPM_HOME", (".local/share/pnpm", "Library/pnpm"), is_store=True),
    Folder("COREPACK_HOME", (".cache/node/corepack",), is_store=True),
    Folder("UV_PYTHON_INSTALL_DIR", (".local/share/uv/python",), is_store=True),
    Folder("PLAYWRIGHT_BROWSERS_PATH", (".cache/ms-playwright", "Library/Caches/ms-playwright"), is_store=True),
)


class Caches:
    def __init__(self, folder: Path, env: Mapping[str, str], home: Path, opened: Collection[Path]) -> None:
        """What lies in one of the `opened` paths is used as it is, since commands may write there."""
        self.folder = folder
        self._theirs = {tool: place for tool in FOLDERS if (place := _users_own(tool, env, home))}
        self._opened = {tool for tool, place in self._theirs.items() if any(map(place.is_relative_to, opened))}
        self._ours = {tool for tool in FOLDERS if not tool.is_store or (tool.places and tool not in self._theirs)}
        self._ours -= self._opened
        self._is_set = {tool for tool in FOLDERS if env.get(tool.variable)}

    @contextmanager
    def in_use(self) -> Iterator[None]:
        """Nobody prunes the folder meanwhile."""
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        with locked(self.folder, fcntl.LOCK_SH):
            os.utime(self.folder)
            for tool in self._ours & self._theirs.keys():
                self._link_settings(tool)
            yield

    def variables(self) -> dict[str, str]:
        """The user's own stores are named by their real paths, which a build cache's keys depend on."""
        theirs = {tool.variable: str(place) for tool, place in self._theirs.items() if tool not in self._is_set}
        found = theirs | {tool.variable: str(self.folder / tool.variable) for tool in self._ours}
        if _GRADLE in self._ours & self._theirs.keys() and os.path.isdir(self._theirs[_GRADLE] / "caches"):
            found["GRADLE_RO_DEP_CACHE"] = str(self._theirs[_GRADLE] / "caches")
        if "npm_config_cache" in found:  # npm reads its name in either case
            found["NPM_CONFIG_CACHE"] = found["npm_config_cache"]
        found.pop(_MAVEN.variable, None)
        return found

    def java_properties(self) -> dict[str, str]:
        return {_MAVEN.variable: str(self.folder / _MAVEN.variable)} if _MAVEN in self._ours else {}

    def replace_store(self, denied: Path) -> Path | None:
        """Goes over to ours for the user's store that holds `denied`, and returns that store."""
        stores = {tool: place for tool, place in self._theirs.items() if tool.is_store and tool not in self._opened}
        replaced = {tool: place for tool, place in stores.items() if denied.is_relative_to(place)}
        self._ours = self._ours | replaced.keys()
        return min(replaced.values(), default=None)

    def _link_settings(self, tool: Folder) -> None:
        for source in filter(os.path.exists, (self._theirs[tool] / name for name in tool.settings)):
            link = self.folder / tool.variable / source.name
            with suppress(FileExistsError):
                link.parent.mkdir(exist_ok=True)
                link.symlink_to(source)


def _users_own(tool: Folder, env: Mapping[str, str], home: Path) -> Path | None:
    if env.get(tool.variable):
        return Path(env[tool.variable].partition(os.pathsep)[0])
    for file in tool.chosen_in:
        with suppress(OSError):
            text = re.sub(r"(?s)<!--.*?-->", "", os.fsdecode((home / file).read_bytes()))
            if chosen := re.search(tool.pattern, text):
                return Path(chosen[1])
    places = (_at_home(place, env, home) for place in tool.places)
    return next((place for place in places if os.path.isdir(place)), None)


def _at_home(place: str, env: Mapping[str, str], home: Path) -> Path:
    for usual, variable in ((".cache/", "XDG_CACHE_HOME"), (".local/share/", "XDG_DATA_HOME")):
        if place.startswith(usual) and os.path.isabs(env.get(variable, "")):
            return Path(env[variable], place.removeprefix(usual))
    return home / place


def cache_folder(state: Path, repository: Path, scratch: Path) -> Path:
    try:
        state.mkdir(mode=0o700, parents=True, exist_ok=True)
        (state / _BUILD_CACHES).mkdir(exist_ok=True)
        tempfile.TemporaryFile(dir=state / _BUILD_CACHES).close()
    except OSError:  # as inside an agent's own sandbox, where the caches then last for one verification
        return scratch / _BUILD_CACHES
    _prune_daily(state)
    return state / _BUILD_CACHES / digest(str(repository))[:16]


def _prune_daily(state: Path) -> None:
    """Measuring the caches takes a while, so it is not done for every verification."""
    stamp = state / _BUILD_CACHES / "pruned"
    with suppress(OSError):
        if not stamp.exists() or stamp.stat().st_mtime < time.time() - _DAY:
            stamp.touch()
            prune_build_caches(state, MOST_BYTES)


def prune_build_caches(state: Path, most_bytes: int) -> None:
    """Removes the repositories' folders that were used longest ago, but none that is in use."""
    total = 0
    for folder in sorted((state / _BUILD_CACHES).glob("*/"), key=os.path.getmtime, reverse=True):
        with suppress(OSError):
            if total < most_bytes:
                total += sum(entry.stat(follow_symlinks=False).st_size for _, entry in walk(folder))
            if total >= most_bytes:
                with locked(folder, fcntl.LOCK_EX | fcntl.LOCK_NB):
                    remove(folder)
