#!/usr/bin/env python3
"""A scripted model server on loopback, for timing coding agents.

It streams OpenAI's chat completions and Responses API, and Anthropic's Messages API,
over HTTP/1.1 keep-alive. Replies are encoded before the agent starts and request bodies are
stored unparsed, so the server does next to nothing while the agent is timed.

    python3 mock_model.py --port 8080 --script replies.json --record requests.jsonl

A script is a JSON list of replies, served in order; the last one repeats:

    [{"tool": "read", "arguments": {"path": "a.txt"}}, {"text": "done"}]
"""

from __future__ import annotations

import argparse
import contextlib
import json
import re
import signal
import socket
import threading
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from io import BufferedReader
from pathlib import Path
from typing import Any, Literal, Self

MODEL = "bench-model"

Api = Literal["chat", "messages", "responses"]
ROUTES: dict[Api, str] = {"chat": "/chat/completions", "messages": "/messages", "responses": "/responses"}

# Quotes inside JSON strings are escaped, so message text cannot match this.
OFFERS_TOOLS = re.compile(rb'"tools"\s*:\s*\[\s*\{')


@dataclass(frozen=True)
class Text:
    """A final answer, streamed as one SSE event per chunk."""

    chunks: Sequence[str]


@dataclass(frozen=True)
class ToolCall:
    """A reply that asks for one tool to be run."""

    name: str
    arguments: Mapping[str, Any]


Reply = Text | ToolCall


@dataclass(frozen=True)
class Exchange:
    """One request and its reply. Times are `time.monotonic()` seconds."""

    path: str
    body: bytes
    step: int | None  # Place in the script; None for a side request.
    first_byte: float
    last_byte: float
    reply_end: float


def _sse(payload: Mapping[str, Any], event: str | None = None) -> bytes:
    name = f"event: {event}\n" if event else ""
    return f"{name}data: {json.dumps(payload, separators=(',', ':'))}\n\n".encode()


