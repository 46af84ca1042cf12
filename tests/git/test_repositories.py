"""One real repository for each of Git's quirks."""

import hashlib
import os

import pytest

from tests.support.project import BIN, Project
from tests.support.shell import BASE, CHECK, FIX, fixed, wanted
from tests.support.tools import program


def contents(root):
    files = (path for path in root.rglob("*") if path.is_file() and ".autocode" not in path.parts)
    return {path: hashlib.sha256(path.read_bytes()).digest() for path in files}


def test_nothing_in_the_checkout_changes_and_no_hook_runs(isolated):
    hook = f"#!/bin/sh\ntouch {isolated.root}/ran\n"
    fixed(isolated).write({f".git/hooks/{name}": hook for name in ("post-checkout", "post-index-change")})
    before = contents(isolated.root)
    vandal = f"{CHECK} && echo x >> {isolated.root}/triple.sh && git commit -qam x && git tag x && rm -rf .git"
    isolated.verify(wanted(vandal, f"test ! -e x && {vandal}"), "--jobs", 1).expect("PASS")
    assert contents(isolated.root) == before


def test_files_and_folders_swap_and_names_are_odd(isolated):
    fixed(isolated, {"was-file": "x", "was-folder/a": "x", "now-link/a": "x"})
    isolated.sh("rm -r was-file was-folder now-link && ln -s was-file now-link")
    isolated.write({"was-file/a": "y", "was-folder": "y", "new\nline": "y", os.fsdecode(b"\xff"): "y", "-rf": "y"})
    isolated.verify(wanted(f"{CHECK} && test -f was-file/a -a -f was-folder -a -L now-link -a -f ./-rf")).expect("PASS")


def test_an_edit_that_the_index_is_told_to_overlook(project):
    fixed(project).sh("git update-index --assume-unchanged triple.sh")
    project.verify(wanted()).expect("PASS")


def test_files_outside_a_sparse_checkout_count_as_unchanged(project):
    fixed(project, {"away/data": "x", "here/data": "x"}).sh("git sparse-checkout set --cone --sparse-index here")
    done = project.verify(wanted(f"{CHECK} && test -f away/data")).expect("PASS")
    assert "away" not in (done.record / "change.diff").read_text()


def test_lfs_files_arrive_whole_and_the_users_store_is_untouched(isolated):
    program("git-lfs")
    isolated.sh("git lfs install --skip-repo")
    path = isolated.env["PATH"]
    fixed(isolated, {".gitattributes": "*.bin filter=lfs -text\n", "old.bin": "old"}).write({"new.bin": "new"})
    before = contents(isolated.root)
    isolated.verify(wanted(f'{CHECK} && [ "$(cat old.bin new.bin)" = oldnew ]'), env={"PATH": path}).expect("PASS")
    assert contents(isolated.root) == before


def test_an_uncommitted_fix_in_a_submodule(isolated):
    library = Project(isolated.scratch / "library").start(BASE)
    isolated.start({"README": "x"})
    isolated.sh(
        f"git -c protocol.file.allow=always submodule add -q {library.root} lib && git commit -qm l && git tag -f base"
    )
    isolated.write({"lib/triple.sh": FIX["triple.sh"]})
    isolated.verify(wanted(f"cd lib && {CHECK}")).expect("PASS")


def test_a_shallow_linked_worktree_has_its_history_and_tags(isolated):
    isolated.start(BASE).sh("git commit -qm two --allow-empty && git tag -f base && git tag -am v1 v1")
    isolated.sh('git clone -q --depth 1 "file://$PWD" ../clone && git -C ../clone worktree add -q ../linked')
    (isolated.scratch / "linked/triple.sh").write_text(FIX["triple.sh"])
    check = f"git log >/dev/null && git describe | grep -q v1 && {CHECK}"
    isolated.verify(wanted(check), cwd=isolated.scratch / "linked").expect("PASS")


