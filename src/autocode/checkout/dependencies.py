"""Finds what a checkout needs that Git does not hold: environments, node_modules and generated sources."""

import os
import posixpath
import shutil
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from autocode.checkout.git import names
from autocode.checkout.snapshot import copy_of_index
from autocode.checkout.store import Store
from autocode.model.errors import Refused

_MANIFESTS = ("package.json", "pyproject.toml", "setup.py", "requirements.txt")
_GENERATED = (".py", ".pyi", ".go", ".rs", ".ts", ".js", ".mjs", ".cjs", ".h")
_LARGEST_GENERATED = 256 << 10


@dataclass(frozen=True)
class DependencyDir:
    """A folder that checks may use and must not change."""

    path: Path  # where the user has it
    inside: str | None  # the same, relative to the repository's root, when it lies within

    @property
    def site_packages(self) -> list[Path]:
        """Relative to `path`; empty unless this is a Python environment."""
        found = self.path.glob("lib/python*/site-packages")
        return [site.relative_to(self.path) for site in found if not site.parent.is_symlink()]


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
    return found + sorted(project.glob("build/__editable__.*"))  # where a strict editable install keeps its links


def _active_environment(env: Mapping[str, str]) -> Path | None:
    python = shutil.which("python", path=env.get("PATH")) or shutil.which("python3", path=env.get("PATH"))
    candidates = [env.get("VIRTUAL_ENV"), python and os.path.dirname(os.path.dirname(os.path.abspath(python)))]
    conda = env.get("CONDA_PREFIX") if env.get("CONDA_DEFAULT_ENV", "base") != "base" else None
    fallback = Path(conda) if conda and os.path.isdir(conda) else None
    return next((Path(path) for path in candidates if path and Path(path, "pyvenv.cfg").is_file()), fallback)


def activated(env: Mapping[str, str], root: Path, dependency_dirs: Sequence[DependencyDir]) -> dict[str, str]:
    """`env` with the project's own environment in front, unless the user has activated one."""
    inside = {dependency.inside for dependency in dependency_dirs}
    own = next((root / name for name in (".venv", "venv", "env") if name in inside), None)
    result = dict(env)
    path = env.get("PATH", os.defpath)
    if own and not env.get("VIRTUAL_ENV") and env.get("CONDA_DEFAULT_ENV", "base") == "base":
        result["VIRTUAL_ENV"] = str(own)
        path = f"{own}/bin:{path}"
    result["PATH"] = f"{path}:{root}/node_modules/.bin" if "node_modules" in inside else path
    return result


def find_carried(
    store: Store, paths: Collection[str], asked: Sequence[str], is_test_side: Callable[[str], bool] = lambda _: False
) -> list[str]:
    """The ignored files that come along. A test-side one could rewrite results unseen, so it must be asked for."""
    root = store.workspace.root
    index = copy_of_index(store, store.workspace)
    ignored = names(store.git("ls-files", "-z", "-o", "-i", "--exclude-standard", "--directory", index=index))
    small = [
        path for path in ignored if path.endswith(_GENERATED) and _is_small(root / path) and not is_test_side(path)
    ]
    tops = _generated(small, paths) + [path for path in ignored if path.endswith(".egg-info/")]
    tops += [path for pattern in asked for path in _matches(root, pattern)]
    return sorted({file for top in tops for file in _files_under(root, top) if file not in paths})


def _is_small(file: Path) -> bool:
    return file.is_file() and file.stat().st_size <= _LARGEST_GENERATED


def _generated(ignored: list[str], paths: Collection[str]) -> list[str]:
    """Those beside tracked sources of their own kind. One with a tracked namesake was compiled from that."""
    if not ignored:
        return []
    kinds = {(posixpath.dirname(path), posixpath.splitext(path)[1]) for path in paths}
    stems = {posixpath.splitext(path)[0] for path in paths if not path.endswith(".pyi")}
    return [
        path
        for path in ignored
        if (posixpath.dirname(path), posixpath.splitext(path)[1]) in kinds
        and posixpath.splitext(path.removesuffix(".d.ts"))[0] not in stems
    ]


def _matches(root: Path, pattern: str) -> list[str]:
    relative = os.path.relpath(root / pattern, root)
    if relative.split("/")[0] in ("..", ".", ".git", ".autocode"):
        raise Refused(f"--carry {pattern}: give a path inside the repository, relative to its root.")
    found = [root / relative] if os.path.lexists(root / relative) else list(root.glob(relative))
    if not found:
        raise Refused(f"--carry {pattern}: there is no such file under {root}. Create it, or drop the flag.")
    return [path.relative_to(root).as_posix() for path in found]


def _files_under(root: Path, top: str) -> list[str]:
    if not (root / top).is_dir():
        return [top]
    return [os.path.relpath(f"{folder}/{name}", root) for folder, _, files in os.walk(root / top) for name in files]


def carry(root: Path, carried: Collection[str], checkout: Path) -> None:
    for path in carried:
        target = checkout / path
        if not os.path.lexists(target) and make_parents(checkout, path):
            shutil.copy(root / path, target, follow_symlinks=(root / path).is_file())


def make_parents(checkout: Path, path: str) -> bool:
    """Creates the folders above `path`. False when a file or a link of the tree is in the way."""
    parent = (checkout / path).parent
    if parent.resolve() != parent:
        return False
    try:
        parent.mkdir(parents=True, exist_ok=True)
    except (FileExistsError, NotADirectoryError):
        return False
    return True
