"""Reads from the text of a Go or Rust test whether its result says anything about the product. In doubt, it does."""

from __future__ import annotations

import re
from functools import lru_cache
from pathlib import Path

from . import channel

_OPAQUE = re.compile(
    r'//[^\n]*|/\*.*?\*/|\br(#*)".*?"\1|"(?:\\.|[^"\\])*"|`[^`]*`|\'(?:\\.[^\']*|[^\'\\])\'', re.DOTALL
)
_INERT = re.compile(
    r"_|let|var|if|true|false|nil|t|assert(_eq|_ne)?|require|e?println|Ok|Logf?|Parallel|Helper|True|False|Equal"
    r"|Fail(Now)?|Fatalf?|Errorf?"
)
_TEXT_CALLS = re.compile(
    r"include_(str|bytes)|read(_to_string)?|ReadFile|string|byte|[Cc]ontains|Index|Join|join|new|find|unwrap|expect"
    r"|Count|count|matches|lines|any|split|next|concat|env|MustCompile|Match(String)?|assert(_eq|_ne)?|if|len"
    r"|Fail(Now)?|Fatalf?|Errorf?|NoError|NotContains|True|False"
)


def body(source: str, name: str) -> str | None:
    """What lies between the braces of the one function of this name."""
    code = _masked(source)
    heads = list(re.finditer(rf"\b(?:fn|func)\s+{re.escape(name)}\s*\([^{{;]*\{{", code))
    if len(heads) != 1:
        return None
    depth = 1
    for brace in re.compile("[{}]").finditer(code, heads[0].end()):
        depth += 1 if brace[0] == "{" else -1
        if depth == 0:
            return source[heads[0].end() : brace.start()]
    return None


def vacuous(text: str | None) -> str:
    if text is None:
        return ""
    code = _masked(text)
    inert = all(_INERT.fullmatch(name) for name in re.findall(r"\b[A-Za-z_]\w*", code))
    return "it has neither a call nor an assertion that could fail" if inert or not re.search("[(!?]", code) else ""


def reads_source_only(text: str | None, folders: list[Path]) -> bool:
    if text is None or not all(map(_TEXT_CALLS.fullmatch, re.findall(r"(\w+)!?\s*\(", _masked(text)))):
        return False
    names = re.findall(r'"/?([\w./-]+\.(?:go|rs))"', text)
    return any(channel.is_product(folder / name) for name in names for folder in folders)


@lru_cache(maxsize=64)
def _masked(source: str) -> str:
    """The same text with comments and strings blanked."""
    return _OPAQUE.sub(lambda found: " " * len(found[0]), source)
