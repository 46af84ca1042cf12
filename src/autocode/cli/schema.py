"""`autocode schema`."""

import json

from pydantic import BaseModel

from autocode.cli.parser import Parser
from autocode.inputs.criteria import Criteria
from autocode.record.formats import Evidence, VerdictFile

_MODELS: dict[str, type[BaseModel]] = {"criteria": Criteria, "verdict": VerdictFile, "evidence": Evidence}


def main(argv: list[str]) -> int:
    parser = Parser(prog="autocode schema", description="Prints a JSON Schema.")
    parser.add_argument("name", choices=_MODELS, metavar="|".join(_MODELS))
    schema = _MODELS[parser.parse_args(argv).name].model_json_schema()
    print(json.dumps({"$schema": "https://json-schema.org/draft/2020-12/schema", **schema}, indent=2))
    return 0
