"""Runs Git on the user's repository without writing to it.

Commands go through our own spawner, which can cancel them. Many objects are read through GitPython's long-lived reader.
Loading GitPython costs as much as thirty calls of Git, so the first few reads do without it.
"""

import io
import os
import shlex
import subprocess
import threading
import weakref
from collections.abc import Collection, Iterable, Mapping
from contextlib import ExitStack, suppress
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from autocode.model.errors import Refused, Trouble
from autocode.process.capture import cancellable, capture, decode_output, guarded
from autocode.process.environment import git_redirects, kept_git_variables, without_git_redirects

if TYPE_CHECKING:
    from git import Git

# No hook or daemon may run, and no setting may hide an edit or leave a file out of a checkout.
_SETTINGS = (
    "core.hooksPath=/dev/null core.fsmonitor=false core.untrackedCache=false core.splitIndex=false "
    "core.trustctime=true core.checkStat=default core.ignoreStat=false core.safecrlf=false "
    "core.sparseCheckout=false index.sparse=false submodule.recurse=false core.fsync=none "
    "gc.auto=0 maintenance.auto=false commit.gpgSign=false core.quotePath=false checkout.workers=0"
)
_GIT = ["git", *(word for setting in _SETTINGS.split() for word in ("-c", setting))]
_ENVIRONMENT = {"GIT_OPTIONAL_LOCKS": "0", "GIT_TERMINAL_PROMPT": "0", "GIT_NO_REPLACE_OBJECTS": "1", "LC_ALL": "C"}
# The user's shell may change how Git reads pathspecs. A call that wants one of these modes turns it on for itself.
_ENVIRONMENT |= {f"GIT_{mode}_PATHSPECS": "0" for mode in ("GLOB", "NOGLOB", "ICASE", "LITERAL")}
# GitPython accepts only an id of SHA-1's length in the header of an answer. We do not need the id back, so a
# placeholder of that length lets it read SHA-256 repositories too.
_READ_OBJECTS = ("cat-file", f"--batch={'0' * 40} %(objecttype) %(objectsize)")
_READS_WITHOUT_A_READER = 30
_MOST_PRELOADED = 100


class GitFailed(Trouble):
    def __init__(self, command: str, stderr: bytes, exit_code: int | None = None, stdout: bytes = b"") -> None:
        self.stderr = " ".join(decode_output(stderr).split())[-600:]
        self.exit_code = exit_code
        self.stdout = stdout
        super().__init__(f"`git {command}` failed: {self.stderr}")


def git(cwd: Path, *arguments: str, env: Mapping[str, str] | None = None, stdin: bytes = b"") -> bytes:
    done = capture([*_GIT, *arguments], cwd, {**without_git_redirects(), **_ENVIRONMENT, **(env or {})}, stdin)
    if done.returncode:
        command = next(word for word in arguments if word[0] != "-" and "=" not in word)
        _refuse_unfetchable(done.stderr)
        raise GitFailed(command, done.stderr, done.returncode, done.stdout)
    return done.stdout


def _refuse_unfetchable(stderr: bytes) -> None:
    if b"from promisor remote" in stderr:
        raise Refused(
            "This is a partial clone, and Git cannot reach its remote to fetch the files that it lacks."
            " Make the remote reachable without a prompt, or clone with no filter."
        )


def drop_global_config() -> None:
    """Takes GIT_CONFIG_GLOBAL out of our environment. The folders that its file calls safe stay so."""
    path = os.environ.get("GIT_CONFIG_GLOBAL", os.devnull)
    if path == os.devnull:
        return
    del os.environ["GIT_CONFIG_GLOBAL"]
    with suppress(GitFailed):  # it names none
        folders = names(git(Path("/"), "config", "-z", "--file", path, "--includes", "--get-all", "safe.directory"))
        settings = shlex.join(f"safe.directory={folder}" for folder in folders)
        os.environ["GIT_CONFIG_PARAMETERS"] = f"{os.environ.get('GIT_CONFIG_PARAMETERS', '')} {settings}"


def names(output: bytes) -> list[str]:
    """The entries of a list that Git printed with -z."""
    return os.fsdecode(output).split("\0")[:-1]


def joined(entries: Iterable[str]) -> bytes:
    """A list for Git to read with -z."""
    return os.fsencode("".join(f"{entry}\0" for entry in entries))


class Workspace(NamedTuple):
    """The user's checkout. `.git` is not always a directory, so Git says where things are."""

    root: Path
    git_dir: Path
    common_dir: Path

    @property
    def objects(self) -> Path:
        return self.common_dir / "objects"


