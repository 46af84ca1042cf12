"""The trials that `--adversarial` makes of the code and its checks, in order.

The search for gaming needs no run, so it comes first, and a sign ends the trials. Then the flipping tests are run
alone, the code is mutated, and its new branches are tried. A change with no flip gets only the search.
"""

import math
from collections.abc import Sequence

from autocode import findings
from autocode.adversarial.alone import try_alone
from autocode.adversarial.branches import substantial_branches, try_branches
from autocode.adversarial.changed_code import ChangedCode
from autocode.adversarial.mutation import mutate
from autocode.adversarial.patching import PatchedRuns, RequireRun
from autocode.adversarial.search import search_change
from autocode.git.store import Store
from autocode.model.change import ChangeSet
from autocode.model.observations import PROOF, Analysis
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
    analyses = dict.fromkeys([PROOF, *(checked.condition.id for checked in met)], Analysis())
    searched = await offload(search_change, change, met, store)
    checks, files = searched.checks, searched.files
    of_the_code = Analysis(searched.signs, limitations=_unexamined(change, files))
    try:
        if checks and not of_the_code.findings:
            narrowed = {}  # by command, since conditions that share a check can share its mutants
            for check in checks:
                narrowed[check.run.command], analyses[check.condition] = await try_alone(runs, check, change.test_files)
            units = await offload(lambda: [unit for file in files for unit in file.units])
            changes_data = any(file.effect == "data" and file.role != "test" for file in change.files.values())
            of_the_code += await mutate(runs, list(narrowed.values()), units, searched.tested, changes_data)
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


def _unexamined(change: ChangeSet, files: Sequence[ChangedCode]) -> tuple[str, ...]:
    examined = {file.path for file in files}
    paths = [edit.path for edit in change.product_edits if edit.added_lines and edit.path not in examined]
    paths = [path for path in paths if change.files[path].effect in ("code", "data")]
    if not paths:
        return ()
    limitation = (
        f"The adversarial trials did not examine {join_truncated(paths)}. They read only the Python, JavaScript,"
        " TypeScript, Go and Rust that they can parse, and leave out build scripts and examples."
    )
    return (limitation,)


async def _checks_and_suites(change: ChangeSet, met: Sequence[Checked], require: RequireRun) -> list[Run]:
    """One run on the candidate for each command. The proof has already run the suites in just this way."""
    runs = [checked.flip.candidate if checked.flip and checked.flip.results else checked.run for checked in met]
    for suite in change.suites:
        runs.append(await require(PROOF, RunSpec(suite, change.trees.candidate, "candidate", coverage=True), math.inf))
    return list({run.command: run for run in reversed(runs) if run}.values())
