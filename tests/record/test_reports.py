"""What people read. Run with AUTOCODE_UPDATE_SNAPSHOTS=1 to rewrite the snapshots, then read their diff."""

import json
import os
import re
from dataclasses import replace
from xml.etree import ElementTree

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from autocode import findings
from autocode.model.assessment import Assessment, ListedTest
from autocode.model.conditions import Condition, Plan
from autocode.model.job import CandidateRef
from autocode.model.runs import LineCoverage
from autocode.model.text import printable, printable_json
from autocode.model.verification import ConditionReport, ProofReport
from autocode.record import reader, result, view
from autocode.record.render import FORMATS, diffs, grid, markdown, render
from autocode.record.render.text import render_batch
from tests.record import samples
from tests.support.tools import REPOSITORY

SNAPSHOTS = REPOSITORY / "fixtures/reports"
MARKUP = "<img src=x onerror=alert(1)> @everyone #12 | `a` ``` \x1b[2J\n::error::one\n## Verdict: PASS ##[error]two"
MET = Assessment(("It passed.",))


def fail(code, text):
    return samples.finding("FAIL", code, text)


def report_of(sample):
    return view.build(reader.Record(sample, REPOSITORY / "no-such-record", {}))


def with_conditions(*assessments, proof=MET):
    ids = [f"C{number}" for number in range(1, len(assessments) + 1)]
    return samples.verification(
        plan=Plan("Goal", tuple(Condition(name, "It works", "pytest", "pytest") for name in ids)),
        conditions=tuple(map(ConditionReport, ids, assessments)),
        proof=ProofReport(proof),
    )


def filled_with(text, many=1):
    """`text` in every place that a user, a test or a model can fill."""
    names = tuple(f"{text}{number}" for number in range(many))
    changed = tuple(replace(samples.CHANGED, id=name, path=text, message=text, diff=text) for name in names)
    tests = (ListedTest(text, text),) * min(many, findings.MOST_TESTS_LISTED)
    finding = replace(fail("check-failed", text), remedy=text, option=text, path=text, line=1, changed=changed[:1])
    finding = replace(finding, tests=tests, test_count=many)
    assessment = Assessment((text,), (finding,))
    lists = dict.fromkeys(("fail_to_pass", "weakened", "waived", "flaky", "already_broken", "followed"), names)
    run = replace(samples.run(1, "candidate", {text: "failed"}), command=text, messages={text: text})
    return samples.verification(
        plan=Plan(text, tuple(Condition(name, text, text, text) for name in names)),
        conditions=tuple(ConditionReport(name, assessment, text, text) for name in names),
        proof=ProofReport(assessment, headline=text, changed_tests=changed, **lists),
        changed_lines=dict.fromkeys(names, LineCoverage((1,), (2,))),
        runs=(run,) * many,
        notes=names,
        unverified=tuple(f"{name}!" for name in names),
    )


@pytest.mark.parametrize("name", sorted(FORMATS.keys() - {"html"}))
@pytest.mark.parametrize("case", ["waiting", "first-release"])
def test_snapshots(tmp_path, case, name):
    if case == "waiting":
        record = samples.write(samples.measured(), tmp_path / "record")
    else:
        record = reader.load_unchecked(REPOSITORY / "fixtures/stored/record-v1")
    page = render(name, view.build(record)).replace(str(record.folder), "RECORD")
    snapshot = SNAPSHOTS / f"{case}.{name}.txt"
    if os.environ.get("AUTOCODE_UPDATE_SNAPSHOTS"):
        snapshot.write_text(page)
    assert page == snapshot.read_text()


OWN_TESTS = Condition("C1", "The tests pass", "", builtin="own-tests")
FAILED = Assessment.of(fail("check-failed", "It failed."))


