"""`autocode import`."""

import sys
from pathlib import Path

import orjson

from autocode.cli.parser import Parser
from autocode.inputs.spec import load_spec
from autocode.model.conditions import Condition
from autocode.model.errors import Refused
from autocode.model.text import one_line, printable

_ABOUT = """\
Example:
  autocode import specs/001-rounding/spec.md --select 'FR-*' > spec.json

Prints the criteria of a spec-kit, Kiro, OpenSpec, Gherkin, Backlog.md or Ralph file, or of an
issue, as a JSON spec. Edit it, such as by giving a verifyHint a `command`, and pass it to --spec."""


def main(argv: list[str]) -> int:
    parser = Parser(prog="autocode import", description=_ABOUT)
    parser.add_argument("file", type=Path, metavar="FILE", help="a spec, or a feature's or a change's folder")
    parser.add_argument("--select", action="append", default=[], metavar="ID", help="only these; * allowed; repeatable")
    args = parser.parse_args(argv)
    plan = load_spec(args.file, "import", args.select)
    if not plan.conditions:
        raise Refused(f"{args.file} has no criteria to import. List them under an `## Acceptance criteria` heading.")
    rows = list(map(_row, plan.conditions))
    spec = {"title": one_line(plan.goal, 100), "goal": plan.goal, "completionConditions": rows}
    sys.stdout.buffer.write(orjson.dumps(spec, option=orjson.OPT_INDENT_2 | orjson.OPT_APPEND_NEWLINE))
    kind = [f"Verify this spec with --proof-kind {plan.proof_kind}."] if plan.proof_kind != "feature" else []
    for note in (*plan.notes, *kind):
        print(printable(note), file=sys.stderr)
    return 0


def _row(condition: Condition) -> dict[str, object]:
    row: dict[str, object] = {"id": condition.id, "description": condition.criterion, "verifyHint": condition.method}
    if probe := condition.probe:
        timeout = probe.timeout_seconds * 1000
        row["interactive"] = {"tool": probe.tool, "script": probe.script, "expect": probe.expect, "timeoutMs": timeout}
    return row
