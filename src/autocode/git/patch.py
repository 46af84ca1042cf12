"""Reads a patch, however it was made and saved, and applies it to the base as its author meant it.

`git apply` passes over whatever it does not understand. Here, anything that stands for a change is kept or refused.
"""

import codecs
import json
import os
import posixpath
import re
import sys
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from autocode.git.run import GitFailed
from autocode.git.store import Store
from autocode.inputs import files
from autocode.model.errors import Refused

_HUNK_HEADER = re.compile(r"@@ -\d+(?:,(\d+))? \+\d+(?:,(\d+))? @@")
_COMMIT_HEADER = re.compile(r"(From|commit) [0-9a-f]{40}(?:[0-9a-f]{24})?\b")
_ADDS_OR_REMOVES = re.compile(r"\+|-(?!-- |-[- ]?\r?$)")  # but not the next file's header, or a rule in a mail
_CHANGE_WITHOUT_CONTENT = re.compile(
    r"Only in .+: .|(Binary files|Files|Symbolic links) .+ differ$|File .+ is an? .+ while file "
    r"|diff --(cc|combined) |Submodule .+ ([0-9a-f]+\.\.|contains )"
)
_RENAME_OR_COPY = re.compile(r"(rename|copy) (?:from|to) (.+)")
_QUOTED_NAME = re.compile(r'"(?:[^\\]|\\[\\"abfnrtv]|\\[0-3][0-7]{2})*"')
_NO_FILE = "/dev/null"
_CONTEXT_LINES = 3


class BadPatch(Exception):
    """Its text continues a sentence that starts with "The patch"."""


class Line(NamedTuple):
    text: str
    in_hunk: bool = False

    @property
    def without_cr(self) -> str:
        return self.text.removesuffix("\r")


@dataclass
class Step:
    """Files that one `git apply` can take together."""

    strip: int  # the number of leading folders to drop from each path
    lines: list[Line] = field(default_factory=list)
    paths: set[str] = field(default_factory=set)

    def content(self, keep_cr: bool) -> bytes:
        """With `keep_cr`, a CR at the end of a line in a hunk is taken to be part of the file."""
        texts = [line.text if keep_cr and line.in_hunk else line.without_cr for line in self.lines]
        return ("\n".join(texts) + "\n\n").encode(errors="surrogateescape")


class _Paths(NamedTuple):
    """What the header of one file's diff says."""

    strip: int
    source: str | None  # a step that has written this path must be over first; None for a copy
    target: str


def read_patch(path: Path) -> bytes:
    """`-` stands for stdin. A pipe can be read only once, so the caller keeps the bytes."""
    try:
        if str(path) != "-":
            return files.read_bytes(path, files.PATCH)
        with files.bounded(sys.stdin.buffer, files.PATCH, "The patch on stdin") as file:
            return file.read()
    except OSError as error:
        raise Refused(f"Cannot read the patch {path}: {error.strerror}. Check the path.") from error


def patch_origin(path: Path) -> str:
    """Where the patch can be read again. That is "" for a pipe, which therefore never goes stale."""
    is_stream = str(path) == "-" or path.is_relative_to("/dev/fd") or path.match("/dev/*") or not path.is_file()
    return "" if is_stream else os.path.abspath(path)


def apply_patch(store: Store, base: str, patch: bytes, name: str) -> str:
    """Returns the tree that results."""
    files.PATCH.check(len(patch), f"The patch {name}")
    index = store.new_index(base)
    try:
        for step in split_into_steps(decode(patch), store.entries(base)):
            _apply(store, index, step)
    except BadPatch as error:
        raise Refused(f"The patch {name} {error}. Make it with `git diff --binary --output=FILE BASE`.") from error
    return store.write_tree(index)


def _apply(store: Store, index: Path, step: Step) -> None:
    options = ["--cached", "--whitespace=nowarn", f"-p{step.strip}"]
    has_context = any(line.in_hunk and line.text[:1] in (" ", "\r", "") for line in step.lines)
    if not has_context:
        options.append("--unidiff-zero")
    # A patch that was saved with CRLF does not say whether the files have it too, so both readings are tried.
    is_crlf = any(line.text.endswith("\r") for line in step.lines if not line.in_hunk)
    readings = (False, True) if is_crlf else (True,)
    for keep_cr in readings:
        try:
            store.git("apply", *options, index=index, stdin=step.content(keep_cr))
            return
        except GitFailed as error:
            cause = error.stderr
    hint = " (it was saved with CRLF line ends)" if is_crlf else ""
    raise BadPatch(f"does not apply to the base{hint}: {cause}")


def decode(patch: bytes) -> str:
    """Takes UTF-8 and UTF-16, with or without a BOM. Bytes that are not UTF-8 survive the way back."""
    encoding = json.detect_encoding(patch)
    try:
        text = patch.decode(encoding, "surrogateescape")
    except UnicodeDecodeError as error:
        raise BadPatch("is in an encoding that is neither UTF-8 nor UTF-16") from error
    if not encoding.startswith("utf-8") and not text.isascii():
        raise BadPatch("was saved as UTF-16, and PowerShell's `>` garbles letters outside ASCII when it does that")
    return text


def split_into_steps(text: str, base_paths: Collection[str]) -> list[Step]:
    """A step ends with its commit, and before a file that has another prefix or that the step has already written."""
    steps: list[Step] = []
    for commit in _commits(list(_lines(text))):
        step = None
        for diff in _file_diffs(commit):
            is_from_git = diff[0].text.startswith("diff --git ")
            paths = _git_paths(diff) if is_from_git else _rewrite_plain_header(diff, base_paths)
            if step is None or step.strip != paths.strip or paths.source in step.paths:
                step = Step(paths.strip)
                steps.append(step)
            step.lines += diff
            step.paths.add(paths.target)
    if not steps:
        raise BadPatch("is coloured with terminal escapes" if "\x1b[" in text else "holds no unified diff")
    return steps


