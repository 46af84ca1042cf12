"""The adversarial trials of the check and of the code, in order."""

import math
from collections.abc import Sequence
from functools import partial

from autocode.adversarial import branches, gaming, isolation
from autocode.adversarial.check import Check, OutOfTime, run_within
from autocode.adversarial.context import AnalysisContext
from autocode.adversarial.gaming.unreached import unreached
from autocode.adversarial.mutation import mutate
from autocode.adversarial.source import ChangedFile, changed_files
from autocode.adversarial.tested import Tested, tested
from autocode.change.mentions import mentions
from autocode.model.findings import Finding, unverified
from autocode.model.observations import PROOF, Analysis
from autocode.model.runs import RunSpec
from autocode.model.text import join_truncated
from autocode.process.offload import offload
from autocode.source import language_of

_OUT_OF_TIME = unverified("out-of-time", "Its adversarial trials ran out of time.", option="Raise --condition-timeout.")


async def adversarial(context: AnalysisContext) -> dict[str, Analysis]:
    """What is found in the code counts against every condition that flips, or else against the proof."""
    checks = [
        Check(context, each.condition.id, each.run, frozenset(test.id for test in each.flips))
        for each in context.subjects
        if each.run and each.flips
    ]
    files = await offload(changed_files, context.change.product_edits)
    tests = await offload(_tested, context, checks)
    shared = Analysis(tuple(await offload(_signs, context, files, tests)), limitations=_unread(context, files))
    own = {check.condition: Analysis() for check in checks}
    try:
        if checks and not shared.findings:
            narrowed = {}
            for check in checks:
                narrowed[check.passed.command], own[check.condition] = await isolation.isolate(check)
            units = await offload(lambda: [unit for file in files for unit in file.units])
            shared += await mutate(list(narrowed.values()), units, tests)
            if substantial := await offload(branches.substantial, units):
                shared += await branches.untested(await _all_tests(context, checks), substantial)
    except OutOfTime:
        shared += Analysis((_OUT_OF_TIME,), timed_out=True)
    return {name: analysis + shared for name, analysis in own.items()} or {PROOF: shared}


def _tested(context: AnalysisContext, checks: Sequence[Check]) -> Tested:
    files = {path: check.read(path) for check in checks for path in check.test_files}
    flips = {name for check in checks for name in check.flips}
    commands = [check.passed.command for check in checks if check.passed.command in check.flips]
    return tested(files, flips, [file.edit for file in context.change.test_files.values()], commands)


def _signs(context: AnalysisContext, files: Sequence[ChangedFile], tests: Tested) -> list[Finding]:
    return [*gaming.signs(files, tests), *unreached(files, tests, partial(_search, context))]


def _search(context: AnalysisContext, word: str) -> dict[str, bytes]:
    tree = context.files(context.change.trees.candidate)
    paths = mentions(context.store, tree.id, [word], [":!*.md", ":!*.rst", ":!*.txt"])[word] - context.change.test_side
    return {path: tree.read(path) or b"" for path in paths}


def _unread(context: AnalysisContext, files: Sequence[ChangedFile]) -> tuple[str, ...]:
    read = {file.edit.path for file in files}
    edits = (edit for edit in context.change.product_edits if edit.added_lines and edit.path not in read)
    paths = [edit.path for edit in edits if language_of(edit.path) or not edit.path.endswith((".md", ".rst", ".txt"))]
    text = "These files were neither mutated nor searched for gaming, for their language, syntax or purpose: {}."
    return (text.format(join_truncated(paths)),) if paths else ()


async def _all_tests(context: AnalysisContext, checks: Sequence[Check]) -> list[Check]:
    """Every check and suite. The proof has already run the suites in just this way."""
    condition, tree = checks[0].condition, context.change.trees.candidate
    runs = [each.run for each in context.subjects if each.run]
    for suite in context.change.suites:
        runs.append(await run_within(context, PROOF, RunSpec(suite, tree, "candidate", coverage=True), math.inf))
    return [Check(context, condition, run) for run in {run.command: run for run in reversed(runs)}.values()]
