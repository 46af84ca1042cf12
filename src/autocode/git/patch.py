"""Reads a patch, and applies it to the base."""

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
    """Where the patch can be read again. That is nowhere for a pipe, which therefore never goes stale."""
    is_stream = str(path) == "-" or path.is_relative_to("/dev/fd") or path.match("/dev/*") or not path.is_file()
    return "" if is_stream else os.path.abspath(path)


def apply_patch(store: Store, base: str, patch: bytes, name: str) -> str:
    files.PATCH.check(len(patch), f"The patch {name}")
    index = store.new_index(base)
    try:
        for step in steps(decode(patch), store.entries(base)):
            _apply(store, index, step)
    except BadPatch as error:
        raise Refused(f"The patch {name} {error}. Make it with `git diff --binary --output=FILE BASE`.") from error
    return store.write_tree(index)


def _apply(store: Store, index: Path, step: "Step") -> None:
    """A patch that was saved with CRLF does not say whether the files have it too, so both readings are tried."""
    is_crlf = any(line.text.endswith("\r") for line in step.lines if not line.in_hunk)
    options = ["--cached", "--whitespace=nowarn", f"-p{step.strip}", *([] if step.has_context else ["--unidiff-zero"])]
    for keep_cr in (False, True) if is_crlf else (True,):
        try:
            store.git("apply", *options, index=index, stdin=step.content(keep_cr))
            return
        except GitFailed as error:
            said = error.said
    raise BadPatch(f"does not apply to the base{' (it was saved with CRLF line ends)' if is_crlf else ''}: {said}")


_HUNK = re.compile(r"@@ -\d+(?:,(\d+))? \+\d+(?:,(\d+))? @@")
_COMMIT = re.compile(r"(From|commit) [0-9a-f]{40}(?:[0-9a-f]{24})?\b")
_STRAY = re.compile(r"\+|-(?!-- |-[- ]?\r?$)")  # but not the next file's header, or a rule in a mail
_NOT_CARRIED = re.compile(
    r"Only in .+: .|(Binary files|Files|Symbolic links) .+ differ$|File .+ is an? .+ while file "
    r"|diff --(cc|combined) |Submodule .+ ([0-9a-f]+\.\.|contains )"
)
_MOVED = re.compile(r"(rename|copy) (?:from|to) (.+)")
_NOWHERE = "/dev/null"


class BadPatch(Exception):
    """Its text continues a sentence about the patch."""


class Line(NamedTuple):
    text: str
    in_hunk: bool = False


@dataclass
class Step:
    """Files that one `git apply` can take together."""

    strip: int  # leading folders to drop from each path
    lines: list[Line] = field(default_factory=list)
    paths: set[str] = field(default_factory=set)

    @property
    def has_context(self) -> bool:
        return any(line.in_hunk and line.text[:1] in " \r" for line in self.lines)

    def content(self, keep_cr: bool) -> bytes:
        texts = (line.text if keep_cr and line.in_hunk else line.text.removesuffix("\r") for line in self.lines)
        return "\n".join([*texts, "", ""]).encode(errors="surrogateescape")


def decode(data: bytes) -> str:
    encoding = json.detect_encoding(data)
    try:
        text = data.decode(encoding, "surrogateescape")
    except UnicodeDecodeError as error:
        raise BadPatch("is in an encoding that is neither UTF-8 nor UTF-16") from error
    if not encoding.startswith("utf-8") and not text.isascii():
        raise BadPatch("was saved as UTF-16, and PowerShell's `>` garbles letters outside ASCII when it does that")
    return text


def steps(text: str, known_paths: Collection[str]) -> list[Step]:
    found: list[Step] = []
    for commit in _commits(list(_lines(text))):
        step = None
        for file in _files(commit):
            strip, sources, target = _settle_paths(file, known_paths)
            if step is None or step.strip != strip or sources & step.paths:
                found.append(step := Step(strip))
            step.lines += file
            step.paths.add(target)
    if not found:
        raise BadPatch("is coloured with terminal escapes" if "\x1b[" in text else "holds no unified diff")
    return found


