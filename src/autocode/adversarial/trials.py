"""The trials that `--adversarial` makes of the code and its checks, in order.

The search for gaming needs no run, so it comes first, and a sign ends the trials. Then the flipping tests are run
alone, the code is mutated, and its new branches are tried. A change with no flip gets only the search.
"""

import math
from collections.abc import Sequence
from functools import partial

from autocode import findings
from autocode.adversarial.alone import try_alone
from autocode.adversarial.branches import substantial_branches, try_branches
from autocode.adversarial.changed_code import ChangedCode, changed_code
from autocode.adversarial.gaming import signs, unreached_code
from autocode.adversarial.mutation import mutate
from autocode.adversarial.patching import PatchedRuns, RequireRun
from autocode.adversarial.tested import FlippedCheck, Tested, what_is_tested
from autocode.git.store import Store, Tree
from autocode.model.change import ChangeSet, Edit
from autocode.model.observations import PROOF, Analysis
from autocode.model.paths import is_prose
from autocode.model.runs import Run, RunSpec
from autocode.model.text import join_truncated
from autocode.process.concurrency import offload
from autocode.proof.checks import Checked
from autocode.proof.runs import Untrusted


class BudgetSpent(Exception):
    """A run used up its condition's time, so it may have been cut short."""


async def try_change(
    change: ChangeSet, met: Sequence[Checked], store: Store, require: RequireRun
) -> dict[str, Analysis]:
    """An analysis for each condition in `met`, and for PROOF. `require` may raise `BudgetSpent`.

    What is found in the code counts against every condition that flips, or against the proof if none does.
    """
    runs = PatchedRuns(store, change.trees.candidate, change.held, require)
    checks = [
        FlippedCheck(checked.condition.id, flip.candidate, flip.tests, flip.by_exit_code)
        for checked in met
        if (flip := checked.flip) and flip.results
    ]
    analyses = dict.fromkeys([PROOF, *(checked.condition.id for checked in met)], Analysis())
    files = await offload(changed_code, change.product_edits)
    tested = await offload(_tested, change, checks, runs)
    of_the_code = await offload(_search_for_gaming, change, store, files, tested)
    try:
        if checks and not of_the_code.findings:
            narrowed = {}  # by command, since conditions that share a check can share its mutants
            for check in checks:
                narrowed[check.run.command], analyses[check.condition] = await try_alone(runs, check, change.test_files)
            units = await offload(lambda: [unit for file in files for unit in file.units])
            of_the_code += await mutate(runs, list(narrowed.values()), units, tested, change.product_edits)
            if branches := await offload(substantial_branches, units):
                all_tests = await _checks_and_suites(change, met, require)
                of_the_code += await try_branches(runs, checks[0].condition, branches, all_tests)
    except BudgetSpent:
        of_the_code += Analysis((findings.TRIALS_OUT_OF_TIME(),), timed_out=True)
    except Untrusted as untrusted:  # a trial that has no run to go by has not been passed
        of_the_code += Analysis((untrusted.finding.after("An adversarial trial was not finished."),))
    for name in [check.condition for check in checks] or [PROOF]:
        analyses[name] += of_the_code
    return analyses


def _tested(change: ChangeSet, checks: Sequence[FlippedCheck], runs: PatchedRuns) -> Tested:
    return what_is_tested(
        files={path: runs.read(path) for check in checks for path in check.test_files},
        flips=[test for check in checks for test in check.tests],
        edits=[file.edit for file in change.test_files.values()],
        commands=[check.run.command for check in checks if check.by_exit_code],
    )


def _search_for_gaming(change: ChangeSet, store: Store, files: Sequence[ChangedCode], tested: Tested) -> Analysis:
    search = partial(_product_files_with, change, store)
    gaming = (*signs(files, tested), *unreached_code(files, tested, search))
    return Analysis(gaming, limitations=_unexamined(change.product_edits, files))


def _product_files_with(change: ChangeSet, store: Store, word: str) -> dict[str, bytes]:
    candidate = Tree(store, change.trees.candidate)
    paths = store.mentions(candidate.id, [word], [])[word] - change.test_side
    return {path: candidate.read(path) or b"" for path in paths if not _is_text(path)}


def _unexamined(edits: Sequence[Edit], files: Sequence[ChangedCode]) -> tuple[str, ...]:
    examined = {file.path for file in files}
    paths = [edit.path for edit in edits if edit.added_lines and edit.path not in examined and not _is_text(edit.path)]
    if not paths:
        return ()
    limitation = (
        f"The adversarial trials did not examine {join_truncated(paths)}. They read only the Python, JavaScript,"
        " TypeScript, Go and Rust that they can parse, and leave out build scripts and examples."
    )
    return (limitation,)


def _is_text(path: str) -> bool:
    """Whether it can neither hold code nor call any."""
    return is_prose(path) or path.endswith(".txt")


async def _checks_and_suites(change: ChangeSet, met: Sequence[Checked], require: RequireRun) -> list[Run]:
    """One run on the candidate for each command. The proof has already run the suites in just this way."""
    runs = [checked.flip.candidate if checked.flip and checked.flip.results else checked.run for checked in met]
    for suite in change.suites:
        runs.append(await require(PROOF, RunSpec(suite, change.trees.candidate, "candidate", coverage=True), math.inf))
    return list({run.command: run for run in reversed(runs) if run}.values())
