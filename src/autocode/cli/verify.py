"""`autocode verify`."""

import argparse
import sys
from functools import partial
from pathlib import Path

from autocode import api
from autocode.cli import NOT_PASSED, terminal
from autocode.cli.parser import Parser, add_verify_flags, request_from
from autocode.model.errors import Refused
from autocode.pipeline import resolve
from autocode.pipeline.request import Request
from autocode.pipeline.staleness import recheck
from autocode.pipeline.verify import verify
from autocode.process import signals
from autocode.record import outputs, reader, result, view
from autocode.record.reader import Record
from autocode.record.render import render

_ABOUT = """\
Examples:
  autocode verify --auto --engine none
  autocode verify --base main --criteria-file criteria.json

Verifies the working tree, or a --branch or a --patch. If you name no conditions,
it uses those of the task that `autocode task start` opened.
Exit codes: 0 PASS, 2 FAIL or UNVERIFIED, 4 refused."""


def main(argv: list[str]) -> int:
    args = _parser().parse_args(argv)
    request = request_from(args)
    if args.junit:
        outputs.refuse_unfit_junit(args.junit)
    record = None if args.record else _verify(request, quiet=args.json)
    outcome = result.current(record) if record else _recheck(args.record, request)
    report = _report(outcome, record)
    if args.json:
        sys.stdout.buffer.write(outcome.dumps())
    else:
        terminal.show(render("text", report))
    if args.junit:
        outputs.write_junit(args.junit, render("junit", report))
    return 0 if outcome.gate.passed else NOT_PASSED


def _parser() -> argparse.ArgumentParser:
    parser = Parser(
        prog="autocode verify", usage="%(prog)s (--auto | --base REV --criteria-file FILE) [flags]", description=_ABOUT
    )
    parser.add_argument("--json", action="store_true", help="print the result as one JSON object")
    add_verify_flags(parser)
    group = parser.add_argument_group("records and CI")
    group.add_argument("--record", type=Path, metavar="PATH", help="check that a saved record still holds")
    group.add_argument("--junit", type=Path, metavar="FILE", help="write a JUnit report of the conditions")
    return parser


def _verify(request: Request, quiet: bool) -> Record:
    job, task_pins = api.resolve_job(request)
    with terminal.watcher(job, live=sys.stderr.isatty(), quiet=quiet) as watch:
        return signals.run(partial(verify, job, task_pins=task_pins, watch=watch))


def _recheck(record: Path, request: Request) -> result.Result:
    if request != Request(workspace=request.workspace, ignore_git_env=request.ignore_git_env):
        raise Refused("--record rechecks a record as it was made. Drop the flags that describe a new verification.")
    resolve.refuse_git_redirects(request)
    return recheck(record, request.workspace)


def _report(outcome: result.Result, record: Record | None) -> view.Report:
    if outcome.availability == "stale":
        return view.of_stale(outcome)
    return view.build(record or reader.load_unchecked(outcome.record))  # the recheck has just checked it
