"""`autocode batch`."""

import argparse
import signal
import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import fields
from pathlib import Path
from typing import Any

from autocode.batch import entries
from autocode.batch.driver import Watcher, run_batch
from autocode.batch.results import RESULTS, BatchResult
from autocode.cli.flags import add_verify_flags
from autocode.cli.main import NOT_PASSED
from autocode.cli.parser import Parser
from autocode.model.errors import Refused
from autocode.model.settings import Settings
from autocode.model.text import count, one_line, printable
from autocode.pipeline.request import Request

_ABOUT = """\
Examples:
  autocode batch candidates.jsonl --out results
  autocode batch --commits main~50..main --out audit
  autocode batch --instances lite.jsonl --predictions mine.jsonl --repo sympy/sympy=../sympy \\
      --test-command "python -m pytest" --out graded

Each line of FILE is an object with an "id" and the keywords of autocode.verify. The flags of `autocode verify`
are defaults for every candidate. Run the same command again to go on after an interruption.
Exit codes: 0 all pass, 2 some do not, 4 refused."""
NOT_SHARED = ("branch", "patch", *entries.OWN_KEYS)
_SHARED = {each.name for kind in (Request, Settings) for each in fields(kind) if each.metadata} - set(NOT_SHARED)


def main(argv: list[str]) -> int:
    args = _parser().parse_args(argv)
    found, instances = _entries(args, shared_options(args))
    with interruptible(), progress() as watch:
        rows = run_batch(found, args.out, args.workers, args.scheduler, args.shard, instances, watch)
    return summarize(rows, args.out)


def shared_options(args: argparse.Namespace) -> dict[str, Any]:
    return {name: value for name, value in vars(args).items() if name in _SHARED and value is not None}


def summarize(rows: Sequence[BatchResult], out: Path) -> int:
    """Prints the totals, and returns the exit code."""
    verdicts = Counter(row.verdict for row in rows)
    totals = [f"{verdicts[verdict]} {verdict}" for verdict in ("PASS", "FAIL", "UNVERIFIED")]
    if any(row.resolved is not None for row in rows):
        totals.append(f"{sum(bool(row.resolved) for row in rows)} resolved")
    print(f"{count(len(rows), 'candidate')}: {', '.join(totals)}")
    if unrewarded := sum(row.reward is None for row in rows):
        print(f"The environment or an outage left {unrewarded} without a reward. Another run tries those again.")
    print(f"Results: {one_line(str(out / RESULTS), 4096)}")
    return 0 if verdicts["PASS"] == len(rows) else NOT_PASSED


@contextmanager
def interruptible() -> Iterator[None]:
    """SIGTERM and SIGHUP act as Ctrl-C does, so that the workers are waited for."""
    before = {number: signal.signal(number, signal.default_int_handler) for number in (signal.SIGTERM, signal.SIGHUP)}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


def _parser() -> argparse.ArgumentParser:
    parser = Parser(prog="autocode batch", usage="%(prog)s FILE --out DIR [flags]", description=_ABOUT)
    parser.add_argument("file", nargs="?", type=Path, metavar="FILE", help="the candidates, as JSON lines")
    parser.add_argument("--commits", metavar="RANGE", help="verify each commit against its parent, with --auto")
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="for results.jsonl and the records")
    parser.add_argument("--workers", type=int, metavar="N", help="candidates at once (one for each CPU)")
    parser.add_argument("--scheduler", metavar="ADDRESS", help="run on this Dask cluster instead")
    parser.add_argument("--shard", default="1/1", metavar="I/N", help="only this part; `autocode merge` joins them")
    group = parser.add_argument_group("SWE-bench")
    group.add_argument("--instances", type=Path, metavar="FILE", help="its instances, as JSON or JSON lines")
    group.add_argument("--predictions", metavar="FILE", help="the patches to grade, or the word gold")
    group.add_argument("--repo", action="append", metavar="NAME=PATH", help="a clone or its URL; repeatable")
    group.add_argument("--test-command", action="append", metavar="CMD", help="runs the test files that follow it")
    add_verify_flags(parser, without=NOT_SHARED)
    return parser


def _entries(args: argparse.Namespace, defaults: dict[str, Any]) -> tuple[list[entries.Entry], list[str]]:
    swe_bench = (args.instances, args.predictions, args.repo, args.test_command)
    if [args.file is not None, args.commits is not None, any(swe_bench)].count(True) != 1:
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
    from autocode.batch.swebench.files import read_entries

    return read_entries(args.instances, args.predictions, args.repo, args.test_command, defaults)


@contextmanager
def progress(lines: bool = True) -> Iterator[Watcher]:
    """A line for each row on stdout, and at a terminal a bar on stderr."""
    report: Watcher = _print_row if lines else lambda *_: None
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


def _print_row(row: BatchResult | None, done: int, total: int) -> None:
    if row:
        line = one_line(": ".join([row.id, *row.reasons[:1]]), 200)
        print(printable(f"[{done}/{total}] {row.verdict:11}{line}"), flush=True)
    elif done:
        print(f"{done} of {total} are unchanged since the last run.", flush=True)
