"""The flags that `verify` and `task start` share."""

import argparse
from dataclasses import fields
from pathlib import Path
from typing import Any, get_args

from autocode.model.conditions import ProofKind
from autocode.model.settings import Effort, EngineName, Provenance, SandboxMode, Settings
from autocode.pipeline.request import Request

_SWITCH: dict[str, Any] = {"action": "store_true", "default": None}


def _value(metavar: str, kind: Any = str) -> dict[str, Any]:
    return {"metavar": metavar, "type": kind}


def _one_of(kind: Any, metavar: str) -> dict[str, Any]:
    return {"metavar": metavar, "choices": get_args(kind)}


def _repeated(metavar: str) -> dict[str, Any]:
    return {"metavar": metavar, "action": "append"}


_GROUPS: dict[str, list[tuple[str, dict[str, Any], str]]] = {
    "the usual flags": [
        ("--base", _value("REV"), "the commit to compare with"),
        ("--criteria-file", _value("FILE", Path), "the conditions, as JSON"),
        ("--spec", _value("FILE", Path), "or as a spec, in Markdown or JSON"),
        ("--branch", _value("REV"), "verify this commit, not the working tree"),
        ("--engine", _one_of(EngineName, "NAME"), "opencode, claude, codex, command or none"),
        ("--adversarial", _SWITCH, "also try to fool the verification"),
    ],
    "the change and its conditions": [
        ("--workspace", _value("DIR", Path), "a directory in the repository"),
        ("--merge-base", _SWITCH, "compare with the fork point from --base"),
        ("--patch", _value("FILE", Path), "verify the base plus this diff"),
        ("--criteria", _value("JSON"), "the conditions, inline"),
        ("--criteria-ref", _value("REV:PATH"), "the conditions, from a commit"),
        ("--proof-kind", _one_of(ProofKind, "KIND"), "bugfix, feature or preserve"),
        ("--prc", _SWITCH, "add the six production-ready conditions"),
        ("--holdout", _value("DIR"), "lay these unseen files over the checks"),
    ],
    "running commands": [
        ("--suite-command", _repeated("CMD"), "the whole suite (default: detected); repeatable"),
        ("--no-suite", _SWITCH, "let the checks stand in for the suite"),
        ("--setup-command", _value("CMD"), "build each checkout first"),
        ("--carry", _repeated("PATH"), "bring an ignored file along; repeatable"),
        ("--test-path", _repeated("GLOB"), "mark files test-side, or with ! not; repeatable"),
        ("--pass-env", _repeated("NAME"), "let a credential through; repeatable"),
        ("--sandbox", _one_of(SandboxMode, "MODE"), "auto (default), on or off"),
        ("--no-network", _SWITCH, "leave commands only a private loopback"),
        ("--no-cache", _SWITCH, "run the base again"),
        ("--jobs", _value("N", int), "commands at once (default: from the CPUs)"),
        ("--check-timeout", _value("S", float), "for one command (900)"),
        ("--condition-timeout", _value("S", float), "for all of one condition's work (1800)"),
    ],
    "the reviewer": [
        ("--provider", _value("NAME"), "the engine's provider"),
        ("--model", _value("NAME"), "the engine's model"),
        ("--reasoning-effort", _one_of(Effort, "LEVEL"), "low, medium or high"),
        ("--engine-command", _value("CMD"), "the program for --engine command"),
        (
            "--decomposed",
            {"action": argparse.BooleanOptionalAction},
            "one reviewer per condition (default), or one for all",
        ),
        ("--max-stage-seconds", _value("S", float), "for one call (600)"),
        ("--max-seconds", _value("S", float), "for one review with its retries (900)"),
        ("--evidence-provenance", _one_of(Provenance, "KIND"), "fake, live or unknown (default)"),
    ],
    "files and refusals": [
        ("--config", _value("FILE", Path), "settings (default: the base's autocode.toml)"),
        ("--out", _value("DIR", Path), "a new directory for the record"),
        ("--state-dir", _value("DIR"), "for the verdict file (.autocode/state)"),
        ("--ignore-git-env", _SWITCH, "drop GIT_DIR and its like, as in a Git hook"),
        ("--allow-reserved", _repeated("NAME"), "let the change touch review/"),
    ],
}


def add_verify_flags(parser: argparse.ArgumentParser) -> None:
    for title, flags in _GROUPS.items():
        group = parser.add_argument_group(title)
        for flag, how, text in flags:
            group.add_argument(flag, help=text, **how)


def request_from(args: argparse.Namespace) -> Request:
    given = {name: value for name, value in vars(args).items() if value is not None}
    settings = {field.name: given[field.name] for field in fields(Settings) if field.name in given}
    return Request(
        **{field.name: given[field.name] for field in fields(Request) if field.name in given}, settings=settings
    )
