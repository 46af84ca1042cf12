"""What can be told from the text of a shell command."""

import ast
import posixpath
import re
import shlex
import shutil
import warnings
from collections.abc import Iterator
from functools import cache

import tree_sitter_bash
from tree_sitter import Language, Node, Parser

from autocode.model.text import one_line
from autocode.process.capture import capture

MAX_COMMAND_BYTES = 100_000  # the kernel takes no longer argument than 128 KiB

_ALWAYS_SUCCEED = {"true", ":", "echo", "printf", "pwd", "sleep", "cd", "set", "date", "whoami", "export"}
_INSPECTION_TOOLS = _ALWAYS_SUCCEED | {
    *("grep", "egrep", "fgrep", "rg", "test", "[", "cat", "head", "tail", "wc", "ls", "find", "stat", "diff", "cmp"),
    *("sed", "awk", "jq", "yq", "cut", "tr", "sort", "uniq", "git", "sha256sum", "md5sum", "file", "exit", "false"),
    *("tee", "rm", "mkdir", "touch", "cp", "mv", "source", "."),
}
_WRAPPERS = {"env", "command", "exec", "time", "nice", "nohup", "timeout", "xargs"}
_SHELLS = {"bash", "sh", "zsh", "dash"}
_NEVER_SUBCOMMANDS = {"the", "that", "and", "should", "is", "are", "sure", "they", "must", "of"}
_SEQUENCES = {"program", "subshell", "compound_statement", "do_group", "else_clause"}


def validation_error(command: str, path: str | None = None) -> str | None:
    """Why `command` is no check, with the remedy. `path` is the PATH that checks get."""
    if len(command.encode()) > MAX_COMMAND_BYTES:
        return "is too long for a shell. Put it in a script."
    shown = one_line(command, 80)
    if _is_prose(command, path):
        return f"is prose, not a command: `{shown}`. Give a shell command that fails when the criterion is unmet."
    if _parse(command).has_error or "(" in command:
        parsed = capture(["bash", "-n", "-c", command])
        if parsed.returncode:
            return f"is not a valid shell command: `{shown}`. Give one that bash can run, with no prose in it."
    try:
        harmless = not _can_fail(_parse(command))
    except RecursionError:
        harmless = False
    return (
        f"cannot fail: `{shown}`. Give a command that exits non-zero when the criterion is unmet." if harmless else None
    )


def programs(command: str) -> list[list[str]]:
    """The words of each simple command, without assignments and wrappers such as `env`."""
    found = []
    for node in _walk(_parse(command)):
        words = _words(node) if node.type == "command" else []
        script = _inline_script(words, _SHELLS)
        found += programs(script) if script else [words] if words else []
    return found


def non_inspecting_commands(command: str) -> list[list[str]]:
    """The programs that do more than look at files."""
    return [words for words in programs(command) if words[0] not in _INSPECTION_TOOLS]


@cache
def _language() -> Language:
    return Language(tree_sitter_bash.language())


def _parse(command: str) -> Node:
    return Parser(_language()).parse(command.encode(errors="replace")).root_node


def _walk(root: Node) -> Iterator[Node]:
    waiting = [root]
    while waiting:
        yield (node := waiting.pop())
        waiting += reversed(node.named_children)


def _text(node: Node) -> str:
    return (node.text or b"").decode(errors="replace")


def _words(command: Node) -> list[str]:
    words = [_unquoted(_text(node)) for node in command.named_children if node.type != "variable_assignment"]
    while len(words) > 1 and posixpath.basename(words[0]) in _WRAPPERS and words[1] not in ("-v", "-V"):
        words = words[1:]
        while len(words) > 1 and re.match(r"-|\w+=|\d", words[0]):
            words = words[1:]
    if words and words[0].startswith(("/bin/", "/usr/bin/")):
        words[0] = posixpath.basename(words[0])
    return words


def _unquoted(word: str) -> str:
    try:
        return " ".join(shlex.split(word))
    except ValueError:
        return word


def _inline_script(words: list[str], interpreters: set[str]) -> str | None:
    if len(words) > 2 and re.sub(r"[\d.]+$", "", posixpath.basename(words[0])) in interpreters:
        return words[2] if re.fullmatch(r"-l?c", words[1]) or (words[0], words[1]) == ("node", "-e") else None
    return None


