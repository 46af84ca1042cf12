"""The result for a person: each condition, the proof, then the verdict with its reasons and the record."""

from collections.abc import Iterator

from autocode.cli.progress import STYLES
from autocode.model.text import count, join_truncated, one_line
from autocode.model.verification import Verification
from autocode.record.evidence import total_usage
from autocode.record.result import Result
from autocode.verdict import decide

_INDENT = " " * 12
Line = tuple[str, str]  # a verdict word or "", and what follows it


def show(result: Result, verification: Verification | None) -> None:
    from rich.console import Console
    from rich.text import Text

    console = Console(soft_wrap=True, highlight=False)
    for word, text in (*(_details(verification) if verification else ()), *_ending(result)):
        console.print(Text.assemble((word, STYLES.get(word, "")), text))


def _headed(word: str, text: str) -> Line:
    return word, _INDENT[len(word) :] + one_line(text, 200)


def _under(text: str) -> Line:
    return "", _INDENT + one_line(text, 400)


def _details(verification: Verification) -> Iterator[Line]:
    decision = decide(verification)
    conditions = verification.plan.conditions
    for condition, report, row in zip(conditions, verification.conditions, decision.rows, strict=True):
        yield _headed(row.result, f"{row.id}: {condition.criterion}")
        if condition.command:
            yield _under(f"$ {condition.command}")
            base = f"base: {report.on_base} -> " if report.on_base else ""
            yield _under(f"{base}candidate: {report.on_candidate or 'not run'}{' (a guard)' * report.guard}")
    yield _headed(decision.proof.result, f"The proof ({verification.plan.proof_kind})")
    yield from map(_under, decision.proof.assessment.evidence)
    proof = verification.proof
    for label, names in (("Waived", proof.waived), ("Flaky", proof.flaky), ("Already broken", proof.already_broken)):
        if names:
            yield _under(f"{label}: {join_truncated(names, 3)}")
    yield "", ""
    if verification.calls:
        yield "", _cost(verification)
    for note in dict.fromkeys((*verification.notes, *verification.unverified)):
        yield "", f"Note: {one_line(note, 400)}"


def _cost(verification: Verification) -> str:
    usage = total_usage(verification.calls)
    tokens = usage.input_tokens + usage.cached_tokens + usage.output_tokens
    cost = "cost not reported" if usage.cost_usd is None else f"${usage.cost_usd:.4f}"
    return f"Reviewer: {verification.engine}, {count(len(verification.calls), 'call')}, {tokens:,} tokens, {cost}"


def _ending(result: Result) -> Iterator[Line]:
    met = sum(row.met for row in result.per_condition)
    yield result.verdict, f": {met} of {count(len(result.per_condition), 'condition')} met"
    for reason in result.reasons:
        yield "", f"  - {one_line(reason, 3000)}"
    yield "", f"Record: {one_line(str(result.record), 4096)}"
