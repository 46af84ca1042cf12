"""A batch into a folder that was used before."""

import json

import pytest

from autocode.batch import shards
from autocode.batch.folder import BatchResult, Header, claimed
from autocode.batch.swebench import Instance, Prediction, reports
from autocode.model.errors import Refused
from tests.batch.harness import RIGHT, WRONG


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def grade(out, *ids, instances=(), patch="a patch"):
    """Writes what a batch writes for these SWE-bench ids, with no verification."""
    header = Header(batch="", candidates=len(ids), ids=list(ids), instances=list(instances))
    with claimed(out, header, reports.paths(out, ids)) as folder:
        folder.withdraw(ids)
        for name in ids:
            row = BatchResult(id=name, verdict="FAIL", reward=0, reasons=["It is wrong."])
            prediction = Prediction(Instance(name.partition("/")[2], "", (), ()), patch, "pytest")
            folder.add(reports.write_report(out, row, prediction, None))
        folder.finish(header)
        reports.write_summaries(folder, header)


def test_other_rows_and_their_records_stay_and_count_for_nothing(batch):
    assert batch.run(batch.file(batch.line("wrong", WRONG))).code == 2
    results = batch.out / "results.jsonl"
    results.write_text(json.dumps(batch.rows()["wrong"] | {"note": "Ask Ann"}) + "\n")
    line, records = results.read_text(), contents(batch.out / "records")
    done = batch.run(batch.file(batch.line("right")))
    assert done.code == 0 and "1 candidate: 1 PASS, 0 FAIL" in done.out
    assert batch.rewards() == {"wrong": ("FAIL", 0), "right": ("PASS", 1)}
    assert results.read_text().startswith(line) and records.items() <= contents(batch.out).items()
    assert batch.project.autocode("merge", batch.out, "--out", batch.project.scratch / "union").code == 0
    assert list(batch.rows(batch.project.scratch / "union")) == ["right"]


def test_a_record_is_replaced_only_while_it_is_as_we_wrote_it(batch):
    batch.run(batch.file(batch.line("a", WRONG)))
    first = batch.out / batch.rows()["a"]["record"]
    (first / "notes.txt").write_text("mine")
    before = contents(first)
    for script in (RIGHT, f"{RIGHT}# again\n"):
        assert batch.run(batch.file(batch.line("a", script))).code == 0
    assert contents(first) == before
    assert set(first.parent.iterdir()) == {first, batch.out / batch.rows()["a"]["record"]}
    assert batch.project.autocode("merge", batch.out, "--out", batch.project.scratch / "union").code == 0


def test_a_summary_covers_the_rows_of_earlier_runs(tmp_path):
    out = tmp_path / "run"
    grade(out, "m/one", "m/two", "other/one", instances=["one", "two"])
    before = (
        contents(out / "m/one")
        | contents(out / "other")
        | {out / "other.run.json": (out / "other.run.json").read_bytes()}
    )
    grade(out, "m/two", "m/three", instances=["two", "three", "four"])
    summary = json.loads((out / "m.run.json").read_text())
    assert (summary["submitted_ids"], summary["incomplete_ids"]) == (["one", "three", "two"], ["four"])
    assert summary["total_instances"] == 4
    assert before.items() <= contents(out).items()


@pytest.mark.parametrize(
    "edit, naming",
    [
        ("""echo '{"id": "a", "patch": "a.diff"}' > batch.json""", "not a batch's folder"),
        ("""echo '{"id": "a", "score": 3}' >> results.jsonl""", "line 2"),
        ("""printf '{"id": "a", "score": 3}' > results.jsonl""", "line 1"),
        ("printf 'my notes' > results.jsonl", "line 1"),
        ("mv results.jsonl mine && ln -s mine results.jsonl", "results.jsonl"),
        ("echo '{}' > m/one/report.json", "report.json"),
        ("sed -i.bak s/wrong/fine/ m/one/report.json", "report.json"),
        ("sed -i.bak s/wrong/fine/ m.run.json", "m.run.json"),
        ("mv m mine && ln -s mine m", "plain folder"),
        ("git init -q .. && git add results.jsonl", "Git tracks"),
        ("git init -q .. && git add m && rm -r m", "Git tracks"),
    ],
)
def test_a_file_of_the_users_refuses_the_folder(project, edit, naming):
    grade(out := project.scratch / "run", "m/one")
    project.sh(edit, cwd=out)
    before = contents(out)
    with pytest.raises(Refused, match=naming):
        grade(out, "m/one")
    assert contents(out) == before


def test_a_folder_from_before_checksums_is_taken_up_again(tmp_path):
    grade(out := tmp_path / "run", "m/one")
    (out / "batch.json").write_text('{"version":1,"batch":"b","shard":[1,1],"candidates":1,"instances":[]}')
    (out / "m.run.json").write_text(json.dumps({"schema_version": 2, "failure_reasons": {}}, indent=2))
    (out / "m/one/report.json").write_text(json.dumps({"one": {"autocode": {"verdict": "PASS"}}}, indent=2))
    grade(out, "m/one")
    assert json.loads((out / "m/one/report.json").read_text())["one"]["autocode"]["verdict"] == "FAIL"


def test_a_header_without_ids_stands_for_every_row(tmp_path):
    grade(out := tmp_path / "run", "m/one", "m/two")
    (out / "batch.json").write_text('{"version":1,"batch":"b","shard":[1,1],"candidates":2,"instances":[]}')
    assert [row.id for row in shards.merge([out], tmp_path / "union")] == ["m/one", "m/two"]


def test_an_empty_patch_is_known_without_its_reason_in_later_runs_and_in_a_merge(tmp_path):
    grade(out := tmp_path / "run", "m/empty", patch="")
    shards.merge([out], tmp_path / "union")
    assert json.loads((tmp_path / "union/m.union.json").read_text())["empty_patch_ids"] == ["empty"]
    grade(out, "m/stale")
    summary = json.loads((out / "m.run.json").read_text())
    assert (summary["empty_patch_ids"], summary["error_ids"]) == (["empty"], ["stale"])


def test_a_reason_without_a_record_is_masked(batch):
    batch.project.write({".env": "SHOP_TOKEN=vq83Lmz0Tr5Xw1\n"})
    line = batch.line("a")
    (batch.project.scratch / "a.diff").write_text("Only in vq83Lmz0Tr5Xw1: notes\n")
    done = batch.run(batch.file(line))
    assert "[SHOP_TOKEN]" in batch.rows()["a"]["reasons"][0] and "vq83Lmz0" not in done.out + done.err
