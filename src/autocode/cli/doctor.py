"""`autocode doctor`."""

import shutil
from collections.abc import Iterator
from pathlib import Path

from autocode.checkout.git import locate
from autocode.cli.parser import Parser
from autocode.gate.installation import hook_status
from autocode.inputs import settings, shell
from autocode.model.errors import Refused
from autocode.model.settings import Settings
from autocode.model.text import one_line
from autocode.pipeline.detect import ProjectInfo, detect
from autocode.record import seal
from autocode.review.engines.table import choose_engine, installed_engines
from autocode.review.faults import describe


def main(argv: list[str]) -> int:
    parser = Parser(prog="autocode doctor", description="Says what was found here, and how to mend what was not.")
    parser.add_argument(
        "--workspace", type=Path, default=Path.cwd(), metavar="DIR", help="a directory in the repository"
    )
    workspace = locate(parser.parse_args(argv).workspace)
    root, found = workspace.root, detect(workspace)
    defaults = settings.project_defaults(lambda name: settings.read_file(root / name), "in the working copy")
    chosen = settings.merged(defaults, {})
    for topic, lines in (
        ("Suite", _suite(chosen, found)),
        (
            "Environment",
            [str(folder.path) for folder in found.dependency_dirs]
            or ["No virtual environment or node_modules: checks use PATH."],
        ),
        ("Reviewer", [_reviewer(chosen, root)]),
        ("Sandbox", [_sandbox(found)]),
        ("Key", [_key()]),
        ("Hook", hook_status(root)),
    ):
        for number, line in enumerate(lines):
            print(f"{'' if number else topic:13}{one_line(line, 600)}")
    return 0


def _suite(chosen: Settings, found: ProjectInfo) -> Iterator[str]:
    commands = () if chosen.no_suite else chosen.suite_command or found.suites
    if not commands:
        yield "None, so the checks stand in for it. Name one with suite-command in autocode.toml."
    for command in commands:
        names = [words[0] for words in shell.non_inspecting_commands(command) if "/" not in words[0]]
        missing = [name for name in names if not shutil.which(name, path=found.path)]
        yield command + (f"  (install {missing[0]}: it is not on PATH)" if missing else "")


def _reviewer(chosen: Settings, root: Path) -> str:
    if chosen.engine == "none":
        return "None, by choice: the checks and the proof decide alone."
    try:
        engine = choose_engine(chosen, root)
    except Refused as error:
        return str(error)
    if engine is None:
        return "None is installed. Install OpenCode, Claude Code or Codex, or pass --engine none."
    if engine.obstacle:
        return f"{engine.name} {describe(engine.obstacle)} {engine.obstacle.option}"
    return f"{engine.name} (installed: {', '.join(installed_engines()) or 'no agent CLI'})"


def _sandbox(found: ProjectInfo) -> str:
    if found.sandbox_obstacle is None:
        return "bubblewrap works."
    return f"Plain checkouts are used, because {found.sandbox_obstacle}. The sandbox needs bubblewrap 0.11 or later."


def _key() -> str:
    if seal.load_key(create=True):
        return "Verdicts can be sealed."
    return f"No key can be had in {seal.state_home()}. Make it writable, delete a damaged key, or set AUTOCODE_KEY."
