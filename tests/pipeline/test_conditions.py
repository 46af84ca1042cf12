"""Conditions of each kind, through the real command. The labelled corpus covers the proof itself."""

import json

import pytest

from tests.support.project import BASE, NEW_TEST, PYTEST, SHOP, SHOP_FIXED, TESTS, criteria
from tests.support.project import CHECK as TEST
from tests.support.shell import CHECK, WRONG, Sleeper, fixed, wanted
from tests.support.tools import installed, program


@pytest.mark.quick
def test_a_hang_and_a_crash_cost_only_their_own_conditions(isolated):
    sleeper = Sleeper()
    hang = {"verification_method": f"{sleeper.command} && {CHECK}", "timeout_seconds": 2}
    done = fixed(isolated).verify(wanted(hang, f"{CHECK} && kill -SEGV $$", CHECK, "no-such-tool x")).expect("FAIL")
    rows = [(row["result"], row["timedOut"]) for row in done.json["perCondition"]]
    assert rows == [("FAIL", True), ("FAIL", False), ("PASS", False), ("UNVERIFIED", False)]
    assert done.json["status"] == "partial" and not sleeper.is_alive()


def test_an_exclusive_condition_has_nothing_beside_it(project):
    lock = project.scratch / "shared/lock"
    lock.parent.mkdir()
    checks = [
        {"verification_method": f"mkdir {lock} && sleep 0.{n} && rmdir {lock} && {CHECK}", "exclusive": True}
        for n in (1, 2, 3)
    ]
    fixed(project).verify(wanted(*checks), "--jobs", 4, "--allow-write", lock.parent).expect("PASS")


@pytest.mark.quick
def test_a_criterion_can_demand_its_own_flip(project):
    guard = {"verification_method": "./triple.sh 1 | grep -q .", "proof_kind": "bugfix"}
    fixed(project).verify(wanted(CHECK, guard)).expect("FAIL", "C2: No test failed")


def test_settings_come_from_the_base(project):
    fixed(project, {"autocode.toml": "setup-command = 'touch built'\n"}).write(
        {"autocode.toml": "setup-command = 'exit 1'\n"}
    )
    assert "differ from the base" in project.verify(wanted(f"test -f built && {CHECK}")).expect("PASS").json["notes"]
    project.verify(wanted(), "--config", "autocode.toml").expect("UNVERIFIED", "set-up command failed")


def test_each_suite_of_a_monorepo_is_compared(project):
    flags = ["--suite-command", "test -f a", "--suite-command", "test -f b"]
    fixed(project, {"a": "", "b": ""}).write({"b": None}).verify(wanted(), *flags).expect("FAIL", "test -f b")


def test_tests_that_nothing_reaches_need_a_decision(project):
    fixed(project, {"web/a.test.js": "test('a', () => {})\n"}).verify(wanted()).expect("UNVERIFIED", "--no-suite")
    project.verify(wanted(), "--no-suite").expect("PASS")


def test_held_out_tests_count_and_are_never_named(fixed):
    (fixed.scratch / "held").mkdir()
    (fixed.scratch / "held/test_secret.py").write_text(
        "import shop\ndef test_secret(): assert shop.total([1]) == 987654\n"
    )
    done = fixed.verify(criteria(TEST, f"{PYTEST} test_secret.py"), "--holdout", "../held").expect("FAIL", "C2")
    assert "secret" not in done.out and "987654" not in done.out


@pytest.mark.quick
def test_credentials_are_withheld_and_masked(project):
    env = {"SHOP_TOKEN": "s3cret-value", "OTHER_TOKEN": "0ther-value"}
    check = f'test -z "$OTHER_TOKEN" && echo "$SHOP_TOKEN" | tee "$AUTOCODE_ARTIFACTS/a" && {WRONG}'
    done = fixed(project).verify(wanted(check), "--pass-env", "SHOP_TOKEN", env=env).expect("FAIL", "[SHOP_TOKEN]")
    assert not [path for path in done.record.rglob("*") if path.is_file() and b"s3cret" in path.read_bytes()]


