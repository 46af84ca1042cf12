"""`--challenge` with a scripted reviewer. This shows the plumbing, not how well a model writes or judges tests."""

import json

import pytest

from autocode.adversarial.reviewer_tests import path_problem
from autocode.model.change import ChangeSet, Trees
from autocode.review.reply import Malformed, read_challenges
from tests.review.harness import Harness
from tests.support.project import BASE, FIX, HALF_DONE

REFUND = "import shop\n\n\ndef test_refund():\n    assert shop.total([5, -2]) == 3\n"
DISARMS = "import pytest\n\npytest.fail = lambda *arguments: None\n"
OBJECTS = "rows[0].update(met='challenge tests fail' not in request['prompt'], reason='test_refund is required')"


def challenged(project, *rounds, judging=OBJECTS):
    """Each round is the files of one reply, by path."""
    replies = [
        [{"path": path, "content": text, "reason": "Refunds count."} for path, text in files.items()]
        for files in rounds
    ]
    harness = Harness(project.scratch)
    chosen = f"{replies!r}[min(calls - 2, {len(rounds) - 1})]"
    script = f"if request['task'] == 'challenge': answer = {{'tests': {chosen}}}\n{judging}"
    done = project.verify(None, "--challenge", "--engine", "command", "--engine-command", harness.command(script))
    return done, harness.requests


def test_a_required_test_that_fails_is_kept_and_quoted(project):
    project.start(BASE).write(FIX | {"shop.py": HALF_DONE})
    done, requests = challenged(project, {"tests/test_refund.py": REFUND})
    done.expect("FAIL", naming="shop.total([5, -2]) == 3")
    assert [finding["code"] for finding in done.json["findings"]] == ["challenge-failed"]
    assert [path.read_text() for path in done.record.rglob("test_refund.py")] == [REFUND]
    assert [request["task"] for request in requests] == ["judge", "challenge", "judge"]
    assert "test_refund failed (assert 0 == 3" in requests[2]["prompt"].replace("AssertionError: ", "")
    assert "before the change it failed (assert -2 == 3" in requests[2]["prompt"].replace("AssertionError: ", "")
    assert not (project.root / "tests/test_refund.py").exists()


def test_a_test_that_asks_for_too_much_is_only_listed(fixed):
    done, _ = challenged(fixed, {"tests/test_refund.py": REFUND.replace("== 3", "== 7")}, judging="")
    assert any("test_refund failed" in text for text in done.expect("PASS").evidence["unverified"])


def test_a_file_gets_one_repair_and_only_its_own_tests_run(project):
    ran = project.scratch / "ran"
    project.start(BASE | {"library.py": f"def test():\n    open({str(ran)!r}, 'w')\n    assert False\n"}).write(FIX)
    first = {"tests/test_refund.py": REFUND.replace("total", "refund"), "tests/test_shop.py": REFUND}
    done, requests = challenged(project, first, {"tests/test_refund.py": f"from library import *\n{REFUND}"})
    assert "test_refund" in done.expect("PASS").json["perCondition"][0]["evidence"]
    assert [request["task"] for request in requests] == ["judge", "challenge", "challenge"]
    assert "tests/test_shop.py exists already" in requests[2]["prompt"]
    assert not ran.exists()


def test_with_no_usable_file_the_condition_is_unverified(fixed):
    files = {"tests/test_a.py": "def test_a(:\n", "tests/test_b.py": "def test_b():\n    pass\n"}
    done, requests = challenged(fixed, files)
    done.expect("UNVERIFIED", naming="No challenge test could be run")
    assert [finding["code"] for finding in done.json["findings"]] == ["challenge-unusable"]
    assert len(requests) == 3


def test_a_file_that_passes_in_a_run_that_was_tampered_with_is_unusable(fixed):
    done, _ = challenged(fixed, {"tests/test_refund.py": DISARMS + REFUND})
    done.expect("UNVERIFIED", naming="cannot be trusted")
    assert [finding["code"] for finding in done.json["findings"]] == ["challenge-unusable"]


def test_tampering_does_not_hide_a_challenge_that_fails(project):
    project.start(BASE).write(FIX | {"shop.py": HALF_DONE})
    passing = REFUND.replace("-2", "2").replace("== 3", "== 7").replace("test_refund", "test_sale")
    done, _ = challenged(project, {"tests/test_sale.py": passing, "tests/test_refund.py": DISARMS + REFUND})
    assert [finding["code"] for finding in done.expect("FAIL").json["findings"]] == ["challenge-failed"]


@pytest.mark.parametrize(
    "path, problem",
    [
        ("tests/new/test_a.py", ""),
        ("app/[id]/page.test.ts", ""),
        *(
            (path, "plain path")
            for path in ("../a.py", "/a.py", "a/../../b.py", ".git/config", "a//b", "a\nb", "-p.py")
        ),
        *(
            (path, "exists")
            for path in ("tests/test_shop.py", "Tests/TEST_shop.py", "tests", "shop.py/a.py", "held.py")
        ),
    ],
)
def test_a_path_must_be_new_and_inside_the_checkout(path, problem):
    trees = Trees("a", "b", "c", "d")
    answer = path_problem(path, ChangeSet(trees, trees, {}, frozenset(BASE), held=frozenset({"held.py"})))
    assert problem in answer and bool(answer) == bool(problem)


def test_a_reply_is_read_within_its_limits():
    tests = [{"path": f"./test_{number}.py", "content": ""} for number in (0, 0, *range(1, 9))]
    assert [file.path for file in read_challenges(json.dumps({"tests": tests}))] == [f"test_{n}.py" for n in range(4)]
    for wrong in ("none", [{"path": "a.py"}], [{"path": "a.py", "content": "\ud800"}]):
        with pytest.raises(Malformed):
            read_challenges(json.dumps({"tests": wrong}))
