# MOVED
"""Delete this once cli/clean.py calls `execution.cache.clear_caches`."""

from pathlib import Path

from autocode.execution.cache import Cache

INSTALLS = "installs-v1"


def prune_installs(folder: Path, most_bytes: int) -> int:
    return Cache(folder, most_bytes).prune()