def _is_prose(command: str, path: str | None) -> bool:
    """A program that is merely missing must not be taken for prose, so the text must also look like a sentence."""
    words = command.split()
    if not words or "=" in words[0] or "/" in words[0] or re.search(r"[|&;$<>\"`\n]|(^|\s)['-]", command):
        return False
    english = sum(word.lower() in _NEVER_SUBCOMMANDS for word in words[1:])
    if shutil.which(words[0], path=path) or words[0] in _INSPECTION_TOOLS:
        return english >= 2 and words[0] not in ("grep", "echo")
    only_words = "".join(words).isalpha() and len(words) >= (2 if words[0].istitle() else 5)
    return english >= 1 or only_words or not words[0].isascii() or bool(re.search(r" \S*\w[.!?]$", command))


def _can_fail(node: Node, strict: bool = False) -> bool:
    parts = [child for child in node.named_children if child.type != "comment"]
    if node.type in _SEQUENCES:
        return _sequence_can_fail(node, parts, strict)
    if node.type == "list" and len(parts) == 2:
        either = any(child.type == "&&" for child in node.children)
        return (any if either else all)(_can_fail(part, strict) for part in parts)
    if node.type == "pipeline":
        return any(_can_fail(part, strict) for part in (parts if strict else parts[-1:]))
    if node.type == "redirected_statement" and not any(part.type == "heredoc_redirect" for part in parts):
        return _can_fail(parts[0], strict)
    if node.type == "if_statement":
        conditions = node.children_by_field_name("condition")
        return any(_can_fail(part, strict) for part in parts if part not in conditions)
    if node.type in ("variable_assignment", "declaration_command"):
        return any(part.type == "command_substitution" for part in _walk(node))
    if node.type == "negated_command":
        return _text(parts[0]) != "false"
    if node.type == "test_command":
        return not _is_truism(_text(node).strip("[] ").split())
    return node.type != "command" or _command_can_fail(_words(node))


def _sequence_can_fail(node: Node, parts: list[Node], strict: bool) -> bool:
    if not parts or node.children[-1].type == "&":
        return False
    commands = [(_words(each), _text(each)) for part in parts[:-1] for each in _walk(part) if each.type == "command"]
    if any(text.startswith(("exec ", "trap ")) or _exits_badly(words) for words, text in commands):
        return True
    if strict or any(re.match(r"set .*(-\w*e|errexit|pipefail)", text) for _, text in commands):
        return any(_can_fail(part, True) for part in parts)
    return _can_fail(parts[-1])


def _exits_badly(words: list[str]) -> bool:
    return words[:1] == ["exit"] and words[1:] != ["0"]


def _command_can_fail(words: list[str]) -> bool:
    if not words or words[0] in _ALWAYS_SUCCEED or words == ["exit", "0"]:
        return False
    if words[0] == "test":
        return not _is_truism(words[1:])
    if (script := _inline_script(words, _SHELLS)) is not None:
        return _can_fail(_parse(script))
    if (script := _inline_script(words, {"python"})) is not None:
        return _python_can_fail(script)
    if (script := _inline_script(words, {"node"})) is not None:
        return not re.fullmatch(r"\s*(\d*|true|process\.exit\(0?\)|console\.log\([\w'\" ]*\));?\s*", script)
    return True


def _is_truism(words: list[str]) -> bool:
    if any(set(word) & set("$`*") for word in words):
        return False
    return len(words) == 1 or (len(words) == 3 and words[1] in ("=", "==", "-eq") and words[0] == words[2])


def _python_can_fail(script: str) -> bool:
    try:
        with warnings.catch_warnings(action="ignore"):
            statements = [ast.unparse(statement) for statement in ast.parse(script).body]
    except (SyntaxError, ValueError, MemoryError):
        return True
    literal = r"(\d+|True|\.\.\.|'[^']*')"
    idle = rf"pass|import (sys|os)|{literal}|print\({literal}?\)|(sys\.)?exit\(0?\)|assert (True|1|(\d+) == \6)"
    return not all(re.fullmatch(idle, statement) for statement in statements)
