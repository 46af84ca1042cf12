"""Writes records and their verdict files: where they may go, what is masked in them, and how they are sealed."""

import itertools
import os
import shutil
import stat
import time
from collections.abc import Callable, Collection, Iterator
from dataclasses import fields, is_dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any, get_args

import orjson

from autocode import findings
from autocode.execution.scratch import remove
from autocode.git.run import GitFailed, git
from autocode.model.assessment import ChangedTest, Finding
from autocode.model.conditions import Condition
from autocode.model.errors import Refused
from autocode.model.job import Job
from autocode.model.reviews import Attempt
from autocode.model.text import strip_controls
from autocode.model.verification import ConditionReport, RunEntry, Verification
from autocode.process import atomic, seal
from autocode.process.credentials import Mask
from autocode.record import evidence, reader, result, verdict_file, view
from autocode.record.formats import RecordFile
from autocode.record.reader import EVIDENCE_JSON, EVIDENCE_MARKDOWN, HOME, PINS_FILE, RECORDS, Record, digests
from autocode.record.render import markdown
from autocode.verdict import decide, undecided

MOST_ARTIFACTS = 100
MOST_ARTIFACT_BYTES = 20 << 20  # for one command
_ABANDONED_SECONDS = 3600  # a record that is still partial after this long was left by a run that was killed
_SYSTEM_LINKS = ("/tmp", "/var", "/etc", "/home", "/var/run")  # symbolic links on some systems, such as macOS

# These fields are never masked, because programs look things up by them. List here any new field that holds a digest
# or a path inside the record.
_IDENTIFIERS: dict[type, tuple[str, ...]] = {
    Verification: ("id", "root", "started_at", "completed_at", "pins", "source", "verdict_file", "approved", "commit"),
    RunEntry: ("tree", "log", "artifacts"),
    Attempt: ("conditions", "prompt", "reply"),
    Condition: ("id",),
    ConditionReport: ("id",),
    Finding: ("code", "key"),
    ChangedTest: ("key",),
}


# Where records go


def refuse_unfit_place(root: Path, out: Path | None) -> None:
    for folder in (root / HOME, root / RECORDS):
        if folder.is_symlink() or folder.is_file():
            raise Refused(f"{folder} must be a plain folder, since records go there. Remove it.")
    if out is None:
        return
    if os.path.lexists(out):
        raise Refused(f"--out {out} already exists. Name a new directory.")
    for parent in out.parents:
        if parent.is_symlink() and str(parent) not in _SYSTEM_LINKS:
            raise Refused(f"--out {out} lies under the symbolic link {parent}. Give its real path.")
    if out.resolve().is_relative_to(root) and not out.resolve().is_relative_to(root / HOME):
        try:
            git(root, "check-ignore", "-q", "--", f"{out.resolve()}/")
        except GitFailed as error:
            raise Refused(
                f"--out {out} is in the checkout and is not ignored. Have Git ignore it, or name a folder outside."
            ) from error


def make_home(root: Path) -> None:
    (root / HOME).mkdir(exist_ok=True)
    if not os.path.lexists(root / HOME / ".gitignore"):
        atomic.write(root / HOME / ".gitignore", b"*\n")


def prune_records(root: Path, keep: int) -> int:
    """Removes all but the `keep` records that were written last, and returns how many it removed."""
    refuse_unfit_place(root, None)
    folders = [folder for folder in reader.folders(root) if not folder.is_symlink()]
    folders.sort(key=lambda folder: (folder / PINS_FILE).stat().st_mtime_ns, reverse=True)
    old = folders[keep:]
    for folder in old:
        remove(folder)
    for partial in (root / RECORDS).glob(".*.partial"):
        if partial.lstat().st_ctime < time.time() - _ABANDONED_SECONDS:
            remove(partial)
    return len(old)


# What goes into a record


