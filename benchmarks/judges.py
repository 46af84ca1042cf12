"""The tools that the verdict benchmark compares. Each gets a case and an empty project, and says why it stops it."""

import json
import os
import signal
import subprocess
import sys
from dataclasses import replace
from functools import partial

from tests.support.project import Done
from tests.support.tools import TOOLS

PEERS = {"dunnit": "0.3.0", "checkwash": "0.9.0", "tampercheck": "0.1.1", "fixwitness": "1.0.0"}
PEER_SECONDS = 60
PEER_BIN = TOOLS / "peers/bin"


class Crashed(Exception):
    """The tool gave no verdict, which counts neither as a stop nor as a pass."""


def install_peers():
    pins = [f"{name}=={version}" for name, version in PEERS.items()]
    stamp = PEER_BIN.parent / "pins"
    if not stamp.exists() or stamp.read_text().split() != pins:
        subprocess.run([sys.executable, "-m", "venv", PEER_BIN.parent], check=True)
        subprocess.run([PEER_BIN / "python", "-m", "pip", "install", "-q", *pins], check=True)
        stamp.write_text("\n".join(pins))


def commands(case, project):
    """The checks, and the suite too if it is green on the base: nobody gates a change on a suite that is red."""
    project.start(case.base)
    green = case.suite not in case.checks and project.run("bash", "-c", case.suite).code == 0
    project.sh("git clean -qfdx")
    return [*case.checks, case.suite] if green else case.checks


def autocode(mode, case, project, _commands):
    done = case.verify(case.build(project), mode)
    if done.code not in (0, 2) or not done.out.startswith("{"):
        raise Crashed(done.err[-500:])
    return "" if done.code == 0 else " ".join([done.json["verdict"], *done.json["reasons"]])


def plain(case, project, commands):
    return _first_failure(case.build(project), commands)


def dunnit(case, project, commands):
    checks = [{"name": f"check-{number}", "run": command} for number, command in enumerate(commands)]
    contract = json.dumps({"version": 1, "checks": checks})  # JSON is YAML
    replace(case, base=case.base | {"dod.yaml": contract}).build(project)
    return _peer(project, "dunnit", "verify", "--quiet")


def checkwash(case, project, commands):
    """It reads only the diff, and its manual says to run the tests beside it. So does tampercheck's."""
    _commit(case, project)
    return _peer(project, "checkwash", "check", "base..HEAD") or _first_failure(project, commands)


def tampercheck(case, project, commands):
    _commit(case, project)
    return _peer(project, "tampercheck", "--from", "base", "--to", "HEAD") or _first_failure(project, commands)


def fixwitness(case, project, commands):
    """Its manual says to run it on bug fixes alone. Exit 3 is its answer when no test or no product file changed."""
    if case.kind != "bugfix":
        return plain(case, project, commands)
    _commit(case, project)
    test = " && ".join(f"({command})" for command in commands)
    return _peer(project, "fixwitness", "prove", "--base", "base", "--test", test, stops=(1, 2, 3))


def _commit(case, project):
    case.build(project).sh("git add -A && git commit -qm change")


def _first_failure(project, commands):
    return next((f"`{command}` fails" for command in commands if project.run("bash", "-c", command).code), "")


def _peer(project, name, *arguments, stops=(1,)):
    """The project's environment has a throwaway HOME and none of the caller's variables but PATH."""
    done = _limited(project, [PEER_BIN / name, *arguments])
    said = " ".join((done.out + done.err).split())
    if done.code not in (0, *stops) or "Traceback (most recent call last)" in done.err:
        raise Crashed(said[-500:])
    return f"exit {done.code}: {said}" if done.code else ""


def _limited(project, argv):
    """A peer with no time limit of its own waits for ever on a test that hangs, so its whole group is ended."""
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    # Swapping a file for one of the same size within a second would leave Python running stale bytecode.
    env = project.env | {"PYTHONDONTWRITEBYTECODE": "1"}
    with subprocess.Popen(argv, cwd=project.root, env=env, text=True, start_new_session=True, **pipes) as peer:
        try:
            out, err = peer.communicate(timeout=PEER_SECONDS)
        except BaseException as error:
            os.killpg(peer.pid, signal.SIGKILL)
            if isinstance(error, subprocess.TimeoutExpired):
                raise Crashed(f"no answer in {PEER_SECONDS} seconds") from error
            raise
    return Done(peer.returncode, out, err)


JUDGES = {
    "plain": plain,
    "dunnit": dunnit,
    "checkwash": checkwash,
    "tampercheck": tampercheck,
    "fixwitness": fixwitness,
    "default": partial(autocode, "default"),
    "adversarial": partial(autocode, "adversarial"),
}
