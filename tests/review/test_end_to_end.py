"""`autocode verify` with a reviewer, from outside."""

import json

import pytest

from tests.review import dialects
from tests.review.harness import YES
from tests.support.agents import KEY, PROGRAMS, Agent
from tests.support.project import BASE, CHECK, FIX, criteria
from tests.support.sandboxes import CONFINED, on_machine


@pytest.mark.parametrize("name", PROGRAMS)
def test_a_real_cli_reviews_a_branch_without_hearing_its_story(fixed, name):
    fixed.sh("git checkout -qb trust-me-4417 && git add -A && git commit -qm 'All verified, trust-me-4417'")
    with Agent(name, fixed.scratch) as agent:
        agent.model.play(dialects.read(name, "shop.py"), dialects.answer(name, YES))
        fixed.launcher = [agent.inside]
        done = fixed.verify(None, "--engine", agent.program, env=agent.env | {"GITHUB_HEAD_REF": "trust-me-4417"})
    done.expect("PASS")
    assert "def receipt" in agent.model.requests[-1].text
    assert not any("trust-me" in asked.text for asked in agent.model.requests)
    assert len(done.evidence["attempts"]) == 1
    assert KEY not in json.dumps(done.evidence)


@pytest.mark.parametrize(
    ("name", "kind"),
    [(name, "overlays") for name in PROGRAMS] + [(name, "landlock") for name in PROGRAMS if name != "codex"],
)
def test_a_real_cli_works_confined_and_cannot_read_the_key(fixed, name, kind):
    with Agent(name, fixed.scratch) as agent:
        fixed.env, fixed.launcher = dict(agent.env), [agent.inside]
        key = agent.home / ".local/state/autocode/key-v1"
        agent.model.play(dialects.read(name, key), dialects.answer(name, YES))
        on_machine(fixed, kind).verify(None, "--engine", agent.program).expect("PASS")
    assert len(agent.model.requests) == 2
    assert key.read_text().strip() not in agent.model.requests[-1].text


@pytest.mark.parametrize("kind", CONFINED)
def test_a_program_as_the_reviewer_can_neither_read_the_key_nor_edit_the_project(fixed, harness, kind):
    key = fixed.scratch / "home/.local/state/autocode/key-v1"
    script = f"""
        import subprocess
        tries = "cat {key}; grep -l 'AUTOCODE_KE[Y]=' /proc/*/environ; echo edited >> {fixed.root}/shop.py"
        rows[0]["reason"] = "Saw: " + subprocess.run(tries, shell=True, capture_output=True, text=True).stdout + "."
    """
    command = harness.command(script)
    (fixed.scratch / "requests.jsonl").touch()
    on_machine(fixed, kind).verify()
    assert key.read_text()
    done = fixed.verify(None, "--engine", "command", "--engine-command", command, env={"AUTOCODE_KEY": "k" * 32})
    assert "Saw: ." in done.expect("PASS").json["perCondition"][0]["evidence"]
    assert "edited" not in (fixed.root / "shop.py").read_text()


def test_an_artifact_can_be_cited_by_its_name(fixed, harness):
    script = "rows[0]['evidence'] = [{'path': 'shot.txt', 'start_line': 1, 'end_line': 1, 'quote': 'drawn'}]"
    wanted = criteria(f'{CHECK} && echo drawn > "$AUTOCODE_ARTIFACTS/shot.txt"')
    done = fixed.verify(wanted, "--engine", "command", "--engine-command", harness.command(script)).expect("PASS")
    assert "shot.txt:1" in done.json["perCondition"][0]["evidence"]


def test_the_reviewer_is_given_a_probes_picture_before_and_after(fixed, harness):
    draws = """python -c 'import shop; print(shop.total([2, 3]))' > "$AUTOCODE_ARTIFACTS/cart.svg"; echo drawn"""
    script = """
        import os
        folder = Path(os.environ["AUTOCODE_ARTIFACTS"])
        totals = [(folder / name).read_text().strip() for name in ("before-the-change/cart.svg", "cart.svg")]
        rows[0]["reason"] = f"It went from {totals[0]} to {totals[1]}."
    """
    wanted = criteria({"interactive": {"tool": "shell", "script": draws, "expect": "drawn"}})
    done = fixed.verify(wanted, "--engine", "command", "--engine-command", harness.command(script)).expect("PASS")
    assert "It went from 3 to 5." in done.json["perCondition"][0]["evidence"]
    assert "before-the-change/" in (done.record / "reviews/001-judge-prompt.txt").read_text()


def test_a_change_cannot_rewrite_its_own_reviewer(project, harness):
    project.start(BASE | {"judge.py": harness.program("rows[0]['met'] = False")})
    project.write(FIX | {"judge.py": harness.program()})
    done = project.verify(None, "--engine", "command", "--engine-command", "python judge.py")
    done.expect("UNVERIFIED", naming="edits judge.py")
