"""Runs one turn through the SDK, and puts its approvals to you. Usage: sdk-client.py PROMPT"""

import json
import os
import subprocess
import sys
from typing import Any

command = [os.environ.get("WRENCH", "wrench"), "--profile", "sdk"]
wrench = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, encoding="utf-8")


def send(method: str, params: dict[str, Any], **envelope: str) -> None:
    print(json.dumps({"jsonrpc": "2.0", "method": method, "params": params, **envelope}), file=wrench.stdin, flush=True)


def show(text: str) -> None:
    """A model's text could otherwise drive the terminal."""
    print("".join(sign for sign in text if sign.isprintable() or sign in "\n\t"), end="", flush=True)


def call(method: str, **params: Any) -> Any:
    """Sends a request, and deals with notifications until its answer comes."""
    send(method, params, id=method)
    for line in wrench.stdout or []:
        match json.loads(line):
            case {"result": result}:
                return result
            case {"error": error}:
                sys.exit(error["message"])
            case {"method": "event", "params": {"type": "text", "delta": delta}}:
                show(delta)
            case {"method": "approval", "params": asked}:
                is_yes = input(f"\n{asked['title']}\n{asked['detail']}\n[y/N] ") == "y"
                send("approval/answer", {"id": asked["id"], "answer": "once" if is_yes else "no"})
            case {"method": "question", "params": asked}:
                show(asked["text"])
                send("question/answer", {"id": asked["id"], "text": input(" ")})
    sys.exit("Wrench has gone")


with wrench:
    session = call("session/new")["session"]
    outcome = call("session/prompt", session=session, text=" ".join(sys.argv[1:]))
    print()
    sys.exit(outcome["error"])
