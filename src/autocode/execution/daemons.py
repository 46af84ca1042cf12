"""Keeps daemons out of overlays.

A daemon runs outside the sandbox and sees none of its mounts, so at the project's path it would find the user's own
files. In an overlay each daemon's client is therefore covered by a script that ends the command and leaves a mark.
That command, and every later one, then runs in a plain checkout.
"""

import os
import re
import shlex
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from autocode.dependencies.find import DependencyDir
from autocode.execution.cache import Cache
from autocode.execution.checkouts import LARGE_REPOSITORY
from autocode.execution.launch import Launcher
from autocode.git.store import Store
from autocode.model.change import ChangeSet
from autocode.model.digest import digest
from autocode.model.runs import Run, RunSpec
from autocode.process.capture import decode_output
from autocode.process.spawn import Limit

# Each daemon's client, with the words by which a project calls it or has a tool call it.
_CLIENTS = {
    **{name: name for name in ("docker", "docker-compose", "nerdctl", "vagrant", "gradle", "mvnd", "sbt", "bazel")},
    **{name: name for name in ("buck2", "pants", "dmypy")},
    **{name: name for name in ("act", "sam", "dagger", "earthly", "cross", "devcontainer", "supabase", "ddev")},
    "podman": "podman|docker",
    "bazelisk": "bazel|bazelisk",
    "sccache": "sccache|edition|cargo",
    "watchman": "watchman|jest",
}
_CONTAINER_LIBRARIES = (
    "[Tt]estcontainers|dockerode|dockertest|aiodocker|bollard|docker-(java|api)|docker/docker/client|moby/moby/client"
    "|(import|from) (docker|podman)|(unix:/*|--unix-socket )[a-z/]*(docker|podman)[.]sock"
    '|name = "docker|docker *[=>~]=[0-9]+'  # Python's library, in a lock file or a list of requirements
)
# Where one of these programs is installed, these words tell of a way to a daemon that passes by its client.
_OTHER_WAYS = {"docker": _CONTAINER_LIBRARIES, "podman": _CONTAINER_LIBRARIES, "java": "gradlew"}
_NAMES_A_COMPILER = ("WRAPPER", "LAUNCHER", "CC")  # the endings of variables such as RUSTC_WRAPPER


class Daemons:
    """The daemons that one verification's commands could reach. Only installed clients count."""

    def __init__(
        self,
        root: Path,
        dependency_dirs: Sequence[DependencyDir],
        commands: Sequence[str],
        env: Mapping[str, str],
        folder: Path,
        cache: Cache | None,
    ) -> None:
        self._root = root
        self._in_every_tree = {dependency.path.resolve() for dependency in dependency_dirs}
        self._folder = folder
        self._mark = folder / "marks/called"
        self._cache = cache
        self._memory = f"daemon-called-{digest([str(root), commands])}"
        self._calls = [*commands, *(value for name, value in env.items() if name.endswith(_NAMES_A_COMPILER))]
        found = {name: shutil.which(name, path=env.get("PATH")) for name in (*_CLIENTS, *_OTHER_WAYS)}
        self._clients = {name: Path(path).resolve() for name, path in found.items() if path and name in _CLIENTS}
        self._unseen = [words for name, words in _OTHER_WAYS.items() if found[name]]
        self._unseen += [_CLIENTS[name] for name, program in self._clients.items() if not self._can_cover(program)]

    def are_expected(self, store: Store, change: ChangeSet) -> bool:
        """Whether to use plain checkouts from the start. It errs towards yes, which costs only time."""
        if any(re.search(rf"\b({_CLIENTS[name]})\b", text) for name in self._clients for text in self._calls):
            return True
        if self._clients and self._cache and self._cache.read(self._memory) is not None:
            return True
        if not (words := "|".join(self._unseen)):
            return False
        call = re.compile(rf"\b({words})\b")
        if any(map(call.search, self._calls)) or _base_names(store, change.trees.base, words, self._cache):
            return True
        is_in_the_change = any(call.search(decode_output(file.edit.after)) for file in change.files.values())
        return is_in_the_change and bool(store.grep(change.trees.candidate, words, whole_words=True))  # outside prose

    def covers(self) -> list[str]:
        """bubblewrap's arguments to cover each client at its real path, by whichever name it is called."""
        programs = sorted(set(filter(self._can_cover, self._clients.values())))
        if not programs:
            return []
        marks, script = self._mark.parent, self._folder / "cover"
        marks.mkdir(parents=True)
        script.write_bytes(os.fsencode(f"#!/bin/sh\n: > {shlex.quote(str(self._mark))}\nkill -s KILL 0\n"))
        script.chmod(0o755)
        arguments = ["--bind", str(marks), str(marks)]
        for program in programs:
            arguments += ["--ro-bind", str(script), str(program)]
        return arguments

    def were_called(self) -> bool:
        return os.path.lexists(self._mark)

    def remember_the_call(self) -> None:
        """Later verifications with the same commands are spared the run that found it out."""
        if self._cache:
            self._cache.write(self._memory, b"")

    def _can_cover(self, program: Path) -> bool:
        """Not one that a tree may lack, nor one that stands for other programs too, as `snap` and `mise` do."""
        may_be_lacking = program.is_relative_to(self._root) and self._in_every_tree.isdisjoint(program.parents)
        return program.name in _CLIENTS and not may_be_lacking


@dataclass(frozen=True)
class OverlaysFirst:
    """Makes runs in overlays until a command calls a daemon's client, and in plain checkouts from then on."""

    in_overlays: Launcher
    in_plain_checkouts: Launcher
    daemons: Daemons

    async def launch(self, spec: RunSpec, limit: Limit) -> Run:
        if not self.daemons.were_called():
            run = await self.in_overlays.launch(spec, limit)
            if not self.daemons.were_called():
                return run
            self.daemons.remember_the_call()
        return await self.in_plain_checkouts.launch(spec, limit)


def _base_names(store: Store, base: str, words: str, cache: Cache | None) -> bool:
    """The search reads every blob, so the cache remembers a large base that names none of the words."""
    if cache is None or len(store.entries(base)) < LARGE_REPOSITORY:
        return bool(store.grep(base, words, whole_words=True))
    name = f"no-daemon-{digest([store.available(base), words])}"
    if cache.read(name) is not None:
        return False
    if store.grep(base, words, whole_words=True):
        return True
    cache.write(name, b"")
    return False
