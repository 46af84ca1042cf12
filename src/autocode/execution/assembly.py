"""Makes the parts that run one verification's commands, and gives each of them what it needs."""

import os
from collections.abc import Mapping
from pathlib import Path

from autocode.change.built_packages import built_packages
from autocode.dependencies import fingerprint
from autocode.dependencies.find import DependencyDir, activated, active_environment, find_neighbours
from autocode.dependencies.install import InstallCommand
from autocode.execution.builds import Builds, BuildShell, Installer, Installs
from autocode.execution.cache import install_cache, result_cache
from autocode.execution.checkouts import CheckoutInputs, Checkouts, GitDirs, Spares
from autocode.execution.collisions import Collisions
from autocode.execution.controls import Controls
from autocode.execution.daemons import Daemons, OverlaysFirst
from autocode.execution.launch import Launcher
from autocode.execution.overlay_checkouts import OverlayCheckouts
from autocode.execution.plain_checkouts import PlainCheckouts
from autocode.execution.progress import RunTracker
from autocode.execution.run_cache import RunCache, SealedRuns
from autocode.execution.sandbox import means
from autocode.execution.sandbox.confinement import Confinement, sandbox_paths
from autocode.execution.shell import Logs, Shell
from autocode.execution.withholding import inherited_variables
from autocode.git.run import GitFailed
from autocode.git.store import Store, Tree
from autocode.model.change import ChangeSet
from autocode.model.job import Job
from autocode.process.installation import code_digest, state_home
from autocode.runners import jvm, node, reporting


