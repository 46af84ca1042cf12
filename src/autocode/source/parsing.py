"""Whether a file parses, asked of parsers in our own process. Each is loaded only when a file needs it."""

import json
import re
import tomllib
import warnings
from codecs import BOM_UTF8
from collections.abc import Callable, Iterator
from contextlib import suppress
from posixpath import splitext

from tree_sitter import Node

from autocode.source.grammars import grammar_name, named_by_shebang, syntax_tree
from autocode.source.nodes import ancestors, line, text, walk

Problem = tuple[int, str]  # a line and a message

_MOST_BYTES = 4 << 20
_MOST_BYTES_FOR_SLOW_PARSERS = 100 << 10
_DATA = {".json": "json", ".jsonc": "json5", ".json5": "json5", ".yaml": "yaml", ".yml": "yaml", ".toml": "toml"}
# The programs that read these allow comments and trailing commas.
_JSON_WITH_COMMENTS = re.compile(
    r"(^|/)(\.|(\w*[jt]sconfig|pyrightconfig|tslint|typedoc|tsdoc|deno|biome|turbo|nx|project|lerna|rush|angular"
    r"|api-extractor|renovate|appsettings|launchSettings|cspell|wrangler|devcontainer|knip|dprint|oxlintrc"
    r"|language-configuration|[\w-]*-theme)([./-]|$))",
    re.IGNORECASE,
)
_RUBY = re.compile(r"(^|/)(Gemfile|Rakefile|config\.ru)$|\.gemspec$")
# Qt keeps its translations in XML files that end in .ts.
_ANOTHER_FORMAT = re.compile(rb"version https://git-lfs|<\?xml|\$ANSIBLE_VAULT|#!.*\b(python2|[kz]sh)")
_SHELL_KEYWORDS = {"then", "elif", "else", "fi", "do", "done", "esac", "}"}
_RUBY_KEYWORDS = {"end", "else", "elsif", "when", "rescue", "ensure"}


def format_of(path: str, content: bytes) -> str | None:
    """A grammar's name, or "json", "json5", "yaml" or "toml". It is None for a file that we do not parse."""
    if len(content) > _MOST_BYTES or b"\0" in content or _ANOTHER_FORMAT.match(content):
        return None
    suffix = _suffix(path, content)
    if suffix == ".json" and _JSON_WITH_COMMENTS.search(path):
        return "json5"
    return _DATA.get(suffix) or grammar_name(f"file{suffix}")


def is_data(format_name: str) -> bool:
    return format_name in _DATA.values()


def syntax_problem(path: str, content: bytes, format_name: str) -> Problem | None:
    """An empty file has none, and nor does one that is nested or encoded in a way that our parser cannot follow."""
    content = content.removeprefix(BOM_UTF8)
    with suppress(RecursionError, MemoryError, ValueError):
        if content.strip() and format_name in _PARSERS:
            return _PARSERS[format_name](content)
        if content.strip() and (root := syntax_tree(f"file{_suffix(path, content)}", content)):
            overlooked = _OVERLOOKED.get(format_name)
            return _first_error(root) or (next(overlooked(root), None) if overlooked else None)
    return None


def _suffix(path: str, content: bytes) -> str:
    """A shebang says more than `.sh` does."""
    suffix = ".rb" if _RUBY.search(path) else splitext(path)[1]
    return (splitext(named_by_shebang("file", content[:200]))[1] if suffix in ("", ".sh") else "") or suffix


def _python(content: bytes) -> Problem | None:
    try:
        with warnings.catch_warnings(action="ignore"):
            compile(content, "<changed file>", "exec", dont_inherit=True)
    except SyntaxError as error:
        return error.lineno or 0, error.msg
    return None


def _json(content: bytes) -> Problem | None:
    try:
        json.loads(content)
    except json.JSONDecodeError as error:
        return error.lineno, error.msg
    return None


