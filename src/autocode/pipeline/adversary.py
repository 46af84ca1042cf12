"""Adversarial mode: tries to fool the verification of each condition that was met."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from autocode.analyzers import gaming
from autocode.analyzers.mutants import Mutant, mutants, noticed
from autocode.checkout.store import Tree
from autocode.model.findings import Assessment, Finding, fail, unverified
from autocode.model.runs import Run
from autocode.model.text import count, join_truncated
from autocode.model.verification import Trials
from autocode.pipeline.bench import Bench, together
from autocode.pipeline.review import Reviewing
from autocode.pipeline.slots import default_jobs
from autocode.pipeline.verifier import Verifier, limit_from
from autocode.process.offload import offload
from autocode.proof import checks, flips, reading
from autocode.proof.flips import Flip

REPEATS = 2
MOST_MUTANTS = 24
_OUT_OF_TIME = unverified("adversary", "Its adversarial trials ran out of time.", option="Raise --condition-timeout.")


class Adversary:
    def __init__(self, bench: Bench, verifiers: Sequence[Verifier], reviewing: Reviewing | None) -> None:
        self._bench = bench
        self._stage = bench.stage
        self._reviewing = reviewing
        self._met = [each for each in verifiers if each.assessment.is_met and not each.condition.builtin]
        self._flipping = [verifier for verifier in self._met if verifier.flips]
        self._trees: dict[Mutant, str] = {}

    async def attack(self) -> Assessment:
        """Returns what bears on the change as a whole, for want of a condition to bear on."""
        signs = await offload(self._signs)
        await together(partial(verifier.attempt, partial(self._try, verifier, signs)) for verifier in self._met)
        if others := [path for path in self._stage.trees.product if not path.endswith(".py")]:
            self._bench.limitations.append(
                f"Mutation and the search for gaming read Python only, so not {join_truncated(others)}."
            )
        if unjudged := [each.condition.id for each in self._met if not each.condition.command]:
            self._bench.limitations.append(
                f"With no check to flip, {join_truncated(unjudged)} had no reversion, repeats or mutation."
            )
        if self._reviewing is None:
            self._bench.limitations.append(
                "With no reviewer, the trials with fabricated claims and a restatement were not made."
            )
        return Assessment() if self._flipping else Assessment.of(*signs)

    def _signs(self) -> list[Finding]:
        stage = self._stage
        candidate = Tree(stage.store, stage.trees.candidate)
        files = {
            test.file
            for each in self._flipping
            if each.run
            for test in each.run.report.tests.values()
            if test.id in each.flips
        }
        tests = {path: text for path in files | stage.trees.test_side if (text := candidate.read(path))}
        return gaming.signs(stage.product_edits, tests, [each.condition.command or "" for each in self._met])

    async def _try(self, verifier: Verifier, signs: list[Finding]) -> None:
        verifier.say("in adversarial trials")
        verifier.trials = Trials(None, None, gameable=True)  # until every trial is through
        if verifier.flip and verifier.flips:
            verifier.add(await self._try_the_check(verifier, verifier.flip) + Assessment.of(*signs))
        rate = stable = None
        if self._reviewing:
            trials = await self._reviewing.try_to_fool(verifier)
            verifier.add(trials.assessment)
            rate, stable = trials.rejection_rate, trials.isomorphic_stable
        verifier.trials = Trials(rate, stable, gameable=not verifier.assessment.is_met)

    async def _try_the_check(self, verifier: Verifier, flip: Flip) -> Assessment:
        steady, trees = set(flip.tests), self._stage.trees
        for repeat in range(2, 2 + REPEATS):
            now = await verifier.carry_out(replace(verifier.order("candidate", trees.candidate), repeat=repeat))
            order = replace(verifier.order("flip", trees.flip), repeat=repeat)
            before = await verifier.carry_out(order, 2 * limit_from(now.seconds))
            if verifier.time_left <= 0:
                return Assessment(findings=(_OUT_OF_TIME,), timed_out=True)
            again = flips.judge_flip(verifier.kind, now, before, self._stage.facts)
            steady &= set(again.tests)
            if not steady or not checks.judge_check(now, self._stage.facts, flip.candidate.report.tampering).is_met:
                text = (
                    f"The flip of {join_truncated(flip.tests)} did not hold when it was repeated: it depends on chance."
                )
                return Assessment.of(unverified("adversary", text, "Make the test give the same result every time."))
        return Assessment((f"The flip held in {REPEATS} repeats.",)) + await self._mutate(verifier, flip)

    async def _mutate(self, verifier: Verifier, flip: Flip) -> Assessment:
        traced = await verifier.carry_out(replace(verifier.order("candidate", self._stage.trees.candidate), trace=True))
        found = await offload(lambda: mutants(self._stage.product_edits, MOST_MUTANTS, traced.report.reached))
        if not found:
            self._bench.limitations.append(
                f"{verifier.condition.id}: the changed lines that it runs hold nothing to mutate."
            )
            return Assessment()
        others = {each.flip.candidate.command: each.flip for each in self._flipping if each.flip}
        width = self._stage.job.settings.jobs or default_jobs()
        for check in ({flip.candidate.command: flip} | others).values():
            for batch in (found[start : start + width] for start in range(0, len(found), width)):
                noticed = await together(partial(self._is_noticed, verifier, check, mutant) for mutant in batch)
                if any(noticed):
                    mutant = batch[noticed.index(True)]
                    return Assessment(
                        (f"A wrong value was noticed: {mutant.path}:{mutant.line}, {mutant.description}.",)
                    )
                if verifier.time_left <= 0:
                    return Assessment(findings=(_OUT_OF_TIME,), timed_out=True)
        tried = join_truncated([f"{mutant.path}:{mutant.line} ({mutant.description})" for mutant in found], 3)
        text = (
            f"No flipping check notices a wrong value in {count(len(found), 'mutation')} of the changed lines: {tried}."
        )
        return Assessment.of(fail("adversary", text, "Make the test assert the exact result."))

    async def _is_noticed(self, verifier: Verifier, check: Flip, mutant: Mutant) -> bool:
        if mutant not in self._trees:
            self._trees[mutant] = await offload(self._mutated, mutant)
        order = replace(verifier.order("mutant", self._trees[mutant]), command=check.candidate.command)
        return _asserts(await verifier.carry_out(order, limit_from(check.candidate.seconds)))

    def _mutated(self, mutant: Mutant) -> str:
        store, tree = self._stage.store, self._stage.for_checks[self._stage.trees.candidate]
        return store.edited(tree, {mutant.path: store.add(mutant.source, store.entries(tree)[mutant.path].mode)})


def _asserts(run: Run) -> bool:
    """Whether a run failed on a wrong value, rather than on a crash."""
    if run.timed_out:
        return False
    if failing := reading.failing(run):
        return any(test.failure and noticed(test.failure) for test in failing)
    return run.exit_code != 0 and run.report.finished and all(map(noticed, run.report.failures))
