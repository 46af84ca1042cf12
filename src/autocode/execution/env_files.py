"""What `.env` files hold, wherever they are: in the workspace, in a tree or in a patch. The Stop hook loads this."""

import io
import os
import re
from collections import deque
from collections.abc import Iterable, Iterator
from pathlib import Path

from autocode.git.ignored import is_env_file
from autocode.git.run import GitFailed
from autocode.git.store import FILE, PROGRAM, Store
from autocode.inputs.files import DOCUMENT, decode_user_file
from autocode.process.connection_strings import passwords_in
from autocode.process.credentials import SHORTEST_SECRET, is_credential, stand_in

Pair = tuple[str, str]  # a name and its value

MOST_ENTRIES = 200_000  # of the workspace's folders, which may hold a data set

_OTHER_NAMES = re.compile(r"(^|/)\.(env([._-][\w.-]+)?~?|envrc|flaskenv|dev\.vars)$")
_TEMPLATE = re.compile(r"(^|[/._-])(example|sample|template|tmpl|tpl|dist|schema)(\.[^/]*)?$", re.IGNORECASE)
_NOT_SEARCHED = frozenset({".git", ".autocode", "node_modules", "__pycache__"})
_MARKS = frozenset({"pyvenv.cfg", "CACHEDIR.TAG", "conda-meta"})  # of an environment or a cache
_ANY_ASSIGNMENT = re.compile(r"^[ \t]*(#[# \t]*)?(?:export[ \t]+)?([\w.-]+)[ \t]*(?:=|: )(.*)", re.MULTILINE)
_COMMON_SETTING = re.compile(
    r"(https?://)?(localhost|127\.0\.0\.1|0\.0\.0\.0)(:\d+)?/?"
    r"|development|production|staging|testing|default|enabled|disabled|verbose|warning",
    re.IGNORECASE,
)
_PATCH_HEADER = re.compile(r"""(?:diff --git .* |--- |\+\+\+ )"?([^\t"]*)""")


def may_hold_secrets(path: str) -> bool:
    """A template such as `.env.example` is there to be read."""
    if "env" not in path and ".vars" not in path:  # every path of a large repository is tried
        return False
    return _holds_variables(path) and not _TEMPLATE.search(path.rpartition("/")[2])


def _holds_variables(path: str) -> bool:
    return (".env" in path and is_env_file(path)) or _OTHER_NAMES.search(path) is not None


def pairs(file: Path) -> list[Pair]:
    """The names and values that `file` assigns, in order."""
    return _parsed(_text(file))


def with_stand_ins(file: Path) -> str:
    """Keeps only what is plainly a setting: a short value, under a name that no credential has."""
    return "".join(
        f"{name}={stand_in(value) if is_credential(name, value) or len(value) >= 20 else value}\n"
        for name, value in pairs(file)
    )


def find(root: Path) -> Iterator[Path]:
    """The files under `root` that may hold secrets, whether Git ignores them or not. The nearest come first."""
    pending, seen = deque([str(root)]), 0
    while pending and seen < MOST_ENTRIES:
        folder = pending.popleft()
        try:
            with os.scandir(folder) as listing:
                entries = {entry.name: entry.is_dir(follow_symlinks=False) for entry in listing}
        except OSError:
            continue
        seen += len(entries)
        yield from (Path(folder, name) for name in sorted(filter(may_hold_secrets, entries)))
        if folder == str(root) or _MARKS.isdisjoint(entries):
            pending += (f"{folder}/{name}" for name, is_dir in entries.items() if is_dir and name not in _NOT_SEARCHED)


def in_files(files: Iterable[Path]) -> Iterator[Pair]:
    for file in files:
        if os.path.isfile(file) and os.access(file, os.R_OK):  # some password managers put a pipe there
            yield from _values(_text(file))


def in_trees(store: Store, trees: Iterable[str]) -> Iterator[Pair]:
    entries = {entry for tree in trees for path, entry in store.entries(tree).items() if may_hold_secrets(path)}
    files = sorted(entry for entry in entries if entry.mode in (FILE, PROGRAM))
    return (pair for entry in files for pair in _values(_decoded(store.read(entry))))


