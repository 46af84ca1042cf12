"""Finds unfinished work in added lines: TODO and FIXME comments, and code that only says "not implemented"."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import PurePosixPath
from typing import NamedTuple

from tree_sitter import Node

from autocode import findings
from autocode.model.assessment import Finding
from autocode.model.change import Edit
from autocode.source import Function, Syntax, parse
from autocode.source.nodes import ancestors, line, lines, text

# How comments are written in the languages that have no grammar here. Pygments knows them too, but its lexers take
# seconds for each megabyte, and by a file's name it takes Perl for Prolog and F# for Forth.
# A comment that is never closed runs to the end of the file, so that no search for its end is made twice.
_BLOCK = r"/\*.*?(?:\*/|\Z)"
_SLASHES = rf"//[^\n]*|{_BLOCK}"
_HASH = r"(?<![$\w{])#[^\n]*"
_COMMENTS = {
    suffix: comment
    for comment, suffixes in {
        _SLASHES: "c h cc cpp cxx hpp m mm cs java kt kts scala groovy gradle swift dart zig proto sol css scss less",
        _HASH: "pyx rb sh bash zsh pl pm r jl ex exs cr nim ps1 yml yaml toml mk cmake makefile dockerfile",
        f"{_SLASHES}|{_HASH}": "php tf hcl",
        rf"{_SLASHES}|<!--.*?(?:-->|\Z)": "html vue svelte astro",
        rf"--[^\n]*|{_BLOCK}|\{{-.*?-\}}": "sql lua hs elm",
        r";[^\n]*": "clj cljs el lisp scm",
        r"%[^\n]*": "erl hrl",
        r"\(\*.*?\*\)|//[^\n]*": "ml mli fs",
    }.items()
    for suffix in suffixes.split()
}
_STRING = r'""".*?"""|"(?:\\.|[^"\\\n])*"|`(?:\\.|[^`\\])*`|\'(?:\\.|[^\'\\\n])*\''

# Every stub's line holds one of these, so a file whose changed lines hold none need not be parsed.
_HINT = re.compile(rb"(?im)todo|fixme|implement|\?\?\?|(^|:)[ \t]*\.\.\.[ \t]*(#|\r?$)")
# In capitals the word is a marker unless prose uses it as a noun. In lower case it must open the comment.
_MARKER = re.compile(
    r"(?<![\w./`'\"-])(?:FIXME|(?<!\ba )(?<!\bthe )(?<!\beach )TODO(?! (?:lists?|items?|apps?)\b))(?![\w`'\"-]|\.\w)"
    r"|^\s*[^\w\s]\W*(?i:fixme\b|todo\s*[:(]|todo\W*$|todo (?:implement|add|fix|handle|remove)\b)"
    r"|^\W*(?i:not (?:yet )?implemented(?: yet)?)\W*$|@todo\b"
)
_UNFINISHED = r"(?i:\b(?:not[ _-]?(?:yet )?implemented|unimplemented|implement me)\b|^todo\b(?=:|$)|\bfixme\b)"
_CODE_STUB = re.compile(
    r"\b(?:todo|unimplemented)!\s*[(\[{]|(?<!\.)\bTODO\(|=\s*\?\?\?"
    r"|\b(?:throw|raise|fail)\s+(?:new\s+)?[\w.:]*(?:NotImplemented|Unimplemented)(?:Error|Exception)?\b"
)
_GIVES_UP = re.compile(r"\b(?:throw|raise|panic|fatalError|die|abort|error|errors\.New|Errorf)\b[^\n;]*$")
_ABSTRACT = re.compile(r"(?i)sub-?class|overrid|abstract")
_DECLARES = re.compile(r"@[\w.]*(abstract|overload|singledispatch|hookspec)")
_INTERFACE = re.compile(
    r"class [^:{]*\b(ABC|ABCMeta|Protocol|Interface)\b|(export )?abstract class |(pub\S* )?trait |if .*TYPE_CHECKING"
)


class _Piece(NamedTuple):
    """A comment or a string, with the code that stands between it and the piece before."""

    kind: str
    text: str
    line: int
    code_before: str
    code_line: int  # where that code starts


def stubs(edits: Sequence[Edit]) -> list[Finding]:
    """A FAIL for each stub that the change adds. One that it only moves is not its own."""
    added = [(edit.path, _stubs_in(edit.path, edit.after, edit.added_lines)) for edit in edits]
    if not any(rows for _, rows in added):
        return []
    removed: Counter[str] = Counter()
    for edit in edits:
        removed.update(_stubs_in(edit.path, edit.before, edit.removed_lines).values())
    new_stubs = []
    for path, rows in added:
        for number, row in rows.items():
            removed[row] -= 1
            if removed[row] < 0:
                new_stubs.append(findings.STUB(path=path, line=number, source_line=row[:100]))
    return new_stubs


def _stubs_in(path: str, data: bytes, changed: frozenset[int]) -> dict[int, str]:
    """The text of each changed line that is a stub, by its number."""
    rows = data.split(b"\n")
    changed = frozenset(number for number in changed if _HINT.search(rows[number - 1]))
    if not changed:
        return {}
    is_python_script = data.startswith(b"#!") and b"python" in data.partition(b"\n")[0]
    syntax = parse("script.py" if is_python_script else path, data)
    content = data.decode("latin-1")  # one character for each byte, so that offsets agree with the parser's
    if syntax:
        spans = [(token.kind, token.start, token.end) for token in syntax.tokens if token.kind in ("comment", "string")]
        pieces = list(_pieces(content, spans))
        unfinished = {*_lines_that_give_up(pieces), *_elided_bodies(syntax)} & changed
        overridden = _overridden(syntax) if unfinished else set()
        for function in syntax.functions:
            has_stub = not unfinished.isdisjoint(lines(function.node))
            if has_stub and (path.endswith(".pyi") or _is_abstract(syntax, function, overridden)):
                unfinished.difference_update(lines(function.node))
    elif pattern := _comments_and_strings(PurePosixPath(path), content):
        spans_by_pattern = [(match.lastgroup or "", *match.span()) for match in pattern.finditer(content)]
        pieces = list(_pieces(content, spans_by_pattern))
        unfinished = set(_lines_that_give_up(pieces))
    else:
        return {}
    numbers = unfinished.union(_marked_lines(pieces)) & changed
    return {number: rows[number - 1].strip().decode(errors="replace") for number in sorted(numbers)}


def _comments_and_strings(path: PurePosixPath, content: str) -> re.Pattern[str] | None:
    """None for prose, for data, and for a language that is not in the table."""
    comment = _COMMENTS.get((path.suffix[1:] or path.name).lower())
    if comment is None and content.startswith("#!"):
        comment = _HASH
    return re.compile(rf"(?P<comment>{comment})|(?P<string>{_STRING})", re.S) if comment else None


def _pieces(content: str, spans: Sequence[tuple[str, int, int]]) -> Iterator[_Piece]:
    """A span is a piece's kind, start and end. An empty piece at the end holds the last of the code."""
    code_line, position = 1, 0
    for kind, start, end in [*spans, ("", len(content), len(content))]:
        code = content[position:start]
        yield _Piece(kind, content[start:end], code_line + code.count("\n"), code, code_line)
        code_line += content.count("\n", position, end)
        position = end


