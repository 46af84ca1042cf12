"""Runs one command at a time, and outlives everything that it starts. It is a program of its own.

Its stdin is a lifeline from the parent: each order arrives there, and the end of it means "stop now", which
also covers a parent that was killed. Its stdout gets the command's process id, then how the command ended, and then
"ready" if it can take another order. Imports are few because commands that run at once each need a supervisor.
"""

import marshal
import os
import select
import signal
import sys
import time

LIFELINE = 0  # our stdin
GRACE_SECONDS = 1.0
CHUNK = 1 << 18
PR_SET_CHILD_SUBREAPER = 36
PR_SET_NO_NEW_PRIVS = 38
LANDLOCK_CREATE_RULESET, LANDLOCK_ADD_RULE, LANDLOCK_RESTRICT_SELF = 444, 445, 446  # the same on every architecture
LANDLOCK_RULE_PATH_BENEATH = 1
CAPABILITY_VERSION = 0x20080522
# With these, root stays root towards files and processes. It cannot undo a mount, or read another process's memory.
ROOT_KEEPS = {"CHOWN": 0, "DAC_OVERRIDE": 1, "FOWNER": 3, "FSETID": 4, "KILL": 5, "SETGID": 6, "SETUID": 7}
ROOT_KEEPS |= {"NET_BIND_SERVICE": 10}

Ruleset = tuple[int, list[tuple[str, int]]]  # the rights that are taken away, and those granted on each path
Order = tuple[list[str], str, dict[str, str], str, list[str], int, Ruleset | None]  # `supervise` names its parts


class CappedLog:
    """Keeps the first and the last `half` bytes of a stream."""

    def __init__(self, path: str, half: int) -> None:
        self.file = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o644)
        self.half = half
        self.seen = 0
        self.tail = bytearray()

    def add(self, data: bytes) -> None:
        space = max(0, self.half - self.seen)
        self.seen += len(data)
        self._write(data[:space])
        self.tail += data[space:]
        del self.tail[: -self.half]

    def close(self) -> None:
        dropped = self.seen - self.half - len(self.tail)
        if dropped > 0:
            self._write(b"\n[autocode: %d bytes left out here]\n" % dropped)
        self._write(bytes(self.tail))
        os.close(self.file)

    def _write(self, data: bytes) -> None:
        while data:
            data = data[os.write(self.file, data) :]


def adopt_orphans() -> None:
    """Makes us the parent of any daemon that the command starts, so that we can find and end it."""
    if sys.platform == "linux":
        import ctypes

        ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def restrict(handled: int, grants: list[tuple[str, int]]) -> None:
    """Puts this process, and all that it starts, under Landlock."""
    import ctypes
    import struct

    libc = ctypes.CDLL(None, use_errno=True)

    def checked(result: int) -> int:
        if result < 0:
            raise OSError(f"Landlock failed: {os.strerror(ctypes.get_errno())}")
        return result

    ruleset = checked(libc.syscall(LANDLOCK_CREATE_RULESET, struct.pack("=Q", handled), ctypes.c_size_t(8), 0))
    for path, rights in grants:
        try:
            place = os.open(path, os.O_PATH | os.O_NOFOLLOW)
        except OSError:  # it has gone, or is out of the user's reach
            continue
        # A grant that the kernel refuses only leaves the command with less.
        libc.syscall(LANDLOCK_ADD_RULE, ruleset, LANDLOCK_RULE_PATH_BENEATH, struct.pack("=Qi", rights, place), 0)
        os.close(place)
    checked(libc.prctl(PR_SET_NO_NEW_PRIVS, *map(ctypes.c_ulong, (1, 0, 0, 0))))
    checked(libc.syscall(LANDLOCK_RESTRICT_SELF, ruleset, 0))
    header, capabilities = struct.pack("=Ii", CAPABILITY_VERSION, 0), (ctypes.c_uint32 * 6)()
    checked(libc.capget(header, capabilities))
    kept = capabilities[0] & sum(1 << bit for bit in ROOT_KEEPS.values())
    checked(libc.capset(header, struct.pack("=6I", kept, kept, 0, 0, 0, 0)))


def parents() -> dict[int, int]:
    """Every process with its parent."""
    if sys.platform != "linux":
        with os.popen("ps -A -o pid= -o ppid=") as listing:
            return {int(pid): int(parent) for pid, parent in map(str.split, listing)}
    parent_of = {}
    for name in filter(str.isdigit, os.listdir("/proc")):
        try:
            with open(f"/proc/{name}/stat", "rb") as stat:
                parent_of[int(name)] = int(stat.read().rpartition(b")")[2].split()[1])
        except (OSError, IndexError):
            continue
    return parent_of


