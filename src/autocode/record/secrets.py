"""Builds the mask that all text passes on its way out. The Stop hook loads this module, so its imports are light."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from autocode.checkout.git import locate
from autocode.checkout.store import Store
from autocode.execution import env_files
from autocode.model.errors import Refused, Trouble
from autocode.process.credentials import Mask

if TYPE_CHECKING:
    from autocode.execution.environment import RunEnvironment


def workspace_mask(root: Path) -> Mask:
    """Hides the credentials in our environment, and the values in every `.env` file of the repository at `root`."""
    try:
        workspace = locate(root)
    except (Refused, Trouble, OSError):  # a folder that is no repository may be a whole home, so it is not searched
        return Mask(os.environ, env_files.in_files([root / ".env"]))
    found = list(env_files.in_files(env_files.find(workspace.root)))
    if not found:
        return Mask(os.environ)
    try:
        with tempfile.TemporaryDirectory(prefix="autocode-") as folder:
            return Mask(os.environ, found, env_files.public(Store(workspace, Path(folder)), "HEAD", found))
    except OSError:  # as on a full disk, which we may be about to report
        return Mask(os.environ, found)


def change_mask(environment: "RunEnvironment") -> Mask:
    """The workspace's mask once a change is captured, with the `.env` files of its trees and its patch."""
    job, store, trees = environment.job, environment.store, environment.change.trees
    carried = (job.root / path for path in environment.source.carried if env_files.may_hold_secrets(path))
    found = [
        *env_files.in_files(dict.fromkeys((*env_files.find(job.root), *carried))),
        *env_files.in_trees(store, (trees.base, trees.candidate)),
        *env_files.in_patch(job.patch or b""),
    ]
    return Mask(os.environ, found, env_files.public(store, job.base, found))


@contextmanager
def masked_errors(root: Path, patch: bytes | None = None) -> Iterator[None]:
    """Masks the message of a refusal or of trouble, which may quote a command, a criterion or a line of a patch."""
    try:
        yield
    except (Refused, Trouble) as error:
        message = workspace_mask(root).including(env_files.in_patch(patch or b"")).text(str(error))
        if message == str(error):
            raise
        error.args = (message,)
        raise error from None  # a traceback would show the cause, which says the same unmasked
