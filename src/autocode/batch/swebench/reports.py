"""Writes SWE-bench's report.json for each prediction, and its summary for each model."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import orjson

from autocode.batch.results import BatchResult
from autocode.batch.swebench.instance import NO_PATCH, Grade, Prediction
from autocode.record import atomic

REPORT = "report.json"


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
        "autocode": row.model_dump(include={"verdict", "reward", "reasons", "record"}),
    }
    (out / row.id).mkdir(parents=True, exist_ok=True)
    atomic.write(out / row.id / REPORT, orjson.dumps({prediction.instance.id: report}, option=orjson.OPT_INDENT_2))
    return row.model_copy(update={"resolved": resolved})


def write_summaries(out: Path, rows: Iterable[BatchResult], instances: Sequence[str]) -> None:
    by_model: dict[str, dict[str, BatchResult]] = defaultdict(dict)
    for row in rows:
        if row.resolved is not None:
            model, _, instance = row.id.partition("/")
            by_model[model][instance] = row
    for model, graded in by_model.items():
        summary = orjson.dumps(_summary(graded, instances), option=orjson.OPT_INDENT_2)
        atomic.write(out / f"{model}.{out.resolve().name}.json", summary)


def _summary(rows: dict[str, BatchResult], instances: Sequence[str]) -> dict[str, Any]:
    kinds = {name: _kind(row) for name, row in sorted(rows.items())}
    ids = {"submitted": list(kinds), "completed": [name for name in kinds if rows[name].record]}
    for kind in ("resolved", "unresolved", "infra_failure", "ambiguous_failure", "empty_patch", "error"):
        ids[kind] = [name for name in kinds if kinds[name] == kind]
    return {
        "schema_version": 2,
        "total_instances": len(instances),
        **{f"{kind}_instances": len(names) for kind, names in ids.items()},
        **{f"{kind}_ids": names for kind, names in ids.items()},
        "incomplete_ids": sorted(set(instances) - rows.keys()),
        "failure_reasons": {name: " ".join(rows[name].reasons[:1]) for name in ids["infra_failure"] + ids["error"]},
    }


def _kind(row: BatchResult) -> str:
    if row.resolved:
        return "resolved"
    if row.reward is None:
        return "infra_failure"
    return "unresolved" if row.record else "empty_patch" if row.reasons == [NO_PATCH] else "error"
