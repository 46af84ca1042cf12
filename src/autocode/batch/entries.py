"""What a batch was asked to verify, before any repository is consulted."""

import io
import json
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TextIO, get_type_hints

from autocode.api import Options
from autocode.batch.clones import Clones, url_of
from autocode.batch.swebench import Prediction
from autocode.git.history import history
from autocode.git.run import locate
from autocode.inputs import files
from autocode.model.errors import Refused
from autocode.model.text import one_line, suggestion

SET_BY_THE_BATCH = ("out", "state_dir")  # a batch chooses where records go, and writes no verdict file
_KEYS = frozenset(get_type_hints(Options)) - set(SET_BY_THE_BATCH)


@dataclass(frozen=True)
class Entry:
    place: str  # for messages, such as "batch.jsonl, line 3"
    id: str
    options: Mapping[str, Any]  # the keywords of `autocode.verify`
    prediction: Prediction | None = None
    obstacle: str = ""  # why there is nothing to verify


def read_lines(path: Path) -> Iterator[tuple[str, Any]]:
    with opened_text(path, files.BATCH) as file:
        yield from json_lines(file, path)


def json_lines(file: TextIO, path: Path) -> Iterator[tuple[str, Any]]:
    """The value on each line of a JSONL file, with its place."""
    for number, line in enumerate(file, 1):
        if not line.isspace():
            place = f"{path}, line {number}"
            try:
                yield place, json.loads(line, object_pairs_hook=files.unique_keys)
            except (ValueError, RecursionError) as error:
                cause = one_line(getattr(error, "msg", str(error)))
                raise Refused(f"{place}: not valid JSON ({cause}). Put one whole object on each line.") from error


@contextmanager
def opened_text(path: Path, limit: files.SizeLimit) -> Iterator[TextIO]:
    try:
        with files.opened(path, limit) as file:
            encoding = json.detect_encoding(file.read(4))
            file.seek(0)
            with io.TextIOWrapper(file, encoding) as text:
                yield text
    except OSError as error:
        raise Refused(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    except UnicodeDecodeError as error:
        raise Refused(f"{path} is neither UTF-8 nor UTF-16 text. Save it as JSON lines in UTF-8.") from error


def from_objects(objects: Iterable[tuple[str, Any]], defaults: Mapping[str, Any]) -> list[Entry]:
    """An object's own keys outrank the defaults."""
    _refuse_unknown_keys("The batch's defaults", defaults)
    entries = []
    for place, candidate in objects:
        if not isinstance(candidate, Mapping):
            raise Refused(f'{place} is not an object. Write each candidate like {{"id": "a", "patch": "a.diff"}}.')
        options = {key: value for key, value in candidate.items() if key != "id" and value is not None}
        _refuse_unknown_keys(place, options)
        name = candidate.get("id")
        if type(name) not in (str, int) or not str(name).strip() or not str(name).isprintable():
            raise Refused(f'{place} has no usable "id". Give it one line of text that no other candidate has.')
        entry = Entry(place, str(name), {**defaults, **options})
        _refuse_token_in_id(entry)
        entries.append(entry)
    return entries


def _refuse_token_in_id(entry: Entry) -> None:
    url = url_of(entry.options.get("workspace"))
    if url and any(secret in entry.id for secret in url.secrets.values() if len(secret) > 3):
        raise Refused(f"{entry.place}: the id holds its URL's token, and ids are printed and stored. Give another id.")


def from_commits(span: str, defaults: Mapping[str, Any]) -> list[Entry]:
    """Each commit against its first parent. Its message is no goal, since a reviewer must not see it."""
    workspace = defaults.get("workspace", ".")
    url = url_of(workspace)
    with Clones() as clones, history(locate(clones.root(url) if url else Path(workspace))) as past:
        commits = past.commits(span, "--commits")
    entries = []
    for commit in commits:
        base = commit.parents[0] if commit.parents else commit.id
        options = {**defaults, "auto": True, "branch": commit.id, "base": base}
        obstacle = "" if commit.parents else "This commit has no parent here, so there is nothing to compare it with."
        entries.append(Entry(f"Commit {commit.id[:12]}", commit.id, options, obstacle=obstacle))
    return entries


def refuse_repeats(entries: Iterable[Entry]) -> None:
    first: dict[str, Entry] = {}
    for entry in entries:
        earlier = first.setdefault(entry.id, entry)
        if earlier is not entry:
            raise Refused(f"{entry.place} repeats the id {one_line(entry.id)} of {earlier.place}. Keep one of them.")


def _refuse_unknown_keys(place: str, options: Mapping[str, Any]) -> None:
    if unknown := options.keys() - _KEYS:
        key = min(unknown)
        advice = "" if key in SET_BY_THE_BATCH else suggestion(key, _KEYS)
        raise Refused(f"{place}: {one_line(key)} is not a key of a candidate.{advice or ' Remove it.'}")