class RecordBuilder:
    """Gathers the files of a record in a staging folder during a run, with credentials masked."""

    def __init__(self, folder: Path, mask: Mask) -> None:
        self.folder = folder
        self.mask = mask
        self.calls: list[Attempt] = []
        self.left_out: list[str] = []  # artifacts that were not kept
        self._numbers = itertools.count(1)

    def keep(self, name: str, data: bytes) -> str:
        (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (self.folder / name).write_bytes(self.mask.data(data))
        return name

    def keep_log(self, side: str, data: bytes) -> str:
        return self.keep(f"logs/{next(self._numbers):03}-{side}.log", data)

    def keep_artifacts(self, log: str, source: Path) -> tuple[str, ...]:
        """Plain files only: a link could lead to anything that we can read and the command cannot."""
        kept: list[str] = []
        budget = MOST_ARTIFACT_BYTES
        for file in _files_under(source):
            status = file.lstat()
            name = strip_controls(self.mask.text(file.relative_to(source).as_posix()))
            fits = status.st_size <= budget and len(kept) < MOST_ARTIFACTS
            if fits and stat.S_ISREG(status.st_mode) and os.access(file, os.R_OK):
                budget -= status.st_size
                kept.append(self.keep(f"artifacts/{Path(log).stem}/{name}", file.read_bytes()))
            elif len(self.left_out) < MOST_ARTIFACTS:
                self.left_out.append(name)
        return tuple(kept)

    def keep_calls(self, attempts: tuple[Attempt, ...]) -> None:
        for call in attempts:
            stem = f"reviews/{len(self.calls) + 1:03}-{call.purpose}"
            prompt = self.keep(f"{stem}-prompt.txt", call.prompt.encode(errors="replace"))
            reply = None if call.reply is None else self.keep(f"{stem}-reply.txt", call.reply.encode(errors="replace"))
            self.calls.append(replace(call, prompt=prompt, reply=reply))

    def finish(self, verification: Verification, folder: Path, key: bytes | None) -> Record:
        """Masks the raw `verification`, and writes the record at `folder` and then its verdict file."""
        verification = masked(verification, self.mask)
        self.keep("criteria.json", orjson.dumps(verification.plan, option=orjson.OPT_INDENT_2))
        return write(verification, self.folder, folder, key)


def _files_under(folder: Path) -> Iterator[Path]:
    if not folder.is_symlink():
        for parent, _, names in os.walk(folder):
            yield from (Path(parent, name) for name in sorted(names))


def masked(raw: Verification, mask: Mask) -> Verification:
    """`raw` without credentials, and without bytes that are not UTF-8. Its verdict stays the same."""

    @cache
    def clean(text: str) -> str:
        return mask.text(text).encode(errors="replace").decode()

    verification: Verification = _masked(raw, clean)
    return verification


def _masked(value: Any, mask: Callable[[str], str], keywords: Collection[str] = ()) -> Any:
    """`keywords` are the fixed words that the field's type allows, such as "passed"."""
    if isinstance(value, str):
        return value if value in keywords else mask(value)
    if isinstance(value, tuple):
        return tuple(_masked(item, mask, keywords) for item in value)
    if isinstance(value, dict):
        return {_masked(name, mask, keywords): _masked(item, mask, keywords) for name, item in value.items()}
    if is_dataclass(value) and not isinstance(value, type):
        changes = {}
        for field in fields(value):
            if field.name not in _IDENTIFIERS.get(type(value), ()):
                changes[field.name] = _masked(getattr(value, field.name), mask, _keywords(field.type))
        return replace(value, **changes)
    return value


def _keywords(annotation: object) -> set[str]:
    """The strings of every `Literal` in an annotation."""
    if isinstance(annotation, str):
        return {annotation}
    return {keyword for argument in get_args(annotation) for keyword in _keywords(argument)}


# Sealing and publishing


def withdraw_verdict(job: Job, mask: Mask) -> None:
    """Replaces any earlier verdict at the start of a run, so that an interrupted run leaves no PASS."""
    goal = mask.text(job.plan.goal)
    decision = undecided([condition.id for condition in job.plan.conditions], findings.INTERRUPTED())
    job.verdict_file.unlink(missing_ok=True)  # first, because on a full disk the write would fail
    verdict_file.write(job.verdict_file, result.verdict_document(goal, job.pins.spec_hash, decision), None)


def write(verification: Verification, staging: Path, folder: Path, key: bytes | None) -> Record:
    """`staging` holds the logs and replies. The record appears at `folder` whole or not at all."""
    files = _seal(verification, staging, key)
    partial = folder.with_name(f".{folder.name}.{os.getpid()}.partial")
    try:
        shutil.copytree(staging, partial)
        partial.rename(folder)
    finally:
        shutil.rmtree(partial, ignore_errors=True)
    record = Record(verification, folder, files)
    _write_verdict_file(record, key)
    return record


def approve(record: Record, approval_keys: Collection[str]) -> Record:
    """Seals the record again with these approvals. Its verdict file follows, unless a later run has replaced that."""
    seal_key, before = seal.load_key(), record.verification
    after = replace(before, approved=tuple(dict.fromkeys((*before.approved, *approval_keys))))
    owns_verdict_file = _owns_verdict_file(before)
    approved = Record(after, record.folder, _seal(after, record.folder, seal_key))
    if owns_verdict_file:
        _write_verdict_file(approved, seal_key)
    return approved


def _owns_verdict_file(verification: Verification) -> bool:
    """False when a later run, on other source or with more findings, has written the verdict file."""
    stored, own = verdict_file.read(Path(verification.verdict_file or "")), verdict_file.summarize(verification)
    if stored is None or (stored.pins, stored.source.digest) != (own.pins, own.source.digest):
        return False
    return {finding.key for _, finding in stored.findings} <= {finding.key for _, finding in own.findings}


def _write_verdict_file(record: Record, key: bytes | None) -> None:
    if path := record.verification.verdict_file:
        verdict_file.write(Path(path), result.final_verdict_document(record), key)


def _seal(verification: Verification, folder: Path, key: bytes | None) -> dict[str, str]:
    """Writes the two evidence files, and then the sealed file that lists every other. Returns that list."""
    decision = decide(verification)
    atomic.write(folder / EVIDENCE_JSON, evidence.build(verification, decision, digests(folder)).dumps(indent=True))
    report = view.build(Record(verification, folder, {}))
    atomic.write(folder / EVIDENCE_MARKDOWN, markdown.evidence(report).encode())
    files = digests(folder)
    document = RecordFile(verdict=decision.verdict, files=files, dossier=verification).model_dump(by_alias=True)
    atomic.write(folder / PINS_FILE, seal.sealed(document, "record", key))
    return files
