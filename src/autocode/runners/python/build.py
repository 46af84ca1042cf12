"""How a Python project's dependencies are installed, and its extensions built."""

import re
import shlex

from autocode.runners.ecosystem import Files
from autocode.runners.python import settings

_LOCKS = {
    "uv.lock": "uv sync --frozen",
    "poetry.lock": "POETRY_VIRTUALENVS_IN_PROJECT=1 poetry install",
    "pdm.lock": "pdm sync",
    "Pipfile.lock": "PIPENV_VENV_IN_PROJECT=1 pipenv sync --dev",
}
_FOR_TESTS = r"(dev|tests?|testing)"
_REQUIREMENTS = re.compile(rf"({_FOR_TESTS}[-_])?requirements([-_/]({_FOR_TESTS}|base))?\.txt")


def install_commands(files: Files) -> list[str]:
    if locked := [command for lock, command in _LOCKS.items() if lock in files.paths]:
        return locked[:1]
    wanted = [f"-r {name}" for name in sorted(files.paths) if _REQUIREMENTS.fullmatch(name)]
    document = settings.pyproject(files)
    extras = _for_tests(settings.table(settings.table(document, "project"), "optional-dependencies"))
    if "project" in document or "setup.py" in files.paths:
        wanted.append("-e " + shlex.quote(f".[{','.join(extras)}]" if extras else "."))
    groups = settings.table(document, "dependency-groups")
    wanted += [shlex.quote(name) for group in _for_tests(groups) for name in groups[group] if isinstance(name, str)]
    return [f"python3 -m venv .venv && .venv/bin/pip install {' '.join(wanted)}"] if wanted else []


def _for_tests(groups: dict[str, object]) -> list[str]:
    return [name for name, listed in groups.items() if re.fullmatch(_FOR_TESTS, name) and isinstance(listed, list)]


def build_commands(files: Files) -> list[str]:
    return ["python setup.py build_ext --inplace"] if b"ext_modules" in (files.read("setup.py") or b"") else []
