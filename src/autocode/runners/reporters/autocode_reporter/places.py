"""Tells product code from test-side code and from everything else, by file name."""

from __future__ import annotations

import os
from io import FileIO
from os.path import realpath

PRODUCT, TEST, OTHER = "product", "test", "other"
INSTALLED = ("/site-packages/", "/dist-packages/")

ROOT = realpath(os.environ.get("AUTOCODE_ROOT", "/")) + "/"
_ENVIRONMENT = dict(os.environ)
_START = os.getcwd() if os.path.exists(".") else "/"
_lists: dict[str, frozenset[str]] = {}
_known: dict[str, str] = {}


def setting(name: str) -> str:
    return _ENVIRONMENT.get(name, "")


def listed(variable: str) -> frozenset[str]:
    """The NUL-separated names in the file that `variable` points to."""
    if variable not in _lists:
        try:
            with FileIO(setting(variable)) as file:
                _lists[variable] = frozenset(filter(None, os.fsdecode(file.readall()).split("\0")))
        except OSError:
            _lists[variable] = frozenset()
    return _lists[variable]


def only_tests() -> set[tuple[str, ...]]:
    """The classes and the name of each test that the run picks. With none, it runs whole files."""
    import json

    return set(map(tuple, json.loads(setting("AUTOCODE_ONLY_TESTS") or "[]")))


def relative(file: str) -> str:
    path = os.path.normpath(os.path.join(_START, file))
    if not path.startswith(ROOT):
        path = realpath(path)
    return path[len(ROOT) :] if path.startswith(ROOT) else path


def of(file: str) -> str:
    """PRODUCT, TEST or OTHER."""
    if file not in _known:
        _known[file] = _classify(file)
    return _known[file]


def _classify(file: str) -> str:
    if file.startswith("<"):
        return OTHER
    for marker in INSTALLED:
        if marker in file:  # tox, for one, installs a copy of the checkout
            return PRODUCT if file.rpartition(marker)[2].split("/")[0] in own_packages() else OTHER
    path = relative(file)
    if path.startswith("/") or _in_an_environment(path):
        return OTHER
    return TEST if path in listed("AUTOCODE_SIDES") else PRODUCT


def _in_an_environment(path: str) -> bool:
    return "/bin/" in path and os.path.exists(ROOT + path.rpartition("/bin/")[0] + "/pyvenv.cfg")


def changed_modules() -> dict[str, str]:
    """The changed product modules: the path under an import root, and the path in the checkout."""
    return dict(entry.split("\n", 1) for entry in listed("AUTOCODE_MODULES"))


def own_packages() -> frozenset[str]:
    if "packages" not in _lists:
        _lists["packages"] = frozenset(name.split("/")[0] for name in changed_modules())
    return _lists["packages"]
