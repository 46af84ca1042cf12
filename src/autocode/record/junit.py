"""A result as JUnit XML, for CI dashboards: one test case per condition."""

from xml.etree.ElementTree import Element, SubElement, tostring

from autocode.model.text import one_line, strip_controls
from autocode.record.result import Result


def render(result: Result) -> bytes:
    cases = [(row.id, row.result, row.reasons, row.evidence) for row in result.per_condition]
    if result.verdict != "PASS" and all(row.met for row in result.per_condition):
        cases.append(("the proof", result.verdict, result.reasons, ""))  # or the dashboard would be green
    failures = sum(verdict != "PASS" for _, verdict, _, _ in cases)
    suite = Element("testsuite", name="autocode", tests=str(len(cases)), failures=str(failures), errors="0")
    for name, verdict, reasons, evidence in cases:
        case = SubElement(suite, "testcase", classname="autocode", name=one_line(name))
        if verdict != "PASS":
            text = strip_controls("\n".join(reasons))
            SubElement(case, "failure", type=verdict, message=one_line(text)).text = text
        SubElement(case, "system-out").text = strip_controls(evidence)
    return bytes(tostring(suite, encoding="utf-8", xml_declaration=True))
