"""One page that loads nothing. The templates escape every value, and a record's page holds no script at all."""

import base64
import hashlib
from collections.abc import Sequence
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from autocode.model.text import strip_controls, without_commands
from autocode.record import diff_lines, outcome_grid
from autocode.record.batch_view import BatchRow, tally
from autocode.record.reader import DIFF_FILE
from autocode.record.view import TREES, Report, outcome

_MOST_LOG_BYTES, _MOST_BYTES_OF_ALL_LOGS, _MOST_DIFF_BYTES = 64 << 10, 4 << 20, 2 << 20
_TEMPLATES = Environment(
    loader=PackageLoader(__package__), autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
)


def render(report: Report) -> str:
    log_bytes = min(_MOST_LOG_BYTES, _MOST_BYTES_OF_ALL_LOGS // max(1, len(report.runs)))
    return _page(
        "record.html",
        report=report,
        trees=TREES,
        files=diff_lines.by_file(_excerpt(report.folder, DIFF_FILE, _MOST_DIFF_BYTES), report.changed_lines),
        diff_lines=diff_lines.parse,
        groups=outcome_grid.groups(report.runs),
        sides=outcome_grid.SIDES,
        logs=[(run, outcome(run), _excerpt(report.folder, run.log, log_bytes, from_end=True)) for run in report.runs],
    )


def render_batch(rows: Sequence[BatchRow]) -> str:
    script = _TEMPLATES.get_template("sort.js").render()
    script_hash = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    optional = {"proof_kind": "Proof", "resolved": "Resolved", "seconds": "Seconds"}
    columns = {name: title for name, title in optional.items() if any(getattr(row, name) is not None for row in rows)}
    return _page("batch.html", rows=rows, columns=columns, tally=tally(rows), script_hash=script_hash)


def _page(template: str, **values: object) -> str:
    page = strip_controls(_TEMPLATES.get_template(template).render(**values))
    return without_commands(page, colon="&#58;", bracket="&#91;") + "\n"


def _excerpt(folder: Path, name: str, most: int, from_end: bool = False) -> str:
    """A record may come from someone else, so a name that leads out of its folder is not followed."""
    path = (folder / name).resolve()
    if not path.is_relative_to(folder.resolve()) or not path.is_file():
        return f"({name} is missing from the record.)"
    left_out = max(0, path.stat().st_size - most)
    with path.open("rb") as file:
        file.seek(left_out if from_end else 0)
        text = strip_controls(file.read(most).decode(errors="replace"))
    note = f"({left_out:,} more bytes are in {name}.)"
    return text if not left_out else f"{note}\n{text}" if from_end else f"{text}\n{note}"
