import json
import random
import signal
import time

import pytest

from tests.gate.hooking import (
    BUG,
    CHECK,
    FIXED,
    assert_sound,
    event,
    finish,
    heard,
    launch,
    records,
    start,
    stop,
    stored,
    until,
)
from tests.support import project as shop
from tests.support.project import BIN

HEAVY = {"pydantic", "git", "anyio", "trio", "rich"}


def test_the_reason_leads_to_a_pass_that_closes_the_task(project):
    start(project.start(shop.BASE), shop.CHECK).write({"tests/test_shop.py": shop.FIX["tests/test_shop.py"]})
    reason = stop(project)["reason"]
    assert "C1" in reason and "assert 3 == 5" in reason and shop.CHECK in reason
    assert "is verified" in stop(project.write(shop.FIX), again=True)["systemMessage"]
    assert stop(project.write(shop.BASE)) == {}


def test_the_usual_paths_load_nothing_heavy(buggy):
    def loaded():
        argv = (BIN / "python", "-X", "importtime", "-m", "autocode", "gate")
        done = buggy.run(*argv, stdin=event(buggy))
        assert "decision" not in heard(done.code, done.out)
        return {line.split("|")[-1].strip() for line in done.err.splitlines()}

    modules = loaded()
    assert not modules & HEAVY
    assert "autocode.record.codec" not in modules, "with nothing to guard, no stored state is decoded"
    start(buggy).write(FIXED).autocode("verify", "--json").expect("PASS")
    modules = loaded()
    assert "autocode.gate.decision" in modules and not modules & HEAVY


def test_no_change_blocks_then_escalates_for_each_session(buggy):
    start(buggy)
    assert "no change" in stop(buggy)["reason"], "a stop with no change is blocked"
    assert "reason" in stop(buggy, again=True), "one attempt without progress does not escalate"
    subagent = stop(buggy, hook_event_name="SubagentStop", agent_id="child", again=True)
    assert "reason" in subagent, "a subagent has counts of its own"
    assert "not done" in stop(buggy, again=True)["systemMessage"], "two attempts without progress escalate"
    assert "reason" in stop(buggy, session_id="two"), "another conversation has counts of its own"
    assert "reason" not in stop(buggy), "after an escalation, a new prompt alone does not block"
    assert "reason" in stop(buggy.write({"new.txt": "x"})), "a new prompt and a new source are guarded again"


def test_a_forged_verdict_is_reached_again(unfinished):
    path = unfinished.root / unfinished.autocode("verify", "--json").expect("FAIL").json["verdict_file"]
    path.write_text(path.read_text().replace('"pass": false', '"pass": true'))
    assert "C1" in stop(unfinished)["reason"], "a forged pass does not open the gate"
    assert len(records(unfinished)) == 2, "the source is verified again"


def test_a_pass_that_cannot_be_sealed_blocks(unfinished):
    (stored(unfinished, "task.json").parents[2] / "key-v1").write_text("short")
    assert "cannot be sealed" in stop(unfinished.write(FIXED))["reason"]


@pytest.mark.parametrize("stdin", ["", "[1]", "[" * 100_000, '{"cwd": "\\u0000", "background_tasks": 1}'], ids=len)
def test_bad_input_blocks(buggy, stdin):
    assert "no change" in stop(start(buggy), stdin=stdin)["reason"]


def test_bad_flags_block_only_a_task(buggy):
    assert stop(buggy, "--nonsense") == {}
    start(buggy)
    assert "command is wrong" in stop(buggy, "--what")["reason"], "an unknown flag blocks"
    assert "command is wrong" in stop(buggy, "--deadline", "nan")["reason"], "a bad value blocks"


def test_a_refusal_blocks_without_the_flag_that_would_lift_it(unfinished):
    reason = stop(unfinished.write({"review/notes.txt": "Mine"}))["reason"]
    assert "reserved folder" in reason
    assert "--allow-reserved" not in reason


def test_background_work_and_our_own_children_pass_silently(unfinished):
    work = [{"id": "child", "type": "subagent", "status": "running"}]
    assert stop(unfinished, background_tasks=work) == {}, "a running subagent will wake the session"
    assert stop(unfinished, env={"AUTOCODE_INSIDE": "1"}) == {}, "our own children are not gated"
    assert "still running" in unfinished.autocode("task", "status").out
    assert "reason" in stop(unfinished, background_tasks=[{"type": "shell", "status": "running"}]), (
        "a shell is no excuse"
    )
    itself = stop(unfinished, background_tasks=work, hook_event_name="SubagentStop", agent_id="child")
    assert "reason" in itself, "a subagent does not wait for itself"


