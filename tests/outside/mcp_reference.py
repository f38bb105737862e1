"""Wrench against the protocol's reference servers, which `npm ci` installs in this folder.

Usage: python3 tests/outside/mcp_reference.py PATH_TO_WRENCH
"""

import json
import subprocess
import sys
from functools import partial
from pathlib import Path
from urllib.parse import quote

from checks import PATIENCE, eventually, expect, expect_in, paths, run
from mcp_harness import Home, Json

PACKAGES = Path(__file__).absolute().with_name("node_modules") / "@modelcontextprotocol"
EVERYTHING = str(PACKAGES / "server-everything/dist/index.js")
FILESYSTEM = str(PACKAGES / "server-filesystem/dist/index.js")

# Left alone, the server listens on every interface, on a port that may be taken.
ON_LOOPBACK = """
import { Server } from "node:net";
const listen = Server.prototype.listen;
Server.prototype.listen = function () {
  return listen.call(this, 0, "127.0.0.1", () => console.error(this.address().port));
};
"""


def use_everything(home: Home, spec: Json) -> None:
    home.declare(all=spec)
    session = home.open()
    expect(session.call("all__echo", message="語"), "Echo: 語")
    expect_in("5", session.call("all__get-sum", a=2, b=3))
    expect_in("invalid", session.failure("all__get-sum", a="two"))
    expect_in("temperature", json.loads(session.call("all__get-structured-content", location="Chicago")))
    expect_in("[Resource link: demo://", session.call("all__get-resource-links", count=2))
    expect("Problems" in session.command("/mcp all"), False)

    expect_in("completed", session.call("all__trigger-long-running-operation", duration=0.4, steps=2))
    events = [each["params"] for each in session.notifications if each["method"] == "event"]
    expect_in("1 of 2", str([event["text"] for event in events if event["type"] == "tool_progress"]))

    expect_in("Template: demo://resource/dynamic/text/{resourceId}", session.call("all__list_resources"))
    expect_in("Resource 7", session.call("all__read_resource", uri="demo://resource/dynamic/text/7"))
    expect_in("not found", session.failure("all__read_resource", uri="demo://nothing"))

    home.model.calls = [("mcp__all__get-tiny-image", {})]
    session.command('/mcp__all__args-prompt "New York"')
    eventually(lambda: len(home.model.requests) == 2)
    first, second = map(json.dumps, home.model.requests)
    expect_in("weather in New York", first)
    expect_in("The MCP server all says this about its own tools", first)
    expect_in("data:image/png;base64,", second)


def everything_works_over_stdio(home: Home) -> None:
    use_everything(home, {"command": "node", "args": [EVERYTHING, "stdio"]})


def everything_works_over_streamable_http(home: Home) -> None:
    command = ["node", "--import", f"data:text/javascript,{quote(ON_LOOPBACK)}", EVERYTHING, "streamableHttp"]
    server = subprocess.Popen(command, env=home.env, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)
    home.callback(server.wait, PATIENCE)
    home.callback(server.kill)
    port = next(int(line) for line in server.stderr or [] if line.strip().isdigit())
    use_everything(home, {"url": f"http://127.0.0.1:{port}/mcp"})


def declare_filesystem(home: Home) -> None:
    home.declare(files={"command": "node", "args": [FILESYSTEM, "."], "tools": {"read_*": {"read_only": True}}})


def a_model_edits_files_through_the_filesystem_server(home: Home) -> None:
    declare_filesystem(home)
    poem = str(home.work / "poem.txt")
    home.turn(
        ("mcp__files__write_file", {"path": poem, "content": "one two\n"}),
        ("mcp__files__edit_file", {"path": poem, "edits": [{"oldText": "two", "newText": "three"}]}),
        ("mcp__files__read_text_file", {"path": poem, "head": None}),
        ("mcp__files__read_text_file", {"path": str(home.config)}),
    )
    *_, inside, outside = home.model.results()
    expect(inside.partition("\n")[2].strip(), "one three")
    expect_in("Access denied", outside)


def read_only_permissions_bind_the_filesystem_server(home: Home) -> None:
    declare_filesystem(home)
    poem = home.work / "poem.txt"
    poem.write_text("one two")
    call = partial(home.run, "--permissions", "read-only", "tool", "call")
    expect_in("one two", call("mcp__files__read_text_file", json.dumps({"path": str(poem)})).stdout)
    refused = call("mcp__files__write_file", json.dumps({"path": str(poem), "content": ""}))
    expect((refused.returncode, "read-only" in refused.stderr, poem.read_text()), (1, True, "one two"))


CHECKS = [
    everything_works_over_stdio,
    everything_works_over_streamable_http,
    a_model_edits_files_through_the_filesystem_server,
    read_only_permissions_bind_the_filesystem_server,
]

if __name__ == "__main__":
    (wrench,) = paths(1, __doc__)
    if not PACKAGES.exists():
        sys.exit(f"the reference servers are missing; run `npm ci` in {PACKAGES.parent.parent}")
    sys.exit(run(CHECKS, partial(Home, wrench)))
