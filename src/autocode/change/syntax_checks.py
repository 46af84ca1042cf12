"""Finds the changed files that our parsers reject, and says who decides whether the change broke them."""

import posixpath
import re
import shlex
from collections.abc import Iterator, Mapping

from autocode.git.store import FILE, PROGRAM, Tree
from autocode.model.change import ChangedFile, Edit
from autocode.model.static import Diagnostic, SyntaxCheck
from autocode.source.parsing import format_of, is_data, syntax_problem

_COMPILE = """import sys
try: compile(open(sys.argv[1], "rb").read(), sys.argv[1], "exec")
except SyntaxError as error: sys.exit("%s:%s: %s" % (sys.argv[1], error.lineno or 0, error.msg))"""
_NODE = 'node --no-warnings --experimental-vm-modules "$AUTOCODE_REPORTERS/node/syntax.cjs" {}'
_RUSTFMT = "RUSTUP_AUTO_INSTALL=0 rustfmt --emit stdout --edition $edition {} >/dev/null"
# Each language's own tool, with a pattern for the messages that are about syntax if it has others too.
_TOOLS = {
    "python": (f'"$(command -v python || echo python3)" -c {shlex.quote(_COMPILE)} {{}}', ""),
    "javascript": (_NODE, ""),
    "typescript": (_NODE, ""),
    "go": ("gofmt -e {} >/dev/null", ""),
    "rust": (f"for edition in 2021 2015 2024; do {_RUSTFMT} && exit; done", r"^(?!error\[internal)"),
    "bash": ("bash -O extglob -n {}", ""),
    "ruby": ("ruby -c {}", ""),
    "php": ("php -d display_errors=1 -l {}", ""),
    "java": ("javac -proc:none -XDshould-stop.ifError=PARSE -XDshould-stop.ifNoError=PARSE {}", "^(?!.*preview)"),
    "c": ("cc -fsyntax-only {}", "expected|missing terminating|unterminated"),
    "cpp": ("c++ -fsyntax-only -std=c++20 -x c++ {}", "expected|missing terminating|unterminated"),
}
_NEEDS_BUILD_FLAGS = ("c", "cpp")

_MARKER = re.compile(rb"^(?:<{7}|>{7})(?: |\r?$)", re.MULTILINE)
_PROSE = {"markdown", "mdx", "rst", "asciidoc", "plain-text", "diff", "tex"}
_FIXTURES = re.compile(r"(^|/)_*(fixtures?|test[-_]?data|snapshots?|templates?)_*/|\{\{", re.IGNORECASE)
_TEST_INPUTS = re.compile(r"data|cases|samples|examples|resources|inputs|invalid|broken|malformed|bad|error")
_TEMPLATE_LINE = re.compile(rb"^[ \t]*(\{%|<%)", re.MULTILINE)
_TEMPLATE_LINE_IN_DATA = re.compile(rb"^[ \t]*(\{[{%#]|<%)", re.MULTILINE)
_PLACEHOLDER = re.compile(rb"(?<!\$)\{[{%]|<%|[:=,\[]\s*(\$\{?\w|@[\w.]+@|%\w+%)")
_FLOW = re.compile(rb"@(no)?flow\b")


def syntax_checks(base: Tree, candidate: Tree, files: Mapping[str, ChangedFile]) -> Iterator[SyntaxCheck]:
    deleted = [file.edit for file in files.values() if file.is_deleted]
    by_name = {posixpath.basename(edit.path): edit.before for edit in deleted}
    moved = {(posixpath.splitext(edit.path)[1], edit.before) for edit in deleted}
    for path, file in files.items():
        entry, edit = candidate.paths.get(path), file.edit
        is_the_same = edit.after == edit.before or (
            file.is_added and (posixpath.splitext(path)[1], edit.after) in moved
        )
        if entry and entry.mode in (FILE, PROGRAM) and not is_the_same:
            before = by_name.get(posixpath.basename(path), b"") if file.is_added else edit.before
            if check := _check(file, before, uses_flow=".flowconfig" in base.paths):
                yield check


