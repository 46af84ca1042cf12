"""Says in a finding why a reviewer gave no answer."""

from autocode.model.findings import Assessment, unavailable, unverified
from autocode.model.text import one_line
from autocode.review.engines.engine import Fault, FaultKind

RETRYABLE: frozenset[FaultKind] = frozenset({"outage", "timeout", "malformed"})

_WHAT: dict[FaultKind, str] = {
    "outage": "was unavailable:",
    "timeout": "timed out",
    "malformed": "gave a malformed reply:",
    "login": "is not logged in:",
    "unfit": "cannot be run blind and read-only:",
    "broken": "failed:",
    "void": "changed its read-only checkout, so its answer is void:",
}
_WITHOUT = "With `--engine none` the runner's own evidence decides alone."


def sentence(text: str) -> str:
    line = one_line(text, 1000)
    return line if line.endswith((".", "!", "?", "…")) else line + "."


def describe(fault: Fault) -> str:
    return sentence(f"{_WHAT[fault.kind]} {fault.detail}")


def unanswered(engine: str, fault: Fault, calls: int) -> Assessment:
    text = f"The reviewer ({engine}) {describe(fault)}" + (f" It was called {calls} times." if calls > 1 else "")
    remedy = "Run the verification again." if fault.kind in RETRYABLE else ""
    kind = unverified if fault.kind == "void" else unavailable
    finding = kind(f"reviewer-{fault.kind}", text, remedy, f"{fault.option} {_WITHOUT}".strip())
    return Assessment(findings=(finding,), timed_out=fault.kind == "timeout")
