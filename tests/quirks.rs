//! The ways in which chat-completion servers differ, and fail.

use crate::support::*;

const DONE: &str = "data: [DONE]\n\n";

fn answer(replies: impl IntoIterator<Item = Reply>) -> String {
    World::with(&Model::new(replies)).run(&["-p", "hi"]).ok().trim_end().to_owned()
}

fn text(content: &str) -> String {
    events(&[delta(json!({ "content": content }))])
}

/// The calls as they are sent back, and their results, after a reply made of these fragments.
fn replayed(fragments: &[Value], finish: &str) -> (Vec<Value>, Vec<String>) {
    let deltas: Vec<Value> = fragments.iter().map(|it| json!({ "tool_calls": [it] })).collect();
    let model = Model::new([chat(&deltas, finish), say("ok")]);
    let world = World::with(&model);
    world.plugin("echo", tool_plugin("echo", "inject = { 'tools' },", "return `got {args.x}`"));
    world.run(&["-p", "hi"]).ok();
    (model.messages()[2]["tool_calls"].as_array().unwrap().clone(), model.results())
}

fn piece(index: Option<u32>, id: &str, name: &str, arguments: impl Into<Value>) -> Value {
    json!({ "index": index, "id": id, "function": { "name": name, "arguments": arguments.into() } })
}

#[test]
fn a_stream_may_be_split_anywhere_and_framed_in_any_way() {
    let body = "\u{feff}: comment\r\n\r\ndata:{\"choices\":[{\"delta\":\r\ndata: {\"content\":\"你好 \
        🌍\"}}]}\r\n\r\ndata: {\"choices\":[]}\n\n\
                data: {}\n\ndata: {\"choices\":[{\"delta\":{\"content\":null,\"tool_calls\":null},\"finish_reason\":\"stop\"}]}";
    assert_eq!(
        answer([Reply::Http(200, String::new(), body.bytes().map(|byte| vec![byte]).collect())]),
        "你好 🌍"
    );
}

#[test]
fn done_without_a_finish_reason_is_accepted_and_an_unknown_reason_is_shown() {
    assert_eq!(answer([stream(text("fine") + DONE)]), "fine");
    assert_eq!(answer([Reply::Stall(text("fine") + DONE)]), "fine");
    has(
        World::with(&Model::new([chat(&[json!({ "content": "x" })], "bored")]))
            .run(&["-p", "hi"])
            .err,
        "`bored`",
    );
}

#[test]
fn passing_faults_are_retried_and_their_output_discarded() {
    let broken_call = events(&[delta(
        json!({ "tool_calls": [piece(Some(0), "a", "bash", "{\"command\":\"touch marker")] }),
    )]);
    let faults = [
        status(
            429,
            json!({ "error": { "message": "too many tokens: maximum context length is 5" } }),
        ),
        status(502, "<html>Bad gateway</html>"),
        status(408, ""),
        stream(
            text("half")
                + &events(&[json!({ "error": { "message": "overloaded", "code": null } })]),
        ),
        chat(&[json!({ "content": "half" })], "insufficient_system_resource"),
        chat(&[], "stop"),
        stream(broken_call + DONE),
        stream("data: {nonsense\n\n"),
        stream(""),
    ];
    std::thread::scope(|scope| {
        faults.into_iter().for_each(|fault| {
            drop(scope.spawn(|| assert_eq!(answer([fault, say("whole")]), "whole")))
        })
    });
}

#[test]
fn lasting_faults_stop_at_once_with_the_servers_words() {
    let faults = [
        (
            status(
                429,
                json!({ "error": { "message": "no money", "code": "insufficient_quota" } }),
            ),
            "no money",
        ),
        (status(402, json!([{ "error": { "message": "in an array" } }])), "in an array"),
        (
            status(
                400,
                json!({ "error": { "message": "bad", "metadata": { "raw": "upstream says" } } }),
            ),
            "upstream says",
        ),
        (status(403, "<html>Forbidden</html>"), "403: Forbidden"),
        (status(200, json!({ "error": { "message": "mislabelled", "code": 401 } })), "mislabelled"),
        (chat(&[json!({ "content": "x" })], "content_filter"), "content filter"),
    ];
    for (fault, part) in faults {
        let model = Model::new([fault, say("never")]);
        World::with(&model).run(&["-p", "hi"]).fails(1, part);
        assert_eq!(model.count(), 1);
    }
}

#[test]
fn retries_end_after_five() {
    let model = Model::new((0..9).map(|_| status(503, "busy")));
    World::with(&model).run(&["-p", "hi"]).fails(1, "503");
    assert_eq!(model.count(), 6);
}

