"""A shell project, whose checks take milliseconds, and a way to see whether a process is alive."""

import os
import subprocess
import time

from tests.support.project import criteria

BASE = {".gitignore": "*.local\n", "triple.sh": "#!/bin/sh\necho $(($1 + 3))\n"}
FIX = {"triple.sh": "#!/bin/sh\necho $(($1 * 3))\n"}
CHECK = '[ "$(./triple.sh 2)" = 6 ]'
WRONG = '[ "$(./triple.sh 2)" = 7 ]'


def fixed(project, more=None):
    project.env["PATH"] = os.defpath + ":/usr/local/bin:/opt/homebrew/bin"  # no virtual environment to carry
    return project.start(BASE | (more or {})).write(FIX)


def wanted(*checks, **top):
    return criteria(*(checks or [CHECK]), **top)


class Sleeper:
    """A `sleep` with a length that no other process has."""

    def __init__(self, seconds=120):
        self.command = f"sleep {seconds}.{int.from_bytes(os.urandom(4))}"

    def is_alive(self):
        listing = subprocess.run(["ps", "-A", "-o", "args="], capture_output=True, text=True, check=True).stdout
        return self.command in listing.splitlines()


def eventually(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.05)
    return condition()
