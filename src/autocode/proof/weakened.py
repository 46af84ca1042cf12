"""Old tests that the change deletes or takes assertions from. Their old form still passes, so they are only named."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator

from autocode.model.change import ChangeSet
from autocode.model.runs import TestResult
from autocode.model.text import count, one_line
from autocode.proof.comparison import Compared
from autocode.proof.results import Results
from autocode.source import Token, parse
from autocode.source.nodes import text
from autocode.source.tests import assertions, code, definition

_LAYOUT = ("(", ")", ",", ";")  # a formatter adds and removes these


def weakened_tests(change: ChangeSet, compared: Iterable[Compared], named: Collection[str]) -> tuple[str, ...]:
    """A line for each. `named` are the ids of the tests that the report names for another reason."""
    if all(file.is_added for file in change.test_files.values()):
        return ()
    remaining = {
        _gist(code(syntax, test), without=test.name)
        for path, file in change.test_files.items()
        if (syntax := parse(path, file.edit.after))
        for test in syntax.tests
    }
    losses: dict[str, tuple[TestResult, str]] = {}
    for comparison in compared:
        before, now = Results(comparison.runs[1]), Results(comparison.candidate)
        old = [test for test in before.passing if isinstance(test, TestResult) and test.id not in named]
        successors = now.matching(old, before)
        for test in old:
            if successors[test.id] is not None:
                if lost := next(_lost_assertions(test, change), None):
                    losses[test.id] = test, f"no longer has: {one_line(lost, 200)}"
            elif not _lives_on(test, change, remaining):
                losses[test.id] = test, "is deleted"
    return tuple(_lines(losses.values()))


def _lines(losses: Iterable[tuple[TestResult, str]]) -> Iterator[str]:
    """The cases of one test share a line, so that a long table does not crowd out the other tests."""
    cases = defaultdict(list)
    for test, loss in losses:
        cases[test.file, test.name.path if test.name.row else test.id, loss].append(test.id)
    for (_, _, loss), (first, *others) in cases.items():
        yield f"{first}, like {count(len(others), 'other case')}, {loss}" if others else f"{first} {loss}"


def _lives_on(test: TestResult, change: ChangeSet, remaining: Collection[tuple[str, ...]]) -> bool:
    """Whether its code is still there, under another name or in another file."""
    source = change.files[test.file].edit.before if test.file in change.files else b""
    syntax, old = parse(test.file, source), definition(test, source)
    if syntax is None or old is None:
        return False
    has_lost_a_row = bool(test.name.row) and definition(test, change.files[test.file].edit.after) is not None
    return not has_lost_a_row and _gist(code(syntax, old), without=old.name) in remaining


def _lost_assertions(test: TestResult, change: ChangeSet) -> Iterator[str]:
    if test.file not in change.files:
        return
    edit = change.files[test.file].edit
    before, after = parse(edit.path, edit.before), parse(edit.path, edit.after)
    old, new = definition(test, edit.before), definition(test, edit.after)
    if before and after and old and new:
        kept = {_gist(after.tokens_in(node)) for node in assertions(after, new)}
        yield from (text(node) for node in assertions(before, old) if _gist(before.tokens_in(node)) not in kept)


def _gist(tokens: Iterable[Token], without: str = "") -> tuple[str, ...]:
    words = (token.text.strip("'\"`") for token in tokens if token.kind != "comment" and token.text not in _LAYOUT)
    return tuple(word for word in words if word != without)
