"""The live resources that every command of one verification shares."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from autocode.change.capture import capture, snapshot_trees
from autocode.change.carried import carried_files
from autocode.checkout import dependencies, sandbox, source
from autocode.checkout.git import GitFailed, locate
from autocode.checkout.gitdir import GitDirs
from autocode.checkout.isolation import CheckoutInputs, Isolation
from autocode.checkout.pool import Pool
from autocode.checkout.store import Store
from autocode.model.change import ChangeSet
from autocode.model.errors import Refused
from autocode.model.job import CandidateRef, Job
from autocode.model.runs import Control
from autocode.process import environment
from autocode.runners import reporting


@dataclass(frozen=True)
class RunEnvironment:
    job: Job
    change: ChangeSet
    source: CandidateRef
    folder: Path
    temp: Path  # holds the commands' temp directories
    inputs: CheckoutInputs
    variables: Mapping[str, str]
    isolation: Isolation
    controls: Mapping[Control, tuple[str, ...]]  # the control runs that apply here, and what each brings
    notes: tuple[str, ...]

    @property
    def store(self) -> Store:
        return self.inputs.store

    @property
    def reporters(self) -> Path:
        return self.folder / "reporters"

    @cached_property
    def diff(self) -> bytes:
        return self.store.diff(self.change.trees.base, self.change.trees.candidate)

    def has_old_tests(self, tree: str) -> bool:
        """Then a check may name a test file that only the candidate has."""
        return any(
            tree in (each.base, each.replay) and tree != each.candidate
            for each in (self.change.trees, self.change.check_trees)
        )

    def drift(self) -> tuple[str, ...]:
        """What has changed since the change was captured, in sentences."""
        how = source.what_changed(self.store.workspace, self.source, self.job.base)
        return (f"The source changed during the run: {how}.",) if how else ()


def prepare_environment(job: Job, folder: Path, temp: Path, hidden: Sequence[Path]) -> RunEnvironment:
    """`hidden` are the folders that no command may read."""
    store = Store(locate(job.root), folder / "store")
    base, candidate = snapshot_trees(job, store)
    variables = environment.for_checks(job.settings.pass_env)
    dependency_dirs = dependencies.find_dependency_dirs(job.root, candidate.paths, variables)
    variables = dependencies.activated(variables, job.root, dependency_dirs)
    change = capture(job, store, base, candidate, variables)
    carried = source.file_digests(job.root, carried_files(job, store, change))
    changes = store.changes(base.id, candidate.id)
    stageable = source.stageable(store, candidate.id, changes) if job.kind == "worktree" else ()
    on_base = [tree for trees in (change.trees, change.check_trees) for tree in (trees.base, trees.flip)]
    inputs = CheckoutInputs(
        store, GitDirs(store, dict.fromkeys(on_base, job.base), _tip(job, store)), dependency_dirs, carried
    )
    isolation, notes = _isolation(job, inputs, change, folder, hidden)
    test_side, changed = [*change.test_side, *change.held], [*change.files, *change.held]
    reporting.prepare_reporters(folder / "reporters", candidate, test_side, changed, variables)
    reference = CandidateRef(job.kind, candidate.id, job.origin, carried, stageable)
    return RunEnvironment(job, change, reference, folder, temp, inputs, variables, isolation, {}, notes)


def _tip(job: Job, store: Store) -> str:
    try:
        return job.base if job.kind == "patch" else store.resolve(f"{job.origin or 'HEAD'}^{{commit}}")
    except GitFailed:  # a branch with no commit yet
        return job.base


def _isolation(
    job: Job, inputs: CheckoutInputs, change: ChangeSet, folder: Path, hidden: Sequence[Path]
) -> tuple[Isolation, tuple[str, ...]]:
    settings, workspace = job.settings, inputs.store.workspace
    obstacle = (
        "--sandbox is off" if settings.sandbox == "off" else sandbox.obstacle(folder / "trial", settings.no_network)
    )
    if obstacle is None:
        shared = inputs.store.edited(change.trees.candidate, dict.fromkeys(change.files))
        guarded = [folder.parent, workspace.common_dir, workspace.git_dir, job.verdict_file.parent]
        if workspace.common_dir.name == ".git":
            guarded.insert(0, workspace.common_dir.parent)  # the main checkout of a linked worktree
        return sandbox.Sandbox(inputs, folder / "layers", shared, guarded, hidden, settings.no_network), ()
    if settings.sandbox == "on" or settings.no_network:
        flag = "--no-network" if settings.no_network else "--sandbox on"
        raise Refused(f"{flag} needs the sandbox, but {obstacle}. Install bubblewrap 0.11 or later, or drop the flag.")
    notes = (f"Commands ran in plain checkouts with no sandbox: {obstacle}.",) if settings.sandbox == "auto" else ()
    return Pool(inputs, folder / "slots"), notes
