"""One file as two trees have it."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Edit:
    """Lines are counted from 1 and end at a line feed. A binary file has no changed lines."""

    path: str
    before: bytes  # b"" when the old tree has no such file
    after: bytes  # b"" when the new tree has none
    added_lines: frozenset[int] = frozenset()  # of `after`
    removed_lines: frozenset[int] = frozenset()  # of `before`
