"""`doctor` runs the suite in one of our checkouts, and names the setting that cures what goes wrong there."""

import pytest


def doctor(project, suite, **env):
    project.start({".gitignore": "*.local\n", "suite.sh": suite, "autocode.toml": 'suite-command = ["sh suite.sh"]\n'})
    return project.write({"data.local": "1", "other.local": "1"}).autocode("doctor", env=env)


@pytest.mark.parametrize(
    ("suite", "cure"),
    [("cat data.local", 'carry = ["data.local"]'), (': "${SHOP_TOKEN:?}"', 'pass-env = ["SHOP_TOKEN"]')],
)
def test_a_difference_that_fails_the_suite_is_named_with_its_cure(project, suite, cure):
    done = doctor(project, suite, SHOP_TOKEN="made-up-1")
    assert cure in done.out
    assert done.code == 2


def test_a_failure_that_no_difference_explains_gets_no_setting(project):
    output = doctor(project, "exit 1").out
    assert "No difference between that checkout and yours" in output
    assert "Put this in autocode.toml" not in output


def test_a_suite_that_passes_is_no_error(project):
    assert doctor(project, "exit 0").code == 0


def test_an_environment_that_ignores_itself_is_no_difference(project):
    """uv makes them so. A control run that had its files, with `tokens.txt` emptied, would pass."""
    project.write({".venv/.gitignore": "*", ".venv/pyvenv.cfg": "", ".venv/lib/tokens.txt": "1"})
    assert "No difference between that checkout and yours" in doctor(project, "test ! -s .venv/lib/tokens.txt").out
