"""Finds the Python environments that Poetry, PDM, Hatch and Pipenv keep outside a project.

A tool reads the project's files, which the change may have written, so it is asked in the sandbox with nothing to
write to. The tools are slow to start, so an answer is kept for as long as the files that decide it stay the same.
"""

import os
import posixpath
import re
import shutil
from collections.abc import Collection, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import anyio

from autocode import findings
from autocode.dependencies.find import (
    DependencyDir,
    find_dependency_dirs,
    has_active_environment,
    is_apart,
    project_environments,
    python_on_path,
)
from autocode.execution.cache import result_cache
from autocode.execution.sandbox import means
from autocode.execution.scratch import scratch_space
from autocode.model.assessment import Finding
from autocode.model.digest import digest
from autocode.model.settings import Settings
from autocode.process.environment import for_checks
from autocode.process.installation import state_home
from autocode.process.spawn import Command, Limit, spawn
from autocode.runners.projects import is_project_file

_SECONDS = 20
_PROJECT_FILES = (
    *("pyproject.toml", "poetry.toml", "poetry.lock", "pdm.lock", "hatch.toml", "Pipfile", "Pipfile.lock"),
    *(".python-version", ".env"),
)
_USERS_FOLDERS = (".cache", ".config", ".local/share", "Library/Caches", "Library/Application Support")
_NAMED_PATH = re.compile(r"""(?:^|["'])(~?/[^"'\n]+)""")


@dataclass(frozen=True)
class _Manager:
    name: str
    files: tuple[str, ...]  # any of these shows that a project uses it
    section: str  # and so does this pattern in pyproject.toml
    cure: str
    questions: tuple[str, ...] = ()  # arguments that make it print a path, with the best environment first
    places: tuple[str, ...] = ()  # its settings and folders of environments, in the home or in one of _USERS_FOLDERS
    answer_file: str = ""  # where it notes the project's interpreter, so that it need not be run
    runs_plugins: bool = False  # the project's, and no option stops that

    @property
    def program(self) -> str:
        return self.name.lower()


_MANAGERS = (
    _Manager(
        "Poetry",
        ("poetry.lock",),
        r"^\[tool\.poetry\b",
        "poetry install",
        questions=("env info --path --no-plugins",),
        places=("pypoetry/config.toml", "pypoetry/virtualenvs", "pypoetry/virtualenvs/envs.toml"),
    ),
    _Manager("PDM", ("pdm.lock", ".pdm-python"), "", "pdm install", answer_file=".pdm-python"),
    _Manager(
        "Pipenv",
        ("Pipfile",),
        "",
        "pipenv install --dev",
        questions=("--venv",),
        places=("virtualenvs", ".virtualenvs"),
    ),
    _Manager(
        "Hatch",
        ("hatch.toml",),
        r"^\[tool\.hatch\.envs\b",
        "hatch test",
        questions=("env find test", "env find default", "env find hatch-test"),
        places=("hatch/config.toml", "hatch/env/virtual", "hatch/env/virtual/*", "hatch/env/virtual/*/*"),
        runs_plugins=True,
    ),
)
_BUILT_BY_HATCH = "hatchling"  # `hatch test` needs no settings, but most such projects do not use it


class Dependencies(NamedTuple):
    dirs: tuple[DependencyDir, ...]
    missing_environments: tuple[Finding, ...]


class _NotFound(Exception):
    """Its arguments are what is wrong, and what to do about it."""


def find_dependencies(
    root: Path, paths: Collection[str], env: Mapping[str, str], no_cache: bool = False
) -> Dependencies:
    """The folders that lie in the project or are active, and the environment of each project that has none there."""
    dirs, missing = list(find_dependency_dirs(root, paths, env)), []
    if has_active_environment(env):  # the tools would use that one too
        return Dependencies(tuple(dirs), ())
    manifests = (path for path in paths if posixpath.basename(path) in ("pyproject.toml", "Pipfile"))
    projects = {""} | {posixpath.dirname(path) for path in manifests if is_project_file(path)}
    for folder in sorted(projects - project_environments(dirs).keys()):
        manager = _manager_of(root / folder)
        guessed = _MANAGERS[-1] if _BUILT_BY_HATCH in _text(root / folder / "pyproject.toml") else None
        is_served = any(Path(folder).is_relative_to(project) for project in project_environments(dirs))
        if not (tool := manager or (None if is_served else guessed)):
            continue
        try:
            found = _environment(tool, root, root / folder, env, no_cache)
        except _NotFound as error:
            if manager and not is_served:
                problem, cure = error.args
                project = f"{folder}/" if folder else "this project"
                missing.append(findings.NO_ENVIRONMENT(tool=tool.name, project=project, problem=problem, cure=cure))
        else:
            dirs = [known for known in dirs if known.managed_for is not None or known.path.resolve() != found]
            if all(known.path != found for known in dirs):
                dirs.append(DependencyDir(found, None, managed_for=folder))
    return Dependencies(tuple(dirs), tuple(missing))


