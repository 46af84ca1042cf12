"""A private home folder: the user's own as it is read, with all writes thrown away.

Small entries are copies. The rest are links, which the sandbox keeps read-only, so toolchains and data are still found.
"""

import os
import re
from collections.abc import Collection, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Literal

from autocode.checkout.scratch import remove
from autocode.execution.sandbox import copies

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

_Form = Literal["link", "copy", "whole copy"]  # the last also has the files that only their owner may read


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
        logins = {entry for prefix, entry in _OTHER_LOGINS.items() if any(n.startswith(prefix) for n in withheld)}
        self._entries = {name: path for name, path in self._listed().items() if name not in logins and path != state}
        writable = {name for name, path in self._entries.items() if any(map(path.resolve().is_relative_to, opened))}
        self._copiable = {name for name in self._entries.keys() - writable if self._may_copy(name)}
        small = copies.smallest(self._entries[name] for name in self._copiable)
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
        if copies.measure(self._entries[name], copies.LARGE):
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
            copies.copy(self._entries[name], home / name, link_private_files=form == "copy" and self._is_confined)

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
