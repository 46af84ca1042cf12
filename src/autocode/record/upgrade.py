"""What earlier releases stored, brought into today's form as it is read. No other module knows of an earlier release.

Each function takes a parsed document whose seal has been checked, and changes nothing on disk. Keys are only ever
added to a stored format, so an old document is recognised by the keys that it lacks. The Stop hook loads this module,
so it imports only the standard library at its top.
"""

import contextlib
import json
import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from autocode import findings

if TYPE_CHECKING:  # the Stop hook has no verification
    from autocode.model.verification import Verification

Document = dict[str, Any]

# Records and verdict files

_NO_CODE = "unspecified"  # the first release stored no codes

# The first release stored no headline, and only the kind of proof that was demanded.
_HEADLINES = {
    "bugfix": "a check failed before the change and passes after it",
    "feature": "a check did not pass before the change and passes after it",
    "preserve": "the checks still pass, but no test shows new behaviour",
}

# The JUnit report of the releases that put no checksum in it.
_JUNIT = rb"(?s)<\?xml version='1.0' encoding='utf-8'\?>\n<testsuite name=\"autocode\" tests=.*</testsuite>\n"


def record(document: Document) -> Document:
    """Upgrades verification.json in place."""
    verification = document["dossier"]
    _upgrade_proof(verification["proof"], verification["plan"]["proof_kind"])

    old_findings = []
    for report in (*verification["conditions"], verification["proof"]):
        for finding in report["assessment"]["findings"]:
            if "key" not in finding:
                old_findings.append((finding["text"], finding))
                _upgrade_finding(finding)

    # Two sentences can lead to one key, and a yes to one of them must not lift the other.
    approved = verification.get("approved", [])
    keys = {sentence: finding["key"] for sentence, finding in old_findings}
    still_waiting = {finding["key"] for sentence, finding in old_findings if sentence not in approved}
    upgraded = [keys.get(entry, entry) for entry in approved]
    verification["approved"] = [key for key in upgraded if key not in still_waiting]
    return document


def verdict_file(document: Document) -> Document:
    """Upgrades a verdict file in place."""
    for finding in document["findings"]:
        if "key" not in finding:
            _upgrade_finding(finding)
    if "hadSandbox" not in document:
        document["hadSandbox"] = _had_sandbox(Path(document["record"]))
    return document


def is_old_junit_report(data: bytes) -> bool:
    return re.fullmatch(_JUNIT, data) is not None


def _had_sandbox(record_folder: Path) -> bool:
    """Only the record said so. It decides no verdict, only a reminder, so its seal is not checked."""
    try:
        isolation = json.loads((record_folder / "verification.json").read_bytes())["dossier"]["isolation"]
    except (OSError, ValueError, TypeError, KeyError):
        return True
    return not str(isolation).startswith("checkout")


def _upgrade_proof(proof: Document, demanded_kind: str) -> None:
    if proof.get("kind"):
        return
    proof["kind"] = demanded_kind
    proof["headline"] = _HEADLINES.get(demanded_kind, "")
    names = (*proof["changed"], *proof["waived"])
    proof["changed_tests"] = [{"id": name, "path": "", "message": "", "diff": "", "key": ""} for name in names]


def _upgrade_finding(finding: Document) -> None:
    sentence = finding["text"]
    code, subjects = _recognise(sentence) if finding["for_person"] else (_NO_CODE, [])
    finding.setdefault("code", code)
    finding["key"] = findings.approval_key(code, subjects) if subjects else sentence
    finding["actor"] = _actor(finding)
    finding["text"], finding["tests"], finding["test_count"] = _split_off_tests(sentence)


def _actor(finding: Document) -> str:
    if finding["level"] == "FAIL":
        return findings.AUTHOR
    if finding["for_person"]:
        return findings.AUTHOR_OR_APPROVER if finding["remedy"] else findings.APPROVER
    return findings.USER if finding["option"] and not finding["remedy"] else findings.AUTHOR


def _split_off_tests(sentence: str) -> tuple[str, list[Document], int]:
    """The text, its tests and their count. The second release listed them in the text, one to an indented line."""
    match = re.fullmatch(r"(.*:)\n((?:  .*\n)+?)(?:  and (\d{1,9}) more\n)?", sentence)
    if match is None:
        return sentence, [], 0
    text, listing, unlisted = match.groups()
    tests = []
    for line in listing.removesuffix("\n").split("\n"):
        test_id, _, message = line.strip().partition(": ")
        tests.append({"id": test_id, "message": message})
    return text, tests, len(tests) + int(unlisted or 0)


# Batches


def batch_header(header: Any, row_ids: Callable[[], list[str]]) -> Any:
    """An earlier batch.json has no `ids`, because a folder held one batch: every row in it belongs to that batch."""
    if isinstance(header, dict) and header.get("ids") is None:
        return {**header, "ids": row_ids()}
    return header


def is_swebench_report_without_checksum(data: bytes) -> bool:
    """Earlier reports and summaries have no checksum, so they are known by their keys and their exact formatting.

    SWE-bench's own harness indents by four, and an editor seldom keeps our exact bytes.
    """
    import orjson  # which wrote them; the Stop hook never comes here

    try:
        is_formatted_by_us = orjson.dumps(orjson.loads(data), option=orjson.OPT_INDENT_2) == data
    except (orjson.JSONDecodeError, orjson.JSONEncodeError):
        return False
    return is_formatted_by_us and (b'\n    "autocode": {' in data or b'\n  "failure_reasons": {' in data)


# Approvals, whose key used to be the finding's sentence

_FAILS_DIFFERENTLY = "These tests fail, and the base does not show that they failed in the same way:"
_UNTESTED_CHANGE = "No test runs any of the changed lines: "

