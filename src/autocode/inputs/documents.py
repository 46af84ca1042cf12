"""Parses and validates JSON that users write, with one clear message for the first thing wrong."""

import json
import re
from collections.abc import Iterable, Mapping
from typing import Annotated, Any, TypeVar

from pydantic import AfterValidator, BaseModel, ConfigDict, ValidationError

from autocode.inputs import limits
from autocode.inputs.files import DuplicateKey, unique_keys
from autocode.model.errors import Refused
from autocode.model.text import one_line, suggestion

PLACEHOLDER = "FILL IN"

_NOT_TEXT = re.compile("[\0\ud800-\udfff]")
_STRING = re.compile(r'"(?:[^"\\]++|\\.)*+"?', re.DOTALL)
_HINTS = {
    **dict.fromkeys("\u201c\u201d'", " Use straight double quotes."),
    **dict.fromkeys("/#", " JSON has no comments."),
    **dict.fromkeys("}]", " Look for a comma after the last entry."),
    "`": " Remove the Markdown fence.",
}


def filled_in(text: str) -> str:
    if not text.strip():
        raise ValueError("is blank; fill it in")
    if text.startswith(PLACEHOLDER):
        raise ValueError("still holds the template's placeholder; fill it in")
    if _NOT_TEXT.search(text):
        raise ValueError("holds a character that is not text; remove it")
    return text


Text = Annotated[str, AfterValidator(filled_in)]


class Strict(BaseModel):
    model_config = ConfigDict(strict=True, extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)


Model = TypeVar("Model", bound=BaseModel)


def parse(text: str, name: str) -> Any:
    if not text.strip():
        raise Refused(f"{name} is empty. `autocode init` writes a template.")
    limits.refuse_past(limits.MAX_PARTS, sum(map(_STRING.sub("", text).count, ",[{")), "JSON values", name)
    try:
        return json.loads(text, object_pairs_hook=unique_keys)
    except DuplicateKey as error:
        raise Refused(f"{name}: {one_line(str(error))}. Keep one of them.") from error
    except json.JSONDecodeError as error:
        hint = _HINTS.get(text[error.pos : error.pos + 1], "")
        raise Refused(
            f"{name}, line {error.lineno}, column {error.colno}: not valid JSON ({error.msg}).{hint}"
            " `autocode init` writes a template."
        ) from error
    except (RecursionError, ValueError) as error:
        raise Refused(f"{name} is nested too deeply, or holds a number that is too long. Simplify it.") from error


def validate(model: type[Model], document: Any, name: str, rows: str) -> Model:
    """`rows` is the key of the list of conditions."""
    if not isinstance(document, dict):
        raise Refused(f'{name} must be a JSON object with the key "{rows}". `autocode init` writes a template.')
    if isinstance(document.get(rows), list) and len(document[rows]) > limits.MAX_CONDITIONS:
        raise Refused(
            f"{name}: {rows} has more than {limits.MAX_CONDITIONS} entries. Split it into several verifications."
        )
    try:
        return model.model_validate(document)
    except ValidationError as error:
        # A mistyped key also leaves the right one missing; the typo is the better thing to report.
        first = min(error.errors(), key=lambda problem: problem["type"] != "extra_forbidden")
        raise Refused(f"{name}: {_place(first['loc'], document)} {_problem(first, model)}") from error


def refuse_duplicates(ids: Iterable[str], name: str) -> None:
    seen = set()
    for each in ids:
        if each in seen:
            raise Refused(f"{name}: duplicate id {one_line(each)}. Give each condition its own.")
        seen.add(each)


def _place(location: tuple[int | str, ...], document: dict[str, Any]) -> str:
    place = "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in location).lstrip(".")
    row = document[str(location[0])][location[1]] if len(location) > 1 and isinstance(location[1], int) else None
    named = isinstance(row, dict) and isinstance(row.get("id"), str) and row["id"].strip()
    return one_line(f"{place} (in {named})" if named else place)


def _problem(error: Mapping[str, Any], model: type[BaseModel]) -> str:
    if error["type"] == "extra_forbidden":
        schema = model.model_json_schema()
        known = [key for part in (schema, *schema.get("$defs", {}).values()) for key in part.get("properties", ())]
        return "is an unknown key." + (suggestion(one_line(str(error["loc"][-1])), known) or " Remove it.")
    if error["type"] == "missing":
        return "is missing. Add it."
    if error["type"] == "too_short":
        return "is empty. Add at least one entry."
    if error["type"] == "model_type":
        return "should be a JSON object."
    return str(error["msg"]).removeprefix("Value error, ").removeprefix("Input ") + "."
