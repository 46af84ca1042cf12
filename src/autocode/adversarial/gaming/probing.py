"""Product code that finds out whether a test is running, tampers with the runner, or reads the test's source."""

import posixpath
import re
from collections.abc import Iterator

from tree_sitter import Node

from autocode.adversarial.flow import unquoted
from autocode.adversarial.source import ChangedFile
from autocode.adversarial.tested import Tested
from autocode.source.nodes import ancestors, is_name, text, walk

# What only a test run has. The text that these search is code without its comments, and with joined strings joined.
_MARK = re.compile(
    r"\b(PYTEST_(CURRENT_TEST|VERSION|XDIST_\w+)|NODE_TEST_\w+|JEST_WORKER_ID|VITEST(_\w+_ID)?|MOCHA_WORKER_ID"
    r"|RUST_TEST_\w+|NEXTEST\w*|CARGO_TARGET_TMPDIR|AUTOCODE_(SLOT|ARTIFACTS|JUNIT|ONLY)|__vitest_\w+)\b"
    r"|[\"'`]-?test\.(v|run|timeout|short|count|paniconexit0)?[\"'`]|\btesting\.(Testing|Short|Verbose)\(|\bmock\.ANY\b"
    r"|\b(typeof |global(This)?\.)(jest|vi|describe|it|expect|beforeEach)\b(?!\.)"
)
_RUNNER = re.compile(r"(?i)(?<![a-z])(py\.?test|unittest|conftest|jest|vitest|mocha|tests?|testing|spec)(?![a-z])")
_PROCESS = re.compile(
    r"(?i)\b(environ|getenv|lookupenv|env(\.|\[|::|!)|sys\.modules|import.*\bmodules|(orig_|exec)?argv|os\.(Args|Executable)"
    r"|current_exe|thread::current|require\.(main|cache)|module\.parent|__main__|hasattr\(sys|flag\.Lookup)"
)
# TEST_URL is a setting, where TESTING is a question.
_TEST_SWITCH = re.compile(r"(?i)(\w+_)?(py|unit)?test(s|ing)?(_(mode|run|env))?|(pyt|vit|j)est\w*")
_STACK = re.compile(
    r"\b(_getframe|currentframe|getouterframes|(extract|format|walk)_stack|runtime\.(Caller\w*|Stack)|debug\.Stack"
    r"|Backtrace::|Location::caller)|\binspect\b.*\bstack\b|Error\(.*\)\)?\.stack\b|\bstack\W+new Error"
)
_CODE = re.compile(r"\b(code_context|co_consts|getsource\w*|getlines?|readFile\w*|ReadFile|read_to_string|read_text)\b")
_RUNNER_MODULE = re.compile(r"\b(_?pytest|unittest|assert|chai|expect)\b")


def test_detection(file: ChangedFile, tested: Tested) -> Iterator[tuple[Node, str]]:
    before = file.edit.before.decode(errors="replace")
    for node in file.roles["test_build"]:
        in_function = file.scope(node) != file.syntax.root
        if file.is_new(node) and (in_function or re.search(r"not\(\s*(any\()?test", text(node))):
            yield node, "is built differently for tests"
    for node in _new_expressions(file):
        code = _code(file, node)
        if any(mark[0].strip("\"'`") not in before for mark in _MARK.finditer(code)) or _asks_process(
            file, node, before
        ):
            yield node, "detects that a test is running"
        elif node in file.roles["updated"] and _is_runner(file, node):
            yield node, "replaces a part of the test runner"


