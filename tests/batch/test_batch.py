"""`autocode batch` and `autocode merge` on this machine."""

import json
import shutil
import subprocess

import pytest

from tests.batch.harness import RIGHT, WRONG, corrected_release, hangs_once, is_running, wait_until
from tests.support.project import BASE, BIN, FIX, SHOP_FIXED


def test_each_candidate_has_its_own_result_and_the_workspace_is_untouched(batch):
    lines = [batch.line("right"), batch.line("wrong", WRONG), batch.line("stale"), batch.line("empty")]
    lines += [batch.line("no-runner", before="no-such-runner || exit"), batch.line("odd") | {"id": "../a b/$(c)"}]
    stale = batch.project.scratch / "stale.diff"
    stale.write_text(stale.read_text().replace("+ 2", "+ 7"))
    (batch.project.scratch / "empty.diff").write_text("")
    assert batch.run(batch.file(*lines)).code == 2
    assert batch.rewards() == {
        "right": ("PASS", 1),
        "wrong": ("FAIL", 0),
        "stale": ("UNVERIFIED", 0),
        "empty": ("UNVERIFIED", 0),
        "no-runner": ("UNVERIFIED", None),
        "../a b/$(c)": ("PASS", 1),
    }
    assert batch.project.sh("git status --porcelain --ignored") == ""
    record = batch.out / batch.rows()["../a b/$(c)"]["record"]
    assert record.parent == batch.out / "records"
    batch.project.autocode("verify", "--json", "--record", record).expect("PASS")


def test_a_second_run_does_what_has_changed_and_believes_no_planted_row(batch):
    lines = [batch.line(name, f"{script}# {name}\n") for name, script in (("a", RIGHT), ("b", RIGHT), ("c", WRONG))]
    batch.run(batch.file(*lines))
    before = batch.rows()
    planted = before | {"c": before["c"] | {"verdict": "PASS", "reward": 1}}
    (batch.out / "results.jsonl").write_text("".join(json.dumps(row) + "\n" for row in planted.values()) + '{"id": "to')
    batch.line("b", WRONG)
    assert "1 of 3 are unchanged" in batch.run(batch.file(*lines)).out
    assert batch.rewards() == {"a": ("PASS", 1), "b": ("FAIL", 0), "c": ("FAIL", 0)}
    assert batch.rows()["a"] == before["a"]


def test_a_row_is_sealed_for_the_patch_that_was_verified_and_not_for_the_one_that_was_queued(batch):
    right, wrong = batch.line("right"), batch.line("wrong", WRONG)
    first = batch.line("first", before=f"cp {right['patch']} {wrong['patch']}")
    batch.run(batch.file(first, wrong), "--workers", "1")
    assert batch.rewards()["wrong"] == ("PASS", 1)
    batch.run(batch.file(batch.line("wrong", WRONG)))
    assert batch.rewards()["wrong"] == ("FAIL", 0)


def test_a_row_is_reused_only_with_the_same_carried_files(batch):
    batch.project.write({".git/info/exclude": "local/\n", "local/a": "2"})
    path = batch.file(batch.line("a", "echo $(($1 * $(cat local/*)))\n", carry=["local"]))
    batch.run(path)
    assert "1 of 1 are unchanged" in batch.run(path).out
    for files, verdict in (({"local/a": "5"}, "FAIL"), ({"local/a": "2"}, "PASS"), ({"local/b": "0"}, "FAIL")):
        batch.project.write(files)
        assert f"[1/1] {verdict}" in batch.run(path).out


def test_a_failure_counts_only_if_it_recurs_with_no_other_candidate_running(batch):
    shared = batch.project.scratch / "shared"
    shared.mkdir()
    meets = f"touch {shared}/$NAME; until test -e {shared}/a -a -e {shared}/b; do sleep 0.05; done"
    fails_once = f"if grep -q '\\* 2' double.sh && mkdir {shared}/$NAME.met; then {meets}; exit 1; fi"
    lines = [batch.line(name, f"{RIGHT}# {name}\n", before=f"NAME={name}; {fails_once}") for name in "ab"]
    batch.run(batch.file(*lines, batch.line("wrong", WRONG)), "--workers", "3")
    assert batch.rewards() == {"a": ("PASS", 1), "b": ("PASS", 1), "wrong": ("FAIL", 0)}
    assert len(list((batch.out / "records").iterdir())) == 3


def test_rows_are_not_reused_once_our_own_code_has_changed(batch):
    path = batch.file(batch.line("a"))
    batch.run(path)
    assert "[1/1] PASS" in batch.run(path, env={"PYTHONPATH": corrected_release(batch.project.scratch)}).out


def test_a_killed_batch_leaves_no_process_and_is_taken_up_again(batch):
    marker, project = batch.project.scratch / "pid", batch.project
    path = batch.file(batch.line("first"), batch.line("second", before=hangs_once(marker)))
    argv = [BIN / "autocode", "batch", path, "--out", batch.out, "--workers", "1"]
    with subprocess.Popen(argv, cwd=project.root, env=project.env) as child:
        wait_until(lambda: marker.exists() and "first" in batch.rows())
        batch.run(path).expect_refusal("Another batch")
        child.kill()
    wait_until(lambda: not is_running(marker.read_text().strip()))
    assert list(batch.rows()) == ["first"]
    assert batch.run(path).code == 0


