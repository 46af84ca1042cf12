"""What a confined command may do with files, and the three means of enforcing that: bubblewrap, Landlock, Seatbelt."""

import os
import shutil
import sys
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Literal, Protocol

from autocode.model.errors import Refused
from autocode.model.settings import Settings
from autocode.process.capture import why_it_fails
from autocode.process.spawn import Command, Ruleset
from autocode.process.supervisor import LANDLOCK_CREATE_RULESET, ROOT_KEEPS

Access = Literal["hidden", "read", "write"]
ROOT = Path("/")
_APPARMOR_SWITCH = Path("/proc/sys/kernel/apparmor_restrict_unprivileged_userns")  # on since Ubuntu 24.04


@dataclass(frozen=True)
class Policy:
    """A rule covers a path and all below it. The deepest rule decides, and with none a path can only be read."""

    paths: Mapping[Path, Access] = field(default_factory=dict)
    no_network: bool = False
    mounts_below: Sequence[str] = ()  # bubblewrap's arguments for mounts that the rules' paths are laid over
    mounts_above: Sequence[str] = ()  # and for mounts that are laid over those paths

    @cached_property
    def rules(self) -> dict[Path, Access]:
        """With links resolved, and each folder before what it holds."""
        resolved: dict[Path, Access] = {ROOT: "read"}
        resolved |= {path.resolve(): access for path, access in self.paths.items()}
        return dict(sorted(resolved.items()))

    def access(self, path: Path) -> Access:
        return next(self.rules[place] for place in (path, *path.parents) if place in self.rules)


class Means(Protocol):
    """One way of enforcing a policy."""

    name: str
    denial: str  # a regular expression for the error that a program prints when a write is denied
    can_mount: bool

    def obstacle(self, no_network: bool) -> str | None:
        """Why it does not work on this machine, or None when it does."""

    def confine(self, command: Command, policy: Policy) -> Command: ...


class Bubblewrap:
    """Mounts the whole disk read-only, and opens only what the policy names."""

    name = "bubblewrap"
    denial = r"read-?only ?file ?system|EROFS"
    can_mount = True

    def obstacle(self, no_network: bool) -> str | None:
        if sys.platform != "linux":
            return "bubblewrap needs Linux"
        if not shutil.which("bwrap"):
            return "bubblewrap is not installed"
        error = why_it_fails([*self._arguments(Policy(no_network=no_network), ROOT), "true"])
        if error and _APPARMOR_SWITCH.is_file() and _APPARMOR_SWITCH.read_text().strip() == "1":
            error += f"; AppArmor restricts it, which `sudo sysctl kernel.{_APPARMOR_SWITCH.name}=0` lifts"
        return error and f"bubblewrap does not work here ({error})"

    def confine(self, command: Command, policy: Policy) -> Command:
        return replace(command, argv=[*self._arguments(policy, command.cwd), *command.argv], cwd=ROOT)

    def has_overlays(self, folder: Path, no_network: bool, for_builds: bool) -> bool:
        """They need bubblewrap 0.11. A build's also need the new `folder` on a file system that is no overlay."""
        for place in ("layer/inner", "target"):
            (folder / place).mkdir(parents=True)
        mounts = overlay_mount([folder / "layer"], folder / "target", folder / "upper" if for_builds else None)
        arguments = self._arguments(Policy(no_network=no_network, mounts_above=mounts), folder / "target")
        return why_it_fails([*arguments, "sh", "-c", "rmdir inner && mkdir inner"]) is None

    def _arguments(self, policy: Policy, cwd: Path) -> list[str]:
        bind = {"read": "--ro-bind", "write": "--bind"}
        arguments = [shutil.which("bwrap") or "bwrap", bind[policy.access(ROOT)], "/", "/"]
        arguments += ["--dev-bind", "/dev", "/dev", "--proc", "/proc", "--unshare-pid", "--die-with-parent"]
        if policy.no_network:
            arguments.append("--unshare-net")
        if os.getuid() == 0:
            arguments += ["--cap-drop", "ALL"]
            for capability in ROOT_KEEPS:
                arguments += ["--cap-add", f"CAP_{capability}"]
        arguments += policy.mounts_below
        for path, access in policy.rules.items():
            if path != ROOT and os.path.exists(path):
                arguments += ["--tmpfs", str(path)] if access == "hidden" else [bind[access], str(path), str(path)]
        return [*arguments, *policy.mounts_above, "--chdir", str(cwd), "--"]


def overlay_mount(layers: Sequence[Path], target: Path, upper: Path | None = None) -> list[str]:
    """bubblewrap's arguments to mount `layers`, the last on top. What is written goes to `upper`, or else to memory."""
    sources = [argument for layer in layers for argument in ("--overlay-src", str(layer))]
    if upper is None:
        return [*sources, "--tmp-overlay", str(target)]
    work = upper.with_name(f"{upper.name}-work")
    for folder in (upper, work):
        folder.mkdir(parents=True)
    return [*sources, "--overlay", str(upper), str(work), str(target)]


