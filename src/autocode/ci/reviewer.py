"""Decides whether a pull request is reviewed, and gives its reviewer a program and a key."""

import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace

from autocode.ci import engines
from autocode.model.errors import Refused
from autocode.model.job import Job
from autocode.pipeline.request import Request
from autocode.process.environment import reserve_for_reviewers
from autocode.review.engines.table import choose_engine

KEY_VARIABLE = "AUTOCODE_ENGINE_KEY"
HOW_TO_GIVE_A_KEY = f"Give a secret that is not empty as the Action's `engine-key`, or on GitLab as {KEY_VARIABLE}."


@contextmanager
def job_with_reviewer(
    request: Request, job_for: Callable[[Request], Job], key: str, why_no_secrets: str
) -> Iterator[Job]:
    """The job, whose reviewer can be called within the block. `why_no_secrets` is empty if the run should have them."""
    if key and not request.settings.keys() & {"engine", "engine_command"}:  # a default could be another provider's
        raise Refused("There is a key for a reviewer, but nothing says whose it is.", "Name its engine with --engine.")
    # The base's settings may name a model. A challenge would look for the engine before that is installed.
    draft = job_for(_having(request, challenge=False))
    name = draft.settings.engine
    if why_no_secrets and not key and _lacks_a_reviewer(draft):
        job = job_for(_having(request, engine="none", challenge=False))
        note = f"Nobody reviewed this change, because {why_no_secrets}, and so the reviewer has no key."
        yield job if name == "none" else replace(job, warnings=(note, *job.warnings))
        return
    with ExitStack() as stack:
        if name in engines.CLIS and (key or not shutil.which(name)):
            if key:
                reserve_for_reviewers(engines.login(name, draft.settings, key))
            elif not any(map(os.environ.get, engines.login_variables(name, draft.settings))):
                raise Refused(f"The engine {name} is named, but the job has no key for it.", HOW_TO_GIVE_A_KEY)
            reserve_for_reviewers({"PATH": stack.enter_context(engines.installed(name, draft.root))})
        yield job_for(request)


def _having(request: Request, **settings: object) -> Request:
    return replace(request, settings={**request.settings, **settings})


def _lacks_a_reviewer(job: Job) -> bool:
    """A workflow may also bring a CLI of its own, with a key in its environment or a login on its runner."""
    name = job.settings.engine
    if name is None:
        return job.settings.engine_command is None
    if name not in engines.CLIS:
        return name == "none"
    logins = [os.environ.get(variable) for variable in engines.login_variables(name, job.settings)]
    if any(logins):
        return False
    if "" in logins or not shutil.which(name):  # a secret that is kept back leaves its variable empty
        return True
    obstacle = choose_engine(job.settings, job.root).obstacle
    return obstacle is not None and obstacle.kind == "login"
