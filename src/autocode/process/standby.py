"""Helper processes that wait between tasks, since starting one costs more than most of its tasks.

Each ends when its stdin does, so none outlives us. None stays behind in a program that imports us either: they wait
only while a block of `reusing_processes` is open. Standard library only: the Stop hook uses it.
"""

import subprocess
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

Process = subprocess.Popen[bytes]

_lock = threading.Lock()
_idle: list[Process] = []
_open_blocks = 0


@contextmanager
def reusing_processes() -> Iterator[None]:
    global _open_blocks
    with _lock:
        _open_blocks += 1
    try:
        yield
    finally:
        with _lock:
            _open_blocks -= 1
            while _idle and not _open_blocks:
                end(_idle.pop())


def take(argv: Sequence[str]) -> Process:
    """An idle process of that program, or a new one. Its pipes have no buffers, and its stderr goes to its stdout."""
    with _lock:
        for process in [process for process in _idle if process.args == argv]:
            _idle.remove(process)
            if process.poll() is None:
                return process
            end(process)
    pipe = subprocess.PIPE
    return subprocess.Popen(argv, 0, stdin=pipe, stdout=pipe, stderr=subprocess.STDOUT, cwd="/", start_new_session=True)


def give_back(process: Process) -> None:
    """The process must be waiting for its next task."""
    with _lock:
        if _open_blocks:
            _idle.append(process)
            return
    end(process)


def end(process: Process) -> None:
    """For a process that has no task, or whose task can no longer be ended in good order."""
    with suppress(BrokenPipeError), process:
        process.kill()
