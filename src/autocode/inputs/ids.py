"""Criterion ids as people retype them: `FR-001`, `fr_001` and `TestFR001` all hold the words `fr` and `001`."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from fnmatch import fnmatchcase

_WORD = re.compile(r"\d+(?:[a-zA-Z](?![a-zA-Z]))?|[A-Z]+(?![a-z])|[A-Z]?[a-z]+|[^\W\d_a-zA-Z]+")
_CUES = {"req", "reqs", "requirement", "requirements", "ac", "acs", "criterion", "criteria", "validates"}
_LIST_SEPARATOR = re.compile(r"\s*[,&/][\s#]*|\s+#?")
_LABEL_END = re.compile(r"[ \t]*(?:$|[\n:,)\]\"'*\u2013\u2014]|- )")
_LONGEST_LIST = 40  # words
_FEWEST_WORDS = 3  # a shorter name, such as "Success", would be found in tests that have nothing to do with it


def words(text: str) -> tuple[str, ...]:
    return tuple(word.casefold() for word in _WORD.findall(text))


def ids_from_names(names: Sequence[tuple[str, str]]) -> list[str]:
    """Makes an id of each pair of a group's name and a criterion's. A short or repeated name gets its group's too."""
    uses = Counter(words(name) for _, name in names)
    ids = []
    for group, name in names:
        is_distinct = uses[words(name)] == 1 and len(words(name)) >= _FEWEST_WORDS
        full_name = name if is_distinct or name == group else f"{group} {name}"
        ids.append("-".join(re.findall(r"[^\W_]+", full_name)) or "scenario")
    return ids


def made_distinct(ids: Iterable[str]) -> Iterator[str]:
    """A repeated id gets a suffix, so that a test of the first criterion earns nothing for the second."""
    uses: Counter[tuple[str, ...]] = Counter()
    for original in ids:
        distinct, key = original, words(original)
        while uses[words(distinct)]:
            uses[key] += 1
            distinct = f"{original}-no-{uses[key]}"
        uses[words(distinct)] = 1
        yield distinct


def picked_by(pattern: str, ids: Sequence[str]) -> list[str]:
    """`pattern` may hold `*`. Otherwise it is an id in any spelling, or a group: `US1` picks `US1.1` and `US1.2`."""
    if "*" in pattern:
        only_stars = re.sub(r"[?[]", r"[\g<0>]", pattern.casefold())
        return [criterion_id for criterion_id in ids if fnmatchcase(criterion_id.casefold(), only_stars)]
    if pattern in ids:
        return [pattern]
    key = words(pattern)
    if not key:
        return []
    group = [criterion_id for criterion_id in ids if words(criterion_id)[: len(key)] == key]
    return [criterion_id for criterion_id in group if words(criterion_id) == key] or group


class IdFinder:
    """Finds which of many ids a text names, in one pass over the text."""

    def __init__(self, ids: Iterable[str]) -> None:
        self._ids: dict[tuple[str, ...], list[str]] = {}  # by their words
        self._lengths: dict[str, set[int]] = {}  # in words, by their first word
        for criterion_id in ids:
            if key := words(criterion_id):
                self._ids.setdefault(key, []).append(criterion_id)
                self._lengths.setdefault(key[0], set()).add(len(key))

    def may_be_in(self, text: str) -> bool:
        return any(self._matches(words(text)))

    def named_in(self, text: str, is_title: bool = False) -> set[str]:
        """A bare number such as `2.3` counts only after a word like "Requirement", or as the label of the text."""
        spans = list(_WORD.finditer(text))
        folded = [span[0].casefold() for span in spans]
        named: set[str] = set()
        list_end = -1  # the word after the last bare number that counted, where a list of them may go on
        for first, key in self._matches(folded):
            after = first + len(key)
            end = spans[after - 1].end()
            if re.match(r"\.\d", text[end : end + 2]):  # `2.3.1` does not name `2.3`
                continue
            if all(word[0].isdigit() for word in key):
                follows_a_cue = first > 0 and folded[first - 1] in _CUES
                starts_the_text = first == 0 or (first == 1 and folded[0] == "test")
                is_label = starts_the_text and (is_title or _LABEL_END.match(text, end))
                if not (follows_a_cue or is_label or _continues_list(text, spans, first, list_end)):
                    continue
                list_end = after
            named.update(self._ids[key])
        return named

    def _matches(self, folded: Sequence[str]) -> Iterator[tuple[int, tuple[str, ...]]]:
        """Only the longest id at each place, so that `logs-in-twice` does not also name `logs-in`."""
        for first, word in enumerate(folded):
            for length in sorted(self._lengths.get(word, ()), reverse=True):
                key = tuple(folded[first : first + length])
                if key in self._ids:
                    yield first, key
                    break


def _continues_list(text: str, spans: list[re.Match[str]], first: int, list_end: int) -> bool:
    """Whether only separators, "and" and other numbers lie between a cue and the word at `first`."""
    for index in range(first - 1, max(first - _LONGEST_LIST, -1), -1):
        word = spans[index][0].casefold()
        if word in _CUES or index + 1 == list_end:
            gap = text[spans[first - 1].end() : spans[first].start()]
            return bool(_LIST_SEPARATOR.fullmatch(gap))
        if not (word[0].isdigit() or word == "and"):
            return False
    return False
