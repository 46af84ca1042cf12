"""`autocode log` and `autocode show` on real records."""

import json
import shutil

from tests.support.project import criteria
from tests.support.tools import REPOSITORY

BASE = {"triple.sh": "#!/bin/sh\necho $(($1 + 3))\n"}
FIX = {"triple.sh": "#!/bin/sh\necho $(($1 * 3))\n"}
RIGHT, WRONG = (f'[ "$(./triple.sh 2)" = {number} ]' for number in (6, 7))


def test_the_history_keeps_each_verdict_as_it_was(project):
    project.start(BASE).write(FIX).autocode("show").expect_refusal("no records yet")
    old = project.verify(criteria(RIGHT)).expect("PASS")
    project.write({"notes.txt": "later\n"}).verify(criteria(WRONG)).expect("FAIL")
    rows = json.loads(project.autocode("log", "--json", "--since", "1h").out)
    assert [(row["verdict"], row["availability"]) for row in rows] == [("FAIL", "current"), ("PASS", "stale")]
    assert rows[1]["record"] == old.json["record"]
    assert "FAIL: Condition C1 is not met." in project.autocode("show").out
    assert "This record is stale" in project.autocode("show", old.record, "--format", "markdown").out
    assert "This was a PASS" in project.autocode("verify", "--record", old.record).out
    assert project.autocode("log", "--json", "--since", "2999-01-01").out == "[]\n"
    project.autocode("log", "--since", "lately").expect_refusal("such as 7d")


def test_old_foreign_and_corrupt_records(project):
    records = project.start(BASE).root / ".autocode/verification"
    shutil.copytree(REPOSITORY / "fixtures/stored/record-v1", records / "1")
    page = project.autocode("show", "--format", "html")
    assert page.code == 0 and "test_whole_amounts" in page.out and "sealed with another key" in page.out
    project.write({".autocode/verification/2/verification.json": "{"}).autocode("show").expect_refusal("corrupt")
    listed = project.autocode("log").out
    assert "This record cannot be read" in listed and "Totals are rounded to cents" in listed


def test_a_batch(project):
    project.write({"out/results.jsonl": '{"id": "a", "verdict": "FAIL", "reasons": ["It broke."]}\n'})
    shown = project.autocode("show", "out").out
    assert shown == "FAIL        a: It broke.\n1 candidate: 0 PASS, 1 FAIL, 0 UNVERIFIED\n"
    project.autocode("show", "out", "--format", "github").expect_refusal("--format text or html")


def test_a_reader_that_leaves_early_is_no_error(project):
    rows = (json.dumps({"id": str(number), "verdict": "PASS"}) + "\n" for number in range(20_000))
    done = project.write({"out/results.jsonl": "".join(rows)}).run("bash", "-c", "autocode show out | head -n 1")
    assert (done.out, done.err) == ("PASS        0\n", "")
