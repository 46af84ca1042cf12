"""Chooses the static checks for a change."""

import os
import posixpath
import re
import shutil
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path

from autocode.change.syntax_checks import syntax_checks
from autocode.git.store import Tree
from autocode.model.change import ChangedFile
from autocode.model.job import Job
from autocode.model.static import StaticCheck, StaticPlan
from autocode.runners.checkers import Checker
from autocode.runners.linters import LINTER_SETTINGS, checkers, linters, program_folders
from autocode.runners.projects import is_sample

_MANIFESTS = ("package.json", "tsconfig.json", "pyproject.toml", "go.mod", "Cargo.toml", "pom.xml")
_MAY_LOOSEN = re.compile(
    rb"(?i)exclude|include|files|ignore|disable|select|strict|allow|false|\b(off|warn)\b"
    rb"|check|lint|tsc|mypy|ruff|pyright|flake8"
)


def static_plan(
    job: Job, base: Tree, candidate: Tree, files: Mapping[str, ChangedFile], env: Mapping[str, str]
) -> StaticPlan:
    """For prc-types-lint the base's linters count too, so that deleting a linter's settings does not switch it off."""
    settings = job.settings
    for_prc: tuple[str, ...] = ()
    if any(condition.builtin == "types-lint" for condition in job.plan.conditions):
        for_prc = tuple(dict.fromkeys(settings.static_command or [*linters(base), *linters(candidate)]))
    if settings.no_static:
        return StaticPlan(for_prc)

    new = _compared(candidate, files)
    old = _compared(base, files) if any(map(_is_settings, files)) else new
    if settings.static_command:
        # One that `init` wrote is still the checker that was detected.
        detected = {checker.command: checker for checker in new}
        new = old = [detected.get(command, Checker("", command, "")) for command in settings.static_command]
    relevant = [checker for checker in dict.fromkeys([*new, *old]) if _concerns(checker, candidate, files)]
    may_install, path = settings.install_command or settings.setup_command, env.get("PATH", os.defpath)
    missing = [checker for checker in relevant if not (may_install or _is_installed(checker, job.root, path))]
    runnable = [checker for checker in relevant if checker not in missing]
    return StaticPlan(
        linters=for_prc,
        syntax=tuple(syntax_checks(base, candidate, files)),
        checks=tuple(dict.fromkeys(_checks(runnable, old, new, files, candidate))),
        not_installed=tuple(dict.fromkeys(checker.program for checker in missing)),
        samples=frozenset(path for path in files if is_sample(path) or re.search(r"(^|/)docs?/", path)),
    )


def static_commands(tree: Tree, root: Path, search_path: str) -> dict[str, bool]:
    """For `init` and `doctor`: each detected command, and whether its program is installed."""
    return {checker.command: _is_installed(checker, root, search_path) for checker in _compared(tree, tree.paths)}


def _compared(tree: Tree, changed: Collection[str]) -> list[Checker]:
    return [checker for checker in checkers(tree, changed) if checker.serves != "prc"]


def _is_settings(path: str) -> bool:
    name = posixpath.basename(path)
    return name in _MANIFESTS or bool(LINTER_SETTINGS.fullmatch(name))


def _is_installed(checker: Checker, root: Path, search_path: str) -> bool:
    folders = [str(root / folder) for folder in program_folders(checker.folder)]
    return not checker.program or bool(shutil.which(checker.program, path=os.pathsep.join([*folders, search_path])))


def _concerns(checker: Checker, tree: Tree, changed: Collection[str]) -> bool:
    """Whether a file of its kind changed in its folder, or in a package that its manifests mention."""
    inputs = [path for path in changed if re.search(f"({checker.inputs})$", path)]
    if any(path.startswith(posixpath.join(checker.folder, "")) for path in inputs):
        return True
    manifests = b"".join(tree.read(posixpath.join(checker.folder, name)) or b"" for name in _MANIFESTS if inputs)
    return any(os.fsencode(name) in manifests for name in {_package_name(tree, path) for path in inputs})


def _package_name(tree: Tree, path: str) -> str:
    """That of the nearest folder with a manifest. Other packages reach the root as `..`."""
    while path := posixpath.dirname(path):
        if any(posixpath.join(path, name) in tree.paths for name in _MANIFESTS):
            return posixpath.basename(path)
    return ".."


def _checks(
    runnable: list[Checker], old: list[Checker], new: list[Checker], files: Mapping[str, ChangedFile], candidate: Tree
) -> Iterator[StaticCheck]:
    """Where the change may loosen a checker's settings, the new code is checked under the old settings too."""
    configured = {(checker.program, checker.folder) for checker in old}
    loosened = [path for path, file in files.items() if _may_loosen(file)]
    code = [path for path, file in files.items() if not _is_settings(path) and not file.is_deleted]
    for checker in runnable:
        if checker in new:
            yield StaticCheck(checker.command, (checker.program, checker.folder) not in configured, checker.is_guess)
        own = frozenset(path for path in loosened if re.search(f"({checker.inputs})$", path))
        if own and checker in old and _concerns(checker, candidate, code):
            yield StaticCheck(checker.command, False, checker.is_guess, own)


def _may_loosen(file: ChangedFile) -> bool:
    edit, name = file.edit, posixpath.basename(file.edit.path)
    if not LINTER_SETTINGS.fullmatch(name) or (file.is_added and name.endswith(".json")) or is_sample(edit.path):
        return False
    changed_lines = set(edit.before.splitlines()) ^ set(edit.after.splitlines())
    is_shared = name in (*_MANIFESTS, "setup.cfg", "tox.ini") or name.startswith("tsconfig")
    return not is_shared or any(map(_MAY_LOOSEN.search, changed_lines))
