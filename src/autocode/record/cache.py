# MOVED
"""Delete this with `prune_cache` in pruning.py."""

from pathlib import Path

from autocode.execution.cache import result_cache
from autocode.process.installation import state_home


def cache_folder() -> Path:
    return result_cache(state_home()).folder
