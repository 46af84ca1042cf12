"""No value of a `.env` file, and nothing of a held-out file, gets out by any way."""

import json
import os
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

import autocode
from autocode.execution import env_files
from autocode.model.errors import Refused
from autocode.record import held_out
from autocode.record.secrets import workspace_mask
from tests.support.project import BASE, FIX, PYTEST, SHOP_FIXED, criteria
from tests.support.shell import CHECK, fixed, wanted

SECRET, OLD = "q8Zr41xLp0Wd", "h3Nv77cYe2Ks"
# It keeps what it was sent and what it can read, and quotes a line as the masked diff shows it.
REVIEWER = """\
import json, pathlib, sys
files = [path.read_text() for path in pathlib.Path().rglob("*") if path.is_file()]
seen = json.dumps([sys.stdin.read(), files])
evidence = [{"path": "notes.py", "start_line": 1, "end_line": 1, "quote": "A = '[MAPS] [DB_PASSWORD]'"}]
leaked = any(secret[::-1] in seen for secret in sys.argv[1:]) or "[MAPS]" not in seen
row = {"id": "C1", "met": not leaked, "confidence": 1, "reason": "Seen.", "evidence": evidence}
print(json.dumps({"perCondition": [row]}))
"""


def files_with(folder, *texts):
    files = (path for path in folder.rglob("*") if path.is_file())
    return [path.name for path in files if any(text.encode() in path.read_bytes() for text in texts)]


def assert_nothing_got_out(project, *outputs):
    assert not [done for done in outputs if SECRET in done.out + done.err or OLD in done.out + done.err]
    assert not files_with(project.root / ".autocode", SECRET, OLD) + files_with(project.scratch / "home", SECRET, OLD)


@pytest.mark.quick
@pytest.mark.parametrize("path", [".env", "web/.env.local", "ignored/deep/prod.env", ".envrc"])
def test_the_mask_knows_the_environment_every_env_file_and_what_it_is_told(project, monkeypatch, path):
    monkeypatch.setenv("API_TOKEN", "from-the-shell")
    project.start({".gitignore": "ignored/\n*.local\n", "web/a": ""}).write({path: f"MAPS={SECRET}\n"})
    mask = workspace_mask(project.root / "web").including([("token", "in-a-url-77")])
    assert mask.text(f"from-the-shell {SECRET} in-a-url-77") == "[API_TOKEN] [MAPS] [token]"


@pytest.mark.quick
def test_templates_and_what_the_base_spells_out_are_left_alone(project):
    template = "SECRET_KEY=change-me-please\nOTHER_KEY=placeholder1\nDB=postgres://app:postgres@db/shop\n"
    committed = {".env.test": f"MODE=sandbox\nOLD={OLD}\n", "app.py": "BUCKET = 'shop-assets-2024'  # kettle-drum\n"}
    project.start({".env.example": template, **committed})
    project.write({".env": template.replace("placeholder1", "kettle-drum") + "BUCKET=shop-assets-2024\nA=localhost\n"})
    plain, mask = (
        "change-me-please placeholder1 postgres sandbox shop-assets-2024 localhost",
        workspace_mask(project.root),
    )
    assert mask.text(f"{plain} kettle-drum {OLD}") == f"{plain} [OTHER_KEY] [OLD]"


