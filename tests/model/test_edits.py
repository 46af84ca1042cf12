import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from autocode.model.edits import Edit


def edit(old, new):
    return Edit("a", "".join(f"{line}\n" for line in old).encode(), "".join(f"{line}\n" for line in new).encode())


@pytest.mark.parametrize(
    ("old", "new", "added"),
    [("", "ab", {1, 2}), ("ab", "", set()), ("abc", "axc", {2}), ("abc", "xabcy", {1, 5}), ("aa", "aaa", {3})],
)
def test_added_lines(old, new, added):
    assert edit(old, new).added_lines == added


def test_line_endings_are_not_compared():
    assert Edit("a", b"a\nb", b"a\r\nb\r\n").added_lines == set()


@given(st.text("abcdef"), st.text("abcdef"))
def test_the_other_lines_are_old_and_in_their_old_order(old, new):
    added, remaining = edit(old, new).added_lines, iter(old)
    assert all(line in remaining for number, line in enumerate(new, 1) if number not in added)


@pytest.mark.parametrize("kinds", [3, 100_000])
def test_big_files_are_quick(kinds):
    old = [n % kinds for n in range(100_000)]
    change = edit(old, ["new" if n % 10 == 0 else line for n, line in enumerate(old)])
    started = time.process_time()
    assert len(change.added_lines) == 10_000
    assert time.process_time() - started < 5
