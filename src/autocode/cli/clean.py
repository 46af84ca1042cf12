"""`autocode clean`."""

from pathlib import Path

from autocode.checkout.git import locate
from autocode.checkout.scratch import scratch_home
from autocode.checkout.spares import prune_spares
from autocode.cli.parser import Parser
from autocode.execution.installs import INSTALLS, prune_installs
from autocode.model.errors import Refused
from autocode.model.text import count
from autocode.record.pruning import prune_cache, prune_records
from autocode.record.seal import state_home


def main(argv: list[str]) -> int:
    parser = Parser(prog="autocode clean", description="Removes what is cached, and all but the newest records.")
    parser.add_argument("--keep", type=int, default=20, metavar="N", help="records to keep (20)")
    parser.add_argument(
        "--workspace", type=Path, default=Path.cwd(), metavar="DIR", help="a directory in the repository"
    )
    args = parser.parse_args(argv)
    if args.keep < 0:
        raise Refused("--keep must be 0 or more.")
    root = locate(args.workspace).root
    records = prune_records(root, args.keep)
    prune_spares(scratch_home(root), state_home(), 0)
    results = prune_cache() + prune_installs(state_home() / INSTALLS, 0)
    print(f"Removed {count(records, 'record')} and {count(results, 'cached result')}.")
    return 0
