"""One adapter per agent: how to launch it offline against the mock, and its tools."""

from __future__ import annotations

import json
from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from pathlib import Path
from typing import ClassVar

from mock_model import MODEL, Api, ToolCall

KEY = "dummy-key"
CONTEXT_WINDOW = 10_000_000  # Large enough that no scenario triggers compaction.


@dataclass(frozen=True)
class Job:
    """What one launch is asked to do."""

    home: Path
    base_url: str
    prompt: str
    requests: int
    resume: bool
    confined: bool = False
    interactive: bool = False  # Open the terminal's editor, and send no prompt.


@dataclass(frozen=True)
class Launch:
    """Arguments, extra environment, and files to create under the scratch home."""

    args: list[str]
    env: dict[str, str] = field(default_factory=dict)
    files: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Agent(ABC):
    """An installed agent: its executable, and the file or tree its install occupies."""

    program: Path
    install: Path

    name: ClassVar[str]
    program_glob: ClassVar[str] = ""  # Where a peer's executable is, under node_modules.
    api: ClassVar[Api] = "chat"
    can_resume: ClassVar[bool] = True
    can_confine: ClassVar[bool] = False  # Whether the adapter heeds `Job.confined`.

    @abstractmethod
    def launch(self, job: Job) -> Launch: ...

    def read_call(self, path: Path) -> ToolCall:
        return ToolCall("read", {"path": str(path)})

    def shell_call(self, command: str) -> ToolCall:
        return ToolCall("bash", {"command": command})


class Floor(Agent):
    """curl making the same number of requests on one connection, running no tools."""

    name = "floor"
    can_resume = False

    def launch(self, job: Job) -> Launch:
        body = {
            "model": MODEL,
            "stream": True,
            "messages": [{"role": "user", "content": job.prompt}],
            "tools": [{"type": "function", "function": {"name": "none"}}],
        }
        urls = [f"{job.base_url}/chat/completions"] * job.requests
        return Launch(["--silent", "--fail", "--data", json.dumps(body), *urls])


class Wrench(Agent):
    name = "wrench"
    can_confine = True

    def launch(self, job: Job) -> Launch:
        resume = ["--continue"] if job.resume else []
        env = {
            "WRENCH_HOME": str(job.home / ".wrench"),
            "WRENCH_BASE_URL": job.base_url,
            "WRENCH_MODEL": MODEL,
            "WRENCH_API_KEY": KEY,
            "WRENCH_CONTEXT_WINDOW": str(CONTEXT_WINDOW),
        }
        permissions = "workspace" if job.confined else "full"
        prompt = [] if job.interactive else ["-p", job.prompt]
        return Launch([*prompt, "--permissions", permissions, *resume], env)


class Dsh(Agent):
    name = "dsh"
    program_glob = "@deepseek-ai/dsh/lib/bin.js"
    can_resume = False  # The headless profile always starts a new session.

    def launch(self, job: Job) -> Launch:
        env = {
            "DSH_HOME": str(job.home / ".dsh"),
            "DSH_TELEMETRY_DISABLED": "1",
            "DSH_PERMISSION_MODE": "danger-full-access",
            "DEEPSEEK_BASE_URL": job.base_url,
            "DEEPSEEK_SEARCH_BASE_URL": job.base_url,
            "DEEPSEEK_API_KEY": KEY,
        }
        return Launch(["--profile", "headless", job.prompt], env)

    def read_call(self, path: Path) -> ToolCall:
        return ToolCall("read", {"file_path": str(path)})

    def shell_call(self, command: str) -> ToolCall:
        return ToolCall("bash", {"command": command, "description": "Print a number"})


class Codex(Agent):
    """The native binary, not its Node wrapper. It has no read tool, so it runs `cat`."""

    name = "codex"
    program_glob = "@openai/codex-linux-*/vendor/*/bin/codex"
    api = "responses"

    def launch(self, job: Job) -> Launch:
        config = f"""
            model = "{MODEL}"
            model_provider = "mock"
            model_context_window = {CONTEXT_WINDOW}
            model_auto_compact_token_limit = {CONTEXT_WINDOW}
            approval_policy = "never"
            sandbox_mode = "danger-full-access"
            web_search = "disabled"
            check_for_update_on_startup = false
            analytics.enabled = false
            feedback.enabled = false
            otel = {{ exporter = "none", trace_exporter = "none", metrics_exporter = "none" }}

            [features]
            api_key_model_discovery = false
            apps = false
            daemon_auto_start = false
            daemon_updates = false
            in_app_updates = false
            model_catalog_lookup = false
            plugins = false
            remote_plugin = false

            [model_providers.mock]
            name = "mock"
            base_url = "{job.base_url}"
            env_key = "MOCK_API_KEY"
            wire_api = "responses"

            [projects."{job.home.parent / "work"}"]
            trust_level = "trusted"
        """
        resume = ["resume", "--last"] if job.resume else []
        args = resume if job.interactive else ["exec", "--strict-config", *resume, job.prompt]
        return Launch(args, {"MOCK_API_KEY": KEY}, {".codex/config.toml": config})

    def read_call(self, path: Path) -> ToolCall:
        return self.shell_call(f"cat {path.name}")

    def shell_call(self, command: str) -> ToolCall:
        return ToolCall("exec_command", {"cmd": command})


class Pi(Agent):
    name = "pi"
    program_glob = "@earendil-works/pi-coding-agent/dist/bundle/cli.js"

    def launch(self, job: Job) -> Launch:
        provider = {
            "baseUrl": job.base_url,
            "api": "openai-completions",
            "apiKey": KEY,
            "models": [{"id": MODEL, "contextWindow": CONTEXT_WINDOW}],
        }
        files = {
            ".pi/agent/models.json": json.dumps({"providers": {"mock": provider}}),
            ".pi/agent/settings.json": json.dumps({"enableAnalytics": False}),
        }
        resume = ["--continue"] if job.resume else []
        prompt = [] if job.interactive else ["-p", job.prompt]
        args = ["--provider", "mock", "--model", MODEL, *resume, *prompt]
        return Launch(args, {"PI_OFFLINE": "1", "PI_SKIP_VERSION_CHECK": "1"}, files)


ADAPTERS: dict[str, type[Agent]] = {
    "floor": Floor,
    "wrench": Wrench,
    "dsh": Dsh,
    "codex": Codex,
    "pi": Pi,
}
