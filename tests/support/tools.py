"""Finds the outside programs that some tests need."""

import os
import shutil
from pathlib import Path

import pytest

REPOSITORY = Path(__file__).parents[2]
TOOLS = Path(os.environ.get("AUTOCODE_TEST_TOOLS", REPOSITORY / ".tools"))


def missing(what):
    """Skips the test; in CI, where everything is installed, fails it."""
    reason = f"needs {what}; .ci/run shows how to install it"
    if os.environ.get("AUTOCODE_TEST_NO_SKIPS"):
        pytest.fail(reason)
    pytest.skip(reason)


def program(name):
    """A program on PATH. Never use this for an agent CLI: those come from TOOLS alone."""
    return shutil.which(name) or missing(name)


def installed(relative):
    """A path under the folder that the scripts in .ci/tools/ fill."""
    path = TOOLS / relative
    return path if path.exists() else missing(path)
