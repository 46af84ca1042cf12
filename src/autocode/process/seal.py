"""Seals documents with a key that is kept outside the workspace. The Stop hook loads it: standard library only."""

import contextlib
import hmac
import json
import os
from pathlib import Path
from typing import Any

from autocode.model.errors import Refused
from autocode.process import atomic
from autocode.process.installation import state_home

SHORTEST_KEY = 32


def load_key(create: bool = False) -> bytes | None:
    """The key in AUTOCODE_KEY, or else this user's own. None when that is out of reach or damaged."""
    if given := os.environ.get("AUTOCODE_KEY", "").strip():
        if len(given) < SHORTEST_KEY:
            raise Refused(
                f"AUTOCODE_KEY is shorter than {SHORTEST_KEY} characters. Make one with `openssl rand -hex 32`."
            )
        return os.fsencode(given)
    path = state_home() / "key-v1"
    try:
        if create and not path.exists():
            _create(path)
        key = path.read_bytes().strip()
    except OSError:
        return None
    return key if len(key) >= SHORTEST_KEY else None


def _create(path: Path) -> None:
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    partial = path.with_name(f".key-{os.getpid()}")
    atomic.write(partial, os.urandom(32).hex().encode() + b"\n", 0o600)
    with contextlib.suppress(FileExistsError):  # another run was first, and its key stands
        os.link(partial, path)
    partial.unlink()


def mark(key: bytes, purpose: str, data: bytes) -> str:
    """The purpose is signed too, so that one kind of document cannot pass for another."""
    return hmac.new(key, purpose.encode() + b"\0" + data, "sha256").hexdigest()


def sealed(document: dict[str, Any], purpose: str, key: bytes | None) -> bytes:
    seal = mark(key, purpose, json.dumps(document, sort_keys=True).encode()) if key else None
    return json.dumps(document | {"seal": seal}, indent=2).encode() + b"\n"


def opened(data: bytes, purpose: str, key: bytes | None) -> dict[str, Any] | None:
    """The document, if `data` is byte for byte what sealing it gives."""
    try:
        document = json.loads(data)
    except (ValueError, RecursionError):
        return None
    if key is None or not isinstance(document, dict) or document.pop("seal", None) is None:
        return None
    return document if hmac.compare_digest(sealed(document, purpose, key), data) else None
