"""A Backlog.md task: front matter, then `- [ ] #1 text` between the AC markers or under the acceptance heading."""

import re

from autocode.inputs.formats.acceptance import acceptance_sections, numbered
from autocode.inputs.formats.outline import outline, split_front_matter
from autocode.inputs.formats.source import Imported, SpecFile
from autocode.inputs.markdown import BlockParser

_BEGIN, _END = (re.compile(rf"^<!-- *AC:{word} *-->", re.IGNORECASE | re.MULTILINE) for word in ("BEGIN", "END"))
_FENCED = re.compile(r"^```.*?(?:^```|\Z)", re.DOTALL | re.MULTILINE)  # an example may show the markers
_TITLE = re.compile(r"^title:[ \t]*(?:[>|][+-]?)?(.*(?:\n[ \t]+.*)*)", re.IGNORECASE | re.MULTILINE)


def read(file: SpecFile) -> Imported | None:
    front, body = split_front_matter(file.text)
    parser = BlockParser(file.name, tables=True)
    marked = [outline(_END.split(part)[0], parser) for part in _BEGIN.split(_FENCED.sub("", body))[1:]]
    title = _TITLE.search(front)
    if not marked and not (title and re.search(r"^id: *['\"]?[a-z]+-\d", front, re.IGNORECASE | re.MULTILINE)):
        return None
    items = numbered(marked, lambda _: "#") or numbered(list(acceptance_sections(file.outline)), lambda _: "#")
    goal = _unquoted(" ".join(title[1].split())) if title else ""
    return Imported(goal or file.title, items) if items else None


def _unquoted(title: str) -> str:
    return title[1:-1].replace("''", "'") if title[:1] in ("'", '"') and title[0] == title[-1] else title
