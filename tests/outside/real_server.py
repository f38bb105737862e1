"""A real model, served by llama.cpp, streams a call to a Lua tool and meets `doctor --live`, over each wire protocol.

Usage: python3 tests/outside/real_server.py PATH_TO_WRENCH PATH_TO_LLAMA_SERVER PATH_TO_GGUF
"""

import json
import re
import socket
import subprocess
import sys
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from checks import PATIENCE, environment, eventually, expect, expect_in, paths, run

# The model is tiny: it calls a tool only when it is offered exactly one, with little else to read.
PLUGIN = """
return {
  inject = { "tools", "fs" },
  permissions = { read = { "{workspace}" }, steer = true },
  apply = function(ctx)
    ctx.on("llm/request", function() return { temperature = 0, max_tokens = 48 } end)
    ctx.tools.register({
      name = "read_file",
      description = "Read a file.",
      parameters = {
        type = "object",
        properties = { path = { type = "string", enum = { "README.md" } } },
        required = { "path" },
      },
      run = function(args) return ctx.fs.read(args.path) end,
    })
  end,
}
"""
README = "The password is marmalade."
WITH_TOOLS = ["--chat-template-file", str(Path(__file__).parent / "tiny_model/tools.jinja")]
# With no syntax for calls, whatever the model says is text, and never half a call that the server holds back.
TEXT_ONLY = ["--chat-template", "chatml"]
# Short replies keep `doctor --live` quick, as does a small window, since its padding grows with that.
PROVIDER = """
[[row]]
id = "providers"
[row.config.local]
base_url = "{url}"
protocol = "{protocol}"
settings = {{ context_window = 3000, max_tokens = 2 }}
"""


@contextmanager
def serve(server: Path, model: Path, template: list[str]) -> Iterator[str]:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    options = f"--host 127.0.0.1 --port {port} -c 4096 -np 1 -t 1 --jinja --log-disable".split()
    with subprocess.Popen([server, "-m", model, *template, *options]) as process:

        def is_ready() -> bool:
            expect(process.poll(), None)
            try:
                urllib.request.build_opener(urllib.request.ProxyHandler({})).open(f"http://127.0.0.1:{port}/health")
            except OSError:
                return False
            return True

        try:
            eventually(is_ready)
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            process.kill()


@dataclass
class World:
    wrench: Path
    url: str
    text_only_url: str
    scratch: Path

    def reads_the_file(self, protocol: str) -> None:
        home, work = self.scratch / "home", self.scratch / "work"
        for folder in (home / "profiles", home / "plugins", work):
            folder.mkdir(parents=True)
        (home / "profiles/bare.toml").write_text("[profile]\nbundles = []\n")
        (home / "plugins/reader.luau").write_text(PLUGIN)
        (work / "README.md").write_text(README)
        done = subprocess.run(
            [self.wrench, "--profile", "bare", "--json", "--max-steps", "2", "-p", "Read the file README.md"],
            cwd=work,
            env=environment(self.scratch)
            | {"WRENCH_BASE_URL": self.url, "WRENCH_MODEL": "smol", "WRENCH_PROTOCOL": protocol},
            stdout=subprocess.PIPE,
            timeout=PATIENCE,
            check=False,
        )
        events = [json.loads(line) for line in done.stdout.splitlines()]
        results = [it["text"] for it in events if it["type"] == "tool_result"]
        expect(results[:1] or events, [README])
        # The second reply shows that the server took the call and its result back as history.
        first, second = (it["usage"] for it in events if it["type"] == "message")
        expect(0 < first["input"] < second["input"], True)

    def is_examined(self, protocol: str) -> None:
        (self.scratch / "home").mkdir()
        (self.scratch / "home/config.toml").write_text(PROVIDER.format(url=self.text_only_url, protocol=protocol))
        command: list[str | Path] = [self.wrench, "doctor", "--live", "--yes", "--model", "local/smol"]
        variables = environment(self.scratch)
        done = subprocess.run(
            command, cwd=self.scratch, env=variables, capture_output=True, text=True, timeout=10 * PATIENCE, check=False
        )
        report = done.stdout + done.stderr
        verdicts = dict(re.findall(r"^(\w[\w ]*?)  +(\S[\w/ ]*?)  ", done.stdout, re.MULTILINE))
        # The server takes every request but the image, and keeps the last prompt. The model does nothing.
        expected = dict.fromkeys(["tool call", "parallel calls", "replayed reasoning", "added tool"], "not done")
        expect(verdicts == expected | {"image": "REFUSED", "cache hit": "works"} or report, True)
        expect_in("image input is not supported", report)
        expect(done.returncode, 1)


def chat_completions(world: World) -> None:
    world.reads_the_file("chat")


def anthropic_messages(world: World) -> None:
    world.reads_the_file("messages")


def openai_responses(world: World) -> None:
    world.reads_the_file("responses")


def doctor_over_chat(world: World) -> None:
    world.is_examined("chat")


def doctor_over_messages(world: World) -> None:
    world.is_examined("messages")


def doctor_over_responses(world: World) -> None:
    world.is_examined("responses")


if __name__ == "__main__":
    wrench, server, model = paths(3, __doc__)
    with serve(server, model, WITH_TOOLS) as url, serve(server, model, TEXT_ONLY) as text_only_url:
        checks = [chat_completions, anthropic_messages, openai_responses]
        checks += [doctor_over_chat, doctor_over_messages, doctor_over_responses]
        sys.exit(run(checks, lambda scratch: World(wrench, url, text_only_url, scratch)))
