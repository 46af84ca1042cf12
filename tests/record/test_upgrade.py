"""What earlier releases stored is read as if it had been written today."""

import json

import pytest

from autocode import findings
from autocode.gate.watched import SettingsEdit
from autocode.model.assessment import ListedTest
from autocode.model.conditions import Condition
from autocode.process import seal
from autocode.record import reader, upgrade, verdict_file, view, writer
from autocode.verdict import decide
from tests.record.samples import KEY
from tests.support.tools import REPOSITORY
from tests.support.world import CHECK, World

STORED = REPOSITORY / "fixtures/stored"
FAILS_DIFFERENTLY = "These tests fail, and the base does not show that they failed in the same way:"
pytestmark = pytest.mark.usefixtures("stored_key")


def old_finding(text, level="UNVERIFIED", remedy="", option="", for_person=True, **later):
    return {"level": level, "text": text, "remedy": remedy, "option": option, "for_person": for_person, **later}


def old_record(folder, *old_findings, approved=(), **proof):
    """The first release's record, with these findings against its one condition."""
    document = json.loads((STORED / "record-v1/verification.json").read_text())
    verification = document["dossier"]
    verification["conditions"][0]["assessment"]["findings"] = list(old_findings)
    verification["proof"] |= proof
    verification |= {"approved": list(approved), "verdict_file": None, "runs": []}
    document["files"] = {}
    del document["seal"]
    (folder / "verification.json").write_bytes(seal.sealed(document, "record", KEY.encode()))
    return reader.load(folder)


def standing(record):
    return [finding for _, finding in decide(record.verification).findings]


@pytest.mark.parametrize(
    ("sentence", "code", "subjects"),
    [
        ("A person must approve C2: It looks right", "human-review", ["C2: It looks right"]),
        ("A person must approve UI: dark: It is dark", "human-review", ["UI: dark: It is dark"]),
        ("No test runs any of the changed lines: a.py:3-4.", "untested-change", ["the change"]),
        (f"{FAILS_DIFFERENTLY}\n  t.py::a: Error: x\n  t.py::b\n", "fails-differently", ["t.py::a", "t.py::b"]),
        ("t.py::a, t.py::b passes only after other tests have run.", "needs-other-tests", ["t.py::a, t.py::b"]),
        ("t.py::a fails with the assertion helpers that the base has in h.py.", "helper-loosened", ["t.py::a"]),
        (
            "t.py::a may pass only because h.py checks less: the change edits that file, and only tests use it.",
            "helper-weakened",
            ["t.py::a h.py"],
        ),
        ("a.py:3 treats the tested input 7 as a special case.", "special-case", ["a.py:3"]),
        ("a.py:3 makes a comparison that agrees with any value.", "always-equal", ["a.py:3"]),
        ("a.py:3 answers by the number of calls so far, and not from its arguments.", "call-count", ["a.py:3"]),
        ("a.py:3 is built differently for tests.", "detects-tests", ["a.py:3"]),
        ("a.py:3 reads the test file t.py.", "reads-tests", ["a.py:3"]),
        ("a.py:3 swallows an error, and no flipping test checks the result.", "swallowed-error", ["a.py:3"]),
        ("a.py:3 changes the private function `_f`, which only tests call.", "unreached-code", ["a.py:3"]),
        ("a.py:3 starts a new branch that computes a result, and no test runs it.", "untested-branch", ["a.py:3"]),
    ],
)
def test_an_old_sentence_gives_todays_key(sentence, code, subjects):
    assert upgrade.approval_key(sentence) == findings.approval_key(code, subjects)


@pytest.mark.parametrize(
    "sentence",
    [
        "5d41402abc4b2a76",
        "Something else.",
        f"{FAILS_DIFFERENTLY}\n  t.py::a\n  and 3 more\n",
    ],
)
def test_a_sentence_whose_subject_is_in_doubt_comes_back_unchanged(sentence):
    assert upgrade.approval_key(sentence) == sentence


