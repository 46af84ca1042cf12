"""The surroundings of one verification's commands: what each may write, and what it gets in place of the rest."""

import os
import threading
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from autocode.execution.cache import build_cache
from autocode.execution.checkouts import Checkout
from autocode.execution.sandbox import denials
from autocode.execution.sandbox.means import LANDLOCK, ROOT, Access, Choice, Means, Policy
from autocode.execution.sandbox.private_folders import Homes, PrivateTemp, SharedTemp, temp_folders
from autocode.execution.sandbox.tool_caches import ToolCaches, repository_cache
from autocode.git.run import Workspace
from autocode.model.errors import Refused
from autocode.model.runs import Failure, TestReport
from autocode.process.installation import state_home
from autocode.process.spawn import Command

_SHARED_MEMORY = Path("/dev/shm")


@dataclass(frozen=True)
class SandboxPaths:
    """The paths that confinement has to know, with links resolved."""

    repository: Path  # the Git directory that all worktrees share
    guarded: Sequence[Path]  # the project and what belongs to it, which stay read-only inside an opened folder
    opened: Sequence[Path]  # by --allow-write
    scratch: Path
    state: Path


def sandbox_paths(
    workspace: Workspace, also_guarded: Sequence[Path], allow_write: Sequence[str], scratch: Path, state: Path
) -> SandboxPaths:
    guarded = [workspace.root, workspace.common_dir, workspace.git_dir, *also_guarded]
    if workspace.common_dir.name == ".git":
        guarded.append(workspace.common_dir.parent)  # the main checkout of a linked worktree
    opened = [_path_to_open(name, workspace.root, state.resolve()) for name in allow_write]
    resolved = [path.resolve() for path in guarded]
    return SandboxPaths(workspace.common_dir.resolve(), resolved, opened, scratch, state.resolve())


def _path_to_open(name: str, root: Path, state: Path) -> Path:
    path = (root / os.path.expanduser(name)).resolve()
    if path.is_relative_to(root):
        text = f"The path {name} lies in the project, of which every command has its own copy."
        raise Refused(text, option="Take it out of --allow-write.")
    if path.is_relative_to(state):
        text = f"The path {name} lies in the folder that holds the sealing key, so no command may write to it."
        raise Refused(text, option="Give --allow-write another path.")
    if not path.exists():
        text = f"Commands cannot be allowed to write to {name}, since there is no {path}."
        raise Refused(text, option="Create it, or give --allow-write the folder that will hold it.")
    return path


@dataclass(frozen=True)
class ReviewerConfinement:
    """A reviewer cannot read our state, which holds the sealing key, and cannot write to the project.

    It keeps the user's real home, since an engine renews its login there.
    """

    means: Means | None
    guarded: Sequence[Path]

    def confine(self, command: Command, folder: Path) -> Command:
        """`folder` is the reviewer's own."""
        if self.means is None:
            return command
        rules: dict[Path, Access] = {ROOT: "write"}
        rules |= dict.fromkeys(self.guarded, "read")
        rules |= {state_home(): "hidden", folder: "write"}
        return self.means.confine(command, Policy(rules))


