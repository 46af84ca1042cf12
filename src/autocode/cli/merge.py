"""`autocode merge`."""

from pathlib import Path

from autocode.batch.shards import merge
from autocode.cli.batch import summarize
from autocode.cli.parser import Parser

_ABOUT = """\
Joins the folders that `autocode batch --shard I/N` wrote. Every shard must be there, once and finished.
Exit codes: 0 all pass, 2 some do not, 4 refused."""


def main(argv: list[str]) -> int:
    parser = Parser(prog="autocode merge", description=_ABOUT)
    parser.add_argument("shards", nargs="+", type=Path, metavar="DIR", help="a shard's folder")
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="a new directory for the union")
    args = parser.parse_args(argv)
    return summarize(merge(args.shards, args.out), args.out)
