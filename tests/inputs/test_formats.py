"""The formats that people already keep their criteria in."""

import contextlib
import json
import re
import shutil

import pytest
from hypothesis import given
from hypothesis import strategies as st

from autocode.inputs.spec import FORMATS, load_spec, read_spec
from autocode.inputs.spec.spec_file import SpecFile
from autocode.model.errors import Refused
from tests.support.tools import REPOSITORY

SPECS = REPOSITORY / "fixtures/specs"
# For each format: its sample, the goal, the ids, and the text of the first criterion.
EXPECTED = {
    "speckit": (
        "spec.md",
        "Rounded totals",
        "US1.1 US1.2 US2.1 FR-001 FR-001a SC-001",
        "**Given** prices of 0.1 and 0.2, **When** they are added, **Then** the total is 0.30",
    ),
    "kiro": (
        "requirements.md",
        "Totals are rounded to cents.",
        "1.1 1.2 2.1",
        "WHEN prices are added, THE Till SHALL round to cents",
    ),
    "kiro-bugfix": (
        "bugfix.md",
        "Totals leave out the first item.",
        "2.1 2.2 3.1",
        "WHEN a basket has two items THEN the system SHALL count both",
    ),
    "openspec": (
        "specs/totals/spec.md",
        "Totals are rounded to cents.",
        "Cents-add-up-exactly Rounding-Empty",
        "Rounding: Cents add up exactly. **WHEN** 0.1 and 0.2 are added **THEN** the total is 0.30",
    ),
    "gherkin": (
        "totals.feature",
        "Rounded totals",
        "REQ-7 A-receipt-shows-cents",
        "Cents add up; Given an open till; When 0.1 and 0.2 are added; Then the total is 0.30",
    ),
    "backlog": ("task.md", "Totals: round to cents", "#1 #3", "Totals are rounded to cents"),
    "ralph": ("prd.json", "Totals are rounded to cents", "US-001.1 US-001.2 US-002", "Totals: Cents add up"),
    "issue": (
        "issue.md",
        "Round totals to cents",
        "AC-1 AC-2",
        "`total([0.1, 0.2])` gives 0.30, and not a digit more - also for a refund",
    ),
}
each_format = pytest.mark.parametrize("name", FORMATS)


def sample(name):
    return SPECS / name / EXPECTED[name][0]


def rows(text, name="f.md"):
    return {condition.id: condition.criterion for condition in read_spec(text, name).conditions}


def ids(plan):
    return " ".join(condition.id for condition in plan.conditions)


@each_format
def test_each_criterion_keeps_its_id_and_nothing_is_run(name):
    path = sample(name)
    assert next(key for key, read in FORMATS.items() if read(SpecFile(str(path), path.read_text()))) == name
    plan = load_spec(path, "--spec")
    assert (plan.goal, ids(plan), plan.conditions[0].criterion) == EXPECTED[name][1:]
    assert all(condition.named_by_tests and condition.command is None for condition in plan.conditions)
    assert plan.proof_kind == ("bugfix" if name == "kiro-bugfix" else "feature")


@each_format
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_from_windows_reads_the_same(name, encoding, tmp_path):
    copy = shutil.copytree(SPECS / name, tmp_path / name) / EXPECTED[name][0]
    copy.write_text(sample(name).read_text(), encoding=encoding, newline="\r\n")
    assert load_spec(copy, "--spec") == load_spec(sample(name), "--spec")


@each_format
@pytest.mark.parametrize("case", [str.lower, str.upper])
def test_another_letter_case_reads_the_same(name, case):
    text = sample(name).read_text()
    recased = case(text).replace(": TRUE", ": true").replace(": FALSE", ": false")
    assert repr(rows(recased, sample(name).name)).lower() == repr(rows(text, sample(name).name)).lower()


@pytest.mark.parametrize(
    ("name", "note"),
    [
        ("speckit", "undecided: FR-002"),
        ("speckit", "Edge Cases (1)"),
        ("issue", "Plan (1), Out of scope (1)"),
        ("backlog", "Definition of Done (1)"),
        ("openspec", "REMOVED requirements no longer hold: Raw totals"),
        ("kiro-bugfix", "1.x describe the defect"),
    ],
)
def test_what_is_left_out_is_named(name, note):
    assert note in " ".join(load_spec(sample(name), "--spec").notes)


