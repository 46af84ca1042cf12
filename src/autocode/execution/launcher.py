# MOVED
"""Delete this and environment.py once batch/cross_tests.py uses `pipeline.verify.open_executor`."""

from typing import Any

from autocode.execution.assembly import Execution
from autocode.execution.progress import RunTracker
from autocode.execution.shell import Logs


class Launcher:
    def __init__(self, old: Any, logs: Logs) -> None:
        self._execution = Execution(
            old.job, old.store, old.change, old.source.carried, old.dependency_dirs, old.folder, logs, RunTracker()
        )
        self.launch = self._execution.launcher.launch
