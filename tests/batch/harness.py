import json
import shutil
import time
from pathlib import Path

import autocode
from tests.support.project import criteria

CHECK = 'test "$(sh double.sh 3)" = 6'
RIGHT, WRONG = "echo $(($1 * 2))\n", "echo $(($1 + 1))\n"


class Batch:
    """A project whose checks are shell scripts, since they cost next to nothing."""

    def __init__(self, project):
        self.project = project.start({"double.sh": "echo $(($1 + 2))\n"})
        self.out = project.scratch / "out"
        self.tally = project.scratch / "tally"

    def line(self, name, script=RIGHT, before="", **more):
        patch = self.project.scratch / f"{name}.diff"
        patch.write_text(self.project.write({"double.sh": script}).sh("git diff && git checkout -q ."))
        wanted = criteria(f"{before}\n{CHECK}")
        return {"id": name, "base": "base", "patch": str(patch), "criteria": wanted, "sandbox": "off", **more}

    def file(self, *lines):
        path = self.project.scratch / "batch.jsonl"
        path.write_text("".join(json.dumps(line) + "\n" for line in lines))
        return path

    def run(self, *arguments, **how):
        return self.project.autocode("batch", "--out", self.out, *arguments, **how)

    def rows(self, folder=None):
        rows = [json.loads(line) for line in ((folder or self.out) / "results.jsonl").read_text().splitlines()]
        assert len({row["id"] for row in rows}) == len(rows)
        return {row["id"]: row for row in rows}

    def rewards(self, folder=None):
        return {name: (row["verdict"], row["reward"]) for name, row in self.rows(folder).items()}


def corrected_release(folder):
    """A PYTHONPATH that holds our package with the same version and one more line of code."""
    package = Path(shutil.copytree(Path(autocode.__file__).parent, folder / "corrected/autocode"))
    with (package / "verdict.py").open("a") as file:
        file.write("CORRECTED = True\n")
    return str(package.parent)


def wait_until(is_so, seconds=120):
    deadline = time.monotonic() + seconds
    while not is_so():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
    except OSError:
        return False


def hangs_once(marker):
    """A command that writes its process id to `marker` and hangs, unless that file is there already."""
    return f"test -e {marker} || {{ echo $$ > {marker}.new; mv {marker}.new {marker}; exec sleep 300; }}"