def test_a_branch_and_a_patch_leave_the_working_tree_out(project):
    fixed(project).sh("git diff > ../fix.patch && git commit -qam fix && git branch done && git reset -q --hard base")
    project.verify(wanted(), "--branch", "done").expect("PASS")
    project.verify(wanted(), "--patch", "../fix.patch").expect("PASS")
    project.verify(wanted()).expect_refusal("no change")


def test_refusals_write_nothing(project):
    fixed(project)
    project.verify(wanted(), env={"GIT_DIR": "/x"}).expect_refusal("GIT_DIR")
    project.verify(wanted(), "--out", "reports").expect_refusal("not ignored")
    project.verify(wanted(), "--adversarail").expect_refusal("Did you mean --adversarial")
    project.write({"Review/a": "x"}).verify(wanted()).expect_refusal("--allow-reserved")
    assert not (project.root / ".autocode").exists()


def test_a_patch_from_a_pipe_is_read_once_and_never_goes_stale(project):
    patch = fixed(project).sh("git diff && git checkout -q .")
    for name in ("-", "/dev/stdin"):
        done = project.verify(wanted(), "--patch", name, stdin=patch).expect("PASS")
    project.autocode("verify", "--json", "--record", done.record).expect("PASS")


def test_an_lfs_file_that_was_never_pulled_stays_a_pointer(project):
    program("git-lfs")
    project.sh("git lfs install --skip-repo")
    pointer = f"version https://git-lfs.github.com/spec/v1\noid sha256:{'a' * 64}\nsize 5\n"
    path = project.env["PATH"]
    fixed(project, {".gitattributes": "*.bin filter=lfs -text\n", "far.bin": pointer})
    project.verify(wanted(f"{CHECK} && grep -q ^oid far.bin"), env={"PATH": path}).expect("PASS")


def test_a_blobless_clone_that_cannot_fetch_its_base_is_refused(project):
    fixed(project).sh("git commit -qam fix && git config uploadpack.allowFilter true")
    project.sh('git clone -q --filter=blob:none "file://$PWD" ../thin')
    project.root = project.scratch / "thin"
    project.sh("git remote set-url origin /nowhere")
    project.verify(wanted()).expect_refusal("partial clone")


def test_a_blobless_sparse_clone_needs_no_network(isolated):
    fixed(isolated, {"away/package.json": "{}"}).sh("git config uploadpack.allowFilter true")
    isolated.sh('git clone -q --filter=blob:none --sparse "file://$PWD" ../thin')
    isolated.root = isolated.scratch / "thin"
    isolated.write(FIX).sh("git remote set-url origin /nowhere")
    isolated.verify(wanted()).expect("PASS")


def test_a_dotfile_that_an_agents_sandbox_masks_is_no_part_of_the_change(project):
    masking = [program("bwrap"), "--dev-bind", "/", "/", "--ro-bind", "/dev/null", project.root / ".bashrc"]
    if fixed(project).run(*masking, "true").code:
        pytest.skip("bubblewrap does not work here")
    project.run(*masking, BIN / "autocode", "verify", "--json", *project.flags(wanted())).expect("PASS")


def test_checkouts_have_the_branch_and_the_remotes_but_no_credential_and_no_way_to_push(isolated):
    fixed(isolated).sh("git remote add origin https://me:hunter22@example.invalid/a.git && git init -q --bare ../far")
    isolated.sh('git remote add far "$PWD/../far" && git checkout -qb topic/x')
    seen = "$(git branch --show-current) $(git remote get-url origin)"
    check = f'{CHECK} && [ "{seen}" = "topic/x https://example.invalid/a.git" ] && ! git push far HEAD'
    isolated.verify(wanted(check)).expect("PASS")


def test_a_full_disk_gets_a_short_message(project):
    limited = ["bash", "-c", 'ulimit -f 2; exec "$@"', "-", BIN / "autocode", "verify"]
    no_bytecode = {"PYTHONDONTWRITEBYTECODE": "1"}  # Python would keep what the limit had cut short
    done = fixed(project).run(*limited, *project.flags(wanted()), env=no_bytecode)
    assert done.code == 2 and "Free some space" in done.err and len(done.err) < 1000
