"""Every request that Wrench sends fits the request types of the official `anthropic` and `openai` SDKs.

Usage: python tests/outside/vendor_types.py PATH_TO_WRENCH, with both SDKs installed
"""

import base64
import copy
import json
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any, Self

from anthropic.types import AnthropicBetaParam, message_create_params
from anthropic.types.beta import message_create_params as beta_message_create_params
from checks import environment, expect, expect_in, paths, run
from openai.types.chat import completion_create_params
from openai.types.responses import response_create_params
from typed_dicts import Fault, faults
from vendor_server import ENCODERS, Block, Call, Json, Request, Server, Thought

PICTURE = Path(__file__).parents[2] / "src/cli/live/number.png"
EFFORTS = ["off", "minimal", "low", "medium", "high", "xhigh", "max"]
PLUGIN = """return { inject = { "tools" }, apply = function(ctx)
  ctx.tools.register({ name = "greet", description = "Greet.", run = function() return "" end })
end }"""

#: Wrench's own settings for each vendor, with only the address changed. `chat` is OpenAI over its older protocol.
CONFIG = """
[[row]]
id = "providers"
[row.config.anthropic]
base_url = "{url}"
models.plain = {{ inline_tools = false }}
models.inline = {{ inline_tools = true }}
models.budget = {{ thinking = "budget" }}
[row.config.openai]
base_url = "{url}"
models.plain = {{ inline_tools = false }}
models.inline = {{ inline_tools = true }}
[row.config.chat]
base_url = "{url}"
models.inline = {{ inline_tools = true }}
"""
PROVIDERS = {"chat": "chat", "messages": "anthropic", "responses": "openai"}


def request_faults(request: Request) -> list[Fault]:
    if request.protocol == "chat":
        return faults(request.body, completion_create_params.CompletionCreateParamsStreaming)
    if request.protocol == "responses":
        return faults(request.body, response_create_params.ResponseCreateParamsStreaming)
    if not request.betas:
        return faults(request.body, message_create_params.MessageCreateParamsStreaming)
    # The type allows any string too, so its list of known names is read.
    unknown = [name for name in request.betas.split(",") if repr(name.strip()) not in str(AnthropicBetaParam)]
    found = [Fault("anthropic-beta", f"{name} is unknown") for name in unknown]
    return found + faults(request.body, beta_message_create_params.MessageCreateParamsStreaming)


class World:
    """One session through the SDK. On leaving, all of its requests are checked."""

    def __init__(self, wrench: Path, scratch: Path) -> None:
        self.server = Server()
        work = scratch / "work"
        work.mkdir()
        shutil.copy(PICTURE, work / "number.png")
        (work / "notes.txt").write_text("A line that makes the history long.\n" * 100)
        (scratch / "home").mkdir()
        (scratch / "home/config.toml").write_text(CONFIG.format(url=self.server.url))
        keys = {"ANTHROPIC_API_KEY": "test-key-anthropic", "OPENAI_API_KEY": "test-key-openai"}
        command: list[str | Path] = [wrench, "--profile", "sdk", "--yes"]
        pipe = subprocess.PIPE
        self.process = subprocess.Popen(
            command, cwd=work, env=environment(scratch) | keys, stdin=pipe, stdout=pipe, text=True
        )
        self.session = ""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        self.process.communicate()
        self.server.shutdown()
        self.server.server_close()
        if not failure:
            found = {f"{it.protocol}: {fault}" for it in self.server.requests for fault in request_faults(it)}
            if found:
                raise AssertionError("\n".join(["the SDKs' types refuse:", *sorted(found)]))

    def call(self, method: str, **params: object) -> Any:
        request = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
        print(json.dumps(request), file=self.process.stdin, flush=True)
        for line in self.process.stdout or []:
            if "id" in (message := json.loads(line)):
                expect(message.get("error"), None)
                return message["result"]
        raise AssertionError("Wrench ended early")

    def start(self, protocol: str, model: str = "plain") -> None:
        self.session = self.call("session/new", model=f"{PROVIDERS[protocol]}/{model}", effort="high")["session"]

    def choose(self, **choices: str) -> None:
        self.call("session/set", session=self.session, **choices)

    def turn(self, *replies: list[Block], **more: object) -> str:
        """Plays the replies and then a last word. Returns the last request, as JSON."""
        self.server.script.extend([*replies, [Thought("Finished."), "Done."]])
        outcome = self.call("session/prompt", session=self.session, text="Go on.", **more)
        expect((outcome["status"], outcome["error"], len(self.server.script)), ("done", None, 0))
        return json.dumps(self.server.requests[-1].body)

    def rich_turn(self) -> str:
        """Thinking between calls, hidden thinking, images from the user and from a tool, and an error."""
        image = {"media_type": "image/png", "data": base64.b64encode(PICTURE.read_bytes()).decode()}
        return self.turn(
            [Thought("First."), "I look.", Call("read", {"path": "number.png"}), Thought("Second."), read("gone.txt")],
            [Thought(""), read("notes.txt")],
            images=[image],
        )


