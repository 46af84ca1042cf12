# MOVED
"""Delete this once cli/clean.py calls `execution.cache.clear_caches`."""

from pathlib import Path

from autocode.execution.cache import Cache, build_cache


def prune_build_caches(state: Path, most_bytes: int) -> None:
    Cache(build_cache(state).folder, most_bytes).prune()
