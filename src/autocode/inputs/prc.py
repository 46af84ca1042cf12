"""The production-ready conditions, kept as data in conditions/prc.json."""

import json
from dataclasses import replace
from pathlib import Path

from autocode.model.conditions import Condition, Plan

_PACKAGE = Path(__file__).parents[1]
_PLACES = (_PACKAGE / "conditions", _PACKAGE.parents[1] / "conditions")  # in a wheel, and in a source checkout


def with_prc(plan: Plan) -> Plan:
    folder = next((place for place in _PLACES if (place / "prc.json").is_file()), _PLACES[0])
    taken = {condition.id for condition in plan.conditions}
    added = [
        Condition(
            row["id"], row["criterion"], row["hint"], builtin=None if row["judge"] == "reviewer" else row["judge"]
        )
        for row in json.loads((folder / "prc.json").read_bytes())["conditions"]
        if row["id"] not in taken
    ]
    return replace(plan, conditions=(*plan.conditions, *added))
