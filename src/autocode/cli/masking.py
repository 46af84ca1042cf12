"""Masks what a command prints that does not come from a record."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, redirect_stdout
from itertools import pairwise
from pathlib import Path
from typing import Any, TextIO, cast

from autocode.process.credentials import Mask
from autocode.record.secrets import workspace_mask


def mask_for(arguments: Sequence[str]) -> Mask:
    """Reads `--workspace` by itself, since the message may be that the arguments could not be parsed."""
    words = [part for word in arguments for part in (word.split("=", 1) if word.startswith("--") else [word])]
    named = [value for flag, value in pairwise(words) if flag == "--workspace"]
    return workspace_mask(Path(named[-1] if named else "."))


class _MaskedStream:
    def __init__(self, stream: TextIO, mask: Mask) -> None:
        self._stream = stream
        self._mask = mask

    def write(self, text: str) -> int:
        self._stream.write(self._mask.text(text))
        return len(text)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)


@contextmanager
def masked_stdout(arguments: Sequence[str]) -> Iterator[None]:
    with redirect_stdout(cast(TextIO, _MaskedStream(sys.stdout, mask_for(arguments)))):
        yield
