"""Tells whether a test only follows the change's own move or rename.

It does if a test that passes now has the same tokens, but for its title, its imports and names that the change replaced
in the product. The code around it, and every helper and data file, must have kept all that it held.

A test that failed in some other way than for a name that it cannot find, as `assert.throws` makes it, is held to more:
its strings and its data may be what it expects, so they must not have changed at all.
"""

import re
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from functools import cache, cached_property
from typing import NamedTuple

from autocode.model.change import ChangedFile, ChangeSet
from autocode.model.runs import Failure, Run, TestResult
from autocode.proof.results import Results, passed
from autocode.proof.runs import RunLog, RunRequest, TestCommand
from autocode.source import Syntax, Test, Token, parse
from autocode.source.nodes import text
from autocode.source.tests import code, definitions

_NOT_FOUND = ("missing-name", "load", "program")
_DEFINES_A_NAME = re.compile(r"(class|const|let|var|type|export)\b|((module\.)?exports\.)?\w+ *(:[^=]*)?=")
_WORD = re.compile(r"\w+")
_QUALIFIER = re.compile(r"(\w+|\.\.)(/|\.(?=\w)|::)")
# What stands before a string that names the target of a mock.
_BEFORE_A_TARGET = re.compile(
    rb"\b(patch|object|setattr|delattr|getattr|spy|spyOn|stub|mock|doMock|method|replace|expects)\(\s*([\w.$]+,\s*)?$"
)


class _PassingTest(NamedTuple):
    path: str
    body: list[Token]
    ids: list[str]  # of its rows


def following(
    change: ChangeSet, now: Results, lost: Iterable[tuple[TestResult, Failure | None]]
) -> dict[str, set[str]]:
    """Of old tests with the failures of their old forms, the ids of those that follow, each with its ids now."""
    renames = cache(lambda is_strict: Renames(change, now, is_strict))
    successors = {old.id: renames(failure.cause not in _NOT_FOUND).successors(old) for old, failure in lost if failure}
    return {old: new for old, new in successors.items() if new}


def followers(log: RunLog, command: TestCommand, candidate: Run, failures: Mapping[str, Failure | None]) -> set[str]:
    """Of the tests that fail on the base in their new form, those that passed there before they followed a rename."""
    if not any(file.edit.removed_lines for file in log.change.test_files.values()):
        return set()
    now, found = Results(candidate), set()
    for is_strict in {failure is not None and failure.cause not in _NOT_FOUND for failure in failures.values()}:
        renames = Renames(log.change, now, is_strict)
        if renames.may_be_followed:
            (base,) = log.require_all(RunRequest(command.on("base"), paced_by=command.on("candidate")))
            successors = {name for old in base.report.having("passed") for name in renames.successors(old)}
            failing = (name for name, why in failures.items() if bool(why and why.cause not in _NOT_FOUND) == is_strict)
            found |= successors.intersection(failing)
    return found


