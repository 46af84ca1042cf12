"""The grammar for a file, in the languages of `LANGUAGES` and in those for which we have no queries."""

import re
from functools import cache
from importlib import import_module
from posixpath import splitext

from tree_sitter import Language, Node, Parser

from autocode.source import language_of

# Each package's name after `tree_sitter_`, with the suffixes of its files.
_WITHOUT_QUERIES = {
    "bash": ".sh .bash",
    "c": ".c",
    "c_sharp": ".cs",
    "cpp": ".cc .cpp .cxx .h .hh .hpp",
    "java": ".java",
    "kotlin": ".kt .kts",
    "php": ".php",
    "ruby": ".rb .rake",
}
_BY_SUFFIX = {suffix: name for name, suffixes in _WITHOUT_QUERIES.items() for suffix in suffixes.split()}
_BY_INTERPRETER = {
    b"bash": ".sh",
    b"dash": ".sh",
    b"sh": ".sh",
    b"node": ".js",
    b"php": ".php",
    b"python": ".py",
    b"ruby": ".rb",
}
_INTERPRETER = re.compile(rb"#!.*?\b(%b)[\d.]*(\s|$)" % b"|".join(_BY_INTERPRETER))


def split_shebang(source: bytes) -> tuple[bytes, bytes]:
    """The shebang, if there is one, and the rest. Rust's `#![...]` is none."""
    end = found.end() if (found := re.match(rb"#!(?!\[).*\n?", source)) else 0
    return source[:end], source[end:]


def named_by_shebang(path: str, source: bytes) -> str:
    """The path, with its interpreter's suffix added if its own name gives no grammar."""
    found = None if grammar_name(path) else _INTERPRETER.match(source)
    return path + _BY_INTERPRETER[found[1]] if found else path


def grammar_name(path: str) -> str | None:
    """Such as "python", "typescript" or "c_sharp"."""
    language = language_of(path)
    return language.package.removeprefix("tree_sitter_") if language else _BY_SUFFIX.get(splitext(path)[1])


def syntax_tree(path: str, source: bytes) -> Node | None:
    """The root of the file's tree, or None for a language without a grammar."""
    language, name = language_of(path), grammar_name(path)
    return Parser(language.grammar if language else _grammar(name)).parse(source).root_node if name else None


@cache
def _grammar(name: str) -> Language:
    return Language(getattr(import_module(f"tree_sitter_{name}"), "language_php" if name == "php" else "language")())
