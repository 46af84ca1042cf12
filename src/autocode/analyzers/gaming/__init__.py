"""Signs, in the added lines, of code that games its tests. None is proof, so each waits for a person."""

from collections.abc import Sequence

from autocode.analyzers.gaming.counting import call_counting
from autocode.analyzers.gaming.equality import always_equal
from autocode.analyzers.gaming.probing import reads_tests, test_detection
from autocode.analyzers.gaming.special import special_cases
from autocode.analyzers.source import ChangedFile
from autocode.analyzers.tested import Tested
from autocode.languages.nodes import line
from autocode.model.findings import Finding, needs_approval

APPROVE = "If it is meant to be so, a person can accept it with `autocode approve`."
RULES = {
    "special-case": special_cases,
    "always-equal": always_equal,
    "call-count": call_counting,
    "detects-tests": test_detection,
    "reads-tests": reads_tests,
}


def signs(files: Sequence[ChangedFile], tested: Tested) -> list[Finding]:
    found: dict[tuple[str, str], Finding] = {}
    for file in files:
        for code, rule in RULES.items():
            for node, what in rule(file, tested):
                path, number = place = file.edit.path, line(node)
                remedy = "Make the code right for every caller and every input."
                found.setdefault(
                    (path, what), needs_approval(code, f"{path}:{number} {what}.", remedy, APPROVE).at(*place)
                )
    return list({(each.path, each.line): each for each in reversed(found.values())}.values())[::-1]
