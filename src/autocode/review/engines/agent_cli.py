"""What the agent CLIs have in common: how one is found and probed, and how its events and errors are read."""

import functools
import os
import re
import shutil
import time
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Annotated, Any, TypeVar

import json5
from pydantic import BaseModel, BeforeValidator, ValidationError

from autocode.model.errors import Refused, Trouble
from autocode.process.capture import capture
from autocode.review.engines.engine import Fault, Output
from autocode.review.independence import blind_environment

PROBE_SECONDS = 30
_REMEMBERED_SECONDS = 60  # a process that lives longer must notice a new login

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

    def first_obstacle(self, *probes: Callable[[], Fault | None]) -> Fault | None:
        """A probe that did not finish says nothing about the program, so it is no reason to pass the program over."""
        try:
            return next(filter(None, (probe() for probe in probes)), None)
        except Trouble as trouble:
            return Fault("broken", str(trouble), f"Check that `{self.name}` starts, or choose another --engine.")

    def ask(self, *arguments: str, env: Mapping[str, str] | None = None) -> Output:
        """Raises Trouble if the program does not end by itself."""
        variables = frozenset({**blind_environment(()), "PWD": "/", **(env or {})}.items())
        return _probe((self.path, *arguments), variables, int(time.monotonic() // _REMEMBERED_SECONDS))

    def version(self, env: Mapping[str, str] | None = None) -> tuple[int, ...]:
        """(0,) if it shows none."""
        match = re.search(r"(\d+)\.(\d+)\.(\d+)", self.ask("--version", env=env).stdout)
        return tuple(map(int, match.groups())) if match else (0,)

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


@functools.lru_cache(maxsize=32)
def _probe(argv: tuple[str, ...], env: frozenset[tuple[str, str]], _period: int) -> Output:
    """Runs at the root of the file system, where no project can have planted anything."""
    done = capture(list(argv), Path("/"), dict(env), timeout=PROBE_SECONDS)
    if done.returncode < 0:
        raise Trouble(f"{argv[0]} was ended by signal {-done.returncode}.")
    return Output(done.returncode, done.stdout.decode(errors="replace"), done.stderr.decode(errors="replace"))


def read_settings(file: Path) -> dict[str, Any]:
    """A JSON file that may have comments, or may not exist."""
    return parse_settings(file.read_text("utf-8-sig", errors="replace"), str(file)) if os.path.isfile(file) else {}


def parse_settings(text: str, name: str) -> dict[str, Any]:
    try:
        return dict(json5.loads(text.strip() or "{}"))
    except (ValueError, TypeError, RecursionError) as error:
        raise Refused(f"{name} is not a JSON object.", "Fix it, or choose another --engine.") from error


def section(settings: dict[str, Any], key: str) -> dict[str, Any]:
    """A copy of a nested table, which is empty if the key holds anything else."""
    table = settings.get(key)
    return dict(table) if isinstance(table, dict) else {}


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
