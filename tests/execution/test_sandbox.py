"""A command writes only to its checkout, its temp folder and our caches, by every means of confinement."""

import os
import socket
import sys
import tempfile

import pytest

from autocode.execution.sandbox import means
from autocode.record import reader
from tests.support.project import BASE, FIX, PYTEST, Project
from tests.support.sandboxes import CONFINED, EVERY_KIND, on_machine
from tests.support.shell import CHECK, fixed, wanted
from tests.support.tools import program

confined = pytest.mark.parametrize("kind", CONFINED)
everywhere = pytest.mark.parametrize("kind", EVERY_KIND)


def files_in(folder):
    paths = (path for path in folder.rglob("*") if path.is_file() and "state/autocode" not in str(path))
    return {path: path.read_bytes() for path in paths}


def large(folder):
    """More files than a private home copies in advance."""
    return {f"{folder}/{number}": "mine" for number in range(60)}


def auto(project, *flags, **how):
    return project.autocode("verify", "--json", "--auto", *flags, **how)


@confined
def test_nothing_outside_the_checkout_changes(project, kind):
    on_machine(fixed(project, {".gitignore": "node_modules/\n"}), kind).sh("git worktree add -q ../other base")
    project.write(
        {"../home/.notes/mine": "mine", "../next/mine": "mine", "../lib/mine": "mine"} | large("../home/data")
    )
    project.sh("mkdir node_modules && ln -s ../../lib node_modules/lib")
    folders = [project.scratch / name for name in ("home", "next", "lib", "other")]
    before = list(map(files_in, folders))
    targets = " ".join([*map(str, folders), "~/.notes", "~/data", "node_modules/lib"])
    damage = f"for d in {targets}; do echo x >> $d/mine; echo x > $d/new; rm -rf ${{d:?}}/*; done 2>/dev/null"
    project.verify(wanted(f"{damage}; {CHECK}")).expect("PASS")
    assert list(map(files_in, folders)) == before


@everywhere
@pytest.mark.parametrize(
    "damage", ["echo b > notes", "rm notes", "chmod +x notes", "ln -sf /dev/null notes", "touch new"]
)
def test_no_command_sees_what_another_did_to_its_checkout(project, kind, damage):
    on_machine(fixed(project, {"notes": "a\n"}), kind)
    is_pristine = '[ "$(cat notes)" = a ] && [ ! -x notes ] && [ ! -e new ]'
    project.verify(wanted(f"{is_pristine} && {damage} && {CHECK}"), "--jobs", "1").expect("PASS")


@pytest.mark.parametrize("how", ["none", "off"])
def test_with_no_sandbox_the_home_is_still_private(project, how):
    on_machine(fixed(project), "none").write({"../home/.notes/mine": "mine"} | large("../home/data"))
    before = files_in(project.scratch / "home")
    done = project.verify(
        wanted(f"rm -rf ~/.notes/* ~/data/*; {CHECK}"), "--sandbox", "off" if how == "off" else "auto"
    )
    assert ("no sandbox" in done.expect("PASS").json["notes"]) == (how == "none")
    assert files_in(project.scratch / "home") == before


@pytest.mark.skipif(sys.platform != "linux", reason="AppArmor is part of Linux")
@pytest.mark.parametrize("switch", ["0", "1"])
def test_apparmor_is_named_when_it_may_be_what_stops_bubblewrap(project, monkeypatch, switch):
    project.write({"bwrap": "#!/bin/sh\necho 'setting up uid map: Permission denied'; exit 1\n", "switch": switch})
    monkeypatch.setenv("PATH", str(project.root))
    monkeypatch.setattr(means, "_APPARMOR_SWITCH", project.root / "switch")
    assert ("sysctl" in means.BUBBLEWRAP.obstacle(no_network=False)) == (switch == "1")


def test_a_sandbox_that_is_demanded_and_absent_is_refused(project):
    on_machine(fixed(project), "none").verify(wanted(), "--sandbox", "on").expect_refusal("no namespaces")


def test_landlock_serves_when_a_sandbox_is_demanded_but_gives_no_private_network(project):
    done = on_machine(fixed(project), "landlock").verify(wanted(), "--sandbox", "on").expect("PASS")
    assert done.evidence["run"]["isolation"] == "landlock"
    project.verify(wanted(), "--no-network").expect_refusal("bubblewrap")


