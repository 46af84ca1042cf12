"""Parses and validates JSON that users write, with one clear message for the first thing wrong."""

import json
import re
from collections.abc import Iterable, Mapping
from typing import Annotated, Any, TypeVar

from pydantic import AfterValidator, BaseModel, ConfigDict, ValidationError

from autocode.inputs.files import MAX_CONDITIONS, MAX_PARTS, DuplicateKey, refuse_past, unique_keys
from autocode.model.errors import Refused
from autocode.model.text import one_line, suggestion

PLACEHOLDER = "FILL IN"

_NOT_TEXT = re.compile("[\0\ud800-\udfff]")
_STRING = re.compile(r'"(?:[^"\\]++|\\.)*+"?', re.DOTALL)
_SEE_TEMPLATE = "`autocode init` writes a template."
# The likely mistake, by the character at which the parser stopped.
_ADVICE = {
    **dict.fromkeys("\u201c\u201d'", " Use straight double quotes."),
    **dict.fromkeys("/#", " JSON has no comments."),
    **dict.fromkeys("}]", " Look for a comma after the last entry."),
    "`": " Remove the Markdown fence.",
}


def filled_in(text: str) -> str:
    """A validator. Its error goes on from the name of the field, as in "goal is blank"."""
    if not text.strip():
        raise ValueError("is blank; fill it in")
    if text.startswith(PLACEHOLDER):
        raise ValueError("still holds the template's placeholder; fill it in")
    if _NOT_TEXT.search(text):
        raise ValueError("holds a NUL or a broken Unicode character; remove it")
    return text


Text = Annotated[str, AfterValidator(filled_in)]


class Strict(BaseModel):
    model_config = ConfigDict(strict=True, extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)


Model = TypeVar("Model", bound=BaseModel)


def parse(text: str, name: str) -> Any:
    if not text.strip():
        raise Refused(f"{name} is empty. {_SEE_TEMPLATE}")
    without_strings = _STRING.sub("", text)
    refuse_past(MAX_PARTS, sum(without_strings.count(mark) for mark in ",[{"), "JSON values", name)
    return loads(text, name, _SEE_TEMPLATE)


def loads(text: str, name: str, remedy: str) -> Any:
    """`remedy` ends the message for text that is not JSON."""
    try:
        return json.loads(text, object_pairs_hook=unique_keys)
    except DuplicateKey as error:
        raise Refused(f"{name}: {one_line(str(error))}. Keep one of them.") from error
    except json.JSONDecodeError as error:
        place = f"{name}, line {error.lineno}, column {error.colno}"
        advice = _ADVICE.get(text[error.pos : error.pos + 1], "")
        raise Refused(f"{place}: not valid JSON ({error.msg}).{advice} {remedy}") from error
    except (RecursionError, ValueError) as error:
        raise Refused(f"{name} is nested too deeply, or holds a number that is too long. Simplify it.") from error


def validate(model: type[Model], document: Any, name: str, list_key: str) -> Model:
    """`list_key` is the key under which the document lists its conditions."""
    if not isinstance(document, dict):
        raise Refused(f'{name} must be a JSON object with the key "{list_key}". {_SEE_TEMPLATE}')
    rows = document.get(list_key)
    if isinstance(rows, list) and len(rows) > MAX_CONDITIONS:
        raise Refused(
            f"{name}: {list_key} has more than {MAX_CONDITIONS} entries. Split it into several verifications."
        )
    try:
        return model.model_validate(document)
    except ValidationError as error:
        # A mistyped key also leaves the right one missing; the typo is the better thing to report.
        unknown_keys = [problem for problem in error.errors() if problem["type"] == "extra_forbidden"]
        first = (unknown_keys or error.errors())[0]
        raise Refused(f"{name}: {_place(first['loc'], document)} {_problem(first, model)}") from error


def refuse_duplicates(ids: Iterable[str], name: str) -> None:
    seen = set()
    for condition_id in ids:
        if condition_id in seen:
            raise Refused(f"{name}: duplicate id {one_line(condition_id)}. Give each condition an id of its own.")
        seen.add(condition_id)


def _place(location: tuple[int | str, ...], document: dict[str, Any]) -> str:
    """Such as `acceptance_criteria[2].criterion (in C3)`."""
    place = "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in location).lstrip(".")
    if len(location) > 1 and isinstance(location[1], int):
        row = document[str(location[0])][location[1]]
        row_id = row.get("id") if isinstance(row, dict) else None
        if isinstance(row_id, str) and row_id.strip():
            place += f" (in {row_id.strip()})"
    return one_line(place)


def _problem(error: Mapping[str, Any], model: type[BaseModel]) -> str:
    if error["type"] == "extra_forbidden":
        schema = model.model_json_schema()
        objects = [schema, *schema.get("$defs", {}).values()]
        known_keys = [key for definition in objects for key in definition.get("properties", ())]
        return "is an unknown key." + (suggestion(one_line(str(error["loc"][-1])), known_keys) or " Remove it.")
    if error["type"] == "missing":
        return "is missing. Add it."
    if error["type"] == "too_short":
        return "is empty. Add at least one entry."
    if error["type"] == "model_type":
        return "should be a JSON object."
    return str(error["msg"]).removeprefix("Value error, ").removeprefix("Input ") + "."