def test_a_worker_that_is_killed_is_replaced(batch):
    marker, project = batch.project.scratch / "pid", batch.project
    argv = [BIN / "autocode", "batch", batch.file(batch.line("only", before=hangs_once(marker))), "--out", batch.out]
    with subprocess.Popen(argv, cwd=project.root, env=project.env) as child:
        wait_until(marker.exists)
        project.sh(f"kill -9 $(cat /proc/{child.pid}/task/*/children)")
    assert (child.returncode, batch.rewards()) == (0, {"only": ("PASS", 1)})
    assert not is_running(marker.read_text().strip())


def test_work_on_a_shared_base_is_done_once(batch):
    suite = f"if grep -q '+ 2' double.sh; then echo >> {batch.tally}; sleep 1; fi; sh -n double.sh"
    lines = [batch.line(name, f"{RIGHT}# {name}\n", suite_command=suite) for name in "abc"]
    assert batch.run(batch.file(*lines), "--workers", "3").code == 0
    assert batch.tally.read_text() == "\n"


@pytest.mark.parametrize(
    "wrong, words",
    [
        ({"base": "nowhere"}, "nowhere"),
        ({"base": "ma\0in"}, "no name can hold"),
        ({"workspace": "long" * 100}, "longer than"),
        ({"base": 5}, "base should be"),
        ({"patch": "gone.diff"}, "gone.diff"),
        ({"workspace": "file:///no/such/repository"}, "cannot be fetched"),
        ({"engine_command": "no-such-reviewer"}, "no-such-reviewer"),
    ],
)
def test_a_line_that_cannot_be_resolved_refuses_the_file(batch, wrong, words):
    done = batch.run(batch.file(batch.line("a"), batch.line("b") | wrong))
    done.expect_refusal(words)
    assert "line 2" in done.err
    assert not batch.out.exists()


def test_a_folder_that_is_not_a_batchs_is_left_alone(batch):
    (batch.out / "records").mkdir(parents=True)
    batch.run(batch.file(batch.line("a"))).expect_refusal("not a batch's folder")


def test_the_python_api_takes_a_url_and_defaults(batch):
    batch.project.write({"double.sh": RIGHT}).sh("git checkout -qb fix && git commit -qam fix && git checkout -q main")
    line = batch.line("patch", WRONG)
    lines = [{"id": "patch", "patch": line["patch"]}, {"id": "branch", "branch": "fix"}]
    defaults = {"workspace": f"file://{batch.project.root}", "base": "base", "criteria": line["criteria"]}
    script = f"import autocode; print([row.reward for row in autocode.verify_many({lines}, 'out', **{defaults})])"
    assert batch.project.run(BIN / "python", "-c", script, cwd=batch.project.scratch).out == "[0, 1]\n"


def test_a_history_is_audited_commit_by_commit(project):
    project.start(BASE).write(FIX).sh("git commit -qam fix")
    project.write({"shop.py": SHOP_FIXED.replace("$", "#")}).sh("git commit -qam break")
    assert project.autocode("batch", "--commits", "main", "--out", project.scratch / "out").code == 2
    rows = [json.loads(line) for line in (project.scratch / "out/results.jsonl").read_text().splitlines()]
    assert [row["id"] for row in rows] == project.sh("git rev-list --reverse main").split()
    assert [row["verdict"] for row in rows] == ["UNVERIFIED", "PASS", "FAIL"]


def test_shards_merge_only_when_they_are_one_whole_batch(batch):
    project, scratch = batch.project, batch.project.scratch
    path = batch.file(*(batch.line(name, WRONG if name == "a" else RIGHT) for name in "abcd"))
    for number in (1, 2):
        project.autocode("batch", path, "--out", scratch / f"{number}", "--shard", f"{number}/2")
    assert batch.rows(scratch / "1") and batch.rows(scratch / "2")
    project.autocode("batch", batch.file(batch.line("e")), "--out", scratch / "foreign", "--shard", "2/2")
    shutil.copytree(scratch / "2", scratch / "cut")
    (scratch / "cut/results.jsonl").write_text("")

    def merge(*names):
        return project.autocode("merge", *names, "--out", batch.out, cwd=scratch)

    merge("1").expect_refusal("2/2 is missing")
    merge("1", "1", "2").expect_refusal("more than once")
    merge("1", "foreign").expect_refusal("not parts of one batch")
    merge("1", "cut").expect_refusal("unfinished")
    assert merge("2", "1").code == 2
    assert batch.rewards() == {"a": ("FAIL", 0), "b": ("PASS", 1), "c": ("PASS", 1), "d": ("PASS", 1)}
    assert all((batch.out / row["record"] / "evidence.md").is_file() for row in batch.rows().values())
