"""The files that Ruby, PHP and shell code loads by a literal path.

A path that starts at the loading file's folder is given with `OWN_FOLDER` in front. Any other is as it was written.
"""

import re
from collections import Counter
from collections.abc import Iterator

from tree_sitter import Node

from autocode.source.imports import Import, is_guarded
from autocode.source.nodes import line, text, walk

OWN_FOLDER = "<folder>/"

_PATH = r"(?P<path>[\w.][\w./-]*)"
_RUBY = re.compile(rf"require_relative[ (]*['\"]{_PATH}['\"]\)?")
_PHP = re.compile(
    rf"(require|include)(_once)?[ (]*((?P<own>(__DIR__|dirname\(__FILE__\))\s*\.\s*['\"]/)|['\"]){_PATH}['\"][ )]*"
)
_SHELL = re.compile(rf"(source|\.) +(?P<folder>\$.*?[\w)}}]/)??{_PATH}")
_SCRIPT = r"(0|BASH_SOURCE(\[0\])?)"
_DIRNAME = rf"\$\(dirname (-- )?\$\{{?{_SCRIPT}\}}?\)|\$\{{{_SCRIPT}%/\*\}}"
_SCRIPT_FOLDER = re.compile(rf"{_DIRNAME}|\$\( ?cd (-- )?({_DIRNAME})[^/]*(/dev/null[^/]*)?pwd[^/]*\)")
_LOOKS_FIRST = r"(?i)exist|is_?file|file\?|readable|version|(\[|test) .*-[efrsx] "
_GUARDS = {
    **dict.fromkeys(("if", "unless", "if_modifier", "unless_modifier", "if_statement", "elif_clause"), _LOOKS_FIRST),
    **dict.fromkeys(("begin", "body_statement", "try_statement"), r"^(catch|rescue.*(LoadError|Exception))"),
    "call": r"^(expect|assert_raises?)$",
    "binary_expression": _LOOKS_FIRST,
}
# In these, a failure is an answer: `. file || true`, `@include 'file'`, `require_relative 'file' rescue nil`.
_TOLERANT = ("list", "negated_command", "redirected_statement", "error_suppression_expression", "rescue_modifier")


def imports(root: Node) -> Iterator[Import]:
    own_folders = _own_folder_variables(root)
    for node in walk(root):
        path = _loaded_by(node, own_folders)
        if not path or root.has_error or (node.parent and node.parent.type in _TOLERANT):
            continue
        name = re.escape(path.rpartition("/")[2])
        is_looked_for_or_made = re.search(rf"(\s-[efrsxo] |> ?|_exists\(|is_file\().*{name}", text(root))
        if not is_looked_for_or_made and not is_guarded(node, _GUARDS):
            yield Import(path, (), line(node))


def _loaded_by(node: Node, own_folders: set[str]) -> str:
    if node.type == "call" and (match := _RUBY.fullmatch(text(node))):
        return f"{OWN_FOLDER}{match['path'].removesuffix('.rb')}.rb"
    if node.type.startswith(("require_", "include_")) and (match := _PHP.fullmatch(text(node))):
        return OWN_FOLDER + match["path"] if match["own"] else match["path"]
    if node.type == "command" and (match := _SHELL.fullmatch(_unquoted(node))):
        folder = (match["folder"] or "").removesuffix("/")
        if _SCRIPT_FOLDER.fullmatch(folder) or folder.strip("${}") in own_folders:
            return OWN_FOLDER + match["path"]
        return "" if folder else match["path"]
    return ""


def _own_folder_variables(root: Node) -> set[str]:
    """The shell variables that are set once, to the folder of the script."""
    assignments = [_unquoted(node).partition("=") for node in walk(root) if node.type == "variable_assignment"]
    counts = Counter(name for name, _, _ in assignments)
    return {name for name, _, value in assignments if counts[name] == 1 and _SCRIPT_FOLDER.fullmatch(value)}


def _unquoted(node: Node) -> str:
    return re.sub("['\"]", "", text(node))
