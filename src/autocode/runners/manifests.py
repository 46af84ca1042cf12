"""Finds the projects in a repository by their manifests."""

import posixpath
import re
import shlex

from autocode.runners.ecosystem import Files

_SAMPLES = re.compile(
    r"(^|/)(\.[^/]+|node_modules|vendor|third_party|(__)?(fixtures?|tests?)(__)?|testdata|examples?|samples?"
    r"|templates?|demos?|playgrounds?|benchmarks?|fuzz)/"
)


def project_folders(files: Files, manifest: str) -> list[str]:
    """The folders that hold `manifest`, parents first, without samples and other people's code. The root is ""."""
    paths = (path for path in files.paths if path.endswith(manifest) and posixpath.basename(path) == manifest)
    return sorted(posixpath.dirname(path) for path in paths if not _SAMPLES.search(path))


def in_folder(folder: str, command: str) -> str:
    return f"cd {shlex.quote(f'./{folder}' if folder.startswith('-') else folder)} && {command}" if folder else command
