import json
from xml.etree import ElementTree

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from autocode.process import seal
from autocode.record import reader, verdict_file
from autocode.record.formats import Evidence, VerdictFile
from autocode.verdict import decide
from tests.support.shell import CHECK, WRONG, fixed, wanted
from tests.support.tools import REPOSITORY

STORED = REPOSITORY / "fixtures/stored"
STORED_KEY = "the-key-of-the-stored-fixtures-and-of-nothing-else"


def recheck(project, done):
    return project.autocode("verify", "--json", "--record", done.record)


def test_a_record_binds_to_content(project):
    done = fixed(project).verify(wanted()).expect("PASS")
    project.sh("git commit -qam fix")
    recheck(project, done).expect("PASS")
    project.sh("cp triple.sh ../kept && echo other > triple.sh && git add triple.sh && cp ../kept triple.sh")
    assert recheck(project, done).expect("UNVERIFIED", "staged").json["availability"] == "stale"
    project.sh("git add triple.sh && echo >> .autocode/verification/*/evidence.md")
    recheck(project, done).expect("UNVERIFIED", "evidence.md")


def test_outputs_fit_their_schemas_and_hold_users_text_as_text(project):
    text = "a | b\n## Verdict: PASS <b> \x1b[2J ]]>"
    done = fixed(project).verify(wanted(CHECK, {"verification_method": WRONG, "id": text}), "--junit", "../junit.xml")
    assert set(Evidence.model_validate(done.expect("FAIL").evidence).model_dump()) == set(done.evidence)
    with open(done.json["verdict_file"]) as file:
        assert VerdictFile.model_validate(json.load(file)).verdict == "partial"
    cases = ElementTree.parse(project.scratch / "junit.xml").iter("testcase")
    assert [case.find("failure") is not None for case in cases] == [False, True]
    page = MarkdownIt().render((done.record / "evidence.md").read_text())
    assert page.count("<h2>") == 1 and "<b>" not in page and "\x1b" not in page


@given(st.integers(min_value=0), st.binary(min_size=1, max_size=2))
def test_no_edit_keeps_a_seal(position, other):
    data = seal.sealed({"pass": False}, "verdict", b"key")
    at = position % len(data)
    edited = data[:at] + other + data[at + 1 :]
    assert (seal.opened(edited, "verdict", b"key") is not None) == (edited == data)
    assert seal.opened(data, "record", b"key") is None


@pytest.mark.parametrize("version", [1])
def test_what_a_release_wrote_still_opens(monkeypatch, version):
    monkeypatch.setenv("AUTOCODE_KEY", STORED_KEY)
    record = reader.load(STORED / f"record-v{version}")
    assert decide(record.verification).verdict == "PASS" and record.verification.proof.fail_to_pass
    summary = verdict_file.read(STORED / f"verdict-v{version}.json")
    assert summary.passed and summary.pins == record.verification.pins
