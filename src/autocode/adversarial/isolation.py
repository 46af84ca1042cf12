"""The flipping tests must pass without the other tests, and with the base's assertion helpers."""

import re
from collections.abc import Sequence
from dataclasses import replace

from tree_sitter import Node

from autocode.adversarial.check import Check, Patches
from autocode.adversarial.gaming import APPROVE
from autocode.adversarial.rewriting import Patch, filled
from autocode.adversarial.source import Source
from autocode.adversarial.tested import matching, outermost
from autocode.model.edits import Edit
from autocode.model.findings import needs_approval
from autocode.model.observations import Analysis
from autocode.model.runs import Run, TestResult
from autocode.model.text import join_truncated
from autocode.process.offload import offload
from autocode.source import Syntax, Test, parse
from autocode.source.nodes import contains, is_name, line, text, walk

_ASSERTS = re.compile(r"(?i)assert|expect|\.(error|fatal|fail)|\b(panic|throw|raise)\b")


async def isolate(check: Check) -> tuple[Check, Analysis]:
    """Gives the check narrowed to its flipping tests, where it can be."""
    if not check.test_files:
        return check, Analysis()
    if check.passed.report.tests.keys() - check.flips:
        narrowed = replace(check, patches=await offload(_others_skipped, check, False), only=check.test_files)
        run = await narrowed.run({}, coverage=True)
        if failing := _failing(check, run):
            return check, _depends_on_others(failing)
        if not any(test.id in check.flips for test in run.report.having("passed")):
            return check, Analysis(limitations=(f"{check.condition}: its flipping tests could not be run alone.",))
        check = replace(narrowed, passed=replace(check.passed, report=run.report))
    last_alone = await offload(_others_skipped, check, True)
    if last_alone and (failing := _failing(check, await check.run(last_alone))):
        return check, _depends_on_others(failing)
    return check, await _with_old_helpers(check)


def _failing(check: Check, run: Run) -> list[TestResult]:
    failed = run.report.having("failed")
    return [test for test in failed if test.id in check.flips and test.failure and test.failure.cause == "behaviour"]


def _depends_on_others(tests: Sequence[TestResult]) -> Analysis:
    text = f"{join_truncated([test.id for test in tests], 3)} passes only after other tests have run."
    remedy = "Make the code work, and the test pass, without the state that they leave."
    return Analysis((needs_approval("needs-other-tests", text, remedy, APPROVE).at(tests[0].file),))


def _others_skipped(check: Check, but_last: bool) -> Patches:
    """Skips the tests that do not flip, or else every flipping test but the last."""
    patches = {}
    for path in sorted(check.test_files):
        if syntax := check.syntax(path):
            ids = [test.id for test in check.passed.report.tests.values() if test.file == path]
            flipping = matching(syntax, check.flips.intersection(ids))
            others = [test for test in matching(syntax, ids) if test not in flipping]
            if skipped := flipping[:-1] if but_last else others:
                patches[path] = [_skipped(syntax, test) for test in skipped]
    return patches


def _skipped(syntax: Syntax, test: Test) -> Patch:
    if syntax.language.snippets.skipped_name != "$code":
        return filled(syntax, syntax.outline["function"][test.node]["name"], "skipped_name")
    return filled(syntax, test.node, "skipped_test")


async def _with_old_helpers(check: Check) -> Analysis:
    files = check.context.change.test_files
    restored = {path: await offload(old_helpers, file.edit, file.role == "test") for path, file in files.items()}
    if not (restored := {path: patches for path, patches in restored.items() if patches}):
        return Analysis()
    failing = [test for test in _failing(check, await check.run(restored)) if test.failure and test.failure.asserted]
    if not failing:
        return Analysis()
    text = f"{failing[0].id} fails with the assertion helpers that the base has in {join_truncated(list(restored))}."
    remedy = "Restore those helpers, and make the code pass with them."
    return Analysis((needs_approval("helper-loosened", text, remedy, APPROVE).at(next(iter(restored))),))


def old_helpers(edit: Edit, is_test_side: bool) -> list[Patch]:
    """Puts back each changed function that asserts and is no test, and the constants that it reads."""
    now, before = parse(edit.path, edit.after), parse(edit.path, edit.before)
    if not now or not before or now.has_error or before.has_error:
        return []
    new, old = (_helpers(Source(syntax), is_test_side) for syntax in (now, before))
    return [
        Patch(new[name].start_byte, new[name].end_byte, (node.text or b"").decode(errors="surrogateescape"))
        for name, node in old.items()
        if name in new and text(new[name]).split() != text(node).split()
    ]


def _helpers(source: Source, is_test_side: bool) -> dict[str, Node]:
    taken = [test.node for test in outermost(source.syntax)]
    found: dict[str, Node] = {}
    for function in source.syntax.functions:
        node = function.node
        is_free = function.name and not any(contains(each, node) for each in taken)
        if is_free and (is_test_side or line(node) in source.test_lines) and _ASSERTS.search(text(node)):
            taken.append(node)
            found[" ".join([function.name, *source.parameters(node)])] = node
            for name in filter(is_name, walk(node)):
                for value in source.values_of(name):
                    if source.scope(value) == source.syntax.root and source.parts(value)[0] in source.outline["number"]:
                        found[text(name) + " ="] = value
    return found
