"""Gemini CLI."""

from pathlib import Path

from autocode.gate.event import Answer, Event
from autocode.gate.hosts import SKILL, TIMEOUT, Document, Host, config

SYSTEM = (Path("/etc/gemini-cli/settings.json"), Path("/Library/Application Support/GeminiCli/settings.json"))
_NAME = "autocode"


class Gemini(Host):
    title = "Gemini CLI"
    engine = "gemini"
    settings = ".gemini/settings.json"
    switches = ("hooksConfig.enabled",)
    files = {f".gemini/{SKILL}": "SKILL.md"}
    events = {"stop": "AfterAgent", "prompt": "BeforeAgent"}
    flags = ("--host", "gemini")

    def format_answer(self, answer: Answer, event: Event) -> Document:
        """With nothing on stdout, Gemini CLI would read stderr as the answer."""
        if answer.reason:
            return {"decision": "deny", "reason": answer.reason}
        return super().format_answer(answer, event) or {}

    def entry(self, command: str) -> Document:
        return {"name": _NAME, "type": "command", "command": command, "timeout": TIMEOUT * 1000}

    def other_settings(self) -> list[Path]:
        return [config.home("GEMINI_CLI_HOME", "") / self.settings]

    def diagnose(self, root: Path, settings: Document) -> list[str]:
        layers = [*SYSTEM, root / self.settings, config.home("GEMINI_CLI_HOME", "") / self.settings]
        disabled = []
        for path in layers:
            names = config.at(config.read(path), "hooksConfig", "disabled")
            if isinstance(names, list) and _NAME in names:
                disabled.append(
                    f"The hook does not run while {path} lists it in hooksConfig.disabled. Run `/hooks enable {_NAME}`."
                )
        return (
            config.switched_off(layers, "hooksConfig.enabled", False)
            or disabled
            or [f"Start Gemini CLI in {root} itself, and trust the folder: otherwise it does not load this hook."]
        )


HOST = Gemini()
