"""Edits for tests that need no repository."""

from difflib import SequenceMatcher

from autocode.model.change import Edit


def edit_of(path, before, after):
    before, after = (text.encode() if isinstance(text, str) else text for text in (before, after))
    matcher = SequenceMatcher(None, before.splitlines(), after.splitlines(), autojunk=False)
    hunks = [hunk for hunk in matcher.get_opcodes() if hunk[0] != "equal"]
    added = frozenset(line + 1 for *_, first, last in hunks for line in range(first, last))
    removed = frozenset(line + 1 for _, first, last, *_ in hunks for line in range(first, last))
    return Edit(path, before, after, added, removed)
