//! A reply goes back to its model as it came, and a request asks only for what the model has.

use base64::{Engine, prelude::BASE64_STANDARD};

use crate::support::{
    vendors::{self, Block::*, PROTOCOLS, history},
    *,
};

fn kinds(blocks: &[Value]) -> Vec<&str> {
    blocks.iter().map(|block| block["type"].as_str().unwrap()).collect()
}

fn interleaved() -> Vec<vendors::Block> {
    let glob = || Call("glob", json!({ "pattern": "*" }));
    vec![Think("one"), glob(), Think("two"), Text("Done checking."), glob()]
}

#[test]
fn interleaved_thinking_keeps_its_order_across_a_resume() {
    let done = || vendors::text("messages", "ok");
    let model = Model::new([vendors::reply("messages", interleaved()), done(), done()]);
    let world = vendors::world(&model, "messages", "");
    assert_eq!(world.run(&["-p", "hi"]).err, "");
    world.run(&["-p", "more", "--continue"]).ok();
    let blocks = model.messages()[1]["content"].as_array().unwrap().clone();
    assert_eq!(kinds(&blocks), ["thinking", "tool_use", "thinking", "text", "tool_use"]);
    assert_eq!(model.count(), 3);
}

#[test]
fn responses_items_keep_their_order_ids_status_and_phase() {
    let model =
        Model::new([vendors::reply("responses", interleaved()), vendors::text("responses", "ok")]);
    vendors::world(&model, "responses", "").run(&["-p", "hi"]).ok();
    let items = history(&model.body(1))[1..6].to_vec();
    assert_eq!(
        kinds(&items),
        ["reasoning", "function_call", "reasoning", "message", "function_call"]
    );
    assert_eq!(
        [&items[1]["id"], &items[1]["status"], &items[3]["phase"]],
        ["fc_1_1", "completed", "commentary"]
    );
}

