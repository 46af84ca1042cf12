"""The search for signs of gaming in a change. It needs no run, and is made in every mode."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from autocode.adversarial.changed_code import ChangedCode, changed_code
from autocode.adversarial.gaming import signs, unreached_code
from autocode.adversarial.tested import FlippedCheck, Tested, what_is_tested, without_old_values
from autocode.git.store import Store, Tree
from autocode.model.assessment import Finding
from autocode.model.change import ChangeSet
from autocode.model.paths import is_prose
from autocode.proof.checks import Checked


@dataclass(frozen=True)
class Searched:
    """What the search read and found."""

    checks: Sequence[FlippedCheck]
    files: Sequence[ChangedCode]
    tested: Tested
    signs: tuple[Finding, ...]


def search_change(change: ChangeSet, met: Sequence[Checked], store: Store) -> Searched:
    candidate = Tree(store, change.trees.candidate)
    checks = [
        FlippedCheck(checked.condition.id, flip.candidate, flip.tests, flip.by_exit_code)
        for checked in met
        if (flip := checked.flip) and flip.results
    ]
    files = [file for file in changed_code(change.product_edits) if change.files[file.path].effect != "none"]
    tested = what_is_tested(
        files={path: candidate.read(path) or b"" for check in checks for path in check.test_files},
        flips=[test for check in checks for test in check.tests],
        edits=[file.edit for file in change.test_files.values()],
        commands=[check.run.command for check in checks if check.by_exit_code],
    )
    if not checks:
        tested = without_old_values(tested, change.product_edits)
    search = partial(_product_files_with, change, store)
    return Searched(checks, files, tested, (*signs(files, tested, search), *unreached_code(files, tested, search)))


def _product_files_with(change: ChangeSet, store: Store, word: str) -> dict[str, bytes]:
    """Without plain text, which can neither hold code nor call any."""
    candidate = Tree(store, change.trees.candidate)
    paths = store.mentions(candidate.id, [word], [])[word] - change.test_side
    return {path: candidate.read(path) or b"" for path in paths if not (is_prose(path) or path.endswith(".txt"))}
