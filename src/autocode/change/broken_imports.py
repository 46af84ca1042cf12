"""Finds the imports of a module or a name that the change removes.

An import is broken when it leads somewhere on the base and certainly nowhere on the candidate. Nobody can approve
that finding, so any doubt leaves it out. Go, Rust and Java are left to their compilers.
"""

import posixpath
import re
import tempfile
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from functools import cache
from pathlib import Path

from autocode import findings
from autocode.change.resolvers import (
    ANY_NAME,
    Found,
    NotFound,
    Resolver,
    best,
    folders_above,
    is_a_folders_module,
    module_word,
    stem,
    words,
)
from autocode.change.resolvers.javascript import SUFFIXES, JavaScriptResolver
from autocode.change.resolvers.python import PythonResolver
from autocode.change.resolvers.scripts import ScriptResolver
from autocode.git.run import GitFailed, joined
from autocode.git.store import Store, Tree
from autocode.model.assessment import Finding
from autocode.model.change import ChangedFile
from autocode.source.grammars import named_by_shebang
from autocode.source.imports import Import

_LANGUAGES = {
    **dict.fromkeys((".py", "pyproject.toml"), "python"),
    **dict.fromkeys((*SUFFIXES, "package.json"), "javascript"),
    **dict.fromkeys((".rb", ".rake", ".gemspec", ".ru", "Rakefile"), "ruby"),
    **dict.fromkeys((".sh", ".bash"), "shell"),
    ".php": "php",
}
_MERE_DATA = re.compile(
    r"(^|/)(node_modules|_?vendor|third_party|_*(fixture|snapshot)s?_*|test[-_]?data|samples?|templates?)/"
    r"|(^|/)_*(tests?|specs?)_*/(.*/)?(data|cases|inputs?|outputs?|expected|golden|resources|examples?)/"
)
_BUILD_FILE = re.compile(
    r"(^|/)(pyproject\.toml|setup\.(py|cfg)|\w*build\.\w+|package\.json|\w*akefile|CMakeLists\.txt|Cargo\.toml"
    r"|tsconfig.*\.json|[\w.]+\.config\.\w+)$"
)
_MOST_WORDS_TO_SEARCH = 50  # Git tries each word in turn, so with more it is quicker to read every source file


def broken_imports(store: Store, base: Tree, candidate: Tree, files: Mapping[str, ChangedFile]) -> tuple[Finding, ...]:
    return tuple(sorted(_Search(store, base, candidate, files).run(), key=lambda found: (found.path, found.line)))


def _resolvers(store: Store, tree: Tree) -> dict[str, Resolver]:
    return {
        "python": PythonResolver(tree, store),
        "javascript": JavaScriptResolver(tree),
        "ruby": ScriptResolver(tree, ".rb"),
        "php": ScriptResolver(tree, ".php"),
        "shell": ScriptResolver(tree, ".sh"),
    }


