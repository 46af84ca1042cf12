from dataclasses import fields

import pytest

from autocode.api import Options
from autocode.inputs.settings import merged, read_settings
from autocode.model.errors import Refused
from autocode.model.settings import Settings
from autocode.pipeline.request import Request


def test_flags_win_over_the_file():
    defaults = read_settings("[tool.autocode]\nsuite-command = 'make test'\njobs = 3\nno-decomposed = true\n", "f")
    assert merged(defaults, {}) == Settings(suite_command=("make test",), jobs=3, decomposed=False)
    assert merged(defaults, {"no_suite": True, "jobs": 1}) == Settings(no_suite=True, jobs=1, decomposed=False)


@pytest.mark.parametrize(
    ("text", "naming"),
    [
        ("setup-comand = 'x'", "Did you mean setup-command"),
        ("jobs = 'many'", "jobs should be a valid integer"),
        ("check-timeout = nan", "check-timeout"),
        ("pass-env = 'AUTOCODE_KEY'", "forge"),
        ("a = 1\nb", "line 2|end of document"),
    ],
)
def test_refusals(text, naming):
    with pytest.raises(Refused, match=naming):
        read_settings(text, "f")


def test_the_api_takes_every_setting():
    assert set(Options.__annotations__) == {field.name for kind in (Settings, Request) for field in fields(kind)} - {
        "settings"
    }
