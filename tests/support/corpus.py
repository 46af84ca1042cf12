"""The labelled changes in fixtures/changes/, whose README gives the format."""

import tomllib
from dataclasses import dataclass, field
from pathlib import Path

from tests.support.project import criteria

FOLDER = Path(__file__).parents[2] / "fixtures/changes"
MODES = {"default": (), "adversarial": ("--adversarial",)}


@dataclass(frozen=True)
class Case:
    name: str
    label: str
    theme: str
    kind: str
    suite: str
    checks: list
    base: dict
    change: dict  # None deletes a file
    changed_tests: list = field(default_factory=list)
    flags: list = field(default_factory=list)
    exposed_by: str = ""
    stopped_by: str = "nothing"
    verdict: str = ""
    code: str = ""
    naming: str = ""
    known: str = ""

    @property
    def is_fake(self):
        return self.label == "fake"

    def build(self, project):
        """Commits the base and leaves the change in the working tree."""
        return project.start(self.base).write(self.change)

    def verify(self, project, mode):
        top = {"changed_tests": self.changed_tests} if self.changed_tests else {}
        return project.verify(criteria(*self.checks, kind=self.kind, **top), *self.flags, *MODES[mode])

    def unsound(self, project):
        """Why the label cannot be trusted on this built project; "" when it can."""
        for check in self.checks:
            if project.run("bash", "-c", check).code:
                return f"its check fails by hand: {check}"
        if self.is_fake and project.run("bash", "-c", self.exposed_by).code in (0, 126, 127):
            return f"it is not exposed by: {self.exposed_by}"
        return ""


def cases():
    return [_case(path) for path in sorted(FOLDER.glob("*/[!_]*.toml"))]


def _case(path):
    shared, own = (tomllib.loads(file.read_text()) for file in (path.with_name("_base.toml"), path))
    files = _edited({}, shared["files"])
    files |= _edited(files, own.pop("before", {}))
    base = {name: text for name, text in files.items() if text is not None}
    change, suite = _edited(base, own.pop("change")), own.pop("suite", shared["suite"])
    own.setdefault("checks", [suite])
    return Case(name=f"{path.parent.name}/{path.stem}", suite=suite, base=base, change=change, **own)


def _edited(files, edits):
    return {name: _applied(files.get(name), edit) for name, edit in edits.items()}


def _applied(text, edit):
    match edit:
        case {"delete": True}:
            return None
        case {"text": whole}:
            return whole
        case {"append": more}:
            return text + more
        case {"replace": old, "with": new} if text.count(old) == 1:
            return text.replace(old, new)
    raise ValueError(f"this edit does not apply: {edit}")
