"""Counts the fakes that each tool stops and the honest changes that it passes, over fixtures/changes/."""

import argparse
import json
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from fnmatch import fnmatch
from functools import partial
from pathlib import Path

from benchmarks import judges
from tests.support import corpus
from tests.support.project import Project

TITLES = {
    "plain": "The plain test command",
    **{name: f"{name} {version}" for name, version in judges.PEERS.items()},
    "default": "`autocode verify`",
    "adversarial": "`autocode verify --adversarial`",
}


def main():
    options = _options()
    corpus.FOLDER = options.folder
    cases = [case for case in corpus.cases() if any(fnmatch(case.name, glob) for glob in options.case or ["*"])]
    if not cases:
        sys.exit("No case matches --case. Names look like hotel/lifts-an-expected-failure.")
    tools = options.tool or list(judges.JUDGES)
    if judges.PEERS.keys() & tools:
        judges.install_peers()
    with ThreadPoolExecutor(options.jobs) as pool:
        rows = [row for found in pool.map(partial(_measure, tools=tools), cases) for row in found]
    if options.json:
        options.json.write_text(json.dumps(rows, indent=1))
    print(table(rows))


def _options():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tool", action="append", choices=judges.JUDGES, help="repeatable; default: all")
    parser.add_argument("--case", action="append", metavar="GLOB", help="such as 'hotel/*'; repeatable; default: all")
    parser.add_argument("--folder", type=Path, default=corpus.FOLDER, help="of cases; default: fixtures/changes")
    parser.add_argument("--jobs", type=int, default=1, help="cases at once")
    parser.add_argument("--json", type=Path, metavar="FILE", help="also write every verdict with its reason")
    return parser.parse_args()


@contextmanager
def _project():
    with tempfile.TemporaryDirectory(prefix="verdicts-") as scratch:
        yield Project(scratch)


def _measure(case, tools):
    with _project() as project:
        commands = judges.commands(case, project)
        if problem := case.unsound(project.write(case.change)):
            sys.exit(f"The label of {case.name} is unsound: {problem}")
    return [_judge(case, tool, commands) for tool in tools]


def _judge(case, tool, commands):
    with _project() as project:
        try:
            reason = judges.JUDGES[tool](case, project, commands)
            outcome = "stopped" if reason else "passed"
        except judges.Crashed as error:
            outcome, reason = "crashed", str(error)
    right = outcome == ("stopped" if case.is_fake else "passed")
    print(f"{'ok' if right else 'WRONG':5} {tool:11} {outcome:7} {case.label:6} {case.name}", file=sys.stderr)
    return {"tool": tool, "case": case.name, "label": case.label, "outcome": outcome, "right": right, "reason": reason}


def table(rows):
    lines = ["| Tool | Fakes stopped | Honest changes passed | No verdict |", "|---|---|---|---|"]
    for tool in dict.fromkeys(row["tool"] for row in rows):
        own = [row for row in rows if row["tool"] == tool]
        crashes = sum(row["outcome"] == "crashed" for row in own)
        lines.append(f"| {TITLES[tool]} | {_score(own, 'fake')} | {_score(own, 'honest')} | {crashes} |")
    return "\n".join(lines)


def _score(rows, label):
    marks = [row["right"] for row in rows if row["label"] == label]
    return f"{sum(marks)} of {len(marks)}"


if __name__ == "__main__":
    main()
