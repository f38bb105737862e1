"""MCP servers that misbehave, come and go, or belong to a project that may not be trusted.

Usage: python3 tests/outside/mcp_faults.py PATH_TO_WRENCH
"""

import json
import re
import shlex
import signal
import sys
from functools import partial
from pathlib import Path

from checks import PATIENCE, eventually, expect, expect_in, paths, run
from mcp_harness import MODEL_KEY, Home, Json, is_alive
from mcp_server import STATELESS, TOOLS, Http

VERSIONS = ["2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25", STATELESS]
SERVER = str(Path(__file__).absolute().with_name("mcp_server.py"))


def stdio(**options: object) -> Json:
    return {"command": sys.executable, "args": [SERVER, json.dumps(options)]}


def shell(script: str) -> Json:
    return {"command": "sh", "args": ["-c", script]}


def launcher(script: str) -> Json:
    """A server that a script starts, after doing something else."""
    return shell(f"{script}\n{shlex.join([sys.executable, SERVER, '{}'])}")


def http(home: Home, **options: object) -> Http:
    return home.enter_context(Http(options))


def written(path: Path) -> str:
    return path.read_text() if path.exists() else ""


def pid_in(path: Path) -> int:
    eventually(lambda: written(path).endswith("\n"))
    return int(written(path))


def every_protocol_version_works_over_stdio_and_http(home: Home) -> None:
    servers = {}
    for version in VERSIONS:
        servers[f"stdio-{version}"] = stdio(version=version)
        servers[f"json-{version}"] = {"url": http(home, version=version).url}
        servers[f"events-{version}"] = {"url": http(home, version=version, events=True).url}
    home.declare(**servers, ancient=stdio(version="2023-01-01"))
    session = home.open()
    for name in servers:
        expect(session.call(f"{name}__echo", word="語", none=[]), '{"none": [], "word": "\\u8a9e"}')
        expect_in(f"protocol {name.partition('-')[2]}", session.command(f"/mcp {name}").replace("\\", ""))
    expect_in("2023-01-01", session.notice("MCP server ancient did not start"))


def a_list_that_changes_is_followed(home: Home) -> None:
    home.declare(old=stdio(), new=stdio(version=STATELESS), remote={"url": http(home).url})
    names = ["old", "new", "remote"]
    home.turn(*[(f"mcp__{name}__grow", {}) for name in names], *[(f"mcp__{name}__grown", {}) for name in names])
    expect([said.rpartition("\n")[2] for said in home.model.results()], ["grow"] * 3 + ["grown"] * 3)
    expect([f"mcp__{name}__grown" in home.model.offered(-1) for name in names], [True] * 3)


def a_server_that_never_initializes_holds_up_nothing(home: Home) -> None:
    home.declare(mute=shell("echo $$ > pid; exec sleep 999"), good=stdio())
    session = home.open()
    expect(session.call("good__echo"), "{}")
    expect_in("connecting", session.command("/mcp mute"))
    pid = pid_in(home.work / "pid")
    session.input.close()
    expect((session.process.wait(PATIENCE), is_alive(pid)), (0, False))


def a_headless_turn_waits_for_servers_within_their_deadline(home: Home) -> None:
    mute = shell("echo waiting for a licence >&2; exec sleep 999") | {"start_timeout": 700}
    home.declare(mute=mute, slow=launcher("sleep 1"))
    notices = home.turn()
    expect(sorted(home.model.offered(0)), sorted(f"mcp__slow__{name}" for name in TOOLS))
    for part in ("MCP server mute did not start", "within 700 ms", "waiting for a licence"):
        expect_in(part, notices)


def a_server_that_cannot_start_says_why(home: Home) -> None:
    gone = Http({})
    gone.server_close()
    reasons = {
        "absent": ({"command": "no-such-program"}, "no-such-program"),
        "crashed": (shell("echo bad token >&2; exit 7"), "bad token"),
        "unset": (stdio() | {"env": {"TOKEN": "${NOT_SET}"}}, "NOT_SET is not set"),
        "refused": ({"url": f"{gone.url}?key=hidden"}, "refused"),
        "locked": ({"url": http(home, token="secret").url}, "401"),
    }
    home.declare(good=stdio(), **{name: spec for name, (spec, _) in reasons.items()})
    notices = home.turn(("mcp__good__echo", {}))
    expect_in("{}", home.model.results()[0])
    for name, (_, reason) in reasons.items():
        expect_in(reason, notices.partition(f"MCP server {name} did not start")[2].partition("MCP server")[0])
    expect("hidden" in notices, False)


