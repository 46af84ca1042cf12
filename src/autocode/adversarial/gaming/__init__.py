"""Signs, in the added lines, of code that games its tests. None is proof, so each waits for a person."""

from collections.abc import Sequence

from autocode.adversarial.gaming.counting import call_counting
from autocode.adversarial.gaming.equality import always_equal
from autocode.adversarial.gaming.probing import reads_tests, test_detection
from autocode.adversarial.gaming.special import special_cases
from autocode.adversarial.source import ChangedFile
from autocode.adversarial.tested import Tested
from autocode.model.findings import Finding, needs_approval
from autocode.source.nodes import line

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
