"""ctest, prove, Bats, Maven, RSpec and PHPUnit, each run for real with no recipe."""

import os
from pathlib import Path

import pytest

from autocode.model.runs import TestName
from autocode.runners import suites
from tests.runners.harness import Harness
from tests.support.tools import missing, program

pytestmark = pytest.mark.runners


def run(tmp_path, tool, files, command=None):
    program(tool)
    harness = Harness(tmp_path, reads_log=True).write(files)
    (command,) = [command] if command else suites.detect(harness.tree, harness.tree, (), os.environ["PATH"])
    return harness.run(command)


def causes(seen):
    assert seen.report.finished, seen.out + seen.err
    tests = seen.report.tests.values()
    return {test.id.split("::")[-1]: test.failure.cause if test.failure else test.outcome for test in tests}


def test_ctest(tmp_path):
    tests = {"passes": "true", "fails": "false", "unbuilt": "./nothing", "hangs": "sleep 9", "off": "true"}
    lists = "cmake_minimum_required(VERSION 3.21)\nproject(a NONE)\nenable_testing()\n"
    lists += "".join(f"add_test(NAME {name} COMMAND {command})\n" for name, command in tests.items())
    lists += "set_tests_properties(hangs PROPERTIES TIMEOUT 0.1)\nset_tests_properties(off PROPERTIES DISABLED ON)\n"
    by_test = causes(run(tmp_path, "ctest", {"CMakeLists.txt": lists}))
    assert by_test == {"passes": "passed", "fails": "behaviour", "unbuilt": "load", "hangs": "hang", "off": "skipped"}


def test_prove(tmp_path):
    seen = run(tmp_path, "prove", {"t/a.t": "use Test::More; is(2, 2, 'two'); is(5, 6, 'six'); done_testing;"}, "prove")
    assert seen.outcomes == {"t/a.t::two": "passed", "t/a.t::six": "failed"}
    assert seen.test("six").name == TestName(("six",))


def test_bats(tmp_path):
    text = '@test "two" {\n true\n}\n@test "six" {\n false\n}\n@test "name" {\n absent\n}\n'
    seen = run(tmp_path, "bats", {"a.bats": text}, "bats .")
    assert causes(seen) == {"two": "passed", "six": "behaviour", "name": "missing-name"}
    assert (seen.test("six").failure.file, seen.test("six").failure.line) == ("a.bats", 5)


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
    assert seen.test("a two #2").name == TestName(("a two",))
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


JAVA = {
    "src/main/java/shop/Calc.java": "package shop;\nclass Calc { static int share(int n) { return 4 / n; } }",
    "src/test/java/shop/CalcTest.java": """package shop;
public class CalcTest {
  @org.junit.Test public void two() { org.junit.Assert.assertEquals(2, Calc.share(2)); }
  @org.junit.Test public void three() { org.junit.Assert.assertEquals(3, Calc.share(1)); }
  @org.junit.Test public void crash() { Calc.share(0); }
}
""",
}
DEBIAN_REPOSITORY = Path("/usr/share/maven-repo")


def debian_pom():
    """A project that builds with no network, from the plugins that Debian packages."""
    plugins = ""
    for name in (f"maven-{name}-plugin" for name in ("resources", "compiler", "surefire")):
        jars = sorted(DEBIAN_REPOSITORY.glob(f"org/apache/maven/plugins/{name}/*/*.jar")) or missing(name)
        plugins += f"<plugin><artifactId>{name}</artifactId><version>{jars[0].parent.name}</version></plugin>"
    return f"""<project><modelVersion>4.0.0</modelVersion><groupId>a</groupId><artifactId>a</artifactId>
      <version>1</version><build><plugins>{plugins}</plugins></build>
      <properties><maven.compiler.source>8</maven.compiler.source><maven.compiler.target>8</maven.compiler.target>
      </properties><dependencies><dependency><groupId>junit</groupId><artifactId>junit</artifactId>
      <version>4.x</version></dependency></dependencies></project>"""


def test_the_reports_that_maven_leaves(tmp_path):
    command = f"mvn -o -B -Dmaven.repo.local={DEBIAN_REPOSITORY} -DtrimStackTrace=false test"
    stale = {"old/surefire-reports/TEST-Old.xml": '<testsuite><testcase name="old"/></testsuite>'}
    seen = run(tmp_path, "mvn", JAVA | stale | {"pom.xml": debian_pom()}, command)
    assert causes(seen) == {"two": "passed", "three": "behaviour", "crash": "behaviour"}
    assert seen.test("two").name == TestName(("CalcTest", "two"))
    crash, (product, test) = seen.test("crash"), JAVA
    assert (crash.file, crash.failure.file, crash.failure.in_product, seen.code) == (test, product, True, 1)


def test_reports_in_the_place_where_gradle_leaves_them(tmp_path):
    report = '<testsuite><testcase classname="shop.CalcTest" name="two"/></testsuite>'
    command = f"sleep 0.05; mkdir -p app/build/test-results/test && echo '{report}' > $_/TEST-shop.CalcTest.xml"
    assert causes(run(tmp_path, "bash", JAVA | {"app/build.gradle": ""}, command)) == {"two": "passed"}
