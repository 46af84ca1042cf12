"""Each tree's own build and dependencies, and the differences between our checkout and the user's."""

import os

import pytest

from autocode.execution.sandbox.means import BUBBLEWRAP
from tests.support.project import criteria
from tests.support.sandboxes import on_machine
from tests.support.shell import BASE, CHECK, FIX, fixed, wanted
from tests.support.tools import program

USES_LIBRARY = {
    ".gitignore": "node_modules/\n",
    "package.json": '{"version": "1"}',
    "triple.sh": "#!/bin/sh\necho $(($1 * $(cat node_modules/lib/factor)))\n",
}


def opened(project):
    """A folder that the project's settings let commands write to."""
    folder = project.scratch / "open"
    folder.mkdir()
    project.write({"autocode.toml": f'allow-write = ["{folder}"]\n'})
    return folder


def tally(project):
    """A command that counts its calls, and a function that reads the count."""
    file = opened(project) / "tally"
    return f"echo >> {file}", lambda: len(file.read_text())


def test_each_tree_is_built_once_and_no_build_reaches_another_tree_or_the_user(isolated):
    count, counted = tally(isolated)
    fixed(isolated, {".gitignore": "node_modules/\nout/\n", "stale": "x"}).write({"node_modules/lib/made": "user"})
    build = f"{count}; echo built; mkdir -p out/empty; echo $PWD > out/root; rm stale"
    build += "; ./triple.sh 2 > node_modules/lib/made"
    check = '[ "$(cat out/root node_modules/lib/made | xargs)" = "$PWD 6" ] && [ ! -e stale ] && rm -r out/empty out'
    done = isolated.verify(wanted(f"./triple.sh 1 && {check}", f"./triple.sh 2 && {check}"), "--setup-command", build)
    done.expect("PASS")
    assert counted() == 2 and (isolated.root / "node_modules/lib/made").read_text() == "user"
    assert not [log for log in done.record.glob("logs/*") if "built" in log.read_text()]


def test_a_failed_build_is_named_and_not_tried_again(project):
    count, counted = tally(project)
    done = fixed(project).verify(wanted(CHECK, f"{CHECK} # too"), "--setup-command", f"{count}; echo no cc; exit 1")
    done.expect("UNVERIFIED", "the set-up command failed: no cc")
    assert counted() <= 2


@pytest.mark.parametrize(("key", "verdict"), [("version", "FAIL"), ("packageManager", "UNVERIFIED")])
def test_a_new_version_number_is_no_excuse_for_a_check_that_passed_before(project, key, verdict):
    fixed(project, {"package.json": f'{{"{key}": "1"}}'}).write({"package.json": f'{{"{key}": "2"}}'})
    project.verify(wanted("./triple.sh 2")).expect(verdict)


def test_each_set_of_manifests_is_installed_once_and_never_in_the_users_folder(isolated):
    count, counted = tally(isolated)
    isolated.env["PATH"] = os.defpath
    isolated.start(USES_LIBRARY | {"member/package.json": "{}"}).write({"package.json": '{"version": "3"}'})
    isolated.write({"node_modules/lib/factor": "7", "member/node_modules/lib/factor": "7"})
    install = f"{count}; mkdir -p node_modules/lib; tr -cd 0-9 < package.json > node_modules/lib/factor; touch built"
    for _ in range(2):
        isolated.verify(
            wanted(f"{CHECK} && [ ! -e built -a ! -e member/node_modules ]"), "--install-command", install
        ).expect("PASS")
    assert counted() == 2 and (isolated.root / "node_modules/lib/factor").read_text() == "7"
    isolated.autocode("clean")
    assert not list(isolated.scratch.glob("home/.local/state/autocode/installs-v1/*/"))


def test_a_linked_package_works_in_a_plain_checkout_and_the_cache_sees_it_change(project):
    library = project.scratch / "lib"
    library.mkdir()
    (library / "factor").write_text("2")
    project.env["PATH"] = os.defpath
    project.start(USES_LIBRARY | {"package.json": '{"dependencies": {"lib": "file:../lib"}}'})
    project.write(FIX).sh("mkdir node_modules && ln -s ../../lib node_modules/lib")
    check = wanted(f"test -f ../lib/factor && {CHECK}")
    project.verify(check, "--sandbox", "off").expect("PASS")
    (library / "factor").write_text("3")
    done = project.verify(check, "--sandbox", "off").expect("FAIL")
    assert '"cached": true' not in (done.record / "verification.json").read_text()


def test_a_dependency_that_changes_during_the_run(project):
    library = opened(project) / "lib"
    fixed(project, {".gitignore": "node_modules/\n"}).sh(f"mkdir node_modules {library}; ln -s {library} node_modules")
    project.verify(wanted(f"{CHECK} && touch {library}/new")).expect("UNVERIFIED", "A dependency changed")


