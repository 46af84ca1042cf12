"""Reads a patch, and applies it to the base."""

import os
import sys
from pathlib import Path

from autocode.checkout.git import GitFailed
from autocode.checkout.patch_text import BadPatch, Step, decode, steps
from autocode.checkout.store import Store
from autocode.inputs import files
from autocode.model.errors import Refused


def read_patch(path: Path) -> bytes:
    """`-` stands for stdin. A pipe can be read only once, so the caller keeps the bytes."""
    try:
        if str(path) != "-":
            return files.read_bytes(path, files.PATCH)
        with files.bounded(sys.stdin.buffer, files.PATCH, "The patch on stdin") as file:
            return file.read()
    except OSError as error:
        raise Refused(f"Cannot read the patch {path}: {error.strerror}. Check the path.") from error


def patch_origin(path: Path) -> str:
    """Where the patch can be read again. That is nowhere for a pipe, which therefore never goes stale."""
    is_stream = str(path) == "-" or path.is_relative_to("/dev/fd") or path.match("/dev/*") or not path.is_file()
    return "" if is_stream else os.path.abspath(path)


def apply_patch(store: Store, base: str, patch: bytes, name: str) -> str:
    files.PATCH.check(len(patch), f"The patch {name}")
    index = store.new_index(base)
    try:
        for step in steps(decode(patch), store.entries(base)):
            _apply(store, index, step)
    except BadPatch as error:
        raise Refused(f"The patch {name} {error}. Make it with `git diff --binary --output=FILE BASE`.") from error
    return store.write_tree(index)


def _apply(store: Store, index: Path, step: Step) -> None:
    """A patch that was saved with CRLF does not say whether the files have it too, so both readings are tried."""
    is_crlf = any(line.text.endswith("\r") for line in step.lines if not line.in_hunk)
    options = ["--cached", "--whitespace=nowarn", f"-p{step.strip}", *([] if step.has_context else ["--unidiff-zero"])]
    for keep_cr in (False, True) if is_crlf else (True,):
        try:
            store.git("apply", *options, index=index, stdin=step.content(keep_cr))
            return
        except GitFailed as error:
            said = error.said
    raise BadPatch(f"does not apply to the base{' (it was saved with CRLF line ends)' if is_crlf else ''}: {said}")
