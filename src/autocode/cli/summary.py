"""The result for a person: each condition, the proof, then the verdict with its reasons and the record."""

from collections.abc import Iterator

from autocode.cli.progress import STYLES
from autocode.model.dossier import Dossier
from autocode.model.text import count, one_line, some
from autocode.record.evidence import total_usage
from autocode.record.result import Result
from autocode.verdict import decide

_INDENT = " " * 12
Line = tuple[str, str]  # a verdict word or "", and what follows it


def show(result: Result, dossier: Dossier | None) -> None:
    from rich.console import Console
    from rich.text import Text

    console = Console(soft_wrap=True, highlight=False)
    for word, text in (*(_details(dossier) if dossier else ()), *_ending(result)):
        console.print(Text.assemble((word, STYLES.get(word, "")), text))


def _headed(word: str, text: str) -> Line:
    return word, _INDENT[len(word) :] + one_line(text, 200)


def _under(text: str) -> Line:
    return "", _INDENT + one_line(text, 400)


def _details(dossier: Dossier) -> Iterator[Line]:
    decision = decide(dossier)
    for condition, report, row in zip(dossier.plan.conditions, dossier.conditions, decision.rows, strict=True):
        yield _headed(row.result, f"{row.id}: {condition.criterion}")
        if condition.command:
            yield _under(f"$ {condition.command}")
            base = f"base: {report.on_base} -> " if report.on_base else ""
            yield _under(
                f"{base}candidate: {report.on_candidate or 'not run'}{' (a guard: nothing new)' * report.guard}"
            )
    yield _headed(decision.proof.result, f"The proof ({dossier.plan.proof_kind})")
    yield from map(_under, decision.proof.assessment.evidence)
    proof = dossier.proof
    for label, names in (("Waived", proof.waived), ("Flaky", proof.flaky), ("Already broken", proof.already_broken)):
        if names:
            yield _under(f"{label}: {some(names, 3)}")
    yield "", ""
    if dossier.calls:
        yield "", _cost(dossier)
    for note in dict.fromkeys((*dossier.notes, *dossier.unverified)):
        yield "", f"Note: {one_line(note, 400)}"


def _cost(dossier: Dossier) -> str:
    usage = total_usage(dossier.calls)
    tokens = usage.input_tokens + usage.cached_tokens + usage.output_tokens
    cost = "cost not reported" if usage.cost_usd is None else f"${usage.cost_usd:.4f}"
    return f"Reviewer: {dossier.engine}, {count(len(dossier.calls), 'call')}, {tokens:,} tokens, {cost}"


def _ending(result: Result) -> Iterator[Line]:
    met = sum(row.met for row in result.per_condition)
    yield result.verdict, f": {met} of {count(len(result.per_condition), 'condition')} met"
    for reason in result.reasons:
        yield "", f"  - {one_line(reason, 3000)}"
    yield "", f"Record: {one_line(str(result.record), 4096)}"
