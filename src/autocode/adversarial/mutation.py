"""The trial by mutation: a flipping test must kill a mutant in the change's main work.

The trial ends at the first kill. If nothing is killed, the change is blamed only where the mutants really show that
its tests are weak; `_excuse` lists when they do not.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import zip_longest
from typing import Literal

from tree_sitter import Node

from autocode import findings
from autocode.adversarial import idioms
from autocode.adversarial.changed_code import Code, Unit, words_in
from autocode.adversarial.mutants import Mutant, MutantKind, Site, sites
from autocode.adversarial.patching import PatchedRuns
from autocode.adversarial.tested import FlippedCheck, Tested
from autocode.model.assessment import Finding
from autocode.model.observations import Analysis
from autocode.model.runs import Failure, LineCoverage, Run
from autocode.model.text import count, join_truncated
from autocode.process.concurrency import offload
from autocode.proof.runs import Untrusted
from autocode.source import parse
from autocode.source.nodes import line, text, walk

MOST_SITES = 10  # for one check
_CONNECTIVE = re.compile(r" and | or |&&|\|\|")

# A mutant is unviable if it does not build, crashes, or gives a run that cannot be trusted.
MutantStatus = Literal["killed", "survived", "unviable", "timed out"]
ReadFile = Callable[[str], bytes]


@dataclass(frozen=True)
class _Tried:
    unit: Unit
    mutant: Mutant
    status: MutantStatus
    untrusted: Untrusted | None = None  # why a run at this site could not be trusted


async def mutate(
    runs: PatchedRuns, checks: Sequence[FlippedCheck], units: Sequence[Unit], tested: Tested, changes_data: bool
) -> Analysis:
    """`changes_data` says that the change also edits a data file that code reads."""
    main_work = _main_work(units, tested)
    tried: list[_Tried] = []
    tried_every_site = True
    for check in checks:
        plan = await offload(_plan, check.run, main_work, tested, changes_data)
        tried_every_site &= len(plan) <= MOST_SITES
        for unit, site in plan[:MOST_SITES]:
            tried.append(await _try(runs, check, unit, site, tried))
            if tried[-1].status == "killed":
                remark = f"We broke {tried[-1].mutant.place} on purpose, and the tests caught it."
                return Analysis(remarks=(remark,), limitations=_advice(tried))

    excuse = _excuse(tried, tried_every_site, tested)
    if not excuse and (swallowed := _swallowed_error(units, checks)):
        return Analysis((swallowed,))
    if not tried:
        return Analysis(limitations=("The changed lines that the tests run hold no value that we could make wrong.",))
    if excuse:
        limitation = (
            f"We broke the new code on purpose in {count(len(tried), 'place')}, and no test's assertion caught it."
            f" That does not count against the change, because {excuse}."
        )
        return Analysis(limitations=(limitation, *_advice(tried)))
    first = tried[0].mutant
    return Analysis((findings.MUTANTS_SURVIVED(mutants=_survivors(tried), path=first.file.path, line=first.line),))


def _excuse(tried: Sequence[_Tried], tried_every_site: bool, tested: Tested) -> str:
    """Why it says nothing about the tests that they killed no mutant; empty if there is no such reason.

    Raises `Untrusted` where runs that cannot be trusted would be the excuse, or else tampering would pay.
    """
    if tested.only_errors:
        return "the tests expect an error, and not a value"
    if not tried_every_site:
        return f"we try only {MOST_SITES} lines, and the tests may check another"
    likeliest_fix = [attempt for attempt in tried if attempt.unit is tried[0].unit]
    if not tried or any(attempt.status == "survived" for attempt in likeliest_fix):
        return ""
    for attempt in likeliest_fix:
        if attempt.untrusted:
            raise attempt.untrusted
    return "no broken version of its main function could be run to the end"


def _swallowed_error(units: Sequence[Unit], checks: Sequence[FlippedCheck]) -> Finding | None:
    """A new handler that gives no error. One that no check entered cannot be what made a test pass."""
    for unit in units:
        file = unit.file
        handlers = file.inside(unit.function.node, "swallow") if unit.function else []
        for handler in filter(file.is_new, handlers):
            statements = file.statements_in(handler)
            never_ran = statements and all(line(statements[0]) in _missed(check.run, file.path) for check in checks)
            if not never_ran and not file.holds_error(handler):
                return findings.SWALLOWED_ERROR(path=file.path, line=line(handler))
    return None


def _advice(tried: Sequence[_Tried]) -> tuple[str, ...]:
    if survivors := _survivors(tried):
        return (f"The tests may need more assertions. They still passed with these deliberate faults: {survivors}.",)
    return ()


def _survivors(tried: Sequence[_Tried]) -> str:
    mutants = [attempt.mutant for attempt in tried if attempt.status == "survived"]
    return join_truncated(list(dict.fromkeys(f"{mutant.place} ({mutant.description})" for mutant in mutants)), 5)


# What to mutate


def _main_work(units: Sequence[Unit], tested: Tested) -> list[Unit]:
    """Leaves out slight changes, so that a well-tested spelling fix cannot vouch for the logic beside it.

    The measure is the heaviest function that the tests aim at. What weighs a third of that or less is slight, as every
    constant does. The functions that the tests name come first, and then the heavier ones.
    """
    heaviest = max((unit.weight for unit in units if _is_aimed_at(unit, tested)), default=0)
    main_work = [unit for unit in units if heaviest < 2 or 3 * unit.weight > heaviest]
    return sorted(main_work, key=lambda unit: (unit.name not in tested.names, -unit.weight))


def _is_aimed_at(unit: Unit, tested: Tested) -> bool:
    """Whether the tests name it, or name a function beside it that calls it."""
    named = (function for function in unit.file.functions if function.name in tested.names)
    return unit.name in tested.names or any(unit.name in words_in(function.node) for function in named)


def _missed(run: Run, path: str) -> frozenset[int]:
    return frozenset(run.report.coverage.get(path, LineCoverage()).missed)


def _plan(passed: Run, units: Sequence[Unit], tested: Tested, changes_data: bool) -> list[tuple[Unit, Site]]:
    """Lines that did not run are spared, unless the tests aim at them, since a subprocess may have run them.

    If a data file changed too, the fix may well be there, so only what the tests aim at is mutated.
    """
    by_unit = {}
    for unit in units:
        sites_that_ran = sites(unit, _missed(passed, unit.file.path))
        if _is_aimed_at(unit, tested):
            by_unit[unit] = sites_that_ran or sites(unit)[:2]
        elif not changes_data:
            by_unit[unit] = sites_that_ran
    if not any(by_unit.values()) and not changes_data:
        by_unit = {unit: sites(unit) for unit in units}
    return list(_in_turn(by_unit))


def _in_turn(by_unit: dict[Unit, list[Site]]) -> Iterator[tuple[Unit, Site]]:
    """The first site of every unit, then the second of every unit, and so on."""
    places = set()
    for turn in zip_longest(*by_unit.values()):
        for unit, site in zip(by_unit, turn, strict=True):
            if site and site[0].place not in places:
                places.add(site[0].place)
                yield unit, site


# What a run says about a mutant


async def _try(runs: PatchedRuns, check: FlippedCheck, unit: Unit, site: Site, tried: Sequence[_Tried]) -> _Tried:
    """Once a wrong result has survived, a loose assertion that fails on another value does so only by accident."""
    survivors = [attempt.mutant for attempt in tried if attempt.unit is unit and attempt.status == "survived"]
    is_loose = any(survivor.kind == "result" for survivor in survivors)
    untrusted = None
    for mutant in site:
        try:
            run = await runs.repeat(check.condition, check.run, check.skips, {mutant.file.path: mutant.patches})
        except Untrusted as error:
            untrusted = error
            continue
        exact = mutant.kind == "reversion" or (is_loose and mutant.kind == "value")
        status = await offload(status_of, run, check, mutant.kind, exact, runs.read)
        if status != "unviable":
            return _Tried(unit, mutant, status)
    return _Tried(unit, site[-1], "unviable", untrusted)


def status_of(run: Run, check: FlippedCheck, kind: MutantKind, exact: bool, read: ReadFile) -> MutantStatus:
    """Only a flipping test can kill a mutant, and only by an assertion about a value.

    With `exact`, a bound or a test for truth does not count.
    """
    if run.timed_out:
        return "timed out"
    if check.by_exit_code:
        if run.succeeded:
            return "survived"
        if not run.is_complete:
            return "unviable"
        failures: list[Failure | None] = [*run.report.failures] or [Failure("behaviour", asserted=True)]
    else:
        flipping_ids = check.test_ids
        tests = [test for test in run.report.having("passed", "failed") if test.id in flipping_ids]
        if not tests:
            return "unviable"
        failures = [test.failure for test in tests if test.outcome == "failed"]

    asserted = [failure for failure in failures if failure and failure.asserted and failure.cause == "behaviour"]
    for failure in asserted:
        if not idioms.GOT_NOTHING.match(failure.message):
            claims = _CONNECTIVE.split(_failed_assertion(failure, read))
            if any(_checks_a_value(claim.strip(), kind, exact) for claim in claims):
                return "killed"
    has_crashed = failures and not asserted
    return "unviable" if has_crashed or kind == "reversion" else "survived"


def _checks_a_value(claim: str, kind: MutantKind, exact: bool) -> bool:
    if idioms.ANY_VALUE.search(claim):
        return False
    if idioms.NO_ERROR.search(claim) and kind != "condition":  # a condition may be what decides on errors
        return False
    return not exact or bool(idioms.EXACT_VALUE.search(claim) and not idioms.ANY_OTHER_VALUE.search(claim))


def _failed_assertion(failure: Failure, read: ReadFile) -> str:
    """The source of the statement that failed, or the failure's message if that cannot be found.

    For `if got != want { t.Fail() }` it is the opposite of the condition: `got == want`.
    """
    syntax = parse(failure.file, read(failure.file)) if failure.file else None
    statements = [node for node in syntax.statements if line(node) == failure.line] if syntax else []
    if not syntax or not statements:
        return failure.message.partition("\n")[0]
    code, statement = Code(syntax), statements[-1]
    if not _checks_by_itself(code, statement):
        for condition, match in code.roles["condition"].items():
            if "branch" in match and code.statements_in(match["branch"])[:1] == [statement]:
                return re.sub(r"[=!]=", lambda sign: "!=" if sign[0] == "==" else "==", text(condition))
    return text(statement)


def _checks_by_itself(code: Code, statement: Node) -> bool:
    testing = code.syntax.testing
    if idioms.FAILS_OUTRIGHT.match(text(statement)) or statement in testing["raise"]:
        return False
    return any(node in testing["assertion"] for node in walk(statement))
