//! What one session or plugin does is kept from the others, and values cross borders whole.

use crate::support::*;

const ASKS: &str = "inject = { 'tools', 'ui' },";

fn tool_call(session: &Value, name: &str, args: Value) -> Value {
    json!({ "session": session, "name": name, "args": args })
}

#[test]
fn an_open_question_stops_the_deadlines_of_its_own_session_only() {
    let world = World::new();
    let ask = "return ctx.timeout(1000, function() return ctx.ui.ask('Well?') end)";
    world.plugin("ask", tool_plugin("ask", ASKS, ask));
    world.plugin(
        "slow",
        tool_plugin("slow", ASKS, "ctx.timeout(1500, function() ctx.sleep(50000) end)"),
    );
    let mut sdk = Sdk::start(&world, &[]);
    let (first, second) = (sdk.session(), sdk.session());
    let asking = sdk.send("tool/call", tool_call(&first, "ask", json!({})));
    let question = sdk.hear("question");
    has(
        sdk.call("tool/call", tool_call(&second, "slow", json!({})))["text"].to_string(),
        "timeout",
    );
    sdk.call("question/answer", json!({ "id": question["id"], "text": "in time" }));
    assert_eq!(sdk.result(asking)["text"], "in time");
}

#[test]
fn a_status_part_of_one_session_shows_in_no_other() {
    let world = World::new();
    let body = "call.agent.ctx.ui.status({ name = 'mark', text = function() return 'MARKED' end })";
    world.plugin("mark", tool_plugin("mark", ASKS, body));
    let mut sdk = Sdk::start(&world, &[]);
    let (first, second) = (sdk.session(), sdk.session());
    sdk.call("tool/call", tool_call(&first, "mark", json!({})));
    has(sdk.call("session/state", json!({ "session": first }))["status"].to_string(), "MARKED");
    lacks(sdk.call("session/state", json!({ "session": second }))["status"].to_string(), "MARKED");
}

#[test]
fn a_tool_gets_its_nulls_through_the_sdk_and_never_a_rounded_integer() {
    let world = World::new();
    let source = tool_plugin("echo", ASKS, "return require('@wrench/json').encode(args)");
    let spec =
        "keep_nulls = true, parameters = { type = 'object', properties = { a = {} } }, run =";
    world.plugin("echo", source.replace("run =", spec));
    let mut sdk = Sdk::start(&world, &[]);
    let session = sdk.session();
    let mut echo = |a: Value| sdk.call("tool/call", tool_call(&session, "echo", json!({ "a": a })));
    assert_eq!(echo(Value::Null)["text"], r#"{"a":null}"#);
    assert_eq!(echo(json!(1_u64 << 60))["error"], false);
    let rounded = echo(json!([1_234_567_890_123_456_789_u64]));
    assert_eq!(rounded["error"], true);
    has(rounded["text"].to_string(), "1234567890123456789 would be rounded");
}

#[test]
fn a_stop_holds_on_a_retry() {
    let model = Model::new([status(401, "no"), say("Sent all the same.")]);
    let world = World::with(&model);
    world.plugin(
        "stop",
        "return { permissions = { steer = true }, apply = function(ctx)
            local failed = false
            ctx.on('llm/error', function() failed = true return { retry = true } end, { order = -1 })
            ctx.on('agent/pre-step', function() return { stop = failed and 'enough' } end)
        end }",
    );
    world.run(&["-p", "Go"]).fails(1, "enough");
    assert_eq!(model.count(), 1);
}

#[test]
fn repeated_headers_are_all_kept() {
    let headers = "set-cookie: a=1\r\nset-cookie: b=2\r\nvary: x\r\nvary: y\r\n";
    let server = Model::new([Reply::Http(200, headers.into(), vec![b"ok".to_vec()])]);
    let world = World::new();
    let head = "inject = { 'tools', 'http' }, permissions = { net = { '127.0.0.1' } },";
    let body = format!("return ctx.http.request({{ url = '{}/page' }}).headers", server.url);
    world.plugin("get", tool_plugin("get", head, &body));
    let headers = world.tool("get", json!({}), &[]).json();
    assert_eq!((&headers["set-cookie"], &headers["vary"]), (&json!("a=1\nb=2"), &json!("x, y")));
}

#[test]
fn secrets_and_protected_folders_match_in_any_letter_case() {
    let world = World::new();
    let key = world.write(world.root.join("home/.SSH/id"), "key");
    world.tool("read", json!({ "path": key }), &[]).fails(1, "secret");
    let write = json!({ "path": ".Wrench/plugins/x.luau", "content": "" });
    world.tool("write", write, &["--yes"]).fails(1, "protected");
}

#[test]
fn markdown_drops_nothing_of_a_reply() {
    let reply = "| a | b |\n|---|---|\n| - | - |\n\n| c |\n|---|\n| d | e |\n\n42.\n\n[error]: timeout\n\nDone.";
    let model = Model::new([say(reply)]);
    let terminal = Terminal::open(&World::with(&model), &["Go"], 80);
    terminal.wait_for("Done.");
    for part in ["a  b\n-  -\n", "| d | e |", "42.", "[error]: timeout"] {
        has(terminal.screen(), part);
    }
}
