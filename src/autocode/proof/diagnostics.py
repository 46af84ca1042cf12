"""Which of a static check's diagnostics are new, and which are only about what is not installed here."""

import re
from collections import Counter
from collections.abc import Callable, Hashable, Sequence

from autocode.model.change import ChangeSet
from autocode.model.static import Diagnostic

_NUMBER = re.compile(r"\b\d+\b")
_NEVER_INSTALLED_BY_US = re.compile(
    r"GOPROXY=off|requires go >=|offline mode|--offline|Library stubs not installed|import-untyped", re.IGNORECASE
)
_MISSING_PACKAGE = re.compile(
    r"(?:module named|find (?:module|package)|(?:declaration|definition) file for(?: module)?|path to module|\bImport"
    r"|imported module|load (?:plugin|config)) [\"'`](?P<name>(?:@[\w.-]+/)?\w[\w-]*)"
)


def new_diagnostics(now: Sequence[Diagnostic], before: Sequence[Diagnostic], change: ChangeSet) -> list[Diagnostic]:
    """Lines move, and so does code from one changed file to another. Each old diagnostic excuses one of today's."""
    unmatched = sorted(now, key=lambda diagnostic: is_on_changed_line(diagnostic, change))
    new, gone = _without(unmatched, before, _in_its_file), _without(before, unmatched, _in_its_file)
    return _without(new, gone, lambda item: _gist(item) if item.path in change.files else _in_its_file(item))


def recurring(diagnostics: Sequence[Diagnostic], again: Sequence[Diagnostic]) -> list[Diagnostic]:
    seen = set(map(_in_its_file, again))
    return [diagnostic for diagnostic in diagnostics if _in_its_file(diagnostic) in seen]


def is_on_changed_line(diagnostic: Diagnostic, change: ChangeSet) -> bool:
    file = change.files.get(diagnostic.path)
    return file is not None and diagnostic.line in file.edit.added_lines


def tells_of_missing_package(text: str, change: ChangeSet) -> bool:
    """The package must be one that the project asks for, or that the change may add. Any other is a wrong import."""
    if _NEVER_INSTALLED_BY_US.search(text):
        return True
    if not (missing := _MISSING_PACKAGE.search(text)):
        return False
    name = missing["name"]
    spelled = re.escape(name).replace("_", "[-_]")
    if not change.uninstalled and not re.search(rf"(?i)(?<![a-z])(py(thon-)?)?{spelled}(?![a-z])", change.declared):
        return False
    return not any(f"/{path}".endswith((f"/{name}/__init__.py", f"/{name}.py")) for path in change.paths)


def _without(
    diagnostics: Sequence[Diagnostic], others: Sequence[Diagnostic], key: Callable[[Diagnostic], Hashable]
) -> list[Diagnostic]:
    available, left = Counter(map(key, others)), []
    for diagnostic in diagnostics:
        available[key(diagnostic)] -= 1
        if available[key(diagnostic)] < 0:
            left.append(diagnostic)
    return left


def _gist(diagnostic: Diagnostic) -> str:
    return _NUMBER.sub("#", diagnostic.message)


def _in_its_file(diagnostic: Diagnostic) -> tuple[str, str]:
    return diagnostic.path, _gist(diagnostic)


def approval_subject(diagnostics: Sequence[Diagnostic]) -> str:
    """It stays the same when the lines move."""
    return repr(sorted(map(_in_its_file, diagnostics)))
