"""evidence.md, shaped for a pull-request comment: the verdict, the conditions, the failures, then the detail."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence

from autocode.model.text import count, one_line
from autocode.model.verification import RunEntry, Verification
from autocode.verdict import Decision

_SPECIAL = re.compile(r"[\\`*\[\]<>|#~$!&]|(?<!\w)_|_(?!\w)|^[-+=]|(?<=^\d)\.")
_CODE = re.compile(r"(?<!`)`([^`|<\\]+)`(?!`)")  # kept as code only when nothing in it could end a cell or open a tag
_MOST_LISTED = 30


def text(value: str) -> str:
    """Users' words and test output can hold no markup, and mention nobody."""
    pieces = _CODE.split(one_line(value, 2000))
    return "".join(f"`{piece}`" if number % 2 else _escaped(piece) for number, piece in enumerate(pieces))


def _escaped(piece: str) -> str:
    return _SPECIAL.sub(lambda match: "\\" + match[0], piece).replace("@", "@&#8203;")


def render(verification: Verification, decision: Decision) -> str:
    rows, met = decision.rows, sum(row.met for row in decision.rows)
    proof = f"Proof ({verification.plan.proof_kind}): {decision.proof.result}."
    conditions = [
        (row.result, f"{row.id}: {condition.criterion}", ran.on_base + " (guard)" * ran.guard, ran.on_candidate)
        for condition, ran, row in zip(verification.plan.conditions, verification.conditions, rows, strict=True)
    ]
    sections = [
        [f"## Verdict: {decision.verdict}", "", f"{text(verification.plan.goal)}", ""],
        [f"{met} of {count(len(rows), 'condition')} met. {proof}", ""],
        _table(("Result", "Condition", "Base", "Candidate"), conditions),
        _list("What stands in the way", decision.reasons),
        _list("Failed before, passes now", verification.proof.fail_to_pass),
        _list("Waived by changed_tests", verification.proof.waived, most=None),
        _list("Approved by a person", verification.approved, most=None),
        _list("Flaky: failed, then passed three repeats", verification.proof.flaky),
        _list("Already broken on the base", verification.proof.already_broken),
        _list("Not established", verification.unverified),
        _detail(verification, decision),
    ]
    return "\n".join(line for section in sections for line in section)


def _detail(verification: Verification, decision: Decision) -> list[str]:
    evidence = [
        f"{row.id or 'Proof'}: {line}" for row in (*decision.rows, decision.proof) for line in row.assessment.evidence
    ]
    facts = (
        f"Base {verification.pins.base[:12]}, tree {verification.source.tree[:12]},"
        f" isolation: {verification.isolation}, reviewer: {verification.engine}, {verification.seconds:.1f} s."
    )
    return [
        *("<details><summary>Evidence and runs</summary>", "", text(facts), ""),
        *_list("Evidence", evidence, most=None),
        *_list("Notes", verification.notes),
        *_table(("Tree", "Command", "Outcome", "Log"), map(_run, verification.runs)),
        *("</details>", ""),
    ]


def _run(run: RunEntry) -> Sequence[str]:
    ending = "timed out" if run.timed_out else f"exit {run.exit_code}"
    took = "cached" if run.cached else f"{run.seconds:.1f} s"
    counts = [f"{number} {outcome}" for outcome, number in sorted(Counter(run.tests.values()).items())]
    return run.side, run.command, ", ".join([ending, *counts, took]), run.log


def _table(head: Sequence[str], rows: Iterable[Sequence[str]]) -> list[str]:
    lines = [f"| {' | '.join(map(text, row))} |" for row in rows]
    return [f"| {' | '.join(head)} |", "|" + " --- |" * len(head), *lines, ""] if lines else []


def _list(title: str, items: Sequence[str], most: int | None = _MOST_LISTED) -> list[str]:
    rest = [f"- and {len(items) - most} more, in evidence.json"] if most and len(items) > most else []
    return [f"### {title}", "", *(f"- {text(item)}" for item in items[:most]), *rest, ""] if items else []
