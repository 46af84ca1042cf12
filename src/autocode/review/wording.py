"""Makes an engine's words fit for a finding."""

import re

_ESCAPES = re.compile(r"\x1b\[[0-9;?]*[ -/]*[@-~]|[\x00-\x1f\x7f-\x9f]")


def encodable(text: str) -> str:
    """Replaces lone surrogates, which JSON and file names can hold and UTF-8 cannot."""
    return text.encode(errors="replace").decode()


def one_line(text: str, most: int = 1000) -> str:
    line = " ".join(_ESCAPES.sub(" ", encodable(text)).split())
    return line if len(line) <= most else line[:most] + "…"


def sentence(text: str) -> str:
    line = one_line(text)
    return line if line.endswith((".", "!", "?", "…")) else line + "."
