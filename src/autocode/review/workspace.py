"""The read-only folder that one reviewer works in."""

import hashlib
import json
import os
import shutil
import stat
from collections.abc import Iterator, Sequence
from pathlib import Path, PurePosixPath

from autocode.execution.env_files import may_hold_secrets
from autocode.execution.scratch import remove
from autocode.model.reviews import Question
from autocode.process.credentials import Mask

_CACHES = frozenset({"__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache"})
_WRITABLE = stat.S_IWUSR | stat.S_IWGRP | stat.S_IWOTH

_Fingerprint = tuple[tuple[int, int], str]  # an entry's mode and size, and its content's digest


class ReviewWorkspace:
    """A checkout, the artifacts of its conditions, and any part of the request that is too large for a prompt."""

    def __init__(self, root: Path, questions: Sequence[Question], mask: Mask) -> None:
        self.root = root
        self.mask = mask
        self.checkout = root / "checkout"
        self.artifacts = root / "artifacts"
        self._questions = questions
        self._numbers = {question.condition.id: number for number, question in enumerate(questions, 1)}
        self._sealed: dict[Path, _Fingerprint] = {}

    def artifacts_of(self, condition_id: str) -> Path:
        return self.artifacts if len(self._numbers) == 1 else self.artifacts / str(self._numbers[condition_id])

    def populate(self) -> None:
        """Clears the checkout of caches, secrets and links that lead out of it, and adds the artifacts."""
        self.checkout.mkdir(exist_ok=True)
        for path in list(_walk(self.checkout)):
            if path.name in _CACHES or (path.suffix == ".pyc" and not path.is_dir()):
                remove(path)
        for link in [path for path in _walk(self.checkout) if path.is_symlink() and self._leads_out(path)]:
            target = os.readlink(link)
            link.unlink()
            link.write_bytes(os.fsencode(target))  # as Git shows a link where links are turned off
        if self.mask:
            for path in _walk(self.checkout):
                if path.is_file() and not path.is_symlink():
                    _hide_secrets(path, self.mask)
        self.artifacts.mkdir()
        for question in self._questions:
            _copy_artifacts(question.artifacts, self.artifacts_of(question.condition.id))

    def add_file(self, name: str, text: str) -> Path:
        path = self.root / name
        path.write_bytes(text.encode(errors="replace"))
        return path

    def seal(self) -> None:
        """Permissions do not bind root or the owner, so every entry is also remembered."""
        for path in _walk(self.root):
            if not path.is_symlink():
                path.chmod(stat.S_IMODE(path.lstat().st_mode) & ~_WRITABLE)
            self._sealed[path] = (_shape(path), _content(path))

    def first_change(self) -> str | None:
        """The name of an entry that was added, removed or altered since the workspace was sealed."""
        unseen = dict(self._sealed)
        for path in _walk(self.root):
            if not _is_intact(path, unseen.pop(path, None)):
                return self._name(path)
        return next(map(self._name, unseen), None)

    def _name(self, path: Path) -> str:
        return str(path.relative_to(self.checkout if self.checkout in path.parents else self.root))

    def _leads_out(self, link: Path) -> bool:
        return os.path.isabs(os.readlink(link)) or not Path(os.path.realpath(link)).is_relative_to(self.checkout)


def _hide_secrets(file: Path, mask: Mask) -> None:
    data = file.read_bytes()
    if may_hold_secrets(file.name):
        hidden = mask.text(data.decode(json.detect_encoding(data), errors="replace")).encode(errors="replace")
    else:
        hidden = mask.for_source.data(data) if mask.for_source.finds_whole(data) else data
    if hidden != data:
        mode = stat.S_IMODE(file.stat().st_mode)
        file.unlink()
        file.write_bytes(hidden)
        file.chmod(mode)


def _walk(root: Path) -> Iterator[Path]:
    """Yields a folder before listing it, so that the caller can stop there."""
    pending = [root]
    while pending:
        path = pending.pop()
        yield path
        if os.path.isdir(path) and not os.path.islink(path):
            pending += path.iterdir()


def _shape(path: Path) -> tuple[int, int]:
    status = path.lstat()
    return status.st_mode, status.st_size if stat.S_ISREG(status.st_mode) else 0


def _content(path: Path) -> str:
    if path.is_symlink():
        return os.readlink(path)
    if not path.is_file():
        return ""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _is_intact(path: Path, before: _Fingerprint | None) -> bool:
    try:
        return before is not None and _shape(path) == before[0] and _content(path) == before[1]
    except OSError:
        return False


def _copy_artifacts(artifacts: dict[str, Path], folder: Path) -> None:
    for name, source in artifacts.items():
        parts = [part for part in PurePosixPath(name).parts if part.strip("/") and part != ".."]
        if parts and source.is_file() and not source.is_symlink():
            target = folder.joinpath(*parts)
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(source, target)
