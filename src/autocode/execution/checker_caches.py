"""Gives a static check a folder in which mypy and tsc keep their caches from one verification to the next."""

import itertools
import random
import re
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from autocode.execution.scratch import IF_UNUSED, locked
from autocode.model.digest import digest

_OLDEST, _NEWEST = 10**9, 17 * 10**8  # times from 2001 to 2023


class CheckerCache(NamedTuple):
    variables: dict[str, str]
    first: str = ""  # shell text to run before the command


@contextmanager
def checker_cache(caches: Path, as_seen: Path, command: str) -> Iterator[CheckerCache]:
    """No other command uses the folder meanwhile, since two trees must not write to one cache at once.

    `as_seen` is the path at which the command finds `caches`.
    """
    with ExitStack() as lock:
        for number in itertools.count():
            folder = caches / f"check-{digest(command)[:16]}-{number}"
            folder.mkdir(exist_ok=True)
            with suppress(BlockingIOError):
                lock.enter_context(locked(folder, IF_UNUSED))
                break
        variables = {"AUTOCODE_CHECKER_CACHE": str(as_seen / folder.name)}
        if not re.search(r"\bmypy\b", command):
            yield CheckerCache(variables)
            return
        # mypy trusts a file whose size and second are as before, as those of two trees may be. So they never are.
        stamp = time.strftime("%Y%m%d%H%M.%S", time.localtime(random.randrange(_OLDEST, _NEWEST)))
        touch = f"git ls-files -z '*.py' '*.pyi' | xargs -0 touch -ch -t {stamp} -- . || unset MYPY_CACHE_DIR; "
        yield CheckerCache(variables | {"MYPY_CACHE_DIR": str(as_seen / folder.name)}, touch)
