"""Tells whether a project hands its folder to a daemon, which runs outside the sandbox and sees none of its mounts."""

import re
import shutil
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from autocode.checkout import spares
from autocode.checkout.store import Store
from autocode.model.change import ChangeSet
from autocode.model.digest import digest
from autocode.process.capture import decode_output

_SEARCHED = "cache-v1-daemons"  # for each large repository, the last base that named no client

# Each client, with the words by which a project calls it or has a library call it.
_CLIENTS = {
    "docker": "docker|[Tt]estcontainers",
    "podman": "podman|docker|[Tt]estcontainers",
    "nerdctl": "nerdctl",
    "vagrant": "vagrant",
    "gradle": "gradle",
    "java": "gradlew",
    "mvnd": "mvnd",
    "sbt": "sbt",
    "bazel": "bazel",
    "bazelisk": "bazel|bazelisk",
    "buck2": "buck2",
    "pants": "pants",
    "sccache": "sccache|edition|cargo",
    "dmypy": "dmypy",
    "watchman": "watchman|jest",
}


def may_use_daemon(
    store: Store, change: ChangeSet, commands: Iterable[str], env: Mapping[str, str], state: Path | None
) -> bool:
    """It errs towards yes, which costs only a slower checkout. Only installed clients count."""
    words = "|".join(words for client, words in _CLIENTS.items() if shutil.which(client, path=env.get("PATH")))
    if not words:
        return False
    said = "\n".join(
        [*commands, *(value for name, value in env.items() if name.endswith(("WRAPPER", "LAUNCHER", "CC")))]
    )
    calls = re.compile(rf"\b({words})\b")
    if calls.search(said) or _base_names(store, change.trees.base, words, state):
        return True
    is_added = any(calls.search(decode_output(file.edit.after)) for file in change.files.values())
    return is_added and bool(store.grep(change.trees.candidate, words, whole_words=True))


def _base_names(store: Store, base: str, words: str, state: Path | None) -> bool:
    """The search reads every blob, so a large repository's answer is kept in `state`."""
    if state is None or len(store.entries(base)) < spares.FEWEST_FILES:
        return bool(store.grep(base, words, whole_words=True))
    memo, searched = state / _SEARCHED / digest(str(store.workspace.root)), digest([store.available(base), words])
    with suppress(OSError):
        if memo.read_bytes() == searched.encode():
            return False
    if store.grep(base, words, whole_words=True):
        return True
    with suppress(OSError):
        memo.parent.mkdir(exist_ok=True)
        memo.write_text(searched)
    return False