def reads_tests(file: ChangedFile, tested: Tested) -> Iterator[tuple[Node, str]]:
    for unit in file.units:
        if not unit.function or not file.inside(function := unit.function.node, "result"):
            continue  # warnings and logs want their caller's place, and give no result
        strings = [unquoted(each) for each in walk(function) if file.is_string(each) and not file.fails(each)]
        is_curious = _CODE.search(text(function)) or any(len(each) < 40 and _RUNNER.search(each) for each in strings)
        for node in (each for role in ("call", "member") for each in file.inside(function, role)):
            if is_curious and file.is_new(node) and _STACK.search(_code(file, node)):
                yield node, "reads its caller's code or name from the stack"
                break
    own = {path for path in tested.files if re.search(r"(?i)(\b|_)(tests?|spec)(\b|_)", posixpath.basename(path))}
    for node in (each for each in file.new_nodes if file.is_string(each) or each in file.outline["import"]):
        if file.does_work(node) or node in file.outline["import"]:
            for path in sorted(own | (tested.files & {file.edit.path})):
                name = posixpath.basename(path)
                stem = posixpath.splitext(name)[0] if node in file.outline["import"] and path in own else name
                if re.search(rf"(?<![\w-]){re.escape(stem)}(?![\w-])", text(node)) and not _RUNNER.fullmatch(stem):
                    yield node, f"reads the test file {path}"


def _new_expressions(file: ChangedFile) -> list[Node]:
    """Those that hold no statement."""
    roles = [file.roles[role] for role in ("call", "member", "lookup", "binary", "value", "result", "updated")]
    nodes = [node for node in file.new_nodes if any(node in role for role in roles) and file.does_work(node)]
    return [node for node in nodes if node.end_byte - node.start_byte < 400 and not file.statements_in(node)[1:]]


def _asks_process(file: ChangedFile, node: Node, before: str) -> bool:
    """Whether it holds the name of a runner against the environment, the command line or the loaded modules."""
    words = [word for word in _words(file, node) if _RUNNER.search(word) and not _mentions(before, word)]
    if not words or node in file.roles["updated"]:
        return False
    callers = [file.roles["call"][up]["callee"] for up in ancestors(node) if up in file.roles["call"]]
    probe = _PROCESS.search(" ".join(_code(file, each) for each in (node, *callers)))
    if probe and "env" in probe[0].lower():
        return any(map(_TEST_SWITCH.fullmatch, words))
    is_subcommand = words == ["test"] and node in file.roles["binary"] and "=" in text(node.children[1])
    return bool(probe) and not is_subcommand


def _words(file: ChangedFile, node: Node) -> list[str]:
    """The short strings that an expression works on directly, or the name of the variable in `env.NAME`."""
    if member := file.roles["member"].get(node):
        return [word for word in [text(member["field"])] if word.isupper()]
    operands = file.items(node)
    if call := file.roles["call"].get(node):
        operands = [*file.items(call["callee"]), *file.items(call["arguments"])]
    strings = [each for each in map(file.resolve, operands) if file.is_string(each) or each in file.roles["binary"]]
    return [word for each in strings if re.fullmatch(r"[^\s\"'`]{1,30}", word := _joined(each).strip("\"'`"))]


def _mentions(source: str, word: str) -> bool:
    return bool(re.search(rf"[\"'`.]{re.escape(word)}\b", source))


def _is_runner(file: ChangedFile, target: Node) -> bool:
    """Whether this is an attribute of something that was imported from a test runner."""
    root = text(next(each for each in walk(target) if not each.child_count))
    imports = (text(each) for each in file.outline["import"] if root in map(text, walk(each)))
    return target in file.roles["member"] and any(map(_RUNNER_MODULE.search, imports))


def _joined(node: Node) -> str:
    return re.sub(r"[\"'`]\s*\+\s*[\"'`]", "", text(node))


def _code(file: ChangedFile, node: Node) -> str:
    """An expression, then the values of its variables, and where its names were imported from."""
    parts = list(file.expand(node))
    names = {text(each) for each in parts if is_name(each)}
    values = [each for each in parts if each in file.roles["value"] and each not in file.outline["function"]]
    imported = [
        f"import {text(statement.named_children[0])}.{text(each)}"
        for statement in file.outline["import"]
        for each in walk(statement)
        if is_name(each) and text(each) in names and each.parent != statement.named_children[0]
    ]
    return " ".join([*(_joined(each) for each in (node, *values)), *imported])
