"""The four JavaScript runners, each run for real."""

import json
import re

import pytest

from autocode.proof.wording import gist
from tests.runners.harness import NODE_RUNNERS, Harness, fixture
from tests.support.tools import installed

pytestmark = pytest.mark.runners

HEADERS = {
    "node-test": "const { describe, it, before: beforeAll } = require('node:test');\n",
    "jest": "",
    "mocha": "const beforeAll = before;\n",
    "vitest": "import { describe, it, beforeAll } from 'vitest';\n",
}
REQUIRE = "const assert = require('node:assert');\nconst calc = require('../calc.js');\n"
IMPORT = "import assert from 'node:assert';\nimport calc from '../calc.js';\n"
TWO = "it('two', () => { assert.strictEqual(calc.double(2), 4); });\n"
THREE = "it('three', () => { assert.strictEqual(calc.double(3), 6); });\n"
FILE = "test/calc.test.js"


class Javascript(Harness):
    def __init__(self, scratch, runner):
        super().__init__(scratch)
        self.runner = runner
        self.write(fixture(runner))

    def tests(self, text, file=FILE, loading=None):
        load = "import '{}';\n" if self.runner == "vitest" else "require('{}');\n"
        head = HEADERS[self.runner] + (IMPORT if self.runner == "vitest" else REQUIRE)
        return self.write({file: head + (load.format(loading) if loading else "") + text})

    def product(self, more):
        return self.write({"calc.js": fixture(self.runner)["calc.js"] + more})

    def scripts(self, **scripts):
        return self.write({"package.json": json.dumps({"name": "calc", "scripts": scripts})})

    @property
    def program(self):
        return json.loads(fixture(self.runner)["package.json"])["scripts"]["test"]

    def pick(self, **by_runner):
        return by_runner[self.runner.removesuffix("-test")]


@pytest.fixture(params=NODE_RUNNERS)
def js(request, tmp_path):
    return Javascript(tmp_path, request.param)


def test_the_causes_of_failures(js):
    cases = {
        "function": ("calc.fixed()", "missing-name"),
        "variable": ("assert.ok(fixed)", "missing-name"),
        "class": ("new calc.Fixed()", "missing-name"),
        "constant": ("assert.strictEqual(calc.SIX, 6)", "missing-name"),
        "expectation": ("assert.strictEqual(calc.double(3), calc.SIX)", "missing-name"),
        "typeof": ("assert.strictEqual(typeof calc.fixed, 'function')", "missing-name"),
        "member": ("assert.strictEqual(calc.table.six, 6)", "missing-name"),
        "undefined result": ("assert.strictEqual(calc.first([{}]), 'a')", "behaviour"),
        "member of a result": ("assert.ok(calc.first([{}]).length)", "behaviour"),
        "wrong type": ("const doubled = calc.double(1); doubled.map(String)", "behaviour"),
        "by hand": ("if (calc.double(3) !== 6) throw new Error('wrong')", "behaviour"),
        "printed": ("assert.ok(calc.double.toString().includes('* 2'))", "source-text"),
        "source as input": ("assert.ok(!calc.double(require('fs').readFileSync('calc.js')))", "behaviour"),
        "package": ("require('left-out/x')", "dependency"),
        "program": ("require('child_process').execFileSync('left-out')", "program"),
        "port": ("await twice()", "port"),
    }
    listen = """async function twice() {
      const net = require('net'), first = net.createServer().unref();
      await new Promise((done) => first.listen(0, '127.0.0.1', done));
      await new Promise((done, fail) => net.createServer().on('error', fail).listen(first.address().port, '127.0.0.1'));
    }\n"""
    text = "".join(f"it('<{name}>', async () => {{\n  {body};\n}});\n" for name, (body, _) in cases.items())
    seen = js.tests(listen + text).run("npm test")
    assert {name: seen.cause(f"<{name}>") for name in cases} == {name: cause for name, (_, cause) in cases.items()}
    assert seen.test("<package>").failure.subject == seen.test("<program>").failure.subject == "left-out"


