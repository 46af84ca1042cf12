"""Tells whether two versions of a file are the same program, or hold the same data."""

import json
import posixpath
import re
import tomllib
from collections.abc import Iterable, Iterator
from itertools import groupby, tee, zip_longest

from autocode.model.paths import tags_of
from autocode.source.grammars import grammar_name, named_by_shebang, split_shebang, syntax_tree
from autocode.source.program import DIRECTIVE, Import, Program, Scope, Token
from autocode.source.python_program import PythonProgram, parse_python
from autocode.source.tree_program import TreeProgram

# In a comment: an SQL hint, a template's tag, the shebang of a here-document, or a line that continues.
_ACTIVE_COMMENT = re.compile(r"^/\*[+!]|\{[{%]|^#!|\\\s*$", re.MULTILINE)
# Code that uses one of these may reach a definition without spelling its name.
_REFLECTION = {"getattr", "globals", "vars", "eval", "send", "getDeclaredMethod", "GetMethod", "call_user_func"}


def removed_definitions(path: str, before: bytes | None, after: bytes | None) -> dict[str, Scope] | None:
    """The definitions whose removal is the only difference, and which the rest of the file does not use.

    The answer is empty for the same program, and None for any other change. A file that is not there is given as None.
    """
    if split_shebang(before or b"")[0] != split_shebang(after or b"")[0]:
        return None
    path = named_by_shebang(path, after or before or b"")
    if "shell" in tags_of(path) and b"\r" in (before or b"") + (after or b""):
        return None  # to a shell, a carriage return is part of a word
    before, after = (source and source.replace(b"\r\n", b"\n") for source in (before, after))
    if before == after:
        return {}
    old = _program(path, before or b"")
    if not old:
        return {} if before and after and _differ_in_comments(path, before, after) else None
    if not (new := _program(path, after or b"", like=old)):
        return None
    gone = {name: scope for name, scope in old.definitions.items() if name not in new.definitions}
    # A definition may still be there in a form that is not known to be removable, so it is also tried with none gone.
    guesses = [gone, {}] if gone else [gone]
    return next((names for names in guesses if _is_same(old, new, names, before is None, after is None)), None)


def parses(path: str, source: bytes) -> bool:
    return _program(path, source) is not None


def is_same_data(path: str, before: bytes, after: bytes) -> bool:
    """For JSON, YAML and TOML. The order of keys counts, since readers such as Node's resolver go by it."""
    tags = tags_of(path)
    try:
        if "yaml" in tags:
            return _is_same_yaml(before, after)
        if tags & {"json", "toml"}:
            read = json.loads if "json" in tags else tomllib.loads
            return repr(read(before.decode())) == repr(read(after.decode()))
    except (ValueError, RecursionError):
        pass
    return False


def _program(path: str, source: bytes, like: Program | None = None) -> Program | None:
    """Tree-sitter forgives some broken Python, so it reads that language only if Python can read neither version."""
    grammar = grammar_name(path) or ""
    if grammar == "python":
        if module := parse_python(source):
            return None if isinstance(like, TreeProgram) else PythonProgram(module, source)
        if isinstance(like, PythonProgram):
            return None
    root = syntax_tree(path, source)
    return TreeProgram(grammar, root, source) if root and not root.has_error else None


def _is_same(old: Program, new: Program, gone: dict[str, Scope], is_added: bool, is_deleted: bool) -> bool:
    """An import may go with the definitions that used it, and may come or go with the types that use it."""
    (old_ahead, old_tokens), (new_ahead, new_again) = tee(old.tokens(gone)), tee(new.tokens())
    if not _are_equal(*((token for token in side if not isinstance(token, Import)) for side in (old_ahead, new_ahead))):
        return False
    if is_deleted:  # Go imports a package as `_` for what loading it does
        return all(token.name != "_" for token in old_tokens if isinstance(token, Import))
    new_tokens = list(new_again)
    used = _words(new_tokens)
    if gone and not used.isdisjoint({*gone, *_REFLECTION}):
        return False
    freed = _words(old.tokens()) - used - {"_"} if gone else set()
    remaining = set(new_tokens)

    def counts(token: Token) -> bool:
        if not isinstance(token, Import) or token.name in used:
            return True
        is_freed = token.name in freed and token not in remaining
        return not (token.may_be_a_type or is_freed or (is_added and token.origin.startswith("package ")))

    return list(filter(counts, old_tokens)) == list(filter(counts, new_tokens))


def _words(tokens: Iterable[Token]) -> set[str]:
    texts = " ".join(token for token in tokens if isinstance(token, str))
    return {*re.findall(r"\w+", texts), *re.findall(r"[\w$]+[?!]?", texts)}


def _are_equal(old: Iterable[object], new: Iterable[object]) -> bool:
    """It reads no further than the first difference."""
    return all(one == other for one, other in zip_longest(old, new, fillvalue=object()))


def _differ_in_comments(path: str, before: bytes, after: bytes) -> bool:
    """For a file that no grammar of ours reads, where only comments and blank lines can be set aside."""
    from pygments.lexers import find_lexer_class_for_filename
    from pygments.token import Comment, String

    lexer = find_lexer_class_for_filename(posixpath.basename(path))
    if lexer is None:
        return False

    def code(source: bytes) -> str:
        parts = []
        tokens = lexer().get_tokens(source.decode(errors="surrogateescape"))
        for _, group in groupby(tokens, lambda token: token[0] is Comment.Multiline or object()):  # it comes in pieces
            kinds, texts = zip(*group, strict=True)
            kind, value = kinds[0], "".join(texts)
            is_comment = kind in (Comment, Comment.Single, Comment.Multiline) and value.lstrip()[:1] in "#-/*;%"
            if is_comment and not DIRECTIVE.search(value) and not _ACTIVE_COMMENT.search(value):
                value = "\n" * value.count("\n")
            parts.append(repr(value) if kind in String else value)
        lines = "".join(parts).replace("\\\n", "\\\n\\").split("\n")
        return "\n".join(line if lexer.name == "Makefile" else line.rstrip() for line in lines if line.strip())

    return code(before) == code(after)


def _is_same_yaml(before: bytes, after: bytes) -> bool:
    """Events are compared, since they need no constructor for a tag and expand no alias."""
    import yaml

    def events(source: bytes) -> Iterator[object]:
        for event in yaml.parse(source, getattr(yaml, "CSafeLoader", yaml.SafeLoader)):
            value = getattr(event, "value", "")
            may_be_no_string = re.fullmatch(r"(?i)([-+.\d~<].*|true|false|yes|no|on|off|y|n|null)?", value)
            is_plain = isinstance(event, yaml.ScalarEvent) and not event.style and bool(may_be_no_string)
            yield type(event), getattr(event, "anchor", None), getattr(event, "tag", None), value, is_plain

    try:
        return _are_equal(events(before), events(after))
    except yaml.YAMLError:
        return False
