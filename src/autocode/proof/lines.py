"""Which changed lines the tests ran, and whether a change holds any code at all."""

import posixpath
from collections.abc import Iterable, Mapping

from autocode.model.change import ChangeSet
from autocode.model.edits import Edit
from autocode.model.findings import Finding, needs_approval
from autocode.model.runs import LineCoverage, Run
from autocode.model.text import join_truncated
from autocode.source import language_of, parse

_PROSE = (".md", ".markdown", ".mdx", ".rst", ".adoc", ".asciidoc")
_PROSE_IF_IN_CAPITALS = ("", ".txt")  # LICENSE and NEWS.txt, as opposed to a data file or a list of requirements


def changed_lines(change: ChangeSet, runs: Iterable[Run]) -> dict[str, LineCoverage]:
    reports, found = [run.report.coverage for run in runs], {}
    for edit in change.product_edits:
        measured = [report[edit.path] for report in reports if edit.path in report]
        ran = edit.added_lines & {line for each in measured for line in each.run}
        missed = (edit.added_lines & {line for each in measured for line in each.missed}) - ran
        if measured:
            found[edit.path] = LineCoverage(tuple(sorted(ran)), tuple(sorted(missed)))
    return found


def unmeasured(change: ChangeSet, lines: Mapping[str, LineCoverage]) -> list[str]:
    edits = (edit for edit in change.product_edits if edit.added_lines and edit.path not in lines)
    return [edit.path for edit in edits if not is_only_words(edit)]


def is_only_words(edit: Edit) -> bool:
    """Prose, or a source file in which only comments and layout changed."""
    stem, suffix = posixpath.splitext(posixpath.basename(edit.path))
    if suffix.lower() in _PROSE or (suffix in _PROSE_IF_IN_CAPITALS and stem.isupper()):
        return True
    old, new = (parse(edit.path, source) for source in (edit.before, edit.after))
    if old is None or new is None or new.has_error:
        return False
    before, after = ([token.text for token in each.tokens if token.kind != "comment"] for each in (old, new))
    return before == after


def untested(change: ChangeSet, lines: Mapping[str, LineCoverage]) -> Finding | None:
    """Missed lines alone block nothing: this is for a change of which no line was run."""
    missed = {
        path: each.missed for path, each in lines.items() if each.missed and not is_only_words(change.files[path].edit)
    }
    may_have_run = any(map(language_of, unmeasured(change, lines)))
    if not missed or may_have_run or any(each.run for each in lines.values()):
        return None
    places = join_truncated([f"{path}:{_ranges(numbers)}" for path, numbers in missed.items()])
    path = next(iter(missed))
    return needs_approval(
        "untested-change",
        f"No test runs any of the changed lines: {places}.",
        "Add a test that runs this code and asserts its result.",
        "To accept it without one, run `autocode approve`.",
    ).at(path, missed[path][0])


def _ranges(numbers: tuple[int, ...]) -> str:
    present = set(numbers)
    firsts, lasts = ([number for number in numbers if number + step not in present] for step in (-1, 1))
    return join_truncated([f"{a}" if a == b else f"{a}-{b}" for a, b in zip(firsts, lasts, strict=True)])
