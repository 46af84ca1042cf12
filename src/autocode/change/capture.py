"""Captures the change as Git trees and plain data. The last refusals happen here."""

import os
import posixpath
import re
from collections.abc import Mapping

from autocode.change import trees
from autocode.change.classify import changed_files, sides_of
from autocode.change.named_tests import named_tests
from autocode.checkout import snapshot, source
from autocode.checkout.reserved import refuse_unfit
from autocode.checkout.store import Store, Tree
from autocode.model.change import ChangedFile, ChangeSet, NamedTest, Trees
from autocode.model.job import Job
from autocode.process.capture import decode_output
from autocode.runners import suites
from autocode.runners.dependencies import is_manifest, may_change_dependencies
from autocode.runners.linters import linters
from autocode.runners.manifests import is_sample
from autocode.runners.sides import Sides
from autocode.source import language_of

_DECLARES = re.compile(r"(pyproject\.toml|setup\.py|setup\.cfg|package\.json|Pipfile|requirements[\w/-]*\.txt)")
_DEFINES_PROGRAMS = (".sh", ".bash", "Makefile")
_DEFINITION = re.compile(r"^(?:function +)?(?:[\w.-]+/)*([\w-]+) *(?:\(\)|\{|:(?!=))", re.MULTILINE)  # or a target


def snapshot_trees(job: Job, store: Store) -> tuple[Tree, Tree]:
    """The base and the candidate."""
    candidate = Tree(store, source.candidate_tree(store, job.kind, job.origin, job.base, job.patch))
    return Tree(store, snapshot.commit_tree(store, job.base)), candidate


def capture(job: Job, store: Store, base: Tree, candidate: Tree, env: Mapping[str, str]) -> ChangeSet:
    """`env` is what the checks get, and decides which runners are installed."""
    changes = store.changes(base.id, candidate.id)
    refuse_unfit(changes, job.settings.allow_reserved)
    sides = sides_of(job, store, base, candidate, changes)
    four = trees.compose(store, base.id, candidate.id, changes, sides)
    held = trees.held_out(store, job.root / job.settings.holdout) if job.settings.holdout else {}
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
