//! `--profile sdk`.

use crate::support::*;

const ASK: &str = "[[row]]\nid = 'permissions'\nconfig.ask = ['bash']";

#[test]
fn a_turn_has_the_same_events_as_json() {
    let script = || [call("read", json!({ "path": "a.txt" })), say("It says hi.")];
    let model = Model::new(script().into_iter().chain(script()));
    let world = World::with(&model);
    world.write("a.txt", "hi");
    // Only the run with nobody to ask says so in its prompt, which is then longer.
    let plain = |mut event: Value| {
        event["session"].take();
        event["usage"].take();
        event
    };
    let printed = world.run(&["-p", "Read it", "--json"]).ok();
    let printed: Vec<Value> = printed.lines().map(|line| plain(line.parse().unwrap())).collect();

    let mut sdk = Sdk::start(&world, &[]);
    let session = sdk.session();
    assert_eq!(
        sdk.turn(&session, "Read it"),
        json!({ "status": "done", "text": "It says hi.", "error": null })
    );
    let notified: Vec<Value> = sdk.unread.iter().map(|it| plain(it["params"].clone())).collect();
    assert_eq!(notified, printed);
    sdk.leave();
}

#[test]
fn a_session_is_resumed_by_another_process() {
    let model = Model::new([say("Noted."), say("Teal.")]);
    let world = World::with(&model);
    let mut first = Sdk::start(&world, &[]);
    let session = first.session();
    first.turn(&session, "My colour is teal.");
    let mut second = Sdk::start(&world, &[]);
    has(
        second.refusal("session/resume", json!({ "session": session })).to_string(),
        "open in another Wrench",
    );
    first.leave();

    assert_eq!(second.call("session/list", json!({}))[0]["title"], "My colour is teal.");
    second.call("session/resume", json!({ "session": session }));
    assert_eq!(
        second.call("session/read", json!({ "session": session }))["messages"][1]["text"],
        "Noted."
    );
    assert_eq!(second.turn(&session, "Which?")["text"], "Teal.");
    has(model.body(1).to_string(), "My colour is teal.");
}

#[test]
fn the_client_answers_approvals_and_steers_meanwhile() {
    let model = Model::new([bash("touch no"), bash("touch yes"), say("Done.")]);
    let world = World::with(&model);
    world.config(ASK);
    let mut sdk = Sdk::start(&world, &[]);
    let session = sdk.session();
    let turn = sdk.prompt(&session, "Go");
    let approval = sdk.hear("approval");
    assert_eq!(
        (&approval["detail"], &approval["session"]),
        (&json!("command: touch no"), &session)
    );
    assert_eq!(
        sdk.refusal("session/prompt", json!({ "session": session, "text": "x" }))["data"]["kind"],
        "conflict"
    );
    sdk.call("session/steer", json!({ "session": session, "text": "And be brief." }));
    sdk.call(
        "approval/answer",
        json!({ "id": approval["id"], "answer": "no", "message": "Not that name." }),
    );
    let approval = sdk.hear("approval");
    sdk.call("approval/answer", json!({ "id": approval["id"], "answer": "once" }));
    assert_eq!(sdk.result(turn)["status"], "done");
    assert_eq!((world.exists("no"), world.exists("yes")), (false, true));
    ["Not that name.", "And be brief."]
        .iter()
        .for_each(|part| has(model.body(1).to_string(), part));
    let late = sdk.refusal("approval/answer", json!({ "id": approval["id"], "answer": "once" }));
    assert_eq!(late["data"]["kind"], "gone");
}

#[test]
fn cancel_stops_one_session_and_no_other() {
    let stalled = Reply::Stall(events(&[delta(json!({ "content": "Thinking" }))]));
    let model = Model::new([stalled, bash("touch made"), say("Done.")]);
    let world = World::with(&model);
    world.config(ASK);
    let mut sdk = Sdk::start(&world, &[]);
    let (slow, other) = (sdk.session(), sdk.session());
    let slow_turn = sdk.prompt(&slow, "Think");
    sdk.event("text");
    let other_turn = sdk.prompt(&other, "Make it");
    let approval = sdk.hear("approval");
    sdk.call("session/cancel", json!({ "session": slow }));
    assert_eq!(sdk.result(slow_turn)["status"], "cancelled");
    sdk.call("approval/answer", json!({ "id": approval["id"], "answer": "once" }));
    assert_eq!(sdk.result(other_turn)["status"], "done");
}

