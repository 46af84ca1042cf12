"""Finds what a checkout needs that Git does not hold.

That is its dependency folders, such as a Python environment or node_modules, and any code outside the project that it
reaches by a relative path, a link or an editable install.
"""

import os
import posixpath
import re
import shutil
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from autocode.dependencies.manifests import is_manifest, may_have_dependencies_beside
from autocode.git.store import LINK, Store, TreeEntry

_VENDORED = {"vendor": "autoload.php", "vendor/bundle": "ruby"}  # Composer's and Bundler's, and an entry that each has
_UPWARD_PATH = re.compile(r"""(?<![\w./-])(?:\./)?(?:\.\./)+[^\s"',;#()<>\[\]]+""")
_ABSOLUTE_PATH = re.compile(r"""^(/.*?)\s*$|['"](/[^'"]+)['"]""", re.MULTILINE)


@dataclass(frozen=True)
class DependencyDir:
    """A folder that checks may use and must not change."""

    path: Path  # where the user has it
    inside: str | None  # the same, relative to the repository's root, when it lies within
    source: Path | None = None  # where its files are, when we have installed them ourselves
    managed_for: str | None = None  # the project folder for which a tool such as Poetry keeps this environment

    @property
    def files(self) -> Path:
        return self.source or self.path

    @property
    def site_packages(self) -> list[Path]:
        """Relative to `path`; empty unless this is a Python environment."""
        sites = self.files.glob("lib/python*/site-packages")
        return [site.relative_to(self.files) for site in sites if not site.parent.is_symlink()]


def find_dependency_dirs(root: Path, paths: Collection[str], env: Mapping[str, str]) -> tuple[DependencyDir, ...]:
    """Those at the root, those beside the manifests among the tracked `paths`, and the active Python environment."""
    projects = {""} | {posixpath.dirname(path) for path in paths if may_have_dependencies_beside(path)}
    folders = [folder for project in sorted(projects) for folder in _dependency_folders(root / project)]
    active = active_environment(env)
    if active and active.resolve() not in [folder.resolve() for folder in folders]:
        folders.append(active.parent.resolve() / active.name)

    # A folder that holds tracked files, or the project itself, is source and no dependency.
    inside = {folder: folder.relative_to(root).as_posix() for folder in folders if folder.is_relative_to(root)}
    prefixes = tuple(f"{name}/" for name in inside.values())
    source = [root, *(root / path for path in paths if f"{path}/".startswith(prefixes))]
    untracked = [folder for folder in folders if not any(path.is_relative_to(folder) for path in source)]
    return tuple(DependencyDir(folder, inside.get(folder)) for folder in untracked)


def _dependency_folders(project: Path) -> list[Path]:
    if not project.is_dir() or project.resolve() != project:
        return []
    children = [child for child in sorted(project.iterdir()) if os.path.isdir(child)]
    folders = [child for child in children if child.name == "node_modules" or os.path.isfile(child / "pyvenv.cfg")]
    folders += [project / name for name, mark in _VENDORED.items() if os.path.exists(project / name / mark)]
    return folders + sorted(project.glob("build/__editable__.*"))  # where a strict editable install keeps its links


def python_on_path(env: Mapping[str, str]) -> str | None:
    return shutil.which("python", path=env.get("PATH")) or shutil.which("python3", path=env.get("PATH"))


def active_environment(env: Mapping[str, str]) -> Path | None:
    """The virtual or conda environment that `env` selects, as `env` spells it. Conda's base does not count."""
    python = python_on_path(env)
    around_python = python and os.path.dirname(os.path.dirname(os.path.abspath(python)))
    for prefix in (env.get("VIRTUAL_ENV"), around_python):
        if prefix and Path(prefix, "pyvenv.cfg").is_file():
            return Path(prefix)
    conda_prefix = env.get("CONDA_PREFIX", "")
    return Path(conda_prefix) if _is_conda_active(env) and os.path.isdir(conda_prefix) else None


def _is_conda_active(env: Mapping[str, str]) -> bool:
    return env.get("CONDA_DEFAULT_ENV", "base") != "base"


def has_active_environment(env: Mapping[str, str]) -> bool:
    return bool(env.get("VIRTUAL_ENV")) or _is_conda_active(env)


