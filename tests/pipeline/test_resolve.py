"""From flags to a job, on real repositories. Nothing is verified here."""

import pytest

from autocode.model.errors import Refused
from autocode.pipeline.request import Request
from autocode.pipeline.resolve import prepare
from tests.support.project import criteria

COMMIT = "git commit -q --allow-empty -m"
CLONED = "git remote add origin . && git update-ref refs/remotes/origin/main base"


@pytest.fixture
def resolved(project):
    project.start({"a": ""})
    return lambda **options: prepare(Request.of({"workspace": project.root, **options}))


@pytest.mark.parametrize(
    ("history", "base", "said"),
    [
        (f"{COMMIT} 1", "HEAD", "HEAD, which has no commits beyond main"),
        (f"git branch t && {COMMIT} 1 && git checkout -q t && {COMMIT} 2", "base", "the fork point from main"),
        (f"git branch -m master && git checkout -qb t && {COMMIT} 1", "base", "the fork point from master"),
        (f"{CLONED} && {COMMIT} 1", "base", "the fork point from origin/main"),
        (f"{CLONED} && {COMMIT} 1 && git checkout -qb t && {COMMIT} 2", "main", "the fork point from main"),
        (f"{CLONED} && {COMMIT} 1 && git checkout -qb t", "HEAD", "no commits beyond main"),
        (
            f"{COMMIT} 1 && git update-ref refs/remotes/origin/next HEAD && git checkout -qb t && {COMMIT} 2"
            f" && git branch -f main && git symbolic-ref refs/remotes/origin/HEAD refs/remotes/origin/next",
            "origin/next",
            "the fork point from next",
        ),
        (f"git branch -m odd && {COMMIT} 1", "HEAD", "no default branch was found"),
    ],
)
def test_the_base_is_guessed_and_named(project, resolved, history, base, said):
    project.sh(history)
    job = resolved(auto=True)
    assert job.base == project.sh(f"git rev-parse {base}").strip()
    assert said in job.warnings[0]


def test_a_named_branch_is_compared_with_its_own_fork_point(project, resolved):
    project.sh(f"git checkout -qb t && {COMMIT} 1 && git checkout -q main && {COMMIT} 2")
    assert resolved(auto=True, branch="t").base == project.sh("git rev-parse base").strip()


def test_unrelated_history_is_not_guessed_at(project, resolved):
    project.sh(f"git checkout -q --orphan t && {COMMIT} 1")
    with pytest.raises(Refused, match="no fork point from main"):
        resolved(auto=True)


def test_the_reviewer_has_a_condition_wherever_there_is_one(project, resolved):
    reviewed = resolved(auto=True, engine="claude").plan
    assert [condition.id for condition in reviewed.conditions] == ["own-tests", "whole-change"]
    bare = resolved(auto=True)
    assert ([condition.builtin for condition in bare.plan.conditions], bare.settings.engine) == (["own-tests"], "none")
    assert bare.plan.auto and bare.plan.any_proof

    title = resolved(auto=True, goal="Round", engine="none").plan
    assert (title.goal, len(title.conditions)) == ("Round", 1)
    assert "nobody judged" in title.notes[-1]

    (project.scratch / "goal").write_text("Round\r\nto cents\r\n", encoding="utf-16")
    judged = resolved(auto=True, goal_file=project.scratch / "goal", engine="claude", proof_kind="bugfix")
    assert (judged.plan.conditions[1].criterion, judged.settings.engine) == ("Round\nto cents", "claude")
    assert (judged.plan.proof_kind, judged.plan.any_proof) == ("bugfix", False)


def test_auto_and_criteria_both_run(resolved):
    plan = resolved(auto=True, criteria=criteria(changed_tests=["t.py::old"]), engine="none").plan
    assert [condition.id for condition in plan.conditions] == ["own-tests", "C1"]
    assert (plan.goal, plan.changed_tests, plan.auto) == ("Totals count every item", ("t.py::old",), True)


@pytest.mark.parametrize(
    ("stated", "flag", "demanded"),
    [
        ({}, None, "bugfix"),
        ({"proof_kind": "feature"}, None, "feature"),
        ({"proof_kind": "preserve"}, None, None),
        ({"proof_kind": "preserve"}, "bugfix", "bugfix"),
        ({}, "preserve", None),
    ],
)
def test_auto_keeps_the_written_proof_kind(resolved, stated, flag, demanded):
    written = {key: value for key, value in criteria().items() if key != "proof_kind"} | stated
    plan = resolved(auto=True, criteria=written, proof_kind=flag, engine="none").plan
    assert (None if plan.any_proof else plan.proof_kind) == demanded


def test_refusals_name_the_way_out(resolved):
    for options, naming in [
        ({"base": "base"}, "--auto"),
        ({"goal": "g"}, "Add --auto"),
        ({"auto": True, "goal": " "}, "--goal is blank"),
        ({"auto": True, "goal": "g", "goal_file": "g"}, "one of them"),
        ({"auto": True, "criteria": criteria({"id": "own-tests"})}, "another id"),
        ({"criteria": criteria()}, "--base is missing"),
        ({"auto": True, "proof_kind": "removal"}, "needs changed_tests"),
        ({"base": "base", "criteria": criteria({"proof_kind": "removal"})}, "needs changed_tests"),
        ({"auto": True, "goal": "g", "challenge": True, "engine": "none"}, "needs a reviewer"),
        ({"auto": True, "challenge": True}, "needs a reviewer"),
    ]:
        with pytest.raises(Refused, match=naming):
            resolved(**options)
