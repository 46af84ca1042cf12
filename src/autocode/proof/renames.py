"""Tells whether a test only follows the change's own move or rename.

It does if a test that passes now has the same tokens, but for its title, its imports and names that the change replaced
in the product. The code around it, and every helper and data file, must have kept all that it held.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from functools import cache, cached_property
from typing import NamedTuple

from autocode.model.change import ChangedFile, ChangeSet
from autocode.model.runs import TestResult
from autocode.proof.results import Results, passed
from autocode.source import Syntax, Test, Token, parse
from autocode.source.tests import code, definitions

_WORD = re.compile(r"\w+")
_QUALIFIER = re.compile(r"(\w+|\.\.)(/|\.(?=\w)|::)")


class _PassingTest(NamedTuple):
    path: str
    body: list[Token]
    ids: list[str]  # of its rows


class Renames:
    def __init__(self, change: ChangeSet, now: Results) -> None:
        self._files = change.test_files
        self._now = now
        product = [file for file in change.files.values() if file.role != "test"]
        before = Counter(name for file in product for name in _defined(file, file.edit.before))
        after = Counter(name for file in product for name in _defined(file, file.edit.after))
        self._gone, self._new = set(before - after), set(after - before)
        self._modules = {word for file in product for word in _WORD.findall(file.edit.path)}
        # A name that stays where it was, and is also defined somewhere new, may be an old copy kept for the tests.
        kept = {name for file in product for name in _defined(file, file.edit.before) & _defined(file, file.edit.after)}
        self._copied = kept & self._new
        self.successors: set[str] = set()  # the ids of the tests that old ones were found to have become
        self._keeps = cache(self._keeps_its_surroundings)
        self._rebound = cache(self._rebound_names)

    def follows(self, old: TestResult) -> bool:
        """`old` passed on the base, and its old form now fails for a name that it cannot find."""
        file = self._files.get(old.file)
        if file is None or not self._support_is_intact:
            return False
        if (syntax := parse(old.file, file.edit.before)) is None:
            return self.follows_file(old.file) and not self._now.failing
        body = self._body(syntax, definitions(old, syntax.source))
        if not body or any(token.text in self._copied for token in body):
            return False
        for new in self._passing[self._shape(body)]:
            is_same = all(map(self._matches, body, new.body)) and self._keeps(old.file, new.path)
            if is_same and self._rebound(old.file, new.path).isdisjoint(token.text for token in new.body):
                self.successors.update(new.ids)
                return True
        return False

    def follows_file(self, path: str) -> bool:
        """For a helper, a script or a data file: some file of the candidate holds all that it held."""
        others = [other for other, file in self._files.items() if file.edit.after and (other == path or file.is_added)]
        return any(self._keeps(path, other) for other in others)

    @cached_property
    def _support_is_intact(self) -> bool:
        """A regenerated snapshot or a weakened helper changes an expectation, whatever else has moved."""
        support = [path for path, file in self._files.items() if file.role == "test" and not file.holds_tests]
        return all(not self._files[path].edit.before or self.follows_file(path) for path in support)

    @cached_property
    def _passing(self) -> dict[tuple[str, ...], list[_PassingTest]]:
        """The candidate's passing tests, by their shape."""
        by_shape = defaultdict(list)
        for path, file in self._files.items():
            syntax, rows = parse(path, file.edit.after), defaultdict(list)
            for result in self._now.in_file(path):
                if namesakes := definitions(result, file.edit.after):
                    rows[tuple(namesakes)].append(result)
            for tests, results in rows.items():
                if syntax and all(map(passed, results)):
                    body = self._body(syntax, tests)
                    by_shape[self._shape(body)].append(_PassingTest(path, body, [result.id for result in results]))
        return by_shape

    def _shape(self, tokens: Iterable[Token]) -> tuple[str, ...]:
        """What a rename cannot alter."""
        return tuple(token.kind if token.kind in ("name", "string") else token.text for token in tokens)

    def _body(self, syntax: Syntax, namesakes: Iterable[Test]) -> list[Token]:
        """Tests of one title in one group cannot be told apart, so they are compared as one."""
        body: list[Token] = []
        for test in namesakes:
            tokens = self._comparable(syntax, code(syntax, test))
            title = next((token for token in tokens if test.name in (token.text, token.text[1:-1])), None)
            body += [token for token in tokens if token is not title]
        return body

    def _comparable(self, syntax: Syntax, tokens: Iterable[Token]) -> list[Token]:
        """Without imports, without the changed modules' names as qualifiers, and without a formatter's commas."""
        kept: list[Token] = []
        for token in tokens:
            if token.text in (".", "::") and kept and kept[-1].text in self._modules:
                kept.pop()
            elif token.text != "," and not _is_in_an_import(syntax, token):
                kept.append(token)
        return kept

    def _keeps_its_surroundings(self, old_path: str, new_path: str) -> bool:
        """Whether the new file holds, in order, all that the old one held around its tests."""
        before, after = self._files[old_path].edit.before, self._files[new_path].edit.after
        old, new = parse(old_path, before), parse(new_path, after)
        if old is None or new is None:
            return self._same_words(before.decode(errors="replace"), after.decode(errors="replace"))
        remaining = iter(self._around_tests(new, new_path))
        wanted = self._around_tests(old, old_path)
        return all(any(self._matches(token, other) for other in remaining) for token in wanted)

    def _around_tests(self, syntax: Syntax, path: str) -> list[Token]:
        """In a product file with tests of its own, only the module that holds them counts."""
        holders = [test.node.parent for test in syntax.tests if test.node.parent and self._files[path].role == "both"]
        start = min((node.start_byte for node in holders), default=0)
        inside = {token.start for test in syntax.tests for token in code(syntax, test)}
        titles = {parent for test in syntax.tests for parent in test.parents}
        outside = (token for token in code(syntax) if token.start >= start and token.start not in inside)
        return self._comparable(syntax, (token for token in outside if token.text.strip("\"'`") not in titles))

    def _rebound_names(self, old_path: str, new_path: str) -> set[str]:
        """The names that the new test file gives a meaning of its own, by a definition or by an import's alias."""
        old, new = self._files[old_path], self._files[new_path]
        defined = _defined(new, new.edit.after) - _defined(old, old.edit.before) if new.role == "test" else set()
        aliases = _aliases(new, new.edit.after) - _aliases(old, old.edit.before)
        return {*defined, *(alias for name, alias in aliases if not self._is_renamed(alias, name))}

    def _matches(self, old: Token, new: Token) -> bool:
        if old.kind == new.kind == "string":
            return self._same_words(old.text, new.text)
        return old.text == new.text or (old.kind == new.kind == "name" and self._is_renamed(old.text, new.text))

    def _same_words(self, old: str, new: str) -> bool:
        """For a path, the target of a mock, a message that quotes a name, or a file that we cannot parse."""
        if old == new:
            return True
        old, new = (_QUALIFIER.sub(self._unless_a_module, text) for text in (old, new))
        has_same_punctuation = _WORD.split(old) == _WORD.split(new)
        return has_same_punctuation and all(map(self._is_renamed, _WORD.findall(old), _WORD.findall(new)))

    def _unless_a_module(self, qualifier: re.Match[str]) -> str:
        return "" if qualifier[1] == ".." or qualifier[1] in self._modules else qualifier[0]

    def _is_renamed(self, old: str, new: str) -> bool:
        return old == new or (old in self._gone and new in self._new) or {old, new} <= self._modules


def _defined(file: ChangedFile, source: bytes) -> frozenset[str]:
    syntax = parse(file.edit.path, source)
    return syntax.definitions if syntax else frozenset()


def _aliases(file: ChangedFile, source: bytes) -> set[tuple[str, str]]:
    """Each imported name with the other name that it goes by."""
    syntax = parse(file.edit.path, source)
    words = [token.text for token in syntax.tokens if _is_in_an_import(syntax, token)] if syntax else []
    return {(words[at - 1], words[at + 1]) for at in range(1, len(words) - 1) if words[at] in ("as", ":")}


def _is_in_an_import(syntax: Syntax, token: Token) -> bool:
    return any(start <= token.start < end for start, end in syntax.imports)
