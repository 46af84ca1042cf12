"""A process that imports the verifier once and then serves one call at a time.

A crash costs only the call under way. When its connection closes, as it does when the caller dies, the call is
cancelled and every command that it started is ended. The usual process pools promise neither: one worker's death
fails every pending call, or a busy worker outlives its parent.
"""

import gc
import os
import select
import subprocess
import sys
import threading
from collections.abc import Awaitable, Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from multiprocessing.connection import Connection, Pipe
from queue import Empty, LifoQueue
from typing import Any, TypeVar

import trio

from autocode.model.errors import Trouble
from autocode.process import bytecode, interruption
from autocode.process.standby import reusing_processes

T = TypeVar("T")
CLEAN_UP_SECONDS = 60
POLL_SECONDS = 0.2


class Worker:
    def __init__(self, env: Mapping[str, str]) -> None:
        self.env = env
        self._connection, theirs = Pipe()
        with theirs:
            argv = [sys.executable, "-P", "-m", __name__, str(theirs.fileno())]
            self._process = subprocess.Popen(
                argv, env=env, stdin=subprocess.DEVNULL, pass_fds=[theirs.fileno()], start_new_session=True
            )

    def call(self, work: Callable[[], Awaitable[T]], is_cancelled: Callable[[], bool]) -> T:
        """`work` must be picklable, and return its failures as values."""
        self._connection.send(work)
        while not self._connection.poll(POLL_SECONDS):
            if is_cancelled():
                raise Trouble("The batch was cancelled.")
        result: T = self._connection.recv()
        return result

    def close(self) -> None:
        self._connection.close()
        try:
            self._process.wait(CLEAN_UP_SECONDS)
        except subprocess.TimeoutExpired:
            self._process.kill()
            self._process.wait()


class Workers:
    """Gives each calling thread an idle worker, or a new one."""

    def __init__(self) -> None:
        self._idle: LifoQueue[Worker] = LifoQueue()

    def call(self, work: Callable[[], Awaitable[T]], env: Mapping[str, str], is_cancelled: Callable[[], bool]) -> T:
        """If the worker dies, the call is made once more in a new one."""
        for _ in range(2):
            with suppress(EOFError, ConnectionError), self._take(env) as worker:
                return worker.call(work, is_cancelled)
        raise Trouble("Its worker process died twice. Check the machine's memory, and run the batch again.")

    def close(self) -> None:
        while not self._idle.empty():
            self._idle.get().close()

    @contextmanager
    def _take(self, env: Mapping[str, str]) -> Iterator[Worker]:
        worker = self._idle_with(env) or Worker(env)
        try:
            yield worker
        except BaseException:
            worker.close()
            raise
        self._idle.put(worker)

    def _idle_with(self, env: Mapping[str, str]) -> Worker | None:
        """An idle worker that was started with other variables is of no further use, so it is closed."""
        with suppress(Empty):
            while True:
                worker = self._idle.get_nowait()
                if worker.env == env:
                    return worker
                worker.close()
        return None


async def _answer(connection: Connection, work: Callable[[], Awaitable[Any]]) -> None:
    async def cancel_when_closed() -> None:
        await trio.lowlevel.wait_readable(connection.fileno())
        nursery.cancel_scope.cancel()

    async with trio.open_nursery() as nursery:
        nursery.start_soon(cancel_when_closed)
        result = await work()
        with suppress(ConnectionError):
            connection.send(result)
        nursery.cancel_scope.cancel()


def _note_when_closed(connection: Connection) -> None:
    """In a thread, since the event loop has no turn while a call's scratch space is being removed."""
    poller = select.poll()
    poller.register(connection, select.POLLHUP)
    poller.poll()
    interruption.note()


def _serve(connection: Connection) -> None:
    threading.Thread(target=_note_when_closed, args=(connection,), daemon=True).start()
    gc.disable()  # the first call's imports make no garbage
    bytecode.keep_privately()
    with suppress(EOFError, ConnectionError), reusing_processes():
        work = connection.recv()
        gc.freeze()
        gc.enable()
        gc.set_threshold(50_000)
        while True:
            trio.run(_answer, connection, work)
            work = connection.recv()


if __name__ == "__main__":
    os.set_inheritable(int(sys.argv[1]), False)
    _serve(Connection(int(sys.argv[1])))
    os._exit(0)  # the batch need not wait for the interpreter to shut down