class Execution:
    """Only the function that makes it holds it, and hands its parts on. Close it after the last command."""

    def __init__(
        self,
        job: Job,
        store: Store,
        change: ChangeSet,
        carried: Mapping[str, str],
        dependency_dirs: tuple[DependencyDir, ...],
        scratch: Path,
        logs: Logs,
        tracker: RunTracker,
    ) -> None:
        """Blocks, and refuses sandbox settings that cannot be met. `carried` has ignored files with their digests."""
        self._job, self._store, self._change, self._scratch, self._logs = job, store, change, scratch, logs
        self._carried, self._dependency_dirs, self._state = carried, dependency_dirs, state_home()
        self._reporters = scratch / "reporters"
        settings, candidate = job.settings, Tree(store, change.trees.candidate)
        self._setup_command = settings.setup_command or built_packages(job, store, change).command

        variables = inherited_variables(store, candidate.id, settings.pass_env, carried)
        self._inherited = variables.given
        self._activated = activated(variables.given, job.root, dependency_dirs)

        also_guarded = [job.verdict_file.parent, *(dependency.path for dependency in dependency_dirs)]
        paths = sandbox_paths(store.workspace, also_guarded, settings.allow_write, scratch, self._state)
        self.confinement = Confinement(
            means.choose(settings),
            paths,
            variables.given,
            withheld=variables.withheld,
            no_network=settings.no_network,
            no_cache=settings.no_cache,
            has_java=jvm.has_sources(candidate),
            has_pnpm=node.uses_pnpm(candidate),
        )

        self._inputs = self._checkout_inputs()
        daemons, plain = self._find_daemons(), PlainCheckouts(self._inputs, scratch / "p", self.confinement.can_mount)
        self._has_overlays = self._can_use_overlays(daemons)
        self._checkouts: list[Checkouts] = [self._overlays(daemons), plain] if self._has_overlays else [plain]
        present = {*carried, *(dependency.inside for dependency in dependency_dirs if dependency.inside)}
        self.controls = Controls(
            store, candidate.id, present, variables.withheld, variables.replaced, self._has_overlays
        )
        self.dependencies = fingerprint.DependencyFingerprints(
            job.root, dependency_dirs, self._inputs.neighbours, variables.given
        )

        test_side, changed = [*change.test_side, *change.held], [*change.files, *change.held]
        reporting.prepare_reporters(self._reporters, candidate, test_side, changed, self._activated)
        shell = Shell(job.root, scratch, self._reporters, variables.given, self.confinement, tracker)
        build_shell = BuildShell(shell, self.confinement, logs, settings.check_timeout)
        are_installs_kept = not settings.no_cache and os.access(self._state, os.W_OK | os.X_OK)
        self._installs = Installs(install_cache(self._state if are_installs_kept else scratch))
        self._installer = self._make_installer(build_shell)

        def launcher_in(checkouts: Checkouts) -> Launcher:
            builds = Builds(dependency_dirs, self._installer, self._setup_command, checkouts, build_shell)
            return Launcher(store, change, builds, checkouts, self.controls, shell, self.confinement, logs)

        self.launcher: Launcher | OverlaysFirst = launcher_in(plain)
        if self._has_overlays:
            self.launcher = OverlaysFirst(launcher_in(self._checkouts[0]), self.launcher, daemons)

    def run_cache(self, key: bytes, resumable: bool) -> RunCache:
        entries = SealedRuns(result_cache(self._state), key)
        return RunCache(entries, self._logs, self._change, self._shared_inputs, self._tree_inputs, resumable)

    def collisions(self) -> Collisions:
        def uses_of_slots() -> object:
            commands = (*self._change.suites, *self._job.plan.commands)
            in_files = self._store.grep(self._change.trees.candidate, ".*AUTOCODE_SLOT.*")
            return sorted({*in_files, *(command for command in commands if "AUTOCODE_SLOT" in command)})

        return Collisions(result_cache(self._state), self._store.workspace.common_dir, uses_of_slots)

    def keep_spares(self) -> None:
        """No command may be running."""
        for checkouts in self._checkouts:
            checkouts.close()

    def close(self) -> None:
        self._installs.close()

    def _checkout_inputs(self) -> CheckoutInputs:
        job, store, trees, check_trees = self._job, self._store, self._change.trees, self._change.check_trees
        on_the_base = {trees.base, trees.flip, check_trees.base, check_trees.flip}
        branch = job.origin if job.kind == "branch" else ""
        return CheckoutInputs(
            store,
            GitDirs(store, job.base, on_the_base, _tip(job, store), branch),
            Spares(store, trees.candidate, self._scratch.parent, None if job.settings.no_cache else self._state),
            self._carried,
            find_neighbours(store, (trees.base, trees.candidate)),
            active_environment(self._inherited),
        )

    def _find_daemons(self) -> Daemons:
        plan, settings = self._job.plan, self._job.settings
        probes = [condition.probe.script for condition in plan.conditions if condition.probe]
        commands = [*plan.commands, *probes, *self._change.possible_suites, self._setup_command]
        cache = None if settings.no_cache else result_cache(self._state)
        folder = self._scratch / "daemons"
        return Daemons(self._job.root, self._dependency_dirs, commands, self._activated, folder, cache)

    def _overlays(self, daemons: Daemons) -> OverlayCheckouts:
        unchanged = self._store.edited(self._change.trees.candidate, dict.fromkeys(self._change.files))
        return OverlayCheckouts(self._inputs, self._scratch / "layers", unchanged, daemons.covers())

    def _can_use_overlays(self, daemons: Daemons) -> bool:
        if not self.confinement.can_mount or daemons.are_expected(self._store, self._change):
            return False
        settings = self._job.settings
        folder = self._scratch / "overlay-test"
        return means.BUBBLEWRAP.has_overlays(folder, settings.no_network, for_builds=bool(self._setup_command))

    def _make_installer(self, shell: BuildShell) -> Installer | None:
        text = self._job.settings.install_command
        if not text:
            return None
        neighbours, fingerprints = self._inputs.neighbours, self.dependencies
        command = InstallCommand(text, self._store, self._dependency_dirs, neighbours, fingerprints, self._inherited)
        checkouts = PlainCheckouts(self._inputs, self._scratch / "i", self.confinement.can_mount)
        return Installer(command, self._installs, checkouts, shell)

    def _shared_inputs(self) -> object:
        """Everything that any run's result depends on, but for its tree and its command.

        The base commit is left out, since every turn has a new one.
        """
        job, settings, env = self._job, self._job.settings, self._activated
        has_python_environment = any(dependency.site_packages for dependency in self._dependency_dirs)
        return {
            "our code": (code_digest(), fingerprint.fingerprint(self._reporters / "autocode_reporter")),
            "project": (str(job.root), self._carried, self._inputs.git_dirs.fingerprint()),
            "sandbox": (self.confinement.name, self._has_overlays, settings.no_network, settings.allow_write),
            "builds": (self._setup_command, settings.install_command),
            "variables": env,
            "dependencies": self.dependencies.at_start,
            "tools": (fingerprint.tool_stamps(env), fingerprint.path_stamps(env)),
            "system Python": None if has_python_environment else fingerprint.system_python_fingerprint(env, job.root),
        }

    def _tree_inputs(self, tree: str) -> object:
        """What the reporters are told about the tree's tests, and which install it gets."""
        test_side = sorted(self._change.test_side & self._store.entries(tree).keys())
        install = self._installer.stamp(tree) if self._installer else None
        return test_side, install


def _tip(job: Job, store: Store) -> str:
    """The commit that the candidate follows."""
    if job.kind == "patch":
        return job.base
    try:
        return store.resolve(f"{job.origin or 'HEAD'}^{{commit}}")
    except GitFailed:  # a branch with no commit yet
        return job.base
