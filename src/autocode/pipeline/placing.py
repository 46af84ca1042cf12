"""Corrects the guess of which changed files are test-side, from what they hold and what the commands name."""

import posixpath
from collections.abc import Mapping

from autocode.checkout.store import Change, Store, Tree
from autocode.inputs import shell
from autocode.model.job import Job
from autocode.runners.sides import Sides, is_plainly_a_test, is_plainly_no_test

_PROSE = (".md", ".rst", ".txt")


def sides_of(job: Job, store: Store, base: Tree, candidate: Tree, changes: Mapping[str, Change]) -> Sides:
    sides = Sides(base, candidate, job.settings.test_path)
    store.preload([entry for path in changes if sides.may_have_test_parts(path) for entry in changes[path] if entry])
    commands = " ".join((*job.plan.commands, *job.settings.suite_command))

    def first_version(path: str) -> bytes:
        """What the base had decides, or a test appended to a product file would carry the fix along."""
        return base.read(path) or candidate.read(path) or b""

    modules = [path for path in changes if path.endswith(".py")]
    named = {path for path in modules if _is_named(path, commands)}
    misnamed = [path for path in modules if sides.holds_tests(path) and path not in named]
    sides.disown(path for path in misnamed if is_plainly_no_test(path, first_version(path)))
    sides.adopt(path for path in named if is_plainly_a_test(path, first_version(path)))
    if "doctest" in commands:
        sides.adopt(path for path in changes if path.endswith(_PROSE) and b">>> " in (candidate.read(path) or b""))
    # A new script cannot be a bugfix's product, since the base could not fail in it. It is the test.
    sides.adopt(path for path in _bugfix_scripts(job) if path in changes and path not in base.paths)
    return sides


def _is_named(path: str, commands: str) -> bool:
    folder, name = posixpath.split(path)
    return name.removesuffix(".py") in commands or (bool(folder) and f" {folder}" in commands)


def _bugfix_scripts(job: Job) -> set[str]:
    fixes = {each.command for each in job.plan.conditions if (each.proof_kind or job.plan.proof_kind) == "bugfix"}
    return {posixpath.normpath(word) for fix in fixes if fix for words in shell.doers(fix) for word in words[:2]}
