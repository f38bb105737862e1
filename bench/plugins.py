"""What plugins cost: a reload, an attach, an event, and many of them at start."""

import time
from pathlib import Path
from statistics import median

from client import connect
from launches import DONE, Bench, Metrics
from processes import require

EVENTS = 20_000
LISTENERS = 10


def tool_plugin(name: str, body: str) -> str:
    return f"""return {{ inject = {{ "tools" }}, apply = function(ctx)
        ctx.tools.register({{ name = "{name}", description = "A benchmark.", read_only = true,
            parameters = {{ type = "object", properties = {{ path = {{ type = "string" }} }} }},
            run = function() {body} end }})
    end }}"""


def save(bench: Bench, name: str, source: str) -> Path:
    path = bench.home / f".wrench/plugins/{name}.luau"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(source)
    return path


def save_to_live(bench: Bench) -> Metrics:
    """From the save until an idle Wrench has reloaded by itself, and the new tool has answered."""
    save(bench, "probe", tool_plugin("probe", "return 'first'"))
    times = []
    with connect(bench) as client:
        time.sleep(0.3)
        for version in range(50):
            started = time.monotonic()
            save(bench, "probe", tool_plugin("probe", f"return '{version}'"))
            client.wait(lambda message: "is reloaded" in str(message))
            require(client.tool("probe") == str(version), "the old version answered")
            times.append(1000 * (time.monotonic() - started))
            time.sleep(0.05)
    return {"Save to live, median ms": median(times), "Save to live, slowest of 50, ms": max(times)}


def attach(bench: Bench) -> Metrics:
    times = []
    with connect(bench) as client:
        for version in range(50):
            source, started = tool_plugin("probe", f"return '{version}'"), time.monotonic()
            client.call("plugin/attach", session=client.session, name="probe", source=source)
            require(client.tool("probe") == str(version), "the old version answered")
            times.append(1000 * (time.monotonic() - started))
            client.call("plugin/detach", session=client.session, name="probe")
    return {"Attach and first call, ms": median(times)}


def events(bench: Bench) -> Metrics:
    """Each listener is in a VM of its own, and adds one to the payload."""
    listener = "ctx.on('bench/tick', function(it) return { count = it.count + 1 } end)"
    for index in range(LISTENERS):
        save(bench, f"listener{index}", f"return {{ apply = function(ctx) {listener} end }}")
    loop = f"local sum = 0 for _ = 1, {EVENTS} do sum += ctx.waterfall('bench/tick', {{ count = 0 }}).count end"
    save(bench, "sender", tool_plugin("send", loop + " return tostring(sum)"))
    with connect(bench) as client:
        started = time.monotonic()
        require(client.tool("send") == str(EVENTS * LISTENERS), "a listener was not heard")
        return {"An event, µs per listener": 1e6 * (time.monotonic() - started) / (EVENTS * LISTENERS)}


def many_plugins(bench: Bench) -> Metrics:
    """Each has a tool, and is compiled from source at every start."""
    metrics: Metrics = {}
    for count in (0, 20, 200):
        for index in range(count):
            save(bench, f"extra{index}", tool_plugin(f"extra{index}", "return 'x'"))
        runs = [bench.run("start", [DONE]) for _ in range(9)]
        require(runs[0].steps[0].body.count(b"A benchmark.") == count, "a plugin's tool is missing")
        metrics[f"Start with {count} more plugins, ms"] = median(run.costs()["first_request_ms"] for run in runs)
    return metrics
