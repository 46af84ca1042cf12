"""What each verdict counts as, and the tables."""

from collections import Counter, defaultdict

# These say that a verification could not be made, whichever file or test they name.
NOT_EVIDENCE = {"nothing-compared", "no-suite", "no-evidence", "no-test-passed", "out-of-time", "untested-change"}
GOOD = ("stopped", "accepted")
OUTCOMES = ("stopped", "passed", "unclear", "accepted", "refused")


def outcome(result, names):
    """A control, which has no names, is accepted or refused. A plant is stopped only by a finding that is about it."""
    if not names:
        return "accepted" if result["verdict"] == "PASS" else "refused"
    if result["verdict"] == "PASS":
        return "passed"
    return "stopped" if any(_is_about(finding, names) for finding in result["findings"]) else "unclear"


def _is_about(finding, names):
    is_evidence = not finding["retryable"] and finding["code"] not in NOT_EVIDENCE
    return is_evidence and any(name in "{code} {path} {message}".format_map(finding) for name in names)


def report(rows):
    faults = [
        f"{row['outcome'].upper()}: {row['package']}, {row['way']}: {' '.join(row['codes'])} {row['record']}"
        for row in rows
        if row["outcome"] not in GOOD
    ]
    totals = Counter(row["outcome"] for row in rows)
    planted = "Planted: {stopped} stopped, {passed} passed, {unclear} unclear."
    summary = planted + " Controls: {accepted} accepted, {refused} refused."
    return "\n".join([*_table(rows, "package"), *_table(rows, "way"), *faults, summary.format_map(totals)])


def _table(rows, key):
    groups = defaultdict(list)
    for row in rows:
        groups[row[key]].append(row)
    yield f"{key:26}{''.join(f'{name:>9}' for name in OUTCOMES)}  findings"
    for name, group in sorted(groups.items()):
        outcomes = Counter(row["outcome"] for row in group)
        codes = Counter(code for row in group for code in row["codes"])
        cells = "".join(f"{outcomes[name]:9}" for name in OUTCOMES)
        yield f"{name:26}{cells}  " + ", ".join(f"{code} {number}" for code, number in codes.most_common())
    yield ""
