"""`autocode show`."""

import argparse
import sys
from pathlib import Path

from autocode.cli import terminal
from autocode.cli.parser import Parser, add_workspace_flag
from autocode.git.run import locate
from autocode.model.errors import Refused
from autocode.pipeline.staleness import staleness
from autocode.record import reader, view
from autocode.record.render import FORMATS, render

_ABOUT = """\
Examples:
  autocode show
  autocode show --format html > ../report.html

Prints a record, and leaves it as it is. The exit code is 0 whatever the verdict was."""


def main(argv: list[str]) -> int:
    args = _parser().parse_args(argv)
    path = args.record or _newest(args.workspace or Path.cwd())
    results = path if path.name == reader.RESULTS_FILE else path / reader.RESULTS_FILE
    page = _batch(results, args.format) if results.is_file() else render(args.format, _report(path, args.workspace))
    if args.format == "text":
        terminal.show(page)
    else:
        sys.stdout.buffer.write(page.encode())  # these formats are UTF-8 in any locale
    return 0


def _parser() -> argparse.ArgumentParser:
    parser = Parser(prog="autocode show", description=_ABOUT)
    parser.add_argument(
        "record", nargs="?", type=Path, metavar="RECORD", help="a record or a batch's folder (the newest record)"
    )
    formats = "; ".join(f"{name}: {purpose}" for name, purpose in FORMATS.items())
    parser.add_argument("--format", choices=FORMATS, default="text", metavar="FORMAT", help=formats)
    add_workspace_flag(parser)
    return parser


def _newest(workspace: Path) -> Path:
    folders = reader.folders(locate(workspace).root)
    if not folders:
        raise Refused("This repository has no records yet. Run `autocode verify`, or name a record's folder.")
    return folders[0]


def _report(path: Path, workspace: Path | None) -> view.Report:
    try:
        record = reader.load(path)
    except reader.Damaged as damage:
        return view.build(_unchecked(path), stale=str(damage))
    return view.build(record, stale=staleness(record, workspace) or "")


def _unchecked(path: Path) -> reader.Record:
    try:
        return reader.load_unchecked(path)
    except reader.Damaged as damage:
        raise Refused(f"The record at {path} cannot be shown: {damage}. Run `autocode verify` again.") from damage


def _batch(results: Path, format_name: str) -> str:
    from autocode.batch.folder import read_header
    from autocode.record.render import html, text  # Jinja2 is slow to load

    renderers = {"text": text.render_batch, "html": html.render_batch}
    if format_name not in renderers:
        raise Refused(f"A batch has no {format_name} report. Use --format text or html, or name one of its records.")
    try:
        ids = read_header(results.parent).ids
    except Refused:  # the rows were copied without it
        ids = []
    return renderers[format_name](reader.read_batch(results, ids))
