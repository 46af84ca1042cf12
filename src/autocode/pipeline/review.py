"""Puts conditions to the blind reviewer, runs the tests that it writes, and notes its answers."""

import posixpath
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path

from autocode.adversarial.objections import settle
from autocode.adversarial.reviewer_tests import ReviewerTests
from autocode.adversarial.search import search_change
from autocode.adversarial.stubs import stubs
from autocode.execution.cache import Cache
from autocode.execution.sandbox.confinement import ReviewerConfinement
from autocode.git.store import Store
from autocode.model.change import ChangeSet
from autocode.model.conditions import Condition
from autocode.model.digest import digest
from autocode.model.job import Job
from autocode.model.observations import PROOF, Observations
from autocode.model.paths import artifact_name, is_documentation
from autocode.model.reviews import Purpose, Question, ReviewRequest
from autocode.model.settings import Settings
from autocode.model.verification import Progress, Watcher
from autocode.pipeline.runner import Runner
from autocode.process.capture import decode_output
from autocode.process.concurrency import gather, offload
from autocode.process.credentials import Mask
from autocode.proof.briefing import results_for_the_reviewer
from autocode.proof.checks import Checked
from autocode.proof.runs import limit_from
from autocode.record.writer import RecordBuilder
from autocode.review.engines.engine import Engine
from autocode.review.fooling import try_to_fool
from autocode.review.reviewer import Ask, Reviewer, ReviewSession, opinion_on
from autocode.review.tasks import JUDGE, ReviewTask, T

_KNOWN_BY_THEIR_STEM = ("readme", "changelog", "contributing")
_LEAST_SECONDS_FOR_A_TEST = 60
_BEFORE = "before-the-change"
_ABOUT_PICTURES = (
    f"The same commands were run on the old code. The images that they left there are the artifacts under {_BEFORE}/."
    " Look at each beside the image of the same name, which shows the change."
)
_MOST_SIGNS = 20


def reviewer_in(
    folder: Path, engine: Engine, settings: Settings, store: Store, mask: Mask, confinement: ReviewerConfinement
) -> Reviewer:
    """A reviewer whose checkouts are made in `folder`."""

    async def export(tree: str, checkout: Path) -> None:
        await offload(store.export, tree, checkout)

    folder.mkdir()
    return Reviewer(engine, settings, folder, export, mask, confinement)


