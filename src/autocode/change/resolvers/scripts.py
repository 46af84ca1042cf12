"""Follows the literal paths that Ruby, PHP and shell code loads."""

import posixpath
import re
from collections.abc import Iterable

from autocode.change.resolvers import Found, Removed, Resolution, Resolver, absent, beside, folders_above, stem
from autocode.git.store import Tree
from autocode.source.grammars import syntax_tree
from autocode.source.imports import Import, scripts

_LOADING_LINE = re.compile(r"(?:\b(?:require|include|source)|(?<!\S)\. ).*")
_CHANGES_FOLDER = re.compile(rb"\b(cd|pushd|chdir|set_include_path|PATH)\b")


class ScriptResolver(Resolver):
    relative_prefix = scripts.OWN_FOLDER

    def __init__(self, tree: Tree, suffix: str) -> None:
        super().__init__(tree)
        self._suffix = suffix

    def may_import(self, source: bytes, removed: Removed) -> bool:
        rows = " ".join(_LOADING_LINE.findall(source.decode(errors="replace")))
        return any(stem(path) in removed for path in re.findall(r"[\w./-]+", rows))

    def imports(self, path: str) -> Iterable[Import]:
        root = syntax_tree(path + self._suffix, self.source(path))
        return scripts.imports(root) if root else ()

    def resolve(self, importer: str, module: str, names: tuple[str, ...] = ()) -> Resolution:
        """A plain path starts at the working folder, which is taken to be the script's own or one above it."""
        relative = module.removeprefix(scripts.OWN_FOLDER)
        is_plain = relative == module
        places = [beside(importer, relative)]
        if is_plain:
            places += [posixpath.normpath(posixpath.join(folder, relative)) for folder in folders_above(importer)]
        if found := next((place for place in places if place in self.tree.paths), None):
            return Found(found)
        name = posixpath.basename(relative)
        # A file that another one includes gets its working folder from that one.
        may_be_elsewhere = is_plain and (self._suffix == ".php" or _CHANGES_FOLDER.search(self.source(importer)))
        namesakes = (path for path in self.tree.paths if may_be_elsewhere and posixpath.basename(path) == name)
        is_compiled = any(places[0].removesuffix(".rb") + ending in self.tree.paths for ending in (".so", ".c"))
        return absent(unsure=is_compiled or any(namesakes) or any(map(self.is_behind_a_link, places)))
