"""Chooses how commands get their checkouts, and how they are confined."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from autocode.checkout import bubblewrap
from autocode.checkout.bubblewrap import Confinement
from autocode.checkout.dependencies import DependencyDir
from autocode.checkout.git import Workspace
from autocode.checkout.isolation import CheckoutInputs, Isolation
from autocode.checkout.pool import Pool
from autocode.checkout.sandbox import Sandbox
from autocode.execution.daemons import may_use_daemon
from autocode.model.change import ChangeSet
from autocode.model.errors import Refused
from autocode.model.job import Job


def choose_confinement(
    job: Job, workspace: Workspace, dependency_dirs: Sequence[DependencyDir], folder: Path, state: Path
) -> tuple[Confinement | None, tuple[str, ...]]:
    """With a note when the sandbox was wanted and does not work."""
    settings = job.settings
    obstacle = "--sandbox is off" if settings.sandbox == "off" else bubblewrap.obstacle(settings.no_network)
    if obstacle is None:
        guarded = [folder.parent, job.root, workspace.common_dir, workspace.git_dir, job.verdict_file.parent]
        guarded += [each.path for each in dependency_dirs]
        if workspace.common_dir.name == ".git":
            guarded.append(workspace.common_dir.parent)  # the main checkout of a linked worktree
        return Confinement(guarded, [state], settings.no_network), ()
    if settings.sandbox == "on" or settings.no_network:
        flag = "--no-network" if settings.no_network else "--sandbox on"
        raise Refused(f"{flag} needs the sandbox, but {obstacle}. Install bubblewrap, or drop the flag.")
    return None, (
        f"Commands ran in plain checkouts with no sandbox: {obstacle}.",
    ) if settings.sandbox == "auto" else ()


def choose_isolation(
    job: Job,
    inputs: CheckoutInputs,
    change: ChangeSet,
    confinement: Confinement | None,
    folder: Path,
    env: Mapping[str, str],
    state: Path | None,
) -> Isolation:
    """An overlay lies at the workspace's own path, where a daemon outside the sandbox would find the user's files."""
    settings, store = job.settings, inputs.store
    probes = [each.probe.script for each in job.plan.conditions if each.probe]
    commands = [*job.plan.commands, *probes, *change.suites, settings.setup_command or ""]
    if (
        confinement
        and not may_use_daemon(store, change, commands, env, state)
        and bubblewrap.has_overlays(folder / "trial", settings.no_network, for_builds=bool(settings.setup_command))
    ):
        shared = store.edited(change.trees.candidate, dict.fromkeys(change.files))
        return Sandbox(inputs, folder / "layers", shared, confinement)
    return Pool(inputs, folder / "p", confinement)