@pytest.mark.parametrize(
    "text",
    [
        "### ✅ ACCEPTANCE (BDD)\n1. one\n1. two\n### Later\n- three",
        "Acceptance criteria\n===\n* one\n\n* two",
        "**Acceptance criteria.**\n- one\n- two\n\n**Out of scope**\n- three",
        "Steps:\n- zero\nAcceptance criteria:\n- one\n- two",
        "Intro<br>Acceptance criteria<br>- one<br>- two",
        "## Akzeptanzkriterien\n\u2022 one\n\u2022 two <!-- a remark -->",
        "<details><summary>Acceptance criteria</summary>\n\n[x] one\n[ ] two\n</details>",
        "## Acceptance\nAll of these:\n- one\n### Backend\n- two\n\nNot in scope:\n- three",
        "## Acceptance\none\n\ntwo",
        "## Acceptance\n| Id | Text |\n|---|---|\n| AC-1 | one |\n| AC-2 | two |",
        "## Done when\n- **AC-1**: one\n- AC-2 \u2013 two\n- [ ] I ran the tests",
        "## Goal\nA goal\n## Acceptance criteria\n> - one\n> - two",
    ],
)
def test_the_ways_issues_are_written(text):
    assert rows(text) == {"AC-1": "one", "AC-2": "two"}


def test_colour_codes_and_decomposed_accents_change_nothing():
    text = "### Requirement: a\n\x1b[1m#### Scenario: Le rec\u0327u est juste\x1b[0m\n- b"
    assert [*rows(text)] == ["Le-re\xe7u-est-juste"]


def test_the_steps_of_a_scenario_are_one_criterion():
    steps = "- Given a\n- When b\n- Then c\n- And d\n- When e, then f\n### Scenario: g\n- h\n- i"
    assert [*rows(f"## Acceptance\n{steps}").values()] == [
        "Given a When b Then c And d",
        "When e, then f",
        "Scenario: g: h i",
    ]


def test_translated_files_are_read_by_their_structure():
    kiro = "## Vaatimukset\n### Vaatimus 4: Summa\n**Tarina:** x\n#### Ehdot\n1. yksi\n2. kaksi"
    assert rows(kiro) == {"4.1": "yksi", "4.2": "kaksi"}
    story = "### Tarina 2 - Summa (Prioriteetti: P1)\n**Tilanteet**:\n1. **Kun** a, **niin** b"
    assert [*rows(story)] == ["US2.1"]
    bug = "## Nyt\n1.1 a\n## Oikein\n2.1 b\n## Ennallaan\n3.1 c"
    assert rows(bug) == {"2.1": "b", "3.1": "c"}
    feature = "# language: de\nFunktionalität: Summe\n  Szenario: Alles wird addiert\n    Wenn a"
    assert rows(feature, "/dev/stdin") == {"Alles-wird-addiert": "Alles wird addiert; Wenn a"}


def test_requirements_in_every_form():
    text = (
        "## Requirements\n- **FR-1 Title.** one\n- Group\n  - FR-A2: two\n- **BR-3** - three\n- **FR-1**: again\n"
        "### NFR-4: Speed\nfour\n## Links\n- **JIRA-12**: a ticket\n\n| Id | Test |\n|---|---|\n| FR-1 | t |"
    )
    assert rows(text) == {
        "FR-1": "**Title.** one",
        "FR-A2": "two",
        "BR-3": "three",
        "FR-1-no-2": "again",
        "NFR-4": "Speed four",
    }


def table(header, *lines):
    return "\n".join(f"| {line} |" for line in (header, re.sub(r"[^|]+", "---", header), *lines)) + "\n\n"


TABLES = {
    "an id in any column": (
        "## Requirements\n"
        + table("# | Ref | Text", "1 | FR-1 | one", "**Speed** | | ", " | | ")
        + table("Area | ID | Text", "Till | **FR-2** | two", "Till | FR-3 | [Short title]"),
        {"FR-1": "one", "FR-2": "Till | two"},
    ),
    "a later table only refers": (
        "## Requirements\n" + table("ID | Text", "FR-1 | one") + "## Tests\n" + table("ID | Test", "FR-1 | t"),
        {"FR-1": "one"},
    ),
    "a story's scenarios": (
        "### User Story 2 - Sums (Priority: P1)\n" + table("# | Given | When | Then", "3 | a | b | Then c"),
        {"US2.3": "**Given** a | **When** b | Then c"},
    ),
    "kiro": (
        "### Requirement 4\n#### Acceptance Criteria\n" + table("# | Text | Covers", "2 | one | FR-9"),
        {"4.2": "one | FR-9"},
    ),
    "kiro-bugfix": (
        "## Now\n" + table("# | Text", "1.1 | a") + "## Expected\n" + table("# | Text", "2.1 | b"),
        {"2.1": "b"},
    ),
    "backlog": (
        "---\nid: task-1\ntitle: Sums\n---\n## Acceptance Criteria\n" + table("Done | # | Text", "[x] | #2 | one"),
        {"#2": "one"},
    ),
    "an issue": ("## Acceptance\n" + table("Done | ID | Text", "\u2705 | REQ-7 | one"), {"REQ-7": "one"}),
    "no acceptance heading": ("## Requirements\n" + table("ID | Text", "REQ-7 | one"), {"REQ-7": "one"}),
}


@pytest.mark.parametrize("case", TABLES)
def test_criteria_in_tables(case):
    text, expected = TABLES[case]
    assert rows(text) == expected


