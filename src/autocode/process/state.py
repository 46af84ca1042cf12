"""Where autocode keeps the sealing key, tasks and caches. Standard library only: the Stop hook uses it."""

import os
from pathlib import Path


def state_home() -> Path:
    named = os.environ.get("XDG_STATE_HOME", "")
    return (Path(named) if os.path.isabs(named) else Path.home() / ".local/state") / "autocode"