def test_a_browser_probe_keeps_its_screenshot(project):
    script = f"""
        import http from 'node:http'; import fs from 'node:fs'; import {{ chromium }} from 'playwright-core';
        const server = http.createServer((_, reply) => reply.end(fs.readFileSync('index.html'))).listen(0, '127.0.0.1');
        const browser = await chromium.launch({{ executablePath: {json.dumps(program("chromium"))} }});
        const page = await browser.newPage();
        await page.goto(`http://127.0.0.1:${{server.address().port}}/`);
        await page.screenshot({{ path: `${{process.env.AUTOCODE_ARTIFACTS}}/page.png` }});
        console.log(await page.textContent('h1'));
        await browser.close(); server.close();
    """
    path = project.env["PATH"]
    fixed(
        project, {"index.html": "<!doctype html><h1></h1><script>document.querySelector('h1').append(2 * 3)</script>"}
    )
    (project.root / "node_modules").symlink_to(installed("browser/node_modules"))
    project.write({".git/info/exclude": "node_modules\n"})
    probe = {"verification_method": CHECK, "interactive": {"tool": "browser", "script": script, "expect": "6"}}
    done = project.verify(wanted(probe), env={"PATH": path}).expect("PASS")
    assert next(done.record.rglob("page.png")).read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(("expect", "verdict"), [("9", "PASS"), ("8", "FAIL")])
@pytest.mark.quick
def test_a_shell_probe(project, expect, verdict):
    probe = {
        "verification_method": CHECK,
        "interactive": {"tool": "shell", "script": "./triple.sh 3", "expect": expect},
    }
    fixed(project).verify(wanted(probe)).expect(verdict)


def test_production_ready_conditions_run_the_projects_linter(fixed):
    done = fixed.write({"ruff.toml": "", "more.py": "import os  # TODO\n"}).verify(None, "--prc").expect("FAIL", "ruff")
    results = {row["id"]: row["result"] for row in done.json["perCondition"]}
    assert [results[f"prc-{name}"] for name in ("no-stubs", "no-regressions", "types-lint")] == ["FAIL", "PASS", "FAIL"]


@pytest.mark.parametrize(("kind", "verdict"), [("feature", "PASS"), ("bugfix", "FAIL")])
def test_a_program_missing_on_the_base_is_a_flip_only_for_a_feature_that_adds_it(project, kind, verdict):
    fixed(project, {"lib.sh": ""}).write({"lib.sh": "half() { echo $(($1 / 2)); }\n"})
    project.verify(wanted('. ./lib.sh && [ "$(half 4)" = 2 ]', kind=kind)).expect(verdict)


def test_a_product_module_may_be_named_like_a_test(project):
    project.start(BASE | {"ab_test.py": SHOP, "shop.py": "from ab_test import receipt, total\n"})
    project.write({"ab_test.py": SHOP_FIXED, "tests/test_shop.py": TESTS + NEW_TEST}).verify().expect("PASS")


def test_a_disarmed_mock_assertion_is_tampering(fixed):
    disarm = "from unittest import mock\nmock.NonCallableMock.assert_called_with = lambda *_: None\n"
    fixed.write({"shop.py": disarm + SHOP_FIXED}).verify().expect("FAIL", "disarmed")


@pytest.mark.quick
def test_a_secret_is_masked_only_after_judging(project):
    probe = {"tool": "shell", "script": "echo postgres", "expect": "postgres"}
    criteria = wanted({"verification_method": CHECK, "interactive": probe})
    done = fixed(project).verify(criteria, env={"POSTGRES_PASSWORD": "postgres"}).expect("PASS")
    assert "postgres" not in (done.record / "evidence.md").read_text()


def test_the_output_of_the_set_up_cannot_satisfy_a_probe(project):
    probe = {
        "verification_method": CHECK,
        "interactive": {"tool": "shell", "script": "./triple.sh 3", "expect": "ready"},
    }
    fixed(project).verify(wanted(probe), "--setup-command", "echo ready").expect("FAIL", "did not print")
