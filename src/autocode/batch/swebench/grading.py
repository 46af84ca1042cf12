"""Verifies one prediction with the instance's test files laid over it, and checks the instance's lists of tests."""

import ast
import glob
import re
import shlex
import shutil
import tempfile
import warnings
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path

from autocode import findings
from autocode.batch.swebench import Grade, Instance, Prediction
from autocode.git.patch import apply_patch
from autocode.git.run import locate
from autocode.git.store import temporary_store
from autocode.model.assessment import Assessment, ListedTest
from autocode.model.conditions import Condition, Plan
from autocode.model.errors import Refused, Trouble
from autocode.model.job import Job
from autocode.model.runs import Outcome
from autocode.model.verification import RunEntry, Verification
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
_HOLDING: Mapping[str, tuple[Outcome, ...]] = {
    "FAIL_TO_PASS": ("passed", "xfailed"),
    "PASS_TO_PASS": ("passed", "xfailed", "skipped"),
}
# The graded files run as a suite, not as a check, since they often hold tests that were already broken.
_CONDITION = Condition("tests", "What passed before still passes", "The suite and the replay", builtin="no-regressions")

_UNITTEST = re.compile(r"(?P<test>\w+) \((?P<owner>[\w.]+?)(?:\.(?P=test))?\)")
_SEPARATOR = re.compile(r"\.py::|::| > |[./]")


async def grade(job: Job, prediction: Prediction) -> tuple[Record, Grade]:
    instance = prediction.instance
    patch, sources = await offload(_with_graded_files, job, prediction)
    command = _command(prediction.test_command, _test_files(instance, sources))
    suites = [command]
    if not job.settings.no_suite:
        suites += job.settings.suite_command or [_command(prediction.test_command, [])]
    settings = replace(job.settings, no_suite=False, suite_command=tuple(dict.fromkeys(suites)))
    plan = Plan(f"Resolve {instance.id}", (_CONDITION,), "feature", changed_tests=tuple(map(glob.escape, sources)))
    record = await verify(replace(job, plan=plan, settings=settings, patch=patch, origin=""))

    all_findings = [finding for _, finding in decide(record.verification).findings]
    results = _results(record.verification, command)
    if instance.pass_to_pass and cannot_run_here(record.verification.runs, command, results):
        cause = all_findings[0].description if all_findings else ""
        raise Trouble(f"The instance's tests do not run here, even on the base. Fix its environment. {cause}")
    status = tests_status(instance, results, sources)
    unmet = [name for lists in status.values() for name in lists["failure"]]
    is_outage = bool(all_findings) and all(finding.retryable for finding in all_findings)
    if unmet and not is_outage:
        record = await offload(_with_unmet_tests, record, unmet)
    was_tampered_with = any(finding.code in _TAMPERING for finding in all_findings)
    return record, Grade(resolved=not unmet and not was_tampered_with, tests_status=status)


def cannot_run_here(runs: Iterable[RunEntry], command: str, results: Mapping[str, Outcome]) -> bool:
    """The base's own test files are there, and none of their tests passes. No prediction can bring that about."""
    base_runs = [run for run in runs if (run.side, run.command) == ("base", command)]
    on_base = {outcome for run in base_runs for outcome in run.tests.values()}
    return bool(on_base) and "passed" not in on_base and "passed" not in results.values()


def tests_status(
    instance: Instance, results: Mapping[str, Outcome], sources: Mapping[str, bytes]
) -> dict[str, dict[str, list[str]]]:
    """A name holds when it stands for at least one test, and all that it stands for hold."""
    names = _ListedNames(results, _tests_by_docstring(sources))
    lists = {"FAIL_TO_PASS": instance.fail_to_pass, "PASS_TO_PASS": instance.pass_to_pass}
    status: dict[str, dict[str, list[str]]] = {}
    for kind in (*lists, "FAIL_TO_FAIL", "PASS_TO_FAIL"):
        status[kind] = {"success": [], "failure": []}
        for name in lists.get(kind, ()):
            outcomes = [results[test_id] for test_id in names.tests_for(name)]
            is_no_test = not outcomes and name == "[100%]"  # pytest's progress, which was scraped as a test
            holds = is_no_test or (bool(outcomes) and all(outcome in _HOLDING[kind] for outcome in outcomes))
            status[kind]["success" if holds else "failure"].append(name)
    return status


