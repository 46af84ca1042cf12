"""Finds what a checkout needs that Git does not hold: Python environments, node_modules and their like."""

import os
import posixpath
import shutil
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

_MANIFESTS = ("package.json", "pyproject.toml", "setup.py", "requirements.txt", "Pipfile", "composer.json", "Gemfile")
_VENDORED = {"vendor": "autoload.php", "vendor/bundle": "ruby"}  # Composer's and Bundler's, each with its mark


@dataclass(frozen=True)
class DependencyDir:
    """A folder that checks may use and must not change."""

    path: Path  # where the user has it
    inside: str | None  # the same, relative to the repository's root, when it lies within
    source: Path | None = None  # where its files are, when we have installed them ourselves

    @property
    def files(self) -> Path:
        return self.source or self.path

    @property
    def site_packages(self) -> list[Path]:
        """Relative to `path`; empty unless this is a Python environment."""
        found = self.files.glob("lib/python*/site-packages")
        return [site.relative_to(self.files) for site in found if not site.parent.is_symlink()]


def find_dependency_dirs(root: Path, paths: Collection[str], env: Mapping[str, str]) -> list[DependencyDir]:
    projects = {""} | {posixpath.dirname(path) for path in paths if path.endswith(_MANIFESTS)}
    folders = [found for project in sorted(projects) for found in _dependency_folders(root / project)]
    active = _active_environment(env)
    if active and active.resolve() not in [folder.resolve() for folder in folders]:
        folders.append(active.parent.resolve() / active.name)
    inside = {path: path.relative_to(root).as_posix() for path in folders if path.is_relative_to(root)}
    prefixes = tuple(f"{name}/" for name in inside.values())
    held = [root / path for path in paths if f"{path}/".startswith(prefixes)]
    untracked = [path for path in folders if not any(file.is_relative_to(path) for file in (root, *held))]
    return [DependencyDir(path, inside.get(path)) for path in untracked]


def _dependency_folders(project: Path) -> list[Path]:
    if not project.is_dir() or project.resolve() != project:
        return []
    children = [child for child in sorted(project.iterdir()) if os.path.isdir(child)]
    found = [child for child in children if child.name == "node_modules" or os.path.isfile(child / "pyvenv.cfg")]
    found += [project / name for name, mark in _VENDORED.items() if os.path.exists(project / name / mark)]
    return found + sorted(project.glob("build/__editable__.*"))  # where a strict editable install keeps its links


def _active_environment(env: Mapping[str, str]) -> Path | None:
    python = shutil.which("python", path=env.get("PATH")) or shutil.which("python3", path=env.get("PATH"))
    candidates = [env.get("VIRTUAL_ENV"), python and os.path.dirname(os.path.dirname(os.path.abspath(python)))]
    conda = env.get("CONDA_PREFIX") if env.get("CONDA_DEFAULT_ENV", "base") != "base" else None
    fallback = Path(conda) if conda and os.path.isdir(conda) else None
    return next((Path(path) for path in candidates if path and Path(path, "pyvenv.cfg").is_file()), fallback)


def activated(env: Mapping[str, str], root: Path, dependency_dirs: Sequence[DependencyDir]) -> dict[str, str]:
    """`env` with the project's own environment in front, unless the user has activated one and we did not make it."""
    inside = {dependency.inside for dependency in dependency_dirs}
    own = next((root / name for name in (".venv", "venv", "env") if name in inside), None)
    result = dict(env)
    path = env.get("PATH", os.defpath)
    has_active = env.get("VIRTUAL_ENV") or env.get("CONDA_DEFAULT_ENV", "base") != "base"
    if own and (not has_active or any(each.path == own and each.source for each in dependency_dirs)):
        result["VIRTUAL_ENV"] = str(own)
        path = f"{own}/bin:{path}"
    result["PATH"] = f"{path}:{root}/node_modules/.bin" if "node_modules" in inside else path
    return result
