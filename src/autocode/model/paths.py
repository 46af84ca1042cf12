"""What a file's name says about its content."""

import posixpath

PROSE_SUFFIXES = (".md", ".markdown", ".mdx", ".rst", ".adoc", ".asciidoc")


def is_prose(path: str) -> bool:
    """Plain text counts only with a name in capitals, which tells LICENSE and NEWS.txt from data and requirements."""
    stem, suffix = posixpath.splitext(posixpath.basename(path))
    return suffix.lower() in PROSE_SUFFIXES or (suffix in ("", ".txt") and stem.isupper())
