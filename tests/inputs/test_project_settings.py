from dataclasses import fields

import pytest

from autocode.api import Options
from autocode.cli.parser import Parser, add_verify_flags, request_from
from autocode.inputs.project_settings import merged, project_defaults, read_settings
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


def parsed(line):
    parser = Parser()
    add_verify_flags(parser)
    return request_from(parser.parse_args(line.split()))


def test_each_type_of_field_gives_a_flag():
    request = parsed("--base b --merge-base --no-decomposed --carry x --carry y --jobs 2 --changed-tests report")
    assert (request.base, request.merge_base) == ("b", True)
    assert merged({}, request.settings) == Settings(decomposed=False, carry=("x", "y"), jobs=2, changed_tests="report")


@pytest.mark.parametrize("flag", ["--patch", "--branch", "--spec", "--criteria-file"])
def test_a_second_candidate_or_file_of_criteria_is_refused(flag):
    with pytest.raises(Refused, match=f"{flag} is given twice"):
        parsed(f"{flag} a {flag} b")


@pytest.mark.parametrize("name", [field.name for field in fields(Settings) if field.type in (float, int | None)])
def test_every_number_must_be_positive(name):
    with pytest.raises(Refused, match="must be a positive number"):
        merged({}, {name: 0})


def test_a_pyproject_is_parsed_only_when_it_holds_our_table():
    assert project_defaults({"pyproject.toml": "[tool.autocode]\njobs = 2".encode("utf-16")}.get, "") == {"jobs": 2}
    assert project_defaults({"pyproject.toml": b"not toml \xe9"}.get, "") == {}


def test_the_api_takes_every_setting():
    assert set(Options.__annotations__) == {field.name for kind in (Settings, Request) for field in fields(kind)} - {
        "settings"
    }
