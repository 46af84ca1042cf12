"""Corrects the guess of which changed files are test-side, from what they hold and what the commands name."""

import posixpath
import re
from collections.abc import Iterable, Mapping

from autocode.checkout.store import Change, Store, Tree
from autocode.inputs import shell
from autocode.model.job import Job
from autocode.runners.sides import Sides, is_plainly_a_test, is_plainly_no_test

_CHECK_SCRIPT = re.compile(r"(run[-_])?(tests?|checks?|verify|smoke|repro|ci)([-_]\w+)?(\.\w+)?")
_PROSE = (".md", ".rst", ".txt")


def sides_of(job: Job, store: Store, base: Tree, candidate: Tree, changes: Mapping[str, Change]) -> Sides:
    sides = Sides(base, candidate, job.settings.test_path)
    store.preload([entry for path in changes if sides.may_have_test_parts(path) for entry in changes[path] if entry])
    commands = [*job.plan.commands, *job.settings.suite_command]
    words = _words(commands)

    def first_version(path: str) -> bytes:
        """What the base had decides, or a test appended to a product file would carry the fix along."""
        return base.read(path) or candidate.read(path) or b""

    modules = [path for path in changes if path.endswith(".py")]
    named = {path for path in modules if _is_named(path, words)}
    misnamed = [path for path in modules if sides.holds_tests(path) and path not in named]
    sides.disown(path for path in misnamed if is_plainly_no_test(path, first_version(path)))
    sides.adopt(path for path in named if is_plainly_a_test(path, first_version(path)))
    if "doctest" in " ".join(commands):
        sides.adopt(path for path in changes if path.endswith(_PROSE) and b">>> " in (candidate.read(path) or b""))
    # A new script cannot be a bugfix's product, since the base could not fail in it. It is the test.
    fixes = [each.command or "" for each in job.plan.conditions if (each.proof_kind or job.plan.proof_kind) == "bugfix"]
    sides.adopt(path for path in _words(fixes, 2) if path in changes and path not in base.paths)
    # A check that is nothing but a script with such a name is a test too; one that is given input may be the product.
    alone = [command for command in commands if len(command.split()) <= 2]
    sides.adopt(path for path in _words(alone) if path in changes and _CHECK_SCRIPT.fullmatch(posixpath.basename(path)))
    return sides


def _is_named(path: str, words: set[str]) -> bool:
    module = path.removesuffix(".py").replace("/", ".")
    return bool({path, posixpath.dirname(path)} & words) or any(f"{word}.".startswith(f"{module}.") for word in words)


def _words(commands: Iterable[str], most: int | None = None) -> set[str]:
    found = (
        word for command in set(commands) for words in shell.non_inspecting_commands(command) for word in words[:most]
    )
    return {posixpath.normpath(word.partition("::")[0]) for word in found}
