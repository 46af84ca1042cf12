"""JUnit XML, for CI dashboards: one test case for each condition."""

from xml.etree.ElementTree import Element, SubElement, tostring

from autocode.model.text import one_line, strip_controls, without_commands
from autocode.record.view import Report, in_full, introduced


def render(report: Report) -> str:
    cases = [(row.id, row) for row in report.rows]
    if report.verdict != "PASS" and all(row.met for row in report.rows):
        cases.append(("the proof", report.proof))  # or the dashboard would be green
    failures = sum(not row.met for _, row in cases)
    suite = Element("testsuite", name="autocode", tests=str(len(cases)), failures=str(failures), errors="0")
    for name, row in cases:
        case = SubElement(suite, "testcase", classname="autocode", name=one_line(name))
        if not row.met:
            condition = report.conditions.get(row.id)
            text = "\n".join(in_full(introduced(finding, condition)) for finding in row.assessment.findings)
            SubElement(case, "failure", type=row.result, message=one_line(text)).text = text
        SubElement(case, "system-out").text = strip_controls(" ".join(row.assessment.evidence))
    document = f"<?xml version='1.0' encoding='utf-8'?>\n{tostring(suite, encoding='unicode')}\n"
    return without_commands(strip_controls(document), colon="&#58;", bracket="&#91;")