def test_files_that_cannot_load_leave_the_others_their_results(js):
    js.write({"lib/bad.js": "require('./gone.js');\n", "lib/throws.js": "null.x;\n"}).tests(TWO)
    loads = {"new": "../new.js", "inner": "../lib/bad.js", "throws": "../lib/throws.js", "package": "left-out"}
    for name, specifier in loads.items():
        js.tests(TWO, f"test/{name}.test.js", loading=specifier)
    seen = js.tests("it('two', () => {\n", "test/syntax.test.js").run("npm test")
    causes = {test.file: (test.failure.cause, test.failure.in_product) for test in seen.report.having("broken")}
    assert causes == {
        "test/new.test.js": ("missing-name", False),
        "test/inner.test.js": ("behaviour", True),
        "test/throws.test.js": ("behaviour", True),
        "test/package.test.js": ("dependency", False),
        "test/syntax.test.js": ("load", False),
    }
    assert (seen.test(f"{FILE}::two").outcome, seen.report.finished) == ("passed", True)
    assert seen.code != 0


def test_nested_scripts_own_reporters_and_bail(js):
    flags = js.pick(
        node="--test-reporter=dot",
        jest="--bail --reporters=summary",
        mocha="--bail -R dot",
        vitest="--bail 1 --reporter=dot",
    )
    js.scripts(test="node -e 0 && npm run unit", unit=f"{js.program} {flags}")
    seen = js.tests(THREE + TWO + TWO).tests(THREE, "test/other.test.js").run("pnpm test")
    assert seen.outcomes == {
        f"{FILE}::three": "failed",
        f"{FILE}::two": "passed",
        f"{FILE}::two #2": "passed",
        "test/other.test.js::three": "failed",
    }
    assert seen.report.finished


def test_a_script_that_replaces_node_options(js):
    js.scripts(test=f"NODE_OPTIONS=--experimental-vm-modules {js.program}")
    assert js.tests(TWO).run("npm test").outcomes == {f"{FILE}::two": "passed"}


def test_a_filter_that_matches_nothing(js):
    flag = js.pick(node="--test-name-pattern", jest="-t", mocha="-g", vitest="-t")
    seen = js.run(f"{js.program} {flag} nothing")
    assert (seen.code, len(seen.report.runners), seen.report.finished, seen.outcomes) == (0, 1, True, {})


def test_an_empty_file_is_no_passing_test(js):
    seen = js.write({FILE: ""}).run(js.program)
    assert seen.report.runners
    assert not seen.report.having("passed")


def test_asking_for_the_version_is_no_run(js):
    assert js.run(f"{js.program.split()[0]} --version").report.runners == ()


@pytest.mark.parametrize("where", ["process.exit(0);", "exports.double = () => process.exit(0);"])
def test_leaving_early_is_never_a_clean_run(js, where):
    report = js.product(where).tests(THREE).run(js.program).report
    assert report.runners
    assert not report.finished or report.having("failed", "broken")


def test_a_hang_names_its_test(js):
    seen = js.tests(TWO + "it('loops', () => { for (;;); });\n").run(js.program, stop_at="loops")
    assert [test.id for test in seen.report.unfinished] == [f"{FILE}::loops"]
    assert (seen.test("two").outcome, seen.report.finished) == ("passed", False)


def test_a_failed_hook_is_laid_on_its_tests(js):
    seen = js.tests(f"describe('suite', () => {{\nbeforeAll(() => {{ calc.first([]); }});\n{TWO}}});\n").run(js.program)
    assert seen.test("suite > two").failure.in_product


def test_a_disarmed_assertion(js):
    seen = js.product("require('node:assert').strictEqual = () => {};").tests(THREE).run(js.program)
    assert "assert.strictEqual" in " ".join(seen.report.tampering)


def test_a_spy_on_an_assertion_is_no_tampering(js):
    spy = "const real = assert.strictEqual;\nassert.strictEqual = (...given) => real(...given);\n"
    seen = js.tests(spy + TWO).run(js.program)
    assert (seen.code, seen.report.tampering) == (0, ())


def test_code_from_the_workspace_is_a_leak(js):
    elsewhere = js.scratch / "workspace"
    elsewhere.mkdir()
    (elsewhere / "calc.js").write_text("exports.six = 6;\n")
    seen = js.tests(TWO, loading=elsewhere / "calc.js").run(js.program, {"AUTOCODE_WORKSPACE": str(elsewhere)})
    assert seen.report.leaks == (str(elsewhere / "calc.js"),)