class Renames:
    def __init__(self, change: ChangeSet, now: Results, is_strict: bool = False) -> None:
        self._files = change.test_files
        self._now = now
        self._is_strict = is_strict
        product = [file for file in change.files.values() if file.role != "test"]
        before = Counter(name for file in product for name in _defined(file, file.edit.before))
        after = Counter(name for file in product for name in _defined(file, file.edit.after))
        self._gone, self._new = set(before - after), set(after - before)
        self._modules = {word for file in product for word in _WORD.findall(file.edit.path)}
        self._moved = {word for file in product if file.is_deleted for word in _WORD.findall(file.edit.path)}
        # A name that stays where it was, and is also defined somewhere new, may be an old copy kept for the tests.
        kept = {name for file in product for name in _defined(file, file.edit.before) & _defined(file, file.edit.after)}
        self._copied = kept & self._new
        self._keeps = cache(self._keeps_its_surroundings)
        self._rebound = cache(self._rebound_names)

    @property
    def may_be_followed(self) -> bool:
        """The product has lost a name or a file that the edited tests or their helpers had used."""
        return bool(self._new or self._moved) and not (self._gone | self._moved).isdisjoint(self._words[0])

    def successors(self, old: TestResult) -> set[str]:
        """The ids of the tests that `old`, which passed on the base, has become. There are none unless it follows."""
        if (self._is_strict and not self.may_be_followed) or not self._support_is_intact:
            return set()
        file = self._files.get(old.file)
        if file is None:
            return {old.id} if self._all_files_follow and passed(self._now.of(old)) else set()
        syntax = parse(old.file, file.edit.before)
        if syntax is None or not (syntax.tests or old.name.path):  # Go blames a helper's file that does not build
            return {old.id} if self.follows_file(old.file) and not self._now.failing else set()
        body = self._body(syntax, definitions(old, syntax.source))
        if not body or any(token.text in self._copied for token in body):
            return set()
        ids = set()
        for new in self._passing[self._shape(body)]:
            is_same = all(map(self._matches, body, new.body)) and self._keeps(old.file, new.path)
            if is_same and self._rebound(old.file, new.path).isdisjoint(token.text for token in new.body):
                ids.update(new.ids)
        return ids

    def follows_file(self, path: str) -> bool:
        """For a helper, a script or a data file: some file of the candidate holds all that it held."""
        others = [other for other, file in self._files.items() if file.edit.after and (other == path or file.is_added)]
        return any(self._keeps(path, other) for other in others)

    @cached_property
    def _support_is_intact(self) -> bool:
        """A regenerated snapshot or a weakened helper changes an expectation, whatever else has moved."""
        support = [path for path, file in self._files.items() if file.role == "test" and not file.holds_tests]
        is_kept = all(not self._files[path].edit.before or self.follows_file(path) for path in support)
        return is_kept and (not self._is_strict or self._all_files_follow)

    @cached_property
    def _all_files_follow(self) -> bool:
        """A test may use any other file, and a new one may stand in for the product."""
        deleted = [path for path, file in self._files.items() if file.is_deleted]
        for path, file in self._files.items():
            if not file.is_added and not self.follows_file(path):
                return False
            is_new_support = file.is_added and not file.holds_tests and file.edit.after.strip()
            if is_new_support and not any(self._keeps(old, path) for old in deleted):
                return False
        return self.may_be_followed

    @cached_property
    def _words(self) -> tuple[set[str], set[str]]:
        """Those of the changed test-side files, before and after."""
        edits = [file.edit for file in self._files.values()]
        return _words_in(edit.before for edit in edits), _words_in(edit.after for edit in edits)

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
        """Without imports, without the changed modules' names as qualifiers, and without a formatter's commas.

        Where strings must stay as they are, they get another kind, unless they name the target of a mock.
        """
        kept: list[Token] = []
        for token in tokens:
            if token.text in (".", "::") and kept and kept[-1].text in self._modules:
                kept.pop()
            elif token.text != "," and not _is_in_an_import(syntax, token):
                is_fixed = self._is_strict and token.kind == "string" and not _names_a_target(syntax, token)
                kept.append(token._replace(kind="other") if is_fixed else token)
        return kept

    def _keeps_its_surroundings(self, old_path: str, new_path: str) -> bool:
        """Whether the new file holds, in order, all that the old one held around its tests, and alters none of it."""
        before, after = self._files[old_path].edit.before, self._files[new_path].edit.after
        old, new = parse(old_path, before), parse(new_path, after)
        if old is None or new is None:
            texts = before.decode(errors="replace"), after.decode(errors="replace")
            return before == after if self._is_strict else self._same_words(*texts)
        wanted, present = self._around_tests(old, old_path), self._around_tests(new, new_path)
        remaining = iter(present)
        if not all(any(self._matches(token, other) for other in remaining) for token in wanted):
            return False
        if self._is_strict and len(present) > len(wanted):  # a new fixture or mock may bring the old behaviour back
            return False
        no_longer_imported = _imported(old) - _imported(new) - self._moved
        if self._is_strict and not all(map(self._has_a_successor, no_longer_imported)):
            return False
        parts = defaultdict(list)
        for part in _parts(new, present):
            parts[self._shape(part)].append(part)
        for part in _parts(old, wanted):
            if not any(all(map(self._matches, part, other)) for other in parts[self._shape(part)]):
                return False
        return bool(new.tests) or not self._overrides(old_path, new_path, wanted, present)

    def _overrides(self, old_path: str, new_path: str, old: list[Token], new: list[Token]) -> bool:
        """Whether what a helper's file has gained can change what its old code means."""
        old_names = {token.text for token in old if token.kind == "name"}
        redefined = _definitions(self._files[new_path], after=True) - _definitions(self._files[old_path], after=False)
        edit, old_edit = self._files[new_path].edit, self._files[old_path].edit
        acts_on_import = _actions(new_path, edit.after) > _actions(old_path, old_edit.before)
        if acts_on_import or "autouse" in {token.text for token in new} - old_names:
            return True
        return not (old_names | self._new).isdisjoint({*redefined, *self._rebound(old_path, new_path)})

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
        former_aliases = _aliases(old, old.edit.before)
        aliases = {
            (name, alias)
            for name, alias in _aliases(new, new.edit.after)
            if not any(alias == same and self._is_renamed(former, name) for former, same in former_aliases)
        }
        defined = {name for name in defined if not any(self._is_derived(former, name) for former in self._words[0])}
        return {*defined, *(alias for name, alias in aliases if not self._is_renamed(alias, name))}

    def _matches(self, old: Token, new: Token) -> bool:
        if old.kind == new.kind == "string":
            return self._same_words(old.text, new.text)
        if old.kind == new.kind == "name":
            return self._is_renamed(old.text, new.text) or self._is_derived(old.text, new.text)
        return old.text == new.text

    def _is_derived(self, old: str, new: str) -> bool:
        """For the tests' own names, as `make_cart` becomes `make_basket` when the class `Cart` becomes `Basket`."""
        if old in self._words[1] or new in self._words[0] or new in self._new:
            return False
        old, new = _bare(old), _bare(new)
        pairs = ((gone, _bare(name)) for gone in map(_bare, self._gone) if gone and gone in old for name in self._new)
        return old != new and any(old.replace(gone, name) == new for gone, name in pairs)

    def _has_a_successor(self, old: str) -> bool:
        return old in self._gone or any(self._is_derived(old, new) for new in self._words[1])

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


