"""Finds the commands that run a project's whole suite."""

import re
import shutil
from collections.abc import Iterator, Sequence

from autocode.runners import make, table
from autocode.runners.ecosystem import Files

_ANY_RUNNER = re.compile("|".join(detector.RUNNER_CALL for detector in table.DETECTORS))
_HOUSEKEEPING = re.compile(
    r"(#|\W*$|\w+=\S*$|(echo|printf|rm|mkdir|cp|mv|touch|cd|set|export|source|\.|exit|true|if|fi|for|done|coverage)\s)"
)
# These need the network, or judge style, so a target that calls one may be red for an honest change.
_NOT_A_TEST = re.compile(
    r"\b(install|sync|venv|virtualenv|npm ci|setup\.py|tox|nox|docker|podman|curl|wget|pre-commit|\w*lint\w*"
    r"|\w*fmt|flake8|ruff|black|isort|mypy|pyright|prettier|clippy|vet|staticcheck|shellcheck|pycodestyle|pyflakes)\b"
)
_LAUNCH = r"(?P<launch>(?:[A-Z_]+=\S+ +)*(?:(?:uv|poetry|pdm|hatch|pipenv) run (?:--\S+ +)*)?)"
_PYTEST = re.compile(_LAUNCH + r"(?P<program>\S*python[\d.]* -m pytest|(?:\S*/)?pytest)(?P<rest> .*|$)")
_PYTHON = re.compile(_LAUNCH + r"(?P<program>\S*python[\d.]*) ")
_ONLY_VERBOSITY = re.compile(r"( +-[qv]+)*")


def detect(base: Files, candidate: Files, checks: Sequence[str], path: str) -> list[str]:
    """The base decides, so that a change cannot pick its own suite; the candidate only adds an ecosystem."""
    own, lines = make.own_target(base)
    steps = [step for line in lines for step in _steps(line, base)]
    detected = {  # by the pattern for a call of the ecosystem's runner
        ecosystem.RUNNER_CALL: ecosystem.suites(base, path) or ecosystem.suites(candidate, path)
        for ecosystem in table.DETECTORS
    }
    others = [step for step in steps if not (_ANY_RUNNER.search(step) or _HOUSEKEEPING.match(f"{step} "))]
    calls = [step for step in steps if _ANY_RUNNER.search(step)]
    usable = [step for step in others if _only_tests(step, base, path)]
    adds_tests = bool(others) and usable == others and all(_only_tests(call, base, path) for call in calls)
    if own and (adds_tests or own in map(str.strip, checks) or not any(detected.values())):
        commands = [own]
        for runner_call, suites in detected.items():
            if not re.search(runner_call, "\n".join(steps)):
                commands += suites
    else:  # It only wraps a runner, or it does more than test. Then its test scripts are run by themselves.
        scripts = [step for step in usable if step in lines and "$" not in step and _script(step, base)]
        commands = [suite for suites in detected.values() for suite in suites] + scripts
    return list(dict.fromkeys(_as_the_checks_do(command, checks) for command in commands))


def _steps(line: str, files: Files, depth: int = 0) -> Iterator[str]:
    """The commands in a line of shell. A shell script that calls a runner or an installer stands for its own."""
    for step in (re.sub(r"^(then|else|do|exec) ", "", part.strip()) for part in re.split(r"&&|;|\|\|", line)):
        text = (files.read(_script(step, files)) or b"").decode(errors="replace").replace("\\\n", " ")
        if not depth and re.match(r"#!.*sh\b", text) and (_ANY_RUNNER.search(text) or " install" in text):
            yield from (inner for row in text.splitlines() if row[:1] != "#" for inner in _steps(row, files, 1))
        else:
            yield step


def _script(step: str, files: Files) -> str:
    """The project's file that a command runs, directly or through an interpreter."""
    return next((name for word in step.split()[:2] if (name := word.removeprefix("./")) in files.paths), "")


def _only_tests(step: str, files: Files, path: str) -> bool:
    """Whether a command neither installs nor lints, and its program is there as far as we can tell."""
    program = next((word for word in step.split() if "=" not in word), "")
    module = re.search(r"python[\d.]* -m (?!doctest)(\w+)", step)
    if module and not _ANY_RUNNER.search(step):
        return any(name.startswith((f"{module[1]}/", f"{module[1]}.py")) for name in files.paths)
    return not _NOT_A_TEST.search(step) and ("/" in program or shutil.which(program, path=path) is not None)


def _as_the_checks_do(suite: str, checks: Sequence[str]) -> str:
    """The checks show how Python is started in this project, as with `PYTHONPATH=src` or `uv run`."""
    if not re.match(r"python3? (-m (pytest|unittest)|manage\.py)", suite):
        return suite
    plain = [check.strip() for check in checks if not re.search(r"\bcd |\$\(", check)]
    for match in filter(None, map(_PYTEST.match, plain)):
        return match[0] if _ONLY_VERBOSITY.fullmatch(match["rest"]) else f"{match['launch']}{match['program']} -q"
    for match in filter(None, map(_PYTHON.match, plain)):
        adapted = f"{match['launch']}{match['program']} {suite.partition(' ')[2]}"
        bare = adapted.removesuffix(" --noinput")
        same = (check for check in plain if check.startswith(bare) and _ONLY_VERBOSITY.fullmatch(check, len(bare)))
        return next(same, adapted)
    return suite
