"""Writes SWE-bench's report.json for each prediction, and its summary for each model."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import orjson

from autocode.batch.folder import BatchFolder, BatchResult, Header
from autocode.batch.swebench import Grade, Prediction
from autocode.inputs import files
from autocode.model.errors import Refused
from autocode.process import atomic
from autocode.record import outputs

REPORT = "report.json"
_CHECKSUM = {"checksum": outputs.BLANK_CHECKSUM}


def paths(out: Path, ids: Iterable[str]) -> set[Path]:
    """What grading these predictions writes."""
    return {path for name in ids for path in (out / name / REPORT, _summary_path(out, name.partition("/")[0]))}


def write_report(out: Path, row: BatchResult, prediction: Prediction, grade: Grade | None) -> BatchResult:
    """Returns the row with `resolved` filled in. Its id, MODEL/INSTANCE, is the report's folder."""
    resolved = bool(grade and grade.resolved)
    report: dict[str, Any] = {
        "patch_is_None": not prediction.has_patch,
        "patch_exists": prediction.has_patch,
        "patch_successfully_applied": grade is not None,
        "resolved": resolved,
        "infra_failure": row.reward is None and not resolved,
    }
    if grade:
        report["tests_status"] = grade.tests_status
    report["autocode"] = _CHECKSUM | row.model_dump(include={"verdict", "reward", "reasons", "record"})
    (out / row.id).mkdir(parents=True, exist_ok=True)
    _write(out / row.id / REPORT, {prediction.instance.id: report})
    return row.model_copy(update={"resolved": resolved})


def write_summaries(folder: BatchFolder, header: Header) -> None:
    """One for each model of this run. It covers all of that model's rows, also those of earlier runs."""
    models = {name.partition("/")[0] for name in header.ids if folder.rows[name].resolved is not None}
    by_model: dict[str, dict[str, BatchResult]] = defaultdict(dict)
    for row in folder.rows.values():
        model, _, instance = row.id.partition("/")
        if row.resolved is not None and model in models:
            by_model[model][instance] = row
    for model, rows in by_model.items():
        _write(_summary_path(folder.path, model), _summary(folder.path, rows, {*header.instances, *rows}))


def _summary_path(out: Path, model: str) -> Path:
    return out / f"{model}.{out.resolve().name}.json"


def _write(path: Path, document: Mapping[str, Any]) -> None:
    atomic.write(path, outputs.with_checksum(orjson.dumps(document, option=orjson.OPT_INDENT_2)))


def _summary(out: Path, rows: dict[str, BatchResult], instances: set[str]) -> dict[str, Any]:
    """`rows` are one model's, by instance."""
    kinds = {name: _kind(out, row) for name, row in sorted(rows.items())}
    ids = {"submitted": list(kinds), "completed": [name for name in kinds if rows[name].record]}
    for kind in ("resolved", "unresolved", "infra_failure", "ambiguous_failure", "empty_patch", "error"):
        ids[kind] = [name for name in kinds if kinds[name] == kind]
    # As in SWE-bench, these stay among the unresolved or the errors too, so that a rate has the whole denominator.
    ids["infra_failure"] = [name for name in kinds if rows[name].reward is None and not rows[name].resolved]
    return {
        "schema_version": 2,
        "autocode": _CHECKSUM,
        "total_instances": len(instances),
        **{f"{kind}_instances": len(names) for kind, names in ids.items()},
        **{f"{kind}_ids": names for kind, names in ids.items()},
        "incomplete_ids": sorted(instances - rows.keys()),
        "failure_reasons": {name: " ".join(rows[name].reasons[:1]) for name in ids["infra_failure"] + ids["error"]},
    }


def _kind(out: Path, row: BatchResult) -> str:
    if row.resolved:
        return "resolved"
    if row.record:
        return "unresolved"
    return "empty_patch" if _had_no_patch(out, row) else "error"


def _had_no_patch(out: Path, row: BatchResult) -> bool:
    """The row may be from an earlier run or from a shard, so only its report still knows."""
    try:
        reports = orjson.loads(files.read_bytes(out / row.id / REPORT, files.RECORD))
        return reports[row.id.partition("/")[2]]["patch_exists"] is False
    except (OSError, Refused, ValueError, LookupError, TypeError):  # it was removed or edited
        return False
