"""Captures the change as the four Git trees and plain data. The last refusals happen here."""

import os
import posixpath
import re
import stat
from collections.abc import Collection, Mapping
from pathlib import Path

from autocode.change.classify import changed_files, sides_of
from autocode.change.named_tests import named_tests
from autocode.dependencies.manifests import is_manifest, lists_dependencies, may_change_dependencies
from autocode.git import snapshot
from autocode.git.staleness import candidate_tree
from autocode.git.store import FILE, LINK, PROGRAM, SUBMODULE, EntryChange, Store, Tree, TreeEntry
from autocode.model.change import ChangedFile, ChangeSet, NamedTest, Trees
from autocode.model.errors import Refused
from autocode.model.job import Job
from autocode.process.capture import decode_output
from autocode.runners import suites
from autocode.runners.linters import linters
from autocode.runners.projects import is_sample
from autocode.runners.sides import Sides, splice
from autocode.source import language_of

_RESERVED_FOLDERS = (".autocode", ".autocode-ui", "review")
_DEFINES_PROGRAMS = (".sh", ".bash", "Makefile")
_FUNCTION_OR_TARGET = re.compile(r"^(?:function +)?(?:[\w.-]+/)*([\w-]+) *(?:\(\)|\{|:(?!=))", re.MULTILINE)


def snapshot_trees(job: Job, store: Store) -> tuple[Tree, Tree]:
    """The base and the candidate."""
    candidate = Tree(store, candidate_tree(store, job.kind, job.origin, job.base, job.patch))
    return Tree(store, snapshot.commit_tree(store, job.base)), candidate


def capture_change(job: Job, store: Store, base: Tree, candidate: Tree, env: Mapping[str, str]) -> ChangeSet:
    """`env` is what the checks get, and decides which runners are installed."""
    changes = store.changes(base.id, candidate.id)
    _refuse_unfit(changes, job.settings.allow_reserved)
    sides = sides_of(job, base, candidate, changes)
    trees = _four_trees(store, base.id, candidate.id, changes, sides)
    held_out = _held_out_files(store, job.root / job.settings.holdout) if job.settings.holdout else {}
    files = changed_files(job, store, trees, changes, sides)
    test_side = frozenset(filter(sides.is_test_side, sides.paths))
    old_test_side = [path for path in base.paths if path in test_side]
    dependency_lists = [base.read(path) or b"" for path in base.paths if lists_dependencies(path)]
    return ChangeSet(
        trees=trees,
        check_trees=Trees._make(store.edited(tree, held_out) for tree in trees),
        files=files,
        paths=frozenset(sides.paths),
        test_side=test_side,
        old_test_files=tuple(path for path in old_test_side if sides.holds_tests(path) and not is_sample(path)),
        held=frozenset(held_out),
        suites=_suites(job, base, candidate, env),
        linters=_linters(job, base, candidate),
        declared=decode_output(b"\n".join(dependency_lists)),
        programs=_new_programs(files),
        named_tests=_named_tests(job, candidate, sides),
        uninstalled=() if job.settings.install_command else _changed_manifests(store, trees),
    )


def _refuse_unfit(changes: Mapping[str, EntryChange], allowed_folders: Collection[str]) -> None:
    if not changes:
        raise Refused("There is no change to verify: the candidate equals the base. Make the change first.")
    reserved = set(_RESERVED_FOLDERS) - {name.lower() for name in allowed_folders}
    for path, change in changes.items():
        top, slash, _ = path.lower().partition("/")
        if top in reserved:
            touches = f"The change touches {path}, in the reserved folder {top}/."
            if top != "review":
                raise Refused(f"{touches} Take it out of the change.")
            if slash:  # a file may have that name
                raise Refused(touches, option="Pass --allow-reserved review if it is yours.")
        if change.after and ("__pycache__" in path.split("/") or path.endswith(".pyc")):
            raise Refused(f"The change holds bytecode: {path}. Take it out with `git rm --cached`.")
        if change.after and change.after.mode == SUBMODULE:
            raise Refused(
                f"The change moves the submodule {path}, which is not checked out. Run `git submodule update --init`."
            )


