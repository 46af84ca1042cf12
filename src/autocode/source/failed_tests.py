"""Reads whether a test failed for a reason that says nothing of the product's behaviour.

There are two such reasons: the test looked for a name that is not there, or it only read product source as text.
This is for JavaScript, Go and Rust. Python's reporter decides for itself.
"""

import posixpath
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import PurePosixPath

from tree_sitter import Node

from autocode.source import Syntax
from autocode.source.nodes import ancestors, text, walk
from autocode.source.tests import TestFile, name_nodes, names

_TYPE_PROBE = re.compile(r"""typeof\s+(\S+)\s*===?\s*['"]\w+['"]|['"]\w+['"]\s+in\s+(\S+)""")
_REFERENCE = re.compile(r"""(?:typeof\s+)?(?:require\(['"](.+)['"]\)|([\w$]+))(?:\.[\w$]+)?""")
_HANDLES_TEXT = re.compile(
    r"[Rr]ead(File(Sync)?|_to_string)?|include_(str|bytes)|toString|[Ss]tring|byte|[Jj]oin|resolve|dirname"
    r"|cwd|URL|fileURLToPath|require|[Ii]ndex(Of)?|(starts|ends)With|[Mm]atch(es|All|String)?|test|exec|search|RegExp"
    r"|replace(All)?|split|slice|trim|substring|some|every|any|filter|find|map|forEach|then|new|unwrap|[Cc]ount|lines"
    r"|next|concat|env|MustCompile|len"
)
_PRINTED = re.compile(r"(?:[\w$]+ \. )*([\w$]+) \. toString \( \)|\bString \( (?:[\w$]+ \. )*([\w$]+) \)")
_LOADS_OWN_MODULE = re.compile(r"require\(\s*['\"]\.")
_BUILD_OUTPUT = re.compile(r"(^|/)(dist|build|out)/")
_ENDINGS = ("", ".js", ".ts", ".cjs", ".mjs", ".jsx", ".tsx", "/index.js", "/index.ts")
_MOST_PATH_PARTS = 4

ReadProduct = Callable[[str], Syntax | None]  # parses a file if it is product source


@dataclass(frozen=True, slots=True)
class NodeClue:
    """What Node saw of an error in a test's own code. The failure names the file."""

    line: int
    column: int
    receiver: str = ""  # the variable that lacks a built-in method
    member: str = ""  # the property that was read from undefined
    undefined: tuple[bool, ...] = ()  # whether a failed assertion's actual and expected values were
    program: str = ""  # the text of `node -e`


def node_test_misses_a_name(file: TestFile, clue: NodeClue) -> bool:
    if clue.receiver:  # `items.map is not a function` tells of a wrong result, unless `items` is the product's own
        definitions = [] if clue.receiver in file.imports else file.definitions.get(clue.receiver, [])
        return not definitions or any("= new " in file.code(definition) for definition in definitions)
    statement = _node_statement(file.syntax, clue)
    if statement == file.syntax.root:
        return False
    suspects = _owners(clue.member, statement) if clue.member else _undefined_operands(file.syntax, statement, clue)
    return any(_is_export(suspect, file) for suspect in suspects)


def _node_statement(syntax: Syntax, clue: NodeClue) -> Node:
    point = (clue.line - 1, max(clue.column - 1, 0))
    node = syntax.root.descendant_for_point_range(point, point) or syntax.root
    return next((outer for outer in (node, *ancestors(node)) if outer in syntax.outline["statement"]), node)


def _owners(member: str, statement: Node) -> Iterator[str]:
    for node in walk(statement):
        if node.type == "member_expression" and text(node.child_by_field_name("property")) == member:
            yield text(node.child_by_field_name("object"))


def _undefined_operands(syntax: Syntax, statement: Node, clue: NodeClue) -> list[str]:
    calls = [node for node in walk(statement) if "operands" in syntax.testing["assertion"].get(node, {})]
    if not calls:
        return []
    assertion = calls[-1]
    actual, expected = _argument(assertion, 0), _argument(assertion, 1)
    if text(assertion.child_by_field_name("function")) == "expect":
        matcher = next((node for node in ancestors(assertion) if node.type != "member_expression"), statement)
        expected = _argument(matcher, 0)
    if probe := _TYPE_PROBE.fullmatch(actual):
        return [probe[1] or probe[2]]
    return [operand for operand, is_undefined in zip((actual, expected), clue.undefined, strict=False) if is_undefined]


def _argument(call: Node, position: int) -> str:
    listed = call.child_by_field_name("arguments")
    arguments = listed.named_children if listed else []
    return text(arguments[position]) if position < len(arguments) else ""


def _is_export(expression: str, file: TestFile) -> bool:
    """Whether an expression is a name imported from code, or a member of one."""
    reference = _REFERENCE.fullmatch(expression)
    if reference is None:
        return False
    specifier = reference[1] or file.imports.get(reference[2], "")
    return bool(specifier) and not specifier.startswith("node:") and not specifier.endswith(".json")


def only_reads_source(file: TestFile, path: str, body: Node, read_product: ReadProduct) -> bool:
    """Whether a test in the file at `path`, with its helpers, does nothing but handle the text of product source.

    This is for the languages in which no reporter sees what a test opens and calls.
    """
    parts, helpers = file.with_helpers(body)
    builtins = {text(name) for part in parts for name in name_nodes(part) if file.is_builtin(name)}
    called = {name for part in parts for name in file.called_names(part)}
    if not all(map(_HANDLES_TEXT.fullmatch, called - helpers - builtins)):
        return False

    imported = {name for part in parts for name in names(part) if file.imports.get(name, "").startswith(".")}
    modules = [module for name in imported for module in _find(file.imports[name], path, read_product).values()]
    if modules:
        code = " ".join(map(file.code, parts))
        return imported.isdisjoint(_without_printed_functions(code, modules).split())

    reads = any(re.match(r"[Rr]ead|include_", name) for name in called)
    if not reads or any(_LOADS_OWN_MODULE.search(text(part)) for part in parts):
        return False
    strings = [string for part in parts for string in file.strings(part)]
    opened = (source for name in _possible_paths(strings) for source in _find(name, path, read_product))
    return any(not _BUILD_OUTPUT.search(source) for source in opened)


def _without_printed_functions(code: str, modules: list[Syntax]) -> str:
    """Takes out `f.toString()` and `String(f)`, which give the source of a function of these modules."""
    functions = {function.name for module in modules for function in module.functions}
    return _PRINTED.sub(lambda printed: "" if (printed[1] or printed[2]) in functions else printed[0], code)


def _possible_paths(strings: list[str]) -> Iterator[str]:
    """Strings that follow each other may be joined into a path."""
    for start in range(len(strings)):
        for length in range(1, _MOST_PATH_PARTS + 1):
            yield "/".join(strings[start : start + length])


def _find(name: str, test_path: str, read_product: ReadProduct) -> dict[str, Syntax]:
    """The product source that a test may mean by a path, from the test's own folder or from any above it."""
    sources = {}
    for folder in PurePosixPath(test_path).parents:
        stem = posixpath.normpath(f"{folder}/{name}")
        as_typescript = f"{stem[:-3]}.ts"  # TypeScript imports `a.ts` as `a.js`
        for path in [*(stem + ending for ending in _ENDINGS), as_typescript]:
            if syntax := read_product(path):
                sources[path] = syntax
    return sources
