"""Prints a text report, in colour at a terminal."""

import sys

STYLES = {"PASS": "bold green", "FAIL": "bold red", "UNVERIFIED": "bold yellow"}
_DIFF_STYLES = {r"(?m)^    \| \+.*": "green", r"(?m)^    \| -.*": "red"}


def show(report: str) -> None:
    """Only our own words start a line of a report, so users' text cannot pass for a verdict."""
    if not sys.stdout.isatty():
        sys.stdout.write(report)
        return
    from rich.console import Console
    from rich.text import Text

    text = Text(report)
    for verdict, style in STYLES.items():
        text.highlight_regex(rf"(?m)^{verdict}\b", style)
    for pattern, style in _DIFF_STYLES.items():
        text.highlight_regex(pattern, style)
    Console(soft_wrap=True, highlight=False).print(text, end="")
