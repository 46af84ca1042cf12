"""One page that loads nothing. The templates escape every value, and a record's page holds no script at all."""

import base64
import hashlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from jinja2 import Environment, PackageLoader, StrictUndefined

from autocode.model.errors import Refused
from autocode.model.paths import PICTURE_TYPES, pictures
from autocode.model.text import strip_controls, without_commands
from autocode.model.verification import RunEntry
from autocode.record import reader, view
from autocode.record.render import diffs, grid

_MOST_LOG_BYTES = 64 << 10
_MOST_BYTES_OF_ALL_LOGS = 4 << 20
_MOST_DIFF_BYTES = 2 << 20
_MOST_BYTES_OF_ALL_PICTURES = 16 << 20
_MOST_PASSING_TESTS = 2000  # in a batch
_WHOLE_REPORTS = 25  # the reports of a larger batch share the room that this many have
_ATTENTION = {"FAIL": 0, "UNVERIFIED": 1, "PASS": 2}
_TEMPLATES = Environment(
    loader=PackageLoader(__package__), autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
)


def render(report: view.Report) -> str:
    return _page("record.html", report=report, details=Details(report))


def render_batch(batch: reader.Batch) -> str:
    """The page holds every candidate's report, so its links work wherever it is saved or sent."""
    script = _TEMPLATES.get_template("sort.js").render()
    rows = sorted(batch.rows, key=lambda row: _ATTENTION[row.verdict])
    optional = {"proof_kind": "Proof", "resolved": "Resolved", "seconds": "Seconds"}
    share = min(1, _WHOLE_REPORTS / (len(rows) or 1))
    folders = [_inside(batch.folder, f"{row.record}/{reader.PINS_FILE}") if row.record else None for row in rows]
    reports = [_report_at(folder) if folder else None for folder in folders]
    return _page(
        "batch.html",
        entries=[
            (row, report and Details(report, f"report-{number}-", share, int(share * _MOST_PASSING_TESTS) or 1))
            for number, (row, report) in enumerate(zip(rows, reports, strict=True), 1)
        ],
        columns={name: title for name, title in optional.items() if any(vars(row)[name] is not None for row in rows)},
        attention=_ATTENTION,
        tally=view.tally([row.verdict for row in rows], batch.waiting),
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def _report_at(path: Path) -> view.Report | None:
    try:
        try:
            return view.build(reader.load(path))
        except reader.Damaged as damage:
            return view.build(reader.load_unchecked(path), stale=str(damage))
    except (reader.Damaged, Refused):
        return None


def _page(template: str, **values: object) -> str:
    page = strip_controls(_TEMPLATES.get_template(template).render(view=view, diffs=diffs, sides=grid.SIDES, **values))
    return without_commands(page, colon="&#58;", bracket="&#91;") + "\n"


def _inside(folder: Path, name: str) -> Path | None:
    """A record may come from someone else, so a name that leads out of its folder is not followed."""
    try:
        path = (folder / name).resolve()
        return path if path.is_relative_to(folder.resolve()) and path.is_file() else None
    except (OSError, ValueError):
        return None


class Log(NamedTuple):
    number: int
    run: RunEntry
    text: str


class Picture(NamedTuple):
    """Each side is a data: URL, or else a sentence that says why there is none."""

    name: str
    before: str
    after: str


@dataclass(frozen=True)
class Details:
    """What the page shows beyond the other formats. Most of it is read from the record's files."""

    report: view.Report
    prefix: str = ""  # of its anchors, on a page with several reports
    share: float = 1  # of the limits on its size
    most_passing: int | None = None

    def files(self) -> list[diffs.FileDiff]:
        diff = self._excerpt(reader.DIFF_FILE, int(self.share * _MOST_DIFF_BYTES))
        return diffs.file_diffs(diff, self.report.changed_lines)

    def groups(self) -> list[grid.Group]:
        return grid.groups(self.report.runs, self.most_passing)

    def logs(self) -> list[Log]:
        runs = self.report.runs
        most = min(_MOST_LOG_BYTES, int(self.share * _MOST_BYTES_OF_ALL_LOGS) // (len(runs) or 1))
        return [Log(number, run, self._excerpt(run.log, most, from_end=True)) for number, run in enumerate(runs)]

    def expectations(self) -> list[list[view.Expectation]]:
        """In groups that share a diff."""
        groups: list[list[view.Expectation]] = []
        for expectation in self.report.expectations:
            if not expectation.shares_a_diff:
                groups.append([])
            groups[-1].append(expectation)
        return groups

    def pictures(self) -> Iterator[Picture]:
        """An image is paired with the one of the same name that the same command left on the old code."""
        before: dict[tuple[str, str], str] = {}
        after: dict[tuple[str, str], str] = {}
        for run in sorted(self.report.runs, key=lambda run: (run.attempt, run.side == "base")):
            if run.side in grid.SIDES and (run.tree == self.report.tree or run.side in ("base", "flip")):
                for name, path in pictures(run.artifacts).items():
                    (after if run.tree == self.report.tree else before).setdefault((run.command, name), path)
        room = self.share * _MOST_BYTES_OF_ALL_PICTURES
        for key in after | before:
            names = (before.get(key, ""), after.get(key, ""))
            paths = [_inside(self.report.folder, name) for name in names]
            size = sum(path.stat().st_size for path in paths if path)
            if size <= room:
                room -= size
                yield Picture(key[1], *(_data_url(path) if path else "There is no such image." for path in paths))
            else:
                yield Picture(key[1], *(f"See {name} in the record." if name else "There is none." for name in names))

    def _excerpt(self, name: str, most: int, from_end: bool = False) -> str:
        path = _inside(self.report.folder, name)
        if path is None:
            return f"({name} is missing from the record.)"
        left_out = max(0, path.stat().st_size - most)
        with path.open("rb") as file:
            file.seek(left_out if from_end else 0)
            text = strip_controls(file.read(most).decode(errors="replace"))
        if not left_out:
            return text
        note = f"({left_out:,} more bytes are in {name}.)"
        return f"{note}\n{text}" if from_end else f"{text}\n{note}"


def _data_url(path: Path) -> str:
    return f"data:{PICTURE_TYPES.get(path.suffix.lower(), '')};base64,{base64.b64encode(path.read_bytes()).decode()}"
