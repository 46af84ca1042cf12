"""Which ignored files come along into every checkout."""

import re

from autocode.change.classify import import_names, like, mentions
from autocode.git.ignored import find_carried, is_env_file
from autocode.git.store import Store, Tree
from autocode.model.change import ChangeSet
from autocode.model.job import Job
from autocode.process.capture import decode_output
from autocode.runners.sides import Sides
from autocode.source import language_of


def carried_files(job: Job, store: Store, change: ChangeSet) -> list[str]:
    """Unless it is asked for, a file stays behind if it is test-side, or if only the change needs it."""
    base, candidate = Tree(store, change.trees.base), Tree(store, change.trees.candidate)

    def stays_behind(path: str) -> bool:
        if Sides(base, candidate, job.settings.test_path).is_test_side(path):
            return True
        needed = import_names(path, (job.root / path).read_bytes()) & _added_words(change)
        return bool(needed) and not is_env_file(path) and not mentions(store, base.id, needed, [like(path)])

    return find_carried(store, candidate.paths, job.settings.carry, stays_behind, with_env=job.kind == "worktree")


def _added_words(change: ChangeSet) -> set[str]:
    words: set[str] = set()
    for edit in change.product_edits:
        lines = edit.after.split(b"\n") if language_of(edit.path) else None
        added = (decode_output(lines[number - 1]) for number in edit.added_lines) if lines else ()
        words.update(word for line in added for word in re.findall(r"[\w-]+", line))
    return words
