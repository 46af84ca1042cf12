"""Our overhead, as ratios against a baseline measured in the same run: python -m benchmarks.speed [NAME...]."""

import itertools
import json
import os
import subprocess
import sys
import tarfile
import tempfile
import time
from pathlib import Path

from tests.support.project import BIN, Project, criteria

TRIPLE = "#!/bin/sh\necho $(($1 {} 3))\n"
RATES = """def burn(units):
    sum(n * n for n in range(units * 3_000_000))


def rate(n):
    return {}


burn(8)
"""
SUITE = "python -m pytest -q"
CHECK = f"{SUITE} tests/test_format.py::TestFormat::test_strip_comments_preserves_hint"
# Runs the command in-process, so that the peak is ours and not that of a child.
PEAK = "import resource, sys; from autocode.cli.main import main; main(); print(resource.getrusage(0).ru_maxrss)"


def busy_seconds():
    """The CPU time of the whole machine, on Linux. What runs in a sandbox is not counted as our child's."""
    ticks = Path("/proc/stat").read_text().split()[1:4]
    return sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK")


def best_ratio(ours, baseline, rounds=3, clock=time.perf_counter):
    times = {ours: [], baseline: []}
    for _ in range(rounds):
        for action, seen in times.items():
            started = clock()
            action()
            seen.append(clock() - started)
    return min(times[ours]) / min(times[baseline])


def shell_project(project, files):
    project.sh("git config --global gc.auto 0")  # in its own home; a background gc would disturb the timing
    filler = {f"data/{n % 200}/{n // 200 % 10}/{n}.txt": os.urandom(1400).hex() for n in range(files)}
    project.start({"triple.sh": TRIPLE.format("+"), **filler}).sh("git gc -q")
    project.write({"triple.sh": TRIPLE.format("*")})


def conditions(number, first=""):
    return criteria(*(f'{first}[ "$(./triple.sh {n})" = {3 * n} ]' for n in range(2, 2 + number)))


def passing(project, wanted, *flags):
    return lambda: project.verify(wanted, *flags).expect("PASS")


def sqlparse(project):
    """Two adjacent releases as the base and the change, with pytest in an environment of its own."""
    venv = project.scratch / "venv"
    subprocess.run([sys.executable, "-m", "venv", venv], check=True)
    pip = [venv / "bin/python", "-m", "pip", "-q"]
    subprocess.run([*pip, "install", "pytest"], check=True, capture_output=True)
    project.env["PATH"] = f"{venv}/bin:{project.env['PATH']}"
    project.sh("git init -q -b main")
    for version in ("0.5.1", "0.5.2"):
        download = ["download", "--no-deps", "--no-binary", "sqlparse", f"sqlparse=={version}", "-d", project.scratch]
        subprocess.run([*pip, *download], check=True, capture_output=True)
        with tarfile.open(project.scratch / f"sqlparse-{version}.tar.gz") as archive:
            archive.extractall(project.scratch, filter="data")
        project.sh(f"rm -rf ./* && cp -R ../sqlparse-{version}/. . && git add -Af && git commit -qm {version}")
    project.sh("git tag base HEAD~")


def release(project, *flags):
    sqlparse(project)
    runs = [
        ("main", "main", CHECK),
        ("base", "main", CHECK),
        ("base", "base", SUITE),
        ("main", "main", SUITE),
        ("main", "base", SUITE),
    ]

    def by_hand():
        for code, tests, command in runs:
            project.sh(f"git worktree add -q --detach ../tree {code} && git -C ../tree checkout -q {tests} -- tests")
            project.run("bash", "-c", command, cwd=project.scratch / "tree")
            project.sh("git worktree remove --force ../tree")

    def ours():
        project.sh("echo '# one more edit' >> sqlparse/__init__.py")
        passing(project, criteria(CHECK), "--suite-command", SUITE, *flags)()

    ours()
    return best_ratio(ours, by_hand)


def large(project, sandbox):
    shell_project(project, 20_000)
    one_worktree = "git worktree add -q --detach ../tree base && git worktree remove --force ../tree"
    return best_ratio(passing(project, conditions(16), "--sandbox", sandbox), lambda: project.sh(one_worktree))


def scaling(project, many, few, first, *flags):
    shell_project(project, 50)
    return best_ratio(*(passing(project, conditions(n, first), "--no-cache", *flags) for n in (many, few)))


def gate(project):
    shell_project(project, 20_000)
    assert project.autocode("task", "start", *project.flags(conditions(1))).code == 0
    time.sleep(1.1)  # Git distrusts the times of files written within the last second
    project.autocode("verify", "--json").expect("PASS")
    event = json.dumps({"session_id": "s", "cwd": str(project.root), "hook_event_name": "SubagentStop"})

    def ours():
        assert project.autocode("gate", stdin=event).out.strip() == ""

    return best_ratio(ours, lambda: project.sh("python -c pass && git status --porcelain"), rounds=9)


