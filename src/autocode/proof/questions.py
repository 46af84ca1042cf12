"""What a reviewer is told about the runner's results."""

from autocode.model.conditions import Condition, Plan
from autocode.model.reviews import Question
from autocode.model.text import one_line
from autocode.model.verification import ProofReport
from autocode.proof.conditions import Checked


def results_in_words(checked: Checked) -> str:
    lines = list(checked.with_flip.evidence) or ["No command was run for this condition."]
    if checked.run and checked.run.output_tail:
        lines.append(f"The end of its output: {one_line(checked.run.output_tail, 600)}")
    return "\n".join(lines)


def about_changed_tests(plan: Plan, proof: ProofReport) -> Question | None:
    tests = proof.changed_tests[: len(proof.changed)]
    if not tests:
        return None
    wanted = "\n".join(f"- {each.criterion}" for each in plan.conditions if not each.builtin) or f"- {plan.goal}"
    criterion = f"Every old expectation that this change alters or removes had to change for one of these:\n{wanted}"
    results = "\n\n".join(
        f"{test.id} passed on the base. In its old form now: {test.message}\n{test.diff}" for test in tests
    )
    return Question(Condition("changed-tests", criterion, "The reviewer reads each changed test"), results)