class Landlock:
    """Needs no privilege and no program. The supervisor applies the ruleset that is made here."""

    name = "landlock"
    denial = r"permission ?denied|EACCES|AccessDeniedException"
    can_mount = False

    _WRITE_FILE, _READ_FILE, _TRUNCATE = 1 << 1, 1 << 2, 1 << 14
    _CHANGE_FOLDER = sum(1 << bit for bit in range(4, 14))  # to remove, make and move entries of every kind
    _OLDEST_VERSION = 2  # before Linux 5.19, no confined program could move a file to another folder
    _VERSION_WITH_TRUNCATE = 3
    _DEVICES = ("/dev", "/proc")  # their files may be written, as /dev/null is, and none may be made or removed

    def obstacle(self, no_network: bool) -> str | None:
        if no_network:
            return "Landlock cannot give a command a network of its own"
        if sys.platform != "linux" or self._version < self._OLDEST_VERSION:
            return "Landlock is not available (it needs Linux 5.19)"
        return None

    def confine(self, command: Command, policy: Policy) -> Command:
        write_file = self._WRITE_FILE
        if self._version >= self._VERSION_WITH_TRUNCATE:
            write_file |= self._TRUNCATE
        write_folder = write_file | self._CHANGE_FOLDER
        grants = [(path, self._READ_FILE) for path in self.granted(policy, {"read", "write"})]
        grants += [(path, write_file) for path in self._DEVICES]
        for path in self.granted(policy, {"write"}):
            grants.append((path, write_folder if os.path.isdir(path) else write_file))
        return replace(command, landlock=Ruleset(self._READ_FILE | write_folder, grants))

    def granted(self, policy: Policy, wanted: Collection[Access]) -> Iterator[str]:
        """Paths that together cover what has the `wanted` access, and nothing else.

        Landlock can only grant a right on a folder and all below it. To leave out one path, we grant its siblings.
        """
        exceptions = {path for path, access in policy.rules.items() if access not in wanted}
        split = {folder for path in exceptions for folder in path.parents}
        waiting = [path for path in policy.rules if path not in exceptions]
        for path in waiting:
            if path in split:
                # A folder that cannot be listed still leads to the rules below it.
                children = _children(path) | {folder for folder in split if folder.parent == path != folder}
                waiting += sorted(children - policy.rules.keys())
            else:
                yield str(path)

    @cached_property
    def _version(self) -> int:
        """Below 1 where the kernel has no Landlock, or a container forbids it."""
        import ctypes  # slow to load, and not needed where bubblewrap works

        return int(ctypes.CDLL(None).syscall(LANDLOCK_CREATE_RULESET, None, ctypes.c_size_t(0), 1))


def _children(folder: Path) -> set[Path]:
    """Without links, since a grant on a link is a grant on what it leads to."""
    with suppress(OSError), os.scandir(folder) as entries:
        return {folder / entry.name for entry in entries if not entry.is_symlink()}
    return set()


class Seatbelt:
    """The sandbox of macOS. This follows Apple's profile language, and has not been run on a Mac."""

    name = "seatbelt"
    denial = r"operation not permitted|EPERM"
    can_mount = False

    _RULES: Mapping[Access, str] = {
        "hidden": "(deny file-read-data file-write* {0})",  # a folder of ours below it must still be reached
        "read": "(allow file-read-data {0}) (deny file-write* {0})",
        "write": "(allow file-read-data file-write* {0})",
    }

    def obstacle(self, no_network: bool) -> str | None:
        if no_network:
            return "Seatbelt cannot give a command a network of its own"
        if sys.platform != "darwin":
            return "Seatbelt needs macOS"
        error = why_it_fails([*self.arguments(Policy()), "/usr/bin/true"])  # it cannot start inside another sandbox
        return error and f"Seatbelt does not work here ({error})"

    def confine(self, command: Command, policy: Policy) -> Command:
        return replace(command, argv=[*self.arguments(policy), *command.argv])

    def arguments(self, policy: Policy) -> list[str]:
        """The last rule that matches decides. Paths are parameters, so that none can be read as part of the profile."""
        rules, parameters = ["(version 1)", "(allow default)"], []
        for number, (path, access) in enumerate(policy.rules.items()):
            rules.append(self._RULES[access].format(f'(subpath (param "PATH{number}"))'))
            parameters += ["-D", f"PATH{number}={path}"]
        rules.append('(allow file-write* (subpath "/dev"))')
        return ["/usr/bin/sandbox-exec", "-p", "\n".join(rules), *parameters, "--"]


BUBBLEWRAP, LANDLOCK, SEATBELT = Bubblewrap(), Landlock(), Seatbelt()
_STRONGEST_FIRST: tuple[Means, ...] = (SEATBELT,) if sys.platform == "darwin" else (BUBBLEWRAP, LANDLOCK)


@dataclass(frozen=True)
class Choice:
    means: Means | None
    obstacles: str = ""  # why no stronger one is used


def _strongest(no_network: bool) -> Choice:
    obstacles: list[str] = []
    for means in _STRONGEST_FIRST:
        obstacle = means.obstacle(no_network)
        if obstacle is None:
            return Choice(means, ", and ".join(obstacles))
        obstacles.append(obstacle)
    return Choice(None, ", and ".join(obstacles))


def choose(settings: Settings) -> Choice:
    """The strongest means that works on this machine. Refuses settings that demand a sandbox where none works."""
    choice = Choice(None, "--sandbox is off") if settings.sandbox == "off" else _strongest(settings.no_network)
    if choice.means is None and (settings.sandbox == "on" or settings.no_network):
        flag = "--no-network" if settings.no_network else "--sandbox on"
        text = f"These settings need the sandbox, but {choice.obstacles}."
        remedy = "Let bubblewrap run" if shutil.which("bwrap") else "Install bubblewrap"
        raise Refused(text, option=f"{remedy}, or drop {flag}.")
    return choice