def test_our_own_conditions_in_a_table():
    text = "## Goal\nSums\n## Completion conditions\n" + table("ID | Text | Verify", r"**c1** | one | `ls \| grep a`")
    (condition,) = read_spec(text, "f.md").conditions
    assert (condition.id, condition.criterion, condition.command) == ("c1", "one", "ls | grep a")


@pytest.mark.parametrize(
    "mention",
    [
        "- FR-13 of the labels spec must still hold",
        "- **FR-13** stays as it is",
        "\nFR-13 (labels spec) is unchanged.",
        "## Assumptions & Dependencies\n- **FR-13**: System MUST label",
        "## Related specs\n" + table("ID | Spec", "FR-13 | 001-labels"),
    ],
)
def test_a_mention_of_another_specs_id_is_no_requirement(mention):
    own = "## Functional Requirements\n- FR-1: one\n### Dependencies\n- **FR-2** must hold\n"
    assert [*rows(own + mention)] == ["FR-1", "FR-2"]


def test_any_fourth_level_heading_with_a_text_is_an_openspec_scenario():
    steps = "- **WHEN** it is added\n- **THEN** it holds\n"
    text = f"### Requirement: Totals\nIt SHALL add.\n#### Scenario: Two\n{steps}#### No items\n{steps}#### Bare\n"
    assert [*rows(text)] == ["Totals-Two", "Totals-No-items"]


def test_a_folder_stands_for_its_specs():
    assert ids(load_spec(SPECS / "openspec", "--spec")) == "Receipts-show-cents Cents-add-up-exactly Rounding-Empty"
    assert load_spec(SPECS / "kiro", "--spec") == load_spec(sample("kiro"), "--spec")
    with pytest.raises(Refused, match="Name the file"):
        load_spec(SPECS, "--spec")


@pytest.mark.parametrize(
    ("select", "picked"),
    [
        (["fr_001"], "FR-001"),
        (["US1"], "US1.1 US1.2"),
        (["SC-001", "fr-*"], "FR-001 FR-001a SC-001"),
    ],
)
def test_select(select, picked):
    plan = load_spec(sample("speckit"), "--spec", select)
    assert ids(plan) == picked
    assert f"left out {6 - len(plan.conditions)} of 6" in plan.notes[0]


@pytest.mark.parametrize(
    ("text", "name", "select", "naming"),
    [
        ("## Testing\n- [ ] I ran the tests", "f.md", (), "no acceptance criteria"),
        ("", "f.md", (), "no acceptance criteria"),
        ("- **FR-001**: System MUST [a capability]", "f.md", (), "placeholders"),
        ("### Requirement: <!-- a -->\n#### Scenario: <!-- b -->\n- **WHEN** <!-- c -->", "f.md", (), "placeholders"),
        ("Feature: Nothing yet", "f.feature", (), "no criteria"),
        ("Feature: a\nScenario: b\nGiven c\nstray", "f.feature", (), "line 4"),
        ('{"userStories": [{"id": "A", "acceptanceCriteria": [3]}]}', "f", (), r"acceptanceCriteria\[0\] \(in A\)"),
        ("## Acceptance\n- one", "f.md", ["AC-1", "AC-[1]*"], "matches none.*AC-1"),
        ("## Acceptance\n" + "- a\n" * 1001, "f.md", (), "more than 1000 criteria"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_refusals(text, name, select, naming):
    with pytest.raises(Refused, match=naming):
        read_spec(text, name, select)


LINES = sorted({line for name in FORMATS for line in sample(name).read_text().splitlines()})


@given(st.lists(st.sampled_from(LINES) | st.text(max_size=8), max_size=12), st.sampled_from(["f", "f.feature"]))
def test_any_mix_of_lines_gives_distinct_criteria_or_a_refusal(lines, name):
    with contextlib.suppress(Refused):
        conditions = read_spec("\n".join(lines), name).conditions
        assert len({condition.id for condition in conditions}) == len(conditions)
        assert all(condition.id and condition.criterion and condition.command is None for condition in conditions)


@given(
    st.lists(st.from_regex(r"[c-f]{3,6}( [c-f]{1,6}){0,3}", fullmatch=True), min_size=1, max_size=5),
    st.sampled_from(["- ", "* [x] ", "1. ", "2) [ ] "]),
    st.sampled_from(["\n", "\n\n", "\n### More\n", "\n\n**More**\n", "\nMore:\n", "\n\n---\n"]),
)
def test_no_item_under_the_heading_is_lost(texts, bullet, between):
    assert [*rows("## Acceptance criteria\n" + between.join(bullet + text for text in texts)).values()] == texts


def test_import_prints_a_spec_that_reads_back_the_same(project):
    done = project.autocode("import", sample("speckit"))
    assert read_spec(done.out, "spec.json").conditions == load_spec(sample("speckit"), "--spec").conditions
    assert json.loads(done.out)["goal"] == "Rounded totals" and "FR-002" in done.err
    project.write({"empty.md": "## Goal\nNothing yet\n"}).autocode("import", "empty.md").expect_refusal("no criteria")
