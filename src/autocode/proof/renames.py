"""Tells whether a test only follows the change's own move or rename: the old name is gone, and the rest is the same."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property

from autocode import languages
from autocode.languages import Syntax, Test, Token
from autocode.model.change import ChangedFile, ChangeSet
from autocode.model.runs import TestResult
from autocode.proof import sources
from autocode.proof.results import Results, passed

_WORD = re.compile(r"\w+")
_REFERENCE = re.compile(r"""["'`][\w./@:-]+["'`]""")  # a module's path, or the target of a mock


class Renames:
    def __init__(self, change: ChangeSet) -> None:
        self._files = change.test_files
        product = [file for file in change.files.values() if file.role != "test"]
        before = Counter(name for file in product for name in _defined(file, file.edit.before))
        after = Counter(name for file in product for name in _defined(file, file.edit.after))
        self._gone, self._new = set(before - after), set(after - before)
        self._modules = {word for file in product for word in _WORD.findall(file.edit.path)}
        # A name that stays where it was, and is also defined somewhere new, may be an old copy kept for the tests.
        kept = {name for file in product for name in _defined(file, file.edit.before) & _defined(file, file.edit.after)}
        self._copied = kept & self._new

    def follows(self, old: TestResult, now: Results) -> bool:
        """`old` passed on the base, and its old form now fails for a name that it cannot find."""
        file = self._files.get(old.file)
        syntax = languages.parse(old.file, file.edit.before) if file else None
        own = sources.definition(old, syntax.source) if syntax else None
        if syntax is None or own is None or not self._support_is_intact:
            return False
        body = self._body(syntax, own)
        if any(token.text in self._copied for token in body):
            return False
        return any(
            self._same(body, other) and self._keeps(syntax, holder) and _passes(path, holder, test, now)
            for path, holder, test, other in self._new_tests[len(body)]
        )

    def follows_file(self, path: str) -> bool:
        """For a helper or a data file: some file of the candidate holds all that it held."""
        before = self._files[path].edit.before
        others = [file.edit for file in self._files.values() if file.edit.path == path or file.is_added]
        syntax = languages.parse(path, before)
        return any(
            each.after == before
            or (syntax and (new := languages.parse(each.path, each.after)) and self._keeps(syntax, new))
            for each in others
        )

    @cached_property
    def _support_is_intact(self) -> bool:
        """A regenerated snapshot or a weakened helper changes an expectation, whatever else has moved."""
        support = [path for path, file in self._files.items() if file.role == "test" and not file.holds_tests]
        return all(self._files[path].is_added or self.follows_file(path) for path in support)

    @cached_property
    def _new_tests(self) -> dict[int, list[tuple[str, Syntax, Test, list[Token]]]]:
        """By their number of tokens."""
        found = defaultdict(list)
        for path, file in self._files.items():
            if syntax := languages.parse(path, file.edit.after):
                for test in syntax.tests:
                    body = self._body(syntax, test)
                    found[len(body)].append((path, syntax, test, body))
        return found

    def _body(self, syntax: Syntax, test: Test) -> list[Token]:
        tokens = self._comparable(syntax, sources.code(syntax, test))
        title = next((token for token in tokens if test.name in (token.text, token.text[1:-1])), None)
        return [token for token in tokens if token is not title]

    def _comparable(self, syntax: Syntax, tokens: Iterable[Token]) -> list[Token]:
        """Without imports, without the changed modules' names as qualifiers, and without a formatter's commas."""
        kept: list[Token] = []
        for token in tokens:
            if token.text in (".", "::") and kept and kept[-1].text in self._modules:
                kept.pop()
            elif token.text != "," and not any(start <= token.start < end for start, end in syntax.imports):
                kept.append(token)
        return kept

    def _keeps(self, old: Syntax, new: Syntax) -> bool:
        """Whether `new` holds all that `old` holds around its tests, in order. A product file is not asked."""
        remaining = iter(self._around_tests(new))
        return all(any(self._matches(token, other) for other in remaining) for token in self._around_tests(old))

    def _around_tests(self, syntax: Syntax) -> list[Token]:
        inside = {token.start for test in syntax.tests for token in sources.code(syntax, test)}
        titles = {parent for test in syntax.tests for parent in test.parents}
        outside = (token for token in sources.code(syntax) if token.start not in inside)
        return self._comparable(syntax, (token for token in outside if token.text.strip("\"'`") not in titles))

    def _same(self, old: Sequence[Token], new: Sequence[Token]) -> bool:
        return all(map(self._matches, old, new))

    def _matches(self, old: Token, new: Token) -> bool:
        if old.text == new.text or (old.kind == new.kind == "name" and self._renamed(old.text, new.text)):
            return True
        if not (_REFERENCE.fullmatch(old.text) and _REFERENCE.fullmatch(new.text)):
            return False
        words = [[word for word in _WORD.findall(token.text) if word not in self._modules] for token in (old, new)]
        is_a_reference = words[0] != _WORD.findall(old.text)
        return is_a_reference and len(words[0]) == len(words[1]) and all(map(self._renamed, *words))

    def _renamed(self, old: str, new: str) -> bool:
        return old == new or (old in self._gone and new in self._new) or {old, new} <= self._modules


def _defined(file: ChangedFile, source: bytes) -> frozenset[str]:
    syntax = languages.parse(file.edit.path, source)
    return syntax.definitions if syntax else frozenset()


def _passes(path: str, syntax: Syntax, test: Test, now: Results) -> bool:
    rows = [each for each in now.in_file(path) if sources.definition(each, syntax.source) is test]
    return bool(rows) and all(map(passed, rows))
