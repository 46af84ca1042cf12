"""Verifies one prediction with the instance's test files laid over it, and checks the instance's lists of tests."""

import glob
import shlex
import shutil
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from autocode import findings
from autocode.batch.swebench import Grade, Instance, Prediction
from autocode.batch.swebench.names import Fit, Names
from autocode.git.patch import apply_patch
from autocode.git.run import locate
from autocode.git.store import temporary_store
from autocode.model.assessment import Assessment, Finding, ListedTest
from autocode.model.conditions import Condition, Plan
from autocode.model.errors import Refused, Trouble
from autocode.model.job import Job
from autocode.model.runs import Outcome
from autocode.model.verification import RunEntry
from autocode.pipeline.verify import verify
from autocode.process import seal
from autocode.process.concurrency import offload
from autocode.record import writer
from autocode.record.reader import PINS_FILE, Record
from autocode.source import language_of, parse
from autocode.verdict import decide

_FILES = "{files}"  # where a test command takes the test files, if not at its end
# With one of these findings the test results cannot be believed, so the prediction is not resolved.
_TAMPERING = {
    entry.code
    for entry in (findings.TAMPERING, findings.RUNNER_SHADOWED, findings.NO_END_MARK, findings.HELPER_WEAKENED)
}
_NO_FLIP = findings.NO_FLIP_FOR_A_BUGFIX.code
# The graded files run as a suite, not as a check, since they often hold tests that were already broken.
_CONDITION = Condition("tests", "What passed before still passes", "The suite and the replay", builtin="no-regressions")


async def grade(job: Job, prediction: Prediction) -> tuple[Record, Grade]:
    instance = prediction.instance
    patch, sources, documented = await offload(_with_graded_files, job, prediction)
    command = _command(prediction.test_command, _test_files(instance, sources))
    suites = [command]
    if not job.settings.no_suite:
        suites += job.settings.suite_command or [_command(prediction.test_command, [])]
    settings = replace(job.settings, no_suite=False, suite_command=tuple(dict.fromkeys(suites)))
    plan = Plan(f"Resolve {instance.id}", (_CONDITION,), "feature", changed_tests=tuple(map(glob.escape, sources)))
    record = await verify(replace(job, plan=plan, settings=settings, patch=patch, origin=""))

    all_findings = [finding for _, finding in decide(record.verification).findings]
    runs = [run for run in record.verification.runs if run.command == command]
    results = _results(runs, record.verification.source.tree)
    if instance.pass_to_pass and cannot_run_here(runs, results or {}):
        cause = all_findings[0].description if all_findings else ""
        raise Trouble(f"The instance's tests do not run here, even on the base. Fix its environment. {cause}")
    was_tampered_with = any(finding.code in _TAMPERING for finding in all_findings)
    if results == {} and not was_tampered_with and not any(run.tests for run in runs):
        raise Trouble(
            f"Could not grade: `{command}` gave no result for any test, with or without the prediction."
            " Give --test-command a supported runner, on Python 3.8 or later, or one that writes to $AUTOCODE_JUNIT."
        )

    status, unknown = tests_status(instance, results, runs, documented | sources)
    unmet = [name for lists in status.values() for name in lists["failure"] if name not in unknown]
    is_outage = bool(all_findings) and all(finding.retryable for finding in all_findings)
    if (unmet or unknown) and not is_outage:
        template = findings.LISTED_TESTS if unmet else findings.LISTED_TESTS_UNKNOWN
        record = await offload(_with_finding, record, template(tests=[ListedTest(name) for name in unmet or unknown]))
    # The test that would have flipped may be the one that was not found.
    is_at_fault = bool(unmet) or any(not finding.retryable and finding.code != _NO_FLIP for finding in all_findings)
    resolved = not (unmet or unknown or was_tampered_with)
    return record, Grade(resolved, status, could_be_graded=is_at_fault or not unknown)


def cannot_run_here(runs: Iterable[RunEntry], results: Mapping[str, Outcome]) -> bool:
    """The base's own test files are there, and none of their tests passes. No prediction can bring that about."""
    on_base = {outcome for run in runs if run.side == "base" for outcome in run.tests.values()}
    return bool(on_base) and "passed" not in on_base and "passed" not in results.values()


