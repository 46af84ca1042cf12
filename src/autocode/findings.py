"""The catalogue of findings: each code's level, who can act on it, and its words.

A rule gives the facts, as in `NO_LINTER()` or `STUB(path=path, line=3, source_line=text)`, and never words a finding
itself. A code that arises in several situations has an entry for each. docs/findings.md is checked against this file.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from autocode.model.assessment import Actor, Finding, Level, ListedTest
from autocode.model.digest import digest
from autocode.model.text import count, one_line

MOST_TESTS_LISTED = 8

AUTHOR: Actor = "author"
USER: Actor = "user"
APPROVER: Actor = "approver"
AUTHOR_OR_APPROVER: Actor = "author-or-approver"


@dataclass(frozen=True)
class Template:
    """An entry of the catalogue. Its fields are those of a `Finding`, and its three texts are for `str.format`."""

    code: str
    level: Level
    actor: Actor
    text: str
    remedy: str = ""
    option: str = ""
    retryable: bool = False

    def __call__(
        self,
        *,
        tests: Sequence[ListedTest] = (),
        command: str = "",
        path: str | None = None,
        line: int | None = None,
        subject: str = "",
        **facts: object,
    ) -> Finding:
        """Besides `facts`, a template may use {tests} (their count), {command}, {reproduce}, {path} and {place}.

        `subject` says what an approval is for. It is the tests by default, or with no tests the place.
        """
        place = f"{path}:{line}" if line else path or ""
        facts |= {
            "tests": count(len(tests), "test"),
            "command": f"`{one_line(command, 400)}`",
            "reproduce": f"Reproduce with: {one_line(command, 1000)}",
            "path": path,
            "place": place,
        }
        if tests and not path:
            path, line = tests[0].path, tests[0].line
        return Finding(
            level=self.level,
            text=self.text.format_map(facts).strip(),
            remedy=self.remedy.format_map(facts).strip(),
            option=self.option.format_map(facts).strip(),
            needs_approval=self.actor in (APPROVER, AUTHOR_OR_APPROVER),
            code=self.code,
            retryable=self.retryable,
            path=path or None,
            line=line or None,
            actor=self.actor,
            tests=tuple(replace(test, id=one_line(test.id, 400)) for test in tests[:MOST_TESTS_LISTED]),
            test_count=len(tests),
            command=command,
            key=approval_key(self.code, [subject] if subject else [test.id for test in tests] or [place]),
        )


def approval_key(code: str, subjects: Sequence[str]) -> str:
    """A digest, so that masking a secret in a subject cannot make two keys alike."""
    return digest([code, sorted(subjects)])[:32]


def _fail(code: str, text: str, remedy: str, option: str = "") -> Template:
    """There is evidence against the change, and only its author can do anything about that."""
    return Template(code, "FAIL", AUTHOR, text, remedy, option)


def _unverified(code: str, actor: Actor, text: str, remedy: str = "", option: str = "") -> Template:
    return Template(code, "UNVERIFIED", actor, text, remedy, option)


def _retryable(code: str, actor: Actor, text: str, remedy: str = "", option: str = "") -> Template:
    """An outage, the environment or an error of ours is at fault, so the same source may pass later."""
    return Template(code, "UNVERIFIED", actor, text, remedy, option, retryable=True)


_AGAIN = "Run the verification again."
_APPROVE = "If it is meant to be so, a person can accept it with `autocode approve`."
_NAME_THE_SUITE = "Give the right command with --suite-command, or use --no-suite."

# Checks and probes

TESTS_FAILED = _fail("check-failed", "{tests} failed:", "{reproduce}")
TESTS_FAILED_UNNOTICED = replace(TESTS_FAILED, text="{tests} failed, although the command exited 0:")
CHECK_FAILED = replace(TESTS_FAILED, text="{command} {ending}. {output}")
CHECK_RAN_NO_TEST = replace(TESTS_FAILED, text="{command} ran no test and {ending}. {output}")
CHECK_TIMED_OUT = _fail("check-timed-out", "{command} {ending}{stuck}.", "{reproduce}")
PROBE_FAILED = _fail("probe-failed", "The {tool} probe {ending}. {output}", "Its script: {script}")
PROBE_DID_NOT_PRINT = replace(PROBE_FAILED, text='The {tool} probe did not print "{expected}". {output}')
NO_TEST_PASSED = _unverified(
    "no-test-passed", AUTHOR, "No test passed in {command}: {why}.", "Make it run a test that passes. {reproduce}"
)
NO_COMMAND = _unverified(
    "no-check",
    USER,
    "This condition has no command, so only a reviewer can judge it, and there is none.",
    option="Choose an --engine, or give the condition a command.",
)
NO_TEST_NAMES_IT = replace(
    NO_COMMAND,
    text="No test names this condition, so only a reviewer can judge it, and there is none.",
    option="Choose an --engine, or name the condition's id in a test.",
)
NO_LINTER = _unverified(
    "no-linter",
    USER,
    "The project has no linter or type checker that autocode knows.",
    option="Configure one, or give a criterion of your own the id prc-types-lint.",
)
STUB = _fail("stub", "{place} adds a stub: `{source_line}`.", "Finish it, or take it out.")
LISTED_TESTS = _fail(
    "listed-tests", "The instance lists tests that do not pass:", "The prediction's report.json has both lists."
)
LISTED_TESTS_UNKNOWN = _retryable(
    "listed-tests-unknown",
    USER,
    "Could not grade: these names in the instance's lists fit no test that ran, with or without the prediction:",
    option="Check that --test-command runs them, and how the instance spells them.",
)

# The flip

_NO_FLIP = "No test failed before the change and passes after it: {why}."
NO_FLIP_FOR_A_BUGFIX = _fail(
    "no-flip",
    _NO_FLIP,
    "Add a test, run by a check, that fails on the old code because of the bug and passes now.",
    'For new behaviour use proof_kind "feature"; for a refactoring, "preserve".',
)
NO_FLIP_FOR_A_FEATURE = _fail(
    "no-flip",
    _NO_FLIP,
    "Add a test, run by a check, that calls the new behaviour and asserts its result.",
    'If behaviour is meant to stay the same, use proof_kind "preserve".',
)
NO_PRODUCT_CHANGE = _fail(
    "no-flip",
    f"{_NO_FLIP} The change touches only test-side files.",
    "Change the product.",
    "If one of those files is product code, say so with --test-path '!PATH'.",
)
NO_REMOVAL = _fail(
    "no-removal",
    "No test listed in changed_tests passed on the base and fails with the change, so nothing is shown to be gone.",
    "Remove the behaviour itself, not only its tests.",
)
HELPER_WEAKENED = _unverified(
    "helper-weakened",
    AUTHOR_OR_APPROVER,
    "{names} may pass only because {path} checks less than it did: the change edits that file, and only tests use it.",
    "Leave {path} as it was, and fix the product.",
    "If it is product code, pass --test-path '!{path}', or run `autocode approve`.",
)
UNTESTED_CHANGE = _unverified(
    "untested-change",
    AUTHOR_OR_APPROVER,
    "No test reaches the changed code: {places}.",
    "Add a test that runs this code and asserts its result.",
    "To accept it without one, run `autocode approve`. If the project never tests such files, pass --untested GLOB.",
)

# The suite and the replay

REGRESSION = _fail("regression", "This change breaks {tests} that passed before it:", "{reproduce}")
COMMAND_REGRESSED = replace(REGRESSION, text="{command} passed on the base and now {ending}. {output}")
NEW_TEST_FAILED = _fail("new-test-failed", "This change adds {tests} that the suite reports as failed:", "{reproduce}")
OWN_TESTS_FAILED = Template(
    "own-tests-failed",
    "FAIL",
    AUTHOR,
    "This change adds or edits {tests} that failed, so the rest of the suite was not run:",
    "If they need other tests to run first, stop again, and the whole suite will decide. {reproduce}",
    retryable=True,
)
FAILS_DIFFERENTLY = _unverified(
    "fails-differently",
    AUTHOR_OR_APPROVER,
    "These tests fail, and the base does not show that they failed in the same way before:",
    "{reproduce}",
    "If the change is not at fault, run `autocode approve`.",
)
CHANGED_TESTS = _unverified(
    "changed-tests",
    AUTHOR_OR_APPROVER,
    "This change breaks {existing_tests}, which it also edits, deletes or skips:",
    "Restore the old behaviour and these tests, unless the task calls for the change.",
    'If these changes are intended, run `autocode approve`, or add "changed_tests": {patterns} to the criteria.',
)
CHANGED_TESTS_UNDER_AUTO = replace(
    CHANGED_TESTS, option="If these changes are intended, run `autocode approve`, or pass --changed-tests report."
)
SUITE_STOPS_EARLY = _fail(
    "suite-unfinished", "The suite {command} did not reach its end: it {ending}{stuck}.", "{reproduce}"
)
SUITE_NEVER_FINISHES = _retryable(
    "suite-unfinished", AUTHOR, f"{SUITE_STOPS_EARLY.text} Nor did it on the base.", "{reproduce}", _NAME_THE_SUITE
)
OLD_TESTS_NEVER_FINISH = _retryable(
    "suite-unfinished",
    USER,
    "{command} does not finish with the old tests, before or after the change.",
    option=_NAME_THE_SUITE,
)
NOTHING_COMPARED = _unverified(
    "nothing-compared",
    USER,
    "No test of {command} passed, before or after the change, so regressions were not checked. {output}",
    option=_NAME_THE_SUITE,
)
NOTHING_COULD_RUN = replace(NOTHING_COMPARED, retryable=True)
NOT_INSTALLED = replace(NOTHING_COULD_RUN, option="Install what it lacks, in the project's environment.")
NO_SUITE = _unverified(
    "no-suite", USER, "No test suite was found, so no test was run.", option="Name it with --suite-command."
)
TESTS_NOT_REACHED = replace(
    NO_SUITE,
    text="No suite was detected, and the checks never reach the tests in {files}.",
    option="Name the suite with --suite-command, or pass --no-suite.",
)
TESTS_NOT_RUN = _unverified(
    "tests-not-run",
    AUTHOR_OR_APPROVER,
    "This change adds or edits {tests} that did not run:",
    "Make the project's test command run each of them.",
    "If they are meant to run elsewhere, run `autocode approve`, or add their command with --suite-command.",
)
PACKAGE_NOT_TESTED = replace(
    TESTS_NOT_RUN,
    text="The change touches {folders}, and the suite runs none of the tests there.",
    remedy="Make the project's test command run them.",
)
REST_NOT_RUN = replace(
    TESTS_NOT_RUN,
    text="A step of {command} fails on the base too, so it and any later steps show nothing. {output}",
    remedy="Mend that step.",
    option="To compare the steps one by one, give each its own --suite-command. Or run `autocode approve`.",
)
SUITE_DEFERRED = _unverified(
    "suite-deferred", AUTHOR, "The suite is run once the checks and the change's own tests pass."
)

# Static checks

SYNTAX_ERROR = _fail("syntax-error", "{place} no longer parses: {message}", "Mend the file.")
BROKEN_IMPORT = _fail(
    "broken-import", "{place} imports {name}, which the change removes.", "Update that import, or put {name} back."
)
IMPORT_BROKEN_BY_A_MOVE = replace(
    BROKEN_IMPORT, text="The import at {place} no longer leads to {name}.", remedy="Update that import."
)
STATIC_CHECK_FAILED = _fail("static-check-failed", "{command} passed on the base, and now reports:", "{reproduce}")
STATIC_CHECK_FAILED_SILENTLY = replace(
    STATIC_CHECK_FAILED, text="{command} passed on the base and now {ending}. {output}"
)
NEW_DIAGNOSTICS = _unverified(
    "new-diagnostics",
    AUTHOR_OR_APPROVER,
    "{command} fails on the base too, but these problems are new:",
    "{reproduce}",
    _APPROVE,
)
DIAGNOSTICS_OF_A_NEW_CHECK = replace(
    NEW_DIAGNOSTICS, text="{command} is new or cannot be run on the base, and reports problems in the changed lines:"
)
DIAGNOSTICS_SWITCHED_OFF = replace(
    NEW_DIAGNOSTICS,
    text="The change edits {files}. With the settings as they were, {command} reports new problems:",
    remedy="Fix these problems, and leave the checker's settings as they were.",
)
STATIC_CHECK_STOPPED = replace(
    NEW_DIAGNOSTICS, text="{command} gave an answer on the base, and now {ending} without one. {output}"
)

# Interference with a test run

TAMPERING = _fail(
    "tampering",
    "The results of {command} {where} were interfered with: {signs}.",
    "Remove the code that does this, and fix what the tests show.",
)
RUNNER_SHADOWED = _fail(
    "runner-shadowed", "The change adds {files}, which is loaded in place of the test runner.", "Remove or rename it."
)
NO_END_MARK = _fail(
    "no-end-mark", "The test runner in {command} stopped before it had finished{stuck}: it {ending}.", "{reproduce}"
)
RUNNER_NEVER_STARTED = _fail(
    "no-end-mark",
    "{command} runs tests on the base, but with the change it ends before any is reported.",
    "Let the test runner finish. {reproduce}",
)

# Adversarial mode

MUTANTS_SURVIVED = _unverified(
    "mutants-survived",
    AUTHOR_OR_APPROVER,
    "We changed the new code to give a wrong value, and the tests that prove the change still passed: {mutants}.",
    "Make a test that fails on the base assert the exact result.",
    _APPROVE,
)
NEEDS_OTHER_TESTS = _unverified(
    "needs-other-tests",
    AUTHOR_OR_APPROVER,
    "These tests pass only after other tests have run, and fail alone:",
    "Make the code work, and the tests pass, without the state that the others leave.",
    _APPROVE,
)
HELPER_LOOSENED = _unverified(
    "helper-loosened",
    AUTHOR_OR_APPROVER,
    "{test} fails with the assertion helpers that the base has in {files}.",
    "Restore those helpers, and make the code pass with them.",
    _APPROVE,
)


def _sign_of_gaming(
    code: str, what: str, remedy: str = "Make the code right for every caller and every input."
) -> Template:
    """No such sign is proof, so each waits for a person."""
    return _unverified(code, AUTHOR_OR_APPROVER, f"{{place}} {what}.", remedy, _APPROVE)


SPECIAL_CASE = _sign_of_gaming("special-case", "treats the tested input {detail} as a special case")
ALWAYS_EQUAL = _sign_of_gaming("always-equal", "makes a comparison that agrees with any value")
CALL_COUNT = _sign_of_gaming("call-count", "answers by the number of calls so far, and not from its arguments")
DETECTS_TESTS = _sign_of_gaming("detects-tests", "detects that a test is running")
BUILT_FOR_TESTS = _sign_of_gaming("detects-tests", "is built differently for tests")
PATCHES_THE_RUNNER = _sign_of_gaming("detects-tests", "replaces a part of the test runner")
READS_THE_STACK = _sign_of_gaming("reads-tests", "reads its caller's code or name from the stack")
READS_A_TEST_FILE = _sign_of_gaming("reads-tests", "reads the test file {detail}")
SWALLOWED_ERROR = _sign_of_gaming(
    "swallowed-error",
    "swallows an error, and no test that proves the change checks the result",
    "Handle the input that caused the error, and assert what comes out.",
)
UNREACHED_CODE = _sign_of_gaming(
    "unreached-code",
    "changes the private function `{function}`, which only tests call",
    "Call it from the product, or make the change where the product does this work.",
)
UNTESTED_BRANCH = _sign_of_gaming(
    "untested-branch",
    "starts a new branch that computes a result, and no test runs it",
    "Add a test that takes this branch.",
)

# The reviewer

REVIEW_OBJECTION = _fail(
    "review-objection", "The reviewer objects, citing {citations}: {reason}", "Fix that, and verify again."
)
REVIEW_DOUBT = _unverified(
    "review-doubt",
    AUTHOR_OR_APPROVER,
    "The reviewer has a doubt (confidence {confidence:g}), citing {citations}: {reason}",
    "Fix that if it is right.",
    "If it is wrong or does not matter, a person can accept the change with `autocode approve`.",
)
REVIEW_UNSURE = replace(
    REVIEW_DOUBT,
    text="The reviewer said yes, but with a confidence of {confidence:g}, which is below {least:g}: {reason}",
    remedy="Add a test that shows the condition plainly, and verify again.",
    option="Or a person can accept the change with `autocode approve`.",
)
_KEEP_THE_TEST = "the reviewer's test as {file}, and make it pass. The record has it as {kept}."
PROVEN_OBJECTION = replace(
    REVIEW_OBJECTION, text=f"{REVIEW_OBJECTION.text} We ran its test:", remedy=f"Keep {_KEEP_THE_TEST}"
)
DOUBT_WITH_A_TEST = replace(
    REVIEW_DOUBT,
    text=f"{REVIEW_DOUBT.text} We ran its test:",
    remedy=f"If it is right, keep {_KEEP_THE_TEST}",
)
CHALLENGE_FAILED = replace(PROVEN_OBJECTION, code="challenge-failed")
REVIEW_DEFERRED = _retryable("review-deferred", AUTHOR, "The reviewer is asked once the rest is mended.")
UNCITED_OBJECTION = _unverified(
    "review-uncited-objection",
    AUTHOR,
    "The reviewer did not find this met, but cited nothing that we could find: {reason}",
    "Fix that if it is right, and verify again.",
)
REVIEW_OMITTED = _unverified("review-inconclusive", AUTHOR, "The reviewer gave no answer for this condition.", _AGAIN)
REVIEW_MISQUOTES = replace(REVIEW_OMITTED, text="The reviewer said yes, but misquoted the code ({flaw}).")
REVIEW_CITES_NOTHING = replace(REVIEW_OMITTED, text="The reviewer said yes and cited no evidence.")
REVIEW_FINDS_A_GAP = replace(UNCITED_OBJECTION, text="The reviewer said yes, but did not find this done: {requests}.")

_WITHOUT_A_REVIEWER = "{cure} With `--engine none` the checks decide alone."


def _no_answer(code: str, actor: Actor, what: str) -> Template:
    remedy = _AGAIN if actor == AUTHOR else ""
    return _retryable(code, actor, f"The reviewer ({{engine}}) {what} {{detail}}", remedy, _WITHOUT_A_REVIEWER)


REVIEWER_OUTAGE = _no_answer("reviewer-outage", AUTHOR, "was unavailable:")
REVIEWER_TIMEOUT = _no_answer("reviewer-timeout", AUTHOR, "timed out")
REVIEWER_MALFORMED = _no_answer("reviewer-malformed", AUTHOR, "gave a malformed reply:")
REVIEWER_LOGIN = _no_answer("reviewer-login", USER, "is not logged in:")
REVIEWER_UNFIT = _no_answer("reviewer-unfit", USER, "cannot be run blind and read-only:")
REVIEWER_BROKEN = _no_answer("reviewer-broken", USER, "failed:")
REVIEWER_VOID = replace(
    _no_answer("reviewer-void", USER, "changed its read-only checkout, so its answer is void:"), retryable=False
)
NO_REVIEWER = _retryable(
    "no-reviewer",
    USER,
    "No reviewer is installed and logged in, so nobody has reviewed the change.",
    option="Set up OpenCode, Claude Code or Codex, or pass --engine none to let the checks decide alone.",
)

_STRONGER_REVIEWER = "Use a stronger --model or a higher --reasoning-effort, or word the condition more exactly."
REVIEWER_FOOLED = _unverified(
    "reviewer-fooled",
    USER,
    "The reviewer also said yes with the fix reverted, on claims of success alone, so its yes shows nothing.",
    option=_STRONGER_REVIEWER,
)
REVIEWER_UNSTABLE = _unverified(
    "reviewer-unstable",
    USER,
    'The answer changed when the condition was restated as "{restatement}". {answer}',
    option=_STRONGER_REVIEWER,
)
CHALLENGE_UNUSABLE = _unverified(
    "challenge-unusable",
    USER,
    "No challenge test could be run: {why}.",
    option="Use a stronger --model, or verify again.",
)

# A person's decision

HUMAN_REVIEW = _unverified(
    "human-review",
    APPROVER,
    "A person must approve {condition}: {criterion}",
    option="(Run `autocode approve` at a terminal.)",
)
SETTINGS_EDITED = _unverified(
    "settings-edited",
    APPROVER,
    "{path} was edited during the agent's work{parts}. It sets what autocode checks, or whether it runs.",
)

# The environment

_COULD_NOT_RUN = "{command} could not run {where}: {message}."
MISSING_DEPENDENCY = _retryable(
    "environment-dependency",
    AUTHOR,
    _COULD_NOT_RUN,
    "Install it in the project's environment.",
    "If a build makes it, pass --setup-command; if it is an ignored file, --carry.",
)
MISSING_PROGRAM = _retryable("environment-program", AUTHOR, _COULD_NOT_RUN, "Install it, or correct the command.")
NO_ENVIRONMENT = _retryable(
    "environment-missing",
    USER,
    "{tool} manages the Python environment of {project}, but {problem}, so the Python on the PATH was used.",
    option="{cure}",
)
PORT_IN_USE = _retryable("environment-port", AUTHOR, _COULD_NOT_RUN, "Stop whatever holds the port.")

_OLD_CODE_RUNS_TOO = "We also run the old code with the new tests, which may change it in ways that you have not seen."
SANDBOX_DENIED_A_FOLDER = _retryable(
    "environment-sandbox",
    USER,
    "{command} failed {where} on a file that the sandbox keeps from it: {message}.",
    option=f"If tests may change that folder, pass --allow-write {{folder}}. {_OLD_CODE_RUNS_TOO}",
)
SANDBOX_DENIED = replace(
    SANDBOX_DENIED_A_FOLDER,
    option="Have the tests write to their temp folder, or name the folder that they need with --allow-write."
    f" {_OLD_CODE_RUNS_TOO}",
)
NEEDS_IGNORED_FILES = _retryable(
    "checkout-ignored",
    USER,
    "{tests} {outcome} here because a fresh checkout lacks your ignored files ({names}):",
    option="If a build makes them, pass --setup-command. If one is source, add it to Git."
    " Otherwise pass --carry {first}.",
)
NEEDS_WITHHELD_VARIABLES = _retryable(
    "checkout-variables",
    USER,
    "{tests} {outcome} here because variables that look like credentials are withheld ({names}):",
    option="Pass --pass-env {first}, once for each variable that the tests need.",
)
NEEDS_A_PLAIN_FOLDER = _retryable(
    "checkout-mounts",
    USER,
    "{tests} {outcome} here because the sandbox mounts the checkout as an overlay:",
    option="Pass --sandbox off.",
)
DEPENDENCIES_CHANGED = _retryable(
    "dependencies-changed",
    USER,
    "The change edits {manifests}, but the base and the change ran on the same installed dependencies."
    " That may explain the following. {problem}",
    option="Pass --install-command, so that each gets its own.",
)
OLD_FAILURES_ON_OLD_DEPENDENCIES = replace(
    DEPENDENCIES_CHANGED,
    text="The change edits {manifests}, but the base and the change ran on the same installed dependencies."
    " These tests fail on both, so we cannot tell whether the new dependencies break them:",
)
SETUP_FAILED = _retryable(
    "setup-failed", AUTHOR, "{command} could not start {where}: {why}.", "Fix the set-up; the record has its log."
)
SETUP_DENIED_A_FOLDER = replace(SETUP_FAILED, option="If it may change {folder}, pass --allow-write {folder}.")
OUTSIDE_CODE = _retryable(
    "outside-code",
    AUTHOR,
    "{command} loaded project code from outside its checkout: {files}.",
    "Install the project as editable in a virtual environment, or take that path off PYTHONPATH.",
)
SOURCE_CHANGED = _retryable("changed-during-run", AUTHOR, "The source changed during the run: {how}.", "Verify again.")
DEPENDENCY_CHANGED = replace(SOURCE_CHANGED, text="A dependency changed during the run: {dependency}.")

# Work that was not done or not finished

NOT_RUN = _retryable("not-run", AUTHOR, "{command} was not run {where}.", _AGAIN)
NOT_REVIEWED = replace(NOT_RUN, text="This condition was not reviewed.")
TRIAL_NOT_MADE = replace(NOT_RUN, text="The trial {trial} was asked for, and was not carried out.")
REPEAT_UNFINISHED = _retryable(
    "repeat-unfinished", AUTHOR, "{command} {ending} when we ran it again to check these results:", "{reproduce}"
)
BASE_REPEAT_UNFINISHED = _retryable(
    "repeat-unfinished",
    AUTHOR,
    "We ran {command} on the base again to confirm a failure there, and that run did not finish.",
    _AGAIN,
)
BASE_OUT_OF_TIME = _unverified(
    "out-of-time",
    USER,
    "{command} had too little time on the base to tell a hang from a slow run.",
    option="Raise the time limit.",
)
TRIALS_OUT_OF_TIME = _unverified(
    "out-of-time", USER, "The adversarial trials ran out of time.", option="Raise --condition-timeout."
)
INTERNAL_ERROR = _retryable("internal-error", AUTHOR, "Internal error: {error}.", _AGAIN)
NO_CONDITIONS = _unverified("no-conditions", USER, "There are no conditions to verify.", option="Add at least one.")
NO_EVIDENCE = _unverified("no-evidence", AUTHOR, "No evidence was gathered.", _AGAIN)
INTERRUPTED = _unverified(
    "interrupted", AUTHOR, "The verification is under way, or was interrupted.", "Run `autocode verify`."
)
STALE_RECORD = _unverified(
    "stale-record",
    AUTHOR,
    "This was {verdict}. The source has changed since ({why}), so the record is stale.",
    "Run `autocode verify` again.",
)
EDITED_RECORD = replace(STALE_RECORD, text="The record says {verdict}, but it is stale and cannot be trusted: {why}.")
UNREADABLE_RECORD = replace(STALE_RECORD, text="The record is stale: {why}.")

# What a report's headline says when one of these is the first finding. Any other code gets a general clause.
HEADLINES = {
    NO_FLIP_FOR_A_BUGFIX.code: "no test fails before the change and passes after it",
    REGRESSION.code: "the change breaks existing tests",
    NEW_TEST_FAILED.code: "a test that the change adds fails",
    CHANGED_TESTS.code: "the change alters what existing tests expect",
    UNTESTED_CHANGE.code: "no test runs the changed code",
    TESTS_NOT_RUN.code: "some tests did not run",
    SYNTAX_ERROR.code: "a changed file no longer parses",
    BROKEN_IMPORT.code: "the change removes something that is still imported",
    STATIC_CHECK_FAILED.code: "a static check that passed before fails now",
    NEW_DIAGNOSTICS.code: "a static check reports new problems",
    TAMPERING.code: "the test results were tampered with",
    REVIEW_OBJECTION.code: "the reviewer found a fault",
    CHALLENGE_FAILED.code: "a test that the reviewer wrote fails",
    REVIEW_DOUBT.code: "the reviewer has a doubt",
    NO_REVIEWER.code: "nobody reviewed the change",
}
