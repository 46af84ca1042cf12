"""Which test files the change's test-side edits can affect. The replay need run no others."""

import posixpath
import re
from collections.abc import Callable, Sequence

from autocode.model.edits import Edit

# Lines by which one test file can reach into the tests that run after it.
_SPREADS = re.compile(
    rb"(?<![\w.])setattr\(|sys\.(modules|path)|__dict__|\bvars\(|\.start\(\)|pytest_plugins|scope *=|MonkeyPatch\("
    rb"|^\s*global "
    rb"|^\s*(?!self\.|cls\.)\w+(\.\w+)+(\[.*\])?\s*[-+|]?=[^=]"
    rb"|^(?!def |class |async |import |from |if __name__)\w[\w.]*\s*\("
    rb"|^(for|with|try|del)\b|^\w+ *=.*\b(?!pytest)\w+\.\w+\(",
)


def replay_scope(
    edits: Sequence[Edit], holds_tests: Callable[[str], bool], mentioning: Callable[[str], list[str]]
) -> frozenset[str] | None:
    """None stands for everything. `mentioning` gives the test-side Python files that hold a word."""
    if not all(edit.path.endswith(".py") and holds_tests(edit.path) and not _spreads(edit) for edit in edits):
        return None
    scope = [edit.path for edit in edits if edit.before]
    for path in scope:
        importers = [other for other in mentioning(posixpath.basename(path).removesuffix(".py")) if other not in scope]
        if not all(map(holds_tests, importers)):
            return None
        scope += importers
    return frozenset(scope)


def _spreads(edit: Edit) -> bool:
    lines = edit.after.splitlines()
    return any(_SPREADS.search(lines[number - 1]) for number in edit.added_lines)
