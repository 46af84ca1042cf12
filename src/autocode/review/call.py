"""One call of an engine, in a sealed workspace."""

import tempfile
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from autocode.execution.sandbox.reviewers import ReviewerConfinement
from autocode.process.offload import offload
from autocode.process.spawn import Command, Limit, spawn
from autocode.review.engines.engine import Answer, Engine, EngineRequest, Fault, Output

OUTPUT_BYTES = 16 << 20  # event streams repeat every file that the reviewer reads


async def call(
    engine: Engine,
    request: EngineRequest,
    environment: Mapping[str, str],
    confinement: ReviewerConfinement,
    seconds: float,
) -> Answer:
    folder = Path(tempfile.mkdtemp(prefix="call-", dir=request.workspace.root.parent))
    temp_dir, stdin, stdout, stderr = (folder / name for name in ("temp_dir", "stdin", "stdout", "stderr"))
    temp_dir.mkdir()
    launch = engine.launch(request, temp_dir)
    stdin.write_bytes(launch.stdin.encode())
    # OpenCode believes PWD over its real directory, and Git would look for a repository above the workspace.
    folders = {"PWD": str(launch.cwd), "GIT_CEILING_DIRECTORIES": str(folder.parent), "TMPDIR": str(temp_dir)}
    env = {**environment, **folders, **launch.env}
    command = Command(launch.argv, launch.cwd, env, stderr, stdout, stdin, OUTPUT_BYTES)
    if not engine.has_own_sandbox:
        command = await offload(confinement.confine, command, folder.parent)
    ending = await spawn(command, Limit(seconds))
    answer = engine.read(Output(ending.exit_code, _text(stdout), _text(stderr)))
    if changed := await offload(request.workspace.first_change):
        return replace(answer, fault=Fault("void", changed, "Use a reviewer that only reads."))
    if ending.timed_out:
        option = "Raise --max-stage-seconds and --max-seconds if it needs longer."
        return replace(answer, fault=Fault("timeout", f"after {round(seconds, 1):g} s", option))
    return answer


def _text(path: Path) -> str:
    return path.read_bytes().decode(errors="replace") if path.is_file() else ""
