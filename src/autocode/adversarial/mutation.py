"""The trial by mutation: a flipping test must kill a mutant in the change's main work."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import zip_longest

from tree_sitter import Node

from autocode.adversarial.check import Check
from autocode.adversarial.gaming import APPROVE
from autocode.adversarial.kills import Result, result_of
from autocode.adversarial.mutants import Mutant, Site, sites
from autocode.adversarial.source import Unit
from autocode.adversarial.tested import Tested
from autocode.model.findings import Finding, fail, needs_approval
from autocode.model.observations import Analysis
from autocode.model.text import count, join_truncated
from autocode.process.offload import offload
from autocode.source import language_of
from autocode.source.nodes import line, text, walk

MOST_MUTANTS = 10  # lines for one check
_NO_BEHAVIOUR = re.compile(r"(?i)\.(md|rst|adoc|lock|sum)$|(^|/)(change|news|readme|licen[cs]e|authors|docs?/|\.)")


@dataclass(frozen=True)
class Tried:
    unit: Unit
    mutant: Mutant
    result: Result


async def mutate(checks: Sequence[Check], units: Sequence[Unit], tested: Tested) -> Analysis:
    """Stops at the first kill. A change is not blamed where its mutants say nothing."""
    main = main_work(units, tested)
    has_data = any(
        not language_of(edit.path) and not _NO_BEHAVIOUR.search(edit.path)
        for edit in checks[0].context.change.product_edits
    )
    tried: list[Tried] = []
    is_exhausted = True
    for check in checks:
        planned = list(_in_turn(await offload(_plan, check, main, tested, has_data)))
        is_exhausted &= len(planned) <= MOST_MUTANTS  # or else a line that is not tried may be the one that is tested
        for unit, site in planned[:MOST_MUTANTS]:
            tried.append(await _try(check, unit, site, tried))
            if tried[-1].result == "killed":
                caught = f"We broke {tried[-1].mutant.place} on purpose, and a flipping test caught it."
                return Analysis(remarks=(caught,), limitations=_advice(tried))
    # Only the tests of an error may ignore values. The first unit is the likeliest to hold the fix.
    may_blame = is_exhausted and not tested.expect_errors
    survived = any(each.result == "survived" and each.unit is tried[0].unit for each in tried)
    if may_blame and (survived or not tried) and (swallowed := _swallowed(units, checks)):
        return Analysis((swallowed,))
    if may_blame and survived:
        text = f"No flipping test notices a wrong value in the change's main work: {_survivors(tried)}."
        finding = fail("mutants-survived", text, "Make a test that fails on the base assert the exact result.")
        return Analysis((finding.at(tried[0].mutant.file.edit.path, tried[0].mutant.line),))
    if tried:
        unsure = f"No test killed any of {count(len(tried), 'mutant')}, but they do not show that the tests are weak."
        return Analysis(limitations=(unsure, *_advice(tried)))
    return Analysis(limitations=("The changed lines that the flipping tests run hold nothing to mutate.",))


def main_work(units: Sequence[Unit], tested: Tested) -> list[Unit]:
    """Leaves out what is slight beside a function that the tests aim at. Those that they name come first."""
    heaviest = max((unit.weight for unit in units if _is_aimed_at(unit, tested)), default=0)
    main = [unit for unit in units if heaviest < 2 or 3 * unit.weight > heaviest]
    return sorted(main, key=lambda unit: (unit.name not in tested.names, -unit.weight))


def _is_aimed_at(unit: Unit, tested: Tested) -> bool:
    """Whether the tests name it, or name a function beside it that calls it."""
    callers = (each.node for each in unit.file.functions if each.name in tested.names)
    return unit.name in tested.names or any(unit.name in re.findall(r"\w+", text(each)) for each in callers)


def _plan(check: Check, units: Sequence[Unit], tested: Tested, has_data: bool) -> dict[Unit, list[Site]]:
    """Lines that did not run are spared, unless the tests aim at them, since a subprocess may have run them."""
    coverage = check.passed.report.coverage
    planned = {}
    for unit in units:
        measured = coverage.get(unit.file.edit.path)
        ran = sites(unit, frozenset(measured.missed if measured else ()))
        if _is_aimed_at(unit, tested):
            planned[unit] = ran or sites(unit)[:2]
        elif not has_data:  # or else the fix may well be in the data
            planned[unit] = ran
    if not any(planned.values()) and not has_data:
        planned = {unit: sites(unit) for unit in units}
    return {unit: found for unit, found in planned.items() if found}


def _in_turn(planned: dict[Unit, list[Site]]) -> Iterator[tuple[Unit, Site]]:
    seen = set()
    for turn in zip_longest(*([(unit, site) for site in found] for unit, found in planned.items())):
        for unit, site in filter(None, turn):
            if site[0].place not in seen:
                seen.add(site[0].place)
                yield unit, site


async def _try(check: Check, unit: Unit, site: Site, tried: Sequence[Tried]) -> Tried:
    """Once a wrong result has survived, a loose assertion that fails has only met with an accident."""
    is_loose = any(each.unit is unit and (each.mutant.kind, each.result) == ("result", "survived") for each in tried)
    for mutant in site:
        run = await check.run({mutant.file.edit.path: mutant.patches})
        exact = mutant.kind == "reversion" or (is_loose and mutant.kind == "value")
        result = await offload(result_of, run, check.flips, mutant.kind, exact, check.read)
        if result != "unviable":
            break
    return Tried(unit, mutant, result)


def _swallowed(units: Sequence[Unit], checks: Sequence[Check]) -> Finding | None:
    """A handler that no check entered cannot be what made a test pass."""
    for unit in units:
        file = unit.file
        measured = [check.passed.report.coverage.get(file.edit.path) for check in checks]
        missed = set.intersection(*(set(each.missed if each else ()) for each in measured))
        for node in file.inside(unit.function.node, "swallow") if unit.function else ():
            if (
                file.is_new(node)
                and not _is_missed(file.statements_in(node), missed)
                and not any(map(file.fails, walk(node)))
            ):
                path, number = file.edit.path, line(node)
                text = f"{path}:{number} swallows an error, and no flipping test checks the result."
                remedy = "Handle the input that caused the error, and assert what comes out."
                return needs_approval("swallowed-error", text, remedy, APPROVE).at(path, number)
    return None


def _is_missed(statements: Sequence[Node], missed: set[int]) -> bool:
    return bool(statements) and line(statements[0]) in missed


def _advice(tried: Sequence[Tried]) -> tuple[str, ...]:
    survivors = _survivors(tried)
    return (f"These mutants survived the flipping tests, which may deserve more assertions: {survivors}.",) * bool(
        survivors
    )


def _survivors(tried: Sequence[Tried]) -> str:
    shown = [f"{each.mutant.place} ({each.mutant.description})" for each in tried if each.result == "survived"]
    return join_truncated(list(dict.fromkeys(shown)), 5) if shown else ""