def in_patch(patch: bytes) -> Iterator[Pair]:
    """A series may add a file and take it away again, and a patch that does not apply gives no tree to read."""
    if b"env" not in patch and b".vars" not in patch:
        return
    old, new, is_wanted = [], [], False
    for line in os.fsdecode(patch).split("\n"):
        if header := _PATCH_HEADER.match(line):
            path = header[1].strip()
            if path != os.devnull:
                is_wanted = may_hold_secrets(path)
        elif is_wanted:
            if line.startswith(("-", " ")):
                old.append(line[1:])
            if line.startswith(("+", " ")):
                new.append(line[1:])
    for lines in (old, new):
        if lines:
            yield from _values("\n".join(lines).replace("\r", ""))


def without_packed_files(patch: bytes) -> bytes:
    """A binary patch holds its file compressed, where no mask can find a value."""

    def emptied(part: re.Match[bytes]) -> bytes:
        is_secret = may_hold_secrets(os.fsdecode(part[2]).strip('"\r'))
        return part[1] + b"[The content is left out.]\n\n" if is_secret else part[0]

    header = rb"^(diff --git .* (\S+)\r?\n(?:(?!diff ).*\n){1,8}?GIT binary patch\r?\n)"
    return re.sub(header + rb"(?:(?:literal|delta) \d+\r?\n(?:\S+\r?\n)*\r?\n?)+", emptied, patch, flags=re.MULTILINE)


def public(store: Store, base: str, assignments: Iterable[Pair]) -> set[str]:
    """The values that are no secret, since the base spells them out for all to read.

    That holds for a setting that is in its source or in a template, and for a single word in a committed `.env`. It
    holds for a password only if that is made of plain words, and is both assigned in a committed file and in the open.
    """
    settings, passwords = set(), set[str]()
    for name, value in assignments:
        if is_credential(name, value):
            passwords.update(passwords_in(name, value) or [value])
        else:
            settings.add(value)
    words = {password for password in passwords if re.fullmatch(r"[A-Za-z_ .-]+", password)}
    spelled_out = set()
    for value, paths in _files_holding(store, base, (settings - passwords) | words).items():
        is_in_the_open = not all(map(may_hold_secrets, paths))
        if value in words:
            is_public = is_in_the_open and any(map(_holds_variables, paths))
        else:
            is_public = is_in_the_open or bool(re.fullmatch(r"[A-Za-z]{,12}", value))
        if is_public:
            spelled_out.add(value)
    return spelled_out


def _files_holding(store: Store, revision: str, values: Iterable[str]) -> dict[str, set[str]]:
    lines = [value for value in values if SHORTEST_SECRET <= len(value) <= 200 and value.isprintable()]
    try:
        return store.mentions(revision, sorted(lines)[:1000], whole_words=False)
    except GitFailed:  # as when there is no such commit; every value then stays a secret
        return {}


def _values(text: str) -> list[Pair]:
    """Loaders differ, so each line is also read by itself. A credential that was commented out is still one."""
    assignments = _parsed(text)
    for comment, name, rest in _ANY_ASSIGNMENT.findall(text):
        quoted = re.match(r"""(["'`])((?:\\.|.)*?)(?:\1|$)""", rest.strip())
        value = quoted[2] if quoted else re.split(r"\s#", rest)[0].strip()
        if not comment or (is_credential(name, value) and " " not in value):
            assignments.append((name, value))
    return [(name, value) for name, value in dict.fromkeys(assignments) if not _says_nothing(name, value)]


def _says_nothing(name: str, value: str) -> bool:
    is_reference = re.fullmatch(r"\$\{\w+\}|\$[A-Z_]+", value)
    return bool(is_reference or (_COMMON_SETTING.fullmatch(value) and not is_credential(name, value)))


def _parsed(text: str) -> list[Pair]:
    from dotenv.parser import parse_stream  # the Stop hook needs it only in a project that has such a file

    return [(line.key, line.value) for line in parse_stream(io.StringIO(text)) if line.key and line.value is not None]


def _text(file: Path) -> str:
    with file.open("rb") as opened:
        return _decoded(opened.read(DOCUMENT.most_bytes))


def _decoded(data: bytes) -> str:
    """Bytes that are not UTF-8 are kept as the mask will meet them in a log."""
    is_wide = b"\0" in data[:4]
    return decode_user_file(data[: DOCUMENT.most_bytes], ".env", errors="replace" if is_wide else "surrogateescape")