@confined
def test_the_key_cannot_be_read(project, kind):
    on_machine(fixed(project), kind).verify(wanted())
    key = project.scratch / "home/.local/state/autocode/key-v1"
    (project.scratch / "home/shortcut").symlink_to(key.parent)
    assert key.read_text()
    reads = f"cat {key} ~/.local/state/autocode/key-v1 ~/shortcut/key-v1 /proc/*/root{key}"
    check = f'[ -z "$({reads} 2>/dev/null)" ] && ! grep -qs "AUTOCODE_KE[Y]=" /proc/*/environ && {CHECK}'
    project.verify(wanted(check), env={"AUTOCODE_KEY": "k" * 32}).expect("PASS")


@everywhere
def test_a_test_may_change_what_it_left_in_the_home_when_it_was_run_by_hand(project, kind):
    work = "mkdir -p ~/.config/shop ~/.shop && echo $$ > ~/.config/shop/last && rm -r ~/.shop && mkdir ~/.shop"
    on_machine(fixed(project), kind).sh(work)
    before = files_in(project.scratch / "home")
    project.verify(wanted(f"{work} && echo new > $XDG_DATA_HOME/new && {CHECK}"), env=data_home(project)).expect("PASS")
    assert files_in(project.scratch / "home") == before


def data_home(project):
    (project.scratch / "home/data").mkdir()
    return {"XDG_DATA_HOME": str(project.scratch / "home/data")}


@confined
@pytest.mark.parametrize("file", ["data/0", ".shop/private"])
def test_a_large_or_private_entry_is_copied_once_a_command_needs_to_write_to_it(project, kind, file):
    on_machine(fixed(project), kind).write(large("../home/data") | {"../home/.shop/private": "mine"})
    (project.scratch / "home/.shop/private").chmod(0o600)
    project.verify(wanted(f"echo more >> ~/{file} && grep -q minemore ~/{file} && {CHECK}")).expect("PASS")
    assert (project.scratch / "home" / file).read_text() == "mine"


@everywhere
def test_a_toolchain_is_found_through_the_home(project, kind):
    shim = '#!/bin/sh\nexec cat "$HOME/.manager/versions/0"\n'
    on_machine(fixed(project), kind).write({"../home/.manager/shims/tool": shim} | large("../home/.manager/versions"))
    path = f"{project.scratch}/home/.manager/shims:{project.env['PATH']}"
    project.verify(wanted(f'[ "$(tool)" = mine ] && {CHECK}'), env={"PATH": path}).expect("PASS")


def test_data_that_an_unconfined_home_lacks_is_named_and_can_be_opened(project):
    on_machine(fixed(project), "none").write(large("../home/data"))
    check, folder = wanted(f"cat ~/data/0 && {CHECK}"), project.scratch / "home/data"
    project.verify(check).expect("UNVERIFIED", f"--allow-write {folder}")
    project.verify(check, "--allow-write", folder).expect("PASS")


@everywhere
def test_no_tree_sees_what_another_wrote_to_its_home(project, kind):
    on_machine(fixed(project), kind)
    project.verify(wanted(f"[ -e ~/done ] || ({CHECK} && touch ~/done)"), "--jobs", "1").expect("PASS")


@confined
def test_a_test_may_write_to_tmp(project, kind):
    on_machine(fixed(project), kind)
    with tempfile.NamedTemporaryFile(dir="/tmp") as left_by_hand:
        work = f"f=$(mktemp /tmp/shop-XXXXXX) && echo x > $f && cat $f && rm $f && echo x > {left_by_hand.name}"
        done = project.verify(wanted(f"{work} && {CHECK}")).expect("PASS")
        assert (left_by_hand.read() == b"") == (kind != "landlock")
    assert ("could not guard" in done.json["notes"]) == (kind == "landlock" and project.root.is_relative_to("/tmp"))