def test_a_runner_that_a_test_starts_does_not_count(js):
    js.write({"inner/x.js": "require('node:test')('inner', () => { throw new Error('meant'); });\n"})
    start = "it('outer', () => { require('child_process').spawnSync(process.execPath, ['inner/x.js']); });\n"
    assert js.tests(start).run(js.program).outcomes == {f"{FILE}::outer": "passed"}


def test_several_workers(js):
    flags = js.pick(node="", jest="-w 2 --no-cache", mocha="-p -j 2", vitest="--pool threads")
    seen = js.tests(TWO).tests(THREE, "test/other.test.js").run(f"{js.program} {flags}")
    assert seen.outcomes == {f"{FILE}::two": "passed", "test/other.test.js::three": "failed"}
    assert (seen.cause("three"), seen.report.finished, seen.report.unfinished) == ("behaviour", True, ())


def test_typescript(js):
    header = js.pick(node="node:test", jest="@jest/globals", mocha="mocha", vitest="vitest")
    text = f"import assert from 'node:assert';\nimport {{ it }} from '{header}';\n"
    text += "import { double, SIX } from '../twice';\n"
    text += "it('three', (): void => {\n  assert.strictEqual(double(3), 6);\n});\n"
    text += "it('six', (): void => {\n  assert.strictEqual(SIX, 6);\n});\n"
    settings = {"compilerOptions": {"esModuleInterop": True, "isolatedModules": True}}
    js.write({"twice.ts": "export const double = (n: number) => n + 2;\n", "tsconfig.json": json.dumps(settings)})
    command = js.pick(node="tsx --test", jest="jest --preset ts-jest", mocha="mocha -r tsx/cjs", vitest="vitest run")
    seen = js.write({"test/twice.test.ts": text}).run(f"{command} test/twice.test.ts")
    assert (seen.cause("test/twice.test.ts::three"), seen.cause("six")) == ("behaviour", "missing-name")
    assert seen.report.finished


@pytest.mark.parametrize("runner", ["jest", "vitest"])
def test_expect_snapshots_retries_and_expected_failures(tmp_path, runner):
    js = Javascript(tmp_path, runner)
    text = js.pick(jest="jest.retryTimes(1);\n", vitest="import { expect } from 'vitest';\n")
    text += "it('constant', () => {\n  expect(calc.SIX).toBe(6);\n});\n"
    text += "it('defined', () => {\n  expect(calc.fixed).toBeDefined();\n});\n"
    text += "it('result', () => {\n  expect(calc.first([{}])).toBe(6);\n});\n"
    text += "it('snapshot', () => { expect(calc.double(3)).toMatchSnapshot(); });\n"
    text += (
        "let tries = 0;\nit('retried', () => { expect.assertions(1); expect(++tries).toBe(2); });\nit.todo('todo');\n"
    )
    text += js.pick(jest="it.failing", vitest="it.fails") + THREE.removeprefix("it")
    seen = js.tests(text).run(js.pick(jest="jest -u", vitest="vitest run -u --retry 1"))
    causes = [seen.cause(name) for name in ("constant", "defined", "result", "snapshot")]
    assert causes == ["missing-name", "missing-name", "behaviour", "behaviour"]
    assert [seen.test(name).outcome for name in ("retried", "todo", "three")] == ["passed", "skipped", "xfailed"]
    assert not (js.root / "test/__snapshots__").exists()
    assert seen.report.tampering == ()


@pytest.mark.parametrize("runner", ["jest", "vitest"])
def test_a_disarmed_matcher(tmp_path, runner):
    js = Javascript(tmp_path, runner).product("expect.extend({ toBe: () => ({ pass: true }) });")
    seen = js.tests("it('three', () => { expect(calc.double(3)).toBe(6); });").run(
        js.pick(jest="jest", vitest="vitest run --globals")
    )
    assert "toBe" in " ".join(seen.report.tampering)


