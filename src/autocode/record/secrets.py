"""Builds the mask that all text passes on its way out. The Stop hook loads this module, so its imports are light.

The mask is applied in four places: to the record, to progress, to what a reviewer is sent, and to the CLI's errors.
"""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from autocode.git.run import locate
from autocode.git.store import Store, temporary_store
from autocode.model.errors import Refused, Trouble

if TYPE_CHECKING:  # the Stop hook starts faster without them
    from autocode.model.change import Trees
    from autocode.model.job import Job
    from autocode.process.credentials import Mask


def workspace_mask(root: Path) -> "Mask":
    """Hides the credentials in our environment, and the values in every `.env` file of the repository at `root`."""
    from autocode.execution import env_files
    from autocode.process.credentials import Mask

    try:
        workspace = locate(root)
    except (Refused, Trouble, OSError):  # a folder that is no repository may be a whole home, so it is not searched
        return Mask(os.environ, env_files.in_files([root / ".env"]))
    variables = list(env_files.in_files(env_files.find(workspace.root)))
    if not variables:
        return Mask(os.environ)
    try:
        with temporary_store(workspace) as store:
            return Mask(os.environ, variables, env_files.public(store, "HEAD", variables))
    except OSError:  # as on a full disk, which we may be about to report
        return Mask(os.environ, variables)


def change_mask(job: "Job", store: Store, trees: "Trees", carried: Iterable[str]) -> "Mask":
    """The workspace's mask once a change is captured, with the `.env` files of its trees and its patch."""
    from autocode.execution import env_files
    from autocode.process.credentials import Mask

    carried_files = [job.root / path for path in carried if env_files.may_hold_secrets(path)]
    variables = [
        *env_files.in_files(dict.fromkeys((*env_files.find(job.root), *carried_files))),
        *env_files.in_trees(store, (trees.base, trees.candidate)),
        *env_files.in_patch(job.patch or b""),
    ]
    return Mask(os.environ, variables, env_files.public(store, job.base, variables))


@contextmanager
def masked_errors(root: Path, patch: bytes | None = None) -> Iterator[None]:
    """Masks the message of a refusal or of trouble, which may quote a command, a criterion or a line of a patch."""
    try:
        yield
    except (Refused, Trouble) as error:
        from autocode.execution import env_files

        mask = workspace_mask(root).including(env_files.in_patch(patch or b""))
        masked_parts = tuple(mask.text(str(part)) for part in error.args)
        if masked_parts == error.args:
            raise
        error.args = masked_parts
        raise error from None  # a traceback would show the cause, which says the same unmasked
