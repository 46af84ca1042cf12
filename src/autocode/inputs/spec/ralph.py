"""Ralph's prd.json and its variants: each string in a story's `acceptanceCriteria` is one criterion."""

import re
from collections.abc import Iterator
from typing import Any

from pydantic import AliasChoices, Field

from autocode.inputs import documents
from autocode.inputs.documents import Strict, Text
from autocode.inputs.spec.spec_file import Imported, Item, SpecFile, within_limits

_STORIES = ("userStories", "stories")
_SPELLINGS = {"userstories": "userStories", "acceptancecriteria": "acceptanceCriteria"}


class _Story(Strict, extra="ignore"):  # `passes` and `status` are the agent's own claims
    id: Text | int | None = None
    title: str = ""
    description: str | None = None
    criteria: list[Text] | None = Field(None, alias="acceptanceCriteria")


class _Prd(Strict, extra="ignore"):
    goal: str | None = Field(None, validation_alias=AliasChoices("description", "overview", "project", "name"))
    stories: list[_Story] = Field(validation_alias=AliasChoices(*_STORIES))


def read(file: SpecFile) -> Imported | None:
    if not isinstance(file.json, dict) or "completionConditions" in file.json:
        return None
    document = _respelled(file.json)
    key = next((key for key in _STORIES if key in document), None)
    if key is None:
        return None
    if isinstance(document[key], list):
        document[key] = list(map(_respelled, document[key]))
    prd = documents.validate(_Prd, document, file.name, key)
    items = (item for number, story in enumerate(prd.stories, 1) for item in _items(story, number))
    note = "Its qualityGates were not run. To run one, pass it as --suite-command."
    notes = (note,) if document.get("qualitygates") else ()
    return Imported(prd.goal or file.name, within_limits(items, file.name), notes)


def _respelled(value: Any) -> Any:
    """Unknown keys are ignored here, so `acceptance_criteria` would otherwise be lost without a word."""
    if not isinstance(value, dict):
        return value
    respelled = {}
    for key, member in value.items():
        plain_key = re.sub(r"[\W_]", "", key.lower())
        respelled[_SPELLINGS.get(plain_key, plain_key)] = member
    return respelled


def _items(story: _Story, number: int) -> Iterator[Item]:
    """A story with no criteria is one itself. The title tells apart those that recur, such as "Typecheck passes"."""
    name = story.id if isinstance(story.id, str) else f"US-{story.id or number}"
    if not story.criteria:
        yield Item(name, ": ".join(filter(None, (story.title, story.description))))
    for position, text in enumerate(story.criteria or (), 1):
        yield Item(f"{name}.{position}", ": ".join(filter(None, (story.title, text))))
