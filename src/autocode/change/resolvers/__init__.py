"""Follows imports to the files of one tree. Each language has one module."""

import posixpath
import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from enum import Enum
from functools import cache
from typing import NamedTuple

from tree_sitter import Node

from autocode.git.store import LINK, Tree
from autocode.source import parse
from autocode.source.imports import Exports, Import

ANY_NAME = "*"

# What a change removes, by the word with which imports name each module. A module that is gone has `ANY_NAME`.
Removed = Mapping[str, set[str]]


class Found(NamedTuple):
    path: str
    name: str = ""  # empty for the module itself


class NotFound(Enum):
    MISSING = "certainly not there"
    UNKNOWN = "may come from somewhere that we cannot see"


Resolution = Found | NotFound


class Resolver(ABC):
    relative_prefix = "."  # how an import starts if it depends on the importer's place

    def __init__(self, tree: Tree) -> None:
        self.tree = tree
        self.exports = cache(self._exports)
        self.offered = cache(self._offered)

    @abstractmethod
    def may_import(self, source: bytes, removed: Removed) -> bool:
        """A quick look at a file's text, to tell whether it is worth parsing."""

    @abstractmethod
    def imports(self, path: str) -> Iterable[Import]: ...

    @abstractmethod
    def resolve(self, importer: str, module: str, names: tuple[str, ...] = ()) -> Resolution: ...

    def read_exports(self, path: str) -> Exports:
        return Exports(is_open=True)

    def may_supply(self, source: bytes, target: Found) -> bool:
        """Whether a file may put what is missing into place as the program runs."""
        return False

    def _offered(self, path: str) -> Exports:
        """A module's names, with those that it passes on from others."""
        total, queue = Exports(set(self.exports(path).names)), [path]
        for module in queue:
            total.names |= self.exports(module).names - {"default"}
            total.is_open |= self.exports(module).is_open
            for star in self.exports(module).stars:
                origin = self.resolve(module, star)
                if not isinstance(origin, Found):
                    total.is_open = True
                elif origin.path not in queue:
                    queue.append(origin.path)
        return total

    def look_up(self, path: str, name: str) -> Resolution:
        offered = self.offered(path)
        return Found(path, name) if name in offered.names else absent(unsure=offered.is_open)

    def source(self, path: str) -> bytes:
        return self.tree.read(path) or b""

    def root(self, path: str, suffix: str) -> Node:
        """`suffix` gives the language of a script that has none."""
        syntax = parse(path, self.source(path)) or parse(path + suffix, self.source(path))
        assert syntax
        return syntax.root

    def is_behind_a_link(self, path: str) -> bool:
        """Whether one of the path's folders is a symbolic link or a submodule."""
        return any(folder in self.tree.paths for folder in folders_above(path))

    def _exports(self, path: str) -> Exports:
        if path not in self.tree.paths:  # a folder
            return Exports()
        return Exports(is_open=True) if self.tree.paths[path].mode == LINK else self.read_exports(path)


def absent(unsure: object) -> NotFound:
    return NotFound.UNKNOWN if unsure else NotFound.MISSING


def best(resolutions: Iterable[Resolution]) -> Resolution:
    """Of several places where an import may lead, one that has it will do."""
    tried = list(resolutions)
    return next((found for found in tried if isinstance(found, Found)), absent(unsure=NotFound.UNKNOWN in tried))


def folders_above(path: str) -> list[str]:
    """Nearest first. The last is the root, which is ""."""
    parts = path.split("/")
    return ["/".join(parts[:depth]) for depth in reversed(range(len(parts)))]


def beside(path: str, relative: str) -> str:
    joined = posixpath.normpath(posixpath.join(posixpath.dirname(path), relative))
    return "" if joined == "." else joined


def stem(path: str) -> str:
    return posixpath.basename(path).lstrip(".").partition(".")[0]


def is_a_folders_module(path: str) -> bool:
    return stem(path) in ("__init__", "index")


def module_word(path: str) -> str:
    """The word with which an import from outside its folder names a file."""
    return stem(posixpath.dirname(path) if is_a_folders_module(path) else path)


def words(source: bytes) -> set[str]:
    return set(re.findall(r"[\w$]+", source.decode(errors="replace")))
