"""Captures the change as Git trees and plain data. The last refusals happen here."""

import os
import posixpath
import re
from collections.abc import Collection, Mapping
from pathlib import Path

from autocode.change.classify import changed_files, sides_of
from autocode.change.named_tests import named_tests
from autocode.git import snapshot, staleness
from autocode.git.store import FILE, LINK, PROGRAM, SUBMODULE, Change, Entry, Store, Tree
from autocode.model.change import ChangedFile, ChangeSet, NamedTest, Trees
from autocode.model.errors import Refused
from autocode.model.job import Job
from autocode.process.capture import decode_output
from autocode.runners import suites
from autocode.runners.dependencies import is_manifest, may_change_dependencies
from autocode.runners.linters import linters
from autocode.runners.manifests import is_sample
from autocode.runners.sides import Sides, splice
from autocode.source import language_of

_DECLARES = re.compile(r"(pyproject\.toml|setup\.py|setup\.cfg|package\.json|Pipfile|requirements[\w/-]*\.txt)")
_DEFINES_PROGRAMS = (".sh", ".bash", "Makefile")
_DEFINITION = re.compile(r"^(?:function +)?(?:[\w.-]+/)*([\w-]+) *(?:\(\)|\{|:(?!=))", re.MULTILINE)  # or a target


def snapshot_trees(job: Job, store: Store) -> tuple[Tree, Tree]:
    """The base and the candidate."""
    candidate = Tree(store, staleness.candidate_tree(store, job.kind, job.origin, job.base, job.patch))
    return Tree(store, snapshot.commit_tree(store, job.base)), candidate


def capture(job: Job, store: Store, base: Tree, candidate: Tree, env: Mapping[str, str]) -> ChangeSet:
    """`env` is what the checks get, and decides which runners are installed."""
    changes = store.changes(base.id, candidate.id)
    refuse_unfit(changes, job.settings.allow_reserved)
    sides = sides_of(job, store, base, candidate, changes)
    four = compose(store, base.id, candidate.id, changes, sides)
    held = held_out(store, job.root / job.settings.holdout) if job.settings.holdout else {}
    files = changed_files(job, store, four, changes, sides)
    test_side = frozenset(filter(sides.is_test_side, sides.paths))
    return ChangeSet(
        trees=four,
        check_trees=Trees(*(store.edited(tree, held) for tree in four)),
        files=files,
        paths=frozenset(sides.paths),
        test_side=test_side,
        old_test_files=tuple(p for p in base.paths if p in test_side and sides.holds_tests(p) and not is_sample(p)),
        held=frozenset(held),
        suites=_suites(job, base, candidate, env),
        linters=_linters(job, base, candidate),
        declared=decode_output(b"\n".join(base.read(path) or b"" for path in base.paths if _DECLARES.fullmatch(path))),
        programs=_programs(files),
        named_tests=_named_tests(job, store, candidate, sides),
        uninstalled=() if job.settings.install_command else _changed_manifests(store, four),
    )


def _named_tests(job: Job, store: Store, candidate: Tree, sides: Sides) -> dict[str, tuple[NamedTest, ...]]:
    def may_hold_tests(path: str) -> bool:
        if language_of(path):
            return sides.is_test_side(path) or sides.may_have_test_parts(path)
        return sides.is_test_side(path) and sides.holds_tests(path)

    ids = [condition.id for condition in job.plan.conditions if condition.named_by_tests]
    if not ids:
        return {}
    paths = list(filter(may_hold_tests, candidate.paths))
    store.preload([candidate.paths[path] for path in paths])
    return named_tests(ids, candidate, paths)


def _suites(job: Job, base: Tree, candidate: Tree, env: Mapping[str, str]) -> tuple[str, ...]:
    if job.settings.no_suite or job.settings.suite_command:
        return tuple(dict.fromkeys(job.settings.suite_command))
    return tuple(suites.detect(base, candidate, job.plan.commands, env.get("PATH", os.defpath)))


