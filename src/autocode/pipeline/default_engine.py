"""Finds the reviewer for a verification whose settings name none."""

import shutil
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from autocode.inputs import project_settings
from autocode.model.errors import Refused
from autocode.model.settings import EngineName, Settings
from autocode.process.installation import personal_settings_file

USUAL: tuple[EngineName, ...] = ("opencode", "claude", "codex")  # an engine's name is also that of its program


class Choice(NamedTuple):
    settings: Settings  # their engine is None if there is none to be had
    passed_over: tuple[str, ...] = ()  # why, for each engine that is installed and cannot be used


def with_an_engine(settings: Settings, root: Path, defaults: Sequence[EngineName] = USUAL) -> Choice:
    """Unless an engine is named, takes the first of `defaults` that is installed, logged in and can run read-only."""
    if settings.engine is not None:
        return Choice(settings)
    if settings.engine_command is not None:
        return Choice(replace(settings, engine="command"))
    passed_over: list[str] = []
    for name in filter(shutil.which, dict.fromkeys(defaults)):
        from autocode.review.engines.table import ENGINES  # slow to load

        obstacle = ENGINES[name](settings, root).obstacle
        if obstacle is None or obstacle.kind not in ("login", "unfit"):
            return Choice(replace(settings, engine=name), tuple(passed_over))
        passed_over.append(obstacle.advice(name))
    return Choice(settings, tuple(passed_over))


def described(root: Path, subject: str, defaults: Sequence[EngineName], unit: str) -> list[str]:
    """For a user who is setting up: who will review `subject`, what each `unit` of it costs, and how to change that."""
    from autocode.review.engines.table import choose_engine

    try:
        layers = project_settings.working_copy_defaults(root), project_settings.personal_settings()
        settings, passed_over = with_an_engine(project_settings.merged(*layers), root, defaults)
        name = settings.engine
        obstacle = choose_engine(settings, root).obstacle if name not in (None, "none") else None
    except Refused as error:
        return [str(error)]
    if name == "none":
        return [f'Nobody reviews {subject}, since the settings say engine = "none". The checks decide alone.']
    if name:
        who = f"The {name} engine reviews {subject}."
    elif defaults:
        who = (
            f"Nobody reviews {subject} until {' or '.join(f'`{name}`' for name in defaults)} is on PATH and logged in."
        )
    else:
        who = f"Nobody reviews {subject} until you name an engine, since it has no CLI that we can use."
    return [
        who,
        *passed_over,
        *([obstacle.advice(str(name))] if obstacle else []),
        f"With a reviewer, {unit} costs about one call to its model.",
        f'Name an engine in {personal_settings_file()}, or write engine = "none" there to switch the review off.',
    ]
