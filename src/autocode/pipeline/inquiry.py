"""The order of work in one verification: checks and suite, reviews, comparisons, then any trials."""

from functools import partial
from typing import TYPE_CHECKING

import anyio

from autocode.model.findings import Assessment, unverified
from autocode.model.verification import Progress, ProofReport
from autocode.pipeline import proving
from autocode.pipeline.bench import Bench, together
from autocode.pipeline.suite import Compared, Suite, compare_check, is_covered
from autocode.pipeline.verifier import Verifier
from autocode.proof import reading
from autocode.proof.flips import Flip
from autocode.verdict import merge

if TYPE_CHECKING:  # these are loaded only when asked for, to keep a plain run quick to start
    from autocode.pipeline.review import Reviewing


class Inquiry:
    def __init__(self, bench: Bench, reviewing: "Reviewing | None", checks_first: bool) -> None:
        self._bench = bench
        self._stage = stage = bench.stage
        self._reviewing = reviewing
        self._checks_first = checks_first
        self._suites = [Suite(command, bench) for command in stage.suites]
        self._compared: list[Compared] = []
        self.verifiers = [Verifier(condition, bench) for condition in stage.job.plan.conditions]
        self._checked = {verifier: anyio.Event() for verifier in self.verifiers}

    @property
    def failing_tests(self) -> int:
        runs = [each.run for each in self.verifiers if each.run] + [each.runs.candidate for each in self._compared]
        lost = {name for each in self._compared for name in each.comparison.changed}
        old = {name for each in self._compared for name in each.comparison.already_broken}
        return len(({test.id for run in runs for test in reading.failing(run)} - old) | lost)

    async def conduct(self) -> ProofReport:
        if not self.verifiers:
            return ProofReport(Assessment())
        async with anyio.create_task_group() as group:
            group.start_soon(self._compare)
            for verifier in self.verifiers:
                group.start_soon(self._verify, verifier)
        found = await self._flips()
        checks_hold = all(each.check_held for each in self.verifiers if each.condition.command)
        regressions = self._regressions()
        await self._review_together()
        await self._judge_builtins(regressions)
        flip = proving.flip_assessment(self._stage, found, checks_hold)
        # Evidence for one half of the proof must not stand in for the other.
        proof = flip + regressions if flip.evidence or flip.findings else Assessment.of(*regressions.findings)
        proof += await self._attack()
        self._bench.limitations.extend(proving.limitations(self._stage, found, self._compared))
        return proving.proof_report(self._stage, proof, found, self._compared)

    async def _all_checked(self) -> None:
        for event in self._checked.values():
            await event.wait()

    async def _verify(self, verifier: Verifier) -> None:
        await verifier.attempt(verifier.check)
        self._checked[verifier].set()
        if verifier.flip and verifier.flip.only_looks:
            await self._all_checked()
            if any(each.runs_tests for each in self.verifiers):
                verifier.discount_a_mere_look()
        verifier.settle_flip()
        if self._reviewing and self._stage.job.settings.decomposed and _wants_review(verifier):
            await verifier.attempt(partial(self._reviewing.review, [verifier]))
        elif not self._reviewing and _wants_review(verifier) and not verifier.condition.command:
            text = "It has no command, so only a reviewer can judge it, and there is none."
            verifier.add(Assessment.of(unverified("inquiry", text, option="Choose an --engine, or give it a command.")))
        if verifier.assessment.evidence or verifier.assessment.findings:
            name = verifier.condition.id
            (row,) = merge([name], {name: verifier.assessment}, Assessment()).rows
            self._bench.watch(Progress(name, "", row.result))

    async def _review_together(self) -> None:
        waiting = list(filter(_wants_review, self.verifiers))
        if self._reviewing and not self._stage.job.settings.decomposed and waiting:
            await self._reviewing.review(waiting)

    def _suite_is_put_off(self) -> bool:
        return self._checks_first and any(each.run and not each.check_held for each in self.verifiers)

    async def _compare(self) -> None:
        if self._checks_first:
            await self._all_checked()
        if self._suite_is_put_off():
            return
        self._compared = await together(suite.compare for suite in self._suites)
        await self._all_checked()
        alone = {each.run.command: (each, each.run) for each in self.verifiers if each.run and each.check_held}
        steps = [partial(compare_check, *pair) for pair in alone.values() if not is_covered(pair[1], self._compared)]
        self._compared += filter(None, await together(steps))

    def _regressions(self) -> Assessment:
        if self._suite_is_put_off():
            self._bench.limitations.append("The suite was not run, since a check is still unmet.")
            return Assessment.of(unverified("inquiry", "The suite waits until the checks pass."))
        return proving.regression_assessment(self._stage, self._compared, self.verifiers)

    async def _flips(self) -> list[Flip]:
        plan = self._stage.job.plan
        if plan.proof_kind == "preserve" or plan.commands:
            return [each.flip for each in self.verifiers if each.flip and each.check_held]
        pairs = zip(self._suites, self._compared, strict=False)
        green = [
            (suite, each.runs.candidate)
            for suite, each in pairs
            if each.runs.candidate.exit_code == 0 or each.runs.candidate.report.tests
        ]
        return await together(partial(suite.flip, run) for suite, run in green)

    async def _judge_builtins(self, regressions: Assessment) -> None:
        if builtin := [verifier for verifier in self.verifiers if verifier.condition.builtin]:
            from autocode.pipeline.builtins import judge_builtin

            await together(partial(each.attempt, partial(judge_builtin, each, regressions)) for each in builtin)

    async def _attack(self) -> Assessment:
        if not self._stage.job.settings.adversarial:
            return Assessment()
        from autocode.pipeline.adversary import Adversary

        return await Adversary(self._bench, self.verifiers, self._reviewing).attack()


def _wants_review(verifier: Verifier) -> bool:
    return not verifier.assessment.findings and not verifier.condition.builtin
