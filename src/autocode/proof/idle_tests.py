"""Finds the tests that a change writes into one file, and for which no runner has a result but a skip."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence

from autocode.model.assessment import ListedTest
from autocode.model.change import SCRIPTS, ChangedFile, Edit
from autocode.model.runs import Outcome, TestResult
from autocode.source import Syntax, Test, parse
from autocode.source.nodes import ancestors
from autocode.source.python import PYTHON
from autocode.source.tests import definitions, has_fixed_title, names_in, outermost_tests, tests_by_name

# How JUnit, PHPUnit, RSpec and Minitest declare a test. An annotation takes its method along.
_DECLARATION = re.compile(
    rb"^[ \t]*(?:@[\w.]*Test\b(?s:.{0,2000}?)\b(?:void|fun)\s|(?:\w+ )*(?:void|function|def) test[A-Z_]"
    rb"|x?(?:it|specify|scenario) ?[({\"'])",
    re.MULTILINE,
)
_ABSTRACT = re.compile(rb"^(\w+ )*(abstract class|interface|trait) ", re.MULTILINE)
_PLATFORM = re.compile(
    rb"\b(sys|process|os)\.(platform|name|arch|version\w*)\b|\bplatform\.\w+\(|\bGO(OS|ARCH)\b|target_(os|family|arch)"
    rb"|(EnabledOn|DisabledOn)(Os|Jre)|PHP_OS|RUBY_PLATFORM|(?i:(?<![a-z])(is_?)?(windows|win32|darwin|macos|wasi|pypy)(?![a-z]))"
)
_OPTIONAL_PACKAGE = re.compile(
    rb"except \(?(Import|ModuleNotFound)Error|importorskip|find_spec|MODULE_NOT_FOUND|rescue LoadError"
    rb"|(?i:requires ?(php)?extension|not installed)"
)
_FILE_MARK = re.compile(rb"^(?:pytestmark|(?:\w+ = )?pytest\.importorskip|//go:build|#!\[cfg).*", re.MULTILINE)
FOR_ANOTHER_PLATFORM = "it is for another platform"
NEEDS_A_PACKAGE, SKIPPED_BEFORE = "it needs a package that is not installed", "it was skipped before too"
_SKIPPED, _UNREPORTED = "it is skipped", "no runner reported it"


def idle_tests(
    file: ChangedFile, own: Sequence[TestResult], old: Sequence[TestResult], titles: Collection[str]
) -> list[ListedTest]:
    """`own` and `old` are the file's results now and with the old tests. `titles` are of all tests that ran."""
    if any(test.outcome == "broken" for test in own):
        return []  # the comparison answers for a file that does not load
    syntax = parse(file.edit.path, file.edit.after)
    return list(_by_definition(file, syntax, own, old, titles) if syntax else _by_count(file.edit, own, old))


def _by_definition(
    file: ChangedFile, syntax: Syntax, own: Sequence[TestResult], old: Sequence[TestResult], titles: Collection[str]
) -> Iterator[ListedTest]:
    """An edited test whose old form passed is left to the replay."""
    edit, outcomes = file.edit, _outcomes(own, syntax)
    passed_before, skipped_before = (_names_with(outcome, old, edit.before) for outcome in ("passed", "skipped"))
    is_file_skipped = any(test.id == edit.path and test.outcome == "skipped" for test in own)
    outermost = set(outermost_tests(syntax))
    for test in syntax.tests:
        is_edited = not edit.added_lines.isdisjoint(range(test.line, test.end_line + 1))
        if not is_edited or (test.parents, test.name) in passed_before or _is_never_run(test, edit):
            continue
        # A class, or a module that is no test file, may lend its tests to other files.
        may_run_elsewhere = not file.holds_tests or (syntax.language is PYTHON and test.parents)
        has_unknown_result = test not in outermost or (own and not has_fixed_title(syntax, test))
        conditions = _conditions_of(test, edit)
        if outcomes[test] == {"skipped"} or is_file_skipped:
            why = SKIPPED_BEFORE if (test.parents, test.name) in skipped_before else _why_skipped(conditions)
        elif outcomes[test] or has_unknown_result or (may_run_elsewhere and test.name in titles):
            continue
        else:
            why = _UNREPORTED
        if _PLATFORM.search(conditions):
            why = FOR_ANOTHER_PLATFORM
        yield ListedTest("::".join([edit.path, *test.parents, test.name]), why, edit.path, test.line)


def _names_with(outcome: Outcome, results: Sequence[TestResult], source: bytes) -> set[tuple[Sequence[str], str]]:
    tests = (test for result in results if result.outcome == outcome for test in definitions(result, source))
    return {(test.parents, test.name) for test in tests}


def _why_skipped(conditions: bytes) -> str:
    return NEEDS_A_PACKAGE if _OPTIONAL_PACKAGE.search(conditions) else _SKIPPED


def _conditions_of(test: Test, edit: Edit) -> bytes:
    """Where a test may say when it runs: its own code, the lines that open what is around it, and its file's marks."""
    around = [(node.text or b"").partition(b"\n")[0] for node in ancestors(test.node) if node.parent]
    return b"\n".join(
        [
            edit.after[test.start : test.end],
            *around,
            *_FILE_MARK.findall(edit.after),
            edit.path.encode(errors="replace"),
        ]
    )


def _outcomes(results: Sequence[TestResult], syntax: Syntax) -> defaultdict[Test, set[str]]:
    outcomes: defaultdict[Test, set[str]] = defaultdict(set)
    for result in results:
        namesakes = definitions(result, syntax.source)
        if namesakes and not set(namesakes[0].parents).issubset(names_in(result)):  # its group is computed or inherited
            namesakes = tests_by_name(result.file, syntax.source)[namesakes[0].name]
        elif syntax.language is PYTHON:  # a later definition replaces an earlier one
            namesakes = namesakes[-1:]
        for test in namesakes:
            outcomes[test].add(result.outcome)
    return outcomes


def _is_never_run(test: Test, edit: Edit) -> bool:
    """For what only looks like a test: a fixture, and in Go a benchmark or an example that states no output."""
    if edit.path.endswith(".go"):
        has_no_output = test.name.startswith("Example") and b"utput:" not in edit.after[test.start : test.end]
        return has_no_output or test.name == "TestMain" or test.name.startswith("Benchmark")
    return b"fixture" in edit.after[test.start : test.node.start_byte]


def _by_count(edit: Edit, own: Sequence[TestResult], old: Sequence[TestResult]) -> Iterator[ListedTest]:
    """For a language whose tests we cannot read."""
    new = {test.id: test for test in own}
    for test in old:
        new.pop(test.id, None)
    ran = {test.name.path for test in own if test.outcome != "skipped"}
    added = b"\n".join(row for number, row in enumerate(edit.after.split(b"\n"), 1) if number in edit.added_lines)
    why = FOR_ANOTHER_PLATFORM if _PLATFORM.search(added) else _why_skipped(added)
    yield from (ListedTest(name, why, edit.path) for name, test in new.items() if test.name.path not in ran)
    declared, before = (len(_DECLARATION.findall(source)) for source in (edit.after, edit.before))
    is_never_heard = not (own or old) and (declared or edit.path.endswith(SCRIPTS))
    if (is_never_heard or declared - before > len(new)) and not _ABSTRACT.search(edit.after):
        yield ListedTest(edit.path, "no runner reported some of its tests", edit.path)
