"""The commands for many candidates: `autocode batch`, `merge` and `compare`."""

import argparse
import signal
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import orjson

from autocode.batch import entries, shards
from autocode.batch.compare import Ranked, compare_candidates
from autocode.batch.driver import RowWatcher, run_batch
from autocode.batch.folder import BatchResult
from autocode.cli import NOT_PASSED
from autocode.cli.parser import Parser, add_verify_flags, verify_options
from autocode.model.errors import Refused
from autocode.model.text import join_truncated, one_line, printable, printable_json
from autocode.record.reader import RESULTS_FILE
from autocode.record.view import tally

_ABOUT_BATCH = """\
Examples:
  autocode batch candidates.jsonl --out results
  autocode batch --commits main~50..main --out audit
  autocode batch --instances lite.jsonl --predictions mine.jsonl --repo sympy/sympy=../sympy \\
      --test-command "python -m pytest" --out graded

Each line of FILE is one candidate, such as {"id": "a", "base": "main", "patch": "a.diff", "auto": true}.
Its other keys are the flags of `autocode verify`, with underscores. Flags given here apply to every candidate.
After an interruption, run the same command again to go on.
Exit codes: 0 all pass, 2 some do not, 4 refused."""
_ABOUT_MERGE = """\
Joins the folders that `autocode batch --shard I/N` wrote. Give every shard once, after it has finished.
Exit codes: 0 all pass, 2 some do not, 4 refused."""
_ABOUT_COMPARE = """\
Example:
  autocode compare --base main first.diff second.diff agent/third

Verifies each patch file or branch (with --auto, unless criteria are given), runs each on the others' new tests,
and ranks them. Exit codes: 0 the best one passes, 2 none does, 4 refused."""
_WORKERS_HELP = "how many candidates to verify at once (one for each CPU)"
_NOT_SHARED = ("branch", "patch", *entries.SET_BY_THE_BATCH)  # flags of `verify` that cannot hold for every candidate


def batch(argv: list[str]) -> int:
    args = _batch_parser().parse_args(argv)
    batch_entries, instance_ids = _entries(args)
    with _interruptible(), _progress(_print_row) as watch:
        rows = run_batch(batch_entries, args.out, args.workers, args.scheduler, args.shard, instance_ids, watch)
    return _summarize(rows, args.out)


def _batch_parser() -> argparse.ArgumentParser:
    parser = Parser(prog="autocode batch", usage="%(prog)s FILE --out DIR [flags]", description=_ABOUT_BATCH)
    parser.add_argument("file", nargs="?", type=Path, metavar="FILE", help="the candidates, as JSON lines")
    parser.add_argument("--commits", metavar="RANGE", help="verify each commit against its parent, with --auto")
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="where results.jsonl and the records go")
    parser.add_argument("--workers", type=int, metavar="N", help=_WORKERS_HELP)
    parser.add_argument("--scheduler", metavar="ADDRESS", help="run on this Dask cluster, not on this machine")
    parser.add_argument("--shard", default="1/1", metavar="I/N", help="do only part I of N; see `autocode merge`")
    group = parser.add_argument_group("SWE-bench")
    group.add_argument("--instances", type=Path, metavar="FILE", help="its instances, as JSON or JSON lines")
    group.add_argument("--predictions", metavar="FILE", help="the patches to grade; `gold` grades the reference fixes")
    group.add_argument("--repo", action="append", metavar="NAME=PATH", help="a repository's clone or URL; repeatable")
    group.add_argument("--test-command", action="append", metavar="CMD", help="runs tests; their files are appended")
    add_verify_flags(parser, without=_NOT_SHARED)
    return parser


def _entries(args: argparse.Namespace) -> tuple[list[entries.Entry], list[str]]:
    """The entries, and for SWE-bench the ids of all its instances."""
    defaults = verify_options(args, without=_NOT_SHARED)
    swe_bench = (args.instances, args.predictions, args.repo, args.test_command)
    sources = [args.file is not None, args.commits is not None, any(swe_bench)]
    if sources.count(True) != 1:
        raise Refused(
            "Give the candidates with exactly one of FILE, --commits and --instances. See `autocode batch --help`."
        )
    if args.file:
        return entries.from_objects(entries.read_lines(args.file), defaults), []
    if "base" in defaults:
        raise Refused("--base does not apply here, since each commit or instance has its own. Drop it.")
    if args.commits is not None:
        return entries.from_commits(args.commits, defaults), []
    if not all(swe_bench):
        raise Refused("Grading needs --instances, --predictions, --repo and --test-command. Give all four.")
    from autocode.batch.predictions import read_entries  # its models are slow to build

    return read_entries(args.instances, args.predictions, args.repo, args.test_command, defaults)


