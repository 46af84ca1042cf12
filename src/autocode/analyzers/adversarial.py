"""The adversarial trials of the check and of the code."""

from dataclasses import replace
from functools import partial

from autocode.analyzers import gaming
from autocode.analyzers.context import AnalysisContext, Subject
from autocode.analyzers.mutants import Mutant, mutants, noticed
from autocode.model.findings import Finding, fail, unverified
from autocode.model.observations import PROOF, Analysis
from autocode.model.runs import Run
from autocode.model.text import count, join_truncated
from autocode.process.concurrency import gather
from autocode.process.offload import offload
from autocode.proof.runlog import limit_from

MOST_MUTANTS = 24
_OUT_OF_TIME = unverified("out-of-time", "Its adversarial trials ran out of time.", option="Raise --condition-timeout.")


async def adversarial(context: AnalysisContext) -> dict[str, Analysis]:
    flipping = [subject for subject in context.subjects if subject.flips]
    signs = Analysis(tuple(await offload(_signs, context, flipping)))
    results = await gather(partial(_mutate, context, subject, flipping) for subject in flipping)
    found = {subject.condition.id: result + signs for subject, result in zip(flipping, results, strict=True)}
    return found or {PROOF: signs}


def _signs(context: AnalysisContext, flipping: list[Subject]) -> list[Finding]:
    change = context.change
    candidate = context.files(change.trees.candidate)
    paths = {test.file for subject in flipping for test in subject.flips} | change.test_files.keys()
    tests = {path: text for path in paths if (text := candidate.read(path))}
    return gaming.signs(change.product_edits, tests, [each.condition.command or "" for each in context.subjects])


async def _mutate(context: AnalysisContext, subject: Subject, flipping: list[Subject]) -> Analysis:
    name, reached = subject.condition.id, subject.run.report.reached if subject.run else ()
    found = await offload(lambda: mutants(context.change.product_edits, MOST_MUTANTS, reached))
    if not found:
        return Analysis(limitations=(f"{name}: the changed lines that it runs hold nothing to mutate.",))
    for check in {each.run.command: each.run for each in (subject, *flipping) if each.run}.values():
        for mutant in found:
            if await _is_killed(context, name, check, mutant):
                return Analysis(remarks=(f"We broke {mutant.path}:{mutant.line} on purpose, and the tests caught it.",))
            if context.time_left(name) <= 0:
                return Analysis((_OUT_OF_TIME,), timed_out=True)
    tried = join_truncated([f"{mutant.path}:{mutant.line} ({mutant.description})" for mutant in found], 3)
    text = f"No flipping check notices a wrong value in {count(len(found), 'mutation')} of the changed lines: {tried}."
    return Analysis((fail("mutants-survived", text, "Make the test assert the exact result."),))


async def _is_killed(context: AnalysisContext, name: str, check: Run, mutant: Mutant) -> bool:
    tree = await context.overlay(check.spec.tree, {mutant.path: mutant.source})
    spec = replace(check.spec, tree=tree, side="mutant", coverage=False)
    run = await context.run(name, spec, limit_from(check.seconds))
    if failing := run.report.failing:
        return not run.timed_out and any(test.failure and noticed(test.failure) for test in failing)
    return run.is_complete and not run.succeeded and all(map(noticed, run.report.failures))