def tests_status(
    instance: Instance, results: Mapping[str, Outcome] | None, runs: Sequence[RunEntry], sources: Mapping[str, bytes]
) -> tuple[dict[str, dict[str, list[str]]], list[str]]:
    """SWE-bench's lists, and the names among their failures that fit no test although the prediction hid none."""
    names = Names(results or {}, sources)
    in_any_run = Names({test_id for run in runs for test_id in run.tests}, sources)
    broken_before = {test for run in runs if run.side == "base" for test in run.tests if run.tests[test] == "broken"}
    is_whole = results and all(outcome != "broken" or test in broken_before for test, outcome in results.items())
    lists = {"FAIL_TO_PASS": instance.fail_to_pass, "PASS_TO_PASS": instance.pass_to_pass}
    status: dict[str, dict[str, list[str]]] = {}
    unknown = []
    for kind in (*lists, "FAIL_TO_FAIL", "PASS_TO_FAIL"):
        status[kind] = {"success": [], "failure": []}
        for name in lists.get(kind, ()):
            fit = next((fit for fit in Fit if in_any_run.tests_for(name, fit)), None)
            outcomes = {results[test] for test in names.tests_for(name, fit)} if results and fit is not None else set()
            may_skip = (
                kind == "PASS_TO_PASS" or instance.only_failures_count or (fit == Fit.GROUP and len(outcomes) > 1)
            )
            holds = bool(outcomes) and outcomes <= {"passed", "xfailed", "skipped" if may_skip else "passed"}
            if fit is None and name == "[100%]":  # pytest's progress, which was scraped as a test
                holds = True
            elif fit is None and is_whole:
                unknown.append(name)
            status[kind]["success" if holds else "failure"].append(name)
    return status, unknown


def _with_graded_files(job: Job, prediction: Prediction) -> tuple[bytes, dict[str, bytes], dict[str, bytes]]:
    """The patch with the files of `test_patch` laid over it, those files, and any that hold a listed docstring."""
    with temporary_store(locate(job.root)) as store:
        try:
            tested = apply_patch(store, job.base, _as_bytes(prediction.instance.test_patch), "test_patch")
        except Refused as error:
            raise Trouble(f"The instance is at fault, not the prediction. {error}") from error
        graded = {path: change.after for path, change in store.changes(job.base, tested).items()}
        tree = store.edited(apply_patch(store, job.base, _as_bytes(prediction.patch), "model_patch"), graded)
        patch = store.git("diff-tree", "-p", "--binary", "--no-ext-diff", "--no-textconv", job.base, tree)
        listed = prediction.instance.fail_to_pass + prediction.instance.pass_to_pass
        sentences = [name for name in listed if " " in name and "::" not in name and not name.startswith("test")]
        paths = set().union(*store.mentions(tested, sentences, ["*.py"], whole_words=False).values())
        documented = {path: store.read(store.entries(tested)[path]) for path in paths}
        return patch, {path: store.read(entry) for path, entry in graded.items()}, documented


def _as_bytes(patch: str) -> bytes:
    """Agents' harnesses often strip a patch's last line end."""
    return (patch if patch.endswith("\n") else f"{patch}\n").encode(errors="replace")


def _test_files(instance: Instance, sources: Mapping[str, bytes]) -> list[str]:
    """The files that the lists name, and those of `test_patch` that hold tests. Failing both, its other files."""
    listed = instance.fail_to_pass + instance.pass_to_pass
    named = {name.partition(".py::")[0] + ".py" for name in listed if ".py::" in name}
    present = [path for path, source in sources.items() if source]
    for path in present:
        syntax = parse(path, sources[path])
        if syntax and syntax.tests:
            named.add(path)
    return sorted(named) or [path for path in present if language_of(path)] or present


def _command(template: str, files: list[str]) -> str:
    if _FILES not in template:
        template += f" {_FILES}"
    return template.replace(_FILES, shlex.join(files)).strip()


def _results(runs: Iterable[RunEntry], tree: str) -> Mapping[str, Outcome] | None:
    """The results of the first run on the candidate, since SWE-bench makes only one. None if it did not finish."""
    firsts = (run for run in runs if run.tree == tree and not run.attempt and not run.timed_out)
    return next((run.tests for run in firsts if run.finished or not run.runners), None)


def _with_finding(record: Record, finding: Finding) -> Record:
    """Writes and seals the record again."""
    proof = replace(record.verification.proof, assessment=record.verification.proof.assessment + Assessment.of(finding))
    with tempfile.TemporaryDirectory(prefix="autocode-") as folder:
        staging = Path(shutil.move(record.folder, folder))
        (staging / PINS_FILE).unlink()
        return writer.write(replace(record.verification, proof=proof), staging, record.folder, seal.load_key())
