"""The commands that look after a project's set-up: `autocode init`, `doctor` and `clean`.

Each imports what only it needs, so that none waits for the others' modules to load.
"""

import argparse
import json
import shutil
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

import tomlkit

from autocode.cli.parser import Parser, add_workspace_flag
from autocode.git.run import locate
from autocode.inputs import project_settings, shell
from autocode.inputs.documents import PLACEHOLDER
from autocode.model.errors import Refused
from autocode.model.settings import Settings
from autocode.model.text import count, one_line, printable
from autocode.process.installation import state_home

_CRITERIA = {
    "intended_outcome": f"{PLACEHOLDER}: what the change is for, in one sentence",
    "proof_kind": "bugfix",
    "acceptance_criteria": [
        {
            "id": "C1",
            "criterion": f"{PLACEHOLDER}: one thing that must be true afterwards",
            "verification_method": f"{PLACEHOLDER}: a command that fails before the change and passes after it",
            "human_review": False,
        }
    ],
}
_SETTINGS = """\
# Defaults for `autocode verify`: any of its flags, without the dashes.
# They are read from the base commit, so commit this file before you rely on it.

{lines}
# engine = "none"  # no reviewer: the checks and the proof decide alone
"""
_NEXT = """
Next: run `autocode doctor` to try these, and commit autocode.toml. Then make a change with a test, and run
  autocode verify --auto
To state conditions of your own, fill in criteria.json, and run
  autocode verify --base HEAD --criteria-file criteria.json"""
_ABOUT_DOCTOR = """\
Shows the test suite, static checks, reviewer, sandbox, key and hook that a verification would use here,
runs the suite once in a scratch checkout, and says how to fix what is wrong.
The exit code is 2 when the suite does not pass there."""
_ABOUT_CLEAN = """\
Removes what is cached, all but the newest records, the repositories that batches have cloned,
and the gate's state for worktrees that no longer exist."""


def _parser(command: str, description: str) -> argparse.ArgumentParser:
    parser = Parser(prog=f"autocode {command}", description=description)
    add_workspace_flag(parser)
    return parser


def init(argv: list[str]) -> int:
    from autocode.pipeline.doctor import detect

    args = _parser("init", "Writes autocode.toml and criteria.json. It overwrites nothing.").parse_args(argv)
    workspace = locate(args.workspace or Path.cwd())
    root, project = workspace.root, detect(workspace)
    static = list(project.static)
    lines = [
        _setting("suite-command", project.suites, ["make test"], "the whole suite"),
        _setting("static-command", static, ["make lint"], "type checks and linters, compared with the base"),
        _setting("install-command", project.install, "npm ci", "runs once for each set of manifests and lock files"),
        _setting("setup-command", project.build, "make", "builds each tree once"),
    ]
    if b"[tool.autocode]" in (project_settings.read_file(root / "pyproject.toml") or b""):
        print("Kept the settings in pyproject.toml.")
    else:
        _create(root / "autocode.toml", _SETTINGS.format(lines="\n".join(lines)))
    _create(root / "criteria.json", json.dumps(_CRITERIA, indent=2) + "\n")
    commands = {
        "Suite": ", ".join(project.suites),
        "Static": ", ".join(static),
        "Install": project.install,
        "Build": project.build,
    }
    for topic, command in commands.items():
        print(printable(f"{topic}: {one_line(command) or 'none detected'}"))
    print(_NEXT)
    return 0


def _setting(key: str, detected: object, example: object, meaning: str) -> str:
    line = f"{tomlkit.dumps({key: detected or example}).strip()}  # {meaning}"
    return line if detected else f"# {line}; none was detected"


def _create(path: Path, text: str) -> None:
    try:
        with path.open("x") as file:
            file.write(text)
    except FileExistsError:
        print(f"Kept {path}, which already exists.")
    else:
        print(f"Wrote {path}")


