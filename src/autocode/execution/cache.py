"""Which results may be taken from an earlier verification, and under what name."""

import os
import re
import shutil
import threading
from dataclasses import replace
from pathlib import Path
from typing import Protocol

from autocode.checkout.clones import fingerprint
from autocode.execution.environment import RunEnvironment
from autocode.execution.executor import Logs
from autocode.model.errors import Trouble
from autocode.model.job import digest
from autocode.model.runs import ENVIRONMENT, Exited, Run, RunSpec
from autocode.model.version import __version__
from autocode.process.capture import capture

# These differ from one shell or agent turn to the next, and no test should depend on them.
_VOLATILE = re.compile(r"_|(OLD)?PWD|SHLVL|(CLAUDE|CODEX|OPENCODE|SSH|TMUX|VSCODE|ITERM)\w*|TERM_SESSION_ID|WINDOWID")
_TOOLS = (
    "bash",
    "make",
    "cc",
    "python",
    "python3",
    "pytest",
    "uv",
    "node",
    "npm",
    "go",
    "cargo",
    "rustc",
    "java",
    "ruby",
)
_SITES = "import sys; print(*[path for path in sys.path if path.endswith('-packages')], sys.executable, sep='\\n')"


class Entries(Protocol):
    def get(self, name: str) -> tuple[Run, bytes] | None: ...

    def put(self, name: str, run: Run, log: bytes) -> None: ...

    def drop(self, name: str) -> None: ...


class RunCache:
    """Raw first runs on the base are kept for good. Under a task, others are kept until its verification ends."""

    def __init__(self, environment: RunEnvironment, logs: Logs, entries: Entries, resumable: bool) -> None:
        self._environment = environment
        self._logs = logs
        self._entries = entries
        self._resumable = resumable
        self._temporary: list[str] = []
        self._context = ""
        self._lock = threading.Lock()

    def applies(self, spec: RunSpec) -> bool:
        return self._resumable or self._is_lasting(spec)

    def find(self, spec: RunSpec) -> Run | None:
        found = self._entries.get(self._name(spec))
        return found and replace(found[0], spec=spec, cached=True, log=self._logs.keep_log(spec.side, found[1]))

    def keep(self, run: Run) -> None:
        ended_by_itself = run.report.finished and isinstance(run.ending, Exited) and run.ending.code < 126
        is_environmental = any(failure.cause in ENVIRONMENT for failure in run.report.all_failures)
        if ended_by_itself and not (run.artifacts or run.report.leaks or is_environmental):
            self._entries.put(self._name(run.spec), run, (self._logs.folder / run.log).read_bytes())

    def finish(self) -> None:
        for name in self._temporary:
            self._entries.drop(name)

    def _is_lasting(self, spec: RunSpec) -> bool:
        """A repeat is there to see the base afresh, so it never comes from an earlier verification."""
        change = self._environment.change
        is_candidate = spec.tree in (change.trees.candidate, change.check_trees.candidate)
        return spec.side in ("base", "flip") and not is_candidate and not spec.attempt

    def _name(self, spec: RunSpec) -> str:
        with self._lock:
            self._context = self._context or _context(self._environment)
        lasting, old_tests = self._is_lasting(spec), self._environment.has_old_tests(spec.tree)
        fields = {key: sorted(value) if isinstance(value, frozenset) else value for key, value in vars(spec).items()}
        name = digest([self._context, lasting, old_tests, fields | {"side": None}])
        if not lasting:
            self._temporary.append(name)
        return name


def _context(shared: RunEnvironment) -> str:
    """A digest of everything that a result depends on, but for its tree and command."""
    settings, path = shared.job.settings, shared.variables.get("PATH")
    outside = [Path(entry) for entry in shared.variables.get("PYTHONPATH", "").split(":") if os.path.isabs(entry)]
    folders = [loan.path for loan in shared.inputs.dependency_dirs] + [
        p for p in outside if not p.is_relative_to(shared.job.root)
    ]
    tools = [tool for name in _TOOLS if (tool := shutil.which(name, path=path))]
    return digest(
        [
            (__version__, fingerprint(shared.reporters / "autocode_reporter"), str(shared.job.root), shared.job.base),
            (shared.isolation.name, settings.no_network, settings.setup_command, settings.test_path),
            (
                shared.source.carried,
                sorted(re.findall(r"\S+ refs/tags/.*", shared.inputs.git_dirs.refs.decode(errors="replace"))),
            ),
            {name: value for name, value in shared.variables.items() if not _VOLATILE.fullmatch(name)},
            [fingerprint(folder) for folder in folders if folder.is_dir()],
            [
                _stamp(Path(each))
                for each in (*tools, *_installed_without_an_environment(shared), *(path or "").split(":"))
            ],
        ]
    )


def _installed_without_an_environment(shared: RunEnvironment) -> list[str]:
    python = shutil.which("python", path=shared.variables.get("PATH")) or shutil.which(
        "python3", path=shared.variables.get("PATH")
    )
    if python is None or any(loan.site_packages for loan in shared.inputs.dependency_dirs):
        return []
    try:
        places = os.fsdecode(
            capture([python, "-c", _SITES], Path("/"), shared.variables, timeout=20).stdout
        ).splitlines()
    except Trouble:
        return [os.urandom(8).hex()]  # unknown, so nothing may match
    return [
        str(entry) for place in map(Path, places) for entry in (sorted(place.iterdir()) if place.is_dir() else [place])
    ]


def _stamp(path: Path) -> tuple[str, int, int]:
    try:
        status = path.stat()
    except OSError:
        return str(path), 0, 0
    return str(path.resolve()), status.st_size, status.st_mtime_ns
