"""The two errors that reach a user."""


class Refused(Exception):
    """Bad input or usage: nothing ran and nothing was written. The message names the cause and the remedy.

    A remedy that only a user may choose, such as a flag that softens a task, goes in `option`. The gate shows an agent
    `text` alone, and `str(error)` gives both.
    """

    def __init__(self, text: str, option: str = "") -> None:
        super().__init__(text, option)

    def __str__(self) -> str:
        return " ".join(part for part in self.args if part)

    @property
    def text(self) -> str:
        return str(self.args[0])


class Trouble(Exception):
    """The machine let us down, as with a full disk or a failed Git command. Never leads to a PASS."""