class Confinement:
    """The commands on one tree share a private home and `/tmp`, as they would by hand. No two trees do."""

    def __init__(
        self,
        choice: Choice,
        paths: SandboxPaths,
        env: Mapping[str, str],
        *,
        withheld: Collection[str],
        no_network: bool,
        has_java: bool,
        no_cache: bool = False,
        has_pnpm: bool = False,
    ) -> None:
        self.means = means = choice.means
        self.name = means.name if means else "checkout"
        self.obstacles = choice.obstacles
        self.can_mount = means is not None and means.can_mount
        self._denial = means.denial if means else ""
        self._paths = paths
        self._env = env
        self._no_network = no_network
        self._has_java = has_java
        ours = [*paths.guarded, paths.scratch, paths.state]
        self.homes = Homes(env, bool(means), ours, paths.state, paths.opened, withheld)
        cache, name = repository_cache(paths.state, paths.repository, paths.scratch)
        self._caches = ToolCaches(cache, name, env, self.homes.real, paths.opened)
        # The caches that we keep for a tool are mounted elsewhere, so that commands see nothing of them in our state.
        self._kept_caches = build_cache(paths.scratch / "uncached") if no_cache else cache
        self.cache_folder = self._kept_caches.folder / f"{name}-kept"
        self.cache_folder_as_seen = paths.scratch / "caches" if self.can_mount else self.cache_folder
        self.cache_folder_as_seen.mkdir(mode=0o700, parents=True, exist_ok=True)
        users = [*paths.guarded, paths.state, self.homes.real]
        named = (Path(part) for value in env.values() for part in value.split(os.pathsep) if part.startswith("/"))
        needed = [*users, paths.scratch, *paths.opened, *named]
        self._private_temp: list[PrivateTemp] = []
        self._shared_temp: list[SharedTemp] = []
        if self.can_mount:
            self._private_temp = [PrivateTemp(real, needed) for real in temp_folders()]
        else:
            self._shared_temp = [SharedTemp(real, users, paths.opened) for real in temp_folders()]
        self._private: dict[str, Path] = {}  # for each tree, the folder that holds its home and its temp folders
        self._commands_own: set[Path] = set()
        self.made_writable: list[Path] = []  # paths that were denied to a command, in the order we dealt with them
        # A store of ours that no command has had yet counts too, as when the user has none.
        self.stores_replaced = int(has_pnpm and self._caches.begin_pnpm_store())
        self._rules_at_start = self._rules()
        self._lock = threading.Lock()

    @property
    def exposed(self) -> list[Path]:
        """The shared temp folders that commands could write to although the user's own files lie there."""
        return [temp.real for temp in self._shared_temp if self.means is LANDLOCK and temp.exposes_the_user]

    def for_reviewers(self) -> ReviewerConfinement:
        return ReviewerConfinement(self.means, self._paths.guarded)

    def home_of(self, tree: str) -> Path:
        return self._private_folder(tree) / "home"

    @contextmanager
    def variables(self, tree: str, temp: Path) -> Iterator[dict[str, str]]:
        """They lead a command to its private home and to our caches, which nobody prunes until the block ends."""
        with self._caches.in_use(), self._kept_caches.in_use(self.cache_folder.name):
            env = self.homes.variables(self.home_of(tree)) | self._caches.variables()
            env["TMPDIR"] = str(temp)
            env |= {name: str(temp) for name in ("TMP", "TEMP") if name in self._env}
            if self._has_java:  # Java prints a line about these options, so other projects get none
                properties = {"user.home": env["HOME"], "java.io.tmpdir": str(temp), **self._caches.java_properties()}
                options = [f'-D{name}="{value}"' for name, value in properties.items()]
                env["JAVA_TOOL_OPTIONS"] = " ".join([*options, self._env.get("JAVA_TOOL_OPTIONS", "")]).strip()
            yield env

    def confine(self, command: Command, tree: str, checkout: Checkout, folder: Path) -> Command:
        """The command may also write in `folder`."""
        if self.means is None:
            return command
        private, writable = self._private_folder(tree), [folder, *checkout.writable]
        self._commands_own.update(writable)
        rules = self._rules()
        rules |= dict.fromkeys([*writable, private / "home"], "write")
        mounts = [argument for temp in self._private_temp for argument in temp.mounts(private)]
        if self.can_mount and _SHARED_MEMORY.is_dir():
            mounts += ["--tmpfs", str(_SHARED_MEMORY)]
        kept = ["--bind", str(self.cache_folder), str(self.cache_folder_as_seen)] if self.can_mount else []
        return self.means.confine(command, Policy(rules, self._no_network, mounts, [*checkout.mounts, *kept]))

    def make_denied_paths_writable(self, output: str, writable_before: int) -> bool:
        """Gives later commands something harmless to write to, in place of what a failed command was denied.

        True when that command is worth running again, because a path that it needs became writable after it started.
        `writable_before` is the length that `made_writable` had then.
        """
        denied = [path for error in denials.errors(output, self._denial) for path in self._denied(error)]
        with self._lock:
            for path in denied:
                if any(map(path.is_relative_to, self.made_writable)):
                    continue
                if place := self._make_writable(path):
                    self.made_writable.append(place)
            newly_writable = self.made_writable[writable_before:]
            return any(path.is_relative_to(place) for path in denied for place in newly_writable)

    def attributed(self, report: TestReport, output: str) -> TestReport:
        """`report`, with the sandbox as the cause of each failure that it brought about."""
        return denials.attributed(report, output, self._denial, self._our_doing)

    def _private_folder(self, tree: str) -> Path:
        with self._lock:
            if tree not in self._private:
                folder = self._paths.scratch / f"h{len(self._private)}"
                self.homes.make(folder / "home")
                for temp in self._private_temp:
                    temp.make(folder)
                self._private[tree] = folder
            return self._private[tree]

    def _rules(self) -> dict[Path, Access]:
        """What holds for every command."""
        open_temp = [temp.real for temp in self._shared_temp if temp.is_open]
        shared = [] if self.can_mount else [_SHARED_MEMORY, *open_temp]
        rules: dict[Path, Access] = dict.fromkeys([*shared, *self._paths.opened], "write")
        closed: dict[Path, Access] = dict.fromkeys(self._paths.guarded, "read")
        closed[self._paths.state] = "hidden"
        # Landlock lets nothing be made in a folder that holds an exception, so an open temp folder has none.
        rules |= {path: access for path, access in closed.items() if not any(map(path.is_relative_to, self.exposed))}
        return rules | {self._caches.folder: "write", self.cache_folder_as_seen: "write"}

    def _make_writable(self, path: Path) -> Path | None:
        if store := self._caches.replace_store(path):
            self.stores_replaced += 1
            return store
        if place := self.homes.make_writable(path):
            return place
        for temp in self._shared_temp:
            if temp.open_for(path):
                return temp.real
        return None

    def _denied(self, error: denials.Error) -> list[Path]:
        """Those of the error's paths that the user may write and a command may not, by the user's own names."""
        if error.kind not in ("denied", "mkdir") or self.means is None:
            return []
        policy, denied = Policy(self._rules_at_start), []
        named = [path for path in error.paths if error.kind == "denied" or self._may_be_mounted_read_only(path)]
        for path in map(self.homes.original, named):
            real = Path(os.path.realpath(path))
            is_open = policy.access(real) == "write" or not self._commands_own.isdisjoint((real, *real.parents))
            if not is_open and os.access(_nearest_existing(path), os.W_OK):
                denied.append(path)
        return denied

    def _may_be_mounted_read_only(self, path: Path) -> bool:
        """False in a checkout, a private home or a temp folder, where a parent that is reported missing really is."""
        parent = _nearest_existing(path).resolve()
        is_private = any(parent.is_relative_to(top.resolve()) for top in (*self._paths.guarded, self._paths.scratch))
        return self.can_mount and not is_private and parent not in (_SHARED_MEMORY, *temp_folders())

    def _our_doing(self, error: denials.Error) -> Failure | None:
        """Its subject is the folder that --allow-write would have to open, where that would help."""
        if error.kind == "cross-device":
            return Failure("access", error.line) if self.means and error.paths else None
        if error.kind != "denied" and (lacking := next(filter(None, map(self.homes.lacks, error.paths)), None)):
            return Failure("sandbox", error.line, str(lacking))
        for path in self._denied(error):
            nearest = _nearest_existing(path)
            folder = nearest if nearest.is_dir() else nearest.parent
            can_be_opened = not any(map(folder.resolve().is_relative_to, (*self._paths.guarded, self._paths.state)))
            return Failure("sandbox", error.line, str(folder) if can_be_opened else "")
        return None


def _nearest_existing(path: Path) -> Path:
    return next(place for place in (path, *path.parents) if os.path.exists(place))