def _chat_events(reply: Reply, serial: str) -> list[bytes]:
    def event(delta: dict[str, Any], finish: str | None = None, **extra: Any) -> bytes:
        choice = {"index": 0, "delta": delta, "finish_reason": finish}
        head = {"id": f"chatcmpl-{serial}", "object": "chat.completion.chunk", "created": 1}
        return _sse({**head, "model": MODEL, "choices": [choice], **extra})

    events = [event({"role": "assistant", "content": ""})]
    if isinstance(reply, Text):
        events += [event({"content": chunk}) for chunk in reply.chunks]
    else:
        function = {"name": reply.name, "arguments": json.dumps(reply.arguments)}
        call = {"index": 0, "id": f"call_{serial}", "type": "function", "function": function}
        events.append(event({"tool_calls": [call]}))
    finish = "stop" if isinstance(reply, Text) else "tool_calls"
    usage = {"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 110}
    return [*events, event({}, finish, usage=usage), b"data: [DONE]\n\n"]


def _responses_events(reply: Reply, serial: str) -> list[bytes]:
    def event(kind: str, **fields: Any) -> bytes:
        return _sse({"type": f"response.{kind}", **fields}, f"response.{kind}")

    item: dict[str, Any] = {"id": f"item_{serial}"}
    place = {"item_id": item["id"], "output_index": 0}
    if isinstance(reply, Text):
        item |= {"type": "message", "role": "assistant", "content": []}
        deltas = [event("output_text.delta", **place, content_index=0, delta=chunk) for chunk in reply.chunks]
        done = item | {"content": [{"type": "output_text", "text": "".join(reply.chunks)}]}
    else:
        item |= {"type": "function_call", "call_id": f"call_{serial}", "name": reply.name}
        item["arguments"] = ""
        done = item | {"arguments": json.dumps(reply.arguments)}
        deltas = [event("function_call_arguments.delta", **place, delta=done["arguments"])]
    response = {"id": f"resp_{serial}", "object": "response", "model": MODEL}
    usage = {"input_tokens": 100, "output_tokens": 10, "total_tokens": 110}
    return [
        event("created", response=response),
        event("output_item.added", output_index=0, item=item),
        *deltas,
        event("output_item.done", output_index=0, item=done),
        event("completed", response=response | {"status": "completed", "usage": usage}),
    ]


def _messages_events(reply: Reply, serial: str) -> list[bytes]:
    def event(kind: str, **fields: Any) -> bytes:
        return _sse({"type": kind, **fields}, kind)

    block: dict[str, Any]
    if isinstance(reply, Text):
        block = {"type": "text", "text": ""}
        deltas = [{"type": "text_delta", "text": chunk} for chunk in reply.chunks]
    else:
        block = {"type": "tool_use", "id": f"toolu_{serial}", "name": reply.name, "input": {}}
        deltas = [{"type": "input_json_delta", "partial_json": json.dumps(reply.arguments)}]
    usage = {"input_tokens": 100, "output_tokens": 10}
    message = {"id": f"msg_{serial}", "role": "assistant", "model": MODEL, "content": [], "usage": usage}
    reason = "end_turn" if isinstance(reply, Text) else "tool_use"
    return [
        event("message_start", message=message),
        event("content_block_start", index=0, content_block=block),
        *(event("content_block_delta", index=0, delta=delta) for delta in deltas),
        event("content_block_stop", index=0),
        event("message_delta", delta={"stop_reason": reason}, usage=usage),
        event("message_stop"),
    ]


def encode_reply(reply: Reply, api: Api, serial: str) -> bytes:
    """The whole HTTP response, with one HTTP chunk per SSE event."""
    encoders = {"chat": _chat_events, "messages": _messages_events, "responses": _responses_events}
    events = encoders[api](reply, serial)
    head = (
        b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\n"
        b"Cache-Control: no-cache\r\nTransfer-Encoding: chunked\r\n\r\n"
    )
    return head + b"".join(b"%x\r\n%s\r\n" % (len(e), e) for e in events) + b"0\r\n\r\n"


NOT_FOUND = b"HTTP/1.1 404 Not Found\r\nContent-Length: 0\r\n\r\n"


def _read_request(stream: BufferedReader) -> tuple[str, bytes]:
    """Reads one request's path and body; ValueError if it is malformed or cut short."""
    _method, path, _version = stream.readline().decode("latin-1").split()
    headers: dict[bytes, bytes] = {}
    while line := stream.readline().strip():
        name, _, value = line.lower().partition(b":")
        headers[name] = value.strip()
    if headers.get(b"transfer-encoding") == b"chunked":
        parts = []
        while size := int(stream.readline().partition(b";")[0], 16):
            parts.append(stream.read(size))
            stream.readline()
        stream.readline()
        return path, b"".join(parts)
    length = int(headers.get(b"content-length", 0))
    body = stream.read(length)
    if len(body) != length:
        raise ValueError("request body cut short")
    return path, body


class MockModel:
    """Serves `script` in order to requests that offer tools; use as a context manager.

    A request without tools (agents send them for session titles) gets a short
    fixed answer and does not advance the script. The last reply is held back for
    `final_pause` seconds, and `event_pause` seconds pass between a reply's events.
    Read `exchanges` after leaving the context, when every connection has finished.
    """

    def __init__(
        self, script: Sequence[Reply], api: Api = "chat", port: int = 0, final_pause: float = 0, event_pause: float = 0
    ) -> None:
        if not script:
            raise ValueError("the script needs at least one reply")
        self.exchanges: list[Exchange] = []
        self._route = ROUTES[api]
        self._replies = [encode_reply(reply, api, f"{i:05}") for i, reply in enumerate(script)]
        self._side_reply = encode_reply(Text(["Benchmark"]), api, "side")
        self._final_pause = final_pause
        self._event_pause = event_pause
        self._next_step = 0
        self._lock = threading.Lock()
        self._connections: list[tuple[socket.socket, threading.Thread]] = []
        self._listener = socket.create_server(("127.0.0.1", port))
        self._acceptor = threading.Thread(target=self._accept, daemon=True)
        self.port: int = self._listener.getsockname()[1]
        self.base_url = f"http://127.0.0.1:{self.port}/v1"

    def __enter__(self) -> Self:
        self._acceptor.start()
        return self

    def __exit__(self, *_exception: object) -> None:
        self._stop(self._listener, self._acceptor)
        for connection, thread in self._connections:
            self._stop(connection, thread)
        self.exchanges.sort(key=lambda exchange: exchange.first_byte)

    @staticmethod
    def _stop(sock: socket.socket, thread: threading.Thread) -> None:
        with contextlib.suppress(OSError):
            sock.shutdown(socket.SHUT_RDWR)
        thread.join()
        sock.close()

    def _accept(self) -> None:
        with contextlib.suppress(OSError):
            while True:
                connection, _ = self._listener.accept()
                connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                thread = threading.Thread(target=self._serve, args=(connection,), daemon=True)
                self._connections.append((connection, thread))
                thread.start()

    def _choose(self, path: str, body: bytes) -> tuple[int | None, bytes]:
        if not path.partition("?")[0].endswith(self._route):
            return None, NOT_FOUND
        if not OFFERS_TOOLS.search(body):
            return None, self._side_reply
        with self._lock:
            step = self._next_step
            self._next_step += 1
        if self._final_pause and step == len(self._replies) - 1:
            time.sleep(self._final_pause)
        return step, self._replies[min(step, len(self._replies) - 1)]

    def _send_slowly(self, connection: socket.socket, reply: bytes) -> bytes:
        """Sends the reply's events one by one, and returns what follows the last."""
        *events, rest = re.split(rb"(?<=\n\n\r\n)", reply)
        for event in events:
            connection.sendall(event)
            time.sleep(self._event_pause)
        return rest

    def _serve(self, connection: socket.socket) -> None:
        with contextlib.suppress(OSError, ValueError), connection.makefile("rb") as stream:
            while stream.peek(1):
                first_byte = time.monotonic()
                path, body = _read_request(stream)
                last_byte = time.monotonic()
                step, reply = self._choose(path, body)
                if self._event_pause:
                    reply = self._send_slowly(connection, reply)
                # Stamp just before the final write, not after it: the write wakes the
                # agent, which may run for a long while before this thread runs again.
                reply_end = time.monotonic()
                with contextlib.suppress(OSError):
                    view = memoryview(reply)
                    if len(view) > 4096:
                        connection.sendall(view[:-4096])
                        reply_end = time.monotonic()
                    connection.sendall(view[-4096:])
                self.exchanges.append(Exchange(path, body, step, first_byte, last_byte, reply_end))
        with contextlib.suppress(OSError):
            connection.shutdown(socket.SHUT_RDWR)


def write_record(exchanges: Sequence[Exchange], path: Path) -> None:
    """Writes one JSON line per exchange."""
    with path.open("w", encoding="utf-8") as record:
        for exchange in exchanges:
            fields = vars(exchange) | {"body": exchange.body.decode(errors="replace")}
            record.write(json.dumps(fields) + "\n")


def load_script(path: Path) -> list[Reply]:
    return [
        ToolCall(entry["tool"], entry["arguments"]) if "tool" in entry else Text([entry["text"]])
        for entry in json.loads(path.read_text(encoding="utf-8"))
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--port", type=int, default=0, help="default: any free port")
    parser.add_argument("--api", choices=list(ROUTES), default="chat")
    parser.add_argument("--script", type=Path, help="default: always answer 'done'")
    parser.add_argument("--record", type=Path, help="on exit, write the requests as JSON lines")
    args = parser.parse_args()

    script = load_script(args.script) if args.script else [Text(["done"])]
    stop_signals = {signal.SIGINT, signal.SIGTERM}
    signal.pthread_sigmask(signal.SIG_BLOCK, stop_signals)
    with MockModel(script, args.api, args.port) as mock:
        print(mock.base_url, flush=True)
        signal.sigwait(stop_signals)
    if args.record:
        write_record(mock.exchanges, args.record)


if __name__ == "__main__":
    main()
