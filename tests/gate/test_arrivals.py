"""The commits of others are not the agent's work, and its own stay its work however they travel."""

import pytest

from autocode.gate.event import Answer

LINES = "".join(f"line {number}\n" for number in range(20))
COLLEAGUE = "git -c user.email=colleague@example.invalid"
COMMIT = "echo BAD > own.txt; git add own.txt; git commit -qm own"
FORGED = "GIT_COMMITTER_DATE='2001-01-01 00:00' GIT_COMMITTER_EMAIL=c@example.invalid"
USERS_COMMIT = "sed -i 's/line 19/BAD mine/' long.txt; git commit -qam mine"
USERS_EDITS = "sed -i 's/line 10/BAD edit/' long.txt; echo BAD > untracked.txt"


def upstream(command):
    return f"(cd ../theirs; git pull -q; {command}; git add -A; {COLLEAGUE} commit -qm theirs; git push -q)"


@pytest.fixture
def team(talk):
    """A colleague has pushed a commit that would fail as the agent's work. The branch `other` has another."""
    talk.project.write({"long.txt": LINES}).sh(
        "set -e; git add -A; git commit -qm long; git switch -qc other; echo BAD > other.txt; git add -A;"
        "git commit -qm other; git switch -q main; git clone -q --bare . ../remote; git clone -q ../remote ../theirs;"
        "git remote add origin ../remote; git fetch -q; git branch -qu origin/main;"
        + upstream("sed -i 's/line 0/BAD theirs/' long.txt")
    )
    return talk


def turn(talk, command, **how):
    talk.prompt()
    talk.project.sh(f"set -e; {command}")
    return talk.fire(**how)


ONLY_ARRIVALS = {
    "fast-forward": ("true", "git pull -q --ff-only"),
    "by address": ("true", "git pull -q ../theirs main"),
    "merge": (USERS_COMMIT, "git pull -q --no-rebase --no-edit"),
    "merge under way": (USERS_COMMIT, "git pull -q --no-rebase --no-commit"),
    "rebase": (USERS_COMMIT, "git pull -q --rebase"),
    "rebase and push": (USERS_COMMIT, "git pull -q --rebase; git push -q"),
    "autostash": (f"{USERS_COMMIT}; {USERS_EDITS}", "git pull -q --rebase --autostash"),
    "switch": ("echo BAD > a.txt", "git switch -q other"),
    "stash and switch": (USERS_EDITS, "git stash -qu; git switch -q other"),
    "older commit": ("true", "git checkout -q base"),
    "new branch": ("true", "git fetch -q; git switch -qc new origin/main"),
    "local merge": (USERS_COMMIT, "git merge -q --no-edit other"),
    "another branch rebased": ("true", "git pull -q; git rebase -q main other"),
    "rewritten by a colleague": (
        f"git pull -q; cd ../theirs; git reset -q --hard HEAD~;"
        f"echo BAD > b.txt; {COLLEAGUE} commit -qam b; git push -qf",
        "git pull -q --rebase",
    ),
    "a branch updated and left": ("true", "git pull -q; git rebase -q main other; git switch -q main"),
    "beside a worktree": ("true", "git pull -q; git worktree add -q --detach ../linked"),
    "synced fork": ("git clone -q --bare . ../fork; git remote add fork ../fork", "git pull -q; git push -q fork main"),
    "settings": (upstream("echo 'jobs = 1' > autocode.toml"), "git pull -q"),
    "ignore rules": (f"echo x > x.log; sleep 0.05; {upstream('echo x.log > .gitignore')}", "git pull -q"),
}


@pytest.mark.parametrize("case", ONLY_ARRIVALS)
def test_what_only_arrives_is_let_go_and_an_edit_beside_it_is_verified_alone(team, case):
    before, work = ONLY_ARRIVALS[case]
    team.project.sh(f"set -e; {before}")
    assert turn(team, work) == Answer() and not team.jobs
    team.project.write({"c.txt": "good\n"})
    assert "is verified" in team.fire().message and team.diffs == [["+good"]]


OWN_WORK = {
    "then pulled": f"{COMMIT}; git pull -q --no-rebase --no-edit",
    "then rebased": f"{COMMIT}; git pull -q --rebase",
    "merged": f"git pull -q; git switch -qc side; {COMMIT}; git switch -q main; git merge -q side; git branch -qd side",
    "pulled back": f"git pull -q; {COMMIT}; git push -q; git reset -q --hard HEAD~; git pull -q",
    "under a colleague's": f"git pull -q; {COMMIT}; git push -q; {upstream('echo x > x.txt')}; git pull -q",
    "squashed by the server": f"git switch -qc side; {COMMIT}; {upstream('echo BAD > own.txt')}; git switch -q main;"
    "git pull -q",
    "amended": f"git pull -q; {COMMIT}; git commit -q --amend -m other",
    "cherry-picked": f"git switch -q other; {COMMIT}; git switch -q main; git pull -q; git cherry-pick other",
    "forged": f"git pull -q; export {FORGED}; {COMMIT} --author 'C <c@example.invalid>'; git push -q; git fetch -q",
    "with no reflog": f"git pull -q; echo BAD > own.txt; git add -A; export {FORGED};"
    "git push -q origin $(git commit-tree -p HEAD -m x $(git write-tree)):main; git reset -q --hard; git pull -q",
    "inside a merge": "git pull -q --no-ff --no-rebase --no-commit; echo BAD > own.txt; git add -A; git commit -qm m",
    "in another clone": f"sleep 1; (cd ../theirs; {COMMIT}; git push -q); git pull -q",
}


