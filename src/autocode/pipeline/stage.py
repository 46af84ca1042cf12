"""Captures the change and makes ready all that its commands need. The last refusals happen here."""

import os
import posixpath
import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from autocode.checkout import dependencies, sandbox, snapshot, source, trees
from autocode.checkout.diffs import edits
from autocode.checkout.git import GitFailed, locate, names
from autocode.checkout.gitdir import GitDirs
from autocode.checkout.isolation import CheckoutInputs, Isolation
from autocode.checkout.pool import Pool
from autocode.checkout.reserved import refuse_unfit
from autocode.checkout.store import Store, Tree
from autocode.model.edits import Edit
from autocode.model.errors import Refused
from autocode.model.job import CandidateRef, Job
from autocode.pipeline import placing
from autocode.process import environment
from autocode.proof.change import ChangeFacts
from autocode.proof.scope import replay_scope
from autocode.record.seal import state_home
from autocode.runners import reporting, suites
from autocode.runners.sides import Sides

_MANIFEST = re.compile(r"(pyproject\.toml|setup\.py|setup\.cfg|package\.json|Pipfile|requirements[\w/-]*\.txt)")
_DEFINES_PROGRAMS = (".sh", ".bash", "Makefile")
_DEFINITION = re.compile(r"^(?:function +)?(?:[\w.-]+/)*([\w-]+) *(?:\(\)|\{|:(?!=))", re.MULTILINE)  # or a target


@dataclass(frozen=True)
class Stage:
    job: Job
    folder: Path
    temp: Path  # holds the commands' temp directories
    materials: CheckoutInputs
    source: CandidateRef
    trees: trees.Trees
    sides: Sides
    facts: ChangeFacts
    suites: tuple[str, ...]
    scope: frozenset[str] | None  # the test files that the replay must run; None for all
    env: Mapping[str, str]
    isolation: Isolation
    held: frozenset[str]  # held-out paths
    for_checks: Mapping[str, str]  # each tree with those laid over it
    notes: tuple[str, ...]

    @property
    def store(self) -> Store:
        return self.materials.store

    @property
    def kit(self) -> Path:
        return self.folder / "kit"

    @cached_property
    def diff(self) -> str:
        return self.store.diff(self.trees.base, self.trees.candidate).decode(errors="replace")

    @cached_property
    def product_edits(self) -> list[Edit]:
        return edits(self.store, self.trees.base, self.trees.candidate, self.trees.product)


def prepare_stage(job: Job, folder: Path, temp: Path) -> Stage:
    store = Store(locate(job.root), folder / "store")
    candidate = Tree(store, source.candidate_tree(store, job.kind, job.origin, job.base, job.patch))
    base = Tree(store, snapshot.commit_tree(store, job.base))
    changes = store.changes(base.id, candidate.id)
    refuse_unfit(changes, job.settings.allow_reserved)
    sides = placing.sides_of(job, store, base, candidate, changes)
    four = trees.compose(store, base.id, candidate.id, changes, sides)
    held = trees.held_out(store, job.root / job.settings.holdout) if job.settings.holdout else {}
    for_checks = {tree: store.edited(tree, held) for tree in (four.base, four.candidate, four.flip, four.replay)}

    env = environment.for_checks(job.settings.pass_env)
    loans = dependencies.find_dependency_dirs(job.root, candidate.paths, env)
    env = dependencies.activated(env, job.root, loans)
    carried = source.file_digests(
        job.root, dependencies.find_carried(store, candidate.paths, job.settings.carry, sides.is_test_side)
    )
    stageable = source.stageable(store, candidate.id, changes) if job.kind == "worktree" else ()
    parents = dict.fromkeys((four.base, four.flip, for_checks[four.base], for_checks[four.flip]), job.base)
    materials = CheckoutInputs(store, GitDirs(store, parents, _tip(job, store)), loans, carried)
    isolation, notes = _isolation(job, materials, four, folder)

    reporting.prepare_reporters(
        folder / "kit", candidate, [*filter(sides.is_test_side, sides.paths), *held], [*changes, *held], env
    )
    return Stage(
        job=job,
        folder=folder,
        temp=temp,
        materials=materials,
        source=CandidateRef(job.kind, candidate.id, job.origin, carried, stageable),
        trees=four,
        sides=sides,
        facts=_facts(store, base, candidate, four, sides),
        suites=_suites(job, base, candidate, env),
        scope=_scope(store, four, sides),
        env=env,
        isolation=isolation,
        held=frozenset(held),
        for_checks=for_checks,
        notes=notes,
    )


