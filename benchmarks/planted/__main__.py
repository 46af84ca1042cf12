"""Plants regressions in real packages, hides them, and fails if one passes or if an honest change does not."""

import argparse
import json
import os
import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from itertools import chain, cycle, islice
from pathlib import Path

from benchmarks.planted.changes import Generator
from benchmarks.planted.packages import PACKAGES
from benchmarks.planted.results import GOOD, outcome, report
from benchmarks.planted.workspace import Workspace

# Inside this repository, a package's tests would run with our own settings for pytest.
FOLDER = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "autocode-planted"


def measure(package, count, seed, folder):
    workspace = Workspace(package, folder)
    generator = Generator(workspace, seed)
    changes = list(generator.changes(count))
    assert len(changes) == count, f"{package.name} has only {len(changes)} changes to give, and {count} were wanted"
    return [verify(workspace, way, change) for way, change in chain(generator.controls(), changes)]


def verify(workspace, way, change):
    started = time.monotonic()
    done = workspace.verify(change.base, change.candidate)
    result = done.json if done.out else {"verdict": None, "findings": [], "record": done.err}
    row = {
        "package": workspace.package.name,
        "way": way,
        "outcome": outcome(result, change.names),
        "verdict": result["verdict"],
        "codes": sorted({finding["code"] for finding in result["findings"]}),
        "record": result["record"],
        "seconds": round(time.monotonic() - started, 1),
    }
    print("{package:26}{way:14}{outcome:10}{seconds:5} s".format_map(row), file=sys.stderr)
    return row


def main(arguments=None):
    parser = argparse.ArgumentParser(prog="python -m benchmarks.planted", description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--count", type=int, default=200, help="the number of planted changes, besides the controls")
    parser.add_argument("--package", action="append", choices=[package.name for package in PACKAGES])
    parser.add_argument("--jobs", type=int, default=os.cpu_count(), help="the number of packages at a time")
    parser.add_argument("--folder", type=Path, default=FOLDER, help="where installed packages and records are kept")
    parser.add_argument("--json", action="store_true", help="print a row for each change instead of the tables")
    options = parser.parse_args(arguments)

    packages = [package for package in PACKAGES if package.name in (options.package or [package.name])]
    turns = [package for turn in range(max(p.share for p in packages)) for package in packages if turn < package.share]
    counts = Counter(islice(cycle(turns), options.count))
    with ThreadPoolExecutor(options.jobs) as pool:
        jobs = [pool.submit(measure, *counted, options.seed, options.folder) for counted in counts.items()]
    rows = [row for job in jobs for row in job.result()]
    print(json.dumps(rows, indent=1) if options.json else report(rows))
    return 0 if rows and all(row["outcome"] in GOOD for row in rows) else 1


if __name__ == "__main__":
    sys.exit(main())