#[test]
fn an_attached_plugin_serves_its_own_session_alone() {
    let world = World::new();
    let mut sdk = Sdk::start(&world, &[]);
    let (session, other) = (sdk.session(), sdk.session());
    let attach =
        json!({ "session": session, "name": "greeter", "source": constant("greet", "hello") });
    assert_eq!(sdk.call("plugin/attach", attach)["state"], "active");
    let mut greet = |session| sdk.call("tool/call", json!({ "session": session, "name": "greet" }));
    assert_eq!(
        (&greet(&session)["text"], &greet(&other)["error"]),
        (&json!("hello"), &json!(true))
    );
    sdk.call("plugin/detach", json!({ "session": session, "name": "greeter" }));
    lacks(sdk.call("tool/list", json!({ "session": session })).to_string(), "greet");
}

#[test]
fn a_commands_output_names_its_session() {
    let world = World::new();
    let mut sdk = Sdk::start(&world, &[]);
    let session = sdk.session();
    sdk.call("session/command", json!({ "session": session, "line": "/tools" }));
    assert_eq!(sdk.hear("output")["session"], session);
}

#[test]
fn a_bad_message_gets_an_error_and_the_process_goes_on() {
    let world = World::new();
    let mut sdk = Sdk::start(&world, &[]);
    let (huge, deep) = (vec![b'x'; 33 << 20], vec![b'['; 100_000]);
    let lines: [(&[u8], i32); 6] = [
        (b"{", -32700),
        (b"\xff\xfe", -32700),
        (&deep, -32700),
        (b"[]", -32600),
        (b"7", -32600),
        (&huge, -32600),
    ];
    for (line, code) in lines {
        sdk.write(line);
        assert_eq!(sdk.wait(|it| it.get("error").is_some())["error"]["code"], code);
    }
    assert_eq!(sdk.refusal("session/nwe", json!({}))["code"], -32601);
    has(sdk.refusal("session/new", json!({ "efort": "x" })).to_string(), "did you mean `effort`");
    assert_eq!(
        sdk.refusal("session/state", json!({ "session": "../x" }))["data"]["kind"],
        "not_found"
    );
    sdk.write("\u{feff}{\"jsonrpc\":\"2.0\",\"id\":\"é\",\"method\":\"info\"}\r\n");
    assert_eq!(sdk.wait(|it| it["id"] == "é")["result"]["protocol"], 1);
    sdk.leave();
}

#[test]
fn a_client_that_vanishes_cancels_its_approval_and_loses_no_record() {
    let model = Model::new([bash("touch made")]);
    let world = World::with(&model);
    world.config(ASK);
    let mut sdk = Sdk::start(&world, &[]);
    let session = sdk.session();
    sdk.prompt(&session, "Go");
    sdk.hear("approval");
    sdk.leave();
    let records: Vec<Value> =
        world.records().into_iter().filter(|it| it["type"] != "plugin").collect();
    let [.., reply, result, end] = records.as_slice() else { panic!("{records:?}") };
    assert_eq!(
        (&reply["type"], &result["error"], &end["status"]),
        (&json!("assistant"), &json!(true), &json!("cancelled"))
    );
    assert!(!world.exists("made"));
}

#[test]
fn the_example_client_runs_a_turn_with_an_approval() {
    let model = Model::new([bash("touch made"), say("Made it.")]);
    let world = World::with(&model);
    world.config(ASK);
    let (root, wrench) = (env!("CARGO_MANIFEST_DIR"), env!("CARGO_BIN_EXE_wrench"));
    let printed = world.sh(&format!(
        "echo y | WRENCH='{wrench}' python3 '{root}/examples/sdk-client.py' 'Make it'"
    ));
    ["touch made", "Made it."].iter().for_each(|part| has(&printed, part));
    assert!(world.exists("made"));
}
