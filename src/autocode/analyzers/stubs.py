"""Finds unfinished work in added lines: TODO and FIXME comments, and bodies that only say "not implemented"."""

import ast
import io
import re
import tokenize
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import PurePosixPath

from autocode.analyzers.python_source import Function, PythonModule, is_python, last_name
from autocode.model.edits import Edit
from autocode.model.findings import Finding, fail

_SLASHES = r"//[^\n]*|/\*.*?\*/"
_HASH = r"(?<![$\w{])#[^\n]*"
_COMMENTS = {
    suffix: comment
    for comment, suffixes in {
        _SLASHES: "c h cc cpp cxx hpp m mm cs java kt kts scala groovy gradle go rs swift dart zig proto sol "
        "js jsx mjs cjs ts tsx mts cts css scss less",
        _HASH: "py pyi pyx pyw rb sh bash zsh pl pm r jl ex exs cr nim ps1 yml yaml toml mk cmake makefile dockerfile",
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
    r"|^\W*(?i:fixme\b|todo\s*[:(]|todo\W*$|todo (?:implement|add|fix|handle|remove)\b)"
    r"|^\W*(?i:not (?:yet )?implemented(?: yet)?)\W*$|@todo\b"
)
_UNFINISHED = r"(?i:\b(?:not[ _-]?(?:yet )?implemented|unimplemented|implement me)\b|^todo\b(?=:|$)|\bfixme\b)"
_CODE_STUB = re.compile(
    r"\b(?:todo|unimplemented)!\s*[(\[{]|\bTODO\(|=\s*\?\?\?"
    r"|\b(?:throw|raise|fail)\s+(?:new\s+)?[\w.:]*(?:NotImplemented|Unimplemented)(?:Error|Exception)\b"
)
_GIVES_UP = re.compile(r"\b(?:throw|raise|panic|fatalError|die|abort|error|errors\.New|Errorf)\b[^\n;]*$")
_ABSTRACT = re.compile(r"(?i)sub-?class|overrid|abstract")
_ABSTRACT_BASES = frozenset({"ABC", "ABCMeta", "Protocol", "Interface"})


def stubs(edits: Sequence[Edit]) -> list[Finding]:
    """A FAIL for each stub that the change adds. One that it only moves is not its own."""
    found = {edit: sorted(set(_lines(edit.path, edit.after))) for edit in edits if edit.added_lines}
    removed: Counter[bytes] = Counter()
    for edit in edits if any(found.values()) else ():
        removed.update(_removed_stubs(edit))
    findings = []
    for edit, numbers in found.items():
        lines = edit.after.splitlines()
        for number in filter(edit.added_lines.__contains__, numbers):
            text = lines[number - 1].strip()
            removed[text] -= 1
            if removed[text] < 0:
                shown = text.decode(errors="replace")[:100]
                stub = fail("stub", f"{edit.path}:{number} adds a stub: `{shown}`.", "Finish it, or take it out.")
                findings.append(stub.at(edit.path, number))
    return findings


def _removed_stubs(edit: Edit) -> list[bytes]:
    gone, lines = edit.removed_lines, edit.before.splitlines()
    return [lines[number - 1].strip() for number in gone.intersection(_lines(edit.path, edit.before))] if gone else []


def _lines(path: str, data: bytes) -> Iterator[int]:
    whole = Edit(path, b"", b"\n".join(data.splitlines()) + b"\n")
    if is_python(whole):
        try:
            return iter(list(_in_python(PythonModule(whole))))
        except (SyntaxError, tokenize.TokenError):
            pass  # its text is searched like that of any other language
    name = PurePosixPath(path)
    comment = _COMMENTS.get((name.suffix[1:] or name.name).lower(), _HASH if data.startswith(b"#!") else "")
    return _in_text(whole.after.decode(errors="replace"), comment) if comment and b"\0" not in data else iter(())


def _in_text(text: str, comment: str) -> Iterator[int]:
    line, end = 1, 0
    for token in re.finditer(rf"(?P<comment>{comment})|(?P<string>{_STRING})|\Z", text, re.S):
        code = text[end : token.start()]
        yield from (line + code.count("\n", 0, stub.start()) for stub in _CODE_STUB.finditer(code))
        line += code.count("\n")
        if token["comment"]:
            yield from _marked(token["comment"], line)
        elif re.search(_UNFINISHED, token[0][1:-1]) and _GIVES_UP.search(code.rstrip()[-200:]):
            yield from () if _ABSTRACT.search(token[0]) else (line,)
        line, end = line + token[0].count("\n"), token.end()


def _marked(comment: str, first: int) -> Iterator[int]:
    return (number for number, line in enumerate(comment.split("\n"), first) if _MARKER.search(line))


def _in_python(source: PythonModule) -> Iterator[int]:
    for token in tokenize.generate_tokens(io.StringIO(source.text).readline):
        if token.type == tokenize.COMMENT:
            yield from _marked(token.string, token.start[0])
    lines = source.text.split("\n")
    for node in ast.walk(source.tree):
        match node:
            case ast.Expr(value=ast.Constant(value=str())):
                text = "\n".join(lines[node.lineno - 1 : node.end_lineno])
                marked = _marked(re.sub(r"\"\"\"|'''", "", text), node.lineno)
                yield from (number for number in marked if not re.match(r"\s*todo\b", lines[number - 1]))
            case ast.Raise(exc=ast.expr() as error) if _says_unfinished(error) and not _is_abstract(source, node):
                yield node.lineno
            case ast.FunctionDef() | ast.AsyncFunctionDef() if _is_elided(node):
                yield from () if _is_abstract(source, node.body[-1]) else (node.body[-1].lineno,)


def _says_unfinished(error: ast.expr) -> bool:
    if last_name(error) in ("NotImplementedError", "NotImplemented"):
        return True
    words = [each.value for each in getattr(error, "args", ()) if isinstance(each, ast.Constant)]
    return any(isinstance(word, str) and re.match(_UNFINISHED, word) for word in words)


def _is_elided(function: Function) -> bool:
    """Whether the body is `...`. A `pass` is how a deliberate no-op is written."""
    values = [getattr(each, "value", None) if isinstance(each, ast.Expr) else None for each in function.body]
    return all(isinstance(each, ast.Constant) for each in values) and getattr(values[-1], "value", None) is ...


def _is_abstract(source: PythonModule, statement: ast.stmt) -> bool:
    function = source.function_of(statement)
    if function is None:
        return False
    if any(re.match("abstract|overload|singledispatch|hookspec", last_name(each)) for each in function.decorator_list):
        return True
    owner = source.parents[function]
    if not isinstance(owner, ast.ClassDef):
        return isinstance(owner, ast.If) and last_name(owner.test) == "TYPE_CHECKING"
    bases = [*owner.bases, *(keyword.value for keyword in owner.keywords)]
    if any(last_name(base.value if isinstance(base, ast.Subscript) else base) in _ABSTRACT_BASES for base in bases):
        return statement in function.body
    return statement in function.body and (
        bool(_ABSTRACT.search(ast.unparse(function))) or _is_overridden(source, owner, function.name)
    )


def _is_overridden(source: PythonModule, owner: ast.ClassDef, method: str) -> bool:
    heirs = [
        node for node in source.parents if isinstance(node, ast.ClassDef) and owner.name in map(last_name, node.bases)
    ]
    return any(isinstance(each, Function) and each.name == method for heir in heirs for each in heir.body)
