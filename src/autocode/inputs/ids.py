"""Criterion ids as people retype them: `FR-001`, `fr_001` and `TestFR001` all hold the words `fr` and `001`."""

import re
from collections.abc import Iterable, Iterator

_WORD = re.compile(r"\d+(?:[a-zA-Z](?![a-zA-Z]))?|[A-Z]+(?![a-z])|[A-Z]?[a-z]+|[^\W\d_a-zA-Z]+")
_CUES = {"req", "reqs", "requirement", "requirements", "ac", "acs", "criterion", "criteria", "validates"}
_LIST_SEPARATOR = re.compile(r"\s*[,&/][\s#]*|\s+#?")
_LABEL_END = re.compile(r"[ \t]*(?:$|[\n:,)\]\"'*\u2013\u2014]|- )")


def words(text: str) -> tuple[str, ...]:
    return tuple(word.casefold() for word in _WORD.findall(text))


def slug(text: str) -> str:
    return "-".join(re.findall(r"[^\W_]+", text))


class IdFinder:
    """Finds which of many ids a text names, in one pass over the text."""

    def __init__(self, ids: Iterable[str]) -> None:
        self._ids: dict[tuple[str, ...], list[str]] = {}
        self._lengths: dict[str, set[int]] = {}
        for each in ids:
            if key := words(each):
                self._ids.setdefault(key, []).append(each)
                self._lengths.setdefault(key[0], set()).add(len(key))

    def may_be_in(self, text: str) -> bool:
        return next(self._matches(list(_WORD.finditer(text))), None) is not None

    def named_in(self, text: str, is_title: bool = False) -> set[str]:
        """A bare number such as `2.3` counts only after a word like "Requirement", or as the label of the text."""
        found = list(_WORD.finditer(text))
        named: set[str] = set()
        cited_to = -1  # the word after the last bare number that counted, where a list of them may go on
        for first, key in self._matches(found):
            after = first + len(key)
            end = found[after - 1].end()
            if re.match(r"\.\d", text[end : end + 2]):
                continue
            if all(word[0].isdigit() for word in key):
                before = found[first - 1][0].casefold() if first else ""
                is_label = (first, before) in ((0, ""), (1, "test")) and (is_title or _LABEL_END.match(text, end))
                is_listed = _continues_list(text, found, first, cited_to)
                if not (before in _CUES or is_label or is_listed):
                    continue
                cited_to = after
            named.update(self._ids[key])
        return named

    def _matches(self, found: list[re.Match[str]]) -> Iterator[tuple[int, tuple[str, ...]]]:
        """Only the longest id at each place, so that `logs-in-twice` does not also name `logs-in`."""
        folded = [word[0].casefold() for word in found]
        for first, word in enumerate(folded):
            keys = (tuple(folded[first : first + length]) for length in self._lengths.get(word, ()))
            if key := max((key for key in keys if key in self._ids), key=len, default=None):
                yield first, key


def _continues_list(text: str, found: list[re.Match[str]], first: int, cited_to: int) -> bool:
    """Whether only separators, "and" and other numbers lie between a cue and this word."""
    for index in range(first - 1, max(first - 40, -1), -1):
        word = found[index][0].casefold()
        if word in _CUES or index + 1 == cited_to:
            gap = text[found[first - 1].end() : found[first].start()]
            return bool(_LIST_SEPARATOR.fullmatch(gap))
        if not (word[0].isdigit() or word == "and"):
            return False
    return False
