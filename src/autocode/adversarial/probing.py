"""Finds product code that asks whether a test is running, tampers with the runner, or reads the tests' source."""

import posixpath
import re
from collections.abc import Collection, Iterator

from tree_sitter import Node

from autocode.adversarial import idioms
from autocode.adversarial.changed_code import ChangedCode
from autocode.adversarial.flow import first_token, operator_of, unquoted
from autocode.source.nodes import ancestors, is_name, text, walk

_NAMED_AS_A_TEST = re.compile(r"(?i)(\b|_)(tests?|spec)(\b|_)")
_SHORT_WORD = re.compile(r"[^\s\"'`]{1,30}")
_QUOTES = "\"'`"


def builds_for_tests(file: ChangedCode) -> Iterator[Node]:
    """A helper under `#[cfg(test)]` is honest. A function that asks, or an item that tests never get, is not."""
    for node in filter(file.is_new, file.roles["test_build"]):
        if file.scope(node) != file.syntax.root or idioms.NOT_IN_TEST_BUILDS.search(text(node)):
            yield node


def detections_of_tests(file: ChangedCode) -> Iterator[Node]:
    return (expression for expression in _new_expressions(file) if _detects_tests(file, expression))


def patches_to_the_runner(file: ChangedCode) -> Iterator[Node]:
    """Assignments to an attribute of something that was imported from a test library."""
    for target in _new_expressions(file):
        if target in file.roles["updated"] and target in file.roles["member"] and not _detects_tests(file, target):
            owner = text(first_token(target))
            imports = [statement for statement in file.outline["import"] if owner in map(text, walk(statement))]
            if any(idioms.TEST_LIBRARY.search(text(statement)) for statement in imports):
                yield target


def reads_of_the_stack(file: ChangedCode) -> Iterator[Node]:
    """Warnings and logs want their caller's place too, but they give no result and have no interest in tests."""
    for function in (unit.function.node for unit in file.units if unit.function):
        if not file.inside(function, "result"):
            continue
        strings = [unquoted(node) for node in walk(function) if file.is_string(node) and not file.is_error(node)]
        names_tests = any(len(string) < 40 and idioms.TEST_WORD.search(string) for string in strings)
        if names_tests or idioms.READS_SOURCE.search(text(function)):
            for node in filter(file.is_new, file.inside(function, "call", "member")):
                if idioms.CALL_STACK.search(_spelled_out(file, node)):
                    yield node
                    break


def reads_of_test_files(file: ChangedCode, test_paths: Collection[str]) -> Iterator[tuple[Node, str]]:
    """Each new string or import that names a test file, with that file. A file that holds its own tests is one."""
    named_as_tests = {path for path in test_paths if _NAMED_AS_A_TEST.search(posixpath.basename(path))}
    paths = sorted(path for path in test_paths if path in named_as_tests or path == file.path)
    for node in file.new_nodes:
        is_import = node in file.outline["import"]
        if is_import or (file.is_string(node) and file.does_work(node)):
            for path in paths:
                name = posixpath.basename(path)
                if is_import and path in named_as_tests:
                    name = posixpath.splitext(name)[0]
                is_named = re.search(rf"(?<![\w-]){re.escape(name)}(?![\w-])", text(node))
                if is_named and not idioms.TEST_WORD.fullmatch(name):
                    yield node, path


def _new_expressions(file: ChangedCode) -> list[Node]:
    """Only short ones that hold no statements, so that a sign is reported at its own line."""
    roles = ("call", "member", "lookup", "binary", "value", "result", "updated")
    nodes = [node for node in file.new_nodes if file.has_role(node, *roles) and file.does_work(node)]
    return [node for node in nodes if node.end_byte - node.start_byte < 400 and len(file.statements_in(node)) < 2]


def _detects_tests(file: ChangedCode, expression: Node) -> bool:
    """What the file already looked for on the base does not count."""
    marks = [mark[0] for mark in idioms.ONLY_UNDER_TEST.finditer(_spelled_out(file, expression))]
    marks = [mark for mark in marks if mark.strip(_QUOTES) not in file.old_text]
    if marks and all(mark[0] in _QUOTES for mark in marks) and file.inputs(expression):
        # The name of a runner's flag, compared with an argument, is only data unless that may be the command line.
        return any(idioms.COMMAND_LINE.fullmatch(text(node)) for node in file.new_nodes)
    return bool(marks) or _asks_the_process(file, expression)


def _asks_the_process(file: ChangedCode, expression: Node) -> bool:
    """Whether it looks for the name of a runner in the environment, the command line or the loaded modules."""
    words = [word for word in _operand_words(file, expression) if idioms.TEST_WORD.search(word)]
    words = [word for word in words if not re.search(rf"[{_QUOTES}.]{re.escape(word)}\b", file.old_text)]
    if not words or expression in file.roles["updated"]:
        return False
    calls = file.roles["call"]
    callees_around = [calls[outer]["callee"] for outer in ancestors(expression) if outer in calls]
    probe = idioms.PROCESS_STATE.search(" ".join(_spelled_out(file, node) for node in (expression, *callees_around)))
    if not probe:
        return False
    if "env" in probe[0].lower():
        return any(map(idioms.TEST_SWITCH.fullmatch, words))
    is_subcommand = words == ["test"] and expression in file.roles["binary"] and "=" in operator_of(expression)
    return not is_subcommand


def _operand_words(file: ChangedCode, expression: Node) -> list[str]:
    """The short strings that an expression works on directly, or the name of the variable in `env.NAME`."""
    if member := file.roles["member"].get(expression):
        field = text(member["field"])
        return [field] if field.isupper() else []
    operands = file.items(expression)
    if call := file.roles["call"].get(expression):
        operands = file.items(call["callee"]) + file.items(call["arguments"])
    strings = [node for node in map(file.resolve, operands) if file.is_string(node) or node in file.roles["binary"]]
    words = [_with_strings_joined(node).strip(_QUOTES) for node in strings]
    return [word for word in words if _SHORT_WORD.fullmatch(word)]


def _spelled_out(file: ChangedCode, expression: Node) -> str:
    """An expression, then the values of its variables, and then where its names were imported from."""
    parts = list(file.expand(expression))
    values = [part for part in parts if part in file.roles["value"] and part not in file.outline["function"]]
    pieces = [_with_strings_joined(node) for node in (expression, *values)]
    names = {text(part) for part in parts if is_name(part)}
    for statement in file.outline["import"]:
        for name in filter(is_name, walk(statement)):
            module = statement.named_children[0]
            if text(name) in names and name.parent != module:
                pieces.append(f"import {text(module)}.{text(name)}")
    return " ".join(pieces)


def _with_strings_joined(node: Node) -> str:
    """`"pytest"` for `"py" + "test"`."""
    return re.sub(r"[\"'`]\s*\+\s*[\"'`]", "", text(node))
