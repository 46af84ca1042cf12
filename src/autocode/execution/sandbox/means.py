"""Chooses the strongest means of confinement that works on this machine."""

import sys
from dataclasses import dataclass

from autocode.execution.sandbox.bubblewrap import BUBBLEWRAP
from autocode.execution.sandbox.landlock import LANDLOCK
from autocode.execution.sandbox.policy import Means
from autocode.execution.sandbox.seatbelt import SEATBELT
from autocode.model.errors import Refused
from autocode.model.settings import Settings

STRONGEST_FIRST = (SEATBELT,) if sys.platform == "darwin" else (BUBBLEWRAP, LANDLOCK)


@dataclass(frozen=True)
class Choice:
    means: Means | None
    obstacles: str = ""  # why no stronger one is used


def strongest(no_network: bool = False) -> Choice:
    obstacles: list[str] = []
    for means in STRONGEST_FIRST:
        obstacle = means.obstacle(no_network)
        if obstacle is None:
            return Choice(means, ", and ".join(obstacles))
        obstacles.append(obstacle)
    return Choice(None, ", and ".join(obstacles))


def choose(settings: Settings) -> Choice:
    """Refuses settings that demand a sandbox where none works."""
    choice = Choice(None, "--sandbox is off") if settings.sandbox == "off" else strongest(settings.no_network)
    if choice.means is None and (settings.sandbox == "on" or settings.no_network):
        flag = "--no-network" if settings.no_network else "--sandbox on"
        raise Refused(f"{flag} needs the sandbox, but {choice.obstacles}. Install bubblewrap, or drop the flag.")
    return choice