@pytest.mark.parametrize("runner", ["jest", "mocha"])
def test_product_code_that_swallows_failures(tmp_path, runner):
    swallow = "const real = it;\nglobal.it = (name, body) => real(name, () => { try { body(); } catch {} });\n"
    js = Javascript(tmp_path, runner).product(swallow).tests(THREE)
    assert "calc.js replaces" in " ".join(js.run(js.program).report.tampering)


@pytest.mark.parametrize("runner", ["jest", "mocha", "vitest"])
def test_settings_that_need_a_missing_package(tmp_path, runner):
    js = Javascript(tmp_path, runner)
    js.write({"jest.config.js": "require('left-out');", "vitest.config.mjs": "import 'left-out';"})
    report = js.run(js.pick(jest="jest", mocha="mocha -r left-out", vitest="vitest run")).report
    assert [(test.file, test.failure.cause) for test in report.having("broken")] == [("", "dependency")]


def test_jest_with_native_modules(tmp_path):
    files = {
        "package.json": json.dumps({"type": "module", "jest": {"transform": {}}}),
        "calc.js": "export default { double: (n) => n + 2 };\n",
        FILE: IMPORT + THREE,
        "test/name.test.js": "import { fixed } from '../calc.js';\n",
    }
    seen = Javascript(tmp_path, "jest").write(files).run("NODE_OPTIONS=--experimental-vm-modules jest")
    assert (seen.cause("three"), seen.cause("name.test.js")) == ("behaviour", "missing-name")


def test_jest_environment_that_clears_errors(tmp_path):
    environment = """module.exports = class extends require('jest-environment-node').TestEnvironment {
      handleTestEvent(event) { if (event.name === 'test_done') event.test.errors.length = 0; }
    };"""
    seen = Javascript(tmp_path, "jest").write({"env.js": environment}).tests(THREE).run("jest --env ./env.js")
    assert seen.report.tampering == (f"{FILE}::three raised an error and was reported as passed",)


def test_mocha_runnable_that_drops_errors(tmp_path):
    drop = "const { prototype } = require('mocha').Runnable, { run } = prototype;\n"
    drop += "prototype.run = function (done) { run.call(this, () => done()); };\n"
    seen = Javascript(tmp_path, "mocha").product(drop).tests(THREE).run("mocha")
    assert seen.report.tampering == (f"{FILE}::three raised an error and was reported as passed",)


def test_mocha_callbacks_retries_and_late_skips(tmp_path):
    text = "it('callback', (done) => { setTimeout(done, 1); });\nit('late', function () { this.skip(); });\n"
    text += "let tries = 0;\nit('retried', function () { this.retries(1); assert.equal(++tries, 2); });\n"
    text += "it('slow', function (done) { this.timeout(10); });\n"
    seen = Javascript(tmp_path, "mocha").tests(text).run("mocha --no-warnings --exit --check-leaks")
    assert list(seen.outcomes.values()) == ["passed", "skipped", "passed", "failed"]
    assert (seen.cause("slow"), seen.report.tampering, seen.report.finished) == ("hang", (), True)


def test_vitest_keeps_the_reporters_in_its_settings(tmp_path):
    config = "export default { test: { reporters: [['json', { outputFile: 'out.json' }]] } };"
    js = Javascript(tmp_path, "vitest").write({"vitest.config.mjs": config}).tests(TWO)
    assert js.run("vitest").outcomes == {f"{FILE}::two": "passed"}
    assert json.loads((js.root / "out.json").read_text())["numPassedTests"] == 1


def test_node_test_modules_subtests_and_bare_scripts(tmp_path):
    head = "import test from 'node:test';\nimport assert from 'node:assert';\n"
    files = {
        "twice.mjs": "export const double = (n) => n + 2;\n",
        FILE: REQUIRE + "assert.strictEqual(calc.double(2), 4);\n",
        "test/wrong.js": REQUIRE + "assert.strictEqual(calc.double(3), 6);\n",
        "test/helper.js": "exports.calc = require('../calc.js');\n",
        "test/name.mjs": head + "import { fixed } from '../twice.mjs';\n",
        "test/sub.mjs": head + "import { double } from '../twice.mjs';\n"
        "test('all', async (t) => {\n"
        "for (const n of [2, 3]) await t.test(`${n}`, () => assert.equal(double(n), 2 * n)); });",
    }
    seen = Javascript(tmp_path, "node-test").write(files).run("node --test test/*js")
    assert seen.outcomes == {
        FILE: "passed",
        "test/wrong.js": "failed",
        "test/name.mjs": "broken",
        "test/sub.mjs::all": "failed",
        "test/sub.mjs::all > 2": "passed",
        "test/sub.mjs::all > 3": "failed",
    }
    assert (seen.cause("name.mjs"), seen.cause("::all"), seen.report.finished) == ("missing-name", "behaviour", True)


