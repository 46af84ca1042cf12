"""Confinement by Seatbelt, on macOS. It follows Apple's profile language and has not been run on a Mac."""

import sys
from dataclasses import replace

from autocode.execution.sandbox.policy import Means, Policy
from autocode.process.capture import why_it_fails
from autocode.process.spawn import Command

_PROGRAM = "/usr/bin/sandbox-exec"
_RULES = {
    "hidden": "(deny file-read-data file-write* {0})",  # a folder of ours below it must still be reached
    "read": "(allow file-read-data {0}) (deny file-write* {0})",
    "write": "(allow file-read-data file-write* {0})",
}


def launcher(policy: Policy) -> list[str]:
    """The last rule that matches decides. Paths are parameters, so that no name can be read as part of the profile."""
    rules, parameters = ["(version 1)", "(allow default)"], []
    for number, (path, access) in enumerate(policy.rules.items()):
        rules.append(_RULES[access].format(f'(subpath (param "PATH{number}"))'))
        parameters += ["-D", f"PATH{number}={path}"]
    rules.append('(allow file-write* (subpath "/dev"))')
    return [_PROGRAM, "-p", "\n".join(rules), *parameters, "--"]


def _confine(command: Command, policy: Policy) -> Command:
    return replace(command, argv=[*launcher(policy), *command.argv])


def _obstacle(no_network: bool) -> str | None:
    if no_network:
        return "Seatbelt cannot give a command a network of its own"
    if sys.platform != "darwin":
        return "Seatbelt needs macOS"
    said = why_it_fails([*launcher(Policy()), "/usr/bin/true"])  # it cannot start inside another sandbox
    return said and f"Seatbelt does not work here ({said})"


SEATBELT = Means("seatbelt", _obstacle, _confine, r"operation not permitted|EPERM")
