"""How to call this installation of autocode from a shell whose PATH may lack it."""

import os
import shlex
import sys


def own_words() -> list[str]:
    script = os.path.join(os.path.dirname(sys.executable), "autocode")
    # Without -P, a file in the agent's directory could stand in for one of our modules.
    return [script] if os.access(script, os.X_OK) else [sys.executable, "-P", "-m", "autocode"]


def path_hint() -> str:
    """Always given: Codex runs an agent's commands in a login shell, whose PATH is not the hook's."""
    return f"If `autocode` is not on your PATH, call it as `{shlex.join(own_words())}`."
