"""Tells a value that the product itself makes, such as "(no title)", from an input that only a test brings."""

from collections.abc import Iterable, Iterator

from tree_sitter import Node

from autocode.adversarial.changed_code import ChangedCode, Code, Search
from autocode.adversarial.flow import Value, unquoted
from autocode.source import parse
from autocode.source.nodes import is_name, text

_MOST_CALLEES = 5  # of one expression, since each may cost a search of the project


def is_marker(file: ChangedCode, comparison: Node, subject: Node, key: Value, search: Search) -> bool:
    """Whether the product can give `subject` the value `key` by itself.

    The same number often stands for two things, so a number must come straight from a function that the subject calls.
    Text may come from any other function, since it may arrive through an argument or a field.
    """
    own = file.scope(comparison)
    if not all(isinstance(literal, str) for literal in key):
        return any(key in _values(code, code.possible_results(node)) for code, node in _callees(file, subject, search))
    if subject != comparison and key in _values(file, file.alternatives(subject)):
        return True
    spellings = (unquoted(node) for node in file.expand(comparison) if file.is_string(node))
    spelling = next((written for written in spellings if written.lower() == key[0]), "")
    return any(key in _values(code, _made_outside(code, own)) for code in _files_with(spelling, file, search))


def _values(code: Code, expressions: Iterable[Node]) -> Iterator[Value | None]:
    return (code.constant(node) for node in expressions if code.does_work(node) and not code.is_error(node))


def _made_outside(code: Code, function: Node) -> Iterator[Node]:
    """What the other functions return, or store in a field."""
    stored = [match["value"] for match in code.roles["binding"].values() if _is_field(code, match["target"])]
    for node in (*code.roles["result"], *stored):
        if code.scope(node) != function:
            yield from code.alternatives(node)


def _is_field(code: Code, target: Node) -> bool:
    return any(part in code.roles["member"] for part in code.parts(target))


def _callees(file: ChangedCode, subject: Node, search: Search) -> Iterator[tuple[Code, Node]]:
    """The product's functions whose result the subject may be."""
    calls = [file.roles["call"][node] for node in file.alternatives(subject) if node in file.roles["call"]]
    for call in calls[:_MOST_CALLEES]:
        name = file.roles["member"].get(call["callee"], {}).get("field", call["callee"])
        for code in _files_with(text(name), file, search) if is_name(name) else ():
            yield from ((code, function.node) for function in code.by_name.get(text(name), ()))


def _files_with(words: str, file: ChangedCode, search: Search) -> Iterator[Code]:
    yield file
    for path, content in search(words).items():
        if path != file.path and (syntax := parse(path, content)):
            yield Code(syntax)
