"""Holds a saved record against the present source. No check and no model is run."""

from pathlib import Path

from autocode.git.run import locate
from autocode.git.staleness import what_changed
from autocode.model.errors import Refused
from autocode.record import reader, result


def staleness(record: reader.Record, workspace: Path | None = None) -> str | None:
    """Why the record is stale, or None. A record that lies in a checkout's own folder moves with that checkout."""
    is_in_its_checkout = record.folder.parent.match(reader.RECORDS)
    root = workspace or (record.folder.parents[2] if is_in_its_checkout else Path(record.verification.root))
    try:
        return what_changed(locate(root), record.verification.source, record.verification.pins.base)
    except Refused:
        return f"its repository is not at {root} (name it with --workspace)"


def recheck(path: Path, workspace: Path | None = None) -> result.Result:
    try:
        record = reader.load(path)
    except reader.Damaged as damage:
        return result.stale(reader.folder_of(path), str(damage), None)
    change = staleness(record, workspace)
    return result.stale(record.folder, change, record) if change else result.current(record)
