"""Which tests a run can be narrowed to. That orders the work and finds the flip, and never stands in for the suite."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from autocode.model.change import ChangeSet
from autocode.model.runs import TestResult
from autocode.proof.comparison import Compared
from autocode.proof.runs import TestCommand, files_of, picked
from autocode.source import Test, parse
from autocode.source.tests import changed_tests, names_in, outermost_tests

_TESTS_BEFORE = 10


def can_be_narrowed(path: str, change: ChangeSet) -> bool:
    """Our reporters narrow the runners of the languages whose tests we can read. Cargo cannot leave a file out."""
    return not path.endswith(".rs") and parse(path, change.files[path].edit.after) is not None


def own_tests(change: ChangeSet, suite: TestCommand) -> TestCommand:
    """`suite`, narrowed to the tests that the change adds or edits, as far as their source tells."""
    files = change.changed_test_files
    if not all(can_be_narrowed(path, change) for path in files):
        return suite
    by_file = [changed_tests(change.files[path].edit) for path in files]
    paths = [_path(test) for tests in by_file for test in tests or ()]
    return _narrowed(suite, change, frozenset(files), paths if all(by_file) else ())


def with_the_tests_before(command: TestCommand, change: ChangeSet, failing: Sequence[TestResult]) -> TestCommand:
    """A test may need what earlier ones in its file leave behind, and most often it is the nearest that matter."""
    paths = [test.name.path for test in failing]
    for test in failing:
        syntax = parse(test.file, change.files[test.file].edit.after)
        in_order = list(map(_path, outermost_tests(syntax))) if syntax else []
        if not command.only_tests or test.name.path not in in_order:
            return replace(command, only_tests=frozenset())
        paths += in_order[: in_order.index(test.name.path)][-_TESTS_BEFORE:]
    return replace(command, only=files_of(failing), only_tests=picked(paths))


def that_may_flip(change: ChangeSet, compared: Compared) -> list[TestResult]:
    """The tests that are edited, or that pass now and did not on the base or in the replay."""
    ids = {result.id for result in (*compared.gained, *compared.replayed.lost)}
    passing = compared.steady.report.having("passed")
    for path, file in change.test_files.items():
        in_file = [test for test in passing if test.file == path]
        changed = changed_tests(file.edit) if in_file else None
        titles = {test.name for test in changed or ()}
        if changed is not None and titles <= {name for test in in_file for name in names_in(test)}:
            in_file = [test for test in in_file if not titles.isdisjoint(names_in(test))]
        ids.update(test.id for test in in_file)
    return [test for test in passing if test.id in ids]


def narrowings(change: ChangeSet, suite: TestCommand, tests: Sequence[TestResult]) -> Iterator[TestCommand]:
    """Commands that run those tests, each wider than the last. The usual first is `own_tests`, whose runs it shares."""
    files = files_of(tests)
    if files is None or any(path in change.files and not can_be_narrowed(path, change) for path in files):
        return
    own = own_tests(change, suite)
    is_whole_files = own.only == files and not own.only_tests
    for paths in ([] if is_whole_files else [test.name.path for test in tests], []):
        command = _narrowed(suite, change, files, paths)
        if command != suite:
            yield command


def _narrowed(
    suite: TestCommand, change: ChangeSet, files: frozenset[str], paths: Sequence[tuple[str, ...]]
) -> TestCommand:
    if not picked(paths) and files.issuperset(change.old_test_files):
        return suite
    return replace(suite, only=files, only_tests=picked(paths))


def _path(test: Test) -> tuple[str, ...]:
    return (*test.parents, test.name)
