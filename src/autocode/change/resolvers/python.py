"""Follows Python imports, from every folder that is likely to be on the importer's path."""

import os
import posixpath
import re
import sys
from collections.abc import Iterable
from functools import cache, cached_property
from pathlib import Path

from autocode.change.resolvers import (
    ANY_NAME,
    Found,
    NotFound,
    Removed,
    Resolution,
    Resolver,
    absent,
    beside,
    best,
    folders_above,
    module_word,
    stem,
)
from autocode.git.store import Store, Tree
from autocode.runners.projects import is_project_file
from autocode.source.imports import Exports, Import, python

_COMPILED = (".pyi", ".pyx", ".pyd", ".so", ".c", ".cc", ".cpp", ".rs", ".in")
_PROJECT_FILES = ("pyproject.toml", "setup.py", "setup.cfg")
_REQUIREMENTS = re.compile(
    r"(^|/)(pyproject\.toml|setup\.(py|cfg)|Pipfile|environment\.ya?ml|\w+\.lock|.*require.*\.txt)$"
)
_SETS_THE_PATH = re.compile(rb"sys\.path|addsitedir|syspath|(?i:python_?path)|package[-_]dir|--app-dir|WORKDIR")
_IMPORT = re.compile(r"(?:\bfrom[ \t]+([\w.]+)[ \t]+)?\bimport\b[ \t]*(\((?:#.*|[^)#])*|(?:.*\\\r?\n)*.*)")
_MEMBER = re.compile(r"\b(\w+)(?=\s*\.(\w+))")