@dataclass
class Reviews:
    reviewer: Reviewer
    job: Job
    change: ChangeSet
    store: Store
    runner: Runner
    builder: RecordBuilder
    observed: Observations
    watch: Watcher
    objections: Cache | None  # for a task or a turn, so that its agent cannot ask again until the answer is yes

    async def review(self, waiting: Sequence[Checked]) -> None:
        """One call for all of them. Each objection is then settled by itself."""
        session = await self._ask(waiting, JUDGE, "judge")

        async def note(checked: Checked) -> None:
            name = checked.condition.id
            opinion = opinion_on(name, session)
            self.observed.reviews[name] = await settle(opinion, self.tests_for(checked), self.asker(checked))

        await gather(partial(note, checked) for checked in waiting)

    async def review_changed_tests(self, question: Question) -> None:
        request = await offload(self._request, [question])
        review = await self.reviewer.judge(request, self.job.settings.condition_timeout)
        self.builder.keep_calls(review.attempts)
        self.observed.reviews[PROOF] = review.assessments[question.condition.id]

    async def try_to_fool(self, checked: Checked) -> None:
        name, budget = checked.condition.id, self.runner.budget
        reverted = self.change.trees.flip if checked.flip and checked.flip.results else None
        request = await offload(lambda: self._request([self._question(checked)]))
        trials = await try_to_fool(self.reviewer, request, reverted, budget.limit(name))
        self.builder.keep_calls(trials.attempts)
        self.observed.reviewer_trials[name] = trials
        budget.spend(name, trials.seconds)

    def asker(self, checked: Checked) -> Ask:
        """A way to put further questions about this condition."""
        return partial(self._ask, [checked])

    def tests_for(self, checked: Checked) -> ReviewerTests:
        folder = f"challenges/{self.job.plan.conditions.index(checked.condition) + 1}"
        slowest = max((run.seconds for run in self.observed.runs.values() if run.is_complete), default=0)
        seconds = max(2 * limit_from(slowest), _LEAST_SECONDS_FOR_A_TEST)

        def keep(path: str, content: bytes) -> str:
            return self.builder.keep(f"{folder}/{path}", content)

        return ReviewerTests(checked.condition, self.change, self.store, self.runner.require, seconds, keep)

    async def _ask(
        self, about: Sequence[Checked], task: ReviewTask[T], purpose: Purpose, addition: str = ""
    ) -> ReviewSession[T]:
        names, budget = [checked.condition.id for checked in about], self.runner.budget
        for name in names:
            self.watch(Progress(name, "being challenged" if purpose == "challenge" else "with its reviewer"))
        request = await offload(lambda: self._request([self._question(checked, addition) for checked in about]))
        session = await self._ask_once(task, request, purpose, budget.limit(*names))
        self.builder.keep_calls(tuple(session.attempts))
        for name in names:
            budget.spend(name, session.seconds)
        return session

    async def _ask_once(
        self, task: ReviewTask[T], request: ReviewRequest, purpose: Purpose, limit: float
    ) -> ReviewSession[T]:
        """A reply that holds a no or a doubt is kept, and is used again for the same source."""
        if self.objections is None or purpose not in ("judge", "refuted"):
            return await self.reviewer.ask(task, request, purpose, limit)
        key = digest(["objection", vars(self.job.pins), request.tree, request.ids, purpose])
        kept = self.objections.read(key)
        session = await self.reviewer.ask(task, request, purpose, limit, kept.decode() if kept else None)
        if isinstance(session.answer, dict) and any(opinion.is_final for opinion in session.answer.values()):
            self.objections.write(key, (session.attempts[-1].reply or "").encode(errors="replace"))
        return session

    def _question(self, checked: Checked, addition: str = "") -> Question:
        paths = {artifact_name(path): path for path in checked.artifacts}
        paths |= {f"{_BEFORE}/{artifact_name(path)}": path for path in checked.pictures_before}
        artifacts = {name: self.builder.folder / path for name, path in paths.items()}
        pairs = _ABOUT_PICTURES if checked.pictures_before else ""
        results = (results_for_the_reviewer(checked, self.change), pairs, self._suspect_lines, addition)
        return Question(checked.condition, "\n\n".join(filter(None, results)), artifacts)

    @cached_property
    def _suspect_lines(self) -> str:
        found = [*search_change(self.change, [], self.store).signs, *stubs(self.change.product_edits)]
        lines = "".join(f"\n- {finding.text}" for finding in found[:_MOST_SIGNS])
        return lines and f"A search for stubs and signs of gaming found these, which may be harmless:{lines}"

    def _request(self, asked: Sequence[Question]) -> ReviewRequest:
        """The diff leaves out the files that may hold the author's story, unless they are all there is."""
        trees, notes, plan = self.change.trees, self.change.notes, self.job.plan
        named = {path for path in notes for question in asked if _names(question.condition, path)}
        unshown = [path for path in notes if len(notes) < len(self.change.files) and path not in named]
        before = self.store.entries(trees.base) if unshown else {}
        shown = self.store.edited(trees.candidate, {path: before.get(path) for path in unshown})
        diff = decode_output(self.store.diff(trees.base, shown))
        return ReviewRequest(plan.goal, tuple(asked), trees.candidate, diff, tuple(unshown), plan.context)


def _names(condition: Condition, path: str) -> bool:
    """A prompt that names a task file asks for the work in it, and not for the ticks."""
    if condition.skips_prose and not is_documentation(path):
        return False
    name = posixpath.basename(path)
    stem = name.partition(".")[0]
    word = stem if stem.lower() in _KNOWN_BY_THEIR_STEM else name
    wording = f"{condition.criterion} {condition.method}"
    return bool(re.search(rf"(?<![\w-]){re.escape(word)}(?![\w-])", wording, re.IGNORECASE))
