"""What is verified for a pull request, and who may accept its changed tests. Nothing is run here."""

import json
import ssl

import pytest

from autocode.ci.code_host import ApiError, marker
from autocode.ci.github import GitHub
from autocode.ci.gitlab import GitLab
from autocode.ci.pull_request import job_for, look_up, with_late_label
from autocode.model.errors import Refused
from autocode.pipeline.request import Request
from tests.support.code_host import BOT, TOKEN, github_env, gitlab_env, open_pull_request, serving, sha
from tests.support.project import BASE, CHECK, FIX, GUARD, criteria
from tests.support.tools import program

LABEL = "accept-changed-tests"
LABELED = {"action": "labeled", "labels": [LABEL], "label": {"name": LABEL}}
PERMISSION = "/repos/o/r/collaborators/sender/permission"
PULL = "/repos/o/r/pulls/7"
REQUEST = "/projects/3/merge_requests/7"


def job(project, host, path=None, **options):
    request = Request.of({"workspace": project.root, "engine": "none", **options})
    return job_for(look_up(host, request, LABEL), host.goal().text, request, path)


def commands(resolved):
    return {condition.id: condition.command for condition in resolved.plan.conditions if condition.command}


def written(*checks, **top):
    return {"criteria.json": json.dumps(criteria(*checks, **top))}


@pytest.fixture
def pull(project):
    open_pull_request(project.start(BASE), FIX)
    return project


@pytest.mark.parametrize(("merged", "base"), [(True, "main"), (False, "base")])
def test_the_base_is_never_stale_and_criteria_come_from_the_targets_tip(project, api, merged, base):
    without_a_kind = {key: value for key, value in criteria(CHECK).items() if key != "proof_kind"}
    open_pull_request(project.start(BASE), FIX, meanwhile={"criteria.json": json.dumps(without_a_kind)}, merged=merged)
    on_gitlab = gitlab_env(project, api, "merged_result" if merged else "detached")
    for host in (GitHub(github_env(project, api), TOKEN), GitLab(on_gitlab, "")):
        resolved = job(project, host)
        assert (resolved.base, commands(resolved)) == (sha(project, base), {"C1": CHECK})
        assert resolved.plan.auto and resolved.plan.any_proof and resolved.plan.goal.startswith("Count every item")


def test_a_named_base_is_compared_with_and_holds_the_criteria(project, api):
    open_pull_request(project.start(BASE | written(CHECK)), FIX, meanwhile=written(GUARD))
    resolved = job(project, GitHub(github_env(project, api), TOKEN), base="base")
    assert (resolved.base, commands(resolved)["C1"]) == (sha(project, "base"), CHECK)


def test_the_author_adds_criteria_but_softens_none(project, api):
    softer = written(GUARD, GUARD, changed_tests=["tests/test_shop.py"])
    open_pull_request(project.start(BASE | written(CHECK, GUARD)), softer)
    resolved = job(project, GitHub(github_env(project, api), TOKEN))
    assert commands(resolved) == {"C1": CHECK, "C2": GUARD, "C1 (author's)": GUARD}
    assert not resolved.plan.changed_tests and "author wrote" in " ".join(resolved.plan.notes)


@pytest.mark.parametrize(
    ("agreed", "proposed", "demanded"),
    [("bugfix", "preserve", "bugfix"), ("preserve", "feature", "feature"), ("preserve", "removal", None)],
)
def test_a_stated_proof_kind_is_demanded_and_the_author_cannot_lower_it(project, api, agreed, proposed, demanded):
    open_pull_request(project.start(BASE | written(proof_kind=agreed)), written(proof_kind=proposed))
    plan = job(project, GitHub(github_env(project, api), TOKEN)).plan
    assert (None if plan.any_proof else plan.proof_kind) == demanded


def test_a_merge_queue_and_a_push(pull, api):
    env = github_env(pull, api)
    group = {"base_ref": "refs/heads/main", "head_sha": sha(pull, "HEAD")}
    for event, base, mode in [
        ({"merge_group": group}, "main", "report"),
        ({"before": sha(pull, "base")}, "base", "ask"),
    ]:
        (pull.scratch / "event.json").write_text(json.dumps(event))
        resolved = job(pull, GitHub(env, TOKEN))
        assert (resolved.base, resolved.settings.changed_tests) == (sha(pull, base), mode)


def test_refusals(pull, api):
    with pytest.raises(Refused, match="has the criteria file missing"):
        job(pull, GitHub(github_env(pull, api), TOKEN), "missing.json")
    pull.sh("git branch merge && git clone -q --depth 1 -b merge file://$PWD ../shallow")
    env = github_env(pull, api)
    for event in (None, {"before": sha(pull, "base")}, {"before": "0" * 40}, {"merge_group": {"base_ref": "main"}}):
        if event:
            (pull.scratch / "event.json").write_text(json.dumps(event))
        with pytest.raises(Refused, match="fetch-depth: 0"):
            job(pull, GitHub(env, TOKEN), workspace=pull.scratch / "shallow")
    for host, naming in ((GitHub, "GITHUB_EVENT_PATH"), (GitLab, "no merge request pipeline")):
        with pytest.raises(Refused, match=naming):
            host({}, "")


