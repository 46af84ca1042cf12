"""`autocode clean`."""

from pathlib import Path

from autocode.checkout.git import locate
from autocode.cli.parser import Parser
from autocode.model.errors import Refused
from autocode.model.text import count
from autocode.record.pruning import prune_cache, prune_records


def main(argv: list[str]) -> int:
    parser = Parser(prog="autocode clean", description="Removes cached results, and all but the newest records.")
    parser.add_argument("--keep", type=int, default=20, metavar="N", help="records to keep (20)")
    parser.add_argument(
        "--workspace", type=Path, default=Path.cwd(), metavar="DIR", help="a directory in the repository"
    )
    args = parser.parse_args(argv)
    if args.keep < 0:
        raise Refused("--keep must be 0 or more.")
    records = prune_records(locate(args.workspace).root, args.keep)
    print(f"Removed {count(records, 'record')} and {count(prune_cache(), 'cached result')}.")
    return 0
