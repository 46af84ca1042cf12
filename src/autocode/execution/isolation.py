"""Chooses how commands get their checkouts, and what their confinement must guard."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path

from autocode.checkout.dependencies import DependencyDir
from autocode.checkout.git import Workspace
from autocode.checkout.isolation import CheckoutInputs, Isolation
from autocode.checkout.overlays import Overlays
from autocode.checkout.pool import Pool
from autocode.execution.daemons import may_use_daemon
from autocode.execution.sandbox import bubblewrap
from autocode.execution.sandbox.confinement import Places
from autocode.model.change import ChangeSet
from autocode.model.errors import Refused
from autocode.model.job import Job


def places_for(
    job: Job, workspace: Workspace, dependency_dirs: Sequence[DependencyDir], folder: Path, state: Path
) -> Places:
    guarded = [job.root, workspace.common_dir, workspace.git_dir, job.verdict_file.parent]
    guarded += [dependency.path for dependency in dependency_dirs]
    if workspace.common_dir.name == ".git":
        guarded.append(workspace.common_dir.parent)  # the main checkout of a linked worktree
    guarded = [path.resolve() for path in guarded]
    opened = [_opened(name, job.root, state.resolve()) for name in job.settings.allow_write]
    return Places(workspace.common_dir.resolve(), guarded, opened, folder, state.resolve())


def _opened(name: str, root: Path, state: Path) -> Path:
    path = (root / os.path.expanduser(name)).resolve()
    if path.is_relative_to(root):
        raise Refused(f"--allow-write {name} lies in the project, of which every command has its own copy. Drop it.")
    if path.is_relative_to(state):
        raise Refused(f"--allow-write {name} lies in the folder that holds the sealing key. Name another path.")
    if not path.exists():
        raise Refused(f"--allow-write {name}: there is no {path}. Create it, or name the folder that will hold it.")
    return path


def choose_isolation(
    job: Job,
    inputs: CheckoutInputs,
    change: ChangeSet,
    can_mount: bool,
    folder: Path,
    env: Mapping[str, str],
    state: Path | None,
) -> Isolation:
    """An overlay lies at the workspace's own path, where a daemon outside the sandbox would find the user's files."""
    settings, store = job.settings, inputs.store
    probes = [each.probe.script for each in job.plan.conditions if each.probe]
    commands = [*job.plan.commands, *probes, *change.suites, settings.setup_command or ""]
    if (
        can_mount
        and not may_use_daemon(store, change, commands, env, state)
        and bubblewrap.has_overlays(folder / "trial", settings.no_network, for_builds=bool(settings.setup_command))
    ):
        shared = store.edited(change.trees.candidate, dict.fromkeys(change.files))
        return Overlays(inputs, folder / "layers", shared)
    return Pool(inputs, folder / "p", can_mount)