def test_leaving_the_directory_does_not_leave_the_task(unfinished):
    unfinished.sh("git init -q nested && git init -q ../other && git worktree add -q --detach linked")
    assert stop(unfinished, cwd=str(unfinished.root / "linked")) == {}
    assert "reason" in stop(unfinished, cwd=str(unfinished.root / "nested"))
    away = {"cwd": str(unfinished.scratch / "other"), "env": {"CLAUDE_PROJECT_DIR": str(unfinished.root)}}
    assert "reason" in stop(unfinished, **away)
    unfinished.sh("mv .git ../gone")
    assert "Git checkout" in stop(unfinished, session_id="two")["reason"]


def test_a_damaged_task_blocks_under_the_same_count(unfinished):
    path = stored(unfinished, "task.json")
    path.write_text(path.read_text().replace("= 6", "= 4"))
    reason = stop(unfinished)["reason"]
    assert "damaged" in reason, "a damaged task blocks with its cause"
    assert "--force" not in reason, "the agent is not told how to drop it"
    assert "reason" in stop(unfinished, again=True), "one attempt without progress does not escalate"
    assert "not done" in stop(unfinished, again=True)["systemMessage"], "two attempts without progress escalate"
    assert unfinished.autocode("task", "drop", "--force").code == 0


def test_counts_that_are_lost_or_cannot_be_kept_neither_open_nor_trap(unfinished):
    stop(unfinished)
    path = stored(unfinished, "ledger.json")
    path.write_text("{")
    assert "reason" in stop(unfinished, again=True), "lost counts do not open the gate"
    path.unlink()
    path.mkdir()
    assert "reason" in stop(unfinished), "counts that cannot be written block once"
    assert "not done" in stop(unfinished, again=True)["systemMessage"], "and then they escalate"


def test_two_hooks_at_once_verify_once_and_both_count(unfinished):
    hooks = [launch(unfinished, session_id=name) for name in ("one", "two")]
    assert all("C1" in finish(hook)["reason"] for hook in hooks), "both hooks block"
    assert len(records(unfinished)) == 1, "only one of them verifies"
    assert len(json.loads(stored(unfinished, "ledger.json").read_text())["content"]["counts"]) == 2
    hooks = [launch(unfinished.write(FIXED)) for _ in range(2)]
    assert sorted(list(finish(hook)) for hook in hooks) == [[], ["systemMessage"]]


@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGTERM])
def test_a_hook_that_is_killed_leaves_the_task_guarded(buggy, ending):
    start(buggy, f"sh pause.sh && {CHECK}").write(FIXED | {"pause.sh": "sleep 60"})
    hook = launch(buggy)
    until(lambda: list(buggy.root.glob(".autocode/state/verdict-*.json")))
    hook.send_signal(ending)
    out, _ = hook.communicate()
    assert ending == signal.SIGKILL or "reason" in heard(hook.returncode, out)
    assert "C1" in stop(buggy.write(BUG | {"pause.sh": ":"}), "--deadline", "40")["reason"]


def test_the_deadline_holds_against_a_check_and_against_git(buggy):
    start(buggy, f"sleep 60 && {CHECK}").write(FIXED)
    assert "out of time" in stop(buggy, "--deadline=2")["reason"]
    buggy.write({".gitattributes": "*.sh filter=slow"}).sh("git config filter.slow.clean 'sleep 600'")
    assert "out of time" in stop(buggy, "--deadline=1")["reason"]


def test_a_task_follows_the_agent_into_a_worktree_that_its_host_made(unfinished):
    unfinished.sh("git worktree add -q --detach ../home/.codex/worktrees/1/project")
    there = unfinished.scratch / "home/.codex/worktrees/1/project"
    assert str(there) in stop(unfinished, cwd=str(there))["reason"]
    (there / "double.sh").write_text(FIXED["double.sh"])
    unfinished.autocode("verify", "--json", cwd=there).expect("PASS")
    assert "is verified" in stop(unfinished, cwd=str(there))["systemMessage"], "the pass in the worktree counts"
    assert stop(unfinished) == {}, "it closes the task in the main checkout"


def test_kills_at_random_moments_leave_no_pass_and_no_torn_state(unfinished):
    moments = random.Random(7)
    for number in range(2):
        hooks = [launch(unfinished.write({"note": str(number)}), session_id=str(session)) for session in range(4)]
        for hook in moments.sample(hooks, len(hooks)):
            time.sleep(moments.uniform(0, 0.6))
            hook.kill()
            assert "is verified" not in hook.communicate()[0]
        assert_sound(unfinished)
    assert "C1" in stop(unfinished, session_id="last")["reason"]


def test_endless_input_is_not_read_to_its_end(buggy):
    assert "32 MiB" in json.loads(start(buggy).sh(f"{BIN}/autocode gate < /dev/zero"))["reason"]
