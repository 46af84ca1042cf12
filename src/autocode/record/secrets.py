"""Builds the mask that all text passes on its way out. The Stop hook loads this module, so its imports are light."""

import os
from pathlib import Path

from autocode.execution import env_files
from autocode.process.credentials import Mask


def workspace_mask(root: Path) -> Mask:
    """Hides the credentials in our environment, and the values in every `.env` file under `root`."""
    return Mask(os.environ, [pair for file in env_files.find(root) for pair in env_files.pairs(file)])