def _linters(job: Job, base: Tree, candidate: Tree) -> tuple[str, ...]:
    """The base's too, so that deleting a linter's settings does not switch it off."""
    if not any(condition.builtin == "types-lint" for condition in job.plan.conditions):
        return ()
    return tuple(dict.fromkeys([*linters(base), *linters(candidate)]))


def _programs(files: Mapping[str, ChangedFile]) -> frozenset[str]:
    names = {posixpath.basename(path) for path, file in files.items() if file.is_added}
    scripts = [
        file.edit.after for path, file in files.items() if file.role != "test" and path.endswith(_DEFINES_PROGRAMS)
    ]
    defined = _DEFINITION.findall(decode_output(b"\n".join(scripts)))
    return frozenset({*names, *(name.rpartition(".")[0] for name in names), *defined} - {""})


def _changed_manifests(store: Store, four: Trees) -> tuple[str, ...]:
    """The flip tree has the base's dependencies and the candidate's runner settings, so those do not count."""
    return tuple(
        path
        for path, sides in store.changes(four.flip, four.candidate).items()
        if is_manifest(path) and may_change_dependencies(path, *map(store.read, sides))
    )


def compose(store: Store, base: str, candidate: str, changes: Mapping[str, Change], sides: Sides) -> Trees:
    test_side = frozenset(path for path in changes if sides.is_test_side(path))
    flip: dict[str, Entry | None] = {path: changes[path].after for path in test_side}
    replay: dict[str, Entry | None] = {path: changes[path].before for path in test_side}
    for path, (before, after) in changes.items():
        if path not in test_side and sides.may_have_test_parts(path):
            flip |= _spliced(store, path, before, after)
            replay |= _spliced(store, path, after, before)
    return Trees(base, candidate, store.edited(base, flip), store.edited(candidate, replay))


def _spliced(store: Store, path: str, product: Entry | None, tests: Entry | None) -> dict[str, Entry]:
    if any(entry and entry.mode not in (FILE, PROGRAM) for entry in (product, tests)):
        return {}
    old = store.read(product)
    new = splice(path, old, store.read(tests))
    return {} if new is None or new == old else {path: store.add(new, product.mode if product else FILE)}


def held_out(store: Store, folder: Path) -> dict[str, Entry]:
    """The files under `folder`, ready to be laid over a tree."""
    files = {}
    for parent, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if name not in (".git", "__pycache__")]
        for file in (Path(parent, name) for name in names):
            mode = LINK if file.is_symlink() else PROGRAM if file.stat().st_mode & 0o100 else FILE
            content = os.fsencode(os.readlink(file)) if mode == LINK else file.read_bytes()
            files[file.relative_to(folder).as_posix()] = store.add(content, mode)
    if not files:
        raise Refused(f"--holdout: {folder} is not a folder with files in it. Check the path.")
    return files


_FOLDERS = (".autocode", ".autocode-ui", "review")


def refuse_unfit(changes: Mapping[str, Change], allowed: Collection[str]) -> None:
    if not changes:
        raise Refused("There is no change to verify: the candidate equals the base. Make the change first.")
    reserved = set(_FOLDERS) - {name.lower() for name in allowed}
    for path, change in changes.items():
        top, slash, _ = path.lower().partition("/")
        if top in reserved and (slash or top != "review"):
            lift = "Pass --allow-reserved review if it is yours." if top == "review" else "Take it out of the change."
            raise Refused(f"The change touches {path}, in the reserved folder {top}/. {lift}")
        if change.after and ("__pycache__" in path.split("/") or path.endswith(".pyc")):
            raise Refused(f"The change holds bytecode: {path}. Take it out with `git rm --cached`.")
        if change.after and change.after.mode == SUBMODULE:
            raise Refused(
                f"The change moves the submodule {path}, which is not checked out. Run `git submodule update --init`."
            )