def read(path: str) -> Call:
    return Call("read", {"path": path})


def reasoning_images_and_errors(world: World) -> None:
    for protocol in ENCODERS:
        world.start(protocol)
        world.rich_turn()
        sent = world.turn()
        expect(sent.count("image/png"), 2)
        expect(sent.count('"sealed"'), 0 if protocol == "chat" else 4)
        expect_in("not_found", sent)


def every_effort(world: World) -> None:
    for protocol, model in [*((protocol, "plain") for protocol in ENCODERS), ("messages", "budget")]:
        world.start(protocol, model)
        for effort in ["", *EFFORTS]:
            world.choose(effort=effort)
            world.turn()


def tools_that_come_and_go(world: World) -> None:
    native = {"messages": ["tool_addition", "tool_removal"], "responses": ["additional_tools"]}
    for protocol in ENCODERS:
        for model in ("plain", "inline"):
            world.start(protocol, model)
            world.turn(
                [Thought("Read."), read("notes.txt")],
                [Call("load_tools", {"names": ["fetch", "job", "job_start", "ask_user"]})],
                [Thought("Forge."), Call("plugin_attach", {"name": "greeter", "source": PLUGIN})],
                [Call("call_tool", {"name": "greet", "args": {}}), Call("greet", {})],
                [Call("plugin_detach", {"name": "greeter"})],
            )
            world.choose(mode="plan")
            world.turn()
            world.choose(mode="")
            sent = world.turn()
            expect_in("You are in plan mode", sent)
            for word in native.get(protocol, []):
                expect((word, f'"{word}"' in sent), (word, model == "inline"))


def history_from_another_vendor(world: World) -> None:
    for first in ENCODERS:
        world.start(first, "inline")
        world.rich_turn()
        world.turn([Call("load_tools", {"names": ["fetch"]})])
        for protocol in [*(other for other in ENCODERS if other != first), first]:
            world.choose(model=f"{PROVIDERS[protocol]}/plain")
            expect_in("I look.", world.turn([Thought("Again."), read("gone.txt")]))
            expect(world.server.requests[-1].protocol, protocol)


def damaged_requests_are_refused(world: World) -> None:
    """The control: the check does see an unknown key, a missing one and a wrong type, deep inside lists."""
    for protocol in ENCODERS:
        world.start(protocol)
        world.rich_turn()
        request = world.server.requests[-1]
        history = "input" if protocol == "responses" else "messages"
        for damage in ({"colour": "red"}, {"type": None}, {"text": 7}):
            body = copy.deepcopy(request.body)
            block: Json = next(it for it in body[history] if it.get("role") == "user")["content"][0]
            block.update(damage)
            if block["type"] is None:
                del block["type"]
            found = request_faults(Request(protocol, request.betas, body))
            expect((damage, any(".content[0]" in fault.path for fault in found)), (damage, True))


if __name__ == "__main__":
    (binary,) = paths(1, __doc__)
    checks = [
        reasoning_images_and_errors,
        every_effort,
        tools_that_come_and_go,
        history_from_another_vendor,
        damaged_requests_are_refused,
    ]
    sys.exit(run(checks, lambda scratch: World(binary, scratch)))