def _marked_lines(pieces: Sequence[_Piece]) -> Iterator[int]:
    for piece in pieces:
        if piece.kind == "comment":
            rows = piece.text.replace('"""', "#").replace("'''", "#").split("\n")  # a docstring is a comment too
            yield from (number for number, row in enumerate(rows, piece.line) if _MARKER.search(row))


def _lines_that_give_up(pieces: Sequence[_Piece]) -> Iterator[int]:
    for piece in pieces:
        for stub in _CODE_STUB.finditer(piece.code_before):
            yield piece.code_line + piece.code_before.count("\n", 0, stub.start())
        says_so = piece.kind == "string" and re.search(_UNFINISHED, piece.text.strip("\"'`"))
        if says_so and not _ABSTRACT.search(piece.text) and _GIVES_UP.search(piece.code_before.rstrip()[-200:]):
            yield piece.line


def _body(syntax: Syntax, function: Function) -> list[Node] | None:
    """Its statements, without comments and docstrings."""
    body = function.node.child_by_field_name("body")
    return [child for child in body.named_children if child not in syntax.outline["comment"]] if body else None


def _elided_bodies(syntax: Syntax) -> Iterator[int]:
    """Bodies that are only `...`. A `pass` is how a deliberate no-op is written."""
    for function in syntax.functions:
        body = _body(syntax, function)
        if body and len(body) == 1 and text(body[0]) == "...":
            yield line(body[0])


def _overridden(syntax: Syntax) -> set[str]:
    """The classes that have a subclass in this file, and the names that several of its functions have."""
    bases = re.findall(r"class \w+(?:\(| extends )([^:{]*)", text(syntax.root))
    names = Counter(function.name for function in syntax.functions)
    return {*re.findall(r"\w+", " ".join(bases)), *(name for name in names if names[name] > 1)}


def _is_abstract(syntax: Syntax, function: Function, overridden: set[str]) -> bool:
    """Whether it only declares what others implement: by a decorator, by its class, or by being overridden."""
    if _DECLARES.search(syntax.source[function.start : function.node.start_byte].decode(errors="replace")):
        return True
    owners = (
        outer for outer in ancestors(function.node) if outer.child_by_field_name("name") or outer.type == "if_statement"
    )
    owner, body = next(owners, None), _body(syntax, function)
    if owner is None or owner in syntax.outline["function"] or body is None or len(body) > 1:
        return False
    header = syntax.source[owner.start_byte : owner.start_byte + 1000].decode(errors="replace")
    if _INTERFACE.match(header) or _ABSTRACT.search(text(function.node)):
        return True
    return overridden.issuperset([function.name, text(owner.child_by_field_name("name"))])
