"""The files that `hook install` writes whole. One is ours only while it is exactly as some release wrote it."""

import hashlib
import json
import re
import shlex
from pathlib import Path

from autocode.gate.hosts import TIMEOUT
from autocode.gate.invocation import own_words
from autocode.inputs.files import DOCUMENT

TEMPLATES = Path(__file__).with_name("templates")

# The digest of every template that was ever released. An edited template adds one, and none is ever taken out.
RELEASED = {
    "SKILL.md": ("277b0ab980b760ee", "d171bd9baae54908", "9cdd28cabc7c1b54"),
    "autocode.rules": ("41ad7798b04f8518", "ced612848173e08c"),
    "opencode.js": ("b8c3503867625959", "ca8ca715aa8b8e88"),
}

_PATH = r"(?:/[\w@%+=:,./-]+|'/[^\n]+?')"
_PROGRAM = rf"{_PATH}(?: -P -m autocode)?"
_GATE = "gate --host opencode(?: --always)?"
_FILLED_IN = {  # every value that a placeholder has had, on whichever machine the file was written
    "COMMAND": rf"(?<=call it as `){_PROGRAM}(?=`)",
    "PROGRAMS": r'(?<=pattern = \[)\["autocode"(?:, "/(?:[^"\\]|\\.)+")?\]',
    "HOOK": rf'(?<=COMMAND = )"if \[ -x {_PATH} \]; then exec {_PROGRAM} {_GATE}; fi; exec autocode {_GATE}"',
    "EVENTS": r'(?<=EVENTS = )\[(?:"(?:UserPromptSubmit|Stop|SubagentStop)"(?:, )?)+\]',
    "TIMEOUT": r"(?<=TIMEOUT_MS = )600",
}


def filled(template: str, command: str, events: list[str]) -> str:
    words = own_words()
    values = {
        "COMMAND": shlex.join(words),
        "PROGRAMS": json.dumps(["autocode", *words] if len(words) == 1 else ["autocode"], ensure_ascii=False),
        "HOOK": json.dumps(command),
        "EVENTS": json.dumps(events),
        "TIMEOUT": str(TIMEOUT),
    }
    return re.sub(r"@([A-Z]+)@", lambda name: values[name[1]], (TEMPLATES / template).read_text(encoding="utf-8"))


def is_ours(path: Path, template: str) -> bool:
    """Git may have changed its line endings, which is no edit."""
    if not path.is_file() or path.stat().st_size > DOCUMENT.most_bytes:
        return False
    text = path.read_text(encoding="utf-8", errors="replace")
    for name, value in _FILLED_IN.items():
        text = re.sub(value, f"@{name}@", text)
    return hashlib.sha256(text.encode()).hexdigest()[:16] in RELEASED[template]
