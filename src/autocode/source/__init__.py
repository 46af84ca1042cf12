"""Syntax only, from tree-sitter queries. A language is one module of queries and its rows in `LANGUAGES`."""

from functools import lru_cache
from posixpath import splitext

from autocode.source import go, javascript, python, rust
from autocode.source.language import Language
from autocode.source.syntax import Function, Span, Syntax, Test, Token

__all__ = ["LANGUAGES", "Function", "Language", "Span", "Syntax", "Test", "Token", "language_of", "parse"]

LANGUAGES = {
    **dict.fromkeys((".py", ".pyi", ".pyw"), python.PYTHON),
    **dict.fromkeys((".js", ".cjs", ".mjs", ".jsx"), javascript.JAVASCRIPT),
    **dict.fromkeys((".ts", ".cts", ".mts"), javascript.TYPESCRIPT),
    ".tsx": javascript.TSX,
    ".go": go.GO,
    ".rs": rust.RUST,
}


def language_of(path: str) -> Language | None:
    return LANGUAGES.get(splitext(path)[1])


@lru_cache(maxsize=128)
def parse(path: str, source: bytes) -> Syntax | None:
    """None for a language that is not in the table."""
    language = language_of(path)
    return Syntax(language, source) if language else None
