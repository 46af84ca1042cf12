"""The forms in which a reviewer replies, and how they are read out of its text."""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Annotated, Any, TypeVar

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError

from autocode.model.text import one_line, strip_controls

Model = TypeVar("Model", bound=BaseModel)
_OBJECT_START = re.compile(r'\{\s*"')
_MOST_STARTS = 2000  # keeps a long reply that is full of braces from taking quadratic time


class Malformed(Exception):
    """The reply does not have the form that was asked for."""


class Citation(BaseModel):
    model_config = ConfigDict(strict=True, frozen=True)

    path: str
    start_line: int
    end_line: int
    quote: str


class TestFile(BaseModel):
    """A new test file that a reviewer wrote, for an objection or a challenge."""

    __test__ = False
    model_config = ConfigDict(strict=True, frozen=True)

    path: Annotated[str, Field(min_length=1), AfterValidator(lambda path: path.removeprefix("./"))]
    content: str = Field(max_length=100_000)
    reason: str = Field(default="", max_length=10_000)


class Requested(BaseModel):
    """One of the things that a condition asks for."""

    model_config = ConfigDict(strict=True, frozen=True)

    request: str
    done: bool


class ConditionReply(BaseModel):
    """A reviewer's answer about one condition."""

    model_config = ConfigDict(strict=True, frozen=True)

    id: str
    met: bool
    confidence: float = Field(ge=0, le=1, allow_inf_nan=False)
    reason: str = ""
    evidence: list[Citation] = []
    asked: list[Requested] = []
    test: TestFile | None = None


def _closed(**properties: object) -> dict[str, object]:
    """Strict structured output takes only objects with every key required, and no references."""
    return {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}


_TEXT, _LINE = {"type": "string"}, {"type": "integer"}
_CITATION = _closed(path=_TEXT, start_line=_LINE, end_line=_LINE, quote=_TEXT)
_ROW = _closed(
    id=_TEXT,
    asked={"type": "array", "items": _closed(request=_TEXT, done={"type": "boolean"})},
    reason=_TEXT,
    evidence={"type": "array", "items": _CITATION},
    met={"type": "boolean"},
    confidence={"type": "number", "description": "From 0 to 1"},
    test={"anyOf": [_closed(path=_TEXT, content=_TEXT), {"type": "null"}]},
)
JUDGE_SCHEMA = _closed(perCondition={"type": "array", "items": _ROW})
RESTATE_SCHEMA = _closed(restatement=_TEXT)
CHALLENGE_SCHEMA = _closed(tests={"type": "array", "items": _closed(path=_TEXT, reason=_TEXT, content=_TEXT)})
MOST_CHALLENGE_FILES = 5


def read_rows(text: str, asked: Sequence[str]) -> dict[str, ConditionReply]:
    """The answers by condition. A no outweighs a yes, and a reply with a no is never malformed: it gets no retry."""
    lists = [answer for answer in _answers(text, "perCondition") if isinstance(answer, list)]
    if not lists:
        raise Malformed("`perCondition` is not a list")
    entries = [entry for answer in lists for entry in answer]
    rows = [entry for entry in entries if isinstance(entry, dict) and entry.get("id") in asked]
    objections = {row["id"]: _objection(row) for row in rows if row.get("met") is False}
    approvals: dict[str, ConditionReply] = {}
    for name in set(asked) - set(objections):
        try:
            approvals |= _approval([row for row in rows if row["id"] == name])
        except Malformed:
            if not objections:
                raise
    return approvals | objections


def read_restatement(text: str, original: str) -> str:
    restatement = _answers(text, "restatement")[-1]
    if not isinstance(restatement, str) or not _words(restatement):
        raise Malformed("`restatement` holds no text")
    if _words(restatement) == _words(original):
        raise Malformed("`restatement` only repeats the condition")
    return strip_controls(restatement.strip())


def read_challenges(text: str) -> list[TestFile]:
    tests = _answers(text, "tests")[-1]
    if not isinstance(tests, list):
        raise Malformed("`tests` is not a list")
    files = [_validated(TestFile, entry) for entry in tests[:MOST_CHALLENGE_FILES]]
    return list({file.path: file for file in files}.values())


def as_sentence(text: str) -> str:
    """A reviewer's or an engine's own words, made fit to end one of our messages."""
    line = one_line(text, 1000)
    return line if line.endswith((".", "!", "?", "…")) else line + "."


def _validated(model: type[Model], entry: object) -> Model:
    try:
        return model.model_validate(entry)
    except ValidationError as error:
        problem = error.errors()[0]
        raise Malformed(f"`{'.'.join(map(str, problem['loc']))}`: {problem['msg']}") from error


def _words(text: str) -> list[str]:
    return re.findall(r"\w+", text.casefold())


def _approval(entries: list[dict[str, Any]]) -> dict[str, ConditionReply]:
    rows = [_validated(ConditionReply, entry | {"test": None}) for entry in entries]
    if any(row != rows[0] for row in rows):
        raise Malformed("it answers one condition twice")
    return {row.id: row for row in rows}


def _objection(entry: dict[str, Any]) -> ConditionReply:
    """A no counts even if it is malformed, so this keeps whatever is usable."""
    evidence, reason = entry.get("evidence"), entry.get("reason")
    citations = []
    for item in evidence if isinstance(evidence, list) else []:
        with suppress(ValidationError):
            citations.append(Citation.model_validate(item))
    reason = strip_controls(reason) if isinstance(reason, str) else ""
    row = {"id": entry["id"], "met": False, "confidence": 0, "reason": reason, "evidence": citations}
    for key in ("confidence", "test"):
        with suppress(ValidationError):
            ConditionReply.model_validate(row | {key: entry.get(key)})
            row[key] = entry.get(key)
    return ConditionReply.model_validate(row)


def _answers(text: str, key: str) -> list[object]:
    answers = [document[key] for document in _objects(text) if key in document]
    if not answers:
        raise Malformed(f"it holds no JSON object with `{key}`: {one_line(text, 200)!r}")
    return answers


def _objects(text: str) -> Iterator[dict[str, object]]:
    """The JSON objects that begin a line or end the text. One in the middle of a sentence is only being quoted."""
    decoder = json.JSONDecoder(object_pairs_hook=_without_duplicates)
    text = text.removeprefix("\ufeff").strip().removesuffix("```").rstrip()
    end = 0
    for _ in range(_MOST_STARTS):
        if not (match := _OBJECT_START.search(text, end)):
            return
        try:
            document, end = decoder.raw_decode(text, match.start())
        except (ValueError, RecursionError):
            end = match.end()
            continue
        line_start = text.rfind("\n", 0, match.start()) + 1
        if end == len(text) or not text[line_start : match.start()].strip():
            yield document
    raise Malformed("it holds too many JSON objects")


def _without_duplicates(pairs: list[tuple[str, object]]) -> dict[str, object]:
    """An object that repeats a key is not read, unless it says no somewhere. Then it says no."""
    document = dict(pairs)
    if len(document) < len(pairs):
        if not any(key == "met" and value is False for key, value in pairs):
            raise ValueError("a key is repeated")
        document["met"] = False
    return document
