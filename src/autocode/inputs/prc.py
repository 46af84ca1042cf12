"""The production-ready conditions, kept as data in conditions/prc.json."""

import json
from dataclasses import replace
from importlib import resources

from autocode.model.conditions import Condition, Plan


def with_prc(plan: Plan) -> Plan:
    taken = {condition.id for condition in plan.conditions}
    added = [
        Condition(
            row["id"], row["criterion"], row["hint"], builtin=None if row["judge"] == "reviewer" else row["judge"]
        )
        for row in json.loads(resources.files("autocode").joinpath("conditions/prc.json").read_bytes())["conditions"]
        if row["id"] not in taken
    ]
    return replace(plan, conditions=(*plan.conditions, *added))
