"""Any program as the reviewer: JSON on stdin, the reply on stdout."""

from pathlib import Path

import orjson

from autocode.model.errors import Refused
from autocode.model.settings import Settings
from autocode.review.engines.command_line import read_command_line
from autocode.review.engines.engine import Answer, EngineRequest, Fault, Launch, Output

TRY_AGAIN = 75


class CommandEngine:
    name = "command"
    at_once = 8
    has_own_sandbox = False
    obstacle: Fault | None = None

    def __init__(self, settings: Settings, root: Path) -> None:
        if settings.engine_command is None:
            raise Refused("--engine command needs a program. Name it with --engine-command.")
        self._line = read_command_line(settings.engine_command, (Path.cwd(), root))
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
        said = output.stderr.strip().rpartition("\n")[2]
        detail = f"{self._line.name} exited with {output.exit_code}" + (f": {said}" if said else "")
        if output.exit_code == TRY_AGAIN:
            return Answer(output.stdout or None, Fault("outage", detail))
        return Answer(output.stdout or None, Fault("broken", detail, "Fix the program that --engine-command names."))
