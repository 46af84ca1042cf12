"""`autocode ci`."""

import argparse
import os
import sys
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path

from autocode import findings
from autocode.ci import pull_request, reviewer
from autocode.ci.code_host import ApiError, CodeHost, marker
from autocode.ci.github import GitHub
from autocode.ci.gitlab import GitLab
from autocode.ci.pull_request import PullRequest
from autocode.cli import NOT_PASSED, terminal
from autocode.cli.parser import Parser, add_verify_flags, request_from
from autocode.git.run import drop_global_config
from autocode.model.errors import Refused, Trouble
from autocode.model.text import one_line, printable
from autocode.pipeline.verify import verify
from autocode.process import environment, signals
from autocode.record import outputs, result, view
from autocode.record.reader import Record
from autocode.record.render import render
from autocode.record.secrets import workspace_mask

CODE_HOSTS: dict[str, Callable[[Mapping[str, str], str], CodeHost]] = {"github": GitHub, "gitlab": GitLab}

_ABOUT = """\
Example:
  autocode ci gitlab --engine claude --junit junit.xml

Verifies the pull request of this CI job as --auto does, with any criteria from the target branch.
With a token in AUTOCODE_CI_TOKEN or on stdin, it keeps one comment up to date and honours the label.
With a key in AUTOCODE_ENGINE_KEY or on stdin, it installs the named engine and gives the key to that alone.
Exit codes: 0 PASS, 2 FAIL or UNVERIFIED, 4 refused."""


def main(argv: list[str]) -> int:
    args = _parser().parse_args(argv)
    token, key = _secrets(args)
    if key:
        environment.reserve_for_reviewers({reviewer.KEY_VARIABLE: key})  # from here on it is masked
    drop_global_config()  # some of GitLab's runners name one for every job
    host = CODE_HOSTS[args.host](os.environ, token)
    request, pull = request_from(args), None
    try:
        pull = pull_request.look_up(host, request, args.label)
        if args.junit:
            outputs.refuse_unfit_junit(args.junit)
        goal = host.goal()
        if goal.warning:
            print(printable(goal.warning), file=sys.stderr)
        if key and request.settings.get("engine") == "none":
            print("There is a key for a reviewer, but the engine is none, so nobody will review.", file=sys.stderr)
        goal_text = workspace_mask(pull.root).text(goal.text)
        job_for = partial(pull_request.job_for, pull, goal_text, criteria_path=args.criteria_path)
        with (
            reviewer.job_with_reviewer(request, job_for, key, host.why_no_secrets()) as job,
            terminal.watcher(job, live=False, quiet=args.json) as watch,
        ):
            record = signals.run(partial(verify, job, watch=watch))
        pull = pull_request.with_late_label(host, pull, args.label)
        record = pull_request.with_label(pull, record)
    except (Refused, Trouble) as error:  # an earlier commit's PASS must not stay up
        cause = workspace_mask(pull.root if pull else request.workspace or Path.cwd()).text(str(error))
        page = f"## Verdict: UNVERIFIED\n\nNothing was verified:\n\n    {one_line(cause, 2000)}\n"
        host.write_summary(page, {"verdict": "UNVERIFIED"})
        _comment(host, pull, page, args)
        raise
    return _publish(host, pull, record, args)


def _secrets(args: argparse.Namespace) -> tuple[str, str]:
    """The API's token and the reviewer's key. When both come by stdin, the token is its first line."""
    token, key = os.environ.get("AUTOCODE_CI_TOKEN", ""), os.environ.pop(reviewer.KEY_VARIABLE, "")
    if args.token_stdin:
        token = sys.stdin.readline() if args.key_stdin else sys.stdin.read()
    if args.key_stdin:
        key = sys.stdin.read()
    if args.token_stdin or args.key_stdin:
        with open(os.devnull) as nothing:  # a shell may have put them in a file, which /proc would go on showing
            os.dup2(nothing.fileno(), 0)
    return token.strip(), key.strip()


def _parser() -> argparse.ArgumentParser:
    parser = Parser(prog="autocode ci", usage="%(prog)s github|gitlab [flags]", description=_ABOUT)
    parser.add_argument("host", choices=CODE_HOSTS, help="where this job runs")
    parser.add_argument("--criteria-path", metavar="PATH", help="in the repository (criteria.json, if there is one)")
    parser.add_argument(
        "--label",
        default="accept-changed-tests",
        metavar="NAME",
        help="the label that stands in for `autocode approve` (%(default)s)",
    )
    parser.add_argument("--no-comment", action="store_true", help="write no comment")
    parser.add_argument("--token-stdin", action="store_true", help="read the API's token from stdin")
    parser.add_argument("--key-stdin", action="store_true", help="read the reviewer's key from stdin, after any token")
    parser.add_argument("--json", action="store_true", help="print the result as one JSON object, and no annotations")
    parser.add_argument("--junit", type=Path, metavar="FILE", help="write one test case per condition")
    add_verify_flags(parser, without=("branch", "patch"))
    return parser


def _publish(host: CodeHost, pull: PullRequest, record: Record, args: argparse.Namespace) -> int:
    outcome, report = result.current(record), view.build(record)
    page = render("markdown", report)
    if args.json:
        sys.stdout.buffer.write(outcome.dumps())
    else:
        terminal.show(render("text", report))
        if host.shows_annotations:
            sys.stdout.write(render("github", report))
    if pull_request.waiting_keys(record):
        page += (
            "\nA maintainer can accept what needs approval here, such as a changed test or a reviewer's doubt,"
            f" by adding the label `{args.label}`. It stands in for `autocode approve`, for this commit only.\n"
        )
    if any(finding.code == findings.REVIEWER_LOGIN.code for finding in outcome.findings):
        page += f"\nThe reviewer's key is missing or was refused. {reviewer.HOW_TO_GIVE_A_KEY}\n"
    step_outputs = {"verdict": outcome.verdict, "record": str(outcome.record.parent)}
    host.write_summary(page, step_outputs)
    _comment(host, pull, page, args)
    if args.junit:
        outputs.write_junit(args.junit, render("junit", report))
    return 0 if outcome.gate.passed else NOT_PASSED


def _comment(host: CodeHost, pull: PullRequest | None, page: str, args: argparse.Namespace) -> None:
    """A fork's token cannot write, so a comment that fails changes nothing else."""
    head = pull.commits.head if pull else host.pushed
    if args.no_comment or not head:
        return
    acceptance = pull.acceptance if pull else host.acceptance(args.label, head)
    first_line = marker(head if acceptance.accepted else None)
    try:
        host.comment(f"{first_line}\n{page}\nCommit: {head}\n", head)
    except ApiError as error:
        print(printable(f"No comment was written: {error}. The verdict stands."), file=sys.stderr)
