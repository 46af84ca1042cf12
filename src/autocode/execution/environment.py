# MOVED
"""Delete this and launcher.py once batch/cross_tests.py uses `pipeline.verify.open_executor`."""

from pathlib import Path
from types import SimpleNamespace as RunEnvironment

from autocode.model.job import Job

__all__ = ["RunEnvironment", "prepare_environment"]


def prepare_environment(job: Job, folder: Path, state: Path) -> RunEnvironment:
    from autocode.pipeline.verify import _capture

    return RunEnvironment(job=job, folder=folder, **_capture(job, folder)._asdict())
