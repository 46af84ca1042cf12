"""Finds the commands that run a project's whole suite, and those for the packages that it may leave out."""

import posixpath
import re
from collections.abc import Collection, Iterator, Sequence

from autocode.model.change import Package
from autocode.runners import make, node, table
from autocode.runners.ecosystem import Files, SuiteDetector
from autocode.runners.projects import Subfolder, in_folder, is_foreign

_LAUNCH = r"(?P<launch>(?:[A-Z_]+=\S+ +)*(?:(?:uv|poetry|pdm|hatch|pipenv) run (?:--\S+ +)*)?)"
_PYTEST = re.compile(_LAUNCH + r"(?P<program>\S*python[\d.]* -m pytest|(?:\S*/)?pytest)(?P<rest> .*|$)")
_PYTHON = re.compile(_LAUNCH + r"(?P<program>\S*python[\d.]*) ")
_ONLY_VERBOSITY = re.compile(r"( +-[qv]+)*")


def detect(base: Files, candidate: Files, checks: Sequence[str], path: str) -> list[str]:
    """The base decides, so that a change cannot pick its own suite; the candidate only adds an ecosystem."""
    if own := make.own_target(base):
        return [own]
    commands = (suite for detector in table.DETECTORS for suite in _suites(detector, base, candidate, path))
    found = list(dict.fromkeys(_as_the_checks_do(command, checks) for command in commands))
    # A browser's tests need the whole application running, so they wait for a change to their own package.
    in_a_browser = node.browser_suites(base, path) if len(found) > 1 else []
    return [suite for suite in found if suite not in in_a_browser] or found


def packages(
    base: Files, candidate: Files, changed: Collection[str], checks: Sequence[str], path: str
) -> Iterator[Package]:
    """The packages with tests that the change touches, and those that the project's own target stands for."""
    has_target = bool(make.own_target(base))
    for detector in table.DETECTORS:
        folders = {_package_of(file, detector, candidate) for file in changed}
        for folder in sorted(folders | {""} if has_target else folders - {""}):
            old, new = Subfolder(base, folder), Subfolder(candidate, folder)
            if not is_foreign(f"{folder}/") and (suites := _suites(detector, old, new, path)):
                if folder and (own := make.own_target(old)):
                    suites = [own]
                commands = tuple(
                    in_folder(folder, suite) if folder else _as_the_checks_do(suite, checks) for suite in suites
                )
                yield Package(folder, detector.RUNNERS, detector.SUFFIXES, commands)


def _suites(detector: SuiteDetector, base: Files, candidate: Files, path: str) -> list[str]:
    return detector.suites(base, path) or detector.suites(candidate, path)


def _package_of(file: str, detector: SuiteDetector, files: Files) -> str:
    folder = posixpath.dirname(file)
    while folder and not any(f"{folder}/{name}" in files.paths for name in detector.PROJECT_FILES):
        folder = posixpath.dirname(folder)
    return folder


def _as_the_checks_do(suite: str, checks: Sequence[str]) -> str:
    """The checks show how Python is started in this project, as with `PYTHONPATH=src` or `uv run`."""
    if not re.match(r"python3? (-m (pytest|unittest)|manage\.py)", suite):
        return suite
    plain = [check.strip() for check in checks if not re.search(r"\bcd |\$\(", check)]
    for match in filter(None, map(_PYTEST.match, plain)):
        if left_out := suite.partition(" -m pytest -q ")[2]:
            return f"{match['launch']}{match['program']} -q {left_out}"
        return match[0] if _ONLY_VERBOSITY.fullmatch(match["rest"]) else f"{match['launch']}{match['program']} -q"
    for match in filter(None, map(_PYTHON.match, plain)):
        adapted = f"{match['launch']}{match['program']} {suite.partition(' ')[2]}"
        bare = adapted.removesuffix(" --noinput")
        same = (check for check in plain if check.startswith(bare) and _ONLY_VERBOSITY.fullmatch(check, len(bare)))
        return next(same, adapted)
    return suite
