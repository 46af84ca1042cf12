"""A patch gives exactly the tree that it was made from, or a refusal that names the cause."""

import contextlib
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from autocode.git.patch import BadPatch, apply_patch, decode, split_into_steps
from autocode.git.run import locate
from autocode.git.store import Store
from autocode.model.errors import Refused

FILES = {
    "notes.txt": "a\nb\nc\nd\n",
    "blank.txt": "a\nb\n\n\n",
    "dos.txt": "a\r\nb\r\n",
    "util.py": "x = 1\n",
    "pkg/util.py": "x = 1\n",
    "pkg/é b.sql": "-- one\n-- two\n",
    "logo.bin": b"\0\1",
}
EDIT = "echo 'x = 2' > pkg/util.py"
DIFF = "git diff --cached --binary base"
SERIES = "git commit -qm last && git format-patch base --stdout"
FOLDERS = "mkdir ../old ../new && git archive base | tar -xC ../old && git archive $(git write-tree) | tar -xC ../new && cd .. && diff"  # noqa: E501
CRLF = r" | sed 's/\r*$/\r/'"
QUOTING = 'git commit -qam "$(printf \'undo\\n\\n%s\' "$(git diff -R)")"'


def applied(project, edit, show):
    """The tree that the patch gives, and the one that it was made from."""
    meant = project.start(FILES).sh(f"{edit} && git add -A && git write-tree").strip()
    patch = subprocess.run(["bash", "-c", show], cwd=project.root, env=project.env, capture_output=True).stdout
    return apply_patch(Store(locate(project.root), project.scratch / "store"), "base", patch, "p"), meant


MEANT = {
    "added-then-removed": ("echo 1 > new && git add new && git commit -qm 1 && git rm -q new && " + EDIT, SERIES),
    "edited-then-renamed": ("echo e >> notes.txt && git commit -qam 1 && git mv notes.txt new.txt", SERIES),
    "a-message-quotes-a-diff": (f"{EDIT} && {QUOTING} && echo e >> notes.txt", SERIES),
    "diffs-joined": (
        "echo e >> notes.txt && git commit -qam 1 && git mv notes.txt n",
        "git diff base HEAD; git diff --cached",
    ),
    "a-copy-of-an-edited-file": ("cp notes.txt z.txt && echo e >> notes.txt", DIFF + " -C"),
    "a-backup": (EDIT, "git show base:pkg/util.py > pkg/util.py.orig; diff -u pkg/util.py.orig pkg/util.py"),
    "no-prefix": ("echo y > pkg/new.py && git mv pkg/util.py pkg/u.py && chmod +x util.py", DIFF + " --no-prefix"),
    "other-prefixes": (EDIT, "git -c diff.mnemonicPrefix=true diff --cached base"),
    "folders": (f"{EDIT} && rm util.py && echo y > pkg/new && echo '++ x' > pkg/é*", FOLDERS + " -ruN old new"),
    "absolute-folders": (EDIT, FOLDERS + " -ru $PWD/old $PWD/new"),
    "no-context": ("sed -i.x '1a\\\nnew' notes.txt && rm notes.txt.x", DIFF + " -U0"),
    "bom": ("git mv notes.txt a.txt && " + EDIT, r"printf '\357\273\277'; " + DIFF),
    "crlf": (EDIT + " && echo y > new", DIFF + CRLF),
    "crlf-file": (r"printf 'a\r\nc\r\n' > dos.txt && " + EDIT, DIFF),
    "crlf-file-and-patch": (r"printf 'a\r\nc\r\n' > dos.txt", DIFF + CRLF),
    "powershell": (EDIT, DIFF + CRLF + " | iconv -f utf-8 -t utf-16"),
    "latin-1": (r"printf '\351\n' > util.py", DIFF),
    "trimmed": (r"printf 'a\nc\n\n\n' > blank.txt", f"printf %s \"$({DIFF} | sed 's/ *$//')\""),
    "trimmed-binary": (r"printf '\0\7' > logo.bin", f'printf %s "$({DIFF})"'),
}
REFUSED = {
    "Only in": (EDIT + " && rm util.py", FOLDERS + " -ru old new"),
    "Binary files": (EDIT + r" && printf '\0\7' > logo.bin", "git diff --cached base"),
    "length": (EDIT, DIFF + "; echo '+y = 3'"),
    "middle of a hunk": (EDIT, DIFF + " | sed '$d'"),
    "coloured": (EDIT, DIFF + " --color"),
    "UTF-16": ("echo é > util.py", DIFF + " | iconv -f utf-8 -t utf-16"),
    "no unified diff": (EDIT, "diff util.py pkg/util.py"),
    "does not apply": (EDIT, DIFF + " -R"),
}


@pytest.mark.parametrize("form", MEANT)
def test_applied_as_meant(project, form):
    tree, meant = applied(project, *MEANT[form])
    assert tree == meant


@pytest.mark.parametrize("cause", REFUSED)
def test_refused_with_the_cause(project, cause):
    with pytest.raises(Refused, match=cause):
        applied(project, *REFUSED[cause])


LINES = ["diff --git a/x b/x", "--- a/x", '+++ "b/\\777"', "+++ /dev/null", "@@ -1 +1 @@", "+x", "-x", " x", "---", ""]


@given(st.lists(st.sampled_from([*LINES, "From " + "0" * 40, "rename from x"]) | st.text(max_size=5)))
def test_any_text_gives_steps_or_a_cause(lines):
    with contextlib.suppress(BadPatch):
        steps = split_into_steps(decode("\n".join(lines).encode()), ())
        assert all(step.content(True).startswith((b"diff", b"---")) for step in steps)
