import pytest

from autocode.adversarial.stubs import stubs
from tests.support.edits import edit_of


def places(path, text, before=""):
    return [f"{finding.path}:{finding.line}" for finding in stubs([edit_of(path, before.encode(), text.encode())])]


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("a.py", "def f():\n    return 0  # TODO: divide\n"),
        ("a.py", "x = 1\n# fixme later\n"),
        ("a.py", 'def f():\n    """TODO write this."""\n'),
        ("a.py", "def f():\n    raise NotImplementedError\n"),
        ("a.py", "def f():\n    raise RuntimeError('not yet implemented')\n"),
        ("a.py", "def f():\n    ...\n"),
        ("a.py", "class A:\n    def f(self): raise NotImplementedError()\n"),
        ("a.py", "def f(:\n    raise NotImplementedError\n"),
        ("a.ts", "const url = 'http://x'\nthrow new Error('Not implemented')\n"),
        ("a.js", "/*\n * TODO(ada) retry\n */\n"),
        ("a.go", 'func f() {\n\tpanic("unimplemented")\n}\n'),
        ("a.rs", "fn f<'a>() {\n    todo!()\n}\n"),
        ("A.cs", "int F() {\n  throw new NotImplementedException();\n}\n"),
        ("a.kt", "\nfun f(): Int = TODO()\n"),
        ("bin/run", "#!/bin/sh\necho $# # FIXME\n"),
    ],
)
def test_stubs(path, text):
    assert places(path, text) == [f"{path}:2"]


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("a.py", "class A:\n    @abc.abstractmethod\n    def f(self):\n        raise NotImplementedError\n"),
        ("a.py", "class A(Protocol[T]):\n    def f(self): ...\n"),
        ("a.py", "@overload\ndef f(x: int) -> int: ...\n"),
        ("a.py", "class A:\n    def f(s): raise NotImplementedError\nclass B(A):\n    def f(s): return 1\n"),
        ("a.py", "def f(x):\n    try: g()\n    except NotImplementedError: return NotImplemented\n"),
        ("a.py", "TODO = 'TODO: buy milk'\ntodo_list = []  # add a todo to the TODO list\n"),
        ("a.py", 'def f(todo):\n    """Saves it.\n\n    todo: the item\n    """\n'),
        ("a.pyi", "def f() -> int: ...\n"),
        (
            "a.js",
            "const title = '// TODO'; res.status(501).send('Not Implemented')\nthrow new Error('Todo not found')\n",
        ),
        ("README.md", "# TODO\n"),
        ("a.json", '{"state": "TODO"}\n'),
    ],
)
def test_look_alikes(path, text):
    assert places(path, text) == []


def test_an_old_stub_is_not_blamed_but_a_copy_is():
    assert places("a.py", "# TODO: old\nx = 1\n", "# TODO: old\n") == []
    assert places("a.py", "# TODO: old\nx = 1\n# TODO: old\n", "# TODO: old\n") == ["a.py:3"]


def test_a_moved_stub_is_not_blamed():
    assert stubs([edit_of("a.py", b"# TODO: old\n", b""), edit_of("b.py", b"", b"# TODO: old\n")]) == []


def test_a_stub_is_a_failure():
    assert [(finding.code, finding.level) for finding in stubs([edit_of("a.py", b"", b"# TODO\n")])] == [
        ("stub", "FAIL")
    ]