def descendants() -> list[int]:
    parent_of = parents()
    family = [os.getpid()]
    for member in family:
        family += [pid for pid, parent in parent_of.items() if parent == member]
    return family[1:]


def send(pid: int, signal_number: int) -> None:
    try:
        os.kill(pid, signal_number)
    except OSError:  # it has ended already
        return


def has_children() -> bool:
    """Reaps the children that have ended, and tells whether any is left."""
    try:
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass
    except ChildProcessError:
        return False
    return True


def end_everything(group: int) -> None:
    """Kills the command's process group, and then the descendants that have left it."""
    send(-group, signal.SIGKILL)
    deadline = time.monotonic() + 5
    while has_children() and time.monotonic() < deadline:
        for pid in descendants():
            send(pid, signal.SIGKILL)
        time.sleep(0.005)


def start(argv: list[str], cwd: str, env: dict[str, str], streams: tuple[int, ...], ruleset: Ruleset | None) -> int:
    pid = os.fork()
    if pid:
        return pid
    try:
        os.setsid()
        for target, source in enumerate(streams):
            os.dup2(source, target)
        for number in (signal.SIGPIPE, signal.SIGXFSZ, signal.SIGINT, signal.SIGHUP, signal.SIGQUIT):
            signal.signal(number, signal.SIG_DFL)
        os.chdir(cwd)
        if ruleset:
            restrict(*ruleset)
        os.execvpe(argv[0], argv, env)
    except (OSError, ValueError) as error:
        os.write(2, os.fsencode(f"autocode: {argv[0]}: cannot be run: {error}\n"))
    finally:
        os._exit(127)


def copy(source: int, logs: dict[int, CappedLog], open_pipes: list[int]) -> None:
    data = os.read(source, CHUNK)
    if data:
        logs[source].add(data)
    else:
        open_pipes.remove(source)


def watch(pid: int, logs: dict[int, CappedLog], wakeup: int) -> int | None:
    """Copies output until the command ends. Returns its exit code, or None if we were told to stop it."""
    sources = [LIFELINE, wakeup, *logs]
    deadline = None
    while deadline is None or time.monotonic() < deadline:
        ended, status = os.waitpid(-1, os.WNOHANG)
        if ended == pid:
            return os.waitstatus_to_exitcode(status) if deadline is None else None
        if ended:
            continue
        ready, _, _ = select.select(sources, [], [], None if deadline is None else 0.05)
        for source in ready:
            if source in logs:
                copy(source, logs, sources)
                continue
            is_told_to_stop = source == LIFELINE or signal.SIGTERM in os.read(wakeup, 512)
            if is_told_to_stop and deadline is None:
                sources.remove(LIFELINE)
                send(-pid, signal.SIGTERM)
                deadline = time.monotonic() + GRACE_SECONDS
    return None


def drain(logs: dict[int, CappedLog]) -> None:
    """Copies the output that is still in the pipes, and completes the logs."""
    sources = list(logs)
    deadline = time.monotonic() + GRACE_SECONDS
    while sources and time.monotonic() < deadline:
        ready, _, _ = select.select(sources, [], [], 0)
        if not ready:
            break
        copy(ready[0], logs, sources)
    for pipe, log in logs.items():
        log.close()
        os.close(pipe)


def supervise(order: Order, wakeup: int) -> int | None:
    argv, cwd, env, stdin, paths, half, ruleset = order
    pipes = [os.pipe() for _ in paths]
    logs = {reader: CappedLog(path, half) for (reader, _), path in zip(pipes, paths, strict=True)}
    streams = (os.open(stdin, os.O_RDONLY), pipes[0][1], pipes[-1][1])
    pid = start(argv, cwd, env, streams, ruleset)
    try:
        for stream in set(streams):
            os.close(stream)
        os.write(1, b"%d\n" % pid)
        code = watch(pid, logs, wakeup)
    finally:
        end_everything(pid)
    drain(logs)
    return code


def serve() -> None:
    adopt_orphans()
    wakeup, waker = os.pipe()
    os.set_blocking(waker, False)
    signal.set_wakeup_fd(waker, warn_on_full_buffer=False)
    signal.signal(signal.SIGCHLD, lambda *_: None)
    while True:
        order = marshal.load(sys.stdin.buffer)
        signal.signal(signal.SIGTERM, lambda *_: None)
        code = supervise(order, wakeup)
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        os.write(1, b"stopped\n" if code is None else b"exit %d\n" % code)
        is_told_to_stop = select.select([wakeup], [], [], 0)[0] and signal.SIGTERM in os.read(wakeup, CHUNK)
        if code is None or is_told_to_stop or has_children():
            return
        os.write(1, b"ready\n")


def main() -> None:
    try:
        serve()
    except (OSError, EOFError) as problem:
        sys.exit(str(problem))
    os._exit(0)
