"""The stored formats are frozen: a key may be added, and none may be renamed, removed or given another meaning."""

import json
from dataclasses import replace

import pytest

from autocode import findings
from autocode.model.assessment import Assessment, ListedTest
from autocode.model.job import Job
from autocode.model.verification import ProofReport
from autocode.process.credentials import Mask
from autocode.record import formats, reader, result, verdict_file
from autocode.record.writer import RecordBuilder, masked, withdraw_verdict
from autocode.verdict import decide
from tests.record import samples
from tests.support.tools import REPOSITORY

GOLDEN = REPOSITORY / "fixtures/stored/golden-v1"
VARYING = ("verifiedAt", "seal", "json_sha256", "markdown_sha256", "evidence.json", "evidence.md", "criteria.json")
pytestmark = pytest.mark.usefixtures("stored_key")


def documents(folder):
    record = samples.write(samples.verification(verdict_file=str(folder / "verdict.json")), folder / "record")
    texts = {
        "result": result.current(record).dumps().decode(),
        "verdict": (folder / "verdict.json").read_text(),
        "evidence": (record.folder / "evidence.json").read_text(),
        "verification": (record.folder / "verification.json").read_text(),
    }
    return {name: json.loads(text.replace(str(folder), "/out")) for name, text in texts.items()}


def leaves(value, path=()):
    if isinstance(value, dict | list) and value:
        items = value.items() if isinstance(value, dict) else enumerate(value)
        return {where: leaf for name, item in items for where, leaf in leaves(item, (*path, name)).items()}
    return {path: "varies" if path[-1] in VARYING else value}


@pytest.mark.parametrize("name", ["result", "verdict", "evidence", "verification"])
def test_every_golden_key_is_still_written(tmp_path, name):
    """After renaming a field in model/, add it to `formats.STORED_AS`. Never edit a golden file to match."""
    golden, written = leaves(json.loads((GOLDEN / f"{name}.json").read_text())), leaves(documents(tmp_path)[name])
    assert {path: written.get(path, "missing") for path in golden} == golden


def test_a_record_and_its_verdict_file_read_back_whole(tmp_path):
    record = samples.write(samples.verification(verdict_file=str(tmp_path / "verdict.json")), tmp_path / "record")
    assert reader.load(record.folder) == record
    assert verdict_file.read(tmp_path / "verdict.json").findings == (("", samples.WAITING),)


@pytest.mark.parametrize(("isolation", "had_sandbox"), [("bubblewrap", True), ("checkout, no network", False)])
def test_a_summary_is_the_same_from_the_file_and_from_the_verification(tmp_path, isolation, had_sandbox):
    sample = replace(samples.measured(), verdict_file=str(tmp_path / "verdict.json"), isolation=isolation)
    record = samples.write(sample, tmp_path / "record")
    summary = verdict_file.read(tmp_path / "verdict.json")
    assert summary == verdict_file.summarize(record.verification, str(record.folder))
    assert summary.had_sandbox == had_sandbox


def test_a_withdrawn_verdict_is_no_pass(tmp_path):
    sample = samples.verification(proof=ProofReport(Assessment(("Shown.",))))
    job = Job(tmp_path, sample.pins.base, replace(sample.plan, goal="Use hunter2222"), sample.settings)
    samples.write(replace(sample, verdict_file=str(job.verdict_file)), tmp_path / "record")
    assert verdict_file.read(job.verdict_file).passed
    withdraw_verdict(job, Mask({"A_TOKEN": "hunter2222"}))
    document = json.loads(job.verdict_file.read_text())
    assert verdict_file.read(job.verdict_file) is None and document["goal"] == "Use [A_TOKEN]"
    assert document["gate"] == {"pass": False, "reasons": [findings.INTERRUPTED().reason]}
    assert findings.INTERRUPTED().code == "interrupted"


def test_the_first_release_fits_the_schemas():
    stored = GOLDEN.parent
    assert formats.VerdictFile.model_validate_json((stored / "verdict-v1.json").read_bytes()).gate.passed
    assert (
        formats.Evidence.model_validate_json((stored / "record-v1/evidence.json").read_bytes()).criteria[0].id == "C1"
    )


@pytest.mark.parametrize(
    "secret", ["passed", "candidate", "UNVERIFIED", "bbbbbbbb", "changed-tests", "5d41402abc", "worktree", "001-judge"]
)
def test_a_secret_that_looks_like_our_own_words_damages_nothing(tmp_path, secret):
    plain = samples.write(samples.verification(), tmp_path / "plain").verification
    hidden = reader.load(samples.write(samples.verification(), tmp_path / "masked", {"A_TOKEN": secret}).folder)
    assert (hidden.verification.runs, hidden.verification.pins) == (plain.runs, plain.pins)
    assert decide(hidden.verification).findings == decide(plain).findings


def test_secrets_and_surrogates_are_gone_from_every_file(tmp_path):
    sample = samples.verification(verdict_file=str(tmp_path / "verdict.json"))
    objection = Assessment.of(samples.finding("FAIL", "check-failed", "caf\udce9.py printed hunter2222."))
    sample = replace(sample, proof=replace(sample.proof, assessment=objection, flaky=("test_hunter2222",)))
    record = samples.write(sample, tmp_path / "record", {"A_TOKEN": "hunter2222"}, log="hunter2222")
    assert result.current(record).reasons == ["caf?.py printed [A_TOKEN]."]
    assert not [path for path in tmp_path.rglob("*") if path.is_file() and b"hunter2222" in path.read_bytes()]


def test_masking_lifts_no_finding_that_was_not_approved():
    first, second = (findings.DETECTS_TESTS(path=f"{name}.py", line=1) for name in ("hunter2222", "[A_TOKEN]"))
    sample = samples.verification(proof=ProofReport(Assessment(("Shown.",), (first, second))), approved=(first.key,))
    assert decide(masked(sample, Mask({"A_TOKEN": "hunter2222"}))).verdict == "UNVERIFIED"
    sample = replace(sample, proof=ProofReport(Assessment(("Shown.",), (first,))))
    assert decide(masked(sample, Mask({"A_TOKEN": "hunter2222"}))).verdict == "PASS"


def test_the_tests_of_a_finding_are_masked():
    finding = findings.REGRESSION(tests=[ListedTest("test[hunter2222]", "got hunter2222")], command="run hunter2222")
    sample = samples.verification(proof=ProofReport(Assessment.of(finding)))
    assert "hunter2222" not in repr(masked(sample, Mask({"A_TOKEN": "hunter2222"})))


def test_a_secret_in_an_artifacts_name_is_masked(tmp_path):
    (tmp_path / "left").mkdir()
    (tmp_path / "left/hunter2222.txt").touch()
    builder = RecordBuilder(tmp_path / "record", Mask({"A_TOKEN": "hunter2222"}))
    assert builder.keep_artifacts("logs/001.log", tmp_path / "left") == ("artifacts/001/[A_TOKEN].txt",)
