"""A loopback server that streams scripted replies in the vendors' own shapes, and keeps what it is sent."""

import json
import threading
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

Json = dict[str, Any]


@dataclass(frozen=True)
class Thought:
    text: str  # Empty for reasoning that the vendor hides.


@dataclass(frozen=True)
class Call:
    name: str
    args: Json


Block = str | Thought | Call


@dataclass(frozen=True)
class Request:
    protocol: str
    betas: str
    body: Json


def chat(blocks: list[Block], serial: int) -> Iterator[Json]:
    """OpenAI's own chat completions show no reasoning."""
    calls = [block for block in blocks if isinstance(block, Call)]
    text = "".join(block for block in blocks if isinstance(block, str))
    yield {"choices": [{"index": 0, "delta": {"role": "assistant", "content": text or None, "refusal": None}}]}
    for index, call in enumerate(calls):
        function = {"name": call.name, "arguments": json.dumps(call.args)}
        delta = {"index": index, "id": f"call_{serial}_{index}", "type": "function", "function": function}
        yield {"choices": [{"index": 0, "delta": {"tool_calls": [delta]}}]}
    yield {"choices": [{"index": 0, "delta": {}, "finish_reason": "tool_calls" if calls else "stop"}]}


def messages(blocks: list[Block], serial: int) -> Iterator[Json]:
    yield {"type": "message_start", "message": {"usage": {"input_tokens": 100, "output_tokens": 1}}}
    for index, block in enumerate(blocks):
        start: Json
        deltas: list[Json] = []
        match block:
            case Thought(""):
                start = {"type": "redacted_thinking", "data": "sealed"}
            case Thought(text):
                start = {"type": "thinking", "thinking": "", "signature": ""}
                deltas.append({"type": "thinking_delta", "thinking": text})
                deltas.append({"type": "signature_delta", "signature": "sealed"})
            case Call(name, args):
                start = {"type": "tool_use", "id": f"toolu_{serial}_{index}", "name": name, "input": {}}
                start["caller"] = {"type": "direct"}
                deltas.append({"type": "input_json_delta", "partial_json": json.dumps(args)})
            case _:
                start = {"type": "text", "text": "", "citations": None}
                deltas.append({"type": "text_delta", "text": block})
        yield {"type": "content_block_start", "index": index, "content_block": start}
        for delta in deltas:
            yield {"type": "content_block_delta", "index": index, "delta": delta}
        yield {"type": "content_block_stop", "index": index}
    reason = "tool_use" if isinstance(blocks[-1], Call) else "end_turn"
    yield {"type": "message_delta", "delta": {"stop_reason": reason}, "usage": {"output_tokens": 10}}
    yield {"type": "message_stop"}


def responses(blocks: list[Block], serial: int) -> Iterator[Json]:
    for index, block in enumerate(blocks):
        tag = f"{serial}_{index}"
        item: Json
        match block:
            case Thought(text):
                summary = [{"type": "summary_text", "text": text}] if text else []
                item = {"type": "reasoning", "id": f"rs_{tag}", "summary": summary, "encrypted_content": "sealed"}
            case Call(name, args):
                item = {"type": "function_call", "id": f"fc_{tag}", "status": "completed", "call_id": f"call_{tag}"}
                item |= {"name": name, "arguments": json.dumps(args)}
            case _:
                item = {"type": "message", "id": f"msg_{tag}", "status": "completed", "role": "assistant"}
                item["content"] = [{"type": "output_text", "text": block, "annotations": [], "logprobs": []}]
                item["phase"] = "commentary" if isinstance(blocks[-1], Call) else "final_answer"
        yield {"type": "response.output_item.done", "output_index": index, "item": item}
    yield {"type": "response.completed", "response": {"usage": {"input_tokens": 100, "output_tokens": 10}}}


ENCODERS = {"chat": chat, "messages": messages, "responses": responses}


class Server(ThreadingHTTPServer):
    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.script: deque[list[Block]] = deque()
        self.requests: list[Request] = []
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()


class Handler(BaseHTTPRequestHandler):
    server: Server

    def do_POST(self) -> None:
        protocol = self.path.removeprefix("/v1/").split("/")[0]
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        if protocol not in ENCODERS or not self.server.script:
            self.send_error(404)
            return
        self.server.requests.append(Request(protocol, self.headers.get("anthropic-beta", ""), body))
        self.send_response(200)
        self.send_header("content-type", "text/event-stream")
        self.end_headers()
        events = ENCODERS[protocol](self.server.script.popleft(), len(self.server.requests))
        self.wfile.write("".join(f"data: {json.dumps(event)}\n\n" for event in events).encode())

    def log_message(self, format: str, *args: object) -> None:
        pass
