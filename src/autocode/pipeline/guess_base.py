"""The base that `--auto` takes when none is named: the fork point from the default branch."""

from pathlib import Path

from autocode.checkout.git import GitFailed, git
from autocode.model.errors import Refused

_USUAL_NAMES = ("main", "master", "trunk", "develop")


def guess_base(root: Path, tip: str, named_branch: bool) -> tuple[str, str]:
    """The base for the commit `tip`, and a sentence that says which it is."""
    refs = _branches(root)
    name = _default_branch(refs)
    if name is None:
        return tip, _sentence(tip, "HEAD, since no default branch was found")
    local = f"refs/heads/{name}"
    remote = [ref for ref in refs if ref != local and _short_name(ref) == name]
    fork = _fork_point(root, tip, name, [*remote, local] if local in refs else remote)
    if fork == tip and remote and (named_branch or refs.get(local) == "*"):
        # On the default branch itself, the change is whatever has not been pushed.
        fork, name = _fork_point(root, tip, name, remote), remote[0].removeprefix("refs/remotes/")
    if fork == tip:
        return tip, _sentence(tip, f"{'the candidate' if named_branch else 'HEAD'}, which has no commits beyond {name}")
    return fork, _sentence(fork, f"the fork point from {name}")


def _branches(root: Path) -> dict[str, str]:
    """Each branch's ref, with `*` for the current branch and the target for a remote's HEAD."""
    listed = git(root, "for-each-ref", "--format=%(refname) %(HEAD)%(symref)", "refs/heads", "refs/remotes")
    rows = [line.partition(" ") for line in listed.decode(errors="surrogateescape").split("\n") if line]
    return {ref: mark.strip() for ref, _, mark in rows}


def _short_name(ref: str) -> str:
    return ref.split("/", 2 if ref.startswith("refs/heads/") else 3)[-1]


def _default_branch(refs: dict[str, str]) -> str | None:
    declared = [refs.get("refs/remotes/origin/HEAD", ""), *refs.values()]
    names = [_short_name(target) for target in declared if target.startswith("refs/")]
    present = set(map(_short_name, refs))
    return next((name for name in (*names, *_USUAL_NAMES) if name in present), None)


def _fork_point(root: Path, tip: str, name: str, refs: list[str]) -> str:
    """The newest commit that `tip` shares with any of `refs`, since a local or a remote copy may lag behind."""
    try:
        return git(root, "merge-base", tip, *refs).decode().strip()
    except GitFailed as error:
        raise Refused(
            f"--auto found no fork point from {name}. Name the base with --base, or in a shallow clone fetch more."
        ) from error


def _sentence(commit: str, what: str) -> str:
    return f"The base is {commit[:12]}: {what}. --base names another."