def _lines(text: str) -> Iterator[Line]:
    """Tells the lines of hunks from the rest by counting, and refuses a hunk whose count is wrong."""
    old_left = new_left = 0
    follows_hunk = False
    for number, line in enumerate(text.removesuffix("\n").split("\n"), 1):
        mark = line[:1]
        in_hunk = bool(old_left or new_left)
        if in_hunk:
            is_context = mark in (" ", "\r", "")  # editors trim the space from a blank line
            if is_context or mark == "-":
                old_left -= 1
            if is_context or mark == "+":
                new_left -= 1
            is_miscounted = min(old_left, new_left) < 0 or not (is_context or mark in ("+", "-", "\\"))
        else:
            is_miscounted = follows_hunk and bool(_ADDS_OR_REMOVES.match(line))
            if header := _HUNK_HEADER.match(line):
                old_left, new_left = int(header[1] or 1), int(header[2] or 1)
        if is_miscounted:
            raise BadPatch(f"has a hunk whose length is not what its @@ line says (line {number})")
        follows_hunk = in_hunk or (follows_hunk and mark == "\\")  # as in "\ No newline at end of file"
        yield Line(line, in_hunk)
    if old_left != new_left or old_left > _CONTEXT_LINES:
        raise BadPatch("ends in the middle of a hunk")
    for _ in range(old_left):  # blank context that was trimmed from the end; Git checks that it was blank
        yield Line("", in_hunk=True)


def _commits(lines: list[Line]) -> Iterator[list[Line]]:
    """The lines of each commit of a series, without a mail's message, which may quote a diff."""
    starts = [number for number, line in enumerate(lines) if _COMMIT_HEADER.match(line.text)]
    for start, end in zip([0, *starts], [*starts, len(lines)], strict=True):
        commit = lines[start:end]
        rules = [number for number, line in enumerate(commit) if not line.in_hunk and line.without_cr == "---"]
        is_mail = bool(rules) and commit[0].text.startswith("From ")
        yield commit[rules[-1] :] if is_mail else commit


def _file_diffs(commit: list[Line]) -> list[list[Line]]:
    """The lines of each file's diff, which starts at `diff --git`, or else at a pair of `---` and `+++`."""
    diffs: list[list[Line]] = []
    in_git_header = False
    for line, next_line in zip(commit, [*commit[1:], Line("")], strict=False):
        text = "" if line.in_hunk else line.without_cr
        if _CHANGE_WITHOUT_CONTENT.match(text):
            raise BadPatch(f'names a change without holding it: "{text[:200]}"')
        if text.startswith("diff --git "):
            diffs.append([])
            in_git_header = True
        elif text.startswith("--- ") and next_line.text.startswith("+++ "):
            if not in_git_header:
                diffs.append([])
            in_git_header = False
        elif text.startswith("diff "):
            in_git_header = False
        if diffs:
            diffs[-1].append(line)
    return diffs


def _git_paths(diff: list[Line]) -> _Paths:
    """The paths may have a prefix, such as `a/` and `b/`, or none, and they may hold spaces."""
    header = [line.without_cr.replace('"', "") for line in diff if not line.in_hunk]
    both_names = header[0].removeprefix("diff --git ")
    moves = [match for match in map(_RENAME_OR_COPY.fullmatch, header) if match]
    if len(moves) == 2:
        verb, source = moves[0].groups()
        target = moves[1][2]
        strip = 0 if both_names == f"{source} {target}" else 1
        return _Paths(strip, source if verb == "rename" else None, target)
    middle = len(both_names) // 2
    old, new = both_names[:middle], both_names[middle + 1 :]
    if old == new:
        return _Paths(0, new, new)
    path = new.partition("/")[2]
    return _Paths(1, path, path)


def _rewrite_plain_header(diff: list[Line], base_paths: Collection[str]) -> _Paths:
    """Makes the two header lines of a `diff -u` name the file that is meant, in the way that Git does."""
    old, old_tab, old_time = diff[0].without_cr.removeprefix("--- ").partition("\t")
    new, new_tab, new_time = diff[1].without_cr.removeprefix("+++ ").partition("\t")
    path = _meant_path(_unquoted(old), _unquoted(new), base_paths)
    old = old if old == _NO_FILE else f"a/{path}"
    new = new if new == _NO_FILE else f"b/{path}"
    diff[:2] = [Line(f"--- {old}{old_tab}{old_time}"), Line(f"+++ {new}{new_tab}{new_time}")]
    return _Paths(1, path, path)


def _meant_path(old: str, new: str, base_paths: Collection[str]) -> str:
    """`diff -u` names the two things that were compared, which may be copies, backups or folders."""
    names = [posixpath.normpath(name) for name in (new, old) if name != _NO_FILE] or [new]
    if old.startswith(("a/", _NO_FILE)) and new.startswith(("b/", _NO_FILE)):
        return names[0][2:]
    for name in names:
        if name in base_paths:
            return name
    backwards = [name.strip("/")[::-1] for name in names]
    common_ending = posixpath.commonpath(backwards)[::-1]
    return common_ending or names[0]


def _unquoted(name: str) -> str:
    """An unusual name is written as a string in C."""
    if not _QUOTED_NAME.fullmatch(name):
        return name
    return os.fsdecode(codecs.decode(os.fsencode(name[1:-1]), "unicode_escape").encode("latin-1"))
