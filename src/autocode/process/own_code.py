"""Tells one build of autocode from another by content, so that no result outlives a correction to our code."""

import hashlib
import os
from functools import cache
from pathlib import Path

from autocode.model.digest import digest

_PACKAGE = Path(__file__).parents[1]
_EXAMPLES = "conditions/examples/"  # only a wheel holds these, and no code reads them


@cache
def code_digest() -> str:
    """The same for a wheel and for an editable install of the same code."""
    return package_digest(_PACKAGE)


def package_digest(package: Path) -> str:
    files = {}
    for folder, subfolders, names in os.walk(package):
        subfolders[:] = filter(_is_shipped, subfolders)
        prefix = f"{folder}/".removeprefix(f"{package}/")
        for name in filter(_is_shipped, names if prefix != _EXAMPLES else ()):
            with open(f"{folder}/{name}", "rb") as file:
                files[prefix + name] = hashlib.sha256(file.read()).hexdigest()
    return digest(files)


def _is_shipped(name: str) -> bool:
    """Leaves out bytecode, and what editors and file managers put beside the source."""
    return not (name == "__pycache__" or name.startswith(".") or name.endswith((".pyc", "~")))
