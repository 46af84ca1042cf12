"""JUnit XML, for CI dashboards: one test case for each condition."""

from xml.etree.ElementTree import Element, SubElement, tostring

from autocode.model.text import one_line, strip_controls, without_commands
from autocode.record.view import Report


def render(report: Report) -> str:
    cases = [(row.id, row) for row in report.conditions]
    if report.verdict != "PASS" and all(row.result == "PASS" for row in report.conditions):
        cases.append(("the proof", report.proof))  # or the dashboard would be green
    failures = sum(row.result != "PASS" for _, row in cases)
    suite = Element("testsuite", name="autocode", tests=str(len(cases)), failures=str(failures), errors="0")
    for name, row in cases:
        case = SubElement(suite, "testcase", classname="autocode", name=one_line(name))
        if row.result != "PASS":
            text = "\n".join(line for reason in row.reasons for line in reason.lines)
            SubElement(case, "failure", type=row.result, message=one_line(text)).text = text
        SubElement(case, "system-out").text = strip_controls(" ".join(row.evidence))
    document = f"<?xml version='1.0' encoding='utf-8'?>\n{tostring(suite, encoding='unicode')}\n"
    return without_commands(strip_controls(document), colon="&#58;", bracket="&#91;")
