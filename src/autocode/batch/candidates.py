"""Resolves entries into candidates, or refuses the whole batch. No check is run."""

import errno
import glob
import os
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError

from autocode.batch.clones import Clones, Url, url_of
from autocode.batch.entries import Entry
from autocode.batch.swebench import Prediction
from autocode.change.carried import may_be_carried
from autocode.execution.sandbox import means
from autocode.git.run import locate
from autocode.git.staleness import candidate_tree, file_digests
from autocode.git.store import temporary_store
from autocode.inputs import files
from autocode.model.digest import digest
from autocode.model.errors import Refused
from autocode.model.job import Job
from autocode.pipeline import resolve
from autocode.pipeline.request import Request
from autocode.process.installation import code_digest

_REQUEST = TypeAdapter(Request)
_NAMES = {
    "workspace",
    "base",
    "branch",
    "patch",
    "criteria_file",
    "spec",
    "config",
    "holdout",
}  # of files and revisions


@dataclass(frozen=True)
class Contents:
    """What a candidate is made of. The user can change any of it while the candidate waits for its turn."""

    change: str = ""  # the patch's digest, or the id of the tree
    holdout: str = ""  # the digest of the held-out files
    carried: Mapping[str, str] = field(default_factory=dict)  # known only once it has been verified


@dataclass(frozen=True)
class Candidate:
    id: str
    job: Job  # without a patch file's bytes, so that memory does not grow with the patches
    contents: Contents  # as the batch began
    ignored: str = ""  # a digest of the names of the ignored files that could be carried
    url: Url | None = None
    prediction: Prediction | None = None
    obstacle: str = ""  # why there is nothing to verify
    record: str = ""  # where its record goes, relative to the batch's folder

    def digest(self, contents: Contents) -> str:
        """Changes whenever the candidate must be verified again."""
        place = self.url.identity if self.url else str(self.job.root)
        return digest([code_digest(), place, asdict(self.job.pins), self.job.kind, self.ignored, asdict(contents)])

    @property
    def is_exclusive(self) -> bool:
        return any(condition.exclusive for condition in self.job.plan.conditions)


def resolve_all(entries: Sequence[Entry], clones: Clones, is_local: bool) -> list[Candidate]:
    """`is_local` says that this machine will verify them, so it must have what their settings need."""
    resolver, candidates = _Resolver(clones, is_local), []
    for entry in entries:
        try:
            candidates.append(resolver.candidate(entry))
        except Refused as error:
            raise Refused(f"{entry.place}: {error}") from error
    return candidates


def refuse_unfit_machine(job: Job) -> None:
    """Raises the refusals that no candidate is to blame for."""
    settings = job.settings
    if settings.engine != "none":
        from autocode.review.engines.table import choose_engine  # slow to load

        choose_engine(settings, job.root)
    if settings.sandbox == "on" or settings.no_network:
        means.choose(settings)
    for pattern in settings.carry:
        exists = os.path.lexists(job.root / pattern)
        if not exists and not glob.glob(pattern, root_dir=job.root, recursive=True, include_hidden=True):
            raise Refused(f"--carry {pattern}: there is no such file under {job.root}. Create it, or drop the flag.")


def refuse_impossible_name(what: str, name: str | os.PathLike[str]) -> None:
    try:
        os.lstat(name)
    except ValueError as error:
        raise Refused(f"{what} has a character that no name can hold: {name!r}. Correct it.") from error
    except OSError as error:
        if error.errno == errno.ENAMETOOLONG:
            raise Refused(f"{what} is longer than a file's name can be. Correct it.") from error


def files_under(folder: Path) -> list[str]:
    return sorted(str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file())


def content_digest(path: Path) -> str:
    """The digest of a file or a folder, which does not depend on where it lies."""
    if path.is_dir():
        return digest(file_digests(path, files_under(path)))
    return file_digests(path.parent, [path.name])[path.name] if path.is_file() else ""


class _Resolver:
    """Entries that differ only in their patch are resolved once."""

    def __init__(self, clones: Clones, is_local: bool) -> None:
        self._is_local = is_local
        self._clones = clones
        self._resolved: dict[str, Candidate] = {}
        self._ignored_names = cache(_ignored_names)
        self._checked: set[str] = set()  # the settings that this machine is known to be fit for

    def candidate(self, entry: Entry) -> Candidate:
        for key in _NAMES & entry.options.keys():
            if isinstance(name := entry.options[key], str | os.PathLike):
                refuse_impossible_name(key, name)
        patch = entry.options.get("patch")
        options = {**entry.options, "patch": os.devnull} if patch or entry.prediction else entry.options
        key = repr(options)
        if key not in self._resolved:
            self._resolved[key] = self._resolve(options)
        candidate = replace(self._resolved[key], id=entry.id, obstacle=entry.obstacle)
        if entry.prediction:
            return replace(
                candidate,
                prediction=entry.prediction,
                contents=replace(candidate.contents, change=entry.prediction.digest),
            )
        if not patch:
            return candidate
        if not (isinstance(patch, str | os.PathLike) and os.path.isfile(patch) and os.access(patch, os.R_OK)):
            raise Refused(f"The patch {patch} is not a readable file. Give its path from the current directory.")
        files.PATCH.check(os.path.getsize(patch), f"The patch {patch}")
        job = replace(candidate.job, origin=os.path.abspath(patch))
        return replace(
            candidate, job=job, contents=replace(candidate.contents, change=content_digest(Path(job.origin)))
        )

    def _resolve(self, options: Mapping[str, Any]) -> Candidate:
        url = url_of(options.get("workspace"))
        if url and not (options.get("patch") or options.get("branch")):
            raise Refused("A repository named by its URL has no working tree. Give a patch or a branch.")
        job = _job({**options, "workspace": self._clones.root(url)} if url else options)
        key = repr((job.root, job.settings))
        if self._is_local and key not in self._checked:
            refuse_unfit_machine(job)
            self._checked.add(key)
        holdout = job.settings.holdout
        if holdout and not files_under(job.root / holdout):
            raise Refused(f"--holdout: {holdout} is not a folder with files in it. Check the path.")
        contents = Contents(tree_of(job), holdout_digest(job))
        return Candidate("", job, contents, self._ignored_names(job.root, job.settings.carry), url)


def _job(options: Mapping[str, Any]) -> Job:
    """A batch uses a reviewer only if one is named: one that happens to be installed could be called very often."""
    return replace(resolve.prepare(_request(options), engines=()), patch=None, record_only=True)


def _request(options: Mapping[str, Any]) -> Request:
    try:
        request = Request.of(options)
        _REQUEST.validate_python(vars(request))
        for name in ("holdout", "state_dir"):
            Path(request.settings.get(name, ""))  # raises TypeError for a value that is no path
    except ValidationError as error:
        first = error.errors()[0]
        raise Refused(f"{first['loc'][0]} {first['msg'].removeprefix('Input ')}.") from error
    except TypeError as error:
        raise Refused(f"A value has the wrong type ({error}). Give paths as text.") from error
    return request


def tree_of(job: Job) -> str:
    """Empty for a patch, since entries with different patches share one job."""
    if job.kind == "patch":
        return ""
    with temporary_store(locate(job.root)) as store:
        return candidate_tree(store, job.kind, job.origin, job.base)


def holdout_digest(job: Job) -> str:
    return content_digest(job.root / job.settings.holdout) if job.settings.holdout else ""


def _ignored_names(root: Path, carry: tuple[str, ...]) -> str:
    with temporary_store(locate(root)) as store:
        return digest(may_be_carried(store, carry))
