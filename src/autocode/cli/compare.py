"""`autocode compare`."""

import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

import orjson

from autocode.batch.compare import Ranked, compare
from autocode.cli.batch import NOT_SHARED, interruptible, progress, shared_options
from autocode.cli.flags import add_verify_flags
from autocode.cli.main import NOT_PASSED
from autocode.cli.parser import Parser
from autocode.model.errors import Refused
from autocode.model.text import join_truncated, one_line, printable, printable_json

_ABOUT = """\
Example:
  autocode compare --base main first.diff second.diff agent/third

Verifies each patch file or branch (with --auto, unless criteria are given), runs each on the others' new tests,
and ranks them. Exit codes: 0 the best one passes, 2 none does, 4 refused."""


def main(argv: list[str]) -> int:
    parser = Parser(prog="autocode compare", usage="%(prog)s --base REV CANDIDATE... [flags]", description=_ABOUT)
    parser.add_argument("candidates", nargs="+", metavar="CANDIDATE", help="a patch file, or else a revision")
    parser.add_argument("--json", action="store_true", help="print the ranking as one JSON object")
    parser.add_argument("--out", type=Path, metavar="DIR", help="keep the records, as a batch's folder")
    parser.add_argument("--workers", type=int, metavar="N", help="candidates at once (one for each CPU)")
    add_verify_flags(parser, without=NOT_SHARED)
    args = parser.parse_args(argv)
    if args.base is None:
        raise Refused("--base is missing. Name the commit that all the candidates start from, such as --base main.")
    with interruptible(), tempfile.TemporaryDirectory(prefix="autocode-") as scratch, progress(lines=False) as watch:
        out = args.out or Path(scratch).resolve()
        ranking = compare(args.candidates, shared_options(args), out, args.workers, watch)
    if args.json:
        rows = [_as_json(each, args.out) for each in ranking]
        sys.stdout.buffer.write(printable_json(orjson.dumps({"ranking": rows})) + b"\n")
    else:
        _show(ranking)
    return 0 if ranking[0].row.verdict == "PASS" else NOT_PASSED


def _as_json(each: Ranked, out: Path | None) -> dict[str, object]:
    return {
        "candidate": each.row.id,
        "verdict": each.row.verdict,
        "fails": list(dict.fromkeys(test for tests in each.fails.values() for test in tests)),
        "fails_by_candidate": {name: tests for name, tests in each.fails.items() if tests},
        "new_tests": each.own_tests,
        "reasons": each.row.reasons,
        "record": str(out.absolute() / each.row.record) if out and each.row.record else None,
    }


def _show(ranking: Sequence[Ranked]) -> None:
    names = [one_line(each.row.id, 60) for each in ranking]
    width = max(map(len, ["Candidate", *names]))
    print(f"{'#':>2}  {'Candidate':{width}}  {'Verdict':10}  New tests  The others' tests that it fails")
    for number, (name, each) in enumerate(zip(names, ranking, strict=True), 1):
        fails = [f"{test} (from {rival})" for rival, tests in each.fails.items() for test in tests]
        failed = one_line(join_truncated(fails, 3), 600) or ("none" if each.row.record else "not run")
        print(printable(f"{number:>2}  {name:{width}}  {each.row.verdict:10}  {each.own_tests:>9}  {failed}"))
    for name, each in zip(names, ranking, strict=True):
        for reason in each.row.reasons[:3]:
            print(printable(f"{name}: {one_line(reason, 600)}"))
