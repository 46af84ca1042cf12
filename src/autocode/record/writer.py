"""Writes a record, and then its verdict file."""

import os
import shutil
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

from autocode.checkout.git import GitFailed, git
from autocode.model.errors import Refused
from autocode.model.verification import Verification
from autocode.record import atomic, evidence, seal, verdict_file, view
from autocode.record.formats import v1
from autocode.record.reader import EVIDENCE_JSON, EVIDENCE_MARKDOWN, PINS_FILE, Record, digests
from autocode.record.render import markdown
from autocode.record.result import final_verdict_document
from autocode.verdict import decide

HOME = ".autocode"
RECORDS = f"{HOME}/verification"
_SYSTEM_LINKS = ("/tmp", "/var", "/etc", "/home", "/var/run")


def refuse_unfit_place(root: Path, out: Path | None) -> None:
    for own in (root / HOME, root / RECORDS):
        if own.is_symlink() or own.is_file():
            raise Refused(f"{own} must be a plain folder, since records go there. Remove it.")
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
            raise Refused(f"--out {out} is in the checkout and is not ignored. Ignore it, or go elsewhere.") from error


def make_home(root: Path) -> None:
    (root / HOME).mkdir(exist_ok=True)
    if not os.path.lexists(root / HOME / ".gitignore"):
        atomic.write(root / HOME / ".gitignore", b"*\n")


def write(verification: Verification, staging: Path, folder: Path, key: bytes | None) -> Record:
    """`staging` holds the logs and replies. The record appears at `folder` whole or not at all."""
    files = _finish(verification, staging, key)
    partial = folder.with_name(f".{folder.name}.{os.getpid()}.partial")
    try:
        shutil.copytree(staging, partial)
        partial.rename(folder)
    finally:
        shutil.rmtree(partial, ignore_errors=True)
    return _publish(Record(verification, folder, files), verification.verdict_file, key)


def approve(record: Record, texts: Collection[str]) -> Record:
    key, before = seal.load_key(), record.verification
    after = replace(before, approved=tuple(dict.fromkeys((*before.approved, *texts))))
    path = before.verdict_file if _still_speaks_for(before) else None
    return _publish(Record(after, record.folder, _finish(after, record.folder, key)), path, key)


def _publish(record: Record, path: str | None, key: bytes | None) -> Record:
    if path:
        verdict_file.write(Path(path), final_verdict_document(record.verification, str(record.folder)), key)
    return record


def _still_speaks_for(verification: Verification) -> bool:
    """False when a later run, on other source or with more findings, has written the verdict file."""
    now, then = verdict_file.read(Path(verification.verdict_file or "")), verdict_file.summarize(verification)
    if now is None or (now.pins, now.source.digest) != (then.pins, then.source.digest):
        return False
    return {finding.text for _, finding in now.findings} <= {finding.text for _, finding in then.findings}


def _finish(verification: Verification, folder: Path, key: bytes | None) -> dict[str, str]:
    decision = decide(verification)
    atomic.write(folder / EVIDENCE_JSON, evidence.build(verification, decision, digests(folder)).dumps(indent=True))
    atomic.write(folder / EVIDENCE_MARKDOWN, markdown.evidence(view.build(Record(verification, folder, {}))).encode())
    files = digests(folder)
    document = v1.RecordFile(verdict=decision.verdict, files=files, dossier=verification).model_dump(by_alias=True)
    atomic.write(folder / PINS_FILE, seal.sealed(document, "record", key))
    return files
