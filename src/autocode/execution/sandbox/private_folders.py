"""What a command finds in place of the user's home folder and `/tmp`: their contents, with all writes thrown away.

Small entries are copies, since a test that has been run by hand has often left a file there, which it will overwrite or
remove in our run too. The rest are links or mounts that the sandbox keeps read-only, so toolchains and data are found.
"""

import os
import re
import shutil
import stat
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Literal, NamedTuple

from autocode.execution.scratch import remove

# Each program has an entry of its own in these folders, so a command can add one beside the others.
_CACHE_FOLDERS = (".cache", "Library/Caches")
_SHARED_FOLDERS = (*_CACHE_FOLDERS, ".config", ".local/share", ".local/state", ".m2", "Library/Application Support")
_XDG = ("XDG_CONFIG_HOME", "XDG_CACHE_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME")
_NOT_LOOKED_INTO = re.compile(r"Desktop|Documents|Downloads|Movies|Music|Pictures|Library/[^/]+")  # macOS would ask
# With no sandbox, a command could write through a link. Only what is on the PATH, and these, are linked then.
_TOOLCHAINS = re.compile(
    r"\.(asdf|bun|bundle|cargo|conda|deno|dotnet|fnm|gem|jenv|nodenv|nuget|nvm|pyenv|rbenv|rustup|rvm|sdkman|volta|yarn)"
    r"|go|sdk|\.m2/.*|\.local/(bin|lib|pipx)|Library/(Python|pnpm)"
    r"|.*/(fnm|gem|hatch|mise|pdm|pipx|pnpm|pypoetry|uv|virtualenvs|node|ms-playwright|puppeteer|Cypress)"
)
# A client whose variable is withheld would log in with these instead, and so reach another account.
_OTHER_LOGINS = {"AWS_": ".aws", "AZURE_": ".azure", "GOOGLE_APPLICATION_": ".config/gcloud", "GH_": ".config/gh"}

# Programs write to these whatever TMPDIR says. The last is where the compilers of macOS do.
_TEMP_FOLDERS = ("/tmp", "/var/tmp", "/private/var/folders")
_MOST_MOUNTS = 40  # each costs every command some time, and a temp folder can hold thousands of leftovers

_Form = Literal["link", "copy", "whole copy"]  # the last also has the files that only their owner may read


class _Size(NamedTuple):
    entries: int
    bytes: int

    def fits(self, limit: "_Size") -> bool:
        return self.entries <= limit.entries and self.bytes <= limit.bytes


_SMALL = _Size(50, 1 << 20)  # one file or folder that is copied in advance
_ALL_SMALL = _Size(400, 8 << 20)  # all of those together
_LARGE = _Size(20_000, 256 << 20)  # one that is copied because a command was denied a write to it


