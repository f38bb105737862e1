"""Checks on the requests that an agent sent."""

from __future__ import annotations

import json
import re
from collections.abc import Callable

from launches import READ_STEPS, Run, file_text
from mock_model import Exchange
from processes import require


def raw_fields(body: bytes) -> dict[str, str]:
    """The top-level values of a JSON object, exactly as they were written."""
    text = body.decode()
    decoder = json.JSONDecoder()
    key_pattern = re.compile(r'\s*[{,]\s*"([^"]*)"\s*:\s*')
    fields = {}
    end = 0
    while key := key_pattern.match(text, end):
        _, end = decoder.raw_decode(text, key.end())
        fields[key[1]] = text[key.end() : end]
    return fields


def extends(earlier: Exchange, later: Exchange) -> bool:
    """Whether `later` repeats the prompt of `earlier` byte for byte and only appends."""
    old, new = raw_fields(earlier.body), raw_fields(later.body)
    history = "messages" if "messages" in old else "input"
    same_head = all(old.get(key) == new.get(key) for key in ("model", "instructions", "tools"))
    return same_head and new[history].startswith(old[history].removesuffix("]").rstrip())


def tool_results(request: Exchange) -> list[str]:
    body = json.loads(request.body)
    results = []
    for item in body.get("messages") or body["input"]:
        if item.get("role") == "tool" or item.get("type") == "function_call_output":
            content = item.get("content", item.get("output"))
            parts = content if isinstance(content, list) else [{"text": content or ""}]
            results.append("\n".join(part.get("text", "") for part in parts))
    return results


def holds_file(result: str, index: int) -> bool:
    return all(line in result for line in file_text(index).splitlines())


def require_results(run: Run, is_right: Callable[[str, int], object]) -> None:
    for index, request in enumerate(run.steps[1:]):
        latest = "".join(tool_results(request)[-1:])
        require(is_right(latest, index), f"step {index} returned {latest[:200]!r}")


def require_every_file(request: Exchange) -> None:
    results = tool_results(request)
    intact = sum(holds_file(result, index) for index, result in enumerate(results))
    require(intact == READ_STEPS, f"the history holds {intact} of {READ_STEPS} files")
