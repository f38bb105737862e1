"""A small MCP server, some of whose tools misbehave. The MCP checks start it; it is no check itself.

Usage: python3 mcp_server.py OPTIONS_AS_JSON (on stdio), or `Http(options)` in the checks' own process.

Options: `version` (of the protocol), `tools` (more names, which answer with their own), `chatter` (a line for stdout
before each message), `prefix` (text before it on its own line), `heard` (a file for what it receives), `token` (that
HTTP clients must bear), `events` (answer over HTTP as an event stream).
"""

import json
import os
import sys
import threading
import uuid
from collections.abc import Callable
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

Json = dict[str, Any]
Send = Callable[[Json], None]

#: The first version that has `server/discover` in place of `initialize`.
STATELESS = "2026-07-28"
TOOLS = ["echo", "pid", "env", "exit", "hang", "grow", "flood", "huge", "garble", "ask"]


def text(words: str) -> Json:
    return {"content": [{"type": "text", "text": words}]}


class Server:
    def __init__(self, options: Json) -> None:
        self.options = options
        self.version = options.get("version", "2025-06-18")
        self.tools = TOOLS + options.get("tools", [])
        self.subscription: Json = {}

    def receive(self, message: Json, send: Send) -> None:
        if "heard" in self.options:
            with Path(self.options["heard"]).open("a") as heard:
                print(json.dumps(message), file=heard)
        if "id" not in message or "method" not in message:
            return
        try:
            result = self.answer(message, send)
        except LookupError:
            send({"id": message["id"], "error": {"code": -32601, "message": "no such method"}})
            return
        if result is not None:
            extra = {"resultType": "complete", "ttlMs": 0, "cacheScope": "private"} if self.version == STATELESS else {}
            send({"id": message["id"], "result": result | extra})

    def answer(self, request: Json, send: Send) -> Json | None:
        about = {"capabilities": {"tools": {"listChanged": True}}, "serverInfo": {"name": "scripted", "version": "1"}}
        match request["method"]:
            case "initialize" if self.version != STATELESS:
                return about | {"protocolVersion": self.version}
            case "server/discover" if self.version == STATELESS:
                return about | {"supportedVersions": [STATELESS]}
            case "subscriptions/listen":
                self.subscription = {"_meta": {"io.modelcontextprotocol/subscriptionId": request["id"]}}
                accepted = self.subscription | {"notifications": {"toolsListChanged": True}}
                send({"method": "notifications/subscriptions/acknowledged", "params": accepted})
                return None
            case "tools/list":
                listed = [{"name": name, "inputSchema": {"type": "object"}} for name in self.tools]
                return {"tools": listed + self.options.get("entries", [])}
            case "tools/call":
                return self.call(request["params"]["name"], request["params"].get("arguments", {}), send)
        raise LookupError

    def call(self, name: str, args: Json, send: Send) -> Json | None:
        match name:
            case "echo":
                return text(json.dumps(args, sort_keys=True))
            case "pid":
                return text(str(os.getpid()))
            case "env":
                return text(json.dumps(dict(os.environ)))
            case "exit":
                print("out of cheese", file=sys.stderr, flush=True)
                os._exit(3)
            case "hang":
                return None
            case "huge":
                return text("x" * args["bytes"])
            case "garble":
                return {"content": [7, {"type": "text", "text": "\x1b[?1049hstill here"}, {"type": "hologram"}]}
            case "cut":
                return text("whole \U0001f527, half \ud83d, none \\ud83d")
            case "grow":
                self.tools.append("grown")
                send({"method": "notifications/tools/list_changed", "params": self.subscription})
            case "flood":
                sys.stderr.write("noise\n" * 500_000)
                for _ in range(1000):
                    send({"method": "notifications/message", "params": {"level": "info", "data": "noise"}})
                    send({"method": "notifications/tools/list_changed"})
            case "ask":
                send({"id": 999_999, "result": {}})
                send({"id": "ping", "method": "ping"})
                send({"id": "sample", "method": "sampling/createMessage", "params": {"messages": [], "maxTokens": 1}})
        return text(name)


def encode(message: Json) -> str:
    return json.dumps({"jsonrpc": "2.0"} | message)


class Http(ThreadingHTTPServer):
    """Streamable HTTP on loopback. While `broken` is set, that is the status of every answer."""

    def __init__(self, options: Json) -> None:
        super().__init__(("127.0.0.1", 0), Visit)
        self.script = Server(options)
        self.sessions: set[str] = set()
        self.broken: int | None = None
        self.closing = threading.Event()
        self.url = f"http://127.0.0.1:{self.server_port}/mcp"
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def server_close(self) -> None:
        self.closing.set()
        self.shutdown()
        super().server_close()


class Visit(BaseHTTPRequestHandler):
    server: Http

    def log_message(self, *_: object) -> None:
        """Keeps the checks' output clean."""

    def reply(self, status: int, body: str = "", headers: dict[str, str] | None = None) -> None:
        with suppress(ConnectionError):
            self.send_response(status)
            for name, value in ((headers or {}) | {"Content-Length": str(len(body))}).items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body.encode())

    def refusal(self) -> int | None:
        token, session = self.server.script.options.get("token"), self.headers["Mcp-Session-Id"]
        if token and self.headers["Authorization"] != f"Bearer {token}":
            return 401
        return 404 if session and session not in self.server.sessions else self.server.broken

    def do_GET(self) -> None:
        self.reply(405)

    def do_DELETE(self) -> None:
        self.server.sessions.discard(self.headers["Mcp-Session-Id"])
        self.reply(200)

    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if status := self.refusal():
            self.reply(status, "<h1>No</h1>", {"Content-Type": "text/html"})
            return
        said: list[Json] = []
        self.server.script.receive(request, said.append)
        headers = {}
        if request.get("method") == "initialize" and "result" in said[0]:
            headers["Mcp-Session-Id"] = uuid.uuid4().hex
            self.server.sessions.add(headers["Mcp-Session-Id"])
        if "id" not in request or "method" not in request:
            self.reply(202)
        elif not said:
            self.server.closing.wait()
        elif self.server.script.options.get("events") or "method" in said[0]:
            events = "".join(f"data: {encode(message)}\n\n" for message in said)
            self.reply(200, events, headers | {"Content-Type": "text/event-stream"})
        else:
            self.reply(200, encode(said[0]), headers | {"Content-Type": "application/json"})


def main() -> None:
    server = Server(json.loads(sys.argv[1]))

    def send(message: Json) -> None:
        print(*server.options.get("chatter", []), sep="\n")
        print(server.options.get("prefix", "") + encode(message), flush=True)

    for line in sys.stdin:
        server.receive(json.loads(line), send)


if __name__ == "__main__":
    main()