def project_environments(dependency_dirs: Sequence[DependencyDir]) -> dict[str, DependencyDir]:
    """Each project folder's own Python environment. The root is ""."""
    found = {dependency.managed_for: dependency for dependency in dependency_dirs if dependency.managed_for is not None}
    for name in ("env", "venv", ".venv"):  # the last one wins
        for dependency in dependency_dirs:
            if dependency.inside and posixpath.basename(dependency.inside) == name:
                found[posixpath.dirname(dependency.inside)] = dependency
    return found


def activated(
    env: Mapping[str, str], root: Path, dependency_dirs: Sequence[DependencyDir], folder: str = ""
) -> dict[str, str]:
    """`env` for a command in `folder`: the nearest project's Python environment is first on the PATH.

    The project's Node programs and its other environments come last. An environment that the user has activated stays
    in front, unless it is that of another folder, or we have installed this one's ourselves.
    """
    environments = project_environments(dependency_dirs)
    holders = [project for project in environments if Path(folder).is_relative_to(project)]
    own = environments[max(holders, key=len)] if holders else None
    others = [other.path for other in environments.values() if other != own]
    result = {**env, "PATH": env.get("PATH", os.defpath)}
    is_anothers_active = bool(folder) and Path(env.get("VIRTUAL_ENV", "")) in others
    if own and (own.source or is_anothers_active or not has_active_environment(env)):
        result["VIRTUAL_ENV"] = str(own.path)
        result["PATH"] = f"{own.path}/bin:{result['PATH']}"
    if any(dependency.inside == "node_modules" for dependency in dependency_dirs):
        result["PATH"] += f":{root}/node_modules/.bin"
    result["PATH"] += "".join(f":{other}/bin" for other in others)
    return result


def find_neighbours(store: Store, trees: Iterable[str]) -> list[Path]:
    """What manifests and tracked links name by a relative path that leaves the project."""
    root = store.workspace.root
    listings = [store.entries(tree) for tree in trees]
    manifests = set(filter(is_manifest, set().union(*listings)))
    files: set[tuple[str, TreeEntry]] = set()
    for listing in listings:
        files.update((path, entry) for path, entry in listing.items() if entry.mode == LINK or path in manifests)
    named = set()
    for path, entry in files:
        for relative in _UPWARD_PATH.findall(os.fsdecode(store.read(entry))):
            named.add(Path(os.path.normpath(root / posixpath.dirname(path) / relative)))
    outside = {path for path in named if is_apart(path, root) and os.path.exists(path)}
    return sorted(path for path in outside if outside.isdisjoint(path.parents))


def linked_packages(dependency: DependencyDir, root: Path) -> set[Path]:
    """The folders outside the project that `npm link`, `file:` or `pip install -e` has made part of `dependency`."""
    packages = _package_links(dependency.files)
    for site in dependency.site_packages:
        packages += editable_packages(dependency.files / site)
    real = {Path(os.path.realpath(path)) for path in packages if os.path.exists(path)}
    return {path for path in real if is_apart(path, root) and is_apart(path, dependency.files.resolve())}


def _package_links(folder: Path) -> list[Path]:
    """Package managers link a package at the top of the folder, or in a scope's or a vendor's folder."""
    places = [folder, *(child for child in folder.iterdir() if child.name[0] == "@" or folder.name == "vendor")]
    places += folder.glob("lib/python*/site-packages")
    return [child for place in places if place.is_dir() for child in place.iterdir() if child.is_symlink()]


def editable_packages(site: Path) -> Iterator[Path]:
    """Every path that the editable installs in `site` may point to, whether it exists or not."""
    for pattern in ("*.pth", "*.egg-link", "*editable*.py"):
        for pointer in site.glob(pattern):
            for whole_line, quoted in _ABSOLUTE_PATH.findall(os.fsdecode(pointer.read_bytes())):
                yield Path(whole_line or quoted)
                yield Path(f"{whole_line or quoted}.py")  # a finder names a single module without its suffix


def is_apart(path: Path, other: Path) -> bool:
    """Whether neither path holds the other."""
    return not (path.is_relative_to(other) or other.is_relative_to(path))
