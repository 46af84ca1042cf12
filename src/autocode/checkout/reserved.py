"""Paths that a change may not touch."""

from collections.abc import Collection, Mapping

from autocode.checkout.store import SUBMODULE, Change
from autocode.model.errors import Refused

_FOLDERS = (".autocode", ".autocode-ui", "review")


def refuse_unfit(changes: Mapping[str, Change], allowed: Collection[str]) -> None:
    if not changes:
        raise Refused("There is no change to verify: the candidate equals the base. Make the change first.")
    reserved = set(_FOLDERS) - {name.lower() for name in allowed}
    for path, change in changes.items():
        top, slash, _ = path.lower().partition("/")
        if top in reserved and (slash or top != "review"):
            lift = "Pass --allow-reserved review if it is yours." if top == "review" else "Take it out of the change."
            raise Refused(f"The change touches {path}, in the reserved folder {top}/. {lift}")
        if change.after and ("__pycache__" in path.split("/") or path.endswith(".pyc")):
            raise Refused(f"The change holds bytecode: {path}. Take it out with `git rm --cached`.")
        if change.after and change.after.mode == SUBMODULE:
            raise Refused(
                f"The change moves the submodule {path}, which is not checked out. Run `git submodule update --init`."
            )
