"""Finds unfinished work in added lines: TODO and FIXME comments, and code that only says "not implemented"."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import PurePosixPath

from autocode.model.edits import Edit
from autocode.model.findings import Finding, fail
from autocode.source import Function, Syntax, parse
from autocode.source.nodes import ancestors, lines, text

# How comments are written in the languages that have no grammar here.
_SLASHES = r"//[^\n]*|/\*.*?\*/"
_HASH = r"(?<![$\w{])#[^\n]*"
_COMMENTS = {
    suffix: comment
    for comment, suffixes in {
        _SLASHES: "c h cc cpp cxx hpp m mm cs java kt kts scala groovy gradle swift dart zig proto sol css scss less",
        _HASH: "pyx rb sh bash zsh pl pm r jl ex exs cr nim ps1 yml yaml toml mk cmake makefile dockerfile",
        f"{_SLASHES}|{_HASH}": "php tf hcl",
        f"{_SLASHES}|<!--.*?-->": "html vue svelte astro",
        r"--[^\n]*|/\*.*?\*/|\{-.*?-\}": "sql lua hs elm",
        r";[^\n]*": "clj cljs el lisp scm",
        r"%[^\n]*": "erl hrl",
        r"\(\*.*?\*\)|//[^\n]*": "ml mli fs",
    }.items()
    for suffix in suffixes.split()
}
_STRING = r'""".*?"""|"(?:\\.|[^"\\\n])*"|`(?:\\.|[^`\\])*`|\'(?:\\.|[^\'\\\n])*\''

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

Piece = tuple[str, int, int]  # a comment or a string: which of the two, where it starts and where it ends


def stubs(edits: Sequence[Edit]) -> list[Finding]:
    """A FAIL for each stub that the change adds. One that it only moves is not its own."""
    added = [(edit.path, *stub) for edit in edits for stub in _stubs(edit.path, edit.after, edit.added_lines)]
    removed = Counter(row for edit in edits if added for _, row in _stubs(edit.path, edit.before, edit.removed_lines))
    findings = []
    for path, number, row in added:
        removed[row] -= 1
        if removed[row] < 0:
            stub = fail("stub", f"{path}:{number} adds a stub: `{row[:100]}`.", "Finish it, or take it out.")
            findings.append(stub.at(path, number))
    return findings


def _stubs(path: str, data: bytes, changed: frozenset[int]) -> list[tuple[int, str]]:
    if not changed:
        return []
    is_python = data.startswith(b"#!") and b"python" in data.partition(b"\n")[0]
    syntax = parse("script.py" if is_python else path, data)
    content = data.decode("latin-1")  # one character for each byte, so that offsets agree with the parser's
    pieces: list[Piece]
    if syntax:
        pieces = [(each.kind, each.start, each.end) for each in syntax.tokens if each.kind in ("comment", "string")]
        exempt = {
            n
            for each in syntax.functions
            if path.endswith(".pyi") or _is_abstract(syntax, each)
            for n in lines(each.node)
        }
        found = {*_marks(content, pieces), *(set(_unfinished(content, pieces)) | set(_elided(syntax))) - exempt}
    else:
        pieces = _pieces(PurePosixPath(path), content)
        found = {*_marks(content, pieces), *_unfinished(content, pieces)} if pieces else set()
    rows = data.split(b"\n")
    return [(number, rows[number - 1].strip().decode(errors="replace")) for number in sorted(found & changed)]


def _pieces(name: PurePosixPath, content: str) -> list[Piece]:
    comment = _COMMENTS.get((name.suffix[1:] or name.name).lower(), _HASH if content.startswith("#!") else "")
    found = re.finditer(rf"(?P<comment>{comment})|(?P<string>{_STRING})|\Z", content, re.S) if comment else ()
    return [(match.lastgroup or "", *match.span()) for match in found]


def _numbered(content: str, pieces: Sequence[Piece]) -> Iterator[tuple[int, str, str, str]]:
    """Each piece with the code before it: the line on which that code starts, the code, the kind and the piece."""
    number, position = 1, 0
    for kind, start, end in [*pieces, ("", len(content), len(content))]:
        yield number, content[position:start], kind, content[start:end]
        number, position = number + content.count("\n", position, end), end


def _marks(content: str, pieces: Sequence[Piece]) -> Iterator[int]:
    for number, code, kind, piece in _numbered(content, pieces):
        rows = piece.replace('"""', "#").replace("'''", "#").split("\n") if kind == "comment" else ()
        yield from (each for each, row in enumerate(rows, number + code.count("\n")) if _MARKER.search(row))


def _unfinished(content: str, pieces: Sequence[Piece]) -> Iterator[int]:
    for number, code, kind, piece in _numbered(content, pieces):
        yield from (number + code.count("\n", 0, stub.start()) for stub in _CODE_STUB.finditer(code))
        says_so = kind == "string" and re.search(_UNFINISHED, piece.strip("\"'`")) and not _ABSTRACT.search(piece)
        if says_so and _GIVES_UP.search(code.rstrip()[-200:]):
            yield number + code.count("\n")


def _elided(syntax: Syntax) -> Iterator[int]:
    """Bodies that are only `...`. A `pass` is how a deliberate no-op is written."""
    for function in syntax.functions:
        body = function.node.child_by_field_name("body")
        code = [each for each in body.named_children if each not in syntax.outline["comment"]] if body else []
        if [text(each) for each in code] == ["..."]:
            yield lines(code[0])[0]


def _is_abstract(syntax: Syntax, function: Function) -> bool:
    """Whether it only declares what others implement: by a decorator, by its class, or by being overridden."""
    if _DECLARES.search(syntax.source[function.start : function.node.start_byte].decode(errors="replace")):
        return True
    owner = next(
        (up for up in ancestors(function.node) if up.child_by_field_name("name") or up.type == "if_statement"), None
    )
    body = function.node.child_by_field_name("body")
    if (
        not owner
        or owner in syntax.outline["function"]
        or not body
        or sum(each not in syntax.outline["comment"] for each in body.named_children) > 1
    ):
        return False
    heirs = rf"class \w+(\(| extends )[^:{{]*\b{re.escape(text(owner.child_by_field_name('name')))}\b"
    is_overridden = sum(each.name == function.name for each in syntax.functions) > 1 and re.search(
        heirs, text(syntax.root)
    )
    return bool(_INTERFACE.match(text(owner)) or _ABSTRACT.search(text(function.node)) or is_overridden)
