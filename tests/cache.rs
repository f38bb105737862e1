//! The request only grows: changes in mid-session are told at its end.

use crate::support::{
    vendors::{self, PROTOCOLS, history},
    *,
};

/// A session whose history is too long to be billed again.
fn long_session(model: &Model, protocol: &str, settings: &str) -> World {
    let world = vendors::world(model, protocol, settings);
    world.write("long.txt", "a line of some length\n".repeat(300));
    world
}

fn read_long(protocol: &'static str) -> Reply {
    vendors::call(protocol, "read", json!({ "path": "long.txt" }))
}

fn attach(protocol: &'static str, text: &str) -> Reply {
    let source = constant("hello", text).replace("A test.", &format!("Says {text}."));
    vendors::call(protocol, "plugin_attach", json!({ "name": "hello", "source": source }))
}

/// The request as the provider's cache sees it, up to the brackets that close it.
fn cached_form(body: &Value) -> String {
    let parts =
        json!([body["tools"], body["system"], body["instructions"], history(body)]).to_string();
    parts
        .replace(r#","cache_control":{"type":"ephemeral"}"#, "")
        .trim_end_matches([']', '}'])
        .to_owned()
}

#[track_caller]
fn assert_only_grows(model: &Model) {
    let forms: Vec<String> =
        model.requests().iter().map(|request| cached_form(&request.body)).collect();
    for (index, pair) in forms.windows(2).enumerate() {
        assert!(pair[1].starts_with(&pair[0]), "request {} changed what came before", index + 2);
    }
}

fn ending(model: &Model, index: usize) -> String {
    let body = model.body(index);
    let items = history(&body);
    json!(items[items.len() - 2..]).to_string()
}

#[test]
fn no_change_in_a_long_session_rewrites_the_request() {
    for (protocol, settings) in
        PROTOCOLS.into_iter().flat_map(|it| [(it, ""), (it, "inline_tools = true")])
    {
        let model = Model::new([
            read_long(protocol),
            attach(protocol, "hi"),
            attach(protocol, "hey"),
            vendors::call(protocol, "hello", json!({})),
            vendors::call(protocol, "load_tools", json!({ "names": ["fetch"] })),
            vendors::call(protocol, "plugin_detach", json!({ "name": "hello" })),
        ]);
        model.add((0..5).map(|_| vendors::text(protocol, "ok")));
        let world = long_session(&model, protocol, settings);
        let mut shell = world.shell(&[]);
        shell.say("go");
        has(ending(&model, 2), "Says hi.");
        has(ending(&model, 3), "Says hey.");
        has(ending(&model, 5), r#"fetch"#);
        for (change, told) in
            [("/mode plan", "You are in plan mode"), ("/permissions read-only", "")]
        {
            shell.say(change);
            shell.say("go");
            has(ending(&model, model.count() - 1), told);
        }
        drop(shell);
        world.write("AGENTS.md", "Always rhyme.");
        world.run(&["-p", "go", "--continue"]).ok();
        has(ending(&model, model.count() - 1), "Always rhyme.");

        assert_only_grows(&model);
        let kinds: Vec<Value> =
            world.records().iter().map(|record| record["type"].clone()).collect();
        assert!(
            !kinds.contains(&json!("drop_reasoning")) && !kinds.contains(&json!("shed")),
            "{protocol}"
        );
    }
}

#[test]
fn each_vendor_is_told_of_tools_in_its_own_way() {
    for (protocol, added, removed) in [
        ("messages", r#""type":"tool_addition""#, r#""type":"tool_removal""#),
        ("responses", r#""type":"additional_tools""#, "These tools are gone"),
    ] {
        let detach = vendors::call(protocol, "plugin_detach", json!({ "name": "hello" }));
        let model = Model::new([
            read_long(protocol),
            attach(protocol, "hi"),
            detach,
            vendors::text(protocol, "ok"),
        ]);
        long_session(&model, protocol, "inline_tools = true").run(&["-p", "go"]).ok();
        has(ending(&model, 2), added);
        has(ending(&model, 3), removed);
    }
}

#[test]
fn a_server_without_inline_tools_gets_call_tool() {
    let refusal =
        status(400, json!({ "error": { "message": "Invalid value: 'additional_tools'." } }));
    let done = vendors::text("responses", "ok");
    let model = Model::new([read_long("responses"), attach("responses", "hi"), refusal, done]);
    long_session(&model, "responses", "inline_tools = true").run(&["-p", "go"]).ok();
    lacks(model.body(2)["tools"].to_string(), "call_tool");
    has(model.body(3)["tools"].to_string(), "call_tool");
    has(ending(&model, 3), "through call_tool");
}

#[test]
fn the_gate_events_and_log_see_the_real_tool_behind_call_tool() {
    let wrapped = json!({ "name": "bash", "args": { "command": "touch made" } });
    let as_text = json!({ "name": "glob", "args": r#"{"pattern":"*.txt"}"# });
    let replies = [
        calls(&[("call_tool", wrapped.clone()), ("call_tool", as_text), ("call_tool", json!({}))]),
        say("ok"),
    ];
    let model = Model::new(replies);
    let world = long_session(&model, "chat", "");
    world.plugin(
        "no",
        guard(
            "if call.name == 'bash' then return { kind = 'deny', reason = call.args.command } end",
        ),
    );
    let events = world.run(&["-p", "go", "--json"]).ok();
    has(events, r#""name":"bash","args":{"command":"touch made"}"#);

    let results = model.results();
    has(&results[0], "touch made");
    assert!(results[0].starts_with("denied") && !world.exists("made"));
    has(&results[1], "long.txt");
    has(&results[2], "takes the `name` of another tool");
    let logged = world.records().into_iter().find(|record| record["type"] == "assistant").unwrap();
    assert_eq!(logged["calls"][0]["name"], "bash");
    let sent_back = &model.messages()[2]["tool_calls"][0]["function"];
    assert_eq!(*sent_back, json!({ "name": "call_tool", "arguments": wrapped.to_string() }));
}

#[test]
fn a_users_own_call_tool_keeps_its_name() {
    let own = call("call_tool", json!({ "name": "bash" }));
    let model = Model::new([read_long("chat"), own, attach("chat", "hi"), say("ok")]);
    let world = long_session(&model, "chat", "");
    world.plugin("mine", constant("call_tool", "mine"));
    world.run(&["-p", "go"]).ok();
    assert_eq!(model.results()[1], "mine");
    assert_eq!(
        model
            .tools(3)
            .iter()
            .filter(|name| ["call_tool", "hello"].contains(&name.as_str()))
            .count(),
        2
    );
}

#[test]
fn the_prefix_is_rewritten_when_that_is_cheap() {
    let has_hello = |model: &Model| model.tools(model.count() - 1).contains(&"hello".to_owned());
    let short = Model::new([attach("chat", "hi"), say("ok")]);
    long_session(&short, "chat", "").run(&["-p", "go"]).ok();
    assert!(has_hello(&short));

    let expired = Model::new([read_long("chat"), attach("chat", "hi"), say("ok")]);
    long_session(&expired, "chat", "cache_ttl = 0").run(&["-p", "go"]).ok();
    assert!(has_hello(&expired));

    let compacted = Model::new([
        read_long("chat"),
        attach("chat", "hi"),
        say("ok"),
        say("A summary."),
        say("ok"),
    ]);
    let world = long_session(&compacted, "chat", "");
    let mut shell = world.shell(&[]);
    shell.say("go");
    assert!(!has_hello(&compacted));
    has(shell.say("/context"), "Nothing has broken the cache");
    shell.say("/compact");
    shell.say("more");
    assert!(has_hello(&compacted));
    lacks(compacted.body(compacted.count() - 1).to_string(), "system-update");
    has(shell.say("/context"), "last broken at request 4, by a change of earlier messages");
}

#[test]
fn a_change_that_an_undo_takes_from_history_is_told_again() {
    let model = Model::new([read_long("chat"), say("ok"), say("ok"), say("ok")]);
    let world = long_session(&model, "chat", "");
    let mut shell = world.shell(&[]);
    for line in ["go", "/mode plan", "taken back", "/undo", "kept"] {
        shell.say(line);
    }
    let request = model.body(3).to_string();
    lacks(&request, "taken back");
    assert_eq!(request.matches("You are in plan mode").count(), 1);
    assert_eq!(model.body(3)["messages"][0], model.body(0)["messages"][0]);
}

#[test]
fn openrouter_is_asked_to_cache_and_told_the_session() {
    for name in ["openrouter/auto", "~anthropic/claude-sonnet-latest"] {
        let model = Model::new([say("ok")]);
        let mut world = World::new();
        world.set("OPENROUTER_API_KEY", KEY);
        world.config(&format!(
            "[[row]]\nid = 'providers'\nconfig.openrouter.base_url = '{}'",
            model.url
        ));
        world.run(&["-p", "hi", "--model", &format!("openrouter/{name}")]).ok();
        assert_eq!(model.body(0)["cache_control"]["type"], "ephemeral", "{name}");
        assert_eq!(model.body(0)["session_id"], world.records()[0]["id"]);
    }
}