class Homes:
    """Makes private homes. The user's home is looked through once, however many are made."""

    def __init__(
        self,
        env: Mapping[str, str],
        is_confined: bool,
        never_copied: Collection[Path],
        state: Path,
        opened: Collection[Path],
        withheld: Collection[str],
    ) -> None:
        """`opened` has the paths that commands may really change, and `withheld` the names of variables."""
        self.real = Path(env.get("HOME") or "/nonexistent").resolve()
        self._is_confined = is_confined
        self._is_opened = any(map(self.real.is_relative_to, opened))
        self._never_copied = never_copied
        self._made: list[Path] = []
        self._xdg = {name: self._name_for(name, env[name]) for name in _XDG if os.path.isabs(env.get(name, ""))}
        self._folders = {} if self._is_opened else self._shared_folders(env, opened)
        logins = {entry for prefix, entry in _OTHER_LOGINS.items() for name in withheld if name.startswith(prefix)}
        self._entries = {name: path for name, path in self._listed().items() if name not in logins and path != state}
        writable = {name for name, path in self._entries.items() if any(map(path.resolve().is_relative_to, opened))}
        self._copiable = {name for name in self._entries.keys() - writable if self._may_copy(name)}
        small = _smallest(self._entries[name] for name in self._copiable)
        programs = [Path(folder) for folder in env.get("PATH", "").split(os.pathsep)]
        self._forms: dict[str, _Form] = {}
        for name, path in self._entries.items():
            if path in small:
                self._forms[name] = "copy"
            elif is_confined or name in writable or _is_toolchain(name, path, programs):
                self._forms[name] = "link"

    def make(self, home: Path) -> None:
        for name in (".", *self._folders):
            (home / name).mkdir(parents=True, exist_ok=True)
        for name in self._forms:
            self._place(name, home)
        self._made.append(home)

    def variables(self, home: Path) -> dict[str, str]:
        if self._is_opened:
            return {"HOME": str(self.real)}
        return {"HOME": str(home)} | {variable: str(home / name) for variable, name in self._xdg.items()}

    def original(self, path: Path) -> Path:
        """The user's own path for one in a private home. Any other is returned as it is."""
        for home in self._made if self._folders else ():
            if path.is_relative_to(home):
                name = path.relative_to(home)
                folder = next(place for place in (name, *name.parents) if place.as_posix() in self._folders)
                return self._folders[folder.as_posix()] / name.relative_to(folder)
        return path

    def lacks(self, path: Path) -> Path | None:
        """The user's entry that would have held `path`, if private homes are without it."""
        original = self.original(path)
        name = self._holder(original) if original != path and os.path.exists(original) else None
        return self._entries[name] if name and name not in self._forms else None

    def make_writable(self, path: Path) -> Path | None:
        """Copies the entry that holds the user's `path`, or leaves out a cache that is too large. Returns the entry."""
        name = self._holder(path)
        if name is None or name not in self._copiable:
            return None
        if _measure(self._entries[name], _LARGE):
            self._forms[name] = "whole copy"
        elif Path(name).parent.as_posix() in (*_CACHE_FOLDERS, self._xdg.get("XDG_CACHE_HOME")):
            self._forms.pop(name, None)
        else:
            return None
        for home in self._made:
            remove(home / name)
            self._place(name, home)
        return self._entries[name]

    def _place(self, name: str, home: Path) -> None:
        form = self._forms.get(name)
        if form == "link":
            (home / name).symlink_to(self._entries[name])
        elif form:
            _copy(self._entries[name], home / name, link_private_files=form == "copy" and self._is_confined)

    def _holder(self, path: Path) -> str | None:
        return next((name for name, entry in self._entries.items() if path.is_relative_to(entry)), None)

    def _name_for(self, variable: str, folder: str) -> str:
        path = Path(folder).resolve()
        return path.relative_to(self.real).as_posix() if self.real in path.parents else f".xdg/{variable}"

    def _shared_folders(self, env: Mapping[str, str], opened: Collection[Path]) -> dict[str, Path]:
        """The folders that are made anew, by their names in a private home, each with the user's own."""
        inner = [Path(name) for name in _SHARED_FOLDERS if os.path.isdir(self.real / name)]
        inner += [Path(name) for name in self._xdg.values()]
        inner += [path.relative_to(self.real).parent for path in opened if self.real in path.parents]
        names = {place.as_posix() for name in (Path(), *inner) for place in (name, *name.parents)}
        folders = {name: self.real / name for name in names}
        folders |= {name: Path(env[variable]).resolve() for variable, name in self._xdg.items()}
        return {name: path for name, path in folders.items() if not any(map(path.is_relative_to, opened))}

    def _listed(self) -> dict[str, Path]:
        entries: dict[str, Path] = {}
        for name, folder in self._folders.items():
            with suppress(OSError):
                entries |= {Path(name, child).as_posix(): folder / child for child in os.listdir(folder)}
        return {name: path for name, path in entries.items() if name not in self._folders}

    def _may_copy(self, name: str) -> bool:
        path = self._entries[name].resolve()
        return not _NOT_LOOKED_INTO.fullmatch(name) and not any(own.is_relative_to(path) for own in self._never_copied)


def _is_toolchain(name: str, path: Path, programs: Collection[Path]) -> bool:
    is_on_the_path = any(folder.is_relative_to(path) for folder in programs)
    return bool(_TOOLCHAINS.fullmatch(name)) or is_on_the_path


def temp_folders() -> list[Path]:
    return list(dict.fromkeys(Path(name).resolve() for name in _TEMP_FOLDERS if os.path.isdir(name)))


