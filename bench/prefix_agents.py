"""How prefix.py takes each agent through a session of several turns, in one process."""

import json
import subprocess
import sys
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

from agents import CONTEXT_WINDOW, KEY
from client import Json
from launches import Bench
from mock_model import MODEL, Api, ToolCall
from processes import Invalid, require

BENCH = Path(__file__).absolute().parent
WORDS_PLUGIN = """
return {
  inject = { "tools" },
  apply = function(ctx)
    ctx.tools.register({
      name = "count_words",
      description = "Count" .. " the words of a text.",
      parameters = { type = "object", properties = { text = { type = "string" } }, required = { "text" } },
      read_only = true,
      run = function(args) return `{#string.split(args.text, " ")}` end,
    })
  end,
}
"""


@dataclass(frozen=True)
class Setting:
    api: Api
    inline: bool  # Whether the agent is told that the server takes tools in the middle of a conversation.


class Driver(ABC):
    attach: ClassVar = ToolCall("plugin_attach", {"name": "words", "source": WORDS_PLUGIN})

    def __init__(self, bench: Bench, process: subprocess.Popen[str]) -> None:
        self.bench = bench
        self.process = process

    @staticmethod
    @abstractmethod
    def prepare(bench: Bench, setting: Setting, url: str) -> tuple[list[str], dict[str, str]]:
        """Writes the configuration, and returns the command and its environment."""

    @staticmethod
    def added_call(setting: Setting, name: str, args: Json) -> ToolCall:
        """How a model calls a tool that came in mid-session."""
        return ToolCall(name, args)

    @abstractmethod
    def change(self, name: str) -> None: ...

    @abstractmethod
    def prompt(self, text: str) -> None: ...

    def exchange(self, request: Json, is_last: Callable[[Json], bool]) -> list[Json]:
        print(json.dumps(request), file=self.process.stdin, flush=True)
        messages = []
        for line in self.process.stdout or []:
            messages.append(json.loads(line))
            if is_last(messages[-1]):
                return messages
        raise Invalid("the agent ended early")


class WrenchDriver(Driver):
    def __init__(self, bench: Bench, process: subprocess.Popen[str]) -> None:
        super().__init__(bench, process)
        self.session = self.call("session/new")["session"]

    @staticmethod
    def prepare(bench: Bench, setting: Setting, url: str) -> tuple[list[str], dict[str, str]]:
        settings = f"context_window = {CONTEXT_WINDOW}, inline_tools = {json.dumps(setting.inline)}"
        provider = f'base_url = "{url}", protocol = "{setting.api}", settings = {{ {settings} }}'
        (bench.home / ".wrench").mkdir()
        (bench.home / ".wrench/config.toml").write_text(f'[[row]]\nid = "providers"\nconfig.mock = {{ {provider} }}\n')
        return [str(bench.agent.program), "--profile", "sdk", "--yes", "--model", f"mock/{MODEL}"], bench.env

    @staticmethod
    def added_call(setting: Setting, name: str, args: Json) -> ToolCall:
        is_listed = setting.inline and setting.api != "chat"
        return ToolCall(name, args) if is_listed else ToolCall("call_tool", {"name": name, "args": args})

    def call(self, method: str, **params: object) -> Json:
        request = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
        *notifications, response = self.exchange(request, lambda message: "id" in message)
        for event in (notification.get("params") or {} for notification in notifications):
            require(not (event.get("type") == "tool_result" and event["error"]), str(event))
        require("result" in response, str(response))
        result: Json = response["result"]
        return result

    def change(self, name: str) -> None:
        if name == "mcp":
            server = BENCH.parent / "tests/outside/mcp_server.py"
            args = [str(server), json.dumps({"tools": ["issues", "comments"]})]
            with (self.bench.home / ".wrench/config.toml").open("a") as config:
                config.write(f"[mcp.tracker]\ncommand = {json.dumps(sys.executable)}\nargs = {json.dumps(args)}\n")
            return
        choices = {"plan": {"mode": "plan"}, "unplan": {"mode": ""}, "permissions": {"permissions": "full"}}
        self.call("session/set", session=self.session, **choices[name])

    def prompt(self, text: str) -> None:
        outcome = self.call("session/prompt", session=self.session, text=text)
        require(outcome["status"] == "done", str(outcome))


class PiDriver(Driver):
    """pi has none of these changes built in, so an extension makes them, in the ways that pi's manual advises."""

    APIS: ClassVar = {"chat": "openai-completions", "messages": "anthropic-messages", "responses": "openai-responses"}
    INLINE_FLAGS: ClassVar = {
        "chat": "supportsMidConvoToolAdditions",
        "messages": "supportsMidConvoToolChanges",
        "responses": "supportsAdditionalTools",
    }

    @staticmethod
    def prepare(bench: Bench, setting: Setting, url: str) -> tuple[list[str], dict[str, str]]:
        flags = ["supportsMidConvoSystemMessages", PiDriver.INLINE_FLAGS[setting.api]]
        model = {"id": MODEL, "contextWindow": CONTEXT_WINDOW, "compat": dict.fromkeys(flags, setting.inline)}
        provider = {"baseUrl": url, "api": PiDriver.APIS[setting.api], "apiKey": KEY, "models": [model]}
        folder = bench.home / ".pi/agent"
        folder.mkdir(parents=True)
        (folder / "models.json").write_text(json.dumps({"providers": {"mock": provider}}))
        (folder / "settings.json").write_text(json.dumps({"enableAnalytics": False}))
        args = ["--mode", "rpc", "--provider", "mock", "--model", MODEL, "-e", str(BENCH / "pi-changes.js")]
        return [str(bench.agent.program), *args], bench.env | {"PI_OFFLINE": "1", "PI_SKIP_VERSION_CHECK": "1"}

    def change(self, name: str) -> None:
        request = {"type": "prompt", "message": f"/change {name}"}
        response = self.exchange(request, lambda message: message["type"] == "response")[-1]
        require(response["success"], str(response))

    def prompt(self, text: str) -> None:
        def is_last(message: Json) -> bool:
            return message["type"] == "agent_settled" or message.get("success") is False

        for event in self.exchange({"type": "prompt", "message": text}, is_last):
            require(not event.get("isError") and event.get("success") is not False, str(event))
