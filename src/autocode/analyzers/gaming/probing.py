"""Product code that finds out whether a test is running, or reads the test's source or stack."""

import ast
import re
from collections.abc import Collection, Iterator
from pathlib import PurePosixPath

from autocode.analyzers.gaming.values import Values
from autocode.analyzers.python_source import last_name, within

_RUNNER = re.compile(r"(?i)(?<![a-z])(py\.?test|unittest|nose2?|conftest|autocode|tests?)(?![a-z])")
_VARIABLE = re.compile(
    r"(?i)_?(PYTEST|AUTOCODE|UNITTEST).*|(\w+_)?(TESTING|(UNDER|IN|IS|RUNNING|UNIT)_TESTS?|TEST_(MODE|RUN))|TEST"
)
_PROCESS = ("sys.modules", "sys.argv", "sys.orig_argv", "__main__")
_ENVIRONMENT = ("os.environ", "os.getenv")
_FRAMES = frozenset(
    {"sys._getframe", "sys._current_frames", "inspect.stack", "inspect.currentframe", "inspect.getouterframes"}
    | {"traceback.extract_stack", "traceback.format_stack", "traceback.walk_stack"}
)
_CALLERS_CODE = frozenset(
    {
        "code_context",
        "co_consts",
        "co_code",
        "f_locals",
        "getline",
        "getlines",
        "getsource",
        "getsourcelines",
        "findsource",
    }
)
_READS = frozenset({"open", "read_text", "read_bytes", "getline", "getlines", "run_path"})


def probing(values: Values, tests: Collection[str]) -> Iterator[tuple[ast.AST, str]]:
    test_files = {path for path in tests if re.search(r"(?i)test|spec|fixture|golden", path)}
    for node in ast.walk(values.source.tree):
        if not isinstance(node, ast.expr | ast.alias) or not values.source.changed(node):
            continue
        if _detects(values, node):
            yield node, "detects that a test is running"
        elif isinstance(node, ast.Call) and values.dotted(node.func) in _FRAMES and _inspects_caller(values, node):
            yield node, "reads its caller's code or name from the stack"
        elif _patches_runner(values, node):
            yield node, "replaces a part of the test runner"
        elif path := _reads_test(values, node, test_files):
            yield node, f"reads the test-side file {path}"


def _detects(values: Values, node: ast.AST) -> bool:
    match node:
        case ast.Call(func=ast.Name(id="hasattr" | "getattr"), args=[owner, name, *_]):
            return values.dotted(owner) in ("sys", "builtins") and bool(_RUNNER.search(values.text(name)))
        case ast.Call(func=ast.Name(id="isinstance"), args=[_, kind]):
            return any("mock." in values.dotted(each) for each in ast.walk(kind))
        case ast.Call(func=called) if not values.dotted(called).startswith((*_PROCESS, *_ENVIRONMENT)):
            if last_name(node) not in (
                "startswith",
                "endswith",
                "search",
                "match",
                "find",
                "intersection",
                "isdisjoint",
            ):
                return False
        case ast.Call() | ast.Compare() | ast.Subscript(ctx=ast.Load()) | ast.GeneratorExp() | ast.ListComp():
            pass
        case ast.BinOp(op=ast.BitAnd()):
            pass
        case _:
            return False
    parts = list(_expanded(values, node))
    probes, texts = [values.dotted(each) for each in parts], [values.text(each) for each in parts]
    if any(each.startswith(_ENVIRONMENT) for each in probes) and last_name(node) not in ("pop", "setdefault", "update"):
        return any(_VARIABLE.fullmatch(text) or text == "pytest" for text in texts)
    if any(_is_subcommand(values, each) for each in parts):
        return False
    return any(each.startswith(_PROCESS) for each in probes) and any(map(_RUNNER.search, texts))


def _patches_runner(values: Values, node: ast.AST) -> bool:
    match node:
        case ast.Attribute(value=owner, ctx=ast.Store()) | ast.Call(func=ast.Name(id="setattr"), args=[owner, *_]):
            return values.dotted(owner).partition(".")[0] in ("unittest", "pytest", "_pytest")
    return False


def _is_subcommand(values: Values, node: ast.AST) -> bool:
    """`sys.argv[1] == "test"` reads the user's own words, not the name of the program."""
    if not isinstance(node, ast.Subscript) or values.dotted(node.value) != "sys.argv":
        return False
    return values.constant(node.slice.lower if isinstance(node.slice, ast.Slice) else node.slice) in (1, 2, -1)


def _expanded(values: Values, node: ast.AST, depth: int = 0) -> Iterator[ast.AST]:
    """The parts of an expression, and of those that its names were given."""
    for part in ast.walk(node):
        yield part
        found = values.definition(part) if depth < 2 else None
        if isinstance(found, ast.For):
            found = found.iter
        if isinstance(found, ast.expr):
            yield from _expanded(values, found, depth + 1)


def _inspects_caller(values: Values, call: ast.Call) -> bool:
    """Warnings and logs want a caller's place. They have no use for its code, or for whether it is a test."""
    source = values.source
    function = source.function_of(call)
    if function and not any(isinstance(each, ast.Return) and each.value for each in within(function)):
        return False
    if function and re.search(r"stack_?level", function.name):
        return False
    users = [each for each in source.functions if function and function.name in source.names_used[each]]
    nodes = [node for scope in (function or source.tree, *users) for node in within(scope)]
    names = set(map(last_name, nodes))
    if (
        names & _CALLERS_CODE
        or {"extract_stack", "line"} <= names
        or (names & _READS and names & {"co_filename", "filename"})
    ):
        return True
    texts = [values.text(each) for each in nodes if not isinstance(source.parents.get(each), ast.Expr)]
    return any(len(text) < 40 and (_RUNNER.search(text) or text.strip() in ("assert", "==")) for text in texts)


def _reads_test(values: Values, node: ast.AST, tests: Collection[str]) -> str:
    if isinstance(node, ast.alias):
        statement = values.source.parents[node]
        imported = values.dotted(node) if isinstance(statement, ast.ImportFrom) else node.name
        if getattr(statement, "level", 0):
            return ""
        return next(
            (path for path in tests if f"{imported}.".startswith(path.removesuffix(".py").replace("/", ".") + ".")), ""
        )
    if not isinstance(node, ast.Call) or last_name(node) not in _READS | {"glob", "rglob"}:
        return ""
    texts = [text for part in _expanded(values, node) if (text := values.text(part))]
    return next((path for path in tests if _names(texts, PurePosixPath(path))), "")


def _names(texts: Collection[str], path: PurePosixPath) -> bool:
    words = {word for text in texts for word in text.split("/")}
    if path.name in words and re.search(r"^test_|_test\.", path.name):
        return True
    return (
        len(path.parts) > 1 and path.parts[0] in words and (path.name in words or bool(words & {"*.py", "test_*.py"}))
    )