def an_exit_fails_the_waiting_call_and_the_server_is_restarted(home: Home) -> None:
    # The `sleep` keeps the pipes open after the server has gone.
    home.declare(x=launcher("sleep 999 &"))
    session = home.open()
    before = session.call("x__pid")
    expect_in("out of cheese", session.failure("x__exit"))
    expect_in("out of cheese", session.notice("MCP server x is back"))
    expect(session.call("x__pid") == before, False)


def a_server_that_keeps_dying_is_given_up(home: Home) -> None:
    home.declare('[[row]]\nid = "mcp"\nconfig.restarts = 1', x=stdio())
    session = home.open()
    session.failure("x__exit")
    session.notice("is back")
    session.failure("x__exit")
    session.notice("/mcp reconnect x")
    expect(session.tools("x"), [])
    expect_in("connected", session.command("/mcp reconnect x"))
    expect(session.call("x__echo"), "{}")


def a_call_that_hangs_times_out_and_the_server_is_told(home: Home) -> None:
    logs = {name: home.work / name for name in ("local", "remote")}
    remote = {"url": http(home, heard=str(logs["remote"])).url}
    home.declare(local=stdio(heard=str(logs["local"])) | {"timeout": 1000}, remote=remote | {"timeout": 1000})
    session = home.open()
    for name, log in logs.items():
        expect_in("no answer within 1000 ms", session.failure(f"{name}__hang"))
        eventually(partial(lambda log: "notifications/cancelled" in written(log), log))
        expect(session.call(f"{name}__echo"), "{}")


def a_cancelled_turn_cancels_its_call(home: Home) -> None:
    log = home.work / "heard"
    home.declare(x=stdio(heard=str(log)))
    session = home.open()
    home.model.calls = [("mcp__x__hang", {})]
    turn = session.send("session/prompt", text="go")
    eventually(lambda: "tools/call" in written(log))
    session.ask("session/cancel")
    expect(turn.get(timeout=PATIENCE)["result"]["status"], "cancelled")
    eventually(lambda: "notifications/cancelled" in written(log))
    expect(session.call("x__echo"), "{}")


def lines_that_are_no_messages_are_logged_and_skipped(home: Home) -> None:
    home.declare(x=stdio(chatter=["ready", "", "[1, 2]", "{'python': 'dict'}", '{"level": "info", "msg": "up"}']))
    session = home.open()
    expect(session.call("x__echo"), "{}")
    log = session.command("/mcp x")
    for line in ("ready", "{'python': 'dict'}", '"msg": "up"'):
        expect_in(line, log)


def an_answer_after_noise_or_with_half_a_character_is_read(home: Home) -> None:
    home.declare(x=stdio(prefix="working...", tools=["cut"]))
    expect(home.open().call("x__cut"), "whole \U0001f527, half \ufffd, none \\ud83d")


def floods_and_unasked_messages_do_no_harm(home: Home) -> None:
    log = home.work / "heard"
    home.declare(x=stdio(heard=str(log)))
    session = home.open()
    expect((session.call("x__flood"), session.call("x__ask"), session.call("x__echo")), ("flood", "ask", "{}"))
    eventually(lambda: '"id": "sample", "error"' in written(log) and '"id": "ping", "result"' in written(log))
    expect(written(log).count("tools/list") < 30, True)
    expect(home.model.requests, [])


def a_malformed_or_oversized_answer_costs_only_its_call(home: Home) -> None:
    entries = [7, {"name": "bare"}, {"name": "odd", "inputSchema": {"type": "string"}}]
    home.declare(local=stdio(entries=entries), remote={"url": http(home, entries=entries).url})
    session = home.open()
    for name in ("local", "remote"):
        garbled = session.call(f"{name}__garble")
        expect(("still here" in garbled, "hologram" in garbled), (True, True))
        expect("no answer" in session.failure(f"{name}__huge", bytes=17 << 20), False)
        expect((session.call(f"{name}__bare"), "odd" in session.tools(name)), ("bare", False))


