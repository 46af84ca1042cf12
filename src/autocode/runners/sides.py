"""Which files are test-side: tests with their helpers, fixtures, snapshots and runner settings."""

import fnmatch
import posixpath
import re
from collections.abc import Collection, Iterable, Sequence
from functools import cache

from autocode.model.paths import last_match
from autocode.runners import python, table
from autocode.runners.ecosystem import Files, Splicer

_AT_ANY_DEPTH = {"__tests__", "__snapshots__", "__mocks__", "__fixtures__", "testdata", "test_data", "test-data"}
_AT_THE_TOP = {"tests", "test", "e2e", "fixtures", "expected", "golden", "snapshots", "testsuite"}
_WITH_TESTS = re.compile(r"(\w+[-_])?(unit|integration)?tests?([-_]\w+)?|specs?|testing|e2e|t", re.IGNORECASE)
_TEST_SOURCE_SET = re.compile(r"(^|/)src/(test|testFixtures|[a-z]+Test)/")
_MAIN_SOURCE_SET = re.compile(r"(^|/)src/main/(java|kotlin|scala|groovy)/")
_PLAINLY_A_TEST = re.compile(
    rb"^class \w+\([\w., ]*TestCase\):(?s:.*?)^\s+(async )?def test|^(async )?def test_\w*\((?s:.*?)^\s+assert ",
    re.MULTILINE,
)


class _Names:
    """Globs for a file's name. Most are a plain suffix, which is much quicker to try on a large repository."""

    def __init__(self, globs: Iterable[str]) -> None:
        globs = list(globs)
        suffixed = [glob for glob in globs if re.fullmatch(r"\*[^*?[]*", glob)]
        self._suffixes = tuple(glob[1:] for glob in suffixed)
        self._others = re.compile("|".join(fnmatch.translate(glob) for glob in globs if glob not in suffixed) or "(?!)")

    def match(self, name: str) -> bool:
        return name.endswith(self._suffixes) or bool(self._others.match(name))


_SPLICERS = [(_Names(splicer.TWO_SIDED), splicer) for splicer in table.SPLICERS]


def _splicer(path: str) -> Splicer | None:
    return next((splicer for names, splicer in _SPLICERS if names.match(posixpath.basename(path))), None)


def splice(path: str, product: bytes, tests: bytes) -> bytes | None:
    splicer = _splicer(path)
    return splicer.splice(path, product, tests) if splicer else None


class Sides:
    """Goes by the names of files and folders. `corrections` are the patterns of --test-path, and the last one wins."""

    def __init__(self, base: Files, candidate: Files, corrections: Sequence[str]) -> None:
        self.paths = {*base.paths, *candidate.paths}
        self._corrections = corrections
        tests = [pattern for ecosystem in table.CLASSIFIERS for pattern in ecosystem.TEST_FILES]
        self._tests = _Names(tests + python.test_patterns(base))
        self._support = _Names(pattern for ecosystem in table.CLASSIFIERS for pattern in ecosystem.SUPPORT_FILES)
        self._named_as_test_side = cache(self._has_a_test_side_name)
        self._is_a_test_folder = cache(self._holds_only_test_side_files)
        self._overrides: dict[str, bool] = {}
        self._folders = _test_folders([path for path in base.paths if self._named_as_test_side(path)])
        # A folder of the base stays product code, whatever test file the change drops into it.
        old_folders = {path.rpartition("/")[0] for path in base.paths}
        new_tests = [path for path in candidate.paths if path not in base.paths and self._named_as_test_side(path)]
        self._folders |= _test_folders(new_tests) - old_folders

    def adopt(self, paths: Iterable[str]) -> None:
        """Takes files for test-side on other evidence than their names."""
        self._overrides |= dict.fromkeys(paths, True)

    def disown(self, paths: Iterable[str]) -> None:
        """Takes files for product code in spite of their names, unless they lie in a test folder."""
        self._overrides |= dict.fromkeys(paths, False)

    def holds_tests(self, path: str) -> bool:
        return self._tests.match(path.rpartition("/")[2]) and not _MAIN_SOURCE_SET.search(path)

    def is_test_side(self, path: str) -> bool:
        corrected = self._correction(path)
        if corrected is not None:
            return corrected
        by_itself = self._overrides.get(path, self._named_as_test_side(path))
        return by_itself or self._is_a_test_folder(path.rpartition("/")[0])

    def is_corrected(self, path: str) -> bool:
        return self._correction(path) is not None

    def may_have_test_parts(self, path: str) -> bool:
        return self._correction(path) is None and _splicer(path) is not None

    def _correction(self, path: str) -> bool | None:
        return last_match(path, self._corrections)

    def _has_a_test_side_name(self, path: str) -> bool:
        name = path.rpartition("/")[2]
        return self.holds_tests(path) or self._support.match(name)

    def _holds_only_test_side_files(self, folder: str) -> bool:
        folders = folder.split("/")
        has_a_usual_name = folders[0].lower() in _AT_THE_TOP or not _AT_ANY_DEPTH.isdisjoint(folders)
        if has_a_usual_name or _TEST_SOURCE_SET.search(f"{folder}/"):
            return True
        return any("/".join(folders[: depth + 1]) in self._folders for depth in range(len(folders)))


def _test_folders(tests: Collection[str]) -> set[str]:
    """A name is not enough, since `django/test/` is product code: a test file must lie in or under the folder."""
    folders = set()
    for parts in {tuple(path.split("/")[:-1]) for path in tests}:
        for depth, name in enumerate(parts):
            nests_its_tests = name == "testing" and "tests" in parts[depth:]
            if _WITH_TESTS.fullmatch(name) and not nests_its_tests and (name.isalpha() or depth == len(parts) - 1):
                folders.add("/".join(parts[: depth + 1]))
    return folders


def is_plainly_a_test(path: str, content: bytes) -> bool:
    """For a Python module with an unusual name: it has a TestCase with a test, or a test function that asserts."""
    return path.endswith(".py") and bool(_PLAINLY_A_TEST.search(content))


def is_plainly_no_test(path: str, content: bytes) -> bool:
    """For a module such as `ab_test.py`: it defines things, and none of them tests or asserts."""
    defines = re.search(rb"^(def|class) ", content, re.MULTILINE)
    return (
        path.endswith(".py") and bool(defines) and not re.search(rb"def test|assert|pytest|unittest|doctest", content)
    )
