"""Which files declare a project's dependencies, and the commands that install and build it."""

import re
from functools import cache

from autocode.runners import table
from autocode.runners.ecosystem import Files
from autocode.runners.manifests import is_sample


def is_manifest(path: str) -> bool:
    """Whether a file is a dependency manifest or a lock file."""
    return _manifest_pattern().search(path) is not None and not is_sample(path)


@cache
def _manifest_pattern() -> re.Pattern[str]:
    """One expression for all, since every path of a large repository is tried."""
    globs = (pattern for each in table.CLASSIFIERS for pattern in each.MANIFESTS)
    return re.compile("(?:^|/)(?:{})$".format("|".join(re.escape(glob).replace(r"\*", "[^/]*") for glob in globs)))


def install_commands(files: Files) -> list[str]:
    """Go, Cargo, Maven and Gradle have none: each run fetches what its own tree declares."""
    return [command for each in table.BUILDERS for command in each.install_commands(files)]


def build_commands(files: Files) -> list[str]:
    return [command for each in table.BUILDERS for command in each.build_commands(files)]
