"""How to call this installation of autocode from a shell whose PATH may lack it."""

import os
import shlex
import shutil
import sys


def own_words() -> list[str]:
    script = os.path.join(os.path.dirname(sys.executable), "autocode")
    # Without -P, a file in the agent's directory could stand in for one of our modules.
    return [script] if os.access(script, os.X_OK) else [sys.executable, "-P", "-m", "autocode"]


def path_hint() -> list[str]:
    return (
        [] if shutil.which("autocode") else [f"`autocode` is not on PATH here; call it as `{shlex.join(own_words())}`."]
    )
