"""A batch's results.jsonl, as `autocode show` reads it."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from pydantic import BaseModel, ValidationError

from autocode.inputs import files
from autocode.model.errors import Refused
from autocode.model.findings import Verdict
from autocode.model.text import count

RESULTS_FILE = "results.jsonl"


class BatchRow(BaseModel):
    id: str
    verdict: Verdict
    reasons: list[str] = []
    record: str | None = None
    reward: float | None = None
    seconds: float | None = None
    proof_kind: str | None = None
    resolved: bool | None = None


def read(path: Path) -> list[BatchRow]:
    rows = {}
    with files.opened(path, files.RECORD) as lines:
        for number, line in enumerate(lines, 1):
            try:
                row = BatchRow.model_validate_json(line)
            except ValidationError as error:
                if line.strip() and line.endswith(b"\n"):  # a running batch may be halfway through its last line
                    raise Refused(f"Line {number} of {path} is not a result. Take it out.") from error
            else:
                rows[row.id] = row
    return list(rows.values())


def tally(rows: Sequence[BatchRow]) -> str:
    seen = Counter(row.verdict for row in rows)
    return f"{count(len(rows), 'candidate')}: {seen['PASS']} PASS, {seen['FAIL']} FAIL, {seen['UNVERIFIED']} UNVERIFIED"
