"""Calls the hook as a host would."""

import json
import os
import pty
import subprocess
import time

from autocode.gate import storage
from tests.support.project import BIN, criteria

# A shell project keeps each verification to a fraction of a second.
BUG = {"double.sh": "#!/bin/sh\necho $(($1 + 2))\n"}
FIXED = {"double.sh": "#!/bin/sh\necho $(($1 * 2))\n"}
STILL_WRONG = {"double.sh": "#!/bin/sh\necho $(($1 + 1))\n"}
CHECK = 'test "$(./double.sh 3)" = 6'
HUMAN = {"verification_method": CHECK, "human_review": True}


def start(project, *checks, flags=()):
    done = project.autocode("task", "start", *project.flags(criteria(*checks or [CHECK]), *flags))
    assert done.code == 0, done
    return project


def event(project, again=False, **more):
    usual = {"session_id": "one", "cwd": str(project.root), "hook_event_name": "Stop", "stop_hook_active": again}
    return json.dumps(usual | more)


def heard(code, out):
    """Holds the answer to the only forms that both hosts accept."""
    answer = json.loads(out) if out else {}
    assert code == 0
    assert set(answer) in ({"decision", "reason"}, {"systemMessage"}, set())
    assert answer.get("decision", "block") == "block"
    return answer


def stop(project, *flags, env=None, stdin=None, **details):
    done = project.autocode("gate", *flags, stdin=event(project, **details) if stdin is None else stdin, env=env)
    return heard(done.code, done.out)


def launch(project, **details):
    reading, writing = os.pipe()
    os.write(writing, event(project, **details).encode())
    os.close(writing)
    with open(reading) as stdin:
        how = {"cwd": project.root, "env": project.env, "stdin": stdin, "stdout": subprocess.PIPE, "text": True}
        return subprocess.Popen([BIN / "autocode", "gate"], **how)


def finish(hook):
    out, _ = hook.communicate(timeout=120)
    return heard(hook.returncode, out)


def until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def at_terminal(project, *arguments, typing):
    ours, theirs = pty.openpty()
    with open(ours, "r+b", buffering=0) as keyboard, open(theirs, "r+b", buffering=0) as terminal:
        keyboard.write(typing.encode())
        how = {"cwd": project.root, "env": project.env, "stdin": terminal, "stdout": terminal, "stderr": terminal}
        code = subprocess.run([BIN / "autocode", *arguments], timeout=120, **how).returncode
        terminal.write(b"\0")
        screen = b""
        while not screen.endswith(b"\0"):
            screen += keyboard.read(1 << 16)
    return code, screen.decode()


def stored(project, name):
    (path,) = project.scratch.glob(f"home/.local/state/autocode/tasks/*/{name}")
    return path


def records(project):
    return list(project.root.glob(".autocode/verification/*/verification.json"))


def assert_sound(project):
    """For work that is not done: no verdict says otherwise, and every file of the gate's is whole."""
    assert not any(
        json.loads(path.read_text())["gate"]["pass"] for path in project.root.glob(".autocode/state/v*.json")
    )
    for name in ("task.json", "ledger.json", "turn.json"):
        assert all(map(storage.load, project.scratch.glob(f"home/.local/state/autocode/tasks/**/{name}")))