# A pattern's groups make up the approval's subject. A sentence that leaves its subject in doubt fits none of them.
_PLACE = r"(.+?:\d+)"
_SENTENCES = {
    r"(?s)A person must approve (.+)": findings.HUMAN_REVIEW,
    r"(.+) may pass only because( .+) checks less: the change edits that file, .+": findings.HELPER_WEAKENED,
    r"(.+) passes only after other tests have run\.": findings.NEEDS_OTHER_TESTS,
    r"(.+) fails with the assertion helpers that the base has in .+": findings.HELPER_LOOSENED,
    r"(.+) was edited during the agent's work( \(.+\))?\. It sets .+": findings.SETTINGS_EDITED,
    rf"{_PLACE} treats the tested input .+": findings.SPECIAL_CASE,
    rf"{_PLACE} .*agrees with any value.*": findings.ALWAYS_EQUAL,
    rf"{_PLACE} answers by the number of calls so far.+": findings.CALL_COUNT,
    rf"{_PLACE} (?:detects that a test|is built differently|replaces a part of the test) .+": findings.DETECTS_TESTS,
    rf"{_PLACE} reads (?:its caller's code|the test file) .+": findings.READS_A_TEST_FILE,
    rf"{_PLACE} swallows an error, .+": findings.SWALLOWED_ERROR,
    rf"{_PLACE} changes the private function .+": findings.UNREACHED_CODE,
    rf"{_PLACE} starts a new branch .+": findings.UNTESTED_BRANCH,
}


def approval_key(old_sentence: str) -> str:
    """Today's key for that sentence. Anything else comes back unchanged, so at worst the person is asked again."""
    code, subjects = _recognise(old_sentence)
    return findings.approval_key(code, subjects) if subjects else old_sentence


def _recognise(sentence: str) -> tuple[str, list[str]]:
    """The code and the subjects of a finding that a person can approve. No subjects: they cannot be told."""
    if " " not in sentence:  # today's keys, which need not cost the hook the patterns below
        return _NO_CODE, []
    if sentence.startswith(_UNTESTED_CHANGE):
        return findings.UNTESTED_CHANGE.code, ["the change"]
    text, tests, test_count = _split_off_tests(sentence)
    if text == _FAILS_DIFFERENTLY and len(tests) == test_count:
        return findings.FAILS_DIFFERENTLY.code, [test["id"] for test in tests]
    for pattern, entry in _SENTENCES.items():
        if match := re.fullmatch(pattern, sentence):
            return entry.code, ["".join(match.groups(""))]
    return _NO_CODE, []


# The gate's state, and the files that `hook install` wrote

_OUTCOMES = {"resting": "suspended", "spent": "block_limit"}  # as the first release named them

# The digest of every template in gate/templates that was ever released. An edit adds one, and none is ever taken out.
RELEASED_TEMPLATES = {
    "SKILL.md": ("277b0ab980b760ee", "d171bd9baae54908", "9cdd28cabc7c1b54", "839d9f203bebb111", "4ca4536b5b991b18"),
    "autocode.rules": ("41ad7798b04f8518", "ced612848173e08c"),
    "opencode.js": ("b8c3503867625959", "ca8ca715aa8b8e88"),
}


def former_files(files: Mapping[str, str]) -> dict[str, str]:
    """Where the first release put a host's `files`, for those that have moved. Each comes with its template."""
    skills = [name for name, template in files.items() if template == "SKILL.md"]
    return {name.replace("/autocode-verify/", "/verify/"): "SKILL.md" for name in skills}


def ledger(document: Document) -> Document:
    outcome = document.get("outcome", "")
    return document | {"outcome": _OUTCOMES.get(str(outcome), outcome)}


def approvals(document: Document) -> Document:
    """Version 1 kept a finding's sentence as the key, after the digest of the source that the answer holds for."""
    if document["version"] != 1:
        return document
    rows = []
    for _, (is_yes, reason, at, scope, old_key) in document["answers"]:
        match = re.fullmatch(r"(?s)([0-9a-f]{64}) (.*)", old_key)
        source, sentence = match.groups() if match else ("", old_key)
        rows.append([is_yes, reason, at, scope, source, approval_key(sentence)])
    # Two sentences can lead to one key. The last row counts, and a no must outweigh a yes.
    rows.sort(key=lambda row: not row[0])
    return document | {"version": 2, "answers": rows}


def worktree_of_state(folder: Path) -> Path | None:
    """Earlier releases named the worktree that a folder of state is for only in its tasks and its approvals."""
    for path in (folder / "task.json", folder / "approvals.json", *folder.glob("turns/*/task.json")):
        with contextlib.suppress(OSError, ValueError, TypeError, KeyError, AttributeError):
            document = json.loads(path.read_bytes())
            return Path(document.get("content", document)["root"])
    return None


def is_the_gates_record(verification: "Verification", is_commit: Callable[[str], bool]) -> bool:
    """Earlier releases did not mark the gate's records, so they are known by what only the gate does.

    It defers the suite, and it verifies a turn against a base that is no commit of the user's. Where `verify --auto`
    has guessed a base, a note says so.
    """
    assessments = [report.assessment for report in verification.conditions] + [verification.proof.assessment]
    for assessment in assessments:
        if any(finding.code == findings.SUITE_DEFERRED.code for finding in assessment.findings):
            return True
    has_guessed_base = any(note.startswith("The base is ") for note in verification.notes)
    may_be_a_turn = verification.plan.auto and verification.source.kind == "worktree" and not has_guessed_base
    return may_be_a_turn and not is_commit(verification.pins.base)
