"""Removes old records and cached results, and nothing else."""

import time
from pathlib import Path

from autocode.checkout.scratch import remove
from autocode.record.cache import cache_folder
from autocode.record.reader import PINS_FILE
from autocode.record.writer import RECORDS, refuse_unfit_place

_ABANDONED_SECONDS = 3600


def prune_records(root: Path, keep: int) -> int:
    refuse_unfit_place(root, None)
    pins = [path for path in (root / RECORDS).glob(f"[!.]*/{PINS_FILE}") if not path.parent.is_symlink()]
    old = sorted(pins, key=lambda path: path.stat().st_mtime_ns, reverse=True)[keep:]
    for path in old:
        remove(path.parent)
    for partial in (root / RECORDS).glob(".*.partial"):
        if partial.lstat().st_ctime < time.time() - _ABANDONED_SECONDS:
            remove(partial)
    return len(old)


def prune_cache() -> int:
    entries = list(cache_folder().parent.glob("cache-v*/*"))
    for entry in entries:
        remove(entry)
    return len(entries)