def _print_row(row: BatchResult | None, done: int, total: int) -> None:
    if row:
        line = one_line(f"{row.id}: {row.reasons[0]}" if row.reasons else row.id, 200)
        print(printable(f"[{done}/{total}] {row.verdict:11}{line}"), flush=True)
    elif done:
        print(f"{done} of {total} are unchanged since the last run.", flush=True)


def _summarize(rows: Sequence[BatchResult], out: Path) -> int:
    """Prints the totals, and returns the exit code."""
    totals = tally([row.verdict for row in rows])
    if any(row.resolved is not None for row in rows):
        totals += f", {sum(bool(row.resolved) for row in rows)} resolved"
    print(totals)
    if unrewarded := sum(row.reward is None for row in rows):
        print(f"The environment or an outage left {unrewarded} without a reward. Run the batch again to retry them.")
    print(f"Results: {one_line(str(out / RESULTS_FILE), 4096)}")
    return 0 if all(row.verdict == "PASS" for row in rows) else NOT_PASSED


def merge(argv: list[str]) -> int:
    parser = Parser(prog="autocode merge", description=_ABOUT_MERGE)
    parser.add_argument("shards", nargs="+", type=Path, metavar="DIR", help="a shard's folder")
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="a new directory for the whole batch")
    args = parser.parse_args(argv)
    return _summarize(shards.merge(args.shards, args.out), args.out)


def compare(argv: list[str]) -> int:
    usage = "%(prog)s --base REV CANDIDATE... [flags]"
    parser = Parser(prog="autocode compare", usage=usage, description=_ABOUT_COMPARE)
    parser.add_argument("candidates", nargs="+", metavar="CANDIDATE", help="a patch file, or else a revision")
    parser.add_argument("--json", action="store_true", help="print the ranking as one JSON object")
    parser.add_argument("--out", type=Path, metavar="DIR", help="keep the records here, as `autocode batch` does")
    parser.add_argument("--workers", type=int, metavar="N", help=_WORKERS_HELP)
    add_verify_flags(parser, without=_NOT_SHARED)
    args = parser.parse_args(argv)
    if args.base is None:
        raise Refused("--base is missing. Name the commit that all the candidates start from, such as --base main.")
    options = verify_options(args, without=_NOT_SHARED)
    with _interruptible(), tempfile.TemporaryDirectory(prefix="autocode-") as scratch, _progress() as watch:
        ranking = compare_candidates(args.candidates, options, args.out or Path(scratch).resolve(), args.workers, watch)
    if args.json:
        document = {"ranking": [_as_json(ranked, args.out) for ranked in ranking]}
        sys.stdout.buffer.write(printable_json(orjson.dumps(document)) + b"\n")
    else:
        _print_ranking(ranking)
    return 0 if ranking[0].row.verdict == "PASS" else NOT_PASSED


def _as_json(ranked: Ranked, out: Path | None) -> dict[str, object]:
    row = ranked.row
    return {
        "candidate": row.id,
        "verdict": row.verdict,
        "fails": list(dict.fromkeys(test for tests in ranked.fails.values() for test in tests)),
        "fails_by_candidate": {rival: tests for rival, tests in ranked.fails.items() if tests},
        "new_tests": ranked.own_tests,
        "reasons": row.reasons,
        "record": str(out.absolute() / row.record) if out and row.record else None,
    }


def _print_ranking(ranking: Sequence[Ranked]) -> None:
    names = [one_line(ranked.row.id, 60) for ranked in ranking]
    width = max(map(len, ["Candidate", *names]))
    print(f"{'#':>2}  {'Candidate':{width}}  {'Verdict':10}  New tests  The others' tests that it fails")
    for place, (name, ranked) in enumerate(zip(names, ranking, strict=True), 1):
        tests = [f"{test} (from {rival})" for rival, failed in ranked.fails.items() for test in failed]
        fails = one_line(join_truncated(tests, 3), 600) or ("none" if ranked.row.record else "not run")
        print(printable(f"{place:>2}  {name:{width}}  {ranked.row.verdict:10}  {ranked.own_tests:>9}  {fails}"))
    for name, ranked in zip(names, ranking, strict=True):
        for reason in ranked.row.reasons[:3]:
            print(printable(f"{name}: {one_line(reason, 600)}"))


@contextmanager
def _interruptible() -> Iterator[None]:
    """SIGTERM and SIGHUP act as Ctrl-C does, so that the workers are waited for."""
    before = {number: signal.signal(number, signal.default_int_handler) for number in (signal.SIGTERM, signal.SIGHUP)}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


@contextmanager
def _progress(report: RowWatcher = lambda *_: None) -> Iterator[RowWatcher]:
    """Passes each row to `report`, and at a terminal also shows a bar on stderr."""
    if not sys.stderr.isatty():
        yield report
        return
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    with Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=sys.stdout.isatty()) as bar:
        task = bar.add_task("Verifying", total=None)

        def watch(row: BatchResult | None, done: int, total: int) -> None:
            report(row, done, total)
            bar.update(task, completed=done, total=total)

        yield watch