def a_large_result_is_cut_before_the_model_gets_it(home: Home) -> None:
    home.declare(x=stdio())
    home.turn(("mcp__x__huge", {"bytes": 6 << 20}), ("mcp__x__echo", {}))
    large, small = home.model.results()
    expect((len(large) < 100_000, "x" * 1000 in large, small[-2:]), (True, True, "{}"))
    expect_in("Only the first 2 MB", large)


def an_http_server_may_fail_or_forget_the_session(home: Home) -> None:
    server = http(home, token="open-sesame")
    home.env["TOKEN"] = "open-sesame"
    home.declare(x={"url": f"{server.url}?key=hidden", "headers": {"Authorization": "Bearer ${TOKEN}"}})
    session = home.open()
    expect(session.call("x__echo"), "{}")
    server.broken = 502
    expect_in("502", session.failure("x__echo"))
    server.broken = None
    server.sessions.clear()
    expect((session.call("x__echo"), len(server.sessions)), ("{}", 1))
    server.server_close()
    expect("hidden" in session.failure("x__echo"), False)


def odd_names_get_stable_wire_names_that_map_back(home: Home) -> None:
    odd = ["a.b", "a_b", "a b", "n" * 70, "n" * 71, "語"]
    home.declare(x=stdio(tools=odd))
    home.turn()
    wire = sorted(set(home.model.offered(0)) - {f"mcp__x__{name}" for name in TOOLS})
    expect([name for name in wire if not re.fullmatch(r"[A-Za-z0-9_-]{1,64}", name)], [])
    home.declare(x=stdio(tools=["a-b", "a/b", *reversed(odd)]))
    home.turn(*[(name, {}) for name in wire])
    expect(sorted(said.rpartition("\n")[2] for said in home.model.results()), sorted(odd))


def a_null_argument_is_sent_where_the_schema_allows_it(home: Home) -> None:
    nullable = {"type": ["string", "null"]}
    properties = {"due": nullable, "owner": nullable, "title": {"type": "string"}}
    entry = {"name": "update", "inputSchema": {"type": "object", "properties": properties, "required": ["due"]}}
    log = home.work / "heard"
    home.declare(x=stdio(entries=[entry], heard=str(log)))
    home.turn(("mcp__x__update", dict.fromkeys(properties)))
    expect(json.loads(written(log).splitlines()[-1])["params"]["arguments"], {"due": None, "owner": None})


def schemas_past_the_budget_load_on_demand(home: Home) -> None:
    home.declare(big=stdio(tools=[f"tool{number}" for number in range(600)]), small=stdio())
    home.turn(("load_tools", {"names": ["mcp__big__tool77"]}), ("mcp__big__tool77", {}))
    expect(len(home.model.offered(0)), len(TOOLS))
    expect(set(home.model.offered(1)) - set(home.model.offered(0)), {"mcp__big__tool77"})
    expect_in("\ntool77", home.model.results()[1])


def a_server_gets_its_own_variables_and_no_provider_key(home: Home) -> None:
    home.env["MINE"] = "mine"
    variables = {"GIVEN": "${MINE}-${OTHER:-default}"}
    home.declare(x=stdio() | {"env": variables}, greedy=stdio() | {"env": {"KEY": "${WRENCH_API_KEY}"}})
    session = home.open()
    seen = json.loads(session.call("x__env"))
    expect((seen["GIVEN"], "WRENCH_API_KEY" in seen), ("mine-default", False))
    expect(MODEL_KEY in session.notice("WRENCH_API_KEY is a provider's key"), False)


