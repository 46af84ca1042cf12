"""Runs the analyzers, and the reviewer's trials, on the conditions that are met so far."""

from functools import partial
from typing import TYPE_CHECKING

from autocode.adversarial.context import AnalysisContext, Analyzer, Subject
from autocode.adversarial.trials import adversarial
from autocode.checkout.store import Store
from autocode.model.job import Job
from autocode.model.observations import Analysis
from autocode.pipeline.runner import Runner
from autocode.process.concurrency import gather
from autocode.proof.judge import judge
from autocode.proof.runlog import RunLog

if TYPE_CHECKING:
    from autocode.pipeline.review import Reviews


async def analyze(job: Job, log: RunLog, store: Store, runner: Runner, reviews: "Reviews | None") -> None:
    met = judge(job, log.change, log.observed).met
    subjects = [
        Subject(each.condition, each.flip.candidate, each.flip.results, each.flip.base)
        if each.flip and each.flip.tests
        else Subject(each.condition, each.run)
        for each in met
    ]
    context = AnalysisContext(job, log.change, subjects, store, runner.run, runner.budget.left)
    analyzers: list[Analyzer] = [adversarial] if job.settings.adversarial else []
    found = log.observed.analyses
    found |= {subject.condition.id: Analysis() for subject in subjects}
    for analyzer in analyzers:
        for name, analysis in (await analyzer(context)).items():
            found[name] = found.get(name, Analysis()) + analysis
    if reviews and job.settings.challenge:
        await gather(
            partial(reviews.challenge, context, each, runner.budget) for each in met if not each.condition.builtin
        )
    if reviews and job.settings.adversarial:
        await gather(partial(reviews.try_to_fool, each, runner.budget) for each in met if not each.condition.builtin)
