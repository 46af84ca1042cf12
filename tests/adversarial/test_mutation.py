"""When surviving mutants refuse a change, and when they are only advice."""

import pytest

from tests.support.project import IGNORE, PYTEST, criteria
from tests.support.tools import program

pytestmark = pytest.mark.e2e
HANDLED = "    try:\n        return int(text)\n    except ValueError:\n        return len(text)\n"


def codes(project, body, argument):
    project.start({".gitignore": IGNORE, "size.py": "def size(text):\n    return int(text, 2)\n"})
    weak = f"import size\n\n\ndef test_size():\n    assert size.size({argument!r}) is not None\n"
    project.write({"size.py": f"def size(text):\n{body}", "test_size.py": weak})
    return [finding["code"] for finding in project.verify(criteria(PYTEST), "--adversarial").json["findings"]]


@pytest.mark.parametrize(("argument", "code"), [("abc", "swallowed-error"), ("75", "mutants-survived")])
def test_a_handler_is_blamed_only_when_it_ran(project, argument, code):
    assert codes(project, HANDLED, argument) == [code]


@pytest.mark.parametrize(("lines", "expected"), [(3, ["mutants-survived"]), (12, [])])
def test_survivors_refuse_only_when_every_line_was_tried(project, lines, expected):
    body = "    total = int(text)\n" + "".join(f"    total = total + {n}\n" for n in range(lines))
    assert codes(project, f"{body}    return total\n", "75") == expected


def test_a_release_note_excuses_no_survivor(project):
    code = "class Pause:\n    def __call__(self, attempt):\n        return attempt %s 5\n"
    weak = "from pauses import Pause\n\n\ndef test_early():\n    assert Pause()(3) > 0\n"
    project.start({".gitignore": IGNORE, "pauses.py": code % "-"})
    project.write({"pauses.py": code % "*", "test_pauses.py": weak, "notes/early.yaml": "fixes: [pauses]\n"})
    done = project.verify(criteria(PYTEST), "--adversarial").expect("UNVERIFIED", naming="pauses.py:3")
    assert [finding["code"] for finding in done.json["findings"]] == ["mutants-survived"]


def test_the_test_of_a_new_function_kills_its_mutants_beside_a_small_fix(project):
    code = "def double(n):\n    return n %s 2\n"
    evens = "\n\ndef evens(numbers):\n    kept = [n for n in numbers if n % 2 == 0]\n    return sorted(kept)\n"
    tests = "import calc\n\n\ndef test_double():\n    assert calc.double(3) == 6\n"
    tests += "\n\ndef test_evens():\n    assert calc.evens([8, 5, 4]) == [4, 8]\n"
    project.start({".gitignore": IGNORE, "calc.py": code % "+"})
    project.write({"calc.py": code % "*" + evens, "test_calc.py": tests})
    done = project.verify(criteria(PYTEST, kind="feature"), "--adversarial").expect("PASS")
    assert "We broke calc.py:7 " in done.json["perCondition"][0]["evidence"]


def test_a_mutant_that_the_set_up_command_refuses_is_nobodys_fault(project):
    code = 'def double(n):\n    """\n    >>> double(4)\n    8\n    """\n    return n * 2\n'
    project.start({".gitignore": IGNORE, "calc.py": ""})
    project.write(
        {"calc.py": code, "test_calc.py": "import calc\n\n\ndef test_it():\n    assert calc.double(4) == 8\n"}
    )
    flags = ("--adversarial", "--setup-command", "python -m doctest calc.py")
    done = project.verify(criteria(PYTEST, kind="feature"), *flags).expect("PASS")
    assert any("could be run to the end" in limitation for limitation in done.evidence["unverified"])


@pytest.mark.runners
def test_a_go_module_from_before_generics_is_mutated(project):
    program("go")
    code = "package m\n\nfunc Size(text string) int {\n\treturn %s\n}\n"
    test = 'package m\nimport "testing"\nfunc TestSize(t *testing.T) {\nif Size("ab") != 2 {\nt.Fatal()\n}\n}\n'
    project.start({"go.mod": "module m\n\ngo 1.12\n", "m.go": code % "0"})
    project.write({"m.go": code % "len(text)", "m_test.go": test})
    done = project.verify(criteria("go test ./..."), "--adversarial").expect("PASS")
    assert any("We broke m.go:4 " in page.read_text() for page in done.record.glob("*.md"))