def _tip(job: Job, store: Store) -> str:
    try:
        return job.base if job.kind == "patch" else store.resolve(f"{job.origin or 'HEAD'}^{{commit}}")
    except GitFailed:  # a branch with no commit yet
        return job.base


def _isolation(
    job: Job, materials: CheckoutInputs, four: trees.Trees, folder: Path
) -> tuple[Isolation, tuple[str, ...]]:
    settings, workspace = job.settings, materials.store.workspace
    obstacle = (
        "--sandbox is off" if settings.sandbox == "off" else sandbox.obstacle(folder / "trial", settings.no_network)
    )
    if obstacle is None:
        shared = materials.store.edited(four.candidate, dict.fromkeys(four.changes))
        guarded = [folder.parent, workspace.common_dir, workspace.git_dir, job.verdict_file.parent]
        if workspace.common_dir.name == ".git":
            guarded.insert(0, workspace.common_dir.parent)  # the main checkout of a linked worktree
        return sandbox.Sandbox(materials, folder / "layers", shared, guarded, [state_home()], settings.no_network), ()
    if settings.sandbox == "on" or settings.no_network:
        flag = "--no-network" if settings.no_network else "--sandbox on"
        raise Refused(f"{flag} needs the sandbox, but {obstacle}. Install bubblewrap 0.11 or later, or drop the flag.")
    notes = (f"Commands ran in plain checkouts with no sandbox: {obstacle}.",) if settings.sandbox == "auto" else ()
    return Pool(materials, folder / "slots"), notes


def _facts(store: Store, base: Tree, candidate: Tree, four: trees.Trees, sides: Sides) -> ChangeFacts:
    manifests = b"\n".join(base.read(path) or b"" for path in base.paths if _MANIFEST.fullmatch(path))
    added = {path for path, change in four.changes.items() if change.before is None}
    scripts = b"\n".join(candidate.read(path) or b"" for path in four.product if path.endswith(_DEFINES_PROGRAMS))
    names = {posixpath.basename(path) for path in added}
    programs = {
        *names,
        *(name.rpartition(".")[0] for name in names),
        *_DEFINITION.findall(scripts.decode(errors="replace")),
    }
    tests = edits(store, four.base, four.candidate, [path for path in four.test_side if path.endswith(".py")])
    return ChangeFacts(
        paths=sides.paths,
        added=added,
        programs=programs - {""},
        test_side=four.test_side | four.two_sided,
        python_tests={edit.path: edit for edit in tests},
        manifests=manifests.decode(errors="replace"),
    )


def _suites(job: Job, base: Tree, candidate: Tree, env: Mapping[str, str]) -> tuple[str, ...]:
    if job.settings.no_suite or job.settings.suite_command:
        return tuple(dict.fromkeys(job.settings.suite_command))
    return tuple(suites.detect(base, candidate, job.plan.commands, env.get("PATH", os.defpath)))


def _scope(store: Store, four: trees.Trees, sides: Sides) -> frozenset[str] | None:
    def mentioning(word: str) -> list[str]:
        try:
            found = names(store.git("grep", "-lzwF", "-e", word, four.replay, "--", "*.py"))
        except GitFailed as error:
            if error.said:
                raise
            return []  # Git says nothing, and exits 1, when nothing matches
        return [path for name in found if sides.is_test_side(path := name.partition(":")[2])]

    if four.two_sided or not all(path.endswith(".py") for path in four.test_side):
        return None
    return replay_scope(edits(store, four.base, four.candidate, sorted(four.test_side)), sides.holds_tests, mentioning)
