"""Two trials of the flipping tests: they must pass without the other tests, and with the base's assertion helpers."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from tree_sitter import Node

from autocode import findings
from autocode.adversarial.changed_code import Code
from autocode.adversarial.patching import Patch, PatchedRuns, Patches, replacement, snippet_for
from autocode.adversarial.tested import FlippedCheck, definitions_of
from autocode.model.assessment import ListedTest
from autocode.model.change import ChangedFile
from autocode.model.observations import Analysis
from autocode.model.runs import Run, TestResult
from autocode.model.text import join_truncated
from autocode.process.concurrency import offload
from autocode.source import Function, Syntax, Test, parse
from autocode.source.nodes import contains, is_name, line, text, walk
from autocode.source.tests import outermost_tests


async def try_alone(
    runs: PatchedRuns, check: FlippedCheck, test_files: Mapping[str, ChangedFile]
) -> tuple[FlippedCheck, Analysis]:
    """Also gives the check narrowed to its flipping tests, where it can be, so that mutants run only those."""
    if not check.test_files:
        return check, Analysis()
    others, all_but_the_last = await offload(_skips, runs, check)

    if check.run.report.tests.keys() - check.test_ids:
        narrowed = replace(check.run, spec=replace(check.run.spec, only=check.test_files))
        run = await runs.repeat(check.condition, narrowed, others, coverage=True)
        if failing := _failing(check, run):
            return check, _needs_other_tests(failing)
        if check.test_ids.isdisjoint(test.id for test in run.report.having("passed")):
            limitation = f"The tests that prove {check.condition} could not be run without the other tests."
            return check, Analysis(limitations=(limitation,))
        check = replace(check, run=replace(narrowed, report=run.report), skips=others)

    if all_but_the_last:  # one flipping test may also prepare the way for the next
        run = await runs.repeat(check.condition, check.run, check.skips, all_but_the_last)
        if failing := _failing(check, run):
            return check, _needs_other_tests(failing)
    return check, await _try_old_helpers(runs, check, test_files)


def _failing(check: FlippedCheck, run: Run) -> list[TestResult]:
    flipping_ids = check.test_ids
    failed = [test for test in run.report.having("failed") if test.id in flipping_ids]
    return [test for test in failed if test.failure and test.failure.cause == "behaviour"]


def _needs_other_tests(tests: Sequence[TestResult]) -> Analysis:
    listed = [ListedTest(test.id, path=test.file) for test in tests]
    return Analysis((findings.NEEDS_OTHER_TESTS(tests=listed, subject=join_truncated([test.id for test in tests], 3)),))


def _skips(runs: PatchedRuns, check: FlippedCheck) -> tuple[Patches, Patches]:
    """Patches that skip the tests which do not flip, and patches that skip each file's flipping tests but its last."""
    others, all_but_the_last = {}, {}
    for path in sorted(check.test_files):
        if syntax := parse(path, runs.read(path)):
            flipping = definitions_of([test for test in check.tests if test.file == path], syntax)
            ran = definitions_of([test for test in check.run.report.tests.values() if test.file == path], syntax)
            if not_flipping := [test for test in ran if test not in flipping]:
                others[path] = [_skip(syntax, test) for test in not_flipping]
            if len(flipping) > 1:
                all_but_the_last[path] = [_skip(syntax, test) for test in flipping[:-1]]
    return others, all_but_the_last


def _skip(syntax: Syntax, test: Test) -> Patch:
    is_found_by_name = syntax.language.snippets.skipped_name != "$code"
    if is_found_by_name:
        return snippet_for(syntax, syntax.outline["function"][test.node]["name"], "skipped_name")
    return snippet_for(syntax, test.node, "skipped_test")


async def _try_old_helpers(runs: PatchedRuns, check: FlippedCheck, test_files: Mapping[str, ChangedFile]) -> Analysis:
    restored = {}
    for path, file in test_files.items():
        if patches := await offload(_old_helpers, file):
            restored[path] = patches
    if not restored:
        return Analysis()
    run = await runs.repeat(check.condition, check.run, check.skips, restored)
    for test in _failing(check, run):
        if test.failure and test.failure.asserted:
            paths = list(restored)
            loosened = findings.HELPER_LOOSENED(
                test=test.id, files=join_truncated(paths), path=paths[0], subject=test.id
            )
            return Analysis((loosened,))
    return Analysis()


def _old_helpers(file: ChangedFile) -> list[Patch]:
    """Puts back each changed helper that asserts on the base, and the numeric constants that it reads."""
    before, after = parse(file.edit.path, file.edit.before), parse(file.edit.path, file.edit.after)
    if not before or not after or before.has_error or after.has_error:
        return []
    old_code, new_code = Code(before), Code(after)
    old_helpers, new_helpers = _helpers(old_code, file.role == "test"), _helpers(new_code, file.role == "test")
    old = _parts(old_code, [helper for helper in old_helpers if _asserts(before, helper)])
    # A helper may have lost its last assertion. Of two namesakes, the one that asserts is meant.
    new = _parts(new_code, sorted(new_helpers, key=lambda helper: _asserts(after, helper)))
    changed = [name for name in old if name in new and text(old[name]).split() != text(new[name]).split()]
    return [replacement(new[name], old[name]) for name in changed]


def _helpers(code: Code, is_test_side: bool) -> list[Function]:
    """The outermost named functions of the test code that are not tests."""
    taken = [test.node for test in outermost_tests(code.syntax)]
    helpers = []
    for function in code.syntax.functions:
        is_test_code = is_test_side or line(function.node) in code.test_lines
        if function.name and is_test_code and not any(contains(outer, function.node) for outer in taken):
            taken.append(function.node)
            helpers.append(function)
    return helpers


def _asserts(syntax: Syntax, function: Function) -> bool:
    return any(node in syntax.testing["assertion"] or node in syntax.testing["raise"] for node in walk(function.node))


def _parts(code: Code, helpers: Iterable[Function]) -> dict[str, Node]:
    """The helpers and their constants, under names by which the two versions of a file can be matched."""
    parts = {}
    for helper in helpers:
        parts[f"{helper.name}({', '.join(code.parameters(helper.node))})"] = helper.node
        for name in filter(is_name, walk(helper.node)):
            for value in code.values_of(name):
                if code.scope(value) == code.syntax.root and code.parts(value)[0] in code.outline["number"]:
                    parts[text(name)] = value
    return parts