class _Search:
    def __init__(self, store: Store, base: Tree, candidate: Tree, files: Mapping[str, ChangedFile]) -> None:
        self._store, self._base, self._candidate, self._files = store, base, candidate, files
        self._before, self._after = _resolvers(store, base), _resolvers(store, candidate)
        self._may_be_supplied = cache(self._is_assigned_or_built)
        self._old_imports = cache(self._imported_modules)
        self._deleted: dict[str, list[str]] = defaultdict(list)  # by file name
        for path in files.keys() - candidate.paths.keys():
            self._deleted[posixpath.basename(path)].append(path)

    def run(self) -> Iterator[Finding]:
        """A module that passes on all the names of another loses them too, so its importers are sought in turn."""
        modules = {path for path, file in self._files.items() if file.is_deleted or file.edit.removed_lines}
        examined = set(modules)
        importers = {
            path: language for path in self._files if self._old_places(path) and (language := self._language(path))
        }
        while lost := {path: names for path in modules if (names := self._lost_names(path))}:
            suspects = dict(self._suspects(lost))
            importers |= suspects
            modules = {path for path, language in suspects.items() if self._after[language].exports(path).stars}
            modules -= examined
            examined |= modules
        for path, language in importers.items():
            if not _MERE_DATA.search(path):
                yield from self._findings(path, language)

    def _language(self, path: str) -> str | None:
        name = posixpath.basename(path)
        named = name if "." in name else named_by_shebang(name, self._candidate.read(path) or b"")
        return _LANGUAGES.get(name) or _LANGUAGES.get(posixpath.splitext(named)[1])

    def _old_places(self, path: str) -> list[str]:
        """Where an added file may have been moved from."""
        return [] if path in self._base.paths else self._deleted.get(posixpath.basename(path), [])

    def _lost_names(self, path: str) -> set[str]:
        if path not in self._base.paths:
            return set()
        is_deleted = path not in self._candidate.paths
        lost = {ANY_NAME} if is_deleted else set()
        if path.endswith((".py", *SUFFIXES)) and (language := self._language(path)):
            lost |= self._before[language].offered(path).names - self._after[language].offered(path).names
        return lost

    def _suspects(self, lost: Mapping[str, set[str]]) -> Iterator[tuple[str, str]]:
        """The files that may import what is lost, each with its language."""
        removed: dict[str, set[str]] = defaultdict(set)
        packages = {posixpath.dirname(path) for path in lost if is_a_folders_module(path)}
        for path, names in lost.items():
            removed[stem(path)] |= names
            removed[module_word(path)] |= names
            for folder in folders_above(path) if path.endswith(SUFFIXES) else ():
                if self._before["javascript"].resolve(posixpath.join(folder, "package.json"), ".") == Found(path):
                    packages.add(folder)  # it is that package's `main`
                    removed["index"] |= names
        paths = self._mentioning(set(map(module_word, lost)))
        if packages:  # the files in a package can import it without naming it
            paths |= {path for path in self._candidate.paths if not packages.isdisjoint(folders_above(path))}
        for path in paths:
            language = self._language(path)
            if language and self._after[language].may_import(self._candidate.read(path) or b"", removed):
                yield path, language

    def _mentioning(self, names: Collection[str]) -> set[str]:
        if len(names) > _MOST_WORDS_TO_SEARCH:
            return set(self._candidate.paths)
        return set().union(*self._store.mentions(self._candidate.id, names).values())

    def _findings(self, path: str, language: str) -> Iterator[Finding]:
        reported = set()
        for imported in self._after[language].imports(path):
            target = self._lost_target(path, language, imported)
            if not target or target in reported or self._may_be_supplied(language, target):
                continue
            reported.add(target)
            if not target.name and target.path in self._candidate.paths:
                yield findings.IMPORT_BROKEN_BY_A_MOVE(path=path, line=imported.line, name=target.path)
            else:
                name = f"`{target.name}` from {target.path}" if target.name else target.path
                yield findings.BROKEN_IMPORT(path=path, line=imported.line, name=name)

    def _lost_target(self, path: str, language: str, imported: Import) -> Found | None:
        """The first step of the import that the base can take and the candidate cannot."""
        before, after = self._before[language], self._after[language]
        old_places = self._old_places(path) if imported.module.startswith(before.relative_prefix) else []
        for length in range(len(imported.names) + 1):
            step = (imported.module, imported.names[:length])
            if after.resolve(path, *step) is NotFound.MISSING:
                places = [path, *(place for place in old_places if step[0] in self._old_imports(place, language))]
                old = best(before.resolve(place, *step) for place in places)
                return old if isinstance(old, Found) else None
        return None

    def _imported_modules(self, path: str, language: str) -> set[str]:
        return {imported.module for imported in self._before[language].imports(path)}

    def _is_assigned_or_built(self, language: str, target: Found) -> bool:
        resolver = self._after[language]
        paths = self._mentioning([target.name or module_word(target.path)])
        if any(
            resolver.may_supply(resolver.source(path), target) for path in paths if self._language(path) == language
        ):
            return True
        return target.path not in self._candidate.paths and self._may_be_built(target.path)

    def _may_be_built(self, path: str) -> bool:
        """Whether the build's settings have begun to name the file, or the candidate ignores it."""
        name = module_word(path)
        edits = [file.edit for file in self._files.values() if _BUILD_FILE.search(file.edit.path)]
        if any(name in words(edit.after) - words(edit.before) for edit in edits):
            return True
        with tempfile.TemporaryDirectory(dir=self._store.folder) as scratch:
            for folder in folders_above(path):
                Path(scratch, folder).mkdir(parents=True, exist_ok=True)
                rules = self._candidate.read(posixpath.join(folder, ".gitignore"))
                Path(scratch, folder, ".gitignore").write_bytes(rules or b"")
            try:
                asked = joined([f"./{path}" if path in self._base.paths else f"./{path}/"])
                self._store.git("check-ignore", "--no-index", "-z", "--stdin", work_tree=Path(scratch), stdin=asked)
            except GitFailed as error:
                if error.exit_code == 1:  # it is not ignored
                    return False
                raise
        return True