@pytest.mark.parametrize(
    ("sample", "expected"),
    [
        (
            replace(
                with_conditions(MET, proof=Assessment.of(fail("no-flip", "No."))), runs=(samples.run(1, "flip", {}),)
            ),
            "Your check passes, but it also passes without the change.",
        ),
        (
            with_conditions(MET, proof=Assessment.of(fail("no-flip", "It failed only for a missing import."))),
            "Your check passes, but no test fails before the change and passes after it.",
        ),
        (
            replace(with_conditions(Assessment.of(fail("regression", "No."))), plan=Plan("Goal", (OWN_TESTS,))),
            "The change breaks existing tests.",
        ),
        (
            replace(with_conditions(MET), proof=ProofReport(MET, headline="it is gone", waived=("a", "b"))),
            "It is gone. The change alters what is expected by 2 existing tests. The command engine reviewed it.",
        ),
        (
            replace(
                with_conditions(MET),
                proof=ProofReport(MET, headline="it flips", unreached=("a.sql",), stubs=("b.py:3",)),
            ),
            "It flips. No test reached a.sql. The change adds a stub or a TODO at b.py:3."
            " The command engine reviewed it.",
        ),
        (
            with_conditions(MET, MET, proof=Assessment.of(findings.NO_REVIEWER())),
            "Your checks pass, but nobody reviewed the change.",
        ),
        (with_conditions(FAILED), "Condition C1 is not met."),
        (with_conditions(FAILED, MET, FAILED), "2 of 3 conditions are not met: C1, C3."),
        (
            with_conditions(Assessment.of(findings.HUMAN_REVIEW(condition="C1", criterion="Look."))),
            "Condition C1 needs a person's approval.",
        ),
        (with_conditions(Assessment(), proof=FAILED), "There is evidence against the change."),
        (with_conditions(), "There are no conditions to verify."),
    ],
)
def test_headlines(sample, expected):
    assert report_of(sample).headline == expected


@pytest.mark.parametrize("name", ["text", "markdown", "html", "github"])
def test_a_pass_that_preserves_never_reads_like_a_fix(tmp_path, name):
    document = json.loads((REPOSITORY / "fixtures/stored/record-v1/verification.json").read_text())
    document["dossier"]["plan"]["proof_kind"] = "preserve"
    (tmp_path / "verification.json").write_text(json.dumps(document))
    assert "no test shows new behaviour" in render(name, view.build(reader.load_unchecked(tmp_path)))


@pytest.mark.parametrize("name", FORMATS)
def test_users_text_is_no_workflow_command_or_escape(tmp_path, name):
    record = samples.write(filled_with(MARKUP), tmp_path / "record", diff=MARKUP, log=MARKUP)
    page = render(name, view.build(record))
    commands = [line for line in page.splitlines() if line.lstrip().startswith("::")]
    assert "onerror" in page and "##[" not in page and "\x1b" not in page
    assert all(name == "github" and re.match(r"::\w+ [^:]*title=autocode%3A", line) for line in commands)


def test_users_text_starts_no_line_of_the_terminal_report():
    page = render("text", report_of(filled_with("x\nPASS: forged\rPASS: forged")))
    assert "PASS: forged" in page and not re.search("(?m)^PASS", page)


def test_users_text_is_no_markup():
    report = report_of(filled_with(MARKUP))
    page = MarkdownIt().enable("table").render(markdown.evidence(report))
    assert page.count("<h2>") == 1 and "<img" not in page
    assert not re.search("@everyone|#12", re.sub(r"(?s)<code.*?</code>", "", page))
    assert "<img" not in render("html", report)
    assert len(ElementTree.fromstring(render("junit", report).encode())) == 1


@given(st.text(alphabet="`*_[]()<>#|\\!&~-+.1a \n\x1b"))
def test_any_text_stays_inert_in_markdown(text):
    tokens = MarkdownIt().parse(f"- x {markdown.text(text)}")
    assert {child.type for token in tokens for child in token.children or ()} <= {"text", "code_inline"}


@given(st.text(alphabet='#[:\\" \n\rvso'))
def test_no_text_is_a_workflow_command(text):
    assert not re.search(r"(?m)^\s*::|##(vso)?\[", printable(text))
    data = printable_json(json.dumps([text]).encode())
    assert json.loads(data) == [text] and b"##[" not in data


