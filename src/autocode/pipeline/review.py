"""Puts conditions to the blind reviewer."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from autocode.model.findings import Assessment
from autocode.model.reviews import Question, ReviewerTrials, ReviewRequest
from autocode.model.text import one_line
from autocode.pipeline.bench import Bench
from autocode.pipeline.verifier import Verifier
from autocode.process.offload import offload
from autocode.review.engines.engine import Engine
from autocode.review.reviewer import Reviewer
from autocode.review.trials import try_reviewer


class Reviewing:
    def __init__(self, engine: Engine, bench: Bench) -> None:
        self._bench = bench
        self._questions: dict[str, Question] = {}
        folder = bench.stage.folder / "review"
        folder.mkdir()
        self._reviewer = Reviewer(engine, bench.stage.job.settings, folder, self._export)

    async def _export(self, tree: str, folder: Path) -> None:
        await offload(self._bench.stage.store.export, tree, folder)

    async def review(self, verifiers: Sequence[Verifier]) -> None:
        """One call for all of `verifiers`."""
        for verifier in verifiers:
            verifier.say("with its reviewer")
            self._questions[verifier.condition.id] = self._question(verifier)
        limit = max(min(verifier.time_left for verifier in verifiers), 0.001)
        review = await self._reviewer.judge(await self._brief(verifiers), limit)
        self._bench.draft.keep_calls(review.attempts)
        for verifier in verifiers:
            verifier.time_left -= review.seconds
            verifier.add(self._masked(review.assessments[verifier.condition.id]))

    async def try_to_fool(self, verifier: Verifier) -> ReviewerTrials:
        reverted = self._bench.stage.trees.flip if verifier.flips else None
        trials = await try_reviewer(
            self._reviewer, await self._brief([verifier]), reverted, max(verifier.time_left, 0.001)
        )
        self._bench.draft.keep_calls(trials.attempts)
        verifier.time_left -= trials.seconds
        return replace(trials, assessment=self._masked(trials.assessment))

    async def _brief(self, verifiers: Sequence[Verifier]) -> ReviewRequest:
        stage = self._bench.stage
        questions = tuple(self._questions[verifier.condition.id] for verifier in verifiers)
        diff = await offload(lambda: self._bench.draft.mask.text(stage.diff))
        return ReviewRequest(stage.job.plan.goal, questions, stage.trees.candidate, diff)

    def _question(self, verifier: Verifier) -> Question:
        results = list(verifier.assessment.evidence) or ["No command was run for this condition."]
        if verifier.run and verifier.run.output_tail:
            results.append(f"The end of its output: {one_line(verifier.run.output_tail, 600)}")
        artifacts = {name.split("/", 2)[2]: self._bench.draft.folder / name for name in verifier.artifacts}
        return Question(verifier.condition, "\n".join(results), artifacts)

    def _masked(self, assessment: Assessment) -> Assessment:
        mask = self._bench.draft.mask.text
        findings = tuple(replace(finding, text=mask(finding.text)) for finding in assessment.findings)
        return replace(assessment, evidence=tuple(map(mask, assessment.evidence)), findings=findings)
