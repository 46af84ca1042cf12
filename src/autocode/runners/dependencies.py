"""Which files declare a project's dependencies, and the commands that install and build it."""

import posixpath
from fnmatch import fnmatchcase

from autocode.runners import table
from autocode.runners.ecosystem import Files
from autocode.runners.manifests import is_sample


def is_manifest(path: str) -> bool:
    """Whether a file is a dependency manifest or a lock file."""
    names = (posixpath.basename(path), "/".join(path.split("/")[-2:]))
    patterns = (pattern for each in table.CLASSIFIERS for pattern in each.MANIFESTS)
    return not is_sample(path) and any(fnmatchcase(name, pattern) for pattern in patterns for name in names)


def install_commands(files: Files) -> list[str]:
    """Go, Cargo, Maven and Gradle have none: each run fetches what its own tree declares."""
    return [command for each in table.BUILDERS for command in each.install_commands(files)]


def build_commands(files: Files) -> list[str]:
    return [command for each in table.BUILDERS for command in each.build_commands(files)]