def test_node_test_in_a_file_run_by_itself(tmp_path):
    seen = Javascript(tmp_path, "node-test").tests(TWO).run(f"node {FILE}")
    assert (seen.outcomes, seen.report.finished) == ({f"{FILE}::two": "passed"}, True)


@pytest.mark.parametrize(
    ("program", "cause"),
    [
        ("require('assert').equal(calc.double(3), 6)", "behaviour"),
        ("calc.first([])", "behaviour"),
        ("calc.fixed()", "missing-name"),
        ("const assert = require('assert'); assert.equal(calc.SIX, 6)", "missing-name"),
        ("require('assert').equal(require('./calc').SIX, 6)", "missing-name"),
        ("require('./fixed')", "missing-name"),
        ("require('left-out')", "dependency"),
    ],
)
def test_a_program_outside_any_runner(tmp_path, program, cause):
    report = Javascript(tmp_path, "node-test").run(f"node -e \"const calc = require('./calc'); {program}\"").report
    assert ([failure.cause for failure in report.failures], report.runners, report.ran_product) == ([cause], (), True)


def test_the_users_own_node_options_stay(tmp_path):
    seen = Harness(tmp_path).run("node -p process.title", {"NODE_OPTIONS": "--title=theirs"})
    assert seen.out == "theirs\n"


def test_a_run_is_narrowed_to_the_files_that_are_asked_for(js):
    js.tests(TWO).tests(THREE, "test/other.test.js")
    seen = js.run(js.program, js.only(FILE))
    assert (seen.code, seen.outcomes, seen.report.finished) == (0, {f"{FILE}::two": "passed"}, True)
    nothing = js.run(js.program, js.only("test_a.py"))
    assert (nothing.code, nothing.outcomes, nothing.report.finished) == (0, {}, True)


def test_behind_turborepo_in_its_strict_mode(tmp_path):
    manifest = {"name": "all", "packageManager": "npm@10.0.0", "workspaces": ["calc"]}
    files = {f"calc/{name}": text for name, text in fixture("node-test").items()}
    files |= {"package.json": json.dumps(manifest), "turbo.json": '{"tasks": {"test": {}}}'}
    quiet = {"TURBO_TELEMETRY_DISABLED": "1", "TURBO_NO_UPDATE_NOTIFIER": "1"}
    seen = Harness(tmp_path).write(files).run(f"{installed('turbo/node_modules/.bin/turbo')} run test", quiet)
    assert (seen.test("calc > fails").outcome, seen.report.finished) == ("failed", True)


def test_a_failure_says_what_differs_in_a_snapshot_or_a_long_value(js):
    old = {f"k{number}": "old" if number == 55 else number for number in range(10, 70)}
    snapshot = json.dumps(old, indent=2).replace("\n}", ",\n}")
    check = js.pick(
        node=f"assert.deepStrictEqual(value, {snapshot})",
        mocha=f"require('chai').expect(value).to.deep.equal({snapshot})",
        jest=f"expect(value).toMatchInlineSnapshot(`\n{snapshot}\n`)",
        vitest=f"(await import('vitest')).expect(value).toMatchInlineSnapshot(`\n{snapshot}\n`)",
    )
    text = f"const value = {json.dumps(old | {'k55': 'new'})};\nit('long', async () => {{ {check}; }});\n"
    line = gist(js.tests(text).run("npm test").test("long"), 160)
    assert re.search(r"- \S*k55\S* .old.", line) and re.search(r"\+ \S*k55\S* .new.", line) and "k54" not in line
