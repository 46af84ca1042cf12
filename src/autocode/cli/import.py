"""`autocode import`."""

import sys
from pathlib import Path

import orjson

from autocode.cli.parser import Parser
from autocode.inputs.spec import load_spec, native
from autocode.model.errors import Refused
from autocode.model.text import printable

_ABOUT = """\
Example:
  autocode import specs/001-rounding/spec.md --select 'FR-*' > spec.json

Prints the criteria of a spec-kit, Kiro, OpenSpec, Gherkin, Backlog.md or Ralph file, or of an
issue, as a JSON spec. You can edit that spec and pass it to `autocode verify --spec`.
To check a criterion with a command, put the command in backticks as its verifyHint."""


def main(argv: list[str]) -> int:
    parser = Parser(prog="autocode import", description=_ABOUT)
    parser.add_argument("file", type=Path, metavar="FILE", help="the file, or the folder of a feature or a change")
    parser.add_argument(
        "--select", action="append", default=[], metavar="ID", help="only this id; * is a wildcard; repeatable"
    )
    args = parser.parse_args(argv)
    plan = load_spec(args.file, "import", args.select)
    if not plan.conditions:
        raise Refused(f"{args.file} has no criteria to import. List them under an `## Acceptance criteria` heading.")
    spec = native.as_document(plan)
    sys.stdout.buffer.write(orjson.dumps(spec, option=orjson.OPT_INDENT_2 | orjson.OPT_APPEND_NEWLINE))
    for note in plan.notes:
        print(printable(note), file=sys.stderr)
    if plan.proof_kind != "feature":  # our JSON form has no key for it
        print(f"Verify this spec with --proof-kind {plan.proof_kind}.", file=sys.stderr)
    return 0
