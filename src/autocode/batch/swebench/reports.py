"""Writes SWE-bench's report.json for each prediction, and its summary for each model."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import orjson

from autocode.batch.results import BatchResult
from autocode.batch.swebench.instance import NO_PATCH, Grade, Prediction
from autocode.record import atomic, outputs

REPORT = "report.json"
_CHECKSUM = {"checksum": outputs.BLANK_CHECKSUM}


def paths(out: Path, ids: Iterable[str]) -> set[Path]:
    """What grading these predictions writes."""
    return {path for name in ids for path in (out / name / REPORT, _summary_path(out, name.partition("/")[0]))}


def is_replaceable(path: Path) -> bool:
    return outputs.is_replaceable(path, _has_our_form)


def write_report(out: Path, row: BatchResult, prediction: Prediction, grade: Grade | None) -> BatchResult:
    """Returns the row with `resolved` filled in. Its id, MODEL/INSTANCE, is the report's folder."""
    resolved = bool(grade and grade.resolved)
    report: dict[str, Any] = {
        "patch_is_None": not prediction.patch.strip(),
        "patch_exists": bool(prediction.patch.strip()),
        "patch_successfully_applied": grade is not None,
        "resolved": resolved,
        "infra_failure": row.reward is None and not resolved,
        **({"tests_status": grade.tests_status} if grade else {}),
        "autocode": _CHECKSUM | row.model_dump(include={"verdict", "reward", "reasons", "record"}),
    }
    (out / row.id).mkdir(parents=True, exist_ok=True)
    _write(out / row.id / REPORT, {prediction.instance.id: report})
    return row.model_copy(update={"resolved": resolved})


def write_summaries(out: Path, rows: Mapping[str, BatchResult], ids: Iterable[str], instances: Sequence[str]) -> None:
    """One for each model that `ids` name. It covers all of that model's rows, also those of earlier runs."""
    models = {name.partition("/")[0] for name in ids if rows[name].resolved is not None}
    by_model: dict[str, dict[str, BatchResult]] = defaultdict(dict)
    for row in rows.values():
        model, _, instance = row.id.partition("/")
        if row.resolved is not None and model in models:
            by_model[model][instance] = row
    for model, graded in by_model.items():
        _write(_summary_path(out, model), _summary(graded, {*instances, *graded}))


def _summary_path(out: Path, model: str) -> Path:
    return out / f"{model}.{out.resolve().name}.json"


def _write(path: Path, document: Mapping[str, Any]) -> None:
    atomic.write(path, outputs.with_checksum(orjson.dumps(document, option=orjson.OPT_INDENT_2)))


def _has_our_form(data: bytes) -> bool:
    """SWE-bench's own harness indents by four, and an editor seldom keeps our exact bytes."""
    try:
        is_as_we_format = orjson.dumps(orjson.loads(data), option=orjson.OPT_INDENT_2) == data
    except (orjson.JSONDecodeError, orjson.JSONEncodeError):
        return False
    return is_as_we_format and (b'\n    "autocode": {' in data or b'\n  "failure_reasons": {' in data)


def _summary(rows: dict[str, BatchResult], instances: set[str]) -> dict[str, Any]:
    kinds = {name: _kind(row) for name, row in sorted(rows.items())}
    ids = {"submitted": list(kinds), "completed": [name for name in kinds if rows[name].record]}
    for kind in ("resolved", "unresolved", "infra_failure", "ambiguous_failure", "empty_patch", "error"):
        ids[kind] = [name for name in kinds if kinds[name] == kind]
    return {
        "schema_version": 2,
        "autocode": _CHECKSUM,
        "total_instances": len(instances),
        **{f"{kind}_instances": len(names) for kind, names in ids.items()},
        **{f"{kind}_ids": names for kind, names in ids.items()},
        "incomplete_ids": sorted(instances - rows.keys()),
        "failure_reasons": {name: " ".join(rows[name].reasons[:1]) for name in ids["infra_failure"] + ids["error"]},
    }


def _kind(row: BatchResult) -> str:
    if row.resolved:
        return "resolved"
    if row.reward is None:
        return "infra_failure"
    return "unresolved" if row.record else "empty_patch" if row.reasons == [NO_PATCH] else "error"