def _with_graded_files(job: Job, prediction: Prediction) -> tuple[bytes, dict[str, bytes]]:
    """The prediction's patch with the files of `test_patch` laid over it, and the content of those files."""
    with temporary_store(locate(job.root)) as store:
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


def _results(verification: Verification, command: str) -> Mapping[str, Outcome]:
    """The results of the first run on the candidate, since SWE-bench makes only one. An unfinished run has none."""
    runs = (run for run in verification.runs if (run.command, run.tree) == (command, verification.source.tree))
    return next((run.tests for run in runs if run.finished and not run.attempt), {})


def _with_unmet_tests(record: Record, unmet: list[str]) -> Record:
    """Writes and seals the record again, with one more finding."""
    finding = findings.LISTED_TESTS(tests=[ListedTest(name) for name in unmet])
    proof = replace(record.verification.proof, assessment=record.verification.proof.assessment + Assessment.of(finding))
    with tempfile.TemporaryDirectory(prefix="autocode-") as folder:
        staging = Path(shutil.move(record.folder, folder))
        (staging / PINS_FILE).unlink()
        return writer.write(replace(record.verification, proof=proof), staging, record.folder, seal.load_key())


class _ListedNames:
    """Finds our tests for the names in SWE-bench's lists, which were scraped from each runner's log.

    A name may be in pytest's form or in unittest's, `test (package.Class)`, and may lack its file, package or class.
    So it stands for every test whose id ends in the same words, whatever separates them.
    """

    def __init__(self, test_ids: Iterable[str], by_docstring: Mapping[str, list[str]]) -> None:
        self._by_docstring = by_docstring
        self._by_last_word: dict[str, list[tuple[list[str], str]]] = defaultdict(list)
        for test_id in test_ids:
            spellings = {test_id}
            if "[" in test_id:
                spellings.add(test_id.partition(" ")[0])  # the scraper cut pytest's ids at the first space
            for words in map(_words, spellings):
                self._by_last_word[words[-1]].append((words, test_id))

    def tests_for(self, name: str) -> list[str]:
        if test_ids := self._ending_in(name):
            return test_ids
        return [test_id for method in self._by_docstring.get(name, ()) for test_id in self._ending_in(method)]

    def _ending_in(self, name: str) -> list[str]:
        match = _UNITTEST.fullmatch(name)
        ending = _words(f"{match['owner']}.{match['test']}" if match else name)
        same_last_word = self._by_last_word.get(ending[-1], ())
        return [test_id for words, test_id in same_last_word if words[-len(ending) :] == ending]


def _words(name: str) -> list[str]:
    """Parameters in brackets stay with the last word, since they may hold any separator."""
    head, bracket, parameters = name.partition("[")
    *owners, last = _SEPARATOR.split(head)
    return [*owners, last + bracket + parameters]


def _tests_by_docstring(sources: Mapping[str, bytes]) -> dict[str, list[str]]:
    """unittest prints a docstring's first line after a test's name, and the lists hold that line instead."""
    tests = defaultdict(list)
    for path, source in sources.items():
        if not path.endswith(".py"):
            continue
        for owner in _classes(source):
            methods = [node for node in owner.body if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef)]
            for method in methods:
                if docstring := ast.get_docstring(method):
                    first_line = docstring.partition("\n")[0].strip()
                    tests[first_line].append(f"{path}::{owner.name}::{method.name}")
    return tests


def _classes(source: bytes) -> list[ast.ClassDef]:
    try:
        with warnings.catch_warnings(action="ignore"):
            return [node for node in ast.parse(source).body if isinstance(node, ast.ClassDef)]
    except (SyntaxError, ValueError):
        return []
