"""Puts a stand-in for a build tool first on PATH. Its `test` goes through inside/shims/; all else goes straight on."""

import os
import shlex
import shutil
import sys
from collections.abc import Mapping

from autocode.runners.ecosystem import Rig

_SCRIPT = """#!/bin/sh
{preamble}
case "${{AUTOCODE_NESTED+nested}} $* " in
  nested*) ;;
  *" test "* | *" t "*) exec {python} -I -S -B -c {program} {kit} "${{LC_CTYPE-}}" {real} "$@" ;;
esac
exec {real} "$@"
"""
# Python sets LC_CTYPE when it starts in the C locale, and the tests must not see that.
_PROGRAM = """import os, sys
_, kit, locale, real, *arguments = sys.argv
os.environ.update(LC_CTYPE=locale) if locale else os.environ.pop("LC_CTYPE", None)
sys.path.insert(0, kit)
from shims.{tool} import main
main(real, arguments)"""


def install(tool: str, rig: Rig, env: Mapping[str, str], preamble: str = "") -> dict[str, str]:
    """Nothing, when the tool is missing: a command that looks for it must still find none."""
    real = shutil.which(tool, path=env.get("PATH"))
    if real is None:
        return {}
    folder = rig.channel / "bin"
    folder.mkdir(exist_ok=True)
    words = {"python": os.path.realpath(sys.executable), "program": _PROGRAM.format(tool=tool), "kit": rig.kit}
    quoted = {name: shlex.quote(str(word)) for name, word in (words | {"real": os.path.abspath(real)}).items()}
    (folder / tool).write_bytes(os.fsencode(_SCRIPT.format(preamble=preamble, **quoted)))
    (folder / tool).chmod(0o755)
    rest = [entry for entry in env.get("PATH", os.defpath).split(os.pathsep) if entry != str(folder)]
    return {"PATH": os.pathsep.join([str(folder), *rest])}
