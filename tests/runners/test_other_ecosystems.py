"""ctest, prove, Bats, Maven, RSpec and PHPUnit, each run for real with no recipe."""

import os

import pytest

from autocode.runners import suites
from tests.runners.harness import Harness
from tests.support.tools import program

pytestmark = pytest.mark.runners


def run(tmp_path, tool, files, command=None):
    program(tool)
    harness = Harness(tmp_path, reads_log=True).write(files)
    (command,) = [command] if command else suites.detect(harness.tree, harness.tree, (), os.environ["PATH"])
    return harness.run(command)


def causes(seen):
    assert seen.report.finished, seen.out + seen.err
    return {name.split("::")[-1]: t.failure.cause if t.failure else t.outcome for name, t in seen.report.tests.items()}


def test_ctest(tmp_path):
    tests = {"passes": "true", "fails": "false", "unbuilt": "./nothing", "hangs": "sleep 9", "off": "true"}
    lists = "cmake_minimum_required(VERSION 3.21)\nproject(a NONE)\nenable_testing()\n"
    lists += "".join(f"add_test(NAME {name} COMMAND {command})\n" for name, command in tests.items())
    lists += "set_tests_properties(hangs PROPERTIES TIMEOUT 0.1)\nset_tests_properties(off PROPERTIES DISABLED ON)\n"
    found = causes(run(tmp_path, "ctest", {"CMakeLists.txt": lists}))
    assert found == {"passes": "passed", "fails": "behaviour", "unbuilt": "load", "hangs": "hang", "off": "skipped"}


def test_prove(tmp_path):
    seen = run(tmp_path, "prove", {"t/a.t": "use Test::More; is(2, 2, 'two'); is(5, 6, 'six'); done_testing;"}, "prove")
    assert seen.outcomes == {"t/a.t::two": "passed", "t/a.t::six": "failed"}


def test_bats(tmp_path):
    text = '@test "two" {\n true\n}\n@test "six" {\n false\n}\n@test "name" {\n absent\n}\n'
    found = causes(run(tmp_path, "bats", {"a.bats": text}, "bats ."))
    assert found == {"two": "passed", "six": "behaviour", "name": "missing-name"}


CALC_RB = "module Calc\n def self.double(n) = n + 2\n def self.first(a) = a[0].size\nend\n"
SPEC = """require 'calc'
describe 'a' do
  it('two') { expect(Calc.double(2)).to eq 4 }
  it('two') { expect(Calc.double(3)).to eq 6 }
  it('nil') { Calc.first([]) }
  it('result') { Calc.double(1).upcase }
  it('method') { Calc.absent }
  it('keyword') { Calc.double(1, by: 2) }
  xit('later') {}
end
"""


def test_rspec(tmp_path):
    seen = run(
        tmp_path, "rspec", {"lib/calc.rb": CALC_RB, "spec/a_spec.rb": SPEC, ".rspec": "--fail-fast --order rand"}
    )
    assert causes(seen) == {
        "a two": "passed",
        **dict.fromkeys(["a two #2", "a nil", "a result"], "behaviour"),
        **dict.fromkeys(["a method", "a keyword"], "missing-name"),
        "a later": "skipped",
    }
    assert (seen.test("a nil").failure.file, seen.test("a nil").file) == ("lib/calc.rb", "spec/a_spec.rb")
    assert "7 examples" in seen.out


def test_rspec_with_a_file_that_cannot_load(tmp_path):
    (broken,) = run(tmp_path, "rspec", {"spec/a_spec.rb": "describe(Absent) {}"}).report.having("broken")
    assert (broken.file, broken.failure.cause, broken.failure.file) == ("", "missing-name", "spec/a_spec.rb")


PHP_TEST = """<?php require 'calc.php';
class CalcTest extends PHPUnit\\Framework\\TestCase {
  function testTwo() { $this->assertSame(4, twice(2)); }
  function testThree() { $this->assertSame(6, twice(3)); }
  function testClass() { new Absent(); }
  function testParameter() { twice(n: 1, by: 2); }
}
"""


@pytest.mark.parametrize("command", [None, 'php -d memory_limit=1G "$(type -aP phpunit | tail -1)"'])
def test_phpunit(tmp_path, command):
    settings = '<phpunit><testsuite name="a"><directory>tests</directory></testsuite></phpunit>'
    files = {"calc.php": "<?php function twice($n) { return $n + 2; }", "tests/CalcTest.php": PHP_TEST}
    assert causes(run(tmp_path, "phpunit", files | {"phpunit.xml": settings}, command)) == {
        "testTwo": "passed",
        "testThree": "behaviour",
        **dict.fromkeys(["testClass", "testParameter"], "missing-name"),
    }
