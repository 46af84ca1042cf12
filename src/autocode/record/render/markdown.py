"""A pull-request comment, and evidence.md, which is the comment followed by the evidence and the runs.

GitHub takes 65,536 characters. Each section has a budget in bytes, and together they stay under 60,000.
"""

import re
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TypeVar

from autocode.model.assessment import Finding
from autocode.model.text import one_line, printable
from autocode.model.verification import RunEntry
from autocode.record.view import TREES, WEAKENED, Expectation, Report, advice, in_full, outcome, place
from autocode.verdict import DecidedReport

T = TypeVar("T")

# Characters that mean something in Markdown, some of them only at the edge of a word or the start of a line.
_SPECIAL = re.compile(r"[\\`*\[\]<>|#~$!&]|(?<!\w)_|_(?!\w)|^[-+=]|(?:(?<=^\d)|(?<=^\d\d))[.)]")
_CODE = re.compile(r"(?<!`)`([^`|<\\]+)`(?!`)")  # kept as code only when nothing in it could end a cell or open a tag
_MENTION = re.compile(r"@|#(?=\d)")
_MOST_DIFF_BYTES = 3000
_MOST_BYTES_OF_ALL_DIFFS = 9000

_CONDITIONS = "### Conditions\n\n| Result | Condition | Before | Now |\n| --- | --- | --- | --- |"
_RUNS = "### Runs\n\n| Tree | Command | Outcome | Log |\n| --- | --- | --- | --- |"


def text(value: str, most: int = 400) -> str:
    """Users' words with no markup and no mention in them, in at most twice `most` bytes."""
    inert = _inert(one_line(value, most))
    # Escaping makes a character nine times as long at worst.
    return inert if len(inert.encode()) <= 2 * most else _inert(one_line(value, most // 5))


def _inert(line: str) -> str:
    """Splitting puts the code spans at the odd positions."""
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
        local_folders = {str(report.folder), str(Path.home()), tempfile.gettempdir(), "/tmp"} - {"/"}
        any_local_folder = "|".join(map(re.escape, local_folders))
        self._root = re.compile(rf"(?<![\w./]){re.escape(report.root or '/nowhere')}(/|(?![\w.-]))")
        self._elsewhere = re.compile(rf"(?<![\w.])({any_local_folder})/([^\s/'\"`]+/)*")

    def comment(self) -> list[str]:
        report = self._report
        lines = [f"## Verdict: {report.verdict}", "", f"**{self._say(report.headline, 1000)}**", ""]
        if report.stale:
            lines += [f"> {self._say(report.stale)}", ""]
        lines += [f"Goal: {self._say(report.goal)}", ""]
        if report.reviewer:
            lines += [f"Reviewer: {text(report.reviewer)}", ""]
        lines += _section("### Why", report.reasons, self._reason, 11_000)
        lines += _section("### Failed before, passes now", report.flips, _listed, 2500)
        lines += _section("### Changed expectations", report.expectations, self._expectation, 17_000, most=None)
        lines += _section(f"### {WEAKENED}", report.weakened, self._item, 2000)
        lines += _section("### Changed lines that no test ran", report.missed, _listed, 2000)
        lines += _section(_CONDITIONS, sorted(report.rows, key=lambda row: row.met), self._row, 5000)
        for title, tests in report.listed_tests.items():
            lines += _section(f"### {title}", tests, _listed, 1200)
        lines += _section("### Not established", report.limitations, self._item, 2500)
        lines += _section("### Notes", report.notes, self._item, 2500)
        return lines

    def appendix(self) -> list[str]:
        report = self._report
        shown = [f"Proof: {line}" for line in report.proof.assessment.evidence]
        shown += [f"{row.id}: {line}" for row in report.rows for line in row.assessment.evidence]
        facts = "; ".join(f"{name}: {value}" for name, value in report.facts.items())
        lines = ["<details><summary>Evidence and runs</summary>", "", text(facts), ""]
        lines += _section("### Evidence", shown, self._item, 3000)
        lines += _section(_RUNS, report.runs, self._run, 3000)
        return [*lines, "</details>", ""]

    def _say(self, value: str, most: int = 400) -> str:
        """Paths on this machine mean nothing to a pull request's readers, and may name the user."""
        relative = self._root.sub(lambda match: "" if match[1] else ".", value[: 4 * most])
        return text(self._elsewhere.sub("…/", relative), most)

    def _item(self, value: str) -> str:
        return f"- {self._say(value, 600)}"

    def _reason(self, finding: Finding) -> str:
        is_place_news = finding.path and finding.path not in in_full(finding)
        where = f" ({_code(place(finding))})" if is_place_news else ""
        lines = [f"- {self._say(finding.text, 1000)}{where}"]
        lines += [f"  - {self._say(detail, 500)}" for detail in finding.details]
        lines += [f"\n  {self._say(sentence, 600)}" for sentence in advice(finding)]
        if finding.test_source:
            lines.append(f"\n{_fenced(finding.test_source, 'text')}\n")
        return "\n".join(lines)

    def _expectation(self, expectation: Expectation) -> str:
        """Once the diffs have used their budget, the remaining tests are still named."""
        test = expectation.test
        name = f"{_code(test.id)} {expectation.remark}"
        if self._diff_budget < 0 or not expectation.diff:
            return f"- {name}"
        is_news = expectation.allowed and test.message  # otherwise a reason has said it
        failure = f". The old form now fails with: {self._say(test.message, 200)}" if is_news else ""
        block = f"\n{name}{failure}\n\n{_fenced(expectation.diff, 'diff')}"
        self._diff_budget -= len(block.encode())
        return block

    def _row(self, row: DecidedReport) -> str:
        before = f"{row.on_base} (guard)" if row.guard else row.on_base
        return f"| {row.result} | {self._say(self._report.title(row))} | {text(before)} | {text(row.on_candidate)} |"

    def _run(self, run: RunEntry) -> str:
        return f"| {TREES.get(run.side, run.side)} | {self._say(run.command, 200)} | {outcome(run)} | {text(run.log)} |"


def _listed(name: str) -> str:
    return f"- {_code(name)}"


def _fenced(code: str, language: str) -> str:
    whole = printable(code[: 2 * _MOST_DIFF_BYTES]).rstrip("\n")
    shown = whole.encode()[:_MOST_DIFF_BYTES].decode(errors="ignore")
    longest_backticks = max(map(len, re.findall("`+", shown)), default=0)
    fence = "`" * max(3, longest_backticks + 1)
    return f"{fence}{language}\n{shown}{'…' if shown != whole else ''}\n{fence}"


def _section(head: str, items: Sequence[T], write: Callable[[T], str], budget: int, most: int | None = 50) -> list[str]:
    """As many items as fit in `budget` bytes, under `head`, which is a heading or a heading and a table's header."""
    if not items:
        return []
    blocks = []
    for item in items[:most]:
        block = printable(write(item))
        budget -= len(block.encode()) + 1
        if budget < 0:
            break
        blocks.append(block)
    rest = ["", f"And {len(items) - len(blocks):,} more, in `evidence.json`."] if len(blocks) < len(items) else []
    is_table = head.endswith("|")
    return [head if is_table else f"{head}\n", *blocks, *rest, ""]
