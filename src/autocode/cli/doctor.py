"""`autocode doctor`."""

import shutil
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from autocode.checkout.git import locate
from autocode.cli import signals
from autocode.cli.parser import Parser
from autocode.execution.sandbox import means
from autocode.gate.installation import hook_status
from autocode.inputs import settings, shell
from autocode.model.errors import Refused
from autocode.model.settings import Settings
from autocode.model.text import printable
from autocode.pipeline.detect import ProjectInfo, detect
from autocode.pipeline.trial import try_suites
from autocode.process.state import state_home
from autocode.record import seal
from autocode.review.engines.table import choose_engine, installed_engines
from autocode.review.faults import describe


def main(argv: list[str]) -> int:
    parser = Parser(prog="autocode doctor", description="Says what was found here, and how to fix what was not.")
    parser.add_argument(
        "--workspace", type=Path, default=Path.cwd(), metavar="DIR", help="a directory in the repository"
    )
    workspace = locate(parser.parse_args(argv).workspace)
    root, found = workspace.root, detect(workspace)
    defaults = settings.project_defaults(lambda name: settings.read_file(root / name), "in the working copy")
    chosen = settings.merged(defaults, {})
    suites = () if chosen.no_suite else chosen.suite_command or found.suites
    folders = [str(each.path) for each in found.dependency_dirs]
    _show("Suite", _suite(suites, found))
    _show("Environment", folders or ["No virtual environment or node_modules: checks use PATH."])
    _show("Reviewer", [_reviewer(chosen, root)])
    _show("Sandbox", [_sandbox(chosen)])
    _show("Key", [_key()])
    _show("Hook", hook_status(root))
    if suites:
        _show("Trial", ["Running the suite in a scratch checkout. Ctrl-C stops it."])
        try:
            _show("", signals.run(lambda: try_suites(workspace, chosen, found, suites)))
        except Refused as error:
            _show("", [str(error)])
    return 0


def _show(topic: str, lines: Iterable[str]) -> None:
    for number, line in enumerate(lines):
        print(f"{'' if number else topic:13}{printable(line)}", flush=True)


def _suite(commands: Sequence[str], found: ProjectInfo) -> Iterator[str]:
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


def _sandbox(chosen: Settings) -> str:
    try:
        choice = means.choose(chosen)
    except Refused as error:
        return str(error)
    if choice.means is None:
        return f"None, because {choice.obstacles}. Commands get a private home, and can write wherever you can."
    return f"{choice.means.name} is used" + (f", because {choice.obstacles}." if choice.obstacles else ".")


def _key() -> str:
    if seal.load_key(create=True):
        return "Verdicts can be sealed."
    return f"The key in {state_home()} cannot be read or created. Fix its permissions, or set AUTOCODE_KEY."
