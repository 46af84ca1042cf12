"""The catalogue of findings, against its page in the docs, the source and the other tests."""

import re
from collections import defaultdict
from pathlib import Path

import pytest

from autocode import findings
from autocode.model.assessment import ListedTest
from tests.support import corpus
from tests.support.tools import REPOSITORY

SOURCE = REPOSITORY / "src/autocode"
ENTRIES = {name: value for name, value in vars(findings).items() if isinstance(value, findings.Template)}
CODES = sorted({entry.code for entry in ENTRIES.values()})
ACTORS = {"author": "author", "user": "user", "approver": "approver", "author-or-approver": "author or approver"}


def text_of(folder, leaving_out):
    return "\n".join(path.read_text() for path in (REPOSITORY / folder).rglob("*.py") if path != Path(leaving_out))


def test_the_docs_give_each_code_its_verdict_and_who_can_act():
    page = (REPOSITORY / "docs/findings.md").read_text()
    rows = re.findall(r"^\| `([a-z-]+)` \| (.*?) \| (.*?) \| .+ \|$", page, re.MULTILINE)
    documented = {code: (set(verdicts.split("; ")), set(actors.split("; "))) for code, verdicts, actors in rows}
    catalogued = defaultdict(lambda: (set(), set()))
    for entry in ENTRIES.values():
        verdicts, actors = catalogued[entry.code]
        verdicts.add(f"{entry.level}, retryable" if entry.retryable else entry.level)
        actors.add(ACTORS[entry.actor])
    assert documented == catalogued
    assert len(rows) == len(documented)


def test_some_test_expects_each_code():
    tests = text_of("tests", leaving_out=__file__)
    expected_by_the_corpus = {case.code for case in corpus.cases()}

    def is_expected(code):
        return code in expected_by_the_corpus or re.search(rf'"((FAIL|UNVERIFIED) ([a-z-]+ )*)?{code}[" ]', tests)

    assert [code for code in CODES if not is_expected(code)] == []


def test_findings_come_from_the_catalogue_alone_and_every_entry_is_used():
    source = text_of("src", leaving_out=findings.__file__)
    makers = [path for path in SOURCE.rglob("*.py") if re.search(r"(?<!class )\bFinding\(", path.read_text())]
    # The view only shows again the message of a result that is already made.
    assert sorted(str(path.relative_to(SOURCE)) for path in makers) == ["findings.py", "record/view.py"]
    assert [name for name in ENTRIES if f"findings.{name}" not in source] == []


@pytest.mark.parametrize("name", ENTRIES)
def test_an_entry_says_what_to_do_to_whoever_can_act(name):
    entry = ENTRIES[name]
    if entry.level == "FAIL":
        assert entry.actor == "author"
    if entry.actor == "user":
        assert entry.option and not entry.remedy
    if entry.actor == "author-or-approver":
        assert entry.remedy and "autocode approve" in entry.option
    assert not re.search(r"(?<!\S)--[a-z]", entry.remedy), "an agent reads the remedy, so our flags go in the option"


def test_an_approvals_key_depends_on_the_code_and_the_subject_and_not_on_the_words():
    first, second = ListedTest("test_a", "assert 1 == 2"), ListedTest("test_b")
    key = findings.FAILS_DIFFERENTLY(tests=[first, second], command="pytest").key
    assert findings.FAILS_DIFFERENTLY(tests=[second, ListedTest("test_a", "other")], command="make test").key == key
    assert findings.FAILS_DIFFERENTLY(tests=[first]).key != key
    assert findings.NEEDS_OTHER_TESTS(tests=[first, second]).key != key


def test_a_long_list_of_tests_is_cut_and_all_of_them_count_for_the_key():
    tests = [ListedTest(f"test_{number}") for number in range(20)]
    finding = findings.FAILS_DIFFERENTLY(tests=tests)
    assert finding.details[-2:] == ["test_7", "and 12 more"]
    assert finding.key != findings.FAILS_DIFFERENTLY(tests=tests[:-1]).key


def test_a_tests_id_is_listed_on_one_short_line():
    (line,) = findings.REGRESSION(tests=[ListedTest("test_a[\n" + "x" * 100_000)]).details
    assert len(line) == 400 and "\n" not in line


def test_a_users_text_is_no_template():
    finding = findings.STUB(path="{line}.py", line=3, source_line="todo({command!r:>99})")
    assert finding.text == "{line}.py:3 adds a stub: `todo({command!r:>99})`."
