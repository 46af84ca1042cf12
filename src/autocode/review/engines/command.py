"""Any program as the reviewer: JSON on stdin, the reply on stdout.

It runs in the candidate's checkout, so the program and the script in --engine-command are pinned to the user's own
copies. Otherwise a change could bring its own reviewer.
"""

import os
import re
import shlex
import shutil
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import takewhile
from pathlib import Path

import orjson

from autocode.inputs.shell import programs
from autocode.model.errors import Refused
from autocode.model.settings import Settings
from autocode.review.engines.engine import Answer, EngineRequest, Fault, Launch, Output

TRY_AGAIN = 75  # the exit code by which the program reports an outage

_ASSIGNMENT = re.compile(r"[A-Za-z_]\w*=.*", re.DOTALL)
_PYTHON = re.compile(r"(python|pypy)[\d.]*")
_SHELL = re.compile(r"(ba|da|z|k)?sh")
_LAUNCHER = re.compile(
    rf"{_PYTHON.pattern}|{_SHELL.pattern}|node|deno|bun|npx|tsx|ts-node|ruby|perl|php|lua|java|go|Rscript|pwsh"
    r"|env|exec|nice|timeout|uv|poetry|pdm|pipenv|source|\."
)
_SCRIPT = re.compile(r"[^-=:@][^=:]*\.(py|pyz|sh|bash|[cm]?[jt]s|rb|pl|php|lua|jar|java|go|R|ps1)|\.{1,2}/.+")
_INLINE_CODE = frozenset({"-c", "-e", "--eval"})
_PRELOADS = frozenset({"-r", "--require", "--import", "--loader", "--env-file"})
_OPERATORS = frozenset({"|", "||", "&&", ";", "&", "<", ">", ">>"})


@dataclass
class _CommandLine:
    argv: list[str]
    name: str
    env: dict[str, str] = field(default_factory=dict)
    relative_files: tuple[Path, ...] = ()


class CommandEngine:
    name = "command"
    at_once = 8
    has_own_sandbox = False
    obstacle: Fault | None = None

    def __init__(self, settings: Settings, root: Path) -> None:
        if settings.engine_command is None:
            raise Refused("The `command` engine needs a program.", "Name it with --engine-command.")
        self._line = _read_command_line(settings.engine_command, (Path.cwd(), root))
        self.own_files = self._line.relative_files
        chosen = {"PROVIDER": settings.provider, "MODEL": settings.model, "REASONING_EFFORT": settings.reasoning_effort}
        self._chosen = {f"AUTOCODE_{name}": value for name, value in chosen.items() if value}

    def launch(self, request: EngineRequest, temp_dir: Path) -> Launch:
        criteria = [{"id": condition.id, "criterion": condition.criterion} for condition in request.conditions]
        stdin = {"task": request.task, "prompt": request.prompt, "criteria": criteria, "schema": request.schema}
        env = {"AUTOCODE_ARTIFACTS": str(request.workspace.artifacts)} | self._chosen | self._line.env
        return Launch(self._line.argv, request.workspace.checkout, orjson.dumps(stdin).decode(), env)

    def read(self, output: Output) -> Answer:
        if output.exit_code == 0:
            return Answer(output.stdout)
        detail = f"{self._line.name} exited with {output.exit_code}"
        if last_line := output.stderr.strip().rpartition("\n")[2]:
            detail += f": {last_line}"
        if output.exit_code == TRY_AGAIN:
            return Answer(output.stdout or None, Fault("outage", detail))
        return Answer(output.stdout or None, Fault("broken", detail, "Fix the program that --engine-command names."))


def _read_command_line(text: str, folders: Sequence[Path]) -> _CommandLine:
    """Relative paths are looked up in each of `folders`."""
    words = _split(text)
    assignments = list(takewhile(_ASSIGNMENT.fullmatch, words))
    argv = words[len(assignments) :]
    if not argv:
        raise Refused("The reviewer's command names no program.", "Name one in --engine-command.")
    line = _CommandLine(argv, os.path.basename(argv[0]), dict(word.split("=", 1) for word in assignments))
    for index in _code_words(argv, folders):
        _pin(line, index, folders)
    argv[0] = _program(argv[0], line.env.get("PATH"))
    _pin_module(line, folders)
    _check_shell_script(argv, folders)
    return line