def _lines(text: str) -> Iterator[Line]:
    old = new = 0
    follows_hunk = False
    for number, line in enumerate(text.removesuffix("\n").split("\n"), 1):
        mark, in_hunk = line[:1], bool(old or new)
        if in_hunk and mark != "\\":
            old, new = old - (mark != "+"), new - (mark != "-")
        if (mark not in " \r+-\\" or min(old, new) < 0) if in_hunk else (follows_hunk and _STRAY.match(line)):
            raise BadPatch(f"has a hunk whose length is not what its @@ line says (line {number})")
        if not in_hunk and (hunk := _HUNK.match(line)):
            old, new = int(hunk[1] or 1), int(hunk[2] or 1)
        follows_hunk = in_hunk or (follows_hunk and mark == "\\")
        yield Line(line, in_hunk)
    if old != new or old > 3:
        raise BadPatch("ends in the middle of a hunk")
    yield from [Line("", True)] * old  # blank context that was trimmed from the end; Git checks that it was blank


def _commits(lines: list[Line]) -> Iterator[list[Line]]:
    """The lines of each commit of a series, without a mail's message, which may quote a diff."""
    starts = [number for number, line in enumerate(lines) if _COMMIT.match(line.text)]
    for start, end in zip([0, *starts], [*starts, len(lines)], strict=True):
        commit = lines[start:end]
        rules = [n for n, line in enumerate(commit) if not line.in_hunk and line.text.removesuffix("\r") == "---"]
        yield commit[rules[-1] :] if rules and commit[0].text.startswith("From ") else commit


def _files(commit: list[Line]) -> list[list[Line]]:
    files: list[list[Line]] = []
    in_git_header = False
    for line, following in zip(commit, [*commit, Line("")][1:], strict=True):
        text = "" if line.in_hunk else line.text.removesuffix("\r")
        if _NOT_CARRIED.match(text):
            raise BadPatch(f'names a change without holding it: "{text[:200]}"')
        if text.startswith("diff --git "):
            files.append([])
            in_git_header = True
        elif text.startswith("--- ") and following.text.startswith("+++ "):
            files += [] if in_git_header else [[]]
            in_git_header = False
        elif text.startswith("diff "):
            in_git_header = False
        if files:
            files[-1].append(line)
    return files


def _settle_paths(file: list[Line], known_paths: Collection[str]) -> tuple[int, set[str], str]:
    """The folders to strip, the paths that must not have been touched in the same step, and the path that results."""
    if file[0].text.startswith("diff --git "):
        return _git_paths([line.text.removesuffix("\r").replace('"', "") for line in file if not line.in_hunk])
    (old, *old_time), (new, *new_time) = (line.text[4:].removesuffix("\r").split("\t") for line in file[:2])
    path = _meant_path(_unquoted(old), _unquoted(new), known_paths)
    file[0] = Line("\t".join(["--- " + (old if old == _NOWHERE else f"a/{path}"), *old_time]))
    file[1] = Line("\t".join(["+++ " + (new if new == _NOWHERE else f"b/{path}"), *new_time]))
    return 1, {path}, path


def _git_paths(header: list[str]) -> tuple[int, set[str], str]:
    names = header[0].removeprefix("diff --git ")
    if len(moved := [match for line in header if (match := _MOVED.fullmatch(line))]) == 2:
        source, target = moved[0][2], moved[1][2]
        return int(names != f"{source} {target}"), {source} if moved[0][1] == "rename" else set(), target
    old, new = names[: len(names) // 2], names[len(names) // 2 + 1 :]
    path = new if old == new else new.partition("/")[2]
    return int(old != new), {path}, path


def _meant_path(old: str, new: str, known_paths: Collection[str]) -> str:
    """`diff -u` names the two things that were compared, which may be copies, backups or folders."""
    names = [posixpath.normpath(name) for name in (new, old) if name != _NOWHERE] or [new]
    if old.startswith(("a/", _NOWHERE)) and new.startswith(("b/", _NOWHERE)):
        return names[0][2:]
    shared = posixpath.commonpath([name.strip("/")[::-1] for name in names])[
        ::-1
    ]  # the folders and name that both end with
    return next((name for name in names if name in known_paths), shared or names[0])


def _unquoted(name: str) -> str:
    if not re.fullmatch(r'"(?:[^\\]|\\[\\"abfnrtv]|\\[0-3][0-7]{2})*"', name):
        return name
    return os.fsdecode(codecs.decode(os.fsencode(name[1:-1]), "unicode_escape").encode("latin-1"))
