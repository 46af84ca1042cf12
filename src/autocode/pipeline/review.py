"""Puts conditions to the blind reviewer, and notes its answers."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from autocode.execution.sandbox.confinement import ReviewerConfinement
from autocode.git.store import Store
from autocode.model.change import Trees
from autocode.model.conditions import Condition
from autocode.model.job import Job
from autocode.model.observations import PROOF, Observations
from autocode.model.reviews import Purpose, Question, ReviewRequest
from autocode.model.settings import Settings
from autocode.model.verification import Progress, Watcher
from autocode.pipeline.runner import TimeBudget
from autocode.process.concurrency import offload
from autocode.process.credentials import Mask
from autocode.proof.checks import Checked
from autocode.proof.conditions import results_for_the_reviewer
from autocode.record.writer import RecordBuilder
from autocode.review.engines.engine import Engine
from autocode.review.fooling import try_to_fool
from autocode.review.reviewer import Ask, Reviewer, ReviewSession
from autocode.review.tasks import ReviewTask, T


def reviewer_in(
    folder: Path, engine: Engine, settings: Settings, store: Store, mask: Mask, confinement: ReviewerConfinement
) -> Reviewer:
    """A reviewer whose checkouts are made in `folder`."""

    async def export(tree: str, checkout: Path) -> None:
        await offload(store.export, tree, checkout)

    folder.mkdir()
    return Reviewer(engine, settings, folder, export, mask, confinement)


class Reviews:
    def __init__(
        self,
        reviewer: Reviewer,
        job: Job,
        trees: Trees,
        diff: str,
        builder: RecordBuilder,
        observed: Observations,
        watch: Watcher,
    ) -> None:
        self._reviewer = reviewer
        self._job = job
        self._trees = trees
        self._diff = diff
        self._builder = builder
        self._observed = observed
        self._watch = watch

    async def review(self, waiting: Sequence[Checked], budget: TimeBudget) -> None:
        """One call for all of them."""
        names = [checked.condition.id for checked in waiting]
        if not names:
            return
        for name in names:
            self._watch(Progress(name, "with its reviewer"))
        limit = budget.limit(*names)
        review = await self._reviewer.judge(self._request(list(map(self._question, waiting))), limit)
        self._builder.keep_calls(review.attempts)
        self._observed.reviews |= review.assessments
        for name in names:
            budget.spend(name, review.seconds)

    async def review_changed_tests(self, question: Question) -> None:
        review = await self._reviewer.judge(self._request([question]), self._job.settings.condition_timeout)
        self._builder.keep_calls(review.attempts)
        self._observed.reviews[PROOF] = review.assessments[question.condition.id]

    async def try_to_fool(self, checked: Checked, budget: TimeBudget) -> None:
        name = checked.condition.id
        reverted = self._trees.flip if checked.flip and checked.flip.results else None
        request = self._request([self._question(checked)])
        trials = await try_to_fool(self._reviewer, request, reverted, budget.limit(name))
        self._builder.keep_calls(trials.attempts)
        self._observed.reviewer_trials[name] = trials
        budget.spend(name, trials.seconds)

    def challenger(self, checked: Checked, budget: TimeBudget) -> Ask:
        """A way to ask for tests that challenge this condition, and to have their failures judged."""
        name, question = checked.condition.id, self._question(checked)

        async def ask(task: ReviewTask[T], purpose: Purpose, addition: str) -> ReviewSession[T]:
            self._watch(Progress(name, "being challenged"))
            request = self._request([replace(question, results=f"{question.results}\n\n{addition}")])
            session = await self._reviewer.ask(task, request, purpose, budget.limit(name))
            self._builder.keep_calls(tuple(session.attempts))
            budget.spend(name, session.seconds)
            return session

        return ask

    def keep_challenge(self, condition: Condition, path: str, content: bytes) -> str:
        """Puts a challenge file in the record, and returns its name there."""
        number = self._job.plan.conditions.index(condition) + 1
        return self._builder.keep(f"challenges/{number}/{path}", content)

    def _question(self, checked: Checked) -> Question:
        # The record's name for an artifact starts with two folders that the command which left it knows nothing of.
        artifacts = {name.split("/", 2)[2]: self._builder.folder / name for name in checked.artifacts}
        return Question(checked.condition, results_for_the_reviewer(checked), artifacts)

    def _request(self, asked: Sequence[Question]) -> ReviewRequest:
        return ReviewRequest(self._job.plan.goal, tuple(asked), self._trees.candidate, self._diff)