def test_landlock_guards_a_project_outside_tmp_while_tmp_is_open():
    with tempfile.TemporaryDirectory(dir="/var/tmp") as scratch:
        project = on_machine(fixed(Project(scratch)), "landlock")
        check = f"rm $(mktemp /tmp/shop-XXXXXX) && ! touch {scratch}/new 2>/dev/null && {CHECK}"
        assert "could not guard" not in project.verify(wanted(check)).expect("PASS").json["notes"]


@confined
def test_a_server_that_listens_in_tmp_can_be_reached(project, kind):
    on_machine(fixed(project), kind)
    with tempfile.TemporaryDirectory(dir="/tmp") as folder, socket.socket(socket.AF_UNIX) as server:
        server.bind(f"{folder}/socket")
        server.listen(50)
        connects = f"{sys.executable} -c \"import socket; socket.socket(socket.AF_UNIX).connect('{folder}/socket')\""
        project.verify(wanted(f"{connects} && {CHECK}")).expect("PASS")


WRITES = {
    "a file": "open({!r} + '/log', 'a').close()",
    "a database": "import sqlite3; sqlite3.connect({!r} + '/shop.db').execute('create table orders (id)')",
    "a child process": "import subprocess; assert not subprocess.call(['touch', {!r} + '/log'])",
}


@pytest.mark.parametrize("kind", ["overlays", "landlock"])
@pytest.mark.parametrize("what", WRITES)
def test_a_test_that_the_sandbox_fails_on_every_tree_is_no_old_failure(project, kind, what):
    outside = project.scratch / "outside"
    outside.mkdir()
    test = f"def test_stores():\n    {WRITES[what].format(str(outside))}\n"
    on_machine(project, kind).start(BASE | {"tests/test_store.py": test}).write(FIX)
    done = auto(project).expect("UNVERIFIED", "--allow-write" if what == "a database" else f"--allow-write {outside}")
    assert "environment-sandbox" in [finding["code"] for finding in done.json["findings"]]
    assert not list(outside.iterdir())


@confined
def test_a_denied_write_is_no_flip_and_no_fail_until_its_folder_is_opened(project, kind):
    outside = project.scratch / "outside"
    outside.mkdir()
    on_machine(fixed(project), kind)
    only_on_the_base = wanted(f"({CHECK}) || touch {outside}/log")
    project.verify(only_on_the_base).expect("UNVERIFIED", f"--allow-write {outside}")
    always = wanted(f"echo x > {outside}/log && {CHECK}")
    project.verify(always).expect("UNVERIFIED", f"--allow-write {outside}")
    project.verify(always, "--allow-write", outside).expect("PASS")
    assert (outside / "log").read_text() == "x\n"


def test_doctor_gives_the_setting_that_opens_a_denied_folder(project):
    (outside := project.scratch / "outside").mkdir()
    on_machine(project, "overlays").start(
        BASE | {"tests/test_log.py": f"def test_logs():\n    open('{outside}/log', 'w')\n"}
    )
    assert f'allow-write = ["{outside}"]' in project.autocode("doctor").out


def test_a_set_up_that_is_denied_a_folder_names_the_flag_to_the_user_alone(project):
    (outside := project.scratch / "outside").mkdir()
    settings = f'setup-command = "touch {outside}/log"\nsuite-command = ["true"]\n'
    on_machine(fixed(project, {"autocode.toml": settings}), "overlays")
    done = project.verify(wanted()).expect("UNVERIFIED", f"--allow-write {outside}")
    findings = reader.load_unchecked(done.record).verification.conditions[0].assessment.findings
    assert [(finding.code, "--allow-write" in finding.text) for finding in findings] == [("setup-failed", False)]
    assert f'allow-write = ["{outside}"]' in project.autocode("doctor").out


def test_a_permission_error_of_the_tests_own_making_is_the_changes_fault(project):
    test = "def test_runs(tmp_path):\n    raise PermissionError(13, 'Permission denied', str(tmp_path))\n"
    on_machine(project, "landlock").start(BASE).write(FIX | {"tests/test_own.py": test})
    auto(project, "--suite-command", PYTEST).expect("FAIL", "test_runs")


