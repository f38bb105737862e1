"""Two anvil nodes, a scripted model and a scratch Wrench, for avalanche_chain.py. All of it is on loopback."""

import json
import re
import subprocess
import threading
import urllib.request
from contextlib import ExitStack
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any, Self

from checks import PATIENCE, complete, environment, eventually

Json = dict[str, Any]

# The first two of anvil's accounts, which it has unlocked.
ALICE = "0xf39Fd6e51aad88F6F4ce6aB8827279cffFb92266"
BOB = "0x70997970C51812dc3A010C7d01b50e0d17dc79C8"
TRANSFER = {"from": ALICE, "to": BOB, "value": hex(10**18 + 1)}


class Node:
    def __init__(self, stack: ExitStack, anvil: Path, scratch: Path, chain_id: int) -> None:
        log = scratch / f"anvil-{chain_id}.log"
        command = [str(anvil), "--host", "127.0.0.1", "--port", "0", "--chain-id", str(chain_id), "--accounts", "2"]
        with log.open("w") as output:
            process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=output, env=environment(scratch))
        stack.enter_context(process)
        stack.callback(process.terminate)
        listening = re.compile(r"Listening on (127\.0\.0\.1:\d+)\n")
        eventually(lambda: listening.search(log.read_text()) or process.poll() is not None)
        found = listening.search(log.read_text())
        if not found:
            raise AssertionError(f"anvil did not start: {log.read_text()}")
        self.url = f"http://{found[1]}/"

    def ask(self, method: str, *params: object) -> Any:
        body = json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}).encode()
        request = urllib.request.Request(self.url, body, {"content-type": "application/json"})
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request, timeout=PATIENCE) as response:
            answer = json.load(response)
        if "error" in answer:
            raise AssertionError(f"{method}: {answer['error']}")
        return answer["result"]

    def state(self) -> tuple[int, int]:
        """Alice's nonce, counting what is not yet mined, and the height."""
        return int(self.ask("eth_getTransactionCount", ALICE, "pending"), 16), int(self.ask("eth_blockNumber"), 16)

    def sign(self, transaction: Json) -> str:
        """Stands in for the user's wallet."""
        fees = {"gas": hex(21000), "maxFeePerGas": hex(10**10), "maxPriorityFeePerGas": "0x1"}
        return str(self.ask("eth_signTransaction", fees | transaction))

    def mine(self, transaction: Json) -> Json:
        return self.receipt(self.ask("eth_sendTransaction", transaction))

    def receipt(self, digest: str) -> Json:
        eventually(lambda: self.ask("eth_getTransactionReceipt", digest))
        return dict(self.ask("eth_getTransactionReceipt", digest))


class Model(ThreadingHTTPServer):
    """Chat completions from a script. A reply is text, or a list of calls as (tool, arguments)."""

    def __init__(self, stack: ExitStack) -> None:
        super().__init__(("127.0.0.1", 0), Completions)
        self.replies: list[str | list[tuple[str, Json]]] = []
        self.requests: list[Json] = []
        stack.enter_context(self)
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        stack.callback(self.shutdown)

    def next_delta(self) -> Json:
        reply = self.replies.pop(0) if self.replies else "Done."
        if isinstance(reply, str):
            return {"content": reply}
        calls = [{"name": name, "arguments": json.dumps(args)} for name, args in reply]
        step = len(self.requests)
        return {"tool_calls": [{"index": at, "id": f"c{step}_{at}", "function": it} for at, it in enumerate(calls)]}


class Completions(BaseHTTPRequestHandler):
    server: Model

    def do_POST(self) -> None:
        self.server.requests.append(json.loads(self.rfile.read(int(self.headers["content-length"]))))
        delta = self.server.next_delta()
        choice = {"index": 0, "delta": delta, "finish_reason": "stop" if "content" in delta else "tool_calls"}
        self.send_response(200)
        self.send_header("content-type", "text/event-stream")
        self.end_headers()
        self.wfile.write(f"data: {json.dumps({'choices': [choice]})}\n\ndata: [DONE]\n\n".encode())

    def log_message(self, format: str, *args: object) -> None:
        pass


class World:
    def __init__(self, wrench: Path, anvil: Path, scratch: Path) -> None:
        self.wrench, self.home, self.work = wrench, scratch / "home", scratch / "work"
        self.home.mkdir()
        self.work.mkdir()
        with ExitStack() as stack:
            self.fuji, self.mainnet = (Node(stack, anvil, scratch, chain_id) for chain_id in (43113, 43114))
            self.model = Model(stack)
            self.stack = stack.pop_all()
        model = {"WRENCH_BASE_URL": f"http://127.0.0.1:{self.model.server_port}/v1", "WRENCH_MODEL": "scripted"}
        self.env = environment(scratch) | model
        (self.home / "config.toml").write_text(self.networks())

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stack.close()

    def networks(self, **changed: Node) -> str:
        """A row that replaces every built-in URL."""
        lines = ['[[row]]\nid = "avalanche-networks"']
        for name, node in ({"mainnet": self.mainnet, "fuji": self.fuji, "local": self.fuji} | changed).items():
            lines.append(f"[row.config.{name}]")
            lines += [f'{api} = "{node.url}"' for api in ("c_rpc", "p_rpc", "x_rpc", "info_rpc")]
        return "\n".join(lines) + "\n"

    def file(self, name: str, content: str) -> str:
        (self.work / name).write_text(content)
        return str(self.work / name)

    def run(self, *words: str, typed: str = "", profile: str = "avalanche") -> subprocess.CompletedProcess[str]:
        command = [str(self.wrench), "--profile", profile, *words]
        return complete(command, self.work, self.env, typed)

    def facts(self, *words: str) -> Json:
        done = self.run(*words, "--json")
        if done.returncode != 0:
            raise AssertionError(f"{words} exited with {done.returncode}: {done.stderr}")
        return dict(json.loads(done.stdout))

    def entries(self) -> list[Json]:
        return [json.loads(line) for line in (self.home / "data/ledger/ledger.jsonl").read_text().splitlines()]