def doctor(argv: list[str]) -> int:
    from autocode.gate.installation import hook_status
    from autocode.pipeline import default_engine
    from autocode.pipeline.doctor import detect, try_suites
    from autocode.process import signals

    args = _parser("doctor", _ABOUT_DOCTOR).parse_args(argv)
    workspace = locate(args.workspace or Path.cwd())
    root, project = workspace.root, detect(workspace)
    settings = project_settings.merged(project_settings.working_copy_defaults(root), {})
    suites = () if settings.no_suite else settings.suite_command or project.suites
    folders = [str(folder.path) for folder in project.dependency_dirs] + project.missing_environments
    _show("Suite", _about_suites(suites, project.path))
    _show("Static", _about_static(settings, project.static))
    _show("Environment", folders or ["There is no virtual environment or node_modules, so checks use PATH."])
    _show("Reviewer", default_engine.described(root, "a change", default_engine.USUAL, "each run of --auto"))
    _show("Sandbox", [_about_sandbox(settings)])
    _show("Key", [_about_key()])
    _show("Hook", hook_status(root))
    if not suites:
        return 0
    _show("Test run", ["Running the suite in a scratch checkout. Ctrl-C stops it."])
    try:
        have_passed, lines = signals.run(lambda: try_suites(workspace, settings, project, suites))
    except Refused as error:
        have_passed, lines = False, [str(error)]
    _show("", lines)
    return 0 if have_passed else 2


def _show(topic: str, lines: Iterable[str]) -> None:
    for line in lines:
        print(f"{topic:13}{printable(line)}", flush=True)
        topic = ""


def _about_suites(commands: Sequence[str], search_path: str) -> Iterator[str]:
    if not commands:
        yield "None, so the checks stand in for it. Name one with suite-command in autocode.toml."
    for command in commands:
        programs = [words[0] for words in shell.non_inspecting_commands(command) if "/" not in words[0]]
        missing = [program for program in programs if not shutil.which(program, path=search_path)]
        yield f"{command}  (install {missing[0]}: it is not on PATH)" if missing else command


def _about_static(settings: Settings, is_installed: Mapping[str, bool]) -> list[str]:
    if settings.no_static:
        return ["None, by choice."]
    commands = settings.static_command or is_installed
    lines = [command if is_installed.get(command, True) else f"{command}  (not installed)" for command in commands]
    return lines or ["No type checker or linter was detected. Name one with static-command in autocode.toml."]


def _about_sandbox(settings: Settings) -> str:
    from autocode.execution.sandbox import means

    try:
        choice = means.choose(settings)
    except Refused as error:
        return str(error)
    if choice.means is None:
        return f"None, because {choice.obstacles}. Commands get a private home, and can write wherever you can."
    reason = f", because {choice.obstacles}" if choice.obstacles else ""
    return f"{choice.means.name} is used{reason}."


def _about_key() -> str:
    from autocode.process import seal

    if seal.load_key(create=True):
        return "Verdicts can be sealed."
    return f"The key in {state_home()} cannot be read or created. Fix its permissions, or set AUTOCODE_KEY."


def clean(argv: list[str]) -> int:
    from autocode.batch.clones import prune_clones
    from autocode.execution.cache import clear_caches
    from autocode.execution.checkouts import prune_spares
    from autocode.execution.scratch import scratch_home
    from autocode.gate.housekeeping import prune_worktrees
    from autocode.record.writer import prune_records

    parser = _parser("clean", _ABOUT_CLEAN)
    parser.add_argument("--keep", type=int, default=20, metavar="N", help="how many records to keep (20)")
    args = parser.parse_args(argv)
    if args.keep < 0:
        raise Refused("--keep must be 0 or more.")
    root = locate(args.workspace or Path.cwd()).root
    records = prune_records(root, args.keep)
    prune_spares(scratch_home(root), state_home(), 0)
    results = clear_caches(state_home())
    print(f"Removed {count(records, 'record')} and {count(results, 'cached result')}.")
    if clones := prune_clones():
        print(f"Removed {count(clones, 'clone')} of a batch's repositories.")
    if worktrees := prune_worktrees():
        print(f"Removed the gate's state for {count(worktrees, 'deleted worktree')}.")
    return 0
