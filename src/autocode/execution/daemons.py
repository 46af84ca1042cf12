"""Tells whether a project hands its folder to a daemon, which runs outside the sandbox and sees none of its mounts."""

import re
import shutil
from collections.abc import Iterable, Mapping

from autocode.checkout.store import Store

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


def may_use_daemon(store: Store, trees: Iterable[str], commands: Iterable[str], env: Mapping[str, str]) -> bool:
    """It errs towards yes, which costs only a slower checkout. Only installed clients count."""
    words = "|".join(words for client, words in _CLIENTS.items() if shutil.which(client, path=env.get("PATH")))
    if not words:
        return False
    said = "\n".join(
        [*commands, *(value for name, value in env.items() if name.endswith(("WRAPPER", "LAUNCHER", "CC")))]
    )
    return bool(re.search(rf"\b({words})\b", said)) or any(store.grep(tree, words, whole_words=True) for tree in trees)