#[test]
fn two_messages_of_one_reply_stay_apart() {
    for protocol in ["messages", "responses"] {
        let both = vendors::reply(protocol, vec![Text("Done checking."), Text("Answer.")]);
        let model = Model::new([both, vendors::text(protocol, "ok")]);
        let world = vendors::world(&model, protocol, "");
        assert_eq!(world.run(&["-p", "hi"]).ok(), "Done checking.\n\nAnswer.\n");
        world.run(&["-p", "more", "--continue"]).ok();
        has(model.body(1).to_string(), r#""text":"Answer.""#);
    }
}

#[test]
fn a_reply_with_no_answer_gets_one_nudge_and_then_a_warning() {
    for protocol in PROTOCOLS {
        let hidden_and_cut = vendors::cut_reply(protocol, vec![Think("")]);
        let model =
            Model::new([hidden_and_cut, vendors::reply(protocol, vec![Think("hm")]), say("never")]);
        let run = vendors::world(&model, protocol, "").run(&["-p", "hi"]);
        has(&run.err, "gave no answer");
        assert_eq!(model.count(), 2, "{protocol}");
        has(history(&model.body(1)).last().unwrap().to_string(), "held no answer");
    }
}

#[test]
fn messages_sends_the_models_output_limit_and_asks_for_summarised_thinking() {
    let model = Model::new([vendors::text("messages", "ok")]);
    let settings = "context_window = 1000000, output_limit = 128000, efforts = ['low', 'high']";
    vendors::world(&model, "messages", settings).run(&["-p", "hi"]).ok();
    assert_eq!(model.body(0)["max_tokens"], 128_000);
    assert_eq!(model.body(0)["thinking"], json!({ "type": "adaptive", "display": "summarized" }));
}

#[test]
fn an_effort_is_sent_as_the_nearest_that_the_model_has() {
    let cases = [
        ("efforts = ['low', 'medium', 'high']", "minimal", json!("low")),
        ("efforts = ['low', 'medium', 'high']", "max", json!("high")),
        ("efforts = ['low', 'medium', 'high']", "off", json!("low")),
        ("efforts = ['off', 'high']", "minimal", json!("high")),
        ("efforts = ['off', 'high']", "off", json!("none")),
        ("efforts = []", "high", Value::Null),
        ("", "xhigh", json!("xhigh")),
    ];
    for (settings, asked, sent) in cases {
        let model = Model::new([say("ok")]);
        vendors::world(&model, "chat", settings).run(&["-p", "hi", "--effort", asked]).ok();
        assert_eq!(model.body(0)["reasoning_effort"], sent, "{asked} with {settings}");
    }
    let model = Model::new([vendors::text("messages", "ok")]);
    vendors::world(&model, "messages", "").run(&["-p", "hi", "--effort", "minimal"]).ok();
    assert_eq!(model.body(0)["output_config"]["effort"], "low");
}

#[test]
fn a_tall_image_is_scaled_down_before_it_is_sent() {
    let read = vendors::call("messages", "read", json!({ "path": "tall.png" }));
    let model = Model::new([read, vendors::text("messages", "ok")]);
    let world = vendors::world(&model, "messages", "");
    world.write("tall.png", vendors::png(90, 9000));
    world.run(&["-p", "hi"]).ok();
    let sent = model.messages()[2]["content"][0]["content"][1]["source"]["data"].clone();
    let picture =
        image::load_from_memory(&BASE64_STANDARD.decode(sent.as_str().unwrap()).unwrap()).unwrap();
    assert_eq!((picture.width(), picture.height(), model.count()), (20, 2000, 2));
}

#[test]
fn an_image_of_a_failed_call_and_one_of_the_wrong_type_are_accepted() {
    let model =
        Model::new([vendors::call("messages", "shot", json!({})), vendors::text("messages", "ok")]);
    let world = vendors::world(&model, "messages", "");
    let data = BASE64_STANDARD.encode(vendors::png(2, 2));
    let body = format!(
        "call.add_image({{ media_type = 'image/jpeg', data = '{data}' }}) return 'no', {{ error = true }}"
    );
    world.plugin("shot", tool_plugin("shot", "inject = { 'tools' },", &body));
    world.run(&["-p", "hi"]).ok();
    let content = model.messages()[2]["content"][0]["content"].clone();
    assert_eq!(
        [&content[0]["text"], &content[1]["source"]["media_type"]],
        ["The call failed: no", "image/png"]
    );
    assert_eq!(model.count(), 2);
}

#[test]
fn a_session_that_the_first_release_got_stuck_goes_on() {
    const ID: &str = "20261226-090000-00000000-000002";
    let model = Model::new([vendors::text("messages", "ok"), vendors::text("messages", "ok")]);
    let world = vendors::world(&model, "messages", "");
    let thinking = json!({ "type": "thinking", "thinking": "hm", "signature": "old@2" });
    let tall =
        json!({ "media_type": "image/png", "data": BASE64_STANDARD.encode(vendors::png(9, 9000)) });
    let records = [
        json!({ "type": "session", "version": 1, "id": ID, "cwd": world.work }),
        json!({ "type": "user", "text": "hi", "images": [tall] }),
        json!({ "type": "assistant", "text": "hello", "model": "own/model", "opaque": { "blocks": [thinking] } }),
    ];
    let lines = records.into_iter().enumerate().map(|(seq, mut record)| {
        record["seq"] = seq.into();
        record["time"] = 0.into();
        format!("{record}\n")
    });
    world.write(world.home.join(format!("sessions/{ID}.jsonl")), lines.collect::<String>());
    assert_eq!(world.run(&["-p", "more", "--resume", ID]).ok(), "ok\n");
    has(model.messages()[0].to_string(), r#""type":"image""#);
}

#[test]
fn tools_in_the_extra_body_are_refused_with_the_reason() {
    let model = Model::new([]);
    let world = vendors::world(&model, "chat", "body = { tools = [{ type = 'web_search' }] }");
    has(world.run(&["-p", "hi"]).err, "`tools` comes from the session");
}

#[test]
fn a_known_model_keeps_its_output_limit_and_efforts_on_another_server() {
    let model = Model::new([vendors::text("messages", "ok")]);
    let mut world = World::with(&model);
    world.set("WRENCH_PROTOCOL", "messages").set("WRENCH_MODEL", "claude-sonnet-5-6");
    world.set("WRENCH_CONTEXT_WINDOW", "1000000").run(&["-p", "hi", "--effort", "off"]).ok();
    assert_eq!(
        (&model.body(0)["max_tokens"], &model.body(0)["output_config"]["effort"]),
        (&json!(128_000), &json!("low"))
    );
}

#[test]
fn content_may_come_in_parts() {
    let thought = json!({ "content": [{ "type": "thinking", "thinking": [{ "type": "text", "text": "hm" }] }] });
    let model = Model::new([chat(
        &[thought, json!({ "content": [{ "type": "text", "text": "ok" }] })],
        "stop",
    )]);
    let world = World::with(&model);
    assert_eq!(world.run(&["-p", "hi"]).ok(), "ok\n");
    assert!(world.records().iter().any(|record| record["reasoning"] == "hm"));
}
