"""When surviving mutants refuse a change, and when they are only advice."""

import pytest

from tests.support.project import IGNORE, PYTEST, criteria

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
