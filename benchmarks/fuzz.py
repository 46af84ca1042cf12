"""Fuzzes the parsers that we wrote, with atheris: python -m benchmarks.fuzz [--seconds N] [TARGET...]."""

import argparse
import contextlib
import subprocess
import sys
import tempfile
from pathlib import Path
from types import SimpleNamespace

import atheris

with atheris.instrument_imports(include=["autocode"]):
    from autocode.inputs import criteria, files, ids, project_settings, spec
    from autocode.model.errors import Refused
    from autocode.process import seal
    from autocode.review import reply
    from autocode.review.engines import claude, codex, engine, opencode
    from autocode.runners import causes, events, sides, table
    from autocode.runners.ecosystem import EndedCommand, ReporterPaths

ROOT = Path(__file__).parents[1]
KEY = b"k" * 32


def runner_output(data, folder):
    (folder / events.EVENTS_FILE).write_bytes(data)
    (folder / "junit.xml").write_bytes(data)
    events.fold(events.read_events(folder / events.EVENTS_FILE))
    tree = SimpleNamespace(paths=(), read={}.get)
    ended = EndedCommand(ReporterPaths(folder, folder, folder), tree, output=data.decode(errors="replace"))
    for reader in table.READERS:
        events.fold(reader.events(ended, ()))
    causes.faults(data.decode(errors="replace"))


def engine_events(data, _):
    text = data.decode(errors="replace")
    for read in (claude.read_claude, codex.read_codex, opencode.read_opencode):
        read(engine.Output(len(data) % 2, text, ""))
    with contextlib.suppress(reply.Malformed):
        reply.read_rows(text, ["C1"])


def imported_specs(data, _):
    text = data.decode(errors="replace")
    ids.IdFinder(text.split()[:20]).named_in(text)
    for name in ("f.feature", "bugfix.md", "f"):
        with contextlib.suppress(Refused):
            conditions = spec.read_spec(text, name).conditions
            assert len({condition.id for condition in conditions}) == len(conditions)


def splices(data, _):
    for name in ("a.py", "pyproject.toml", "setup.cfg", "Makefile", "package.json", "src/lib.rs", "Cargo.toml"):
        sides.splice(name, data[: len(data) // 2], data[len(data) // 2 :])


def record(data, _):
    document = seal.opened(data, "record", KEY)
    assert document is None or seal.sealed(document, "record", KEY) == data


# Each target, with a pattern for the files that seed it.
TARGETS = {
    "criteria": (
        lambda data, _: criteria.read_criteria(files.decode_user_file(data, "f"), "f"),
        "conditions/examples/*.json",
    ),
    "spec": (
        lambda data, _: spec.read_spec(files.decode_user_file(data, "f"), "f"),
        "conditions/examples/*.md",
    ),
    "imported-specs": (imported_specs, "fixtures/specs/**/*.*"),
    "settings": (
        lambda data, _: project_settings.read_settings(files.decode_user_file(data, "f"), "f"),
        "pyproject.toml",
    ),
    "runner-output": (runner_output, "fixtures/runners/*/*"),
    "engine-events": (engine_events, "fixtures/engines/*/*"),
    "splices": (splices, "Makefile"),
    "record": (record, "fixtures/stored/**/*.json"),
}


def fuzz(name, seconds):
    target, seeds = TARGETS[name]
    with tempfile.TemporaryDirectory() as corpus, tempfile.TemporaryDirectory() as folder:
        for number, seed in enumerate(path for path in ROOT.glob(seeds) if path.is_file()):
            Path(corpus, str(number)).write_bytes(seed.read_bytes())

        def once(data):
            with contextlib.suppress(Refused):
                target(data, Path(folder))

        options = [f"-max_total_time={seconds}", "-timeout=10", "-verbosity=0", "-print_final_stats=1"]
        atheris.Setup([name, corpus, *options, f"-artifact_prefix={tempfile.gettempdir()}/"], once)
        atheris.Fuzz()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=int, default=180)
    parser.add_argument("targets", nargs="*", default=list(TARGETS))
    args = parser.parse_args()
    if len(args.targets) == 1:
        fuzz(args.targets[0], args.seconds)
    else:  # the fuzzer ends its process, so each target gets its own
        command = [sys.executable, "-m", "benchmarks.fuzz", "--seconds", str(args.seconds)]
        sys.exit(max(abs(subprocess.run([*command, name]).returncode) for name in args.targets))
