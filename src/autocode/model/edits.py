"""One file as the base and the candidate have it."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from functools import cached_property

# difflib is quadratic or worse, so it gets only the gaps that have at most this many pairs of lines.
_SMALL_GAP = 10_000


@dataclass(frozen=True)
class Edit:
    path: str
    before: bytes  # b"" when the base has no such file
    after: bytes  # b"" when the candidate has none

    @cached_property
    def added_lines(self) -> frozenset[int]:
        """The lines of `after`, counted from 1, that `before` lacks. Line endings are not compared."""
        return frozenset(index + 1 for index in _added(self.before.splitlines(), self.after.splitlines()))


def _added(old: list[bytes], new: list[bytes]) -> Iterator[int]:
    """A patience diff: lines that occur once on each side split the files into gaps, which are split in turn."""
    gaps = [(old, new, 0, 0)]
    while gaps:
        old, new, start, depth = gaps.pop()
        head = _shared(old, new)
        tail = _shared(old[head:][::-1], new[head:][::-1])
        old, new, start = old[head : len(old) - tail], new[head : len(new) - tail], start + head
        anchors = _anchors(old, new) if depth < 8 else []
        if not anchors:
            yield from (start + index for index in _unmatched(old, new))
            continue
        for (i, j), (next_i, next_j) in zip([(-1, -1), *anchors], [*anchors, (len(old), len(new))], strict=True):
            if next_j > j + 1:
                gaps.append((old[i + 1 : next_i], new[j + 1 : next_j], start + j + 1, depth + 1))


def _shared(old: Sequence[bytes], new: Sequence[bytes]) -> int:
    return next((n for n, (a, b) in enumerate(zip(old, new, strict=False)) if a != b), min(len(old), len(new)))


def _anchors(old: Sequence[bytes], new: Sequence[bytes]) -> list[tuple[int, int]]:
    """The longest run of unique lines that both sides have in the same order."""
    in_old, in_new = Counter(old), Counter(new)
    places = {line: i for i, line in enumerate(old) if in_old[line] == 1 and in_new[line] == 1}
    ends: list[tuple[int, int]] = []
    previous: dict[tuple[int, int], tuple[int, int] | None] = {}
    for pair in ((places[line], j) for j, line in enumerate(new) if line in places):
        length = bisect_left(ends, pair)
        previous[pair] = ends[length - 1] if length else None
        ends[length : length + 1] = [pair]
    run, last = [], ends[-1] if ends else None
    while last:
        run.append(last)
        last = previous[last]
    return run[::-1]


def _unmatched(old: Sequence[bytes], new: Sequence[bytes]) -> Iterator[int]:
    if len(old) * len(new) > _SMALL_GAP:
        yield from _surplus(old, new)
        return
    for tag, _, _, first, last in SequenceMatcher(None, old, new, autojunk=False).get_opcodes():
        if tag != "equal":
            yield from range(first, last)


def _surplus(old: Sequence[bytes], new: Sequence[bytes]) -> Iterator[int]:
    left = Counter(old)
    for index, line in enumerate(new):
        left[line] -= 1
        if left[line] < 0:
            yield index
