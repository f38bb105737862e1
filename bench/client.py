"""A small client of `wrench --profile sdk`, for timing what happens inside one process."""

import json
import subprocess
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from launches import Bench
from processes import Invalid, require

Json = dict[str, Any]


@dataclass
class Client:
    process: subprocess.Popen[str]
    session: str = ""

    def wait(self, wanted: Callable[[Json], object]) -> Json:
        for line in self.process.stdout or []:
            message: Json = json.loads(line)
            if wanted(message):
                return message
        raise Invalid("Wrench ended early")

    def call(self, method: str, **params: object) -> Any:
        request = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
        print(json.dumps(request), file=self.process.stdin, flush=True)
        response = self.wait(lambda message: "id" in message)
        require("result" in response, str(response))
        return response["result"]

    def tool(self, name: str, **args: object) -> str:
        result = self.call("tool/call", session=self.session, name=name, args=args)
        require(not result["error"], result["text"])
        return str(result["text"])


@contextmanager
def connect(bench: Bench, flags: Sequence[str] = (), before_exec: Callable[[], None] | None = None) -> Iterator[Client]:
    argv = [str(bench.agent.program), "--profile", "sdk", *flags]
    pipe = subprocess.PIPE
    process = subprocess.Popen(
        argv,
        cwd=bench.work,
        env=bench.env,
        stdin=pipe,
        stdout=pipe,
        text=True,
        preexec_fn=before_exec,  # noqa: PLW1509 (no other thread runs while one is given)
    )
    with process:
        client = Client(process)
        client.session = client.call("session/new")["session"]
        yield client
