"""Finds the commands that run a project's whole suite."""

import re
from collections.abc import Sequence

from autocode.runners import make, python
from autocode.runners.ecosystem import Files
from autocode.runners.table import ECOSYSTEMS

_LAUNCH = r"(?P<launch>(?:[A-Z_]+=\S+ +)*(?:(?:uv|poetry|pdm|hatch|pipenv) run (?:--\S+ +)*)?)"
_PYTEST = re.compile(_LAUNCH + r"(?P<program>\S*python[\d.]* -m pytest|(?:\S*/)?pytest)(?P<rest> .*|$)")
_PYTHON = re.compile(_LAUNCH + r"(?P<program>\S*python[\d.]*) ")
_ONLY_VERBOSITY = re.compile(r"( +-[qv]+)*")


def detect(base: Files, candidate: Files, checks: Sequence[str], path: str) -> list[str]:
    """The base decides, so that a change cannot pick its own suite; the candidate only adds an ecosystem."""
    own = make.suites(base, path)
    # A check that is the project's own entry point knows better than our guess how its Python tests are run.
    front = [command for command in own if command in map(str.strip, checks)]
    found = front + [
        command
        for ecosystem in ECOSYSTEMS
        if ecosystem is not make and not (front and ecosystem is python)
        for command in ecosystem.suites(base, path) or ecosystem.suites(candidate, path)
    ]
    return list(dict.fromkeys(_as_the_checks_do(command, checks) for command in found)) or own


def _as_the_checks_do(suite: str, checks: Sequence[str]) -> str:
    """The checks show how Python is started in this project, as with `PYTHONPATH=src` or `uv run`."""
    if not suite.startswith("python"):
        return suite
    plain = [check.strip() for check in checks if not re.search(r"\bcd |\$\(", check)]
    for match in filter(None, map(_PYTEST.match, plain)):
        return match[0] if _ONLY_VERBOSITY.fullmatch(match["rest"]) else f"{match['launch']}{match['program']} -q"
    for match in filter(None, map(_PYTHON.match, plain)):
        adapted = f"{match['launch']}{match['program']} {suite.partition(' ')[2]}"
        same = (
            check for check in plain if check.startswith(adapted) and _ONLY_VERBOSITY.fullmatch(check, len(adapted))
        )
        return next(same, adapted)
    return suite
