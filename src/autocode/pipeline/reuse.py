"""Which results may be taken from an earlier verification, and under what name."""

import os
import re
import shutil
import threading
from dataclasses import replace
from pathlib import Path

from autocode.checkout.clones import fingerprint
from autocode.model.errors import Trouble
from autocode.model.job import digest
from autocode.model.runs import ENVIRONMENT, Run
from autocode.model.version import __version__
from autocode.pipeline.launch import Order
from autocode.pipeline.stage import Stage
from autocode.process.capture import capture
from autocode.record.builder import RecordBuilder
from autocode.record.cache import Cache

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


class Reuse:
    """Base-side runs are kept for good. Under a task, the others are kept until their verification has finished."""

    def __init__(self, stage: Stage, draft: RecordBuilder, cache: Cache, resumable: bool) -> None:
        self._stage = stage
        self._draft = draft
        self._cache = cache
        self._resumable = resumable
        self._temporary: list[str] = []
        self._context = ""
        self._lock = threading.Lock()

    def applies(self, order: Order) -> bool:
        return not order.trace and (self._resumable or self._is_base_side(order))

    def find(self, order: Order) -> Run | None:
        found = self._cache.get(self._name(order))
        if found is None:
            return None
        return replace(found[0], side=order.side, cached=True, log=self._draft.keep_log(order.side, found[1]))

    def keep(self, order: Order, run: Run) -> None:
        failures = [*run.report.failures, *(test.failure for test in run.report.tests.values() if test.failure)]
        ended_by_itself = run.exit_code is not None and 0 <= run.exit_code < 126 and run.report.finished
        if ended_by_itself and not (run.artifacts or run.report.leaks or any(f.cause in ENVIRONMENT for f in failures)):
            self._cache.put(self._name(order), run, (self._draft.folder / run.log).read_bytes())

    def finish(self) -> None:
        for name in self._temporary:
            self._cache.drop(name)

    def _is_base_side(self, order: Order) -> bool:
        return order.side in ("base", "flip") and order.tree != self._stage.trees.candidate and not order.repeat

    def _name(self, order: Order) -> str:
        with self._lock:
            self._context = self._context or _context(self._stage)
        lasting = self._is_base_side(order)
        only = None if order.only is None else sorted(order.only)
        name = digest([self._context, lasting, order.tree, order.command, only, order.repeat, order.alone])
        if not lasting:
            self._temporary.append(name)
        return name


def _context(stage: Stage) -> str:
    """A digest of everything that a result depends on, but for its tree and command."""
    settings, path = stage.job.settings, stage.env.get("PATH")
    outside = [Path(entry) for entry in stage.env.get("PYTHONPATH", "").split(":") if os.path.isabs(entry)]
    folders = [loan.path for loan in stage.materials.dependency_dirs] + [
        p for p in outside if not p.is_relative_to(stage.job.root)
    ]
    tools = [tool for name in _TOOLS if (tool := shutil.which(name, path=path))]
    return digest(
        [
            (__version__, fingerprint(stage.kit / "autocode_reporter"), str(stage.job.root), stage.job.base),
            (stage.isolation.name, settings.no_network, settings.setup_command, settings.test_path),
            (
                stage.source.carried,
                sorted(re.findall(r"\S+ refs/tags/.*", stage.materials.git_dirs.refs.decode(errors="replace"))),
            ),
            {name: value for name, value in stage.env.items() if not _VOLATILE.fullmatch(name)},
            [fingerprint(folder) for folder in folders if folder.is_dir()],
            [
                _stamp(Path(each))
                for each in (*tools, *_installed_without_an_environment(stage), *(path or "").split(":"))
            ],
        ]
    )


def _installed_without_an_environment(stage: Stage) -> list[str]:
    python = shutil.which("python", path=stage.env.get("PATH")) or shutil.which("python3", path=stage.env.get("PATH"))
    if python is None or any(loan.site_packages for loan in stage.materials.dependency_dirs):
        return []
    try:
        places = os.fsdecode(capture([python, "-c", _SITES], Path("/"), stage.env, timeout=20).stdout).splitlines()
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
