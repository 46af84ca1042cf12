"""A pull-request comment, and evidence.md, which is the comment followed by the evidence and the runs.

GitHub takes 65,536 characters. Each section has a budget in bytes, and together they stay under 60,000.
"""

import re
import tempfile
from collections.abc import Callable, Sequence
from itertools import chain
from pathlib import Path
from typing import TypeVar

from autocode.model.text import one_line, printable
from autocode.model.verification import RunEntry
from autocode.record.view import TREES, Expectation, Reason, Report, Row, outcome

T = TypeVar("T")

_SPECIAL = re.compile(r"[\\`*\[\]<>|#~$!&]|(?<!\w)_|_(?!\w)|^[-+=]|(?:(?<=^\d)|(?<=^\d\d))[.)]")
_CODE = re.compile(r"(?<!`)`([^`|<\\]+)`(?!`)")  # kept as code only when nothing in it could end a cell or open a tag
_MENTION = re.compile(r"@|#(?=\d)")
_MOST_DETAILS, _MOST_ADVICE, _MOST_DIFF_BYTES, _MOST_BYTES_OF_ALL_DIFFS = 10, 3, 3000, 9000


def text(value: str, most: int = 400) -> str:
    """Users' words with no markup and no mention in them, in at most twice `most` bytes."""
    inert = _inert(one_line(value, most))
    # Escaping makes a character nine times as long at worst.
    return inert if len(inert.encode()) <= 2 * most else _inert(one_line(value, most // 5))


def _inert(line: str) -> str:
    return "".join(f"`{piece}`" if number % 2 else _escaped(piece) for number, piece in enumerate(_CODE.split(line)))


def _escaped(piece: str) -> str:
    return _MENTION.sub(r"\g<0>&#8203;", _SPECIAL.sub(r"\\\g<0>", piece))


def _code(value: str) -> str:
    return text(f"`{value}`" if _CODE.fullmatch(f"`{value}`") else value)


def render(report: Report) -> str:
    return printable("\n".join(_Writer(report).comment()))


def evidence(report: Report) -> str:
    writer = _Writer(report)
    return printable("\n".join([*writer.comment(), *writer.appendix()]))


class _Writer:
    def __init__(self, report: Report) -> None:
        self._report = report
        self._diff_budget = _MOST_BYTES_OF_ALL_DIFFS
        places = {str(report.folder), str(Path.home()), tempfile.gettempdir(), "/tmp"} - {"/"}
        self._root = re.compile(rf"(?<![\w./]){re.escape(report.root or '/nowhere')}(/|(?![\w.-]))")
        self._elsewhere = re.compile(rf"(?<![\w.])({'|'.join(map(re.escape, places))})/([^\s/'\"`]+/)*")

    def comment(self) -> list[str]:
        report = self._report
        missed = [f"{path}: {lines}" for path, lines in report.missed.items()]
        return [
            *(f"## Verdict: {report.verdict}", "", f"**{self._say(report.headline)}**", ""),
            *([f"> {self._say(report.stale)}", ""] if report.stale else []),
            *(f"Goal: {self._say(report.goal)}", ""),
            *_section("### Why", report.reasons, self._reason, 12_000),
            *_section("### Failed before, passes now", report.flips, _listed, 2500),
            *_section("### Changed expectations", report.expectations, self._expectation, 18_000, most=None),
            *_section("### Changed lines that no test ran", missed, _listed, 2000),
            *_section(_CONDITIONS, sorted(report.conditions, key=lambda row: row.result == "PASS"), self._row, 5000),
            *chain(*(_section(f"### {name}", tests, _listed, 1200) for name, tests in report.listed_tests.items())),
            *_section("### Not established", report.limitations, self._item, 2500),
            *_section("### Notes", report.notes, self._item, 2500),
        ]

    def appendix(self) -> list[str]:
        report = self._report
        shown = [f"{row.id}: {line}" for row in (report.proof, *report.conditions) for line in row.evidence]
        facts = "; ".join(f"{name}: {value}" for name, value in report.facts.items())
        return [
            *("<details><summary>Evidence and runs</summary>", "", text(facts), ""),
            *_section("### Evidence", shown, self._item, 3000),
            *_section(_RUNS, report.runs, self._run, 3000),
            *("</details>", ""),
        ]

    def _say(self, value: str, most: int = 400) -> str:
        """Paths on this machine mean nothing to a pull request's readers, and may name the user."""
        relative = self._root.sub(lambda match: "" if match[1] else ".", value[: 4 * most])
        return text(self._elsewhere.sub("…/", relative), most)

    def _item(self, value: str) -> str:
        return f"- {self._say(value, 600)}"

    def _reason(self, reason: Reason) -> str:
        place = f" ({_code(reason.place)})" if reason.path and reason.path not in " ".join(reason.lines) else ""
        lines = [f"- {self._say(reason.summary, 1000)}{place}"]
        lines += [f"  - {self._say(line, 250)}" for line in reason.details[:_MOST_DETAILS]]
        if len(reason.details) > _MOST_DETAILS:
            lines.append(f"  - and {len(reason.details) - _MOST_DETAILS:,} more")
        lines += [f"\n  {self._say(line, 600)}" for line in reason.advice[:_MOST_ADVICE]]
        return "\n".join(lines)

    def _expectation(self, each: Expectation) -> str:
        """Once the diffs have used their budget, the remaining tests are still named."""
        name = f"{_code(each.test)} ({each.status})"
        if self._diff_budget < 0 or not each.diff:
            return f"- {name}"
        is_news = each.allowed and each.message  # otherwise a reason has said it
        failure = f". The old form now fails with: {self._say(each.message, 200)}" if is_news else ""
        block = f"\n{name}{failure}\n\n{_fenced(each.diff)}"
        self._diff_budget -= len(block.encode())
        return block

    def _row(self, row: Row) -> str:
        before = f"{row.before} (guard)" if row.guard else row.before
        return f"| {row.result} | {self._say(f'{row.id}: {row.criterion}')} | {text(before)} | {text(row.now)} |"

    def _run(self, run: RunEntry) -> str:
        return f"| {TREES.get(run.side, run.side)} | {self._say(run.command, 200)} | {outcome(run)} | {text(run.log)} |"


_CONDITIONS = "### Conditions\n\n| Result | Condition | Before | Now |\n| --- | --- | --- | --- |"
_RUNS = "### Runs\n\n| Tree | Command | Outcome | Log |\n| --- | --- | --- | --- |"


def _listed(name: str) -> str:
    return f"- {_code(name)}"


def _fenced(diff: str) -> str:
    whole = printable(diff[: 2 * _MOST_DIFF_BYTES]).rstrip("\n")
    shown = whole.encode()[:_MOST_DIFF_BYTES].decode(errors="ignore")
    fence = "`" * max(3, 1 + max(map(len, re.findall("`+", shown)), default=0))
    return f"{fence}diff\n{shown}{'…' if shown != whole else ''}\n{fence}"


def _section(head: str, items: Sequence[T], write: Callable[[T], str], budget: int, most: int | None = 50) -> list[str]:
    blocks = []
    for item in items[:most]:
        block = printable(write(item))
        budget -= len(block.encode()) + 1
        if budget < 0:
            break
        blocks.append(block)
    rest = ["", f"And {len(items) - len(blocks):,} more, in `evidence.json`."] if len(blocks) < len(items) else []
    return [head if head.endswith("|") else f"{head}\n", *blocks, *rest, ""] if items else []
