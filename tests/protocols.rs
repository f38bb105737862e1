//! Anthropic Messages and OpenAI Responses, against servers that check what they are sent.

use crate::support::*;

const PNG: &[u8] = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\0\x01\0\0\0\x01\x08\x06\0\0\0\x1f\x15\xc4\x89\0\0\0\nIDATx\x9cc\0\x01\0\0\x05\0\x01\r\n-\xb4\0\0\0\0IEND\xaeB`\x82";

/// Signed thinking, and then a call, or else text.
fn message(tool: Option<(&'static str, Value)>) -> Reply {
    made(move |body| {
        let position = body["messages"].as_array().unwrap().len();
        let change = |index: u8, delta: Value| {
            json!({
                "type": "content_block_delta",
                "index": index,
                "delta": delta,
            })
        };
        let (block, content) = match &tool {
            Some((name, args)) => (
                json!({ "type": "tool_use", "id": format!("toolu_{position}"), "name": name, "input": {} }),
                json!({ "partial_json": args.to_string() }),
            ),
            None => (
                json!({ "type": "text", "text": "" }),
                json!({ "type": "text_delta", "text": "done" }),
            ),
        };
        stream(events(&[
            json!({
                "type": "message_start",
                "message": { "usage": { "input_tokens": 10, "cache_read_input_tokens": 80, "cache_creation_input_tokens": 5 } },
            }),
            json!({ "type": "ping" }),
            json!({
                "type": "content_block_start",
                "index": 0,
                "content_block": { "type": "thinking", "thinking": "", "signature": "" },
            }),
            change(0, json!({ "type": "thinking_delta", "thinking": "hm" })),
            change(0, json!({ "type": "signature_delta", "signature": signature(body, position) })),
            json!({ "type": "content_block_start", "index": 1, "content_block": block }),
            change(1, content),
            json!({
                "type": "message_delta",
                "delta": { "stop_reason": if tool.is_some() { "tool_use" } else { "end_turn" } },
                "usage": { "output_tokens": 3 },
            }),
            json!({ "type": "message_stop" }),
        ]))
    })
}

/// No deltas, and an empty final output: only the finished items tell.
fn response(item: Value) -> Reply {
    let done = |item: Value| json!({ "type": "response.output_item.done", "item": item });
    let usage = json!({ "input_tokens": 9, "input_tokens_details": { "cached_tokens": 4 }, "output_tokens": 2 });
    let reasoning =
        json!({ "type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "sealed" });
    Reply::Stall(events(&[
        done(reasoning),
        done(item),
        json!({ "type": "response.completed", "response": { "output": [], "usage": usage } }),
    ]))
}

fn response_text() -> Reply {
    response(json!({
        "type": "message",
        "role": "assistant",
        "phase": "final_answer",
        "content": [{ "type": "output_text", "text": "done" }],
    }))
}

fn speaking(protocol: &str, model: &Model) -> World {
    let mut world = World::with(model);
    world.set("WRENCH_PROTOCOL", protocol).write("a.png", PNG);
    world
}

#[test]
fn a_garbled_call_id_is_not_sent_back() {
    let lines = include_str!("fixtures/streams/messages.jsonl").replace("toolu_a", "tool{u");
    let garbled = stream(lines.lines().map(|line| format!("data: {line}\n\n")).collect::<String>());
    let model = Model::new([garbled, message(None)]);
    assert_eq!(speaking("messages", &model).run(&["-p", "hi"]).ok(), "done\n");
}

#[test]
fn messages_replays_signed_thinking_and_marks_the_cache() {
    let model = Model::new([message(Some(("read", json!({ "path": "a.png" })))), message(None)]);
    let world = speaking("messages", &model);
    assert_eq!(world.run(&["-p", "hi", "--effort", "high"]).ok(), "done\n");
    let (body, messages) = (model.body(1), model.messages());
    has(&model.requests()[1].head, &format!("x-api-key: {KEY}"));
    assert_eq!(
        (&messages[1]["content"][0]["thinking"], &body["output_config"]["effort"]),
        (&json!("hm"), &json!("high"))
    );
    assert_eq!(messages[2]["content"][0]["content"][1]["source"]["media_type"], "image/png");
    assert!(
        body["system"][0]["cache_control"].is_object()
            && messages[2]["content"][0]["cache_control"].is_object()
    );
    assert!(world.records().iter().any(
        |it| it["usage"] == json!({ "input": 95, "cached": 80, "cache_write": 5, "output": 3 })
    ));
}

#[test]
fn thinking_signed_under_an_older_prefix_is_dropped_and_that_is_logged() {
    let attach = json!({ "name": "hello", "source": constant("hello", "hi") });
    let model = Model::new([
        message(Some(("plugin_attach", attach))),
        message(Some(("hello", json!({})))),
        message(None),
    ]);
    let world = speaking("messages", &model);
    world.run(&["-p", "hi"]).ok();
    assert_eq!(
        (model.count(), model.body(2)["messages"].to_string().matches("\"signature\"").count()),
        (3, 1)
    );
    assert!(world.records().iter().any(|it| it["type"] == "drop_reasoning"));
}

#[test]
fn a_refused_signature_is_retried_once_without_thinking() {
    let refusal = || {
        status(
            400,
            json!({
                "type": "error",
                "error": { "type": "invalid_request_error", "message": "Invalid `signature` in `thinking` block" },
            }),
        )
    };
    let overloaded = stream(events(&[
        json!({ "type": "error", "error": { "type": "overloaded_error", "message": "busy" } }),
    ]));
    let model = Model::new([
        overloaded,
        message(Some(("glob", json!({ "pattern": "*" })))),
        refusal(),
        message(None),
        refusal(),
        refusal(),
    ]);
    let world = speaking("messages", &model);
    world.run(&["-p", "hi"]).ok();
    lacks(model.body(3)["messages"].to_string(), "signature");
    world.run(&["-p", "again", "--continue"]).fails(1, "signature");
}

#[test]
fn responses_replays_reasoning_items_and_pairs_by_call_id() {
    let call = json!({
        "type": "function_call",
        "id": "fc_1",
        "call_id": "call_1",
        "name": "read",
        "arguments": r#"{"path":"a.png"}"#,
    });
    let model = Model::new([response(call), response_text(), response_text()]);
    let world = speaking("responses", &model);
    assert_eq!(world.run(&["-p", "hi", "--effort", "low"]).ok(), "done\n");
    world.run(&["-p", "more", "--continue"]).ok();
    let body = model.body(2);
    let kinds: Vec<&Value> =
        body["input"].as_array().unwrap().iter().map(|item| &item["type"]).collect();
    assert_eq!(
        kinds,
        [
            "message",
            "reasoning",
            "function_call",
            "function_call_output",
            "reasoning",
            "message",
            "message"
        ]
    );
    assert_eq!(
        (&body["input"][5]["phase"], &body["include"][0]),
        (&json!("final_answer"), &json!("reasoning.encrypted_content"))
    );
    assert_eq!(body["input"][3]["output"][1]["type"], "input_image");
}

#[test]
fn a_session_can_change_provider_at_any_turn() {
    let read = || call("read", json!({ "path": "a.png" }));
    let model = Model::new([
        read(),
        read(),
        say("done"),
        message(Some(("glob", json!({ "pattern": "*" })))),
        message(None),
        response_text(),
        say("done"),
    ]);
    let world = speaking("chat", &model);
    let provider = |name: &str| {
        format!("config.{name} = {{ base_url = '{}', protocol = '{name}' }}\n", model.url)
    };
    world.config(&format!(
        "[[row]]\nid = 'providers'\n{}{}",
        provider("messages"),
        provider("responses")
    ));
    let mut shell = world.shell(&[]);
    for name in ["test-model", "messages/x", "responses/y", "test-model"] {
        shell.say(&format!("/model {name}"));
        assert_eq!(shell.say("go").trim(), "done", "{name}");
    }
    assert_eq!(model.messages()[4]["content"][1]["type"], "image_url");
}

#[test]
fn a_key_can_come_from_a_private_file() {
    let model = Model::new([say("ok")]);
    let mut world = World::with(&model);
    world
        .set("WRENCH_API_KEY", "")
        .write("../home/.wrench/credentials.toml", "WRENCH_API_KEY = \"sk-from-the-file\"\r\n");
    world.sh("chmod 644 ../home/.wrench/credentials.toml");
    world.run(&["-p", "hi"]).fails(2, "chmod 600");
    world.sh("chmod 600 ../home/.wrench/credentials.toml");
    world.run(&["-p", "hi"]).ok();
    has(&model.requests()[0].head, "Bearer sk-from-the-file");
}