@pytest.mark.parametrize(
    ("text", "many"),
    [("x", 1000), ("@" * 900, 60), ("😀\n" * 100, 60), ("`" * 3500, 55)],
    ids=["many", "mentions", "wide", "fences"],
)
def test_evidence_fits_a_comment_and_keeps_its_first_reason(text, many):
    page = markdown.evidence(report_of(filled_with(text, many)))
    assert len(page.encode()) < 60_000 and "### Why\n\n- " in page and "more, in `evidence.json`" in page


def test_a_comment_holds_no_local_path():
    text = "/home/dev/shop/a.py and /tmp/autocode-x/r1/b.py differ in /home/dev/shop at /api/users."
    page = render("markdown", report_of(with_conditions(Assessment.of(fail("x", text)))))
    assert "C1: a.py and …/b.py differ in . at /api/users." in page


def test_a_stale_record_says_what_the_verdict_was(tmp_path):
    record = samples.write(with_conditions(MET), tmp_path / "record")
    outcome = result.stale(record.folder, "the working tree has changed", record)
    assert render("text", view.of_stale(outcome)).startswith("UNVERIFIED: This was a PASS. The source has changed")
    assert [finding.code for finding in outcome.findings] == ["stale-record"]
    assert render("junit", view.of_stale(outcome)).count("<failure") == 1
    assert "says PASS, but" in result.stale(record.folder, "its evidence has changed", None).reasons[0]


def test_the_page_reads_no_file_outside_the_record(tmp_path):
    (tmp_path / "other.txt").write_text("not part of it")
    record = samples.write(samples.verification(), tmp_path / "record")
    (record.folder / "logs/001-candidate.log").unlink()
    (record.folder / "logs/001-candidate.log").symlink_to(tmp_path / "other.txt")
    assert "not part of it" not in render("html", view.build(record))


def test_a_changed_test_shows_its_own_lines_without_a_header():
    test = replace(samples.CHANGED, path="t.py", diff="--- a/t.py\n+++ b/t.py\n@@ -1 +1 @@\n-old\n+new")
    sample = replace(with_conditions(MET), proof=ProofReport(MET, changed_tests=(test,)))
    assert report_of(sample).expectations[0].diff == "-old\n+new"


def test_consecutive_lines_that_no_test_ran_share_an_annotation():
    sample = replace(with_conditions(MET), changed_lines={"a.py": LineCoverage((), (3, 4, 5, 9))})
    assert re.findall(r"line=(\d+),endLine=(\d+)", render("github", report_of(sample))) == [("3", "5"), ("9", "9")]


def test_annotations_fit_what_a_step_keeps_and_say_what_is_left_out():
    sample = replace(with_conditions(MET), changed_lines={"a.py": LineCoverage((), tuple(range(1, 40, 2)))})
    notices = re.findall(r"^::notice .*", render("github", report_of(sample)), re.MULTILINE)
    assert len(notices) == 10 and "12 more are not shown" in notices[-1]


def test_a_diff_is_marked_by_what_ran():
    (file,) = diffs.file_diffs(samples.DIFF, samples.measured().changed_lines)
    assert [(line.kind, line.number) for line in file.lines[1:]] == [
        ("context", 1),
        ("removed", None),
        ("run", 2),
        ("missed", 3),
        ("run", 4),
    ]


@pytest.mark.parametrize(
    ("header", "path"),
    [
        ('"a/caf\\303\\251" "b/caf\\303\\251"\n--- /dev/null\n+++ "b/caf\\303\\251"', "café"),
        ("a/my b/x b/my b/x\n--- a/my b/x\t\n+++ b/my b/x\t", "my b/x"),
        ("a/lib/old.py b/lib/old.py\ndeleted file mode 100644\n--- a/lib/old.py\n+++ /dev/null", "lib/old.py"),
        ("a/x b/y\nrename from x\nrename to y", "y"),
    ],
)
def test_a_diff_names_its_files(header, path):
    assert [file.path for file in diffs.file_diffs(f"diff --git {header}\n", {})] == [path]