def test_our_own_verdict_file_and_key_are_no_changed_dependency(project):
    tools = project.scratch / "tools"
    tools.mkdir()
    fixed(project).env |= {"PYTHONPATH": str(tools), "XDG_STATE_HOME": str(tools / "home")}
    project.verify(wanted(), "--state-dir", tools / "state", "--no-cache").expect("PASS")


def test_an_env_file_comes_along_for_the_working_tree_and_is_named_for_a_branch(project):
    seen = opened(project) / "seen"
    fixed(project, {".gitignore": ".env\n"}).write({".env": 'export NAME="violet-kettle"\r\nAPI_KEY=q8w7e6r5 # x\n'})
    check = wanted(f"grep . .env | tee -a {seen} | grep API_KEY -B1 && {CHECK}")
    record = project.verify(check).expect("PASS").record
    kept = b"".join(path.read_bytes() for path in record.rglob("*") if path.is_file())
    assert b"[API_KEY]" in kept and b"violet" not in kept and b"q8w7" not in kept
    project.sh(f"git commit -qam fix && rm {seen}")
    project.verify(check, "--branch", "main").expect("UNVERIFIED", "--carry .env")
    assert "q8w7" not in seen.read_text()


def test_a_withheld_variable_is_named_and_no_control_run_gets_its_value(project):
    seen = opened(project) / "seen"
    fixed(project, {"settings.sh": f'echo "${{SHOP_TOKEN:?}}" >> {seen}\n'})
    done = project.verify(wanted(f"sh settings.sh && {CHECK}"), env={"SHOP_TOKEN": "hunter22", "GH_TOKEN": "x"})
    done.expect("UNVERIFIED", "--pass-env SHOP_TOKEN")
    assert "hunter22" not in seen.read_text() and "GH_TOKEN" not in done.out


def test_a_failure_that_only_the_overlay_causes_is_not_the_changes_fault(project):
    done = fixed(project).verify(wanted(f'touch "$TMPDIR/a" && ln "$TMPDIR/a" b && {CHECK}'))
    assert done.json["verdict"] == "PASS" or done.expect("UNVERIFIED", "--sandbox off")


def test_a_real_failure_stays_one_under_every_control(project):
    project.start(BASE | {"x.sh": "$SHOP_TOKEN"}).write({"triple.sh": "#!/bin/sh\necho 0\n", "data.local": "x"})
    project.verify(wanted(), "--no-suite", env={"SHOP_TOKEN": "hunter22"}).expect("FAIL")


@pytest.mark.parametrize("named_by", ["the base", "the change"])
def test_a_daemons_client_gets_a_real_folder_and_is_still_confined(project, named_by):
    if why := BUBBLEWRAP.obstacle(False):
        pytest.skip(why)
    seen = opened(project) / "seen"
    client = project.scratch / "home/docker"
    client.write_text(f'#!/bin/sh\necho "$PWD" >> {seen}; touch "$AUTOCODE_WORKSPACE/written" 2>&-; exit 0\n')
    client.chmod(0o755)
    fixed(project, {"run.sh": "docker run\n" if named_by == "the base" else ""}).write({"run.sh": "docker run\n"})
    done = project.verify(criteria(f"sh run.sh && {CHECK}"), env={"PATH": f"{client.parent}:{os.defpath}"})
    assert done.expect("PASS") and str(project.root) not in seen.read_text().split("\n")
    assert not (project.root / "written").exists()


def test_the_users_own_build_neither_excuses_a_failure_nor_is_written_to(isolated):
    """Generated build files hold absolute paths, and make goes by the times of files."""
    program("make")
    rule = f"{isolated.root}/out/triple.sh: {isolated.root}/triple.sh\n\tcp $< $@\n"
    configure = 'printf "$PWD/out/triple.sh: $PWD/triple.sh\\n\\tcp \\$< \\$@\\n" > out/Makefile'
    isolated.start(FIX | {".gitignore": "out/\n"}).write(BASE | {".gitignore": "out/\n"})
    isolated.write({"out/Makefile": rule, "out/triple.sh": FIX["triple.sh"]}).sh("touch -t 203701010000 out/triple.sh")
    check = f"(test -d out || (mkdir out && {configure})) && make -sC out && cd out && {CHECK}"
    isolated.verify(wanted(check), "--no-suite").expect("FAIL")
    assert (isolated.root / "out/triple.sh").read_text() == FIX["triple.sh"]


def test_a_bubblewrap_without_overlays_still_confines(project):
    if why := BUBBLEWRAP.obstacle(True):
        pytest.skip(why)
    confined = '! touch "$AUTOCODE_WORKSPACE/written" 2>&- && [ ! -s ~/.local/state/autocode/key-v1 ]'
    check = wanted(f'{confined} && touch "$TMPDIR/a" && ln "$TMPDIR/a" b && {CHECK}')
    on_machine(fixed(project), "no-overlays").verify(check, "--no-network").expect("PASS")
