"""Puts a stand-in for a tool first on PATH. It runs a few lines of shell, and then the real tool."""

import os
import shlex
import shutil
import sys
from collections.abc import Mapping

from autocode.runners.ecosystem import ReporterPaths

# Dash drops variables with unusual names. Bash keeps them, and with -p it reads no start-up file.
_SHELL = "/bin/bash -p" if os.path.exists("/bin/bash") else "/bin/sh"
# A version manager may hand the call back to the first tool on PATH, which is us. Then we leave PATH.
_SCRIPT = """#!{shell}
real={real} folder={folder}
[ "${{AUTOCODE_STAND_IN-}}" != "$$ $0" ] || PATH=${{PATH%%"$folder":*}}${{PATH#*"$folder":}}
export AUTOCODE_STAND_IN="$$ $0"
{lines}
exec "$real" "$@"
"""
_RELAY = """case "${{AUTOCODE_NESTED+nested}} $* " in
  nested*) ;;
  *" test "* | *" t "*) exec {python} -I -S -B -c {program} {reporters} "${{LC_CTYPE-}}" "$real" "$@" ;;
esac"""
# Python sets LC_CTYPE when it starts in the C locale, and the tests must not see that.
_PROGRAM = """import os, sys
_, reporters, locale, real, *arguments = sys.argv
os.environ.update(LC_CTYPE=locale) if locale else os.environ.pop("LC_CTYPE", None)
sys.path.insert(0, reporters)
from shims.{tool} import main
main(real, arguments)"""


def install(tool: str, paths: ReporterPaths, env: Mapping[str, str], lines: str) -> dict[str, str]:
    """Gives the new PATH. A missing tool gets no stand-in, since a command that looks for it must still find none."""
    folder = paths.channel / "bin"
    rest = [entry for entry in env.get("PATH", os.defpath).split(os.pathsep) if entry != str(folder)]
    real = shutil.which(tool, path=os.pathsep.join(filter(os.path.isabs, rest)))
    if real is None:
        return {}
    folder.mkdir(exist_ok=True)
    script = _SCRIPT.format(shell=_SHELL, real=shlex.quote(real), folder=shlex.quote(str(folder)), lines=lines)
    (folder / tool).write_bytes(os.fsencode(script))
    (folder / tool).chmod(0o755)
    return {"PATH": os.pathsep.join([str(folder), *rest])}


def relay_tests(tool: str, paths: ReporterPaths) -> str:
    """Lines that send `TOOL test` through the module of that name in reporters/shims/."""
    words = {
        "python": os.path.realpath(sys.executable),
        "program": _PROGRAM.format(tool=tool),
        "reporters": str(paths.reporters),
    }
    return _RELAY.format_map({name: shlex.quote(word) for name, word in words.items()})
