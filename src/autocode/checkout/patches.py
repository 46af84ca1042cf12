"""Reads a patch, and applies it to the base."""

import os
import sys
from pathlib import Path

from autocode.checkout.git import GitFailed
from autocode.checkout.store import Store
from autocode.model.errors import Refused


def read_patch(path: Path) -> bytes:
    """`-` stands for stdin. A pipe can be read only once, so the caller keeps the bytes."""
    try:
        return sys.stdin.buffer.read() if str(path) == "-" else path.read_bytes()
    except OSError as error:
        raise Refused(f"Cannot read the patch {path}: {error.strerror}. Check the path.") from error


def patch_origin(path: Path) -> str:
    """Where the patch can be read again. That is nowhere for a pipe, which therefore never goes stale."""
    is_stream = str(path) == "-" or path.is_relative_to("/dev/fd") or path.match("/dev/*") or not path.is_file()
    return "" if is_stream else os.path.abspath(path)


def apply_patch(store: Store, base: str, patch: bytes, name: str) -> str:
    index = store.new_index(base)
    try:
        store.git("apply", "--cached", "--whitespace=nowarn", index=index, stdin=patch)
    except GitFailed as error:
        raise Refused(
            f"The patch {name} does not apply to the base: {error.said}. Make it with `git diff --binary BASE`."
        ) from error
    return store.write_tree(index)