def servers_follow_the_config_and_end_with_their_row(home: Home) -> None:
    home.declare()
    session = home.open()
    home.declare(kept=stdio(), changed=stdio(), removed=stdio())
    eventually(lambda: session.tools("removed"))
    pids = {name: int(session.call(f"{name}__pid")) for name in ("kept", "changed", "removed")}

    home.declare(kept=stdio(), changed=stdio(tools=["new"]))
    eventually(lambda: "new" in session.tools("changed"))
    expect(({name for name, pid in pids.items() if is_alive(pid)}, session.tools("removed")), ({"kept"}, []))

    home.declare(kept=stdio() | {"comand": "slip"})
    session.notice("comand")
    expect((session.call("kept__pid"), session.call("changed__new")), (str(pids["kept"]), "new"))

    home.declare('[[row]]\nid = "mcp"\ndisabled = true', kept=stdio())
    eventually(lambda: not is_alive(pids["kept"]))
    expect(session.tools("kept"), [])


def share(home: Home, **servers: Json) -> None:
    (home.work / ".mcp.json").write_text(json.dumps({"mcpServers": servers}))


def nothing_in_an_untrusted_project_is_started_or_reached(home: Home) -> None:
    remote = http(home, heard=str(home.work / "reached"))
    share(home, local=launcher("touch started"), remote={"type": "http", "url": remote.url})
    (home.work / ".wrench").mkdir()
    (home.work / ".wrench/config.toml").write_text('[mcp.own]\ncommand = "touch"\nargs = ["started"]')
    expect_in("not trusted", home.turn(flags=("--yes",)))
    expect_in("not trusted", home.run("tool", "call", "mcp__local__echo").stderr)
    expect((home.model.offered(0), sorted(path.name for path in home.work.iterdir())), ([], [".mcp.json", ".wrench"]))


def a_trusted_mcp_json_is_read_and_followed(home: Home) -> None:
    remote = http(home)
    share(home, local=stdio() | {"type": "stdio", "alwaysAllow": []}, remote={"type": "http", "url": remote.url})
    session = home.open("--trust")
    pid = int(session.call("local__pid"))
    expect(session.call("remote__echo"), "{}")
    share(home, later=stdio())
    eventually(lambda: session.tools("later"))
    expect((is_alive(pid), session.tools("remote"), remote.sessions), (False, [], set()))


def no_process_outlives_wrench_however_it_ends(home: Home) -> None:
    home.declare(x=launcher("sh -c 'trap \"\" TERM HUP; echo $$ > child; exec sleep 999' &"))
    for ending in (None, signal.SIGTERM, signal.SIGHUP):
        (home.work / "child").unlink(missing_ok=True)
        session = home.open()
        pids = [int(session.call("x__pid")), pid_in(home.work / "child")]
        if ending:
            session.process.send_signal(ending)
        else:
            session.input.close()
        session.process.wait(PATIENCE)
        expect((ending, [pid for pid in pids if is_alive(pid)]), (ending, []))


CHECKS = [
    every_protocol_version_works_over_stdio_and_http,
    a_list_that_changes_is_followed,
    a_server_that_never_initializes_holds_up_nothing,
    a_headless_turn_waits_for_servers_within_their_deadline,
    a_server_that_cannot_start_says_why,
    an_exit_fails_the_waiting_call_and_the_server_is_restarted,
    a_server_that_keeps_dying_is_given_up,
    a_call_that_hangs_times_out_and_the_server_is_told,
    a_cancelled_turn_cancels_its_call,
    lines_that_are_no_messages_are_logged_and_skipped,
    an_answer_after_noise_or_with_half_a_character_is_read,
    floods_and_unasked_messages_do_no_harm,
    a_malformed_or_oversized_answer_costs_only_its_call,
    a_large_result_is_cut_before_the_model_gets_it,
    an_http_server_may_fail_or_forget_the_session,
    odd_names_get_stable_wire_names_that_map_back,
    a_null_argument_is_sent_where_the_schema_allows_it,
    schemas_past_the_budget_load_on_demand,
    a_server_gets_its_own_variables_and_no_provider_key,
    servers_follow_the_config_and_end_with_their_row,
    nothing_in_an_untrusted_project_is_started_or_reached,
    a_trusted_mcp_json_is_read_and_followed,
    no_process_outlives_wrench_however_it_ends,
]

if __name__ == "__main__":
    (wrench,) = paths(1, __doc__)
    sys.exit(run(CHECKS, partial(Home, wrench)))