@confined
def test_opening_the_home_opens_neither_the_key_nor_the_project(project, kind):
    on_machine(fixed(project), kind).write({"../home/notes/mine": ""}).verify(wanted())
    guarded = '! cat ~/.local/state/autocode/key-v1 && ! touch "${AUTOCODE_WORKSPACE:-/proc}/new"'
    project.verify(
        wanted(f"({guarded}) 2>/dev/null && echo x > ~/notes/mine && {CHECK}"), "--allow-write", ".."
    ).expect("PASS")
    assert (project.scratch / "home/notes/mine").read_text() == "x\n"


@pytest.mark.parametrize(("path", "cause"), [("../absent", "there is no"), (".git", "lies in the project")])
def test_a_path_that_cannot_be_opened_is_refused(project, path, cause):
    fixed(project).verify(wanted(), "--allow-write", path).expect_refusal(cause)


@confined
def test_a_build_cache_is_ours_and_stays_warm_until_it_is_cleaned(project, kind):
    on_machine(fixed(project), kind)
    theirs = project.scratch / "go-build"
    theirs.mkdir()
    env = {"GOCACHE": str(theirs)}
    project.verify(wanted(f"mkdir -p $GOCACHE && touch $GOCACHE/built && {CHECK}"), env=env).expect("PASS")
    project.verify(wanted(f"test -e $GOCACHE/built && {CHECK}"), env=env).expect("PASS")
    assert not list(theirs.iterdir())
    project.autocode("clean")
    project.verify(wanted(f"test ! -e $GOCACHE/built && {CHECK}"), env=env).expect("PASS")


@confined
def test_a_store_is_the_users_until_a_tool_must_add_to_it(project, kind):
    on_machine(fixed(project), kind).write({"../home/.cargo/registry/old": "", "../home/.cargo/config.toml": "mine"})
    project.verify(wanted(f"test -e $CARGO_HOME/registry/old && {CHECK}")).expect("PASS")
    adds = "mkdir -p $CARGO_HOME/registry/new && grep -q mine $CARGO_HOME/config.toml"
    project.verify(wanted(f"{adds} && {CHECK}")).expect("PASS")
    assert os.listdir(project.scratch / "home/.cargo/registry") == ["old"]


@confined
@pytest.mark.parametrize("users_store", [{"../home/.local/share/pnpm/store/old": ""}, {}], ids=["replaced", "none"])
def test_one_command_fills_our_store_before_others_use_it(project, kind, users_store):
    on_machine(fixed(project, {"pnpm-lock.yaml": ""}), kind).write(users_store)
    downloads = "mkdir -p $PNPM_HOME/stage && sleep 1 && mv $PNPM_HOME/stage $PNPM_HOME/tool"
    note_a_clash = "test ! -d $PNPM_HOME/stage || touch $PNPM_HOME/clash"
    checks = [f"({note_a_clash}; test -d $PNPM_HOME/tool || ({downloads})) && {CHECK} # {n}" for n in range(3)]
    project.verify(wanted(*checks)).expect("PASS")
    (store,) = project.scratch.rglob("PNPM_HOME")
    assert os.listdir(store) == ["tool"]


def node_mkdir(path, recursive):
    return f"""{program("node")} -e 'fs.mkdirSync(process.argv[1], {{recursive: {recursive}}})' {path}"""


@confined
def test_a_denial_is_known_when_node_reports_it_as_a_missing_folder(project, kind):
    (outside := project.scratch / "outside").mkdir()
    on_machine(fixed(project), kind).write({"../home/.local/share/pnpm/store/old": ""})
    project.verify(wanted(f"{node_mkdir('$PNPM_HOME/.tools/pnpm', 'true')} && {CHECK}")).expect("PASS")
    assert os.listdir(project.scratch / "home/.local/share/pnpm") == ["store"]
    elsewhere = wanted(f"{node_mkdir(outside / 'a/b', 'true')} && {CHECK}")
    project.verify(elsewhere).expect("UNVERIFIED", f"--allow-write {outside}")


@confined
@pytest.mark.parametrize("folder", ["$PWD", "$HOME", "$TMPDIR", "/tmp"])
def test_a_parent_that_is_really_missing_is_not_blamed_on_the_sandbox(project, kind, folder):
    makes = node_mkdir(f"{folder}/no-such-parent/child", "false")
    on_machine(fixed(project), kind).verify(wanted(f"{makes} && {CHECK}")).expect("FAIL", "ENOENT")
