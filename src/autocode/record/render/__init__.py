"""The report formats. A new one is a module here with `render(report) -> str`, and a row in `FORMATS`."""

import importlib

from autocode.record.view import Report

FORMATS = {
    "text": "for a terminal",
    "markdown": "a pull-request comment",
    "html": "one page that loads nothing",
    "github": "annotations for GitHub Actions",
    "junit": "one test case for each condition",
}


def render(name: str, report: Report) -> str:
    """Loads only the format that is asked for, since Jinja2 would slow every verification."""
    page: str = importlib.import_module(f"{__name__}.{name}").render(report)
    return page