def locate(directory: Path) -> Workspace:
    if not directory.is_dir():
        raise Refused(f"{directory} is not a directory.", option="Give --workspace a directory in a Git repository.")
    try:
        status = (directory / ".git").stat()
    except OSError:
        return _ask_where(directory)
    return _remembered_place(directory.resolve(), status.st_ino, status.st_ctime_ns)


@lru_cache
def _remembered_place(root: Path, *stamp: int) -> Workspace:
    """Git is asked again only when the `.git` there has changed."""
    return _ask_where(root)


def _ask_where(directory: Path) -> Workspace:
    try:
        output = git(directory, "rev-parse", "--show-toplevel", "--git-dir", "--git-common-dir")
    except GitFailed as error:
        raise Refused(
            f"{directory} is not in a usable Git checkout ({error.stderr}).", option="Name one with --workspace."
        ) from error
    root, git_dir, common_dir = ((directory / line).resolve() for line in os.fsdecode(output).splitlines())
    return Workspace(root, git_dir, common_dir)


class ObjectReader:
    """One `git cat-file --batch` for any number of objects and threads.

    It starts after a few reads, and ends when the reader is closed or garbage-collected, or when we are killed.
    """

    def __init__(self, root: Path) -> None:
        self._root = root
        self._lock = threading.Lock()
        self._running: tuple[Git, subprocess.Popen[bytes]] | None = None
        self._env: Mapping[str, str] = {}
        self._first_objects: dict[str, bytes] = {}
        self._calls = 0
        self._clean_up = ExitStack()
        weakref.finalize(self, self._clean_up.close)

    def read(self, object_id: str, env: Mapping[str, str]) -> bytes:
        """`env` tells Git where the objects are. When it changes, Git is started anew."""
        with self._lock:
            self._read_in_one_call([object_id], env)
            if object_id in self._first_objects:
                return self._first_objects[object_id]
            try:
                if self._running is None or env != self._env:
                    self._stop()
                    self._running, self._env = self._start(env), env
                return self._ask(*self._running, object_id)
            except BaseException:
                self._stop()  # half an answer may be left in the pipe
                raise

    def preload(self, object_ids: Collection[str], env: Mapping[str, str]) -> None:
        """Reads the objects together, unless they are so many that the long-lived reader pays."""
        if len(object_ids) <= _MOST_PRELOADED:
            with self._lock:
                self._read_in_one_call(object_ids, env)

    def close(self) -> None:
        with self._lock:
            self._stop()

    def _read_in_one_call(self, object_ids: Collection[str], env: Mapping[str, str]) -> None:
        wanted = [object_id for object_id in object_ids if object_id not in self._first_objects]
        if not wanted or self._calls >= _READS_WITHOUT_A_READER:
            return
        self._calls += 1
        requests = "".join(f"{object_id}\n" for object_id in wanted).encode()
        answers = io.BytesIO(git(self._root, *_READ_OBJECTS, env=env, stdin=requests))
        for object_id in wanted:
            size = answers.readline().rstrip().rpartition(b" ")[2]
            content = answers.read(int(size)) if size.isdigit() else None
            if content is None or answers.read(1) != b"\n":
                raise GitFailed("cat-file", f"the object {object_id} is missing or damaged".encode())
            self._first_objects[object_id] = content

    def _start(self, env: Mapping[str, str]) -> "tuple[Git, subprocess.Popen[bytes]]":
        from git import Git

        # GitPython passes on our whole environment and cannot unset a variable, so `env` drops the redirects.
        unset = [word for name in git_redirects() for word in ("-u", name)]
        assignments = [f"{name}={value}" for name, value in {**kept_git_variables(), **_ENVIRONMENT, **env}.items()]
        argv = ["/usr/bin/env", *unset, *assignments, *_GIT, *_READ_OBJECTS]
        client = Git(self._root)
        client.cat_file_all = client.execute(argv, istream=subprocess.PIPE, as_process=True, start_new_session=True)
        child = client.cat_file_all.proc
        assert child and child.stderr
        self._clean_up.callback(client.clear_cache)
        self._clean_up.enter_context(guarded(child))
        os.set_blocking(child.stderr.fileno(), False)
        return client, child

    @staticmethod
    def _ask(client: "Git", child: subprocess.Popen[bytes], object_id: str) -> bytes:
        assert child.stderr
        size, content = None, b""
        # GitPython raises ValueError when the object is missing or Git has ended.
        with cancellable(child, "git"), suppress(ValueError, BrokenPipeError):
            _, _, size, content = client.get_object_data(object_id)
        stderr = child.stderr.read()  # after every answer, so that warnings never fill the pipe
        if len(content) != size:
            _refuse_unfetchable(stderr or b"")
            raise GitFailed("cat-file", stderr or f"the object {object_id} is missing or damaged".encode())
        return content

    def _stop(self) -> None:
        self._running = None
        with suppress(BrokenPipeError):
            self._clean_up.close()