def _split(text: str) -> list[str]:
    try:
        words = shlex.split(text)
    except ValueError as error:
        raise Refused(
            f"The reviewer's command cannot be read: {error}.", "Quote it in --engine-command as for a shell."
        ) from error
    if operators := _OPERATORS.intersection(words):
        raise Refused(
            f"The reviewer's command is not run by a shell, so `{min(operators)}` means nothing.",
            "Use a script as the --engine-command.",
        )
    return words


def _is(pattern: re.Pattern[str], word: str) -> bool:
    return bool(pattern.fullmatch(os.path.basename(word)))


def _code_words(argv: list[str], folders: Sequence[Path]) -> list[int]:
    """Which words name files that will be run. The words after a script are its own arguments, and stay as they are."""
    indexes = [0] if "/" in argv[0] else []
    if not _is(_LAUNCHER, argv[0]):
        return indexes
    for index, word in enumerate(argv[1:], 1):
        if word in _INLINE_CODE and not (word == "-e" and _is(_SHELL, argv[index - 1])):
            break
        if word == "-m" or (_is(_SHELL, argv[index - 1]) and re.fullmatch(r"-\w*c", word)):
            break
        if _SCRIPT.fullmatch(word) or _find(word, folders):
            indexes.append(index)
            if not _is(_LAUNCHER, word) and argv[index - 1] not in _PRELOADS:
                break
    return indexes


def _find(word: str, folders: Sequence[Path]) -> Path | None:
    """Links are not resolved: a virtual environment's python is one."""
    paths = (Path(os.path.abspath(folder / os.path.expanduser(word))) for folder in folders)
    return next((path for path in paths if os.path.isfile(path)), None)


def _pin(line: _CommandLine, index: int, folders: Sequence[Path]) -> None:
    word = line.argv[index]
    path = _find(word, folders)
    if path is None:
        raise Refused(
            f"The reviewer's command names {word}, which does not exist.", "Fix the path in --engine-command."
        )
    line.argv[index] = str(path)
    if not os.path.isabs(os.path.expanduser(word)):
        line.relative_files += (path,)


def _program(word: str, search_path: str | None) -> str:
    path = shutil.which(word, path=search_path)
    if path is None:
        raise Refused(
            f"The reviewer's command names {word}, which is missing or cannot be run.",
            "Install it, or fix the path in --engine-command.",
        )
    return os.path.abspath(path)


def _pin_module(line: _CommandLine, folders: Sequence[Path]) -> None:
    """`python -m name` looks in its working directory first, which would be the candidate."""
    python = next((index for index, word in enumerate(line.argv) if _is(_PYTHON, word)), len(line.argv))
    after = line.argv[python + 1 :]
    if "-m" not in after[:-1] or any(os.path.isfile(word) for word in after[: after.index("-m")]):
        return
    line.env["PYTHONSAFEPATH"] = "1"
    module = after[after.index("-m") + 1].replace(".", "/")
    for folder in folders:
        if path := _find(f"{module}.py", [folder]) or _find(f"{module}/__main__.py", [folder]):
            inherited = line.env.get("PYTHONPATH") or os.environ.get("PYTHONPATH", "")
            entries = [str(folder), *map(os.path.abspath, filter(None, inherited.split(os.pathsep)))]
            line.env["PYTHONPATH"] = os.pathsep.join(entries)
            line.relative_files += (path,)
            return


def _check_shell_script(argv: list[str], folders: Sequence[Path]) -> None:
    """Text for `sh -c` cannot be rewritten safely, so a relative program in it is refused."""
    for shell, flag, script in zip(argv, argv[1:], argv[2:], strict=False):
        if not (_is(_SHELL, shell) and re.fullmatch(r"-\w*c", flag)):
            continue
        for words in programs(script):
            for word in (words[index] for index in _code_words(words, folders)):
                if not word.startswith(("/", "~", "$")):
                    raise Refused(
                        f"The reviewer's command would run the candidate's own {word}.",
                        "Give its absolute path in --engine-command.",
                    )
