"""Build caches and package stores of our own, so that tools stay quick and a change cannot poison the user's.

Each repository has one folder of them. A build cache is always ours. A store of downloads is the user's own, read-only,
until a tool needs to add to it: that takes the network anyway, so ours can then be filled from there.
"""

import os
import re
import tempfile
import time
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from autocode.execution.cache import Cache, build_cache
from autocode.model.digest import digest

_DAY = 24 * 3600
_GO_SETTINGS = (".config/go/env", "Library/Application Support/go/env")


@dataclass(frozen=True)
class _Tool:
    """A tool's folder, and the variable that moves it."""

    variable: str
    places: tuple[str, ...] = ()  # where the user has it, in their home, unless they chose another place
    is_store: bool = False
    settings: tuple[str, ...] = ()  # entries of the user's folder that ours needs too
    chosen_in: tuple[str, ...] = ()  # files in the home that may name another place
    pattern: str = ""  # finds that place in them


# Gradle takes locks all over its folder, and finds the user's running daemons there.
_GRADLE = _Tool("GRADLE_USER_HOME", (".gradle",), settings=("gradle.properties", "init.gradle", "init.d"))
_MAVEN = _Tool(
    "maven.repo.local",  # a property of Java's, since no variable moves it
    (".m2/repository",),
    is_store=True,
    chosen_in=(".m2/settings.xml",),
    pattern=r"<localRepository>\s*(/[^<]*?)\s*<",
)
_PNPM = _Tool("PNPM_HOME", (".local/share/pnpm", "Library/pnpm"), is_store=True)
_TOOLS = (
    _Tool("GOCACHE", (".cache/go-build", "Library/Caches/go-build")),
    _Tool("GOLANGCI_LINT_CACHE", (".cache/golangci-lint", "Library/Caches/golangci-lint")),
    _Tool("RUBOCOP_CACHE_ROOT"),
    _Tool("UV_CACHE_DIR", (".cache/uv",)),
    _Tool("PIP_CACHE_DIR", (".cache/pip", "Library/Caches/pip")),
    _Tool("npm_config_cache", (".npm",)),
    _Tool("CCACHE_DIR", (".cache/ccache", ".ccache", "Library/Caches/ccache")),
    _Tool("SCCACHE_DIR", (".cache/sccache", "Library/Caches/Mozilla.sccache")),
    _Tool("COMPOSER_CACHE_DIR", (".cache/composer", "Library/Caches/composer")),
    _GRADLE,
    _Tool("GOPATH", ("go",), is_store=True, chosen_in=_GO_SETTINGS, pattern=r"(?m)^GOPATH=(.+)"),
    _Tool("GOMODCACHE", (), is_store=True, chosen_in=_GO_SETTINGS, pattern=r"(?m)^GOMODCACHE=(.+)"),
    _Tool("CARGO_HOME", (".cargo",), is_store=True, settings=("bin", "config", "config.toml", "credentials.toml")),
    _MAVEN,
    _PNPM,
    _Tool("COREPACK_HOME", (".cache/node/corepack",), is_store=True),
    _Tool("UV_PYTHON_INSTALL_DIR", (".local/share/uv/python",), is_store=True),
    _Tool("PLAYWRIGHT_BROWSERS_PATH", (".cache/ms-playwright", "Library/Caches/ms-playwright"), is_store=True),
)


class ToolCaches:
    """Decides, for each tool, whether commands get our folder or the user's."""

    def __init__(self, cache: Cache, name: str, env: Mapping[str, str], home: Path, opened: Collection[Path]) -> None:
        """Ours lie in the entry `name` of `cache`. What lies in an `opened` path is used as it is, being writable."""
        self._cache = cache
        self.folder = cache.folder / name
        self._theirs = {tool: place for tool in _TOOLS if (place := _users_own(tool, env, home))}
        self._opened = {tool for tool, place in self._theirs.items() if any(map(place.is_relative_to, opened))}
        self._ours = {tool for tool in _TOOLS if not tool.is_store or (tool.places and tool not in self._theirs)}
        self._ours -= self._opened
        self._is_set = {tool for tool in _TOOLS if env.get(tool.variable)}

    @contextmanager
    def in_use(self) -> Iterator[None]:
        """Nobody prunes the folder meanwhile."""
        with self._cache.in_use(self.folder.name):
            for tool in self._ours & self._theirs.keys():
                self._link_settings(tool)
            yield

    def variables(self) -> dict[str, str]:
        """The user's own stores are named by their real paths, which a build cache's keys depend on."""
        env = {tool.variable: str(place) for tool, place in self._theirs.items() if tool not in self._is_set}
        env |= {tool.variable: str(self.folder / tool.variable) for tool in self._ours}
        if _GRADLE in self._ours & self._theirs.keys() and os.path.isdir(self._theirs[_GRADLE] / "caches"):
            env["GRADLE_RO_DEP_CACHE"] = str(self._theirs[_GRADLE] / "caches")
        if "npm_config_cache" in env:  # npm reads its name in either case
            env["NPM_CONFIG_CACHE"] = env["npm_config_cache"]
        env.pop(_MAVEN.variable, None)
        return env

    def java_properties(self) -> dict[str, str]:
        return {_MAVEN.variable: str(self.folder / _MAVEN.variable)} if _MAVEN in self._ours else {}

    def begin_pnpm_store(self) -> bool:
        """True when commands get ours, and no earlier verification has had it."""
        if _PNPM not in self._ours:
            return False
        with self.in_use(), suppress(FileExistsError):
            (self.folder / _PNPM.variable).mkdir()
            return True
        return False

    def replace_store(self, denied: Path) -> Path | None:
        """Goes over to ours for the user's store that holds `denied`, and returns that store."""
        stores = {tool: place for tool, place in self._theirs.items() if tool.is_store and tool not in self._opened}
        replaced = {tool: place for tool, place in stores.items() if denied.is_relative_to(place)}
        self._ours = self._ours | replaced.keys()
        return min(replaced.values(), default=None)

    def _link_settings(self, tool: _Tool) -> None:
        for source in filter(os.path.exists, (self._theirs[tool] / name for name in tool.settings)):
            link = self.folder / tool.variable / source.name
            with suppress(FileExistsError):
                link.parent.mkdir(exist_ok=True)
                link.symlink_to(source)


def _users_own(tool: _Tool, env: Mapping[str, str], home: Path) -> Path | None:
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


def repository_cache(state: Path, repository: Path, scratch: Path) -> tuple[Cache, str]:
    """The cache that holds the repository's folder, and that folder's name."""
    cache, name = build_cache(state), digest(str(repository))[:16]
    try:
        state.mkdir(mode=0o700, parents=True, exist_ok=True)
        cache.folder.mkdir(exist_ok=True)
        tempfile.TemporaryFile(dir=cache.folder).close()
    except OSError:  # as inside an agent's own sandbox, where the caches then last for one verification
        return build_cache(scratch), name
    _prune_daily(cache)
    return cache, name


def _prune_daily(cache: Cache) -> None:
    """Measuring the caches takes a while, so it is not done for every verification."""
    stamp = cache.folder / "pruned"
    with suppress(OSError):
        if not stamp.exists() or stamp.stat().st_mtime < time.time() - _DAY:
            stamp.touch()
            cache.prune()
