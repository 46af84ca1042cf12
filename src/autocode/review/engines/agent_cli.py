"""What the agent CLIs have in common: how one is found and probed, and how its events and errors are read."""

import os
import re
import shutil
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, TypeVar

from pydantic import BaseModel, BeforeValidator, ValidationError

from autocode.model.errors import Refused, Trouble
from autocode.process.capture import capture
from autocode.review.engines.engine import Fault, Output
from autocode.review.independence import blind_environment

PROBE_SECONDS = 30

Event = TypeVar("Event", bound=BaseModel)


def _amount(value: object) -> float:
    """An odd figure from a provider, such as a negative one, must not cost the answer that it came with."""
    return value if isinstance(value, int | float) and 0 <= value < 1e12 else 0


Count = Annotated[int, BeforeValidator(lambda value: int(_amount(value)))]
Dollars = Annotated[float, BeforeValidator(_amount)]

_STATUS = re.compile(r"(?:status(?: code)?|HTTP|API Error):? ([45]\d\d)\b", re.IGNORECASE)
_LOGIN = re.compile(
    r"not (logged|signed) in|(log|sign) ?in again|/login|unauthori[sz]ed|authenticat|credentials"
    r"|api[ _-]?key|missing environment variable|(refresh|access|oauth) token",
    re.IGNORECASE,
)
_SPENT = re.compile(r"quota exceeded|insufficient_quota|credit balance|billing|usage limit", re.IGNORECASE)
_OUTAGE = re.compile(
    r"rate.?limit|too many requests|overloaded|high demand|at capacity|unavailable|timed? ?out|connect|network"
    r"|socket|ECONN|ENOTFOUND|EAI_AGAIN|fetch failed|transport|error sending request"
    r"|database is locked|before reporting readiness",  # OpenCode, when several start at once in a new home
    re.IGNORECASE,
)


class AgentCli:
    """An installed program. `package` is the npm package that holds it."""

    def __init__(self, name: str, package: str) -> None:
        self.name = name
        self.install = f"`npm install -g {package}`"
        path = shutil.which(name)
        if path is None:
            option = f"Install it with {self.install}, or choose another --engine."
            raise Refused(f"The reviewer needs `{name}` on PATH.", option)
        self.path = os.path.abspath(path)

    def ask(self, *arguments: str) -> Output:
        """Runs it at the root of the file system, where no project can have planted anything."""
        try:
            env = blind_environment(()) | {"PWD": "/"}
            done = capture([self.path, *arguments], Path("/"), env, timeout=PROBE_SECONDS)
        except Trouble as trouble:
            return Output(None, "", str(trouble))
        return Output(done.returncode, done.stdout.decode(errors="replace"), done.stderr.decode(errors="replace"))

    def lacks(self, flags: Iterable[str], *subcommand: str) -> Fault | None:
        """An obstacle when its help does not list every flag that keeps a review blind and read-only."""
        output = self.ask(*subcommand, "--help")
        if output.exit_code != 0:
            return self.unfit(f"`{self.name} --help` failed: {output.stderr}")
        known = set(re.findall(r"--[\w-]+", output.stdout + output.stderr))
        missing = [flag for flag in flags if flag.startswith("--") and flag not in known]
        return self.unfit(f"this version has no {missing[0]}") if missing else None

    def unfit(self, why: str) -> Fault:
        return Fault("unfit", why, f"Update it with {self.install}, or choose another --engine.")


def read_events(stdout: str, shape: type[Event]) -> list[Event]:
    """Skips lines of any other shape. Only a newline ends a line: JSON text may hold other separators."""
    events = []
    for line in stdout.split("\n"):
        try:
            events.append(shape.model_validate_json(line))
        except ValidationError:
            continue
    return events


def classify(message: str, status: int | None, login: str) -> Fault:
    """Tells an outage from a refused login or a spent quota. `login` says how to log in."""
    if status is None and (match := _STATUS.search(message)):
        status = int(match[1])
    if status in (401, 403):
        return Fault("login", message, login)
    if status in (408, 409, 429) or (status or 0) >= 500:
        return Fault("outage", message)
    if _SPENT.search(message):
        return Fault("broken", message, "Check the account's plan, or choose another --engine.")
    if _LOGIN.search(message):
        return Fault("login", message, login)
    if status is None and _OUTAGE.search(message):
        return Fault("outage", message)
    return Fault("broken", message, "Check --model, --provider and the engine's own settings.")


def silence(output: Output, login: str) -> Fault:
    """For a run that ended with neither an answer nor an error event."""
    if output.exit_code == 0:
        return Fault("malformed", "it ended without an answer")
    last_words = " ".join(output.stderr.strip().split("\n")[-5:])
    return classify(f"it exited with {output.exit_code}: {last_words}".rstrip(": "), None, login)
