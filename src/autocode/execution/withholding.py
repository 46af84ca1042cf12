"""Decides which variables commands inherit, such that withholding one never sends tests somewhere else.

A program that misses its variable falls back on another value: one in a `.env` file, a default in the code, or another
variable. That may name the real database where the user's shell named the test one.
"""

import re
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from autocode.execution import env_files
from autocode.git.ignored import is_env_file
from autocode.git.store import Store
from autocode.process import environment
from autocode.process.connection_strings import passwords_in
from autocode.process.credentials import stand_in

_WITHHELD = "withheld"
_NAMES_A_PLACE = re.compile(r"(^|_)(DSN|UR[LI]|HOST|ENDPOINT)$", re.IGNORECASE)
# A tool reads these by itself, and without them goes straight to the internet or to a public registry.
_READ_BY_TOOLS = re.compile(r"PROXY|INDEX|REGISTRY", re.IGNORECASE)


class Variables(NamedTuple):
    given: dict[str, str]  # what commands get
    withheld: Mapping[str, str]  # with their real values
    replaced: frozenset[str]  # the withheld addresses that commands get without their secrets


def inherited_variables(store: Store, tree: str, pass_env: Iterable[str], carried: Iterable[str]) -> Variables:
    """A name that a carried `.env` file sets is not withheld, so the shell's value wins as it does by hand."""
    passed = set(pass_env)
    for path in filter(is_env_file, carried):
        file = store.workspace.root / path
        if file.is_file():
            passed.update(name for name, _ in env_files.pairs(file))
    withheld = environment.withheld(passed)
    addresses = _harmless_addresses(store, tree, withheld)
    return Variables(environment.for_checks(passed) | addresses, withheld, frozenset(addresses))


def _harmless_addresses(store: Store, tree: str, withheld: Mapping[str, str]) -> dict[str, str]:
    """For each withheld address that the project may read, a value that leads to the same host and opens nothing."""
    addresses = {name: address for name, value in withheld.items() if (address := without_secrets(name, value))}
    endings = {name: _last_two_words(name) for name in addresses}
    pattern = "|".join(f"{ending}|{ending.lower()}" for ending in endings.values() if ending)
    named = {word.upper() for word in store.grep(tree, pattern)} if pattern else set()
    return {
        name: address for name, address in addresses.items() if endings[name] in named or _READ_BY_TOOLS.search(name)
    }


def _last_two_words(name: str) -> str:
    """A settings library may add a prefix to the name in the code, and put it in capitals."""
    return "_".join(re.findall(r"[^\W_]+", name)[-2:]).upper()


def without_secrets(name: str, value: str) -> str | None:
    """None for a plain key or token, which names no place."""
    if passwords := passwords_in(name, value):
        spelled = "|".join(map(re.escape, sorted(passwords, key=len, reverse=True)))
        replaced = re.sub(rf"""(?<=[:=\s"'{{])({spelled})(?=[@;&\s"'}}]|$)|(?<=/)({spelled})(?=@)""", _WITHHELD, value)
        return replaced if set(passwords_in(name, replaced)) <= {_WITHHELD} else stand_in(value)
    if origin := re.match(r"[\w+.-]+://[\w.:\[\]-]+(?=/|$)", value):
        return f"{origin[0]}/{_WITHHELD}"  # a webhook's secret is its path
    return f"{_WITHHELD}.invalid" if value and _NAMES_A_PLACE.search(name) else None