def root_environment(root: Path, settings: Settings) -> str:
    """The Python environment of the project at the root, as a path that is good from there. Without one, ""."""
    dirs = find_dependencies(root, (), for_checks(settings.pass_env), settings.no_cache).dirs
    own = project_environments(dirs).get("")
    return own.inside or str(own.path) if own else ""


def _manager_of(project: Path) -> _Manager | None:
    """A lock file says more than a section, which a build may need too."""
    by_file = [tool for tool in _MANAGERS if any(os.path.isfile(project / name) for name in tool.files)]
    pyproject = _text(project / "pyproject.toml")
    by_section = [tool for tool in _MANAGERS if tool.section and re.search(tool.section, pyproject, re.MULTILINE)]
    return next(iter(by_file + by_section), None)


def _environment(manager: _Manager, root: Path, project: Path, env: Mapping[str, str], no_cache: bool) -> Path:
    if manager.answer_file:
        answer = os.path.dirname(os.path.dirname(_text(project / manager.answer_file).strip()))
    else:
        answer = _remembered_answer(manager, root, project, env, no_cache)
    named = [Path(line).resolve() for line in answer.splitlines() if os.path.isabs(line)]
    existing = [path for path in named if os.path.isfile(path / "pyvenv.cfg") and is_apart(path, root)]
    if not existing:
        raise _NotFound("it names none that exists", f"Run `{manager.cure}` there, or activate the environment.")
    return next((path for path in existing if os.path.exists(path / "bin/pytest")), existing[0])


def _remembered_answer(manager: _Manager, root: Path, project: Path, env: Mapping[str, str], no_cache: bool) -> str:
    program = shutil.which(manager.program, path=env.get("PATH"))
    if program is None:
        cure = f"Put it on the PATH and run `{manager.cure}` there, or activate the environment."
        raise _NotFound(f"`{manager.program}` is not on the PATH", cure)
    cache = result_cache(state_home())
    name = f"environment-{digest([str(project), _what_decides(manager, program, project, env)])}"
    answer = None if no_cache else cache.read(name)
    if answer is None:
        answer = _ask(manager, program, root, project, env)
        if not no_cache:
            cache.write(name, answer)
    return os.fsdecode(answer)


def _what_decides(manager: _Manager, program: str, project: Path, env: Mapping[str, str]) -> object:
    """A folder's time changes when an environment is made in it, so an answer of "none" goes stale too."""
    variables = {name: env[name] for name in env if name.startswith((manager.name.upper(), "WORKON_HOME", "XDG_"))}
    home = Path(env.get("HOME", "/"))
    tops = [home, *(home / name for name in _USERS_FOLDERS)]
    tops += [Path(value) for name, value in variables.items() if name.endswith("_HOME")]
    places = [path for top in tops for pattern in manager.places for path in top.glob(pattern)]
    places += [project / name for name in _PROJECT_FILES]
    settings = [_text(path) for path in places if path.name in ("config.toml", "poetry.toml", "hatch.toml")]
    settings += [value for name, value in variables.items() if not name.startswith("XDG_")]
    for chosen in (path for text in settings for path in _NAMED_PATH.findall(text)):
        folder = home / chosen.removeprefix("~/")
        places += [folder / name for name in (".", "virtualenvs", "envs.toml", "virtualenvs/envs.toml", project.name)]
    places += [Path(path) for path in (program, python_on_path(env)) if path]
    return variables, {str(path): _time(path) for path in places}


def _ask(manager: _Manager, program: str, root: Path, project: Path, env: Mapping[str, str]) -> bytes:
    """What the tool prints. The supervisor that confines it needs an event loop, so it has a thread of its own."""
    sandbox = means.choose(Settings()).means
    if sandbox is None and manager.runs_plugins:
        raise _NotFound("it cannot be asked safely without the sandbox", "Activate the environment.")
    answers = []
    with scratch_space(root) as scratch, ThreadPoolExecutor(1) as thread:
        variables = {**env, "TMPDIR": str(scratch), "PYTHONDONTWRITEBYTECODE": "1", "NO_COLOR": "1", "COLUMNS": "4096"}
        no_network = sandbox is not None and sandbox.obstacle(no_network=True) is None
        policy = means.Policy({state_home(): "hidden", scratch: "write"}, no_network)
        for number, question in enumerate(manager.questions):
            answer = scratch / f"answer-{number}"
            command = Command([program, *question.split()], project, variables, scratch / "log", stdout=answer)
            confined = sandbox.confine(command, policy) if sandbox else command
            if not thread.submit(_ends_in_time, confined).result():
                raise _NotFound(f"it gave no answer in {_SECONDS} s", "Try again, or activate the environment.")
            answers.append(answer.read_bytes())
    return b"\n".join(answers)


def _ends_in_time(command: Command) -> bool:
    return anyio.run(spawn, command, Limit(_SECONDS), backend="trio").exit_code is not None


def _text(file: Path) -> str:
    with suppress(OSError):
        if file.is_file():
            return os.fsdecode(file.read_bytes())
    return ""


def _time(path: Path) -> int:
    with suppress(OSError):
        return path.stat().st_mtime_ns
    return 0
