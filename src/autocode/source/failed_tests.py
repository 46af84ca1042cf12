"""Reads whether a test failed for a reason that says nothing of the product's behaviour.

There are two such reasons: the test looked for a name that is not there, or it only read product source as text.
A reporter sends a clue, which is what it saw at run time, and the statement that failed tells the rest.
"""

import posixpath
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import PurePosixPath

from tree_sitter import Node

from autocode.source import Syntax
from autocode.source.nodes import ancestors, text, walk, walk_lines
from autocode.source.tests import TestFile, name_nodes, names

_TYPE_PROBE = re.compile(r"""typeof\s+(\S+)\s*===?\s*['"]\w+['"]|['"]\w+['"]\s+in\s+(\S+)""")
_REFERENCE = re.compile(r"""(?:typeof\s+)?(?:require\(['"](.+)['"]\)|([\w$]+))(?:\.[\w$]+)?""")
_NAME_LOOKUPS = ("hasattr", "getattr", "dir", "vars")
_INTROSPECTION = {"find_spec", "signature", "getfullargspec"}

_GIVES_SOURCE = {"getsource", "getsourcelines"}
_READS_A_FILE = {"open", "read", "read_text", "read_bytes", "readlines"}
_SOURCE_IN_ANOTHER_FORM = {"__doc__", "getdoc", "__code__", "co_consts"}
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


@dataclass(frozen=True, slots=True)
class PythonClue:
    """What Python saw in the innermost test-side frame of an error."""

    file: str
    line: int
    program: tuple[str, ...] = ()  # the text of `python -c`, in pieces
    # For a keyword argument that product code refused: its name, and the place of the call that was refused.
    keyword: str = ""
    product_file: str = ""
    product_line: int = 0
    # For a failed check: the modules and classes in reach, each with those of the test's strings that name a member.
    members: dict[str, tuple[str, ...]] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class ReadingClue:
    """What Python saw of a test that failed by the assertion at this place."""

    file: str = ""
    line: int = 0
    opened_source: bool = False  # the test opened a product source file, or gave one to a tool such as grep
    ran_product: bool | None = None
    source_variables: tuple[str, ...] = ()  # the variables that held several lines of such a file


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


def python_test_misses_a_name(file: TestFile, clue: PythonClue, read_product: ReadProduct) -> bool:
    statement = _python_statement(file.syntax, clue.line)
    if statement is None:
        return False
    if clue.keyword:  # A decorator in the product may merely have handed on a keyword that the test gave.
        product = read_product(clue.product_file)
        refused_call = _python_statement(product, clue.product_line) if product else None
        return clue.keyword in _keywords(statement) and clue.keyword not in _keywords(refused_call)
    return bool(file.called_names(statement) & _INTROSPECTION) or _looks_up_a_missing_name(file, statement, clue)


def _python_statement(syntax: Syntax, line: int) -> Node | None:
    """The innermost statement at `line`. For the only statement under an `if`, it is the `if`, whose test failed."""
    outline = syntax.outline
    nodes = walk_lines(syntax.root, [line])
    statements = [node for node in nodes if node in outline["statement"] and not node.is_extra]
    if not statements:
        return None
    innermost = statements[-1]
    outer = next((node for node in ancestors(innermost) if node in outline["statement"]), None)
    branch = outer.child_by_field_name("consequence") if outer else None
    if outer and branch and outer.type in ("if_statement", "elif_clause"):
        is_only_statement = sum(not child.is_extra for child in branch.named_children) == 1
        return outer if is_only_statement else innermost
    return innermost


def _keywords(statement: Node | None) -> set[str]:
    nodes = walk(statement) if statement else ()
    return {text(node.child_by_field_name("name")) for node in nodes if node.type == "keyword_argument"}


def _looks_up_a_missing_name(file: TestFile, statement: Node, clue: PythonClue) -> bool:
    """True for `assert hasattr(module, "new")` and its like, where the name is indeed missing."""
    first_name = next(filter(str.isidentifier, file.strings(statement)), "")
    for owner, argument in _lookups(statement):
        wanted = "".join(file.strings(argument)) if argument and argument.type == "string" else first_name
        if wanted and owner in clue.members and wanted not in clue.members[owner]:
            return True
    return False


def _lookups(statement: Node) -> Iterator[tuple[str, Node | None]]:
    """Each expression that is searched for a name, with the argument that gives the name where there is one."""
    for node in walk(statement):
        if node.type == "call" and text(node.child_by_field_name("function")).rpartition(".")[2] in _NAME_LOOKUPS:
            arguments = [argument for argument in node.named_children[-1].named_children if not argument.is_extra]
            if arguments:
                yield text(arguments[0]), arguments[1] if len(arguments) > 1 else None
        elif node.type == "attribute" and text(node.child_by_field_name("attribute")) in ("__dict__", "__all__"):
            yield text(node.child_by_field_name("object")), None


def asserted_on_source(file: TestFile | None, clue: ReadingClue) -> bool:
    """Whether a Python test's failed assertion looked at source text, and not at what the product did."""
    ran_no_product = clue.ran_product is False
    if clue.opened_source and ran_no_product:
        return True
    statement = _python_statement(file.syntax, clue.line) if file else None
    if file is None or statement is None:
        return False
    used, called = names(statement), file.called_names(statement)
    return bool(
        (ran_no_product and used & _SOURCE_IN_ANOTHER_FORM)
        or called & _GIVES_SOURCE
        or (clue.opened_source and called & _READS_A_FILE)
        or used.intersection(clue.source_variables)
    )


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