def test_the_goal_is_the_linked_issue_or_else_the_description(pull, api):
    api.answers["/repos/o/r/issues/5"] = {"title": "Totals are short", "body": None}
    for body, goal in [
        ("Fixes: #5", "Totals are short"),
        ("Closes https://github.example/o/r/issues/5", "Totals are short"),
        ("<!-- Fixes #5 -->\r\nSee #5, fixes other/r#5", "Count every item\n\nSee #5, fixes other/r#5"),
        ("Fixes #6", "Count every item\n\nFixes #6"),
    ]:
        assert GitHub(github_env(pull, api, body=body), TOKEN).goal().text == goal
    assert "cannot be read" in GitHub(github_env(pull, api, body="Fixes #6"), TOKEN).goal().warning
    gitlab = GitLab(gitlab_env(pull, api, "detached"), TOKEN)
    assert gitlab.goal().text == "Count every item\n\nThe first was left out."
    api.answers[f"{REQUEST}/closes_issues"] = [{"id": "SHOP-12", "title": "External Issue SHOP-12"}]
    assert gitlab.goal().text == "Count every item\n\nThe first was left out."
    api.answers[f"{REQUEST}/closes_issues"] += [{"iid": 5, "title": "Totals are short", "description": "By one."}]
    assert gitlab.goal().text == "Totals are short\n\nBy one."


def test_a_label_on_github_counts_for_one_commit_and_from_a_maintainer(pull, api):
    head = sha(pull, "topic")

    def accepted(commit=head, **event):
        return GitHub(github_env(pull, api, **event), TOKEN).acceptance(LABEL, commit).accepted

    assert not accepted(**LABELED)  # the permission cannot be read
    api.answers[PERMISSION] = {"permission": "read", "role_name": "triage"}
    assert not accepted(**LABELED)
    api.answers[PERMISSION] = {"permission": "write"}
    assert accepted(**LABELED)
    assert not accepted("newer", **LABELED) and not accepted(labels=[LABEL])
    api.comments.append({"id": 1, "user": {"login": "author", "type": "User"}, "body": marker(head)})
    assert not accepted(labels=[LABEL])
    api.comments.append({"id": 2, **BOT, "body": marker(head)})
    assert accepted(labels=[LABEL])
    assert not accepted("newer", labels=[LABEL]) and not accepted(labels=[])


@pytest.mark.parametrize(
    ("action", "hour", "level", "accepted"),
    [("add", 12, 40, True), ("add", 10, 40, False), ("add", 12, 30, False), ("remove", 12, 40, False)],
)
def test_a_label_on_gitlab_counts_after_the_push_and_from_a_maintainer(api, action, hour, level, accepted):
    env = {f"CI_MERGE_REQUEST_{name}": value for name, value in {"IID": "7", "PROJECT_ID": "3"}.items()}
    event = {"id": 1, "action": action, "label": {"name": LABEL}, "user": {"id": 9, "username": "sender"}}
    api.answers = {
        f"{REQUEST}/resource_label_events": [{**event, "created_at": f"2026-01-05T{hour}:00:00.000Z"}],
        f"{REQUEST}/versions": [
            {"head_commit_sha": "new", "created_at": "2026-01-05T11:00:00.000Z"},
            {"head_commit_sha": "old", "created_at": "2026-01-05T09:00:00.000Z"},
        ],
        "/projects/3/members/all/9": {"access_level": level},
    }
    host = GitLab(env | {"CI_API_V4_URL": api.url, "CI_MERGE_REQUEST_TARGET_BRANCH_NAME": "main"}, TOKEN)
    assert host.acceptance(LABEL, "new").accepted is accepted


@pytest.mark.parametrize("name", ["github", "gitlab"])
def test_one_comment_is_kept_up_to_date(pull, api, name):
    head = sha(pull, "topic")
    host = (
        GitHub(github_env(pull, api), TOKEN) if name == "github" else GitLab(gitlab_env(pull, api, "detached"), TOKEN)
    )
    person = {"user": {"login": "author", "type": "User"}, "author": {"id": 2}, "body": marker()}
    api.comments += [{"id": number, **person} for number in range(1, 121)]
    host.comment(f"{marker()}\nfirst", head)
    host.comment(f"{marker()}\n/merge", head)
    expected = "/merge" if name == "github" else "\u200b/merge"
    assert [comment["body"] for comment in api.comments] == [marker()] * 120 + [f"{marker()}\n{expected}"]

    api.read_only = True
    with pytest.raises(ApiError, match="403"):
        host.comment(marker(), head)
    api.read_only = False
    api.answers.get(PULL, {"head": {}})["head"]["sha"] = "newer"
    api.answers[REQUEST] = {"sha": "newer"}
    host.comment(f"{marker()}\nlate", head)
    assert "late" not in api.comments[-1]["body"]