def _check(file: ChangedFile, before: bytes, uses_flow: bool) -> SyntaxCheck | None:
    """`before` is what the file held on the base, also if it has moved."""
    path, after = file.edit.path, file.edit.after
    name, conflict = format_of(path, after), _conflict(path, before, after)
    if name is None:
        return SyntaxCheck(conflict, is_certain=True) if conflict and _is_whole_conflict_in_code(file) else None
    if name == "json" and _is_relaxed_json(path, before if before.strip() else after, is_new=not before.strip()):
        name = "json5"
    if not (problem := syntax_problem(path, after, name)):
        return None
    diagnostic, parsed_before = Diagnostic(path, *problem), not syntax_problem(path, before, name)
    is_excused = _may_be_invalid_on_purpose(file) or _is_template(file.edit, problem[0], name)
    is_excused |= name == "javascript" and (uses_flow or bool(_FLOW.search(after)))
    if conflict and not (_may_be_invalid_on_purpose(file) and (file.is_added or not parsed_before)):
        return SyntaxCheck(conflict, True, _command(name, path))
    cannot_compare = (file.is_added or not parsed_before) and name in _NEEDS_BUILD_FLAGS
    if is_excused or name not in _TOOLS or cannot_compare or (file.is_added and not parsed_before):
        return SyntaxCheck(diagnostic, is_data(name) and not is_excused) if parsed_before else None
    return SyntaxCheck(diagnostic, False, _command(name, path), _TOOLS[name][1], needs_base=not file.is_added)


def _command(name: str, path: str) -> str:
    return _TOOLS[name][0].format(shlex.quote(f"./{path}")) if name in _TOOLS else ""


def _conflict(path: str, before: bytes, after: bytes) -> Diagnostic | None:
    marker = _MARKER.search(after)
    if not marker or _MARKER.search(before):
        return None
    return Diagnostic(path, after.count(b"\n", 0, marker.start()) + 1, "it holds a conflict marker")


def _is_whole_conflict_in_code(file: ChangedFile) -> bool:
    """With no parser to ask, it takes both markers, in a kind of file that has no reason to quote them."""
    from identify.identify import tags_from_filename

    tags = tags_from_filename(file.edit.path)
    has_both = len({marker[:1] for marker in _MARKER.findall(file.edit.after)}) == 2
    return has_both and "text" in tags and not tags & _PROSE and not _may_be_invalid_on_purpose(file)


def _is_relaxed_json(path: str, content: bytes, is_new: bool) -> bool:
    """Its reader allows more than JSON if it was so on the base, or if it is new and has comments."""
    if is_new:
        return bool(re.search(rb"(?m)^[ \t]*/[/*]|, +// ", content))
    return bool(syntax_problem(path, content, "json"))


def _may_be_invalid_on_purpose(file: ChangedFile) -> bool:
    path = file.edit.path
    is_input_of_a_test = file.role == "test" and not file.holds_tests and (file.is_added or _TEST_INPUTS.search(path))
    return bool(is_input_of_a_test or _FIXTURES.search(path))


def _is_template(edit: Edit, line: int, name: str) -> bool:
    """A data file with one document on each line counts too, since it is not meant to parse as a whole either."""
    if not is_data(name):
        return bool(_TEMPLATE_LINE.search(edit.after))
    lines = edit.after.splitlines()
    unquoted = re.sub(rb'"[^"]*"', b"", b"".join(lines[max(line - 1, 0) : line]))
    is_json_lines = name == "json" and not any(syntax_problem(edit.path, text, name) for text in lines)
    return bool(_TEMPLATE_LINE_IN_DATA.search(edit.after) or _PLACEHOLDER.search(unquoted) or is_json_lines)
