# MOVED
from autocode.execution.scratch import remove
from autocode.record.cache import cache_folder
from autocode.record.writer import prune_records as prune_records

__all__ = ["prune_cache", "prune_records"]


def prune_cache() -> int:
    entries = list(cache_folder().parent.glob("cache-v*/*"))
    for entry in entries:
        remove(entry)
    return len(entries)
