"""Finds the files of a tree that hold certain words, and the words by which a source file is used."""

import os
import posixpath
from collections import defaultdict
from collections.abc import Collection

from autocode.checkout.git import GitFailed
from autocode.checkout.store import Store
from autocode.source import parse


def mentions(store: Store, tree: str, words: Collection[str], globs: Collection[str]) -> dict[str, set[str]]:
    """For each word, the paths that hold it. One search serves all the words."""
    found: dict[str, set[str]] = defaultdict(set)
    patterns = os.fsencode("".join(f"{word}\n" for word in words if word and "\n" not in word))
    try:
        output = (
            store.git("grep", "-IozwF", "-f", "-", store.available(tree), "--", *globs, stdin=patterns)
            if patterns
            else b""
        )
    except GitFailed as error:
        if error.said:
            raise
        return found  # Git says nothing, and exits 1, when nothing matches
    for line in os.fsdecode(output).split("\n")[:-1]:
        place, _, word = line.rpartition("\0")
        found[word].add(place.partition("\0")[0].partition(":")[2])
    return found


def import_names(path: str, source: bytes) -> set[str]:
    """A package's entry file goes by the name of its folder, and a Go file by the functions in it."""
    if path.endswith(".go") and (syntax := parse(path, source)):
        return {function.name for function in syntax.functions if function.name}
    folder, name = posixpath.dirname(path), posixpath.basename(path).partition(".")[0]
    return {(posixpath.basename(folder) or name) if name in ("__init__", "index", "mod") else name}


def like(path: str) -> str:
    """The pattern for files in the same language."""
    return f"*{posixpath.splitext(path)[1]}"