def test_an_old_yes_holds_for_its_own_condition_and_for_none_with_a_shorter_id():
    answer = [True, "", "2026-01-01", "scope", f"{'0' * 64} A person must approve UI: dark: It is dark"]
    keys = [row[-1] for row in upgrade.approvals({"version": 1, "answers": [["id", answer]]})["answers"]]
    conditions = [Condition(name, "It is dark", "", CHECK, human_review=True) for name in ("UI", "UI: dark")]
    decision = World().having(conditions=tuple(conditions)).decide(approved=keys)
    assert [row.result for row in decision.rows] == ["UNVERIFIED", "PASS"]


def test_an_old_yes_holds_for_the_same_edit_of_the_settings_and_for_no_other():
    sentence = "a.json was edited during the agent's work (hooks). It sets what autocode checks, or whether it runs."
    same, other = (SettingsEdit("1", "a.json", {part: (None, "x")}).finding.key for part in ("hooks", "permissions"))
    assert same == upgrade.approval_key(sentence) != other


def test_the_tests_are_split_from_an_old_text(tmp_path):
    text = "3 tests failed:\n  t.py::a: assert 1 == 2\n  and 2 more\n"
    (finding,) = standing(old_record(tmp_path, old_finding(text, "FAIL", for_person=False, code="check-failed")))
    assert (finding.code, finding.text, finding.test_count) == ("check-failed", "3 tests failed:", 3)
    assert finding.tests == (ListedTest("t.py::a", "assert 1 == 2"),)


@pytest.mark.parametrize(
    ("fields", "actor"),
    [
        ({}, "approver"),
        ({"remedy": "Mend it."}, "author-or-approver"),
        ({"for_person": False, "option": "Pass a flag."}, "user"),
        ({"for_person": False, "option": "Pass a flag.", "remedy": "Mend it."}, "author"),
        ({"for_person": False, "option": "Pass a flag.", "level": "FAIL"}, "author"),
    ],
)
def test_an_old_finding_says_who_can_act(tmp_path, fields, actor):
    (finding,) = standing(old_record(tmp_path, old_finding("Something else.", **fields)))
    assert (finding.code, finding.actor) == ("unspecified", actor)


@pytest.mark.parametrize("sentence", ["A person must approve C1: Note: it looks right", "Something else."])
def test_an_old_record_can_be_approved_and_an_old_approval_holds(tmp_path, sentence):
    assert not standing(old_record(tmp_path, old_finding(sentence), approved=[sentence]))
    record = old_record(tmp_path, old_finding(sentence))
    writer.approve(record, [finding.key for finding in standing(record)])
    assert decide(reader.load(tmp_path).verification).verdict == "PASS"


def test_an_old_yes_lifts_no_other_finding_that_has_the_same_key_today(tmp_path):
    first, second = (f"a.py:3 treats the tested input {value} as a special case." for value in (1, 2))
    record = old_record(tmp_path, old_finding(first), old_finding(second), approved=[first])
    assert second in [finding.text for finding in standing(record)]


def test_the_first_releases_waived_tests_are_listed(tmp_path):
    report = view.build(old_record(tmp_path, waived=["t.py::a"]))
    assert [(expectation.test.id, expectation.allowed) for expectation in report.expectations] == [("t.py::a", True)]


def test_an_old_verdict_file_is_upgraded_with_the_help_of_its_record(tmp_path):
    (tmp_path / "verification.json").write_text('{"dossier": {"isolation": "checkout"}}')
    document = json.loads((STORED / "verdict-v1.json").read_text())
    del document["seal"]
    document |= {"record": str(tmp_path), "findings": [old_finding("A person must approve C1: x", conditionId="C1")]}
    verdict_file.write(tmp_path / "verdict.json", document, KEY.encode())
    summary = verdict_file.read(tmp_path / "verdict.json")
    assert not summary.had_sandbox
    assert [finding.key for _, finding in summary.findings] == [findings.approval_key("human-review", ["C1: x"])]


@pytest.mark.parametrize("text", ["[]", "{}", '{"dossier": {"proof": [], "plan": {"proof_kind": 1}}}'])
def test_a_record_of_any_other_shape_is_damaged(tmp_path, text):
    (tmp_path / "verification.json").write_text(text)
    with pytest.raises(reader.Damaged, match="corrupt"):
        reader.load_unchecked(tmp_path)