@pytest.mark.parametrize(
    "text",
    [
        *(
            "export A='%s' # note",
            "A=`%s`",
            "A: %s",
            "# A_KEY=%s",
            'B="never closed\nA=%s\nC="x"',
            'A="first\n%s\nlast"',
        ),
        *('A="one\\n%s"', "A=%s#more", "\ufeffA = %s\r\n"),
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_each_dialect_is_read(tmp_path, text, encoding):
    (tmp_path / ".env").write_bytes((text % SECRET).encode(encoding))
    assert SECRET[:8] not in workspace_mask(tmp_path).text(SECRET)


@given(st.binary(max_size=60) | st.text("A=\"'\\\n#+- $`", max_size=30).map(str.encode))
def test_any_bytes_can_be_read_as_an_env_file(tmp_path_factory, data):
    folder = tmp_path_factory.mktemp("env")
    (folder / ".env").write_bytes(data)
    assert workspace_mask(folder).text("plain words") == "plain words"
    list(env_files.in_patch(b"+++ b/.env\n" + data))


def test_a_pipe_is_not_read(tmp_path):
    os.mkfifo(tmp_path / ".env")
    assert workspace_mask(tmp_path).text(SECRET) == SECRET


@pytest.mark.parametrize("kind", ["worktree", "branch", "patch"])
def test_a_changed_env_file_reaches_neither_a_record_nor_a_reviewer(project, kind):
    project.start(BASE | {"web/.env": f"MAPS={OLD}\n"})
    notes = {"notes.py": f"A = '{SECRET} postgres'\n"}
    project.write(FIX | notes | {"web/.env": f"MAPS={SECRET}\nDB_PASSWORD=postgres\n"})
    (project.scratch / "reviewer.py").write_text(REVIEWER)
    flags = ["--engine", "command", "--engine-command", f"{sys.executable} {project.scratch}/reviewer.py"]
    flags[-1] += f" {SECRET[::-1]} {OLD[::-1]}"
    if kind != "worktree":
        project.sh("git checkout -qb fix && git add -A && git commit -qm fix && git checkout -q main")
        project.sh("git diff main fix > ../fix.patch")
        flags += ["--branch", "fix"] if kind == "branch" else ["--patch", "../fix.patch"]
    check = {"verification_method": f"cat web/.env && A={SECRET} {PYTEST}", "criterion": f"It works with {SECRET}"}
    flags = project.flags(criteria(check, intended_outcome=f"Use {SECRET}"), *flags, "--junit", "../home/junit.xml")
    done = project.autocode("verify", *flags)
    assert done.code == 0 and "A=[MAPS]" in done.err, done
    assert_nothing_got_out(project, done, project.autocode("show", "--format", "html"), project.autocode("log"))


def test_a_file_that_a_series_adds_and_removes_is_masked_in_its_copy(project):
    fixed(project).write({".env": f"MAPS={SECRET}\n", "wide.env": f"A={OLD}\n".encode("utf-16")})
    project.sh("git add -A && git commit -qm one && git rm -q .env && git commit -qm two")
    project.sh("git format-patch --stdout base > ../series && git reset -q --hard base")
    done = project.verify(wanted(CHECK), "--patch", "../series").expect("PASS")
    copy = (done.record / "change.patch").read_text()
    assert "+MAPS=[MAPS]" in copy and "\nliteral " not in copy
    assert_nothing_got_out(project, done)


def test_refusals_and_the_doctor_are_masked(project):
    fixed(project).write({".env": f"MAPS={SECRET}\n", "autocode.toml": f'suite-command = "A={SECRET} ls"\n'})
    refusal = project.autocode("verify", f"--workspace={project.root}", "--jobs", SECRET, cwd=project.scratch)
    refusal.expect_refusal("[MAPS]")
    doctor = project.autocode("doctor")
    assert "A=[MAPS]" in doctor.out
    assert_nothing_got_out(project, refusal, doctor)
    with pytest.raises(Refused, match=r"\[MAPS\]") as raised:
        autocode.verify(workspace=project.root, base=SECRET, criteria=wanted(CHECK), engine="none")
    assert raised.value.__cause__ is None


def hold_out(project, files):
    for name, text in files.items():
        (project.scratch / "held" / name).parent.mkdir(parents=True, exist_ok=True)
        (project.scratch / "held" / name).write_text(text)
    return "--holdout", project.scratch / "held"


def test_held_out_output_is_kept_only_outside_the_workspace(project):
    table = "import json, pytest, shop\n@pytest.mark.parametrize('row', json.load(open('rows.json')))\n"
    project.start(BASE | {"rows.json": "[0]", "tests/test_rows.py": table + "def test_row(row): assert not row\n"})
    hidden = {"rows.json": "[551177]", "tests/test_hidden.py": "def test_riddle(): assert 1 == 884422\n"}
    check = criteria(f'cp rows.json "$AUTOCODE_ARTIFACTS" && {PYTEST}')
    for _ in ("afresh", "with the cache"):
        done = project.write(FIX).verify(check, *hold_out(project, hidden)).expect("FAIL", "test_row")
        assert not files_with(project.root, "551177", "884422", "test_riddle")
        kept = project.scratch / "home/.local/state/autocode/held-out" / done.record.name
        assert files_with(kept / "logs", "884422") and files_with(kept / "artifacts", "551177")
    assert f"held-out/{done.record.name}" in project.autocode("show").out
    assert json.loads(project.autocode("verify", "--json", "--record", done.record).out)["availability"] == "current"


def test_a_build_that_fails_on_held_out_files_does_not_quote_them(project):
    held = hold_out(fixed(project), {"answer": "884422"})
    project.verify(wanted(CHECK), *held, "--setup-command", "! cat answer").expect("UNVERIFIED", "held-out")
    assert not files_with(project.root, "884422")


def test_mutants_do_not_give_held_out_tests_away(project):
    project.start(BASE).write({"shop.py": SHOP_FIXED})
    held = hold_out(
        project, {"tests/test_hidden.py": "import shop\ndef test_riddle(): assert shop.total([884422]) == 884422"}
    )
    done = project.verify(criteria(PYTEST), *held, "--adversarial").expect("PASS")
    assert "mutant" in {check["side"] for check in done.evidence["checks"]}
    assert not files_with(project.root, "884422", "test_riddle")


def test_only_the_newest_held_out_logs_are_kept(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path))
    (tmp_path / "record/logs").mkdir(parents=True)

    def keep(number):
        (tmp_path / "record/logs/001-candidate.log").write_text("x" * 50_000)
        held_out.move_out(tmp_path / "record", [], f"{number:03}")
        return sorted(int(folder.name) for folder in held_out.home().iterdir())

    assert [keep(number) for number in range(25)][-1] == list(range(5, 25))
    monkeypatch.setattr(held_out, "MOST_BYTES", 120_000)
    assert keep(25) == [24, 25]
