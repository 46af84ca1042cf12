"""Keeps the bytecode of the project's modules and tests, which every fresh checkout would otherwise compile again.

Python and pytest trust a file's size and time, which two trees may share. This cache goes by the source itself.
"""

from __future__ import annotations

import _imp
import _thread
import marshal
import os
import sys
from importlib.machinery import SourceFileLoader
from io import FileIO

from . import places

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

_FOLDER = places.setting("AUTOCODE_BYTECODE")


def cache_modules() -> None:
    plain = SourceFileLoader.source_to_code

    def source_to_code(self: SourceFileLoader, data: Any, path: Any, *more: Any, **options: Any) -> Any:
        def compile_it() -> tuple[Any]:
            return (plain(self, data, path, *more, **options),)

        if type(self) is not SourceFileLoader or type(data) is not bytes or options:
            return compile_it()[0]
        return _find(path, "", data) or _compile(path, "", compile_it, data)[0]

    if _FOLDER:
        SourceFileLoader.source_to_code = source_to_code  # type: ignore[method-assign, assignment]


def attach(rewrite: Any) -> None:
    """To pytest's module that rewrites the assertions of tests, which takes several times as long as compiling."""
    read, compile_test, tag = (vars(rewrite).get(name) for name in ("_read_pyc", "_rewrite_test", "PYTEST_TAG"))

    def rewriter() -> object:
        return getattr(rewrite, "rewrite_asserts", None), dict(vars(getattr(rewrite, "AssertionRewriter", object)))

    def read_pyc(file: Any, *more: Any) -> Any:
        return (rewriter() == original and _find(str(file), tag)) or read(file, *more)

    def rewrite_test(file: Any, *more: Any) -> Any:
        if rewriter() != original:  # what a project's own rewriting makes must not reach another tree
            return compile_test(file, *more)
        return _compile(str(file), tag, lambda: compile_test(file, *more))

    original = rewriter()
    if _FOLDER and read and compile_test and tag:
        rewrite._read_pyc, rewrite._rewrite_test = read_pyc, rewrite_test


def _find(path: str, compiler: str, source: bytes | None = None) -> Any:
    try:
        if places.of(path) != places.OTHER:
            entry, mark = _entry(path, compiler, source)
            with FileIO(entry) as file:
                if file.read(len(mark)) == mark:
                    code = marshal.loads(file.readall())
                    _imp._fix_co_filename(code, path)  # type: ignore[attr-defined]
                    return code
    except Exception:  # There is no such entry, or the test has replaced something that we call.
        return None


def _compile(path: str, compiler: str, compile_it: Callable[[], Any], source: bytes | None = None) -> Any:
    """Gives the result of `compile_it`, whose last item is the code.

    Code that warns as it compiles is not kept, since a project may make that warning an error. The filters that tell
    are those of every thread, so nothing is kept while there is a second.
    """
    try:
        if places.of(path) != places.OTHER and not _thread._count():
            import warnings

            entry, mark = _entry(path, compiler, source)
            with warnings.catch_warnings():
                warnings.simplefilter("error")
                result = compile_it()
            partial = f"{entry}.{os.urandom(4).hex()}"
            os.makedirs(_FOLDER, exist_ok=True)
            with FileIO(partial, "w") as file:
                file.write(mark + marshal.dumps(result[-1]))
            os.replace(partial, entry)
            return result
    except Exception:  # An error in the source comes again below.
        pass
    return compile_it()


def _entry(path: str, compiler: str, source: bytes | None) -> tuple[str, bytes]:
    """Each file has one entry, which begins with the hash of its source."""
    if source is None:
        with FileIO(path) as file:
            source = file.readall()
    name = os.fsencode(f"{places.relative(path)} {sys.version} {sys.flags.optimize} {compiler}")
    return f"{_FOLDER}/{_imp.source_hash(0, name).hex()}", _imp.source_hash(0, source)
