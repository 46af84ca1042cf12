"""Which changed files are tests, where their names do not say."""

TEST = """import unittest
from shop import double

class Doubling(unittest.TestCase):
    def test_two(self):
        self.assertEqual(double(2), {})
"""


def shop(project):
    files = {"shop/__init__.py": "def double(n):\n    return n * 2\n", "shop/tests/doubling.py": TEST.format(4)}
    return project.start(files | {"shop/tests/__init__.py": "from .doubling import Doubling\n"})


def verify(project):
    return project.autocode("verify", "--json", "--auto", "--suite-command", "python3 -m unittest shop.tests")


def test_a_test_module_with_a_plain_name_in_a_packages_test_folder_is_replayed(project):
    broken = {"shop/__init__.py": "def double(n):\n    return n * 3\n", "shop/tests/doubling.py": TEST.format(6)}
    verify(shop(project).write(broken)).expect("UNVERIFIED", "test_two")


def test_a_test_that_is_added_to_such_a_module_proves_a_fix(project):
    added = "\n    def test_text(self):\n        self.assertEqual(double('3'), 6)\n"
    fix = {
        "shop/__init__.py": "def double(n):\n    return int(n) * 2\n",
        "shop/tests/doubling.py": TEST.format(4) + added,
    }
    assert verify(shop(project).write(fix)).expect("PASS").json["proof_kind"] == "bugfix"
