"""The two errors that reach a user."""


class Refused(Exception):
    """Bad input or usage: nothing ran and nothing was written. The message names the cause and the remedy."""


class Trouble(Exception):
    """The machine let us down, as with a full disk or a failed Git command. Never leads to a PASS."""
