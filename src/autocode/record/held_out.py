"""Keeps the logs and artifacts of runs that saw held-out files beside the key, outside the agent's workspace."""

import shutil
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from autocode.model.runs import Run
from autocode.process.installation import state_home

MOST_VERIFICATIONS = 20
MOST_BYTES = 256 << 20


def home() -> Path:
    return state_home() / "held-out"


def move_out(staging: Path, runs: Collection[Run], verification_id: str) -> str:
    """Takes their files out of the record at `staging`. Returns the sentence that is left in place of each log.

    Only the log of a run that is known not to have seen them stays, since a run that was cut short leaves one too.
    """
    harmless = {run.log for run in runs} - {run.log for run in runs if run.held_out}
    logs = [log for log in staging.glob("logs/*") if f"logs/{log.name}" not in harmless]
    artifacts = [staging / "artifacts" / log.stem for log in logs if (staging / "artifacts" / log.stem).exists()]
    folder = home() / verification_id
    shown = f"~/{folder.relative_to(Path.home())}" if folder.is_relative_to(Path.home()) else folder
    note = f"The output of runs with held-out files is kept outside the workspace, in {shown}."
    try:
        home().mkdir(mode=0o700, parents=True, exist_ok=True)
        (folder / "logs").mkdir(parents=True)
        for log in logs:
            shutil.copyfile(log, folder / "logs" / log.name)
        for source in artifacts:
            shutil.copytree(source, folder / "artifacts" / source.name)
    except OSError as error:
        note = f"The output of runs with held-out files was not kept: cannot write {shown} ({error.strerror})."
    for log in logs:
        log.write_text(f"{note}\n", "utf-8", "replace")
    for source in artifacts:
        shutil.rmtree(source)
    _trim(folder)
    return note


def _trim(newest: Path) -> None:
    """Removes the oldest folders beyond either limit. The newest stays, whatever its size."""
    with suppress(OSError):  # another verification may be trimming too
        folders = sorted(home().iterdir(), key=lambda folder: (folder == newest, folder.name), reverse=True)
        size = 0
        for number, folder in enumerate(folders):
            size += sum(file.stat().st_size for file in folder.rglob("*"))
            if number and (number >= MOST_VERIFICATIONS or size > MOST_BYTES):
                shutil.rmtree(folder, ignore_errors=True)