@pytest.mark.parametrize("case", OWN_WORK)
def test_the_agents_own_commit_stays_its_work(team, case):
    assert turn(team, OWN_WORK[case]).reason and team.diffs == [["+BAD"]]


@pytest.mark.parametrize(
    ("resolution", "diff"),
    [
        ("-X ours", ["-BAD theirs", "+mine"]),
        ("-X theirs", ["-mine", "+BAD theirs"]),
        ("-s ours", ["-BAD theirs", "+mine"]),
    ],
)
def test_a_conflicts_resolution_is_verified_whichever_side_it_takes(team, resolution, diff):
    team.project.sh("sed -i 's/line 0/mine/' long.txt; git commit -qam mine")
    turn(team, f"git pull -q --no-rebase --no-edit {resolution}")
    assert team.diffs == [diff]


@pytest.mark.parametrize("before", [USERS_COMMIT, "sed -i 's/line 19/BAD mine/' long.txt"])
def test_throwing_the_users_work_away_is_the_agents_doing(team, before):
    team.project.sh(before)
    turn(team, "git fetch -q; git reset -q --hard origin/main")
    assert team.diffs == [["-BAD mine", "+line 19"]]


def test_a_pull_after_a_block_moves_the_base(team):
    assert turn(team, "echo BAD > own.txt").reason
    team.project.sh("git pull -q; echo good > own.txt")
    assert "is verified" in team.fire(again=True).message and team.diffs[-1] == ["+good"]


def test_a_commit_left_on_a_branch_is_verified_when_a_later_turn_merges_it(team):
    assert "branch side were not verified" in turn(team, f"git switch -qc side; {COMMIT}; git switch -q main").message
    assert team.fire() == Answer()
    assert turn(team, "git pull -q; git merge -q --no-edit side").reason and team.diffs == [["+BAD"]]


def test_unfinished_work_outlasts_a_pull_and_is_verified_when_it_is_merged(team):
    turn(team, f"git switch -qc side; git pull -q origin main; {COMMIT}")
    assert [bool(team.fire(again=True).reason) for _ in range(2)] == [True, False]
    assert turn(team, "git merge -q --no-edit other") == Answer()
    assert turn(team, "git switch -q main") == Answer()
    assert turn(team, "git merge -q side").reason and team.diffs[-1] == ["+BAD"]


def test_the_agents_edit_of_pulled_settings_still_waits(team):
    team.project.sh(upstream("echo 'jobs = 1' > autocode.toml"))
    message = turn(team, "git pull -q; echo 'no-suite = true' >> autocode.toml").message
    assert "autocode.toml was edited during the agent's work (no-suite)" in message


def test_a_submodule_that_a_pull_leaves_behind_is_no_work_but_an_edit_in_it_is(team):
    team.project.sh(
        "set -e; git pull -q; git clone -q . sub; git add sub 2>/dev/null; git commit -qm sub; git push -q;"
        + upstream("git update-index --cacheinfo 160000,$(git rev-parse base),sub")
    )
    assert turn(team, "git pull -q") == Answer()
    assert turn(team, "echo BAD > sub/b.txt").reason and team.diffs == [["-two", "+BAD"]]


NESTED = {
    "new": ("true", "git init -q sub; echo BAD > sub/x"),
    "committed": ("true", "git init -q sub; cd sub; echo BAD > x; git add x; git commit -qm x"),
    "cloned": ("true", "git clone -q . sub"),
    "edited": ("git clone -q . sub", "echo BAD > sub/a.txt"),
    "beside a change that passes": ("true", "echo good > a.txt; git init -q sub; echo BAD > sub/x"),
}


@pytest.mark.parametrize("case", NESTED)
def test_the_user_is_told_once_of_work_in_a_nested_repository(talk, case):
    before, work = NESTED[case]
    talk.project.sh(before)
    assert "The work in sub/ was not verified" in turn(talk, work, cwd=str(talk.project.root / "sub")).message
    assert talk.fire() == Answer() and turn(talk, "true") == Answer()


def test_what_the_agent_committed_in_another_worktree_is_verified_when_it_is_merged(team):
    assert turn(team, f"git worktree add -qb feature ../feature; cd ../feature; {COMMIT}") == Answer()
    assert turn(team, "git merge -q feature").reason and team.diffs == [["+BAD"]]