def _four_trees(store: Store, base: str, candidate: str, changes: Mapping[str, EntryChange], sides: Sides) -> Trees:
    """The flip tree is the base with the candidate's tests, and the replay tree is the candidate with the base's."""
    flip: dict[str, TreeEntry | None] = {}
    replay: dict[str, TreeEntry | None] = {}
    for path, (before, after) in changes.items():
        if sides.is_test_side(path):
            flip[path] = after
            replay[path] = before
        elif sides.may_have_test_parts(path):
            if with_new_tests := _spliced(store, path, product=before, tests=after):
                flip[path] = with_new_tests
            if with_old_tests := _spliced(store, path, product=after, tests=before):
                replay[path] = with_old_tests
    return Trees(base, candidate, store.edited(base, flip), store.edited(candidate, replay))


def _spliced(store: Store, path: str, product: TreeEntry | None, tests: TreeEntry | None) -> TreeEntry | None:
    """One version of a file with the test parts of another, or None when that changes nothing."""
    if any(entry and entry.mode not in (FILE, PROGRAM) for entry in (product, tests)):
        return None
    original = store.read(product)
    spliced = splice(path, original, store.read(tests))
    if spliced is None or spliced == original:
        return None
    return store.add(spliced, product.mode if product else FILE)


def _held_out_files(store: Store, folder: Path) -> dict[str, TreeEntry]:
    """The files under `folder`, ready to be laid over a tree."""
    files = {}
    for parent, subfolders, names in os.walk(folder):
        subfolders[:] = [name for name in subfolders if name not in (".git", "__pycache__")]
        for name in names:
            file = Path(parent, name)
            if file.is_symlink():
                entry = store.add(os.fsencode(os.readlink(file)), LINK)
            else:
                entry = store.add(file.read_bytes(), PROGRAM if file.stat().st_mode & stat.S_IXUSR else FILE)
            files[file.relative_to(folder).as_posix()] = entry
    if not files:
        raise Refused(f"--holdout: {folder} is not a folder with files in it. Check the path.")
    return files


def _suites(job: Job, base: Tree, candidate: Tree, env: Mapping[str, str]) -> tuple[str, ...]:
    if job.settings.no_suite or job.settings.suite_command:
        return tuple(dict.fromkeys(job.settings.suite_command))
    return tuple(suites.detect(base, candidate, job.plan.commands, env.get("PATH", os.defpath)))


def _linters(job: Job, base: Tree, candidate: Tree) -> tuple[str, ...]:
    """The base's linters count too, so that deleting a linter's settings does not switch it off."""
    if not any(condition.builtin == "types-lint" for condition in job.plan.conditions):
        return ()
    return tuple(dict.fromkeys([*linters(base), *linters(candidate)]))


def _new_programs(files: Mapping[str, ChangedFile]) -> frozenset[str]:
    """The commands that the change may bring: its new files, and the functions and targets in its scripts."""
    programs: set[str] = set()
    for path, file in files.items():
        if file.is_added:
            name = posixpath.basename(path)
            programs.update((name, name.rpartition(".")[0]))
        if file.role != "test" and path.endswith(_DEFINES_PROGRAMS):
            programs.update(_FUNCTION_OR_TARGET.findall(decode_output(file.edit.after)))
    return frozenset(programs - {""})


def _named_tests(job: Job, candidate: Tree, sides: Sides) -> dict[str, tuple[NamedTest, ...]]:
    def may_hold_tests(path: str) -> bool:
        if language_of(path):
            return sides.is_test_side(path) or sides.may_have_test_parts(path)
        return sides.is_test_side(path) and sides.holds_tests(path)

    ids = [condition.id for condition in job.plan.conditions if condition.named_by_tests]
    return named_tests(ids, candidate.read, filter(may_hold_tests, candidate.paths)) if ids else {}


def _changed_manifests(store: Store, trees: Trees) -> tuple[str, ...]:
    """The flip tree has the base's dependencies and the candidate's runner settings, so those settings do not count."""
    return tuple(
        path
        for path, (before, after) in store.changes(trees.flip, trees.candidate).items()
        if is_manifest(path) and may_change_dependencies(path, store.read(before), store.read(after))
    )
