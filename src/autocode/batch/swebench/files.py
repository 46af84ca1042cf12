"""Reads SWE-bench's instances and predictions into a batch's entries."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, TextIO, TypeVar

from pydantic import BaseModel, BeforeValidator, Field, ValidationError

from autocode.batch.entries import Entry, json_lines, opened_text
from autocode.batch.swebench.instance import NO_PATCH, Instance, Prediction
from autocode.inputs.files import DATA_SET, DuplicateKey, unique_keys
from autocode.model.errors import Refused
from autocode.model.text import one_line, without_logins

Model = TypeVar("Model", bound=BaseModel)
_FolderName = Annotated[str, Field(pattern=r"^[^./\x00-\x1f][^/\x00-\x1f]*$", max_length=200)]
_TestList = Annotated[
    tuple[str, ...], BeforeValidator(lambda each: json.loads(each) if isinstance(each, str) else each)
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

    @cached_property
    def shared(self) -> Instance:
        return Instance(self.instance_id, self.test_patch, self.FAIL_TO_PASS, self.PASS_TO_PASS)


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
    named = {name: rest for name, _, rest in (each.partition("=") for each in commands) if name in workspaces}
    usual = [each for each in commands if each.partition("=")[0] not in workspaces]
    if len(usual) > 1:
        raise Refused("--test-command is given twice. Give one, or NAME=COMMAND for each --repo.")
    entries = []
    for place, found in _predictions(predictions_file, instances):
        if (instance := instances.get(found.instance_id)) is None:
            raise Refused(
                f"{place}: {instances_file} has no instance {one_line(found.instance_id)}. Add it, or drop this."
            )
        if instance.repo not in workspaces:
            raise Refused(f"{place} needs the repository {instance.repo}. Add --repo {instance.repo}=PATH.")
        if not (command := named.get(instance.repo) or next(iter(usual), None)):
            raise Refused(f"{place} needs the command that runs {instance.repo}'s tests. Add --test-command.")
        options = {**defaults, "workspace": workspaces[instance.repo], "base": instance.base_commit}
        prediction = Prediction(instance.shared, found.model_patch or "", command)
        obstacle = "" if prediction.patch.strip() else NO_PATCH
        name = f"{found.model_name_or_path}/{found.instance_id}"
        entries.append(Entry(place, name, options | {"criteria": _criteria(command)}, prediction, obstacle))
    return entries, list(instances)


def _criteria(command: str) -> dict[str, Any]:
    """Has the command checked like any other. Grading then puts its own plan in the place of this one."""
    row = {"id": "test-command", "criterion": "Its tests pass", "verification_method": command, "human_review": False}
    return {"intended_outcome": "The instance is resolved", "acceptance_criteria": [row]}


def _workspaces(repos: Sequence[str]) -> dict[str, str]:
    for each in repos:
        if not re.fullmatch(r"[^=]+=.+", each):
            raise Refused(f"--repo {without_logins(each)} is not NAME=PATH. Give one like sympy/sympy=./sympy.")
    return dict(each.split("=", 1) for each in repos)


def _instances(path: Path) -> dict[str, _Instance]:
    instances: dict[str, _Instance] = {}
    for place, found in _validated(_Instance, path):
        if instances.setdefault(found.instance_id, found) is not found:
            raise Refused(f"{place} repeats the instance {found.instance_id}. Keep one of them.")
    return instances


def _predictions(name: str, instances: Mapping[str, _Instance]) -> Iterator[tuple[str, _Prediction]]:
    if name != "gold":
        yield from _validated(_Prediction, Path(name))
        return
    for key, instance in instances.items():
        yield f"Instance {key}", _Prediction(instance_id=key, model_name_or_path="gold", model_patch=instance.patch)


def _validated(model: type[Model], path: Path) -> Iterator[tuple[str, Model]]:
    for place, found in _objects(path):
        try:
            yield place, model.model_validate(found)
        except ValidationError as error:
            first = error.errors()[0]
            field = first["loc"][0] if first["loc"] else "the entry"
            raise Refused(f"{place}: {field} is not as SWE-bench writes it ({first['msg']}). Fix it.") from error


def _objects(path: Path) -> Iterator[tuple[str, Any]]:
    """From a JSON list, a JSON object keyed by instance, or JSON lines."""
    if path.suffix == ".parquet":
        raise Refused(f"{path} is Parquet, which is not read. Export it as JSON lines.")
    with opened_text(path, DATA_SET) as file:
        whole = None if _has_whole_lines(file) else _document(file, path)
        if isinstance(whole, dict):
            keyed = all(isinstance(value, dict) for value in whole.values())
            whole = [{"instance_id": key, **value} for key, value in whole.items()] if keyed else [whole]
        if isinstance(whole, list):
            yield from ((f"{path}, entry {number}", found) for number, found in enumerate(whole, 1))
        else:
            file.seek(0)
            yield from json_lines(file, path)


def _has_whole_lines(file: TextIO) -> bool:
    """Whether an object ends the first line and another starts the second. Such a file need not be held in memory."""
    lines = (line.strip() for line in iter(file.readline, "") if not line.isspace())
    return next(lines, "").endswith("}") and next(lines, "").startswith("{")


def _document(file: TextIO, path: Path) -> Any:
    file.seek(0)
    text = file.read()
    try:
        return json.loads(text, object_pairs_hook=unique_keys)
    except DuplicateKey as error:
        raise Refused(f"{path}: {one_line(str(error))}. Keep one of them.") from error
    except json.JSONDecodeError as error:
        place = f"{path}, line {error.lineno}, column {error.colno}"
        raise Refused(f"{place}: not valid JSON ({error.msg}). Give JSON, or one object on each line.") from error
    except (RecursionError, ValueError) as error:
        raise Refused(f"{path} is nested too deeply, or holds a number that is too long. Fix it.") from error
