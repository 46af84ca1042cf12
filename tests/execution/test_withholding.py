"""Withholding a variable never sends tests somewhere else, and a `.env` file never leads back to the user's project."""

import sys

import pytest

from autocode.execution.withholding import without_secrets
from tests.support.sandboxes import EVERY_KIND, on_machine
from tests.support.shell import CHECK, fixed, wanted

TEST_DATABASE = "postgres://shop:made-up-1@127.0.0.1/test"
LOADS = "eval \"$(sed -E 's/^([A-Z_]+)=(.*)/: ${\\1:=\\2}/' .env)\""  # as loaders do, it keeps what the shell has set


@pytest.mark.parametrize(
    ("name", "value", "expected"),
    [
        ("DATABASE_URL", "postgres://postgres:postgres@db/postgres", "postgres://postgres:withheld@db/postgres"),
        ("DB", "host=db password=made-up-1 dbname=test", "host=db password=withheld dbname=test"),
        ("JDBC", "jdbc:mysql://db/test?user=me&password=made-up-1", "jdbc:mysql://db/test?user=me&password=withheld"),
        ("INDEX", "https://zq7Vh2Lp9XwK4mTb8RcN@index.invalid/simple", "https://withheld@index.invalid/simple"),
        ("SLACK_WEBHOOK", "https://hooks.invalid/services/made-up-1", "https://hooks.invalid/withheld"),
        ("TOKEN_HOST", "auth.invalid", "withheld.invalid"),
        ("SHOP_TOKEN", "made-up-1", None),
    ],
)
def test_an_address_keeps_its_host_and_loses_its_secret(name, value, expected):
    assert without_secrets(name, value) == expected


def test_the_shells_value_wins_over_a_carried_env_file(project):
    fixed(project, {".gitignore": ".env\n"}).write({".env": "DATABASE_URL=postgres://shop:made-up-2@127.0.0.1/real\n"})
    check = f'{LOADS}; echo $DATABASE_URL | grep "1@.*/test" && [ -z "$SHOP_TOKEN" ] && {CHECK}'
    done = project.verify(wanted(check), env={"DATABASE_URL": TEST_DATABASE, "SHOP_TOKEN": "made-up-3"}).expect("PASS")
    assert not [path for path in done.record.rglob("*") if path.is_file() and b"made-up" in path.read_bytes()]


@pytest.mark.parametrize(
    "files",
    [
        {"settings.sh": ": ${DATABASE_URL:=postgres://127.0.0.1/real}"},
        {"settings.sh": LOADS, ".env": "DATABASE_URL=postgres://127.0.0.1/real\n"},
    ],
    ids=["a default in the code", "a committed env file"],
)
def test_no_fallback_takes_the_place_of_a_withheld_address(project, files):
    check = f'. ./settings.sh; [ $DATABASE_URL = "postgres://shop:withheld@127.0.0.1/test" ] && {CHECK}'
    fixed(project, files).verify(wanted(check), env={"DATABASE_URL": TEST_DATABASE}).expect("PASS")


def test_a_login_that_is_refused_before_any_test_starts_names_the_variable(project):
    """A driver raises one kind of error for a wrong password and for an unknown host."""
    connect = """import os
url = os.environ["DATABASE_URL"]
if "made-up" not in url:
    raise RuntimeError("the login failed" if "127.0.0.1" in url else "no such host")
"""
    check = wanted(f"{sys.executable} connect.py && {CHECK}")
    done = fixed(project, {"connect.py": connect}).verify(check, env={"DATABASE_URL": TEST_DATABASE})
    done.expect("UNVERIFIED", "--pass-env DATABASE_URL")


def test_a_login_in_the_home_does_not_take_the_place_of_a_withheld_one(project):
    fixed(project).write({"../home/.aws/credentials": "real"})
    project.verify(wanted(f"test -e ~/.aws/credentials && {CHECK}")).expect("PASS")
    env = {"AWS_SECRET_ACCESS_KEY": "for-the-tests"}
    project.verify(wanted(f"test ! -e ~/.aws/credentials && {CHECK}"), env=env).expect("PASS")


@pytest.mark.parametrize("kind", EVERY_KIND)
@pytest.mark.parametrize("spelling", ["{root}", "$HOME/project"])
def test_the_projects_path_in_a_carried_env_file_leads_into_the_checkout(project, kind, spelling):
    on_machine(fixed(project, {".gitignore": ".env\nstore\n"}), kind)
    project.write({".env": f"STORE={spelling.format(root=project.root)}/store\n", "store": "mine"})
    check = wanted(f". ./.env && echo new > $STORE && grep -q new store && {CHECK}")
    project.verify(check, env={"HOME": str(project.scratch)}).expect("PASS")
    assert (project.root / "store").read_text() == "mine"
