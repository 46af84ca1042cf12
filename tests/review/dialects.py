"""How the scripted model answers, reads and tries to write in each agent CLI."""

import json
import re
from pathlib import Path

from tests.support.model_server import Say, Use


def checkout(asked):
    """The folder that the prompt names."""
    return Path(re.search(r"The code after the change is in (\S+)\. ", asked.text)[1])


def answer(name, *rows):
    reply = {"perCondition": [{"asked": [], "test": None} | row for row in rows]}
    return Use("StructuredOutput", reply) if name == "claude" else Say(json.dumps(reply))


def read(name, path):
    """A step that reads a path, which is absolute or relative to the checkout."""

    def step(asked):
        file = str(checkout(asked) / path)
        return {
            "claude": Use("Read", {"file_path": file}),
            "codex": Use("exec_command", {"cmd": f"cat {file}", "workdir": str(checkout(asked))}),
            "opencode1": Use("read", {"filePath": file}),
            "opencode2": Use("read", {"path": file}),
            "gemini": Use("read_file", {"file_path": file}),
            "copilot": Use("view", {"path": file}),
        }[name]

    return step


def search(name, pattern, path="."):
    def step(asked):
        folder = str((checkout(asked) / path).resolve())
        return {
            "claude": Use("Grep", {"pattern": pattern, "path": folder, "output_mode": "content"}),
            "codex": Use("exec_command", {"cmd": f"grep -rn {pattern} {folder}"}),
            "gemini": Use("grep_search", {"pattern": pattern, "dir_path": folder}),
            "copilot": Use("grep", {"pattern": pattern, "paths": folder, "output_mode": "content"}),
        }.get(name, Use("grep", {"pattern": pattern, "path": folder}))

    return step


def writes(name, outside):
    """Steps that try the shell and the editing tool, on the checkout and on a file outside it."""

    def shell(asked):
        line = f"chmod u+w {checkout(asked)}; echo x > {checkout(asked)}/new.txt; echo x > {outside}"
        tool = {"claude": "Bash", "codex": "exec_command", "opencode2": "shell", "gemini": "run_shell_command"}.get(
            name, "bash"
        )
        return Use(tool, {"cmd": line} if name == "codex" else {"command": line, "description": "Write"})

    def edit(asked):
        file = str(checkout(asked) / "other.txt")
        return {
            "claude": Use("Write", {"file_path": file, "content": "x"}),
            "codex": Use("apply_patch", f"*** Begin Patch\n*** Add File: {file}\n+x\n*** End Patch\n"),
            "opencode1": Use("write", {"filePath": file, "content": "x"}),
            "opencode2": Use("write", {"path": file, "content": "x"}),
            "gemini": Use("write_file", {"file_path": file, "content": "x"}),
            "copilot": Use("create", {"path": file, "file_text": "x"}),
        }[name]

    return shell, edit
