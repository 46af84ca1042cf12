"""Importing this starts the reporter. It loads little until a runner appears, since every process pays for it."""

from __future__ import annotations

import os
import sys

from . import channel, compiled, places, program

TYPE_CHECKING = False
if TYPE_CHECKING:
    from importlib.machinery import ModuleSpec
    from types import ModuleType
    from typing import Any

RUNNERS = ("pytest", "_pytest", "unittest")
REPORTERS = {
    "_pytest.config": "pytest_reporter",
    "unittest": "unittest_reporter",
    "_pytest.assertion.rewrite": "compiled",
}
LINTERS = ("mypy", "flake8", "pylint", "black", "isort", "bandit", "pycodestyle", "pydocstyle", "codespell")


class RunnerFinder:
    """Lets the usual finders find a runner, and attaches its reporter once it is loaded."""

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if name not in RUNNERS and name not in REPORTERS:
            return None
        others = [finder for finder in sys.meta_path if finder is not self and hasattr(finder, "find_spec")]
        spec = next(filter(None, (finder.find_spec(name, path, target) for finder in others)), None)
        if spec is None or spec.origin is None:
            return spec
        if name in RUNNERS and places.of(spec.origin) != places.OTHER:
            channel.emit("shadow", file=places.relative(spec.origin))
        if name in REPORTERS and hasattr(spec.loader, "__dict__"):
            _attach_after_loading(spec.loader, name)
        return spec


def _attach_after_loading(loader: Any, name: str) -> None:
    load = loader.exec_module

    def exec_module(module: ModuleType) -> None:
        del loader.exec_module
        load(module)
        __import__(f"{__package__}.{REPORTERS[name]}", fromlist=["attach"]).attach(module)

    loader.exec_module = exec_module


def _is_a_linter() -> bool:
    """Before Python 3.10, nothing says this early which module `-m` names."""
    program = (getattr(sys, "argv", None) or [""])[0]
    given = getattr(sys, "orig_argv", [])
    return os.path.basename(given[-len(sys.argv)] if program == "-m" and given else program) in LINTERS


if os.environ.get("AUTOCODE_EVENTS") and os.environ.get("AUTOCODE_ROOT"):
    # A run of a few tests is asked only for their results, and need not wait for a linter in the test command.
    if places.setting("AUTOCODE_ONLY") and channel.may_report() and _is_a_linter():
        os._exit(0)
    sys.meta_path.insert(0, RunnerFinder())
    compiled.cache_modules()
    program.observe()
