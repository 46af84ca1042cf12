"""Flips and replays that depend on how the checks are written, which the labelled corpus does not vary."""

import pytest

from tests.support import shell
from tests.support.project import BASE, CHECK, FIX, NEW_TEST, PYTEST, SHOP_FIXED, TESTS, criteria
from tests.support.tools import installed

TAX = {"tax.py": "def tax(n):\n    return n // 10\n"}
BROKEN = SHOP_FIXED.replace("${amount}", "{amount}")


def test_old_tests_do_not_flip_beside_a_new_import(project):
    project.start(BASE).write(TAX | {"tests/test_shop.py": f"import tax\n{TESTS}"})
    reason = "already passed on the base, and failed there with the new tests only because of another test or file"
    project.verify(criteria(PYTEST, kind="feature")).expect("FAIL", reason)
    project.write({"tests/test_shop.py": f"import tax\n{TESTS}    assert tax.tax(50) == 5\n"})
    done = project.verify(criteria(PYTEST, kind="feature")).expect("PASS")
    assert done.evidence["regression_proof"]["fail_to_pass"] == ["tests/test_shop.py::test_receipt"]


def test_a_look_at_a_file_is_no_flip_beside_a_test_script(project):
    project.start(shell.BASE | {"tests/a.sh": "#!/bin/sh\n./triple.sh 1\n"}).write({"NEWS": "fixed"})
    project.verify(criteria("tests/a.sh", "grep -qs fixed NEWS")).expect("FAIL", "only looks at files")


def test_emptying_the_check_script_is_no_flip(project):
    project.start(shell.BASE | {"check.sh": f"#!/bin/sh\n{shell.CHECK}\n"}).write({"check.sh": "#!/bin/sh\n"})
    project.verify(criteria("./check.sh")).expect("FAIL", "No test failed")


def test_a_check_that_names_a_new_file_is_still_replayed(project):
    weakened = TESTS.replace(' == "$5"', "")
    project.start(BASE).write(
        {"shop.py": BROKEN, "tests/test_shop.py": weakened, "tests/test_new.py": "import shop" + NEW_TEST}
    )
    project.verify(criteria(f"{PYTEST} tests/test_shop.py tests/test_new.py"), "--no-suite").expect(
        "UNVERIFIED", "test_receipt"
    )


@pytest.mark.parametrize("check", [f"python -c pass && {CHECK}", f"{PYTEST} tests/test_shop.py -k first_item"])
def test_a_check_may_select_a_new_test_in_an_old_file(project, check):
    project.start(BASE).write(FIX).verify(criteria(check), "--no-suite").expect("PASS")


def test_a_new_test_does_not_hide_an_old_one_that_is_named_with_it(project):
    weakened = TESTS.replace(' == "$5"', "") + NEW_TEST
    project.start(BASE).write({"shop.py": BROKEN, "tests/test_shop.py": weakened})
    done = project.verify(criteria(f"{CHECK} tests/test_shop.py::test_receipt"), "--no-suite")
    done.expect("UNVERIFIED", "test_receipt: ")


def test_a_test_that_needs_an_earlier_file_survives_the_replay(project):
    needy = "import sys\n\n\ndef test_needs():\n    assert 'test_first' in sys.modules\n"
    project.start(BASE | {"tests/test_first.py": "", "tests/test_shop.py": TESTS + needy})
    project.write(FIX | {"tests/test_shop.py": TESTS + needy + NEW_TEST}).verify().expect("PASS")


def test_the_projects_own_make_target_is_its_suite(project):
    project.start(
        {"src/shop.py": BASE["shop.py"], "tests/test_shop.py": TESTS, "Makefile": f"test:\n\tPYTHONPATH=src {PYTEST}\n"}
    )
    project.write({"src/shop.py": SHOP_FIXED, "tests/test_new.py": "import shop" + NEW_TEST})
    project.verify(criteria("make test")).expect("PASS")


def test_an_activated_conda_environment_is_carried(isolated):
    prefix = installed("python3.8")
    env = {"PATH": f"{prefix}/bin:{isolated.env['PATH']}", "CONDA_PREFIX": str(prefix), "CONDA_DEFAULT_ENV": "old"}
    isolated.start(BASE).write(FIX).verify(criteria(f'{CHECK} && touch "$CONDA_PREFIX/left"'), env=env).expect("PASS")
    assert not (prefix / "left").exists()


@pytest.mark.quick
def test_a_module_that_moves_with_its_tests_needs_no_approval(project):
    project.start(BASE).write({"shop.py": None, "tests/test_shop.py": None})
    project.write({"store.py": BASE["shop.py"], "tests/test_store.py": TESTS.replace("shop", "store")})
    result = project.autocode("verify", "--auto", "--json").expect("PASS")
    assert result.json["proof_kind"] == "preserve" and result.json["changed_lines"]["store.py"]["run"]


def test_an_ignored_source_that_only_the_change_needs_stays_behind(project):
    project.start(BASE | {".gitignore": BASE[".gitignore"] + "core.*\n"})
    project.write(FIX | {"core.py": SHOP_FIXED, "shop.py": "from core import receipt, total\n"})
    project.verify().expect("UNVERIFIED", "core.py")