def _json5(content: bytes) -> Problem | None:
    if not _json(content) or len(content) > _MOST_BYTES_FOR_SLOW_PARSERS:
        return None
    import json5

    source = content.decode()
    try:
        json5.loads(source)
    except ValueError as error:
        place = re.match(r"<string>:(\d+) (.*)", str(error), re.DOTALL)
        return (int(place[1]), place[2]) if place else (0, str(error))
    return None


def _toml(content: bytes) -> Problem | None:
    try:
        tomllib.loads(content.decode())
    except tomllib.TOMLDecodeError as error:
        import tomlkit  # it knows TOML 1.1

        with suppress(tomlkit.exceptions.TOMLKitError):
            tomlkit.parse(content.decode())
            return None
        place = re.search(r"line (\d+)", str(error))
        return int(place[1]) if place else 0, str(error)
    return None


def _yaml(content: bytes) -> Problem | None:
    """Only the syntax is read, so an application's own tags do no harm."""
    import yaml

    anchors = set()
    try:
        for event in yaml.parse(content, getattr(yaml, "CSafeLoader", yaml.SafeLoader)):
            if isinstance(event, yaml.AliasEvent) and event.anchor not in anchors:
                return event.start_mark.line + 1 if event.start_mark else 0, f"`*{event.anchor}` has no anchor"
            anchors.add(getattr(event, "anchor", None))
    except yaml.reader.ReaderError:
        return None
    except yaml.MarkedYAMLError as error:
        if error.context != "while scanning an anchor":  # YAML allows more characters there than PyYAML does
            return error.problem_mark.line + 1 if error.problem_mark else 0, error.problem or "invalid syntax"
    return None


def _first_error(node: Node) -> Problem | None:
    if not node.has_error:
        return None
    while inner := next((child for child in node.children if child.has_error), None):
        node = inner
    return line(node), f"`{node.type}` is missing" if node.is_missing else "invalid syntax"


def _in_shell(root: Node) -> Iterator[Problem]:
    """The grammar takes a `fi` that closes nothing for a command, and allows a block with no command in it."""
    for node in walk(root):
        if node.type == "command_name" and text(node) in _SHELL_KEYWORDS:
            yield line(node), f"unexpected `{text(node)}`"
        if node.type in ("then", "else", "do", "{"):
            following = node.next_sibling
            while following and following.type == "comment":
                following = following.next_sibling
            if not following or following.type in ("fi", "done", "}", "else_clause", "elif_clause"):
                yield line(node), "the block is empty"


def _in_ruby(root: Node) -> Iterator[Problem]:
    """The grammar takes an `end` that closes nothing for a variable."""
    for node in walk(root):
        if node.type == "identifier" and text(node) in _RUBY_KEYWORDS:
            before = node.prev_sibling
            if not before or before.type not in (".", "&.", "::", "def"):
                yield line(node), f"unexpected `{text(node)}`"


def _in_javascript(root: Node) -> Iterator[Problem]:
    """The grammar allows a name to be declared twice, and `await` in any function."""
    declared = set()
    for node in walk(root):
        if node.type == "await_expression":
            function = next((above for above in ancestors(node) if re.search("function|method", above.type)), None)
            if function and all(child.type != "async" for child in function.children):
                yield line(node), "`await` is outside an async function"
        elif node.type in ("variable_declarator", "import_specifier") and node.parent:
            name = text(node.child_by_field_name("alias") or node.child_by_field_name("name"))
            block = root if node.type == "import_specifier" else node.parent.parent
            if (block, name) in declared and node.parent.type != "variable_declaration":
                yield line(node), f"`{name}` is declared twice"
            declared.add((block, name))


_OVERLOOKED = {"bash": _in_shell, "ruby": _in_ruby, "javascript": _in_javascript}
_PARSERS: dict[str, Callable[[bytes], Problem | None]] = {
    "python": _python,
    "json": _json,
    "json5": _json5,
    "toml": _toml,
    "yaml": _yaml,
}
