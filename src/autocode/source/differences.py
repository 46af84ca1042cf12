"""Compares the parts of two versions of a file."""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from autocode.source.parts import Part

_NEARBY = 8  # how many of a part's equals are tried on either side, which keeps the work linear


class Deletion(NamedTuple):
    old: Part
    parent: Part  # in the new version
    before: int  # the index of the child that now follows the place


@dataclass
class Differences:
    altered: list[Part] = field(default_factory=list)  # new or changed, with all that is in them
    added: set[Part] = field(default_factory=set)  # those of them that replace no code
    deleted: list[Deletion] = field(default_factory=list)  # with nothing in their place; definitions are left out
    is_rearranged: bool = False  # a definition moved, or a directive changed


def compare(old: Part, new: Part) -> Differences:
    found = Differences(is_rearranged=old.own_hash != new.own_hash)
    pending = [(old, new)]
    while pending:
        old, new = pending.pop()
        moved = {part.whole_hash for part in old.children if part.is_definition}
        # Equal parts are paired first. Between them, parts with the same heading are paired and looked into.
        for olds, news, following in _gaps(old.children, new.children, None, lambda part: part.whole_hash, []):
            for gone, added, after in _gaps(olds, news, following, lambda part: part.own_hash, pending):
                found.is_rearranged |= any(part.whole_hash in moved for part in added)
                found.altered += [part for part in added if part.whole_hash not in moved]
                if all(part.is_declaration for part in gone):
                    found.added.update(added)
                if all(part.is_definition for part in added):
                    index = after.index if after else len(new.children)
                    found.deleted += [Deletion(part, new, index) for part in gone if not part.is_definition]
    return found


def _gaps(
    old: list[Part], new: list[Part], last: Part | None, key: Callable[[Part], int], pairs: list[tuple[Part, Part]]
) -> Iterator[tuple[list[Part], list[Part], Part | None]]:
    """Adds the parts that match to `pairs`, and gives each stretch between them with the new part that follows it."""
    old_start = new_start = 0
    for old_end, new_end in [*_common(list(map(key, old)), list(map(key, new))), (len(old), len(new))]:
        is_pair = new_end < len(new)
        if old_start < old_end or new_start < new_end:
            yield old[old_start:old_end], new[new_start:new_end], new[new_end] if is_pair else last
        if is_pair:
            pairs.append((old[old_end], new[new_end]))
        old_start, new_start = old_end + 1, new_end + 1


def _common(old: list[int], new: list[int]) -> list[tuple[int, int]]:
    """The indexes of a long common subsequence, by Hunt and Szymanski's method."""
    places = defaultdict(list)
    for index, key in enumerate(old):
        places[key].append(index)
    seen: Counter[int] = Counter()
    ends: list[int] = []  # for each length, the smallest old index at which a subsequence ends
    last_links: list[int] = []
    links: list[tuple[int, int, int]] = []  # an old index, a new index, and the link before
    for new_index, key in enumerate(new):
        for old_index in reversed(places[key][max(seen[key] - _NEARBY, 0) : seen[key] + _NEARBY]):
            length = bisect_left(ends, old_index)
            if ends[length : length + 1] != [old_index]:
                links.append((old_index, new_index, last_links[length - 1] if length else -1))
                ends[length : length + 1], last_links[length : length + 1] = [old_index], [len(links) - 1]
        seen[key] += 1
    pairs, link = [], last_links[-1] if last_links else -1
    while link >= 0:
        old_index, new_index, link = links[link]
        pairs.append((old_index, new_index))
    return pairs[::-1]
