"""Moves doctests between two versions of a Python module."""

import ast
import warnings
from collections.abc import Iterator

_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)


def splice_doctests(product: bytes, tests: bytes) -> bytes | None:
    """`product` with the docstrings of `tests`, wherever both have one and either holds an example."""
    if not product or not tests or b">>>" not in product + tests:
        return None
    try:
        ours, theirs = _docstrings(product), _docstrings(tests)
    except (SyntaxError, ValueError, RecursionError):
        return None
    for name, (start, end) in sorted(ours.items(), key=lambda item: item[1], reverse=True):
        if name in theirs:
            old, new = product[start:end], tests[slice(*theirs[name])]
            if _examples(old) != _examples(new):
                product = product[:start] + new + product[end:]
    return product


def _examples(docstring: bytes) -> list[bytes]:
    return [block[block.index(b">>>") :].strip() for block in docstring.split(b"\n\n") if b">>>" in block]


def _docstrings(source: bytes) -> dict[str, tuple[int, int]]:
    starts = [0]
    for line in source.splitlines(keepends=True):
        starts.append(starts[-1] + len(line))
    with warnings.catch_warnings(action="ignore"):
        module = ast.parse(source)
    return {
        name: (
            starts[text.lineno - 1] + text.col_offset,
            starts[(text.end_lineno or 1) - 1] + (text.end_col_offset or 0),
        )
        for name, text in _documented(module, "")
    }


def _documented(
    node: ast.Module | ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef, name: str
) -> Iterator[tuple[str, ast.stmt]]:
    if ast.get_docstring(node) is not None:
        yield name, node.body[0]
    for child in node.body:
        if isinstance(child, _DEFINITIONS):
            yield from _documented(child, f"{name}.{child.name}")
