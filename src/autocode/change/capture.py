"""Captures the change as the four Git trees and plain data. The last refusals happen here."""

import os
import posixpath
import re
import stat
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path

from autocode.change.broken_imports import broken_imports
from autocode.change.classify import changed_files, sides_of
from autocode.change.named_tests import tests_naming_conditions
from autocode.change.static_checks import static_plan
from autocode.dependencies.manifests import is_manifest, lists_dependencies, may_change_dependencies
from autocode.git import snapshot
from autocode.git.staleness import candidate_tree
from autocode.git.store import FILE, LINK, PROGRAM, SUBMODULE, EntryChange, Store, Tree, TreeEntry
from autocode.model.assessment import Finding
from autocode.model.change import ChangedFile, ChangeSet, Package, Trees
from autocode.model.errors import Refused
from autocode.model.job import Job
from autocode.process.capture import decode_output
from autocode.runners import node, suites
from autocode.runners.projects import is_sample
from autocode.runners.sides import Sides, splice

_RESERVED_FOLDERS = (".autocode", ".autocode-ui", "review")
_DEFINES_PROGRAMS = (".sh", ".bash", "Makefile")
_TEST_DATA = re.compile(r"(^|/)(tests?|spec)/(.*/)?(data|cases|resources|assets|inputs?|projects)/")
_TEST_BY_FOLDER = re.compile(r"(^|/)(tests/[^/]*\.rs|(test|__tests__)/[^/]*\.[cm]?[jt]sx?)$|_test\.rb$")
_TEST_PROGRAM = re.compile(r"(^|/)(test[-_](?!helper|util|lib|common)[^/]*|[^/]*[-_.]test)\.(sh|c|cc|cpp)$|\.(bats|t)$")
_FUNCTION_OR_TARGET = re.compile(r"^(?:function +)?(?:[\w.-]+/)*([\w-]+) *(?:\(\)|\{|:(?!=))", re.MULTILINE)


def snapshot_trees(job: Job, store: Store) -> tuple[Tree, Tree]:
    """The base and the candidate."""
    candidate = Tree(store, candidate_tree(store, job.kind, job.origin, job.base, job.patch))
    return Tree(store, snapshot.commit_tree(store, job.base)), candidate


def capture_change(
    job: Job,
    store: Store,
    base: Tree,
    candidate: Tree,
    env: Mapping[str, str],
    missing_environments: tuple[Finding, ...] = (),
) -> ChangeSet:
    """`env` is what the checks get, and decides which runners are installed."""
    changes = store.changes(base.id, candidate.id)
    _refuse_unfit(changes, job.settings.allow_reserved)
    store.preload(entry for change in changes.values() for entry in change)
    sides = sides_of(job, base, candidate, changes)
    trees = _four_trees(store, base.id, candidate.id, changes, sides)
    held_out = _held_out_files(store, job.root / job.settings.holdout) if job.settings.holdout else {}
    files = changed_files(job, store, trees, changes, sides)
    test_side = frozenset(filter(sides.is_test_side, sides.paths))
    old_test_side = [path for path in base.paths if path in test_side]
    dependency_lists = [base.read(path) or b"" for path in base.paths if lists_dependencies(path, files)]
    packages = _packages(job, base, candidate, files, test_side, env)
    chosen, in_a_browser = _suites(job, base, candidate, env), node.browser_suites(base, env.get("PATH", os.defpath))
    return ChangeSet(
        trees=trees,
        check_trees=Trees._make(store.edited(tree, held_out) for tree in trees),
        files=files,
        paths=frozenset(sides.paths),
        test_side=test_side,
        old_test_files=tuple(path for path in old_test_side if sides.holds_tests(path) and not is_sample(path)),
        held=frozenset(held_out),
        suites=chosen,
        browser_suites=() if job.settings.no_suite else tuple(suite for suite in in_a_browser if suite not in chosen),
        packages=packages,
        changed_test_files=tuple(_changed_test_files(files, packages)),
        static=static_plan(job, base, candidate, files, env),
        broken_imports=() if job.settings.no_static else broken_imports(store, base, candidate, files),
        declared=decode_output(b"\n".join(dependency_lists)),
        programs=_new_programs(files),
        named_tests=tests_naming_conditions(job, store, candidate, sides),
        uninstalled=() if job.settings.install_command else _changed_manifests(store, trees),
        missing_environments=missing_environments,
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


def _packages(
    job: Job,
    base: Tree,
    candidate: Tree,
    files: Mapping[str, ChangedFile],
    test_side: Collection[str],
    env: Mapping[str, str],
) -> tuple[Package, ...]:
    """A package among the tests is their data. One without test files has nothing to run, unless it is a crate."""
    if job.settings.no_suite:
        return ()
    touched = [path for path, file in files.items() if file.matters]
    named, search_path = list(job.settings.suite_command), env.get("PATH", os.defpath)
    # `init` writes the detected suite into the settings, which must not make it reach less.
    is_the_users_choice = named and named != suites.detect(base, candidate, (), search_path)
    packages = []
    for package in suites.packages(base, candidate, touched, job.plan.commands, search_path):
        are_test_side = {path in test_side for path in candidate.paths if package.holds(path)}
        if not package.folder or (False in are_test_side and (True in are_test_side or ".rs" in package.suffixes)):
            packages.append(package._replace(suites=()) if is_the_users_choice else package)
    return tuple(package for package in packages if package.folder or package.suites)


def _changed_test_files(files: Mapping[str, ChangedFile], packages: Sequence[Package]) -> Iterator[str]:
    for path, file in files.items():
        folders = ["", *(f"{package.folder}/" for package in packages if package.folder and package.holds(path))]
        is_a_sample = all(is_sample(path.removeprefix(folder)) for folder in folders) or _TEST_DATA.search(path)
        if file.matters and file.edit.added_lines and not is_a_sample and _may_hold_tests(path, file):
            yield path


def _may_hold_tests(path: str, file: ChangedFile) -> bool:
    """Cargo, Mocha and Jest take any file in their folder for a test."""
    if file.holds_tests or file.role != "test":
        return file.holds_tests
    return bool(_TEST_BY_FOLDER.search(path) or (file.is_added and _TEST_PROGRAM.search(path)))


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


def _changed_manifests(store: Store, trees: Trees) -> tuple[str, ...]:
    """The flip tree has the base's dependencies and the candidate's runner settings, so those settings do not count."""
    return tuple(
        path
        for path, (before, after) in store.changes(trees.flip, trees.candidate).items()
        if is_manifest(path) and may_change_dependencies(path, store.read(before), store.read(after))
    )
