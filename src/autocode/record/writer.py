"""Writes a record, and then its verdict file."""

import os
import shutil
from collections.abc import Collection
from dataclasses import asdict, replace
from pathlib import Path

from autocode.checkout.git import GitFailed, git
from autocode.model.errors import Refused
from autocode.model.verification import Verification
from autocode.record import atomic, evidence, markdown, seal, verdict_file
from autocode.record.saved import EVIDENCE_JSON, EVIDENCE_MARKDOWN, PINS_FILE, VERSION, Record, digests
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
    if not (root / HOME / ".gitignore").exists():
        atomic.write(root / HOME / ".gitignore", b"*\n")


def write(verification: Verification, draft: Path, folder: Path, key: bytes | None) -> Record:
    """`draft` holds the logs and replies. The record appears at `folder` whole or not at all."""
    files = _finish(verification, draft, key)
    partial = folder.with_name(f".{folder.name}.{os.getpid()}.partial")
    try:
        shutil.copytree(draft, partial)
        partial.rename(folder)
    finally:
        shutil.rmtree(partial, ignore_errors=True)
    if verification.verdict_file:
        verdict_file.publish(Path(verification.verdict_file), verification, folder, key)
    return Record(verification, folder, files)


def approve(saved: Record, texts: Collection[str]) -> Record:
    key = seal.load_key()
    verification = replace(saved.verification, approved=tuple(dict.fromkeys((*saved.verification.approved, *texts))))
    files = _finish(verification, saved.folder, key)
    if verification.verdict_file and _still_speaks_for(saved.verification, Path(verification.verdict_file)):
        verdict_file.publish(Path(verification.verdict_file), verification, saved.folder, key)
    return Record(verification, saved.folder, files)


def _still_speaks_for(verification: Verification, path: Path) -> bool:
    """False when a later run, on other source or with more findings, has written the verdict file."""
    now, then = verdict_file.read(path), verdict_file.standing(verification)
    if now is None or (now.pins, now.source.digest) != (then.pins, then.source.digest):
        return False
    return {finding.text for _, finding in now.findings} <= {finding.text for _, finding in then.findings}


def _finish(verification: Verification, folder: Path, key: bytes | None) -> dict[str, str]:
    decision = decide(verification)
    atomic.write(folder / EVIDENCE_JSON, evidence.render(verification, decision, digests(folder)))
    atomic.write(folder / EVIDENCE_MARKDOWN, markdown.render(verification, decision).encode())
    files = digests(folder)
    document = {"version": VERSION, "verdict": decision.verdict, "files": files, "dossier": asdict(verification)}
    atomic.write(folder / PINS_FILE, seal.sealed(document, "record", key))
    return files
