"""Reads SWE-bench's instances and predictions into a batch's entries."""

import json
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Literal, TextIO, TypeVar

from pydantic import BaseModel, BeforeValidator, Field, ValidationError

from autocode.batch.entries import Entry, json_lines, opened_text
from autocode.batch.swebench import Instance, Prediction
from autocode.inputs import documents
from autocode.inputs.files import DATA_SET
from autocode.model.errors import Refused
from autocode.model.text import one_line, without_logins

Model = TypeVar("Model", bound=BaseModel)
_FolderName = Annotated[str, Field(pattern=r"^[^./\x00-\x1f][^/\x00-\x1f]*$", max_length=200)]
_TestList = Annotated[  # the data sets hold it as a list, or as JSON in a string
    tuple[str, ...], BeforeValidator(lambda value: json.loads(value) if isinstance(value, str) else value)
]
_ModelName = Annotated[_FolderName, BeforeValidator(lambda name: str(name).replace("/", "__").lstrip("."))]


class _Instance(BaseModel):
    instance_id: _FolderName
    repo: str
    base_commit: str
    patch: str | None = None
    test_patch: str
    FAIL_TO_PASS: _TestList
    PASS_TO_PASS: _TestList
    eval_type: Literal["pass_and_fail", "fail_only", ""] | None = None

    @cached_property
    def for_grading(self) -> Instance:
        """One object, which all predictions for this instance share."""
        lists = self.FAIL_TO_PASS, self.PASS_TO_PASS
        return Instance(self.instance_id, self.test_patch, *lists, self.eval_type == "fail_only")


class _Prediction(BaseModel):
    instance_id: str
    model_name_or_path: _ModelName
    model_patch: str | None

    model_config = {"protected_namespaces": ()}


def read_entries(
    instances_file: Path,
    predictions_file: str,
    repos: Sequence[str],
    commands: Sequence[str],
    defaults: Mapping[str, Any],
) -> tuple[list[Entry], list[str]]:
    """The entries, and the ids of all the instances. The word `gold` for the predictions grades the reference fixes."""
    instances = _instances(instances_file)
    workspaces = _workspaces(repos)
    command_by_repo = _test_commands(commands, workspaces)
    entries = []
    for place, row in _predictions(predictions_file, instances):
        instance = instances.get(row.instance_id)
        if instance is None:
            raise Refused(
                f"{place}: {instances_file} has no instance {one_line(row.instance_id)}."
                " Add the instance, or remove the prediction."
            )
        if instance.repo not in workspaces:
            raise Refused(f"{place} needs the repository {instance.repo}. Add --repo {instance.repo}=PATH.")
        command = command_by_repo[instance.repo]
        if not command:
            raise Refused(f"{place} needs the command that runs {instance.repo}'s tests. Add --test-command.")
        options = {"workspace": workspaces[instance.repo], "base": instance.base_commit, "criteria": _criteria(command)}
        prediction = Prediction(instance.for_grading, row.model_patch or "", command)
        obstacle = "" if prediction.has_patch else "The prediction has no patch."
        name = f"{row.model_name_or_path}/{row.instance_id}"
        entries.append(Entry(place, name, {**defaults, **options}, prediction, obstacle))
    return entries, list(instances)


def _test_commands(given: Sequence[str], repos: Collection[str]) -> dict[str, str]:
    """By repository. `NAME=COMMAND` is for one of them, and any other command is for all the rest."""
    specific, general = {}, []
    for text in given:
        repo, _, command = text.partition("=")
        if repo in repos:
            specific[repo] = command
        else:
            general.append(text)
    if len(general) > 1:
        raise Refused("--test-command is given twice. Give one, or NAME=COMMAND for each --repo.")
    fallback = general[0] if general else ""
    return {repo: specific.get(repo) or fallback for repo in repos}


def _criteria(command: str) -> dict[str, Any]:
    """Criteria that serve only to have the command validated like any check. Grading puts its own plan in place."""
    row = {"id": "test-command", "criterion": "Its tests pass", "verification_method": command, "human_review": False}
    return {"intended_outcome": "The instance is resolved", "acceptance_criteria": [row]}


def _workspaces(repos: Sequence[str]) -> dict[str, str]:
    for repo in repos:
        if not re.fullmatch(r"[^=]+=.+", repo):
            raise Refused(f"--repo {without_logins(repo)} is not NAME=PATH. Give one like sympy/sympy=./sympy.")
    return dict(repo.split("=", 1) for repo in repos)


def _instances(path: Path) -> dict[str, _Instance]:
    instances: dict[str, _Instance] = {}
    for place, instance in _validated(_Instance, path):
        if instances.setdefault(instance.instance_id, instance) is not instance:
            raise Refused(f"{place} repeats the instance {instance.instance_id}. Keep one of them.")
    return instances


def _predictions(name: str, instances: Mapping[str, _Instance]) -> Iterator[tuple[str, _Prediction]]:
    if name != "gold":
        yield from _validated(_Prediction, Path(name))
        return
    for key, instance in instances.items():
        yield f"Instance {key}", _Prediction(instance_id=key, model_name_or_path="gold", model_patch=instance.patch)


def _validated(model: type[Model], path: Path) -> Iterator[tuple[str, Model]]:
    for place, row in _objects(path):
        try:
            yield place, model.model_validate(row)
        except ValidationError as error:
            first = error.errors()[0]
            field = first["loc"][0] if first["loc"] else "the entry"
            raise Refused(f"{place}: {field} is not as SWE-bench writes it ({first['msg']}). Fix it.") from error


def _objects(path: Path) -> Iterator[tuple[str, Any]]:
    """From a JSON list, a JSON object keyed by instance, or JSON lines."""
    if path.suffix == ".parquet":
        raise Refused(f"{path} is Parquet, which autocode does not read. Export it as JSON lines.")
    with opened_text(path, DATA_SET) as file:
        whole = None if _has_whole_lines(file) else _document(file, path)
        if isinstance(whole, dict):
            is_keyed = all(isinstance(value, dict) for value in whole.values())
            whole = [{"instance_id": key, **value} for key, value in whole.items()] if is_keyed else [whole]
        if isinstance(whole, list):
            yield from ((f"{path}, entry {number}", row) for number, row in enumerate(whole, 1))
        else:
            file.seek(0)
            yield from json_lines(file, path)


def _has_whole_lines(file: TextIO) -> bool:
    """Whether an object ends the first line and another starts the second. Such a file need not be held in memory."""
    lines = (line.strip() for line in iter(file.readline, "") if not line.isspace())
    return next(lines, "").endswith("}") and next(lines, "").startswith("{")


def _document(file: TextIO, path: Path) -> Any:
    file.seek(0)
    return documents.loads(file.read(), str(path), "Give JSON, or one object on each line.")