class PrivateTemp:
    """A folder of our own, mounted in the place of the real one.

    Small entries are copies. Those that are needed, and the newest of the rest, are mounted read-only.
    """

    def __init__(self, real: Path, needed: Collection[Path]) -> None:
        self._real = real
        self._name = "-".join(real.parts[1:])
        entries = []
        with suppress(OSError):
            entries = [real / name for name in os.listdir(real)]
        self._links = {path: os.readlink(path) for path in entries if path.is_symlink()}
        places = {place for path in (*needed, *_sockets()) for place in (path, *path.parents)}
        others = [path for path in entries if path not in places and path not in self._links]
        self._copied = _smallest(others)
        newest = _newest_first(path for path in others if path not in self._copied)[:_MOST_MOUNTS]
        self._mounted = [path for path in entries if path in places and path not in self._links] + newest

    def make(self, parent: Path) -> None:
        folder = parent / self._name
        folder.mkdir()
        folder.chmod(0o1777)
        for path, target in self._links.items():
            (folder / path.name).symlink_to(target)
        for path in self._copied:
            _copy(path, folder / path.name)

    def mounts(self, parent: Path) -> Sequence[str]:
        arguments = ["--bind", str(parent / self._name), str(self._real)]
        for path in self._mounted:
            arguments += ["--ro-bind-try", str(path), str(path)]
        return arguments


class SharedTemp:
    """The real folder, where we cannot mount. If the user's project or home lies in it, it opens only when it must."""

    def __init__(self, real: Path, users: Collection[Path], opened: Collection[Path]) -> None:
        self.real = real
        self._holds_the_user = any(path.is_relative_to(real) for path in users)
        self.is_open = not self._holds_the_user or real in opened

    @property
    def exposes_the_user(self) -> bool:
        return self.is_open and self._holds_the_user

    def open_for(self, denied: Path) -> bool:
        """Opens it if a command wanted an entry of its own there, and not if it wanted somebody's folder."""
        if denied == self.real or (denied.parent == self.real and not os.path.isdir(denied)):
            self.is_open = True
            return True
        return False


def _sockets() -> list[Path]:
    """Where local servers listen, as PostgreSQL and X do in `/tmp`."""
    with suppress(OSError):
        rows = os.fsdecode(Path("/proc/net/unix").read_bytes()).splitlines()
        return [Path(path) for path in {row.split(maxsplit=7)[-1] for row in rows} if path.startswith("/")]
    return []


def _newest_first(paths: Iterable[Path]) -> list[Path]:
    times = {}
    for path in paths:
        with suppress(OSError):  # it has gone, or is a link that leads nowhere
            times[path] = path.stat().st_mtime
    return sorted(times, key=times.__getitem__, reverse=True)


def _smallest(paths: Iterable[Path]) -> set[Path]:
    """The small ones that fit the limit together. What a test left is likely to be recent, so those come first."""
    chosen, total = set(), _Size(0, 0)
    for path in _newest_first(paths):
        size = _measure(path, _SMALL)
        if size is None:
            continue
        together = _Size(total.entries + size.entries, total.bytes + size.bytes)
        if together.fits(_ALL_SMALL):
            chosen.add(path)
            total = together
    return chosen


def _measure(top: Path, limit: _Size) -> _Size | None:
    """None when it is over the limit, or when a copy could not stand in for it: it holds a socket or is not ours."""
    waiting, size = [str(top.resolve())], 0
    try:
        for path in waiting:
            status = os.lstat(path)
            if stat.S_ISDIR(status.st_mode):
                waiting += [f"{path}/{name}" for name in os.listdir(path)]
            elif stat.S_ISREG(status.st_mode):
                size += status.st_size
            elif not stat.S_ISLNK(status.st_mode):
                return None
            if status.st_uid != os.getuid() or not _Size(len(waiting), size).fits(limit):
                return None
    except OSError:
        return None
    return _Size(len(waiting), size)


def _copy(source: Path, target: Path, link_private_files: bool = False) -> None:
    """With `link_private_files`, a file that only its owner may read is linked, so that no key is spread around."""

    def place(old: str | Path, new: str | Path) -> None:
        if link_private_files and not os.stat(old).st_mode & (stat.S_IRGRP | stat.S_IROTH):
            os.symlink(old, new)
        else:
            shutil.copy2(old, new)

    with suppress(FileNotFoundError, PermissionError):  # other programs are at work in these folders
        if source.is_dir():
            with suppress(shutil.Error):
                shutil.copytree(source, target, symlinks=True, copy_function=place)
        else:
            place(source, target)