def turns(project, edit, clock=time.perf_counter):
    """Guarded turns on an application whose import takes as long as 8 of its 80 tests, over its plain test command."""
    test = "\n\ndef test_{0}():\n    rates.burn(1)\n    assert rates.rate({0}) == {1}\n"
    files = {
        f"tests/test_{first}.py": "import rates\n" + "".join(test.format(n, n) for n in range(first, first + 20))
        for first in range(0, 80, 20)
    }
    project.start({".gitignore": "__pycache__/\n", "rates.py": RATES.format("n"), **files})
    numbers = itertools.count(100)

    def hook(name):
        event = {"session_id": "s", "cwd": str(project.root), "hook_event_name": name, "prompt": "Change the rates"}
        return project.autocode("gate", stdin=json.dumps(event)).out

    def turn(edit=edit):
        hook("UserPromptSubmit")
        number = next(numbers)
        if edit != "refactor":
            files["tests/test_0.py"] += test.format(number, 0)
            project.write(files)
        if edit != "red":
            project.write({"rates.py": RATES.format(f"n if n < 100 or n > {number} else 0")})
        assert ("is verified" in hook("Stop")) == (edit != "red")

    turn("refactor")
    return best_ratio(turn, lambda: project.run("bash", "-c", SUITE), rounds=2, clock=clock)


def memory(project):
    shell_project(project, 50)
    flags = project.flags(conditions(200, "head -c 5000000 /dev/zero; "), "--no-cache")
    result, peak = project.run(BIN / "python", "-c", PEAK, "verify", "--json", *flags).out.splitlines()
    assert json.loads(result)["verdict"] == "PASS"
    return int(peak) / (1 << 20 if sys.platform == "darwin" else 1 << 10)


def extra_cost(project, *flags):
    sqlparse(project)
    usual = ("--suite-command", SUITE, "--no-cache")
    return best_ratio(*(passing(project, criteria(CHECK), *usual, *more) for more in (flags, ())))


def patches(project, number):
    """Writes a batch of one-line fixes to one base, and returns its file and theirs."""
    paths = [project.scratch / f"{n}.diff" for n in range(number)]
    fix = project.sh("git diff")
    for path in paths:
        path.write_text(f"{fix}--- /dev/null\n+++ b/{path.stem}.md\n@@ -0,0 +1 @@\n+{path.stem}\n")
    rows = [{"id": path.stem, "base": "base", "patch": str(path), "criteria": conditions(1)} for path in paths]
    listing = project.scratch / f"{number}.jsonl"
    listing.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return listing, paths


def batch(project):
    shell_project(project, 2_000)
    listing, paths = patches(project, 16)

    def ours():
        assert project.autocode("batch", listing, "--out", f"{tempfile.mkdtemp(dir=project.scratch)}/out").code == 0

    return best_ratio(ours, lambda: [passing(project, conditions(1), "--patch", path)() for path in paths])


MEASURES = {
    "fix": (lambda p: turns(p, "fix"), "a guarded turn with a test and its fix, over the plain test command"),
    "fix-cpu": (lambda p: turns(p, "fix", busy_seconds), "the same in CPU time"),
    "refactor-cpu": (lambda p: turns(p, "refactor", busy_seconds), "a turn that edits no test, in CPU time"),
    "red": (lambda p: turns(p, "red"), "a turn whose new test fails"),
    "release": (
        lambda p: release(p, "--no-cache"),
        "a real release, nothing cached, over the same runs with worktrees",
    ),
    "release-again": (release, "the same after one more edit"),
    "adversarial": (lambda p: extra_cost(p, "--adversarial"), "that release with --adversarial, over without"),
    "fan-out": (lambda p: scaling(p, 16, 1, "sleep 2 && ", "--jobs", 32), "16 waiting conditions over one"),
    "growth": (lambda p: scaling(p, 200, 20, ""), "200 conditions over 20"),
    "large": (lambda p: large(p, "on"), "16 conditions on 20,000 files over one worktree, sandboxed"),
    "large-plain": (lambda p: large(p, "off"), "the same with no sandbox"),
    "gate": (gate, "the hook on 20,000 files over starting Python and `git status`"),
    "batch": (batch, "16 patches to one base as a batch, over verifying them one after another"),
    "memory": (memory, "MB at the peak of our own process, with 200 conditions that each print 5 MB"),
}

if __name__ == "__main__":
    for name in sys.argv[1:] or MEASURES:
        measure, meaning = MEASURES[name]
        with tempfile.TemporaryDirectory() as scratch:
            print(f"{name:14}{measure(Project(scratch)):7.2f}  {meaning}", flush=True)
