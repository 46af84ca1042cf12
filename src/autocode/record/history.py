"""The records in a checkout's own folder."""

from pathlib import Path

from autocode.record.reader import PINS_FILE
from autocode.record.writer import RECORDS


def folders(root: Path) -> list[Path]:
    """Newest first, by the time at which each run started, which begins its folder's name."""
    return sorted((path.parent for path in (root / RECORDS).glob(f"[!.]*/{PINS_FILE}")), reverse=True)
