"""`autocode clean`."""

from pathlib import Path

from autocode.batch.clones import prune_clones
from autocode.checkout.git import locate
from autocode.checkout.scratch import scratch_home
from autocode.checkout.spares import prune_spares
from autocode.cli.parser import Parser
from autocode.execution.installs import INSTALLS, prune_installs
from autocode.execution.sandbox.caches import prune_build_caches
from autocode.gate.housekeeping import prune_worktrees
from autocode.model.errors import Refused
from autocode.model.text import count
from autocode.process.state import state_home
from autocode.record.pruning import prune_cache, prune_records

_ABOUT = """\
Removes what is cached, all but the newest records, the repositories that batches have cloned,
and the gate's state for worktrees that no longer exist."""


def main(argv: list[str]) -> int:
    parser = Parser(prog="autocode clean", description=_ABOUT)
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
    prune_build_caches(state_home(), 0)
    results = prune_cache() + prune_installs(state_home() / INSTALLS, 0)
    print(f"Removed {count(records, 'record')} and {count(results, 'cached result')}.")
    if clones := prune_clones():
        print(f"Removed {count(clones, 'clone')} of a batch's repositories.")
    if worktrees := prune_worktrees():
        print(f"Removed the gate's state for {count(worktrees, 'deleted worktree')}.")
    return 0
