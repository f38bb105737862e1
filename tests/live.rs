//! `wrench doctor --live`, against servers that play a model over each protocol.

use std::sync::{Arc, Mutex};

use crate::support::*;

const PROTOCOLS: [&str; 3] = ["chat", "messages", "responses"];
const LIVE: [&str; 3] = ["doctor", "--live", "--yes"];

#[derive(Default)]
struct Move {
    text: String,
    calls: Vec<(&'static str, Value)>,
    reasons: bool,
    cached: u64,
}

fn history(body: &Value) -> &[Value] {
    body.get("messages").unwrap_or(&body["input"]).as_array().unwrap()
}

/// What a capable model does next. It answers by repeating the codes that have come since it last spoke.
fn capable(body: &Value) -> Move {
    let is_own = |item: &&Value| item["role"] == "assistant" || item["type"] == "function_call";
    let news: String =
        history(body).iter().rev().take_while(|it| !is_own(it)).map(Value::to_string).collect();
    let person = |name: &str| json!({ "name": name });
    let mut next = Move { reasons: true, cached: 900, ..Move::default() };
    if news.contains("get_code for Ada") {
        next.calls = vec![("get_code", person("Ada"))];
    } else if news.contains("get_code for Bo") {
        next.calls = vec![("get_code", person("Bo")), ("get_code", person("Cy"))];
    } else if news.contains("get_room for Ada") {
        next.calls = vec![("call_tool", json!({ "name": "get_room", "args": person("Ada") }))];
    } else if news.contains("image/png") {
        next.text = "7294".into();
    } else if news.contains("Answer with OK") {
        next.text = "OK".into();
    } else {
        let numbers = news.split(|it: char| !it.is_ascii_digit()).filter(|it| it.len() == 5);
        next.text = numbers.collect::<Vec<_>>().join(" and ");
    }
    next
}

fn encode(protocol: &str, body: &Value, next: &Move) -> Reply {
    let position = history(body).len();
    let calls = next.calls.iter().enumerate().map(|(index, (name, args))| {
        let id = format!("call_{position}_{index}");
        match protocol {
            "chat" => json!({ "index": index, "id": id, "function": { "name": name, "arguments": args.to_string() } }),
            "messages" => json!({ "type": "tool_use", "id": id, "name": name, "input": args }),
            _ => json!({ "type": "function_call", "call_id": id, "name": name, "arguments": args.to_string() }),
        }
    });
    let calls: Vec<Value> = calls.collect();
    let parts = |reasoning: Value, text: Value| {
        let reasoning = next.reasons.then_some(reasoning);
        let text = (!next.text.is_empty()).then_some(text);
        reasoning.into_iter().chain(text).chain(calls.clone())
    };
    let list: Vec<Value> = match protocol {
        "chat" => {
            let reasoning = next.reasons.then_some("hm");
            let details = json!({ "cached_tokens": next.cached });
            vec![
                delta(
                    json!({ "reasoning_content": reasoning, "content": next.text, "tool_calls": calls }),
                ),
                json!({
                    "choices": [{ "delta": {}, "finish_reason": "stop" }],
                    "usage": { "prompt_tokens": 1000, "completion_tokens": 10, "prompt_tokens_details": details },
                }),
            ]
        }
        "messages" => {
            let thinking = json!({ "type": "thinking", "thinking": "hm", "signature": signature(body, position) });
            let blocks = parts(thinking, json!({ "type": "text", "text": next.text })).enumerate();
            let usage = json!({
                "input_tokens": 1000 - next.cached,
                "cache_read_input_tokens": next.cached,
                "output_tokens": 10,
            });
            blocks
                .map(|(index, block)| json!({ "type": "content_block_start", "index": index, "content_block": block }))
                .chain([json!({ "type": "message_delta", "delta": { "stop_reason": "end_turn" }, "usage": usage })])
                .collect()
        }
        _ => {
            let reasoning = json!({ "type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "sealed" });
            let content = json!([{ "type": "output_text", "text": next.text }]);
            let details = json!({ "cached_tokens": next.cached });
            let usage = json!({ "input_tokens": 1000, "input_tokens_details": details, "output_tokens": 10 });
            parts(reasoning, json!({ "type": "message", "role": "assistant", "content": content }))
                .map(|item| json!({ "type": "response.output_item.done", "item": item }))
                .chain([json!({ "type": "response.completed", "response": { "usage": usage } })])
                .collect()
        }
    };
    stream(events(&list))
}

struct Scene {
    world: World,
    bodies: Arc<Mutex<Vec<Value>>>,
}

impl Scene {
    /// `settings` is the inside of a TOML table.
    fn new(
        protocol: &str,
        settings: &str,
        mut answer: impl FnMut(&Value) -> Reply + Send + 'static,
    ) -> Self {
        let bodies: Arc<Mutex<Vec<Value>>> = Arc::default();
        let kept = bodies.clone();
        let model = Model::answering(move |body| {
            kept.lock().unwrap().push(body.clone());
            answer(body)
        });
        let mut world = World::new();
        world.set("WRENCH_MODEL", "office/coder").set("OFFICE_KEY", KEY);
        world.config(&format!(
            "[[row]]\nid = 'providers'\n[row.config.office]\nbase_url = '{}'\nprotocol = '{protocol}'\n\
             key_env = 'OFFICE_KEY'\nheaders = {{ x-gate = 'Bearer gate-0123456789' }}\nsettings = {{ {settings} }}",
            model.url
        ));
        Self { world, bodies }
    }

    fn capable(protocol: &'static str, settings: &str) -> Self {
        Self::new(protocol, settings, move |body| encode(protocol, body, &capable(body)))
    }

    /// A capable model, behind a server that refuses any request that holds `part`.
    fn refusing(protocol: &'static str, part: &'static str, words: &'static str) -> Self {
        Self::new(protocol, "", move |body| match body.to_string().contains(part) {
            true => status(400, json!({ "error": { "message": words } })),
            false => encode(protocol, body, &capable(body)),
        })
    }

    fn bodies(&self) -> Vec<Value> {
        self.bodies.lock().unwrap().clone()
    }
}

/// The second column of the table.
fn verdicts(run: &Run) -> Vec<&str> {
    let table =
        run.out.split("\n\n").nth(1).unwrap_or_else(|| panic!("no table: {}{}", run.out, run.err));
    table
        .lines()
        .map(|line| line.split("  ").filter(|cell| !cell.is_empty()).nth(1).unwrap().trim())
        .collect()
}

#[test]
fn a_capable_model_passes_on_each_protocol_and_is_sent_nothing_of_the_users() {
    for protocol in PROTOCOLS {
        let scene = Scene::capable(protocol, "");
        scene.world.write("AGENTS.md", "marmalade");
        scene.world.plugin("mine", constant("marmalade", "x"));
        let run = scene.world.run(&LIVE);
        assert_eq!(verdicts(&run), ["works"; 6], "{}", run.out);
        has(&run.err, "price is unknown");
        has(run.ok(), "8 requests, 8000 tokens in (7200 cached), 80 out");
        let bodies = scene.bodies();
        assert_eq!(bodies.len(), 8);
        for body in &bodies {
            assert_eq!(body.get("max_tokens").unwrap_or(&body["max_output_tokens"]), 2048);
            assert_eq!(body["tools"], bodies[0]["tools"]);
            for private in ["marmalade", "\"bash\"", scene.world.root.to_str().unwrap()] {
                lacks(body.to_string(), private);
            }
        }
        assert_eq!(scene.world.run(&["session", "list", "--json", "--all"]).json(), json!([]));
    }
}

#[test]
fn a_model_that_only_talks_passes_nothing_and_the_server_is_not_blamed() {
    for protocol in PROTOCOLS {
        let talk = Move { text: "The code is 12345.".into(), ..Move::default() };
        let run =
            Scene::new(protocol, "", move |body| encode(protocol, body, &talk)).world.run(&LIVE);
        assert_eq!(verdicts(&run), ["not done"; 6], "{}", run.out);
        has(&run.out, "the model did not call get_code; it said \"The code is 12345.\"");
        assert_eq!(run.code, 1);
    }
}

#[test]
fn what_the_settings_rule_out_is_not_applicable() {
    let plain = |body: &Value| encode("chat", body, &Move { reasons: false, ..capable(body) });
    let scene = Scene::new("chat", "images = false, efforts = []", plain);
    let run = scene.world.run(&LIVE);
    assert_eq!(verdicts(&run), ["works", "works", "n/a", "n/a", "works", "works"]);
    assert_eq!(run.code, 0);
    assert_eq!(scene.bodies().len(), 7);
}

#[test]
fn a_shed_image_is_a_refusal_in_the_servers_words() {
    for protocol in PROTOCOLS {
        let run =
            Scene::refusing(protocol, "image/png", "image input is not supported").world.run(&LIVE);
        assert_eq!(
            verdicts(&run),
            ["works", "works", "works", "REFUSED", "works", "works"],
            "{}",
            run.out
        );
        has(&run.out, "400: image input is not supported");
        assert_eq!(run.code, 1);
    }
}

#[test]
fn shed_reasoning_is_a_refusal_of_that_alone() {
    let scene =
        Scene::refusing("messages", "\"signature\"", "Invalid `signature` in `thinking` block");
    let run = scene.world.run(&LIVE);
    assert_eq!(verdicts(&run)[..3], ["works", "works", "REFUSED"], "{}", run.out);
    has(&run.out, "Invalid `signature`");
}

#[test]
fn a_refused_key_ends_it_and_is_not_printed() {
    let words = format!("bad key {KEY}\nand gate-0123456789");
    let scene =
        Scene::new("chat", "", move |_| status(401, json!({ "error": { "message": words } })));
    let run = scene.world.run(&LIVE);
    assert_eq!(verdicts(&run), ["REFUSED", "not run", "not run", "not run", "not run", "not run"]);
    has(&run.out, "401: bad key [masked key] and [masked header]");
    lacks(run.out + &run.err, "0123456789");
    assert_eq!(scene.bodies().len(), 1);
}

#[test]
fn an_answer_that_is_not_http_is_no_refusal() {
    let run =
        Scene::new("chat", "retries = 0", |_| Reply::Raw(b"nonsense".to_vec())).world.run(&LIVE);
    assert_eq!(verdicts(&run)[0], "FAILED");
}

#[test]
fn it_states_the_cost_and_sends_nothing_until_it_is_allowed() {
    let scene = Scene::capable("chat", "price = { input = 3, cache_write = 3.75, output = 15 }");
    let said = scene.world.run(&["doctor", "--live"]).fails(2, "--yes would allow it");
    has(said, "at most 80000 tokens in and 20000 out. That costs at most $0.60.");
    for (answer, requests) in [("n", 0), ("y", 8)] {
        let mut terminal = Terminal::open(&scene.world, &["doctor", "--live"], 200);
        terminal.wait_for("y yes");
        terminal.line(answer);
        assert_eq!(terminal.child.wait().unwrap().success(), answer == "y");
        assert_eq!(scene.bodies().len(), requests);
    }
}

#[test]
fn retries_count_against_the_stated_limits() {
    // Each unanswered request counts as a whole reply: 9 of 2,048 tokens fit in 20,000, and 16 small ones.
    for (settings, requests) in [("retries = 99", 9), ("retries = 99, max_tokens = 10", 16)] {
        let scene = Scene::new("chat", settings, |_| status(503, "overloaded"));
        let run = scene.world.run(&LIVE);
        has(&run.out, "503: overloaded");
        assert_eq!(scene.bodies().len(), requests);
    }
}

#[test]
fn it_stops_before_a_request_that_might_pass_the_stated_limits() {
    let costly = json!({
        "choices": [{ "delta": { "content": "hello" }, "finish_reason": "stop" }],
        "usage": { "prompt_tokens": 15_000, "completion_tokens": 10 },
    });
    let scene = Scene::new("chat", "", move |_| stream(events(std::slice::from_ref(&costly))));
    let run = scene.world.run(&LIVE);
    assert_eq!(verdicts(&run)[3], "not run", "{}", run.out);
    assert_eq!(scene.bodies().len(), 4);
}

#[test]
fn a_setting_that_lifts_the_output_limit_is_named_before_anything_is_sent() {
    let scene = Scene::capable("chat", "body = { max_tokens = 100000 }");
    scene.world.run(&LIVE).fails(2, "`body.max_tokens`");
    assert!(scene.bodies().is_empty());
}

#[test]
fn a_refused_output_limit_is_not_shed() {
    let scene = Scene::refusing("chat", "max_tokens", "Unsupported parameter: 'max_tokens'");
    let run = scene.world.run(&LIVE);
    assert_eq!(verdicts(&run)[0], "REFUSED");
    has(&run.out, "Unsupported parameter");
    assert_eq!(scene.bodies().len(), 1);
}

#[test]
fn a_shed_parameter_is_no_pass() {
    let run = Scene::refusing("chat", "stream_options", "Unknown parameter: 'stream_options'")
        .world
        .run(&LIVE);
    assert_eq!(verdicts(&run)[..2], ["REFUSED", "works"], "{}", run.out);
    has(&run.out, "Unknown parameter: 'stream_options'");
}

#[test]
fn getting_through_with_less_history_is_no_pass() {
    let scene = Scene::new("chat", "", |body| match history(body).len() > 11 {
        true => status(400, json!({ "error": { "message": "No." } })),
        false => encode("chat", body, &capable(body)),
    });
    let run = scene.world.run(&LIVE);
    assert_eq!(verdicts(&run)[4..], ["REFUSED", "not run"], "{}", run.out);
    has(&run.out, "400: No.");
}