#[test]
fn each_servers_words_for_an_overflow_are_recognised() {
    let wordings = [
        (400, "This model's maximum context length is 8 tokens"),
        (400, "Input token exceed the limit"),
        (400, "context_length_exceeded"),
        (400, "prompt is too long"),
        (400, "The input token count (9) exceeds the maximum"),
        (500, "Context size has been exceeded."),
        (400, "prompt too long; exceeded max context length by 9 tokens"),
        (400, "Your request exceeded model token limit: 262144"),
        (400, "Range of input length should be [1, 258048]"),
        (400, "Please reduce the length of the messages or completion."),
        (400, "invalid params, context window exceeds limit"),
        (400, "This conversation is far too long for us"),
    ];
    for (code, message) in wordings {
        let world =
            World::with(&Model::new([status(code, json!({ "error": { "message": message } }))]));
        world.plugin(
            "spy",
            "return { permissions = { steer = true }, apply = function(ctx) \
            ctx.on('llm/error', function(it) print(it.kind) end, { order = -99 }) end }",
        );
        world.run(&["-p", "hi"]).fails(1, "[spy] overflow");
    }
}

#[test]
fn calls_are_told_apart_however_they_are_numbered() {
    let (one, two) = (r#"{"x":1}"#, r#"{"x":2}"#);
    let streams = [
        vec![
            piece(None, "a", "echo", "{\"x\""),
            piece(None, "", "", ":1}"),
            piece(None, "b", "echo", two),
        ],
        vec![piece(Some(0), "a", "echo", one), piece(Some(0), "b", "echo", two)],
        vec![
            piece(Some(0), "a", "echo", "{\"x\""),
            piece(Some(1), "b", "echo", two),
            piece(Some(0), "", "", ":1}"),
        ],
        vec![piece(Some(0), "", "echo", one), piece(Some(1), "", "echo", two)],
        vec![piece(Some(0), "a", "echo", one), piece(Some(1), "a", "echo", two)],
        vec![
            piece(Some(0), "a", "echo", "{\"x\""),
            piece(Some(0), "a", "echo", ":1}"),
            piece(Some(1), "b", "", two),
            piece(Some(1), "", "echo", ""),
        ],
        vec![
            piece(Some(0), "a", "echo", json!({ "x": 1 })),
            piece(Some(1), "b", "echo", json!({ "x": 2 })),
        ],
    ];
    for fragments in streams {
        assert_eq!(replayed(&fragments, "stop").1, ["got 1", "got 2"], "{fragments:?}");
    }
}

#[test]
fn broken_calls_are_not_run_and_never_poison_history() {
    let (calls, results) = replayed(
        &[
            piece(Some(0), "a", "echo", "{\"x\":\"l"),
            piece(Some(1), "b", "", "{}"),
            piece(Some(2), "c", "echo", ""),
        ],
        "tool_calls",
    );
    assert_eq!(calls[0]["function"]["arguments"], "{}");
    has(&results[0], "not valid JSON");
    has(&results[1], "no tool");
    assert_eq!(results[2], "got nil");
    has(&replayed(&[piece(Some(0), "a", "echo", "{}")], "length").1[0], "cut at the output limit");
}

#[test]
fn deepseek_gets_its_reasoning_back_on_every_assistant_message() {
    let thought = [
        json!({ "reasoning_content": "" }),
        json!({ "reasoning_content": "hm", "reasoning": "hm" }),
        json!({ "tool_calls": [piece(Some(0), "a", "glob", r#"{"pattern":"*"}"#)] }),
    ];
    let model = Model::new([
        say("plain"),
        chat(&thought, "tool_calls"),
        chat(&[json!({ "reasoning_content": "only" })], "stop"),
        say("nudged"),
        say("ok"),
    ]);
    let mut world = World::new();
    world
        .set("DEEPSEEK_API_KEY", KEY)
        .config(&format!("[[row]]\nid = 'providers'\nconfig.deepseek.base_url = '{}'", model.url));
    world.run(&["-p", "one"]).ok();
    world.run(&["-p", "two", "--continue"]).ok();
    world.run(&["-p", "three", "--continue", "--effort", "off"]).ok();
    let reasoning: Vec<Value> = model
        .messages()
        .iter()
        .filter(|it| it["role"] == "assistant")
        .map(|it| it["reasoning_content"].clone())
        .collect();
    assert_eq!(reasoning, ["", "hm", "only", ""]);
    assert_eq!(
        (&model.body(0)["model"], &model.body(4)["thinking"]["type"]),
        (&json!("deepseek-flash"), &json!("disabled"))
    );
    assert!(model.body(4).get("reasoning_effort").is_none());
}

#[test]
fn opaque_reasoning_goes_back_whole_and_only_to_its_own_model() {
    let detail = |fields: Value| json!({ "reasoning_details": [fields] });
    let mut signed = piece(Some(0), "a", "glob", r#"{"pattern":"*"}"#);
    signed["extra_content"] = json!({ "google": { "thought_signature": "sig" } });
    let deltas = [
        detail(json!({ "type": "reasoning.text", "index": 0, "text": "a" })),
        detail(json!({ "type": "reasoning.text", "index": 0, "text": "b", "signature": "late" })),
        detail(json!({ "type": "reasoning.encrypted", "index": 0, "data": "x" })),
        json!({ "tool_calls": [signed] }),
    ];
    let model = Model::new([chat(&deltas, "stop"), say("ok"), say("ok")]);
    let world = World::with(&model);
    world.run(&["-p", "hi"]).ok();
    let reply = &model.messages()[2];
    assert_eq!(
        reply["reasoning_details"][0],
        json!({ "type": "reasoning.text", "index": 0, "text": "ab", "signature": "late" })
    );
    assert_eq!(
        (&reply["reasoning_details"][1]["data"], &reply["tool_calls"][0]["extra_content"]),
        (&json!("x"), &signed["extra_content"])
    );
    world.run(&["-p", "again", "--continue", "--model", "gemini-other"]).ok();
    let reply = &model.messages()[2];
    assert!(reply.get("reasoning_details").is_none());
    assert_eq!(
        reply["tool_calls"][0]["extra_content"]["google"]["thought_signature"],
        "skip_thought_signature_validator"
    );
}

#[test]
fn the_last_usage_counts_wherever_it_stands() {
    let early = json!({ "choices": [{ "delta": {}, "finish_reason": "stop", "usage": { "prompt_tokens": 1 } }] });
    let late = json!({
        "choices": [],
        "usage": { "prompt_tokens": 100, "prompt_cache_hit_tokens": 64, "completion_tokens": 7 },
    });
    let world = World::with(&Model::new([stream(text("x") + &events(&[early, late]) + DONE)]));
    world.run(&["-p", "hi"]).ok();
    let reply = world.records().into_iter().find(|it| it["type"] == "assistant").unwrap();
    assert_eq!(
        reply["usage"],
        json!({ "input": 100, "cached": 64, "cache_write": 0, "output": 7 })
    );
}

#[test]
fn settings_split_think_tags_clamp_the_output_and_bound_silence() {
    let pieces = ["<thi", "nk>pondering</th", "ink>\nanswer"].map(|it| json!({ "content": it }));
    let model = Model::new([Reply::Stall(text("x")), chat(&pieces, "stop")]);
    let world = World::new();
    let settings =
        "{ think_tags = true, idle_timeout = 2000, context_window = 20000, max_tokens = 50000 }";
    world.config(&format!(
        "model = 'own/m'\n[[row]]\nid = 'providers'\nconfig.own = {{ base_url = '{}', \
        settings = {settings} }}",
        model.url
    ));
    assert_eq!(world.run(&["-p", "hi"]).ok(), "answer\n");
    assert!(model.body(0)["max_tokens"].as_u64().unwrap() < 20_000);
    assert_eq!(answer([say("<think>kept</think>")]), "<think>kept</think>");
}

#[test]
fn schemas_are_made_portable() {
    let model = Model::new([say("ok")]);
    let world = World::with(&model);
    world.plugin(
        "odd",
        "return { inject = { 'tools' }, apply = function(ctx) \
        ctx.tools.register({ name = 'odd', description = '', run = print,
        parameters = { type = 'object', required = { 'z', 'absent' }, ['$defs'] = { n = { type = 'number' } },
            properties = { z = { ['$ref'] = '#/$defs/n' }, a = { type = 'array' }, b = { type = 'object', \
            required = {} } } } }) end }",
    );
    world.run(&["-p", "hi"]).ok();
    let tool = model.body(0)["tools"]
        .as_array()
        .unwrap()
        .iter()
        .find(|it| it["function"]["name"] == "odd")
        .unwrap()
        .clone();
    let expected = r#"{"type":"object","properties":{"z":{"type":"number"},"a":{"type":"array","items":{}},"b":{"type":"object"}},"required":["z"]}"#;
    assert_eq!(tool["function"]["parameters"].to_string(), expected);
}

#[test]
fn a_model_is_asked_for_the_old_text_before_the_new() {
    let model = Model::new([say("ok")]);
    World::with(&model).run(&["-p", "hi"]).ok();
    let body = model.body(0);
    let tools = body["tools"].as_array().unwrap();
    let edit = tools.iter().find(|it| it["function"]["name"] == "edit").unwrap();
    let schema = &edit["function"]["parameters"];
    let names: Vec<_> = schema["properties"].as_object().unwrap().keys().collect();
    assert_eq!(names, ["path", "old", "new", "all", "edits"]);
    assert_eq!(schema.get("propertyOrdering"), None);
}

#[test]
fn requests_go_through_the_proxy_of_the_environment() {
    let proxy = Model::new([say("by proxy")]);
    let mut world = World::new();
    world
        .set("HTTP_PROXY", &format!("http://127.0.0.1:{}", proxy.port))
        .set("WRENCH_BASE_URL", "http://model.invalid/v1")
        .set("WRENCH_MODEL", "m");
    assert_eq!(world.run(&["-p", "hi"]).ok(), "by proxy\n");
    has(&proxy.requests()[0].head, "POST http://model.invalid/v1/chat/completions");
}
