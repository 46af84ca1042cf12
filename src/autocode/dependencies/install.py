"""The commands that install and build a project."""

from autocode.runners import table
from autocode.runners.ecosystem import Files


def install_commands(files: Files) -> list[str]:
    """Go, Cargo, Maven and Gradle have none: each run fetches what its own tree declares."""
    return [command for ecosystem in table.BUILDERS for command in ecosystem.install_commands(files)]


def build_commands(files: Files) -> list[str]:
    return [command for ecosystem in table.BUILDERS for command in ecosystem.build_commands(files)]