class PythonResolver(Resolver):
    def __init__(self, tree: Tree, store: Store) -> None:
        super().__init__(tree)
        self._store = store
        self._may_be_installed = cache(self._is_a_dependency)
        self._may_be_on_the_path = cache(self._has_a_namesake_on_the_path)

    def may_import(self, source: bytes, removed: Removed) -> bool:
        code = source.decode(errors="replace")
        taken: set[tuple[str, str]] = set(_MEMBER.findall(code))
        modules = {alias: name for name, alias in re.findall(r"\b(\w+) as (\w+)", code)}
        taken |= {(modules[alias], name) for alias, name in taken if alias in modules}
        for origin, clauses in _IMPORT.findall(code):
            module = origin.rpartition(".")[2] or "__init__"
            if "*" in clauses and module in removed:
                return True
            taken |= {(module, name) for name in re.findall(r"\w+", clauses) if origin}
            taken |= {(word, ANY_NAME) for word in re.findall(r"\w+", f"{origin} {clauses}")}
        taken |= {(name, ANY_NAME) for _, name in taken}
        return bool(re.search(r"^\[(project|tool)\b", code, re.MULTILINE)) or any(
            name in removed.get(module, ()) for module, name in taken
        )

    def imports(self, path: str) -> Iterable[Import]:
        if path.endswith(".toml"):
            return python.entry_points(self.source(path))
        return python.imports(self.root(path, ".py"))

    def read_exports(self, path: str) -> Exports:
        package = posixpath.dirname(path).replace("/", ".") if stem(path) == "__init__" else ""
        return python.exports(self.root(path, ".py"), package)

    def may_supply(self, source: bytes, target: Found) -> bool:
        module, name = re.escape(module_word(target.path)), re.escape(target.name)
        registers = rf"sys\.modules.*\b{module}['\"]"
        assigns = rf"(?<!self)\.{name}\s*=(?!=)|(?<![.\w])setattr\(.*['\"]{name}['\"]"
        code = source.decode(errors="replace")
        return bool(re.search(registers, code) or (name and re.search(module, code) and re.search(assigns, code)))

    def resolve(self, importer: str, module: str, names: tuple[str, ...] = ()) -> Resolution:
        if not module:
            return self.look_up(importer, names[0]) if names else Found(importer)
        parts = [part for part in module.split(".") if part]
        if dots := len(module) - len(module.lstrip(".")):
            return self._descend(self._package(beside(importer, "../" * (dots - 1))), parts, names)
        tops = {root: self._submodule(root, parts[0]) for root in self._roots(importer)}
        own = [top for root, top in tops.items() if root in self._project_roots and isinstance(top, Found)]
        if not any(top.path in self.tree.paths for top in own) and self._may_be_installed(parts[0]):
            return NotFound.UNKNOWN
        found = best(self._descend(top, parts[1:], names) for top in tops.values())
        return absent(unsure=self._may_be_on_the_path(tuple(parts))) if found is NotFound.MISSING else found

    def _descend(self, current: Resolution, parts: list[str], names: tuple[str, ...]) -> Resolution:
        """`parts` must be modules. Each of `names` is a global name of the module before it, or else a submodule."""
        for position, name in enumerate([*parts, *names]):
            if not isinstance(current, Found) or current.name:
                break
            path = current.path
            member = self.look_up(path, name) if position >= len(parts) else absent(unsure=self.exports(path).is_open)
            if isinstance(member, Found) and name in self.exports(path).names:
                return member
            folder = path.removesuffix("__init__.py").rstrip("/")
            current = member if folder.endswith(".py") else best([member, self._submodule(folder, name)])
        return current

    def _submodule(self, folder: str, name: str) -> Resolution:
        path = posixpath.join(folder, name)
        if f"{path}.py" in self.tree.paths and f"{path}/__init__.py" not in self.tree.paths:
            return Found(f"{path}.py")
        if path in self._compiled or self.is_behind_a_link(f"{path}/"):
            return NotFound.UNKNOWN
        return self._package(path)

    def _package(self, folder: str) -> Resolution:
        if (path := posixpath.join(folder, "__init__.py")) in self.tree.paths:
            return Found(path)
        if posixpath.join(folder, "__init__") in self._compiled:
            return NotFound.UNKNOWN
        return Found(folder) if folder in self._folders else NotFound.MISSING

    def _roots(self, importer: str) -> list[str]:
        """A package's folder is on the path only for a script in it."""
        above = folders_above(importer)
        roots = [folder for folder in above if f"{folder}/__init__.py" not in self.tree.paths]
        roots += above[:1] if b"__main__" in self.source(importer) else []
        return [*roots, *(posixpath.join(root, "src") for root in roots), *self._project_roots]

    @cached_property
    def _project_roots(self) -> list[str]:
        manifests = (path for path in self.tree.paths if path.endswith(_PROJECT_FILES) and is_project_file(path))
        projects = sorted({"", *map(posixpath.dirname, manifests)})
        folders = (beside(f"{project or '.'}/", name) for project in projects for name in (".", "src", "lib"))
        return [path for path in folders if path in self._folders and f"{path}/__init__.py" not in self.tree.paths]

    @cached_property
    def _folders(self) -> set[str]:
        return {folder for path in self.tree.paths if path.endswith(".py") for folder in folders_above(path)}

    @cached_property
    def _compiled(self) -> set[str]:
        return {beside(path, stem(path)) for path in self.tree.paths if path.endswith(_COMPILED)}

    def _has_a_namesake_on_the_path(self, parts: tuple[str, ...]) -> bool:
        """Whether such a module lies in some other folder, which a file that sets the path names."""
        endings = [f"/{'/'.join(parts)}{ending}" for ending in (".py", "/__init__.py")]
        folders = {path.removesuffix(end) for path in self.tree.paths for end in endings if path.endswith(end)}
        names = {posixpath.basename(folder) for folder in folders - set(self._project_roots)}
        return any(
            _SETS_THE_PATH.search(self.source(path))
            or (path.endswith(_PROJECT_FILES) and f"{name}/__init__.py" not in self.tree.paths)
            for name, paths in self._store.mentions(self.tree.id, names).items()
            for path in paths
        )

    def _is_a_dependency(self, name: str) -> bool:
        """Whether a top-level module is in the standard library, is asked for, or is installed."""
        asked_for = re.compile(rf"(?<!name = .)\b(py|python-)?{name.replace('_', '[-_]')}s?\b(?![:./])", re.IGNORECASE)
        return (
            name in sys.stdlib_module_names
            or any(asked_for.search(self.source(path).decode(errors="replace")) for path in self._requirements)
            or any((folder / file).exists() for folder in self._site_folders for file in (name, f"{name}.py"))
        )

    @cached_property
    def _requirements(self) -> list[str]:
        return list(filter(_REQUIREMENTS.search, self.tree.paths))

    @cached_property
    def _site_folders(self) -> list[Path]:
        prefixes = [Path(folder).parent for folder in os.get_exec_path()]
        prefixes += [marker.parent for marker in self._store.workspace.root.glob("*/pyvenv.cfg")]
        return [folder for prefix in prefixes for folder in prefix.glob("lib/python*/*-packages")]