@pytest.mark.parametrize(
    ("issue", "settings", "env", "is_quoted"),
    [
        ({}, {"visibility": "public", "issues_access_level": "enabled"}, {}, True),
        ({}, {"visibility": "private", "issues_access_level": "private"}, {}, True),
        ({"confidential": True}, {}, {}, False),
        ({"project_id": 4}, {}, {}, False),
        ({}, {"visibility": "internal", "issues_access_level": "private"}, {}, False),
        ({}, {"visibility": "internal", "issues_access_level": "enabled"}, {"CI_PROJECT_ID": "9"}, False),
        ({}, None, {"CI_PROJECT_VISIBILITY": "public"}, False),
    ],
)
def test_a_gitlab_issue_is_quoted_only_to_those_who_may_read_it(pull, api, issue, settings, env, is_quoted):
    host = GitLab(gitlab_env(pull, api, "detached") | env, TOKEN)
    row = {"iid": 5, "project_id": 3, "confidential": False, "title": "A hole", "description": "In the login."}
    api.answers |= {f"{REQUEST}/closes_issues": [row | issue], "/projects/3": settings}
    assert host.goal().text == (
        "A hole\n\nIn the login." if is_quoted else "Count every item\n\nThe first was left out."
    )


@pytest.mark.parametrize(("repository", "is_quoted"), [("O/R", True), ("o/private", False)])
def test_a_github_issue_that_was_transferred_is_not_quoted(pull, api, repository, is_quoted):
    api.answers["/repos/o/r/issues/5"] = {"title": "A hole", "repository_url": f"{api.url}/repos/{repository}"}
    assert ("A hole" in GitHub(github_env(pull, api, body="Fixes #5"), TOKEN).goal().text) == is_quoted


def test_a_fast_forward_train_is_judged_by_all_its_commits(project, api):
    open_pull_request(project.start(BASE), FIX, meanwhile={"other.txt": "x"}, merged=False)
    project.sh("git commit -q --allow-empty -m second && git checkout -q --detach && git rebase -q main")
    env = gitlab_env(project, api, "merge_train")
    for variables in (env, env | {"CI_MERGE_REQUEST_TARGET_BRANCH_SHA": ""}):
        assert job(project, GitLab(variables, "")).base == sha(project, "main")


def test_a_retargeted_pull_request_is_held_to_its_new_target(project, api):
    open_pull_request(project.start(BASE | written(CHECK)), FIX, meanwhile={"criteria.json": None})
    project.sh("git update-ref refs/remotes/origin/main base")  # the checkout is still the merge into the former target
    api.comments.append({"id": 1, **BOT, "body": marker(sha(project, "topic"))})
    env = github_env(project, api, "edited", [LABEL], changes={"base": {"ref": {"from": "soft"}}})
    resolved = job(project, GitHub(env, TOKEN))
    assert (resolved.base, resolved.settings.changed_tests) == (sha(project, "base"), "ask")
    assert commands(resolved)["C1"] == CHECK

    api.answers[PULL]["base"]["ref"] = "release"
    with pytest.raises(Refused, match="now targets release"):
        job(project, GitHub(env, TOKEN))


def test_a_job_that_is_run_again_sees_the_labels_and_the_description_of_now(pull, api):
    head, api.answers[PERMISSION] = sha(pull, "topic"), {"permission": "write"}
    labelled = GitHub(github_env(pull, api, **LABELED), TOKEN)
    pushed = GitHub(github_env(pull, api), TOKEN)
    assert not labelled.acceptance(LABEL, head).accepted, "the label has been removed"
    at_the_start = look_up(pushed, Request(workspace=pull.root), LABEL)

    github_env(pull, api, labels=[LABEL], body="Rewritten")
    api.comments.append({"id": 1, **BOT, "body": marker(head)})
    assert not at_the_start.acceptance.accepted and with_late_label(pushed, at_the_start, LABEL).acceptance.accepted
    assert pushed.goal().text.endswith("Rewritten")


def test_gitlab_behind_a_private_authority(pull, api):
    key, certificate = pull.scratch / "key.pem", pull.scratch / "certificate.pem"
    subject = "-subj /CN=gitlab -addext subjectAltName=IP:127.0.0.1"
    pull.sh(f"{program('openssl')} req -x509 -newkey rsa:2048 -nodes {subject} -keyout {key} -out {certificate}")
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)
    with serving(tls) as server:
        env, head = gitlab_env(pull, server, "detached"), sha(pull, "topic")
        with pytest.raises(ApiError, match="certificate verify failed"):
            GitLab(env, TOKEN).comment(marker(), head)
        GitLab(env | {"CI_SERVER_TLS_CA_FILE": str(certificate)}, TOKEN).comment(marker(), head)
        assert len(server.comments) == 1
