"""The live resources that every command of one verification shares."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from autocode.change.capture import capture, snapshot_trees
from autocode.change.carried import carried_files
from autocode.checkout import source
from autocode.checkout.dependencies import DependencyDir, activated, find_dependency_dirs
from autocode.checkout.git import GitFailed, locate
from autocode.checkout.gitdir import GitDirs
from autocode.checkout.isolation import CheckoutInputs, Isolation
from autocode.checkout.linked import find_neighbours
from autocode.checkout.overlays import Overlays
from autocode.checkout.spares import Spares
from autocode.checkout.store import Store, Tree
from autocode.execution import machine
from autocode.execution.controls import Controls
from autocode.execution.dependency_state import DependencyState
from autocode.execution.installs import INSTALLS, Installs
from autocode.execution.isolation import choose_isolation, places_for
from autocode.execution.sandbox import means
from autocode.execution.sandbox.confinement import Confinement
from autocode.execution.withholding import addresses_without_secrets, set_by_env_files
from autocode.model.change import ChangeSet
from autocode.model.job import CandidateRef, Job, digest
from autocode.process import environment
from autocode.runners import jvm, reporting
from autocode.runners.dependencies import is_manifest

_READ_BY_INSTALLERS = (".tgz", ".whl", ".tar.gz", ".gem", ".patch", ".npmrc")  # besides manifests and lock files
_INSTALLER_OPTION = re.compile(r"(npm_config|pip|uv|poetry|yarn|bundle|composer)_|NODE_ENV$", re.IGNORECASE)


@dataclass(frozen=True)
class RunEnvironment:
    job: Job
    change: ChangeSet
    source: CandidateRef
    folder: Path
    state: Path  # holds the key and the caches
    inputs: CheckoutInputs
    dependency_dirs: tuple[DependencyDir, ...]  # the user's own
    dependency_state: DependencyState
    inherited: Mapping[str, str]  # the variables that commands get from us
    confinement: Confinement
    isolation: Isolation
    controls: Controls

    @property
    def variables(self) -> dict[str, str]:
        return activated(self.inherited, self.job.root, self.dependency_dirs)

    @property
    def installs(self) -> Installs:
        is_lasting = not self.job.settings.no_cache and os.access(self.state, os.W_OK | os.X_OK)
        return Installs((self.state if is_lasting else self.folder) / INSTALLS, self.folder)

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

    def environments_to_install_into(self, tree: str) -> tuple[DependencyDir, ...]:
        """A Python installer adds to the environment that it finds, so it gets a copy. Others start from nothing."""
        has_python = any(
            path.endswith((".py", "requirements.txt", "pyproject.toml")) for path in self.store.entries(tree)
        )
        return tuple(each for each in self.dependency_dirs if has_python and each.site_packages)

    def install_name(self, tree: str) -> str:
        """Trees that have the same one can share their dependencies."""
        entries, state = self.store.entries(tree), self.dependency_state.at_start()
        manifests = {path: entries[path] for path in entries if is_manifest(path) or path.endswith(_READ_BY_INSTALLERS)}
        given = [*(each.path for each in self.environments_to_install_into(tree)), *self.inputs.neighbours]
        context = [str(self.job.root), machine.tool_stamps(self.inherited), [state.get(str(path)) for path in given]]
        options = {name: value for name, value in self.inherited.items() if _INSTALLER_OPTION.match(name)}
        return digest([self.job.settings.install_command, manifests, context, options])[:32]

    def drift(self) -> tuple[str, ...]:
        """What has changed since the change was captured, in sentences."""
        how = source.what_changed(self.store.workspace, self.source, self.job.base)
        folders = [f"A dependency changed during the run: {path}." for path in self.dependency_state.changed()]
        return (f"The source changed during the run: {how}.", *folders) if how else tuple(folders)


def prepare_environment(job: Job, folder: Path, state: Path) -> RunEnvironment:
    store = Store(locate(job.root), folder / "store")
    store.borrowed += job.objects
    base, candidate = snapshot_trees(job, store)
    inherited = environment.for_checks(job.settings.pass_env)
    variables = activated(inherited, job.root, find_dependency_dirs(job.root, candidate.paths, inherited))
    return environment_for(job, store, capture(job, store, base, candidate, variables), folder, state)


def environment_for(job: Job, store: Store, change: ChangeSet, folder: Path, state: Path) -> RunEnvironment:
    base, candidate = change.trees.base, Tree(store, change.trees.candidate)
    carried = source.file_digests(job.root, carried_files(job, store, change))
    passed = {*job.settings.pass_env, *set_by_env_files(job.root, carried)}
    withheld = environment.withheld(passed)
    addresses = addresses_without_secrets(store, candidate.id, withheld)
    inherited = environment.for_checks(passed) | addresses
    dependency_dirs = tuple(find_dependency_dirs(job.root, candidate.paths, inherited))
    variables = activated(inherited, job.root, dependency_dirs)
    on_base = {tree for trees in (change.trees, change.check_trees) for tree in (trees.base, trees.flip)}
    git_dirs = GitDirs(store, job.base, on_base, _tip(job, store), job.origin if job.kind == "branch" else "")
    caches = None if job.settings.no_cache else state
    spares = Spares(store, candidate.id, folder.parent, caches)
    inputs = CheckoutInputs(store, git_dirs, carried, find_neighbours(store, (base, candidate.id)), spares)
    places = places_for(job, store.workspace, dependency_dirs, folder, state)
    confinement = Confinement(
        means.choose(job.settings),
        places,
        inherited,
        withheld=withheld,
        no_network=job.settings.no_network,
        has_java=jvm.has_sources(candidate),
    )
    isolation = choose_isolation(job, inputs, change, confinement.can_mount, folder, variables, caches)
    test_side, changed = [*change.test_side, *change.held], [*change.files, *change.held]
    reporting.prepare_reporters(folder / "reporters", candidate, test_side, changed, variables)
    stageable = (
        source.stageable(store, candidate.id, store.changes(base, candidate.id)) if job.kind == "worktree" else ()
    )
    present = {*carried, *(each.inside for each in dependency_dirs if each.inside)}
    return RunEnvironment(
        job=job,
        change=change,
        source=CandidateRef(job.kind, candidate.id, job.origin, carried, stageable),
        folder=folder,
        state=state,
        inputs=inputs,
        dependency_dirs=dependency_dirs,
        dependency_state=DependencyState(job.root, dependency_dirs, inputs.neighbours, inherited),
        inherited=inherited,
        confinement=confinement,
        isolation=isolation,
        controls=Controls(store, candidate.id, present, withheld, addresses, isinstance(isolation, Overlays)),
    )


def _tip(job: Job, store: Store) -> str:
    try:
        return job.base if job.kind == "patch" else store.resolve(f"{job.origin or 'HEAD'}^{{commit}}")
    except GitFailed:  # a branch with no commit yet
        return job.base
