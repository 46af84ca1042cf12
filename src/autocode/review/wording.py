"""Makes an engine's words fit for a finding."""

from autocode.model.text import one_line


def encodable(text: str) -> str:
    """Replaces lone surrogates, which JSON and file names can hold and UTF-8 cannot."""
    return text.encode(errors="replace").decode()


def sentence(text: str) -> str:
    line = one_line(text, 1000)
    return line if line.endswith((".", "!", "?", "…")) else line + "."
