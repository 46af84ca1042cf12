"""Verifies one prediction with the instance's test files laid over it, and checks the instance's lists of tests."""

import glob
import shlex
import shutil
import tempfile
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path

from autocode.batch.swebench.instance import Grade, Instance, Prediction
from autocode.batch.swebench.names import TestIndex, docstrings_of
from autocode.git.patch import apply_patch
from autocode.git.run import locate
from autocode.git.store import Store
from autocode.model.conditions import Condition, Plan
from autocode.model.errors import Refused, Trouble
from autocode.model.findings import Assessment, fail
from autocode.model.job import Job
from autocode.model.runs import Outcome
from autocode.model.text import join_truncated
from autocode.model.verification import RunEntry, Verification
from autocode.pipeline import orchestrator
from autocode.process.concurrency import offload
from autocode.record import seal, writer
from autocode.record.reader import PINS_FILE, Record
from autocode.source import language_of, parse
from autocode.verdict import decide

FILES = "{files}"
_TAMPERING = frozenset({"tampering", "runner-shadowed", "no-end-mark", "helper-weakened"})
_HOLDING: Mapping[str, tuple[Outcome, ...]] = {
    "FAIL_TO_PASS": ("passed", "xfailed"),
    "PASS_TO_PASS": ("passed", "xfailed", "skipped"),
}
# The graded files run as a suite, not as a check, since they often hold tests that were already broken.
_CONDITION = Condition("tests", "What passed before still passes", "The suite and the replay", builtin="no-regressions")


async def verify(job: Job, prediction: Prediction) -> tuple[Record, Grade]:
    patch, sources = await offload(_with_graded_files, job, prediction)
    graded = _command(prediction.test_command, _test_files(prediction.instance, sources))
    whole = () if job.settings.no_suite else job.settings.suite_command or (_command(prediction.test_command, []),)
    settings = replace(job.settings, no_suite=False, suite_command=tuple(dict.fromkeys((graded, *whole))))
    plan = Plan(f"Resolve {prediction.instance.id}", (_CONDITION,), "feature", tuple(map(glob.escape, sources)))
    record = await orchestrator.verify(replace(job, plan=plan, settings=settings, patch=patch, origin=""))
    findings = [finding for _, finding in decide(record.verification).findings]
    results = _results(record.verification, graded)
    if prediction.instance.pass_to_pass and cannot_run_here(record.verification.runs, graded, results):
        cause = next((finding.text for finding in findings), "")
        raise Trouble(f"The instance's tests do not run here, even on the base. Fix its environment. {cause}")
    status = tests_status(prediction.instance, results, sources)
    unmet = [name for lists in status.values() for name in lists["failure"]]
    if unmet and not (findings and all(finding.retryable for finding in findings)):
        record = await offload(_with_unmet_tests, record, unmet)
    return record, Grade(not unmet and _TAMPERING.isdisjoint(finding.code for finding in findings), status)


def cannot_run_here(runs: Iterable[RunEntry], command: str, results: Mapping[str, Outcome]) -> bool:
    """The base's own test files are there, and none of their tests passes. No prediction can bring that about."""
    on_base = {
        outcome for run in runs if (run.side, run.command) == ("base", command) for outcome in run.tests.values()
    }
    return bool(on_base) and "passed" not in {*on_base, *results.values()}


def tests_status(
    instance: Instance, results: Mapping[str, Outcome], sources: Mapping[str, bytes]
) -> dict[str, dict[str, list[str]]]:
    """A name holds when it stands for at least one test, and all that it stands for hold."""
    index = TestIndex(results, docstrings_of(sources))
    lists = {"FAIL_TO_PASS": instance.fail_to_pass, "PASS_TO_PASS": instance.pass_to_pass}
    status: dict[str, dict[str, list[str]]] = {}
    for kind in (*lists, "FAIL_TO_FAIL", "PASS_TO_FAIL"):
        status[kind] = {"success": [], "failure": []}
        for name in lists.get(kind, ()):
            found = [results[test] in _HOLDING[kind] for test in index.find(name)]
            holds = all(found) if found else name == "[100%]"  # pytest's progress, which was scraped as a test
            status[kind]["success" if holds else "failure"].append(name)
    return status


def _with_graded_files(job: Job, prediction: Prediction) -> tuple[bytes, dict[str, bytes]]:
    """The prediction's patch with the files of `test_patch` laid over it, and the content of those files."""
    with tempfile.TemporaryDirectory(prefix="autocode-") as folder:
        store = Store(locate(job.root), Path(folder))
        try:
            tested = apply_patch(store, job.base, _as_bytes(prediction.instance.test_patch), "test_patch")
        except Refused as error:
            raise Trouble(f"The instance is at fault, not the prediction. {error}") from error
        graded = {path: change.after for path, change in store.changes(job.base, tested).items()}
        tree = store.edited(apply_patch(store, job.base, _as_bytes(prediction.patch), "model_patch"), graded)
        patch = store.git("diff-tree", "-p", "--binary", "--no-ext-diff", "--no-textconv", job.base, tree)
        return patch, {path: store.read(entry) for path, entry in graded.items()}


def _as_bytes(patch: str) -> bytes:
    """Agents' harnesses often strip a patch's last line end."""
    return (patch if patch.endswith("\n") else f"{patch}\n").encode(errors="replace")


def _test_files(instance: Instance, sources: Mapping[str, bytes]) -> list[str]:
    """The files that the lists name. Where they name none, those of `test_patch` that hold tests."""
    named = {
        name.partition(".py::")[0] + ".py" for name in instance.fail_to_pass + instance.pass_to_pass if ".py::" in name
    }
    present = [path for path, source in sources.items() if source]
    with_tests = [path for path in present if (syntax := parse(path, sources[path])) and syntax.tests]
    return sorted(named.union(with_tests)) or [path for path in present if language_of(path)] or present


def _command(template: str, files: list[str]) -> str:
    return (template if FILES in template else f"{template} {FILES}").replace(FILES, shlex.join(files)).strip()


def _results(verification: Verification, command: str) -> Mapping[str, Outcome]:
    """Of the first run on the candidate, as SWE-bench makes only one. A run without its end mark shows nothing."""
    runs = (run for run in verification.runs if (run.command, run.tree) == (command, verification.source.tree))
    return next((run.tests for run in runs if run.finished and not run.attempt), {})


def _with_unmet_tests(record: Record, unmet: list[str]) -> Record:
    text = f"The instance lists tests that do not pass: {join_truncated(unmet)}."
    finding = fail("listed-tests", text, "The prediction's report.json has both lists.")
    proof = replace(record.verification.proof, assessment=record.verification.proof.assessment + Assessment.of(finding))
    with tempfile.TemporaryDirectory(prefix="autocode-") as folder:
        staging = Path(shutil.move(record.folder, folder))
        (staging / PINS_FILE).unlink()
        return writer.write(replace(record.verification, proof=proof), staging, record.folder, seal.load_key())
