"""Which commands install and build a project, and what an install starts from and depends on."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from autocode.dependencies.find import DependencyDir
from autocode.dependencies.fingerprint import DependencyFingerprints, tool_stamps
from autocode.dependencies.manifests import is_manifest, is_read_by_installers
from autocode.git.store import Store
from autocode.model.digest import digest
from autocode.runners import table
from autocode.runners.ecosystem import Files

# Installers must put a Python environment in the checkout, and leave the system's own alone.
INSTALL_INTO_THE_CHECKOUT = {
    "PIP_REQUIRE_VIRTUALENV": "1",
    "POETRY_VIRTUALENVS_IN_PROJECT": "1",
    "PIPENV_VENV_IN_PROJECT": "1",
}
_INSTALLER_OPTION = re.compile(r"(npm_config|pip|uv|poetry|yarn|bundle|composer)_|NODE_ENV$", re.IGNORECASE)
_PYTHON_FILES = (".py", "requirements.txt", "pyproject.toml")


def install_commands(files: Files) -> list[str]:
    """Go, Cargo, Maven and Gradle have none: each run fetches what its own tree declares."""
    return [command for ecosystem in table.BUILDERS for command in ecosystem.install_commands(files)]


def build_commands(files: Files) -> list[str]:
    return [command for ecosystem in table.BUILDERS for command in ecosystem.build_commands(files)]


@dataclass(frozen=True)
class InstallCommand:
    """The user's `--install-command`, with all that decides its result apart from the tree."""

    text: str
    store: Store
    users_dirs: Sequence[DependencyDir]
    neighbours: Sequence[Path]
    fingerprints: DependencyFingerprints
    env: Mapping[str, str]

    def starting_dirs(self, tree: str) -> tuple[DependencyDir, ...]:
        """A Python installer adds to the environment that it finds, so it gets a copy. Others start from nothing."""
        if not any(path.endswith(_PYTHON_FILES) for path in self.store.entries(tree)):
            return ()
        return tuple(dependency for dependency in self.users_dirs if dependency.site_packages)

    def key(self, tree: str) -> str:
        """Trees that have the same key share one install."""
        manifests = {path: entry for path, entry in self.store.entries(tree).items() if is_read_by_installers(path)}
        folders = [dependency.path for dependency in self.starting_dirs(tree)] + list(self.neighbours)
        fingerprints = [self.fingerprints.at_start.get(str(folder)) for folder in folders]
        options = {name: value for name, value in self.env.items() if _INSTALLER_OPTION.match(name)}
        root = str(self.store.workspace.root)
        return digest([self.text, root, manifests, fingerprints, options, tool_stamps(self.env)])[:32]

    def completed(self, installed: Sequence[DependencyDir], tree: str) -> tuple[DependencyDir, ...]:
        """`installed`, and the user's own folders wherever it has left a gap."""
        root = self.store.workspace.root
        manifests = Counter((root / path).parent for path in self.store.entries(tree) if is_manifest(path))

        def replaces(new: DependencyDir, own: DependencyDir) -> bool:
            """A Node workspace's install also covers its members, which have no lock file of their own."""
            has_lock_file = manifests[own.path.parent] >= 2
            is_member = own.path.is_relative_to(new.path.parent) and not has_lock_file
            return own.path == new.path or (own.path.name == new.path.name == "node_modules" and is_member)

        kept = [own for own in self.users_dirs if not any(replaces(new, own) for new in installed)]
        managed_for = {own.path: own.managed_for for own in self.users_dirs}
        return (*kept, *(replace(new, managed_for=managed_for.get(new.path)) for new in installed))
