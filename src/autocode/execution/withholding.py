"""Keeps a withheld variable from sending tests somewhere else.

A program that misses its variable falls back on another value: one in a `.env` file, a default in the code, or another
variable. That may name the real database where the user's shell named the test one.
"""

import re
from collections.abc import Iterable, Mapping
from pathlib import Path

from autocode.checkout.carried import is_env_file
from autocode.checkout.store import Store
from autocode.execution import env_files
from autocode.process.connection_strings import passwords_in
from autocode.process.credentials import stand_in

_WITHHELD = "withheld"
_NAMES_A_PLACE = re.compile(r"(^|_)(DSN|UR[LI]|HOST|ENDPOINT)$", re.IGNORECASE)
# A tool reads these by itself, and without them goes straight to the internet or to a public registry.
_READ_BY_TOOLS = re.compile(r"PROXY|INDEX|REGISTRY", re.IGNORECASE)


def set_by_env_files(root: Path, carried: Iterable[str]) -> set[str]:
    """The names that commands must get from the shell, whose value wins over the file's as it does by hand."""
    files = (root / path for path in carried if is_env_file(path))
    return {name for file in files if file.is_file() for name, _ in env_files.pairs(file)}


def addresses_without_secrets(store: Store, tree: str, withheld: Mapping[str, str]) -> dict[str, str]:
    """For each withheld address that the project may read, a value that leads to the same host and opens nothing."""
    addresses = {name: address for name, value in withheld.items() if (address := without_secrets(name, value))}
    # A settings library may add a prefix to the name in the code, and put it in capitals.
    endings = {name: "_".join(re.findall(r"[^\W_]+", name)[-2:]).upper() for name in addresses}
    spellings = "|".join(word for ending in endings.values() if ending for word in (ending, ending.lower()))
    named = {word.upper() for word in store.grep(tree, spellings)} if spellings else set()
    return {
        name: address for name, address in addresses.items() if endings[name] in named or _READ_BY_TOOLS.search(name)
    }


def without_secrets(name: str, value: str) -> str | None:
    """None for a plain key or token, which names no place."""
    if passwords := passwords_in(name, value):
        spelled = "|".join(map(re.escape, sorted(passwords, key=len, reverse=True)))
        replaced = re.sub(rf"""(?<=[:=\s"'{{])({spelled})(?=[@;&\s"'}}]|$)|(?<=/)({spelled})(?=@)""", _WITHHELD, value)
        return replaced if set(passwords_in(name, replaced)) <= {_WITHHELD} else stand_in(value)
    if origin := re.match(r"[\w+.-]+://[\w.:\[\]-]+(?=/|$)", value):
        return f"{origin[0]}/{_WITHHELD}"  # a webhook's secret is its path
    return f"{_WITHHELD}.invalid" if value and _NAMES_A_PLACE.search(name) else None