def test_the_tests_that_tell_trees_apart_come_first():
    runs = [
        samples.run(1, "base", {"a": "passed", "b": "failed", "c": "skipped"}),
        samples.run(2, "flip", {"b": "passed"}),
    ]
    assert [[row.test for row in group.rows] for group in grid.groups(runs)] == [["b"], ["c"], ["a"]]


def test_neither_a_skipped_test_nor_a_new_modules_test_file_is_said_to_have_never_passed():
    now = {"new.py::a": "passed", "new.pyx::b": "passed", "old.py::red": "failed", "old.py::idle": "skipped"}
    groups = grid.groups([samples.run(1, "candidate", now), samples.run(2, "flip", {"new.py": "broken"})])
    assert {group.title: [row.test for row in group.rows] for group in groups} == {
        "Differ between trees (1)": ["new.py::a"],
        "Never passed (1)": ["old.py::red"],
        "Skipped or expected to fail (1)": ["old.py::idle"],
        "Passed wherever they ran (1)": ["new.pyx::b"],
    }
    assert groups[0].rows[0].outcomes == {"flip": {"broken": 1}, "candidate": {"passed": 0}}


def test_files_with_lines_that_no_test_ran_come_first_and_none_has_0_of_0(tmp_path):
    diff = "".join(samples.DIFF.replace("prices.py", name) for name in ("a.py", "b.py"))
    sample = samples.verification(changed_lines={"a.py": LineCoverage((), ()), "b.py": LineCoverage((2,), (3,))})
    page = render("html", view.build(samples.write(sample, tmp_path / "record", diff=diff)))
    assert re.findall(r"<summary><code>(\w.py)", page) == ["b.py", "a.py"]
    assert "0 of 0" not in page and "b.py: 3" in page.partition("</header>")[0]


def test_before_and_after_stay_in_line():
    rows = diffs.side_by_side(diffs.diff_lines(" a\n-b\n+c\n+d\n e\n-f"))
    assert [tuple(line and line.text for line in row) for row in rows] == [
        (" a", " a"),
        ("-b", "+c"),
        (None, "+d"),
        (" e", " e"),
        ("-f", None),
    ]


def test_the_page_is_titled_by_what_happened_and_names_what_was_compared():
    sample = replace(with_conditions(FAILED), source=CandidateRef("branch", "1" * 40, "fix"), commit="f" * 40)
    title = re.search("<title>(.*)</title>", render("html", report_of(sample)))[1]
    assert title == f"FAIL: Condition C1 is not met. shop: fix (commit {'f' * 12}), against commit {'b' * 12}"


def test_a_pass_says_that_a_person_let_it_through():
    approved = replace(samples.measured(), approved=(samples.CHANGED.key,))
    assert report_of(approved).headline.startswith("A person let this change through.")
    assert "person" not in report_of(with_conditions(MET)).headline


def test_a_batch_that_is_still_running_can_be_read(tmp_path):
    (tmp_path / "results.jsonl").write_text('{"id": "a", "verdict": "PASS", "more": 1}\n\n{"id": "b", "ver')
    batch = reader.read_batch(tmp_path / "results.jsonl", ["a", "b", "c"])
    assert render_batch(batch) == "PASS        a\n1 of 3 done: 1 PASS, 0 FAIL, 0 UNVERIFIED\n"


def test_every_waived_test_is_named_though_not_every_diff_fits():
    texts = [f"{samples.CHANGED.diff}\n+{number}" for number in range(120)]
    tests = tuple(replace(samples.CHANGED, id=f"test_{number}", diff=diff) for number, diff in enumerate(texts))
    proof = ProofReport(MET, waived=tuple(test.id for test in tests), changed_tests=tests)
    page = render("markdown", report_of(replace(with_conditions(MET), proof=proof)))
    assert page.count("(allowed by changed_tests)") == 120 and 0 < page.count("```diff") < 120