def _parts(syntax: Syntax, tokens: list[Token]) -> Iterator[list[Token]]:
    """The tokens of each function and statement around the tests. A class or a group of tests may gain members."""
    spans = [(function.start, function.end) for function in syntax.functions]
    spans += [(node.start_byte, node.end_byte) for node in syntax.statements if node not in syntax.outline["group"]]
    inner = sorted(node.start_byte for role in ("test", "marked_test", "group") for node in syntax.outline[role])
    starts = [token.start for token in tokens]
    for start, end in spans:
        part = tokens[bisect_left(starts, start) : bisect_left(starts, end)]
        if part and bisect_left(inner, start) == bisect_left(inner, end):
            yield part


def _actions(path: str, source: bytes) -> int:
    """How many statements outside any function do more than define a name."""
    syntax = parse(path, source)
    if syntax is None:
        return 0
    outside = (
        node for node in syntax.statements if not any(f.start <= node.start_byte < f.end for f in syntax.functions)
    )
    return sum(not _DEFINES_A_NAME.match(text(node)) for node in outside)


def _bare(name: str) -> str:
    return name.replace("_", "").lower()


def _words_in(sources: Iterable[bytes]) -> set[str]:
    return {word for source in sources for word in _WORD.findall(source.decode(errors="replace"))}


def _imported(syntax: Syntax) -> set[str]:
    return _words_in(syntax.source[start:end] for start, end in syntax.imports)


def _names_a_target(syntax: Syntax, string: Token) -> bool:
    return _BEFORE_A_TARGET.search(syntax.source[max(string.start - 200, 0) : string.start]) is not None


def _defined(file: ChangedFile, source: bytes) -> frozenset[str]:
    syntax = parse(file.edit.path, source)
    return syntax.definitions if syntax else frozenset()


def _definitions(file: ChangedFile, *, after: bool) -> Counter[str]:
    """How often the file defines each name."""
    syntax = parse(file.edit.path, file.edit.after if after else file.edit.before)
    if syntax is None:
        return Counter()
    nodes = (
        node
        for node in syntax.outline["defined"]
        if not any(span.start <= node.start_byte < span.end for span in syntax.imports)
    )
    return Counter([*map(text, nodes), *(function.name for function in syntax.functions if function.name)])


def _aliases(file: ChangedFile, source: bytes) -> set[tuple[str, str]]:
    """Each imported name with the other name that it goes by."""
    syntax = parse(file.edit.path, source)
    words = [token.text for token in syntax.tokens if _is_in_an_import(syntax, token)] if syntax else []
    return {(words[at - 1], words[at + 1]) for at in range(1, len(words) - 1) if words[at] in ("as", ":")}


def _is_in_an_import(syntax: Syntax, token: Token) -> bool:
    return any(start <= token.start < end for start, end in syntax.imports)
