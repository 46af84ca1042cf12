"""The secrets in `.env` files."""

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from autocode.checkout.carried import is_env_file
from autocode.checkout.store import Store
from autocode.inputs.files import decode_user_file
from autocode.process.credentials import is_credential, stand_in

_ASSIGNMENT = re.compile(
    r"""^[ \t]*(?:export[ \t]+)?([\w.-]+)[ \t]*=[ \t]*"""
    r"""(?:"((?:\\.|[^"\\])*)"|'([^']*)'|(.*?))(?:[ \t]+\#.*|[ \t]*)$""",
    re.MULTILINE,
)


def find(root: Path) -> Iterator[Path]:
    """The `.env` files under `root`, whether Git ignores them or not."""
    for folder, folders, names in os.walk(root):
        folders[:] = [name for name in folders if name not in (".git", ".autocode", ".venv", "node_modules")]
        yield from (Path(folder, name) for name in names if is_env_file(name) and Path(folder, name).is_file())


def pairs(file: Path) -> list[tuple[str, str]]:
    """The names and values that `file` assigns, in order."""
    return [_pair(match) for match in _ASSIGNMENT.finditer(_text(file))]


def secrets(store: Store, base: str, carried: Iterable[str]) -> list[tuple[str, str]]:
    """Every value in the carried ones, but for a plain setting that the repository spells out too, such as a host."""
    files = (store.workspace.root / path for path in carried if is_env_file(path))
    found = [pair for file in files for pair in pairs(file)]
    plain = [value for name, value in found if re.fullmatch(r"[\w.:/-]{6,}", value) and not is_credential(name, value)]
    public = store.grep(base, "|".join(value.replace(".", "[.]") for value in plain)) if plain else set()
    kept = [(name, value) for name, value in found if value not in public]
    return kept + [(name, value.replace("\\n", "\n")) for name, value in kept if "\\n" in value]


def with_stand_ins(file: Path) -> str:
    """Keeps only what is plainly a setting: a short value, under a name that no credential has."""

    def replaced(match: re.Match[str]) -> str:
        name, value = _pair(match)
        return f"{name}={stand_in(value) if is_credential(name, value) or len(value) >= 20 else value}"

    return "".join(f"{replaced(match)}\n" for match in _ASSIGNMENT.finditer(_text(file)))


def _text(file: Path) -> str:
    return decode_user_file(file.read_bytes(), str(file), errors="replace")


def _pair(match: re.Match[str]) -> tuple[str, str]:
    return match[1], match[2] or match[3] or match[4] or ""
