"""Takes credentials, and bytes that are not UTF-8, out of a verification on its way into a record."""

from collections.abc import Callable, Collection
from dataclasses import fields, is_dataclass, replace
from functools import cache
from typing import Any, get_args

from autocode.model.conditions import Condition, Plan
from autocode.model.findings import ChangedTest, Finding
from autocode.model.reviews import Attempt
from autocode.model.verification import ConditionReport, RunEntry, Verification
from autocode.process.credentials import Mask
from autocode.verdict import decide

_IDENTIFIERS: dict[type, tuple[str, ...]] = {  # never masked, since programs look things up by them
    Verification: ("id", "root", "started_at", "completed_at", "pins", "source", "verdict_file"),
    RunEntry: ("tree", "log", "artifacts"),
    Attempt: ("conditions", "prompt", "reply"),
    Condition: ("id",),
    ConditionReport: ("id",),
    Finding: ("code",),
    ChangedTest: ("key",),
}


def masked(raw: Verification, mask: Mask) -> Verification:
    """The same verdict as `raw`, in words that may be shown."""
    clean = cache(lambda text: mask.text(text).encode(errors="replace").decode())
    still_open = {clean(finding.text) for _, finding in decide(raw).findings}
    keys = {test.key for _, finding in decide(replace(raw, approved=())).findings for test in finding.changed}
    # Two findings may read alike once they are masked, and approving one must not lift the other.
    approved = (each if each in keys else clean(each) for each in raw.approved)
    result: Verification = _masked(raw, clean)
    return replace(result, approved=tuple(each for each in approved if each not in still_open))


def masked_plan(raw: Plan, mask: Mask) -> Plan:
    plan: Plan = _masked(raw, mask.text)
    return plan


def _masked(value: Any, mask: Callable[[str], str], keywords: Collection[str] = ()) -> Any:
    """`keywords` are the fixed words that the field's type allows, such as "passed"."""
    if isinstance(value, str):
        return value if value in keywords else mask(value)
    if isinstance(value, tuple):
        return tuple(_masked(item, mask, keywords) for item in value)
    if isinstance(value, dict):
        return {_masked(name, mask, keywords): _masked(item, mask, keywords) for name, item in value.items()}
    if is_dataclass(value) and not isinstance(value, type):
        texts = [it for it in fields(value) if it.name not in _IDENTIFIERS.get(type(value), ())]
        return replace(value, **{it.name: _masked(getattr(value, it.name), mask, _literals(it.type)) for it in texts})
    return value


def _literals(annotation: object) -> set[str]:
    return {annotation} if isinstance(annotation, str) else set().union(*map(_literals, get_args(annotation)))
