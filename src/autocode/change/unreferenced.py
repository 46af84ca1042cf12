"""Tells whether anything still refers to the definitions and modules that a change removes."""

import posixpath
import re
from collections.abc import Mapping

from autocode.git.store import Store
from autocode.model.paths import is_prose
from autocode.source.program import Scope

_MOST_NAMES_SOUGHT = 500  # Git's search slows with each one
# A framework finds these files by their place and reads what they export, and so do the users of a package.
_FOUND_BY_PLACE = re.compile(
    r"(^|/)(migrat\w+|versions|seeds?|routes|pages|api|functions|commands|plugins|middlewares?|initializers|bin|scripts"
    r"|settings|config|templatetags)/|(^|[/._-])(settings|conf|config)[._-][^/]*$"
    r"|(^|/)(__\w+__|index|main|mod|lib|app|route|page|layout|middleware|proxy|instrumentation|hooks|handler|urls"
    r"|wsgi|asgi|conftest|sitecustomize|\w+file|lambda_function|[+_\[][^/]*(?=\.[jt]s))\.[^/]*$"
)
# These use all that a module exports without spelling the names.
_WHOLESALE_USE = r"(export|import) \* .*|[^ ]+ import \*|(getattr|getmembers|vars)\([^,)]*"
_HISTORY = re.compile(r"(?i)change|news|history|release|upgrad|migrat")
# In these languages a file's names are out of reach unless the file itself is named.
_IMPORTED_BY_NAME = re.compile(r"\.(py|[cm]?[jt]sx?)$")


def unreferenced(store: Store, candidate: str, removals: Mapping[str, Mapping[str, Scope]]) -> list[str]:
    """The files whose removals nothing refers to. `removals` has the names that each file lost, with their scopes."""
    sought = {path: _names(path, removed, path not in store.entries(candidate)) for path, removed in removals.items()}
    words = {name for names in sought.values() for name in names}
    if len(words) > _MOST_NAMES_SOUGHT:
        return []
    mentions = store.mentions(candidate, words)
    exporting = {path for path, names in sought.items() if "exported" in names.values()}
    wholesale = set(re.findall(r"[\w-]+", " ".join(store.grep(candidate, _WHOLESALE_USE)))) if exporting else set()
    offered = {path for path in exporting if _FOUND_BY_PLACE.search(path) or _stem(path) in wholesale}
    return [
        path
        for path, names in sought.items()
        if path not in offered
        and not any(_can_refer(user, path, scope) for name, scope in names.items() for user in mentions[name])
    ]


def _names(path: str, removed: Mapping[str, Scope], is_deleted: bool) -> Mapping[str, Scope]:
    if not is_deleted or path.endswith(".go"):
        return removed
    if _IMPORTED_BY_NAME.search(path):
        holds_only_types = not removed and path.endswith(("ts", "tsx"))
        return {} if holds_only_types else {_stem(path): "exported"}
    return {**removed, _stem(path): "exported"}


def _stem(path: str) -> str:
    return posixpath.splitext(posixpath.basename(path))[0]


def _can_refer(user: str, path: str, scope: Scope) -> bool:
    """The file's own code was searched without its comments. Documentation offers a name, but a changelog does not."""
    if user == path or scope == "file":
        return False
    if is_prose(user):
        return scope == "exported" and not _HISTORY.search(user)
    return scope != "folder" or posixpath.dirname(user) == posixpath.dirname(path)
