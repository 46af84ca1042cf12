"""What a result depends on among the programs that are installed outside any project."""

import os
import shutil
from collections.abc import Mapping
from pathlib import Path

from autocode.model.errors import Trouble
from autocode.process.capture import capture

_TOOLS = (
    *("bash", "make", "cc", "python", "python3", "pytest", "uv", "node", "npm"),
    *("go", "cargo", "rustc", "java", "ruby", "php"),
)
_SITES = "import sys; print(*[path for path in sys.path if path.endswith('-packages')], sys.executable, sep='\\n')"

Stamp = tuple[str, int, int]


def tool_stamps(env: Mapping[str, str]) -> list[Stamp]:
    return [_stamp(Path(tool)) for name in _TOOLS if (tool := shutil.which(name, path=env.get("PATH")))]


def path_stamps(env: Mapping[str, str]) -> list[Stamp]:
    """A folder's time changes when a program in it is added, removed or replaced."""
    return [_stamp(Path(folder)) for folder in env.get("PATH", "").split(":") if os.path.isabs(folder)]


def system_sites(env: Mapping[str, str]) -> list[Path] | None:
    """Where the Python on PATH keeps its packages, and that Python itself. None when it does not answer."""
    python = shutil.which("python", path=env.get("PATH")) or shutil.which("python3", path=env.get("PATH"))
    try:
        said = capture([python, "-c", _SITES], Path("/"), env, timeout=20).stdout if python else b""
    except Trouble:
        return None
    return list(map(Path, os.fsdecode(said).splitlines()))


def package_stamps(sites: list[Path]) -> list[Stamp]:
    return [_stamp(entry) for site in sites for entry in (sorted(site.iterdir()) if site.is_dir() else [site])]


def _stamp(path: Path) -> Stamp:
    try:
        status = path.stat()
    except OSError:
        return str(path), 0, 0
    return str(path.resolve()), status.st_size, status.st_mtime_ns
