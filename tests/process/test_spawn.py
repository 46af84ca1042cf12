import os
import signal
import subprocess
import sys

import anyio
import pytest

from autocode.process.capture import capture
from autocode.process.concurrency import offload
from autocode.process.spawn import Command, Limit, spawn
from autocode.process.standby import reusing_processes
from tests.support.shell import Sleeper, eventually

pytestmark = pytest.mark.anyio


def bash(script, folder, **more):
    return Command(["bash", "-c", script], folder, os.environ, folder / "log", **more)


@pytest.mark.parametrize(("script", "code"), [("exit 3", 3), ("kill -KILL $$", -9), ("read x", 1)])
async def test_how_a_command_ended(tmp_path, script, code):
    ending = await spawn(bash(script, tmp_path), Limit(60))
    assert (ending.exit_code, ending.timed_out) == (code, False)


async def test_a_log_keeps_its_start_and_its_end(tmp_path):
    await spawn(bash("echo first; head -c 3000000 /dev/zero; echo last", tmp_path, cap=1000), Limit(60))
    log = (tmp_path / "log").read_bytes()
    assert log.startswith(b"first") and log.endswith(b"last\n") and len(log) < 1100


async def test_a_timeout_ends_what_ignores_term_and_is_never_a_success(tmp_path):
    sleeper = Sleeper()
    ending = await spawn(bash(f"(trap '' TERM; {sleeper.command}) & trap 'exit 0' TERM; wait", tmp_path), Limit(1))
    assert (ending.exit_code, ending.timed_out, sleeper.is_alive()) == (None, True, False)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux lets a process adopt orphans")
async def test_a_daemon_ends_with_its_command(tmp_path):
    sleeper = Sleeper()
    await spawn(bash(f"(setsid {sleeper.command} &); sleep 0.2", tmp_path), Limit(60))
    assert not sleeper.is_alive()


async def test_cancelling_offloaded_work_ends_its_helper():
    sleeper = Sleeper()
    with anyio.move_on_after(0.3) as scope:
        await offload(capture, sleeper.command.split())
    assert scope.cancelled_caught and not sleeper.is_alive()


def test_a_helper_and_its_children_end_when_we_are_killed():
    sleeper = Sleeper()
    script = (
        f"from autocode.process.capture import capture; capture(['sh', '-c', 'sleep 0.2; {sleeper.command} | cat'])"
    )
    with subprocess.Popen([sys.executable, "-c", script]) as parent:
        assert eventually(sleeper.is_alive)
        parent.kill()
    assert eventually(lambda: not sleeper.is_alive())


async def supervisor_of(folder, script="true", seconds=60):
    await spawn(bash(f"echo $PPID; {script}", folder), Limit(seconds))
    return int((folder / "log").read_text())


async def test_a_supervisor_serves_again_and_ends_with_the_block(tmp_path):
    with reusing_processes():
        first, second = await supervisor_of(tmp_path), await supervisor_of(tmp_path, "exit 1")
        assert first == second
    with pytest.raises(ProcessLookupError):
        os.kill(first, 0)


async def test_a_supervisor_that_was_stopped_or_killed_is_replaced(tmp_path):
    with reusing_processes():
        timed_out = await supervisor_of(tmp_path, "sleep 60", seconds=2)
        killed = await supervisor_of(tmp_path)
        os.kill(killed, signal.SIGKILL)
        os.waitid(os.P_PID, killed, os.WEXITED | os.WNOWAIT)
        assert len({timed_out, killed, await supervisor_of(tmp_path)}) == 3


async def test_a_command_whose_supervisor_is_killed_is_ended_and_is_no_success(tmp_path):
    sleeper = Sleeper()
    ending = await spawn(bash(f"sleep 0.5; kill -KILL $PPID; {sleeper.command}", tmp_path), Limit(60))
    assert ending.exit_code is None and eventually(lambda: not sleeper.is_alive())


async def test_an_order_may_be_larger_than_a_pipe(tmp_path):
    env = {**os.environ, **{f"LARGE{number}": "x" * 50_000 for number in range(4)}}
    await spawn(Command(["bash", "-c", "echo ${#LARGE3}"], tmp_path, env, tmp_path / "log"), Limit(60))
    assert (tmp_path / "log").read_text() == "50000\n"


def test_a_guard_that_serves_again_ends_its_helper_when_we_are_killed():
    sleeper = Sleeper()
    script = f"""
from autocode.process.capture import capture
from autocode.process.standby import reusing_processes
with reusing_processes():
    capture(["true"])
    capture(["sh", "-c", "sleep 0.2; {sleeper.command} | cat"])"""
    with subprocess.Popen([sys.executable, "-c", script]) as parent:
        assert eventually(sleeper.is_alive)
        parent.kill()
    assert eventually(lambda: not sleeper.is_alive())
