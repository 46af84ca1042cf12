"""How linked worktrees belong together, read from Git's files without running Git."""

import os
from pathlib import Path


def git_dir(place: Path) -> Path | None:
    """The folder in which Git keeps a linked worktree's HEAD. None for any other place."""
    if not os.path.isfile(place / ".git"):
        return None
    folder = place / os.fsdecode((place / ".git").read_bytes()).removeprefix("gitdir:").strip()
    return folder if os.path.isfile(folder / "commondir") else None


def common_dir(place: Path) -> Path:
    own = git_dir(place)
    return (own / os.fsdecode((own / "commondir").read_bytes()).strip() if own else place / ".git").resolve()


def main_checkout(place: Path) -> Path | None:
    """None unless `place` is a linked worktree of a repository that has a checkout of its own."""
    shared = common_dir(place)
    return shared.parent if git_dir(place) and shared.name == ".git" else None


def is_made_by_a_host(place: Path) -> bool:
    """Hosts keep theirs in a hidden folder of their own, as in .claude/worktrees/ and ~/.codex/worktrees/."""
    codex_home = os.environ.get("CODEX_HOME")
    return any(
        folder.name == "worktrees" and (folder.parent.name.startswith(".") or str(folder.parent) == codex_home)
        for folder in place.parents
    )


def first_commit(place: Path, since: float) -> str | None:
    """The commit at which a linked worktree was made, if that was after the time `since`."""
    own = git_dir(place)
    if own is None or not (own / "logs/HEAD").is_file() or (own / "commondir").stat().st_mtime < since:
        return None
    return (own / "logs/HEAD").read_bytes().split(b" ", 2)[1].decode()
