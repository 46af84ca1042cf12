"""Reads the JSON lines that the agent CLIs print, and tells an outage from a refused login."""

import re
from typing import Annotated, TypeVar

from pydantic import BaseModel, BeforeValidator, ValidationError

from autocode.review.engines.engine import Fault, Output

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
    """`login` says how to log in."""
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
    said = " ".join(output.stderr.strip().split("\n")[-5:])
    return classify(f"it exited with {output.exit_code}: {said}".rstrip(": "), None, login)
