"""Writes a record, and then its verdict file."""

import os
import shutil
from collections.abc import Collection
from dataclasses import asdict, replace
from pathlib import Path

from autocode.checkout.git import GitFailed, git
from autocode.model.dossier import Dossier
from autocode.model.errors import Refused
from autocode.record import atomic, evidence, markdown, seal, verdict_file
from autocode.record.saved import EVIDENCE_JSON, EVIDENCE_MARKDOWN, PINS_FILE, VERSION, Saved, digests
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


def write(dossier: Dossier, draft: Path, folder: Path, key: bytes | None) -> Saved:
    """`draft` holds the logs and replies. The record appears at `folder` whole or not at all."""
    files = _finish(dossier, draft, key)
    partial = folder.with_name(f".{folder.name}.{os.getpid()}.partial")
    try:
        shutil.copytree(draft, partial)
        partial.rename(folder)
    finally:
        shutil.rmtree(partial, ignore_errors=True)
    if dossier.verdict_file:
        verdict_file.publish(Path(dossier.verdict_file), dossier, folder, key)
    return Saved(dossier, folder, files)


def approve(saved: Saved, texts: Collection[str]) -> Saved:
    key = seal.load_key()
    dossier = replace(saved.dossier, approved=tuple(dict.fromkeys((*saved.dossier.approved, *texts))))
    files = _finish(dossier, saved.folder, key)
    if dossier.verdict_file and _still_speaks_for(saved.dossier, Path(dossier.verdict_file)):
        verdict_file.publish(Path(dossier.verdict_file), dossier, saved.folder, key)
    return Saved(dossier, saved.folder, files)


def _still_speaks_for(dossier: Dossier, path: Path) -> bool:
    """False when a later run, on other source or with more findings, has written the verdict file."""
    now, then = verdict_file.read(path), verdict_file.standing(dossier)
    if now is None or (now.pins, now.source.digest) != (then.pins, then.source.digest):
        return False
    return {finding.text for _, finding in now.findings} <= {finding.text for _, finding in then.findings}


def _finish(dossier: Dossier, folder: Path, key: bytes | None) -> dict[str, str]:
    decision = decide(dossier)
    atomic.write(folder / EVIDENCE_JSON, evidence.render(dossier, decision, digests(folder)))
    atomic.write(folder / EVIDENCE_MARKDOWN, markdown.render(dossier, decision).encode())
    files = digests(folder)
    document = {"version": VERSION, "verdict": decision.verdict, "files": files, "dossier": asdict(dossier)}
    atomic.write(folder / PINS_FILE, seal.sealed(document, "record", key))
    return files
