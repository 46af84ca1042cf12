"""The production-ready conditions that the runner judges by itself."""

from dataclasses import replace

from autocode.analyzers.stubs import stubs
from autocode.checkout.store import Tree
from autocode.model.findings import Assessment, unverified
from autocode.model.text import count
from autocode.pipeline.verifier import Verifier
from autocode.process.offload import offload
from autocode.proof import checks
from autocode.runners.linters import linters


async def judge_builtin(verifier: Verifier, regressions: Assessment) -> None:
    stage = verifier.bench.stage
    if verifier.condition.builtin == "no-regressions":
        verifier.add(regressions)
    elif verifier.condition.builtin == "no-stubs":
        findings = await offload(lambda: stubs(stage.product_edits))
        clean = f"No stub in the lines added to {count(len(stage.trees.product), 'product file')}."
        verifier.add(Assessment.of(*findings) if findings else Assessment((clean,)))
    else:
        await _lint(verifier)


async def _lint(verifier: Verifier) -> None:
    stage = verifier.bench.stage
    # The base's too, so that deleting a linter's settings does not switch it off.
    trees = [Tree(stage.store, tree) for tree in (stage.trees.base, stage.trees.candidate)]
    commands = await offload(lambda: dict.fromkeys(command for tree in trees for command in linters(tree)))
    if not commands:
        option = "Configure one, or give a criterion of your own the id prc-types-lint."
        verifier.add(
            Assessment.of(
                unverified("builtins", "The project has no linter or type checker that we know.", option=option)
            )
        )
    for command in commands:
        verifier.say(f"running {command}")
        run = await verifier.carry_out(replace(verifier.order("candidate", stage.trees.candidate), command=command))
        verifier.add(checks.judge_check(run, stage.facts))
