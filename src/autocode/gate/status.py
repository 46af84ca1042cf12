"""Runs `git status` while the hook loads its task and verdict. On a large repository, the two take about as long."""

import contextlib
import tempfile
import threading
from collections.abc import Callable, Iterator
from pathlib import Path

from autocode.checkout.git import locate
from autocode.checkout.store import Store
from autocode.checkout.tree_hash import WorktreeStatus, read_status
from autocode.model.errors import Refused, Trouble
from autocode.process.capture import HELPERS, Helpers

PendingStatus = Callable[[], WorktreeStatus | None]  # waits for it; None settles nothing


@contextlib.contextmanager
def in_background(root: Path) -> Iterator[PendingStatus]:
    """Git is ended on the way out, if it is still running."""
    found: list[WorktreeStatus | None] = [None]
    helpers = Helpers()

    def read() -> None:
        HELPERS.set(helpers)
        # A full snapshot meets any error again, and reports it.
        with contextlib.suppress(Refused, Trouble, OSError), tempfile.TemporaryDirectory(prefix="autocode-") as folder:
            if (workspace := locate(root)).root == root:
                found[0] = read_status(Store(workspace, Path(folder)))

    def result() -> WorktreeStatus | None:
        reader.join()
        return found[0]

    reader = threading.Thread(target=read, daemon=True)
    reader.start()
    try:
        yield result
    finally:
        helpers.cancel()
        reader.join(2)
