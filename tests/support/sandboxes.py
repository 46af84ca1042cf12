"""Gives a project each kind of machine, as far as confinement goes."""

import sys

from autocode.execution.sandbox.means import BUBBLEWRAP, LANDLOCK
from tests.support.tools import missing, program

CONFINED = ("overlays", "no-overlays", "landlock")
EVERY_KIND = (*CONFINED, "none")

# Runs a program under a seccomp filter that answers Landlock's first system call with ENOSYS, as some containers do.
WITHOUT_LANDLOCK = """
import ctypes, os, struct, sys
steps = [(0x20, 0, 0, 0), (0x15, 0, 1, 444), (0x06, 0, 0, 0x50026), (0x06, 0, 0, 0x7FFF0000)]
code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in steps))
libc, word = ctypes.CDLL(None), ctypes.c_ulong
assert libc.prctl(38, word(1), word(0), word(0), word(0)) == 0
assert libc.prctl(22, word(2), struct.pack("HP", len(steps), ctypes.addressof(code))) == 0
os.execv(sys.argv[1], sys.argv[1:])
"""


def on_machine(project, kind):
    if sys.platform != "linux":
        missing("Linux")
    means = LANDLOCK if kind == "landlock" else BUBBLEWRAP
    if kind != "none" and (why := means.obstacle(False)):
        missing(f"a sandbox: {why}")
    if kind == "no-overlays":
        _first_on_path(project, f'case "$*" in *--overlay-src*) exit 1;; esac\nexec {program("bwrap")} "$@"')
    elif kind != "overlays":
        _first_on_path(project, "echo 'no namespaces' >&2; exit 1")
    if kind == "none":
        project.launcher = [sys.executable, "-c", WITHOUT_LANDLOCK]
    return project


def _first_on_path(project, bwrap):
    project.write({"../machine/bwrap": f"#!/bin/sh\n{bwrap}\n"})
    project.env["PATH"] = f"{project.scratch}/machine:{project.env['PATH']}"
