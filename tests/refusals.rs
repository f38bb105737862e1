//! No refusal sticks: what a server rejects is left out, logged and told, and the session goes on.

use std::sync::{Arc, Mutex};

use crate::support::{
    vendors::{self, PROTOCOLS},
    *,
};

fn refusal(code: u16, message: &str) -> Reply {
    status(code, json!({ "error": { "message": message } }))
}

/// A server that gives `replies` in turn, but refuses each request whose text `objects` to.
struct Picky {
    model: Model,
    accepted: Arc<Mutex<Vec<Value>>>,
    refused: Arc<Mutex<usize>>,
}

impl Picky {
    fn new(
        replies: Vec<Reply>,
        objects: impl Fn(&str) -> bool + Send + 'static,
        (code, message): (u16, &'static str),
    ) -> Self {
        let accepted = Arc::new(Mutex::new(Vec::new()));
        let refused = Arc::new(Mutex::new(0));
        let (bodies, count) = (accepted.clone(), refused.clone());
        let mut replies = replies.into_iter();
        let model = Model::answering(move |body| {
            if objects(&body.to_string()) {
                *count.lock().unwrap() += 1;
                return refusal(code, message);
            }
            bodies.lock().unwrap().push(body.clone());
            replies.next().unwrap_or_else(|| refusal(403, "the script has ended"))
        });
        Self { model, accepted, refused }
    }

    fn refusals(&self) -> usize {
        *self.refused.lock().unwrap()
    }

    fn last(&self) -> String {
        self.accepted.lock().unwrap().last().unwrap().to_string()
    }
}

/// Runs a turn with a call and resumes for another, against a server that refuses `part` in these words.
/// Returns what was shed, and the last request.
fn heals(
    protocol: &'static str,
    settings: &str,
    part: &'static str,
    words: (u16, &'static str),
) -> (Value, String) {
    let read = vendors::call(protocol, "read", json!({ "path": "a.png" }));
    let replies = vec![read, vendors::text(protocol, "first"), vendors::text(protocol, "second")];
    let server = Picky::new(replies, move |body| body.contains(part), words);
    let world = vendors::world(&server.model, protocol, settings);
    world.write("a.png", vendors::png(2, 2));
    let odd = "parameters = { type = 'object', properties = { a = { const = 1 }, b = { type = { 'string', 'null' } } } }";
    world.plugin(
        "odd",
        constant("odd", "").replace("description =", &format!("{odd}, description =")),
    );

    let first = world.run(&["-p", "one"]);
    has(&first.err, "own/model refused");
    assert_eq!(first.ok(), "first\n");
    let second = world.run(&["-p", "two", "--continue"]);
    assert_eq!(
        (second.err.as_str(), second.out.as_str(), server.refusals()),
        ("", "second\n", 1),
        "{words:?}"
    );
    let shed = world.records().into_iter().find(|record| record["type"] == "shed").unwrap();
    (shed["what"].clone(), server.last())
}

#[test]
fn a_refused_image_is_dropped() {
    let cases = [
        ("chat", (404, "No endpoints found that support image input")),
        ("chat", (500, "image input is not supported - hint: you may need to provide the mmproj")),
        ("chat", (400, "unknown variant `image_url`, expected `text`")),
        ("messages", (400, "messages.2.content.0.image.source: Could not process image")),
        ("responses", (400, "Invalid content type. This model has no vision")),
    ];
    for (protocol, words) in cases {
        let (shed, request) = heals(protocol, "", "base64", words);
        assert_eq!(shed["kind"], "images");
        has(request, "this model cannot see");
    }
}

#[test]
fn a_refused_parameter_is_left_out() {
    let unverified = "Your organization must be verified to generate reasoning summaries.";
    let cases = [
        ("responses", "effort = 'low'", r#""summary":"auto""#, unverified, "reasoning.summary"),
        (
            "responses",
            "",
            "prompt_cache_key",
            "Unknown parameter: 'prompt_cache_key'.",
            "prompt_cache_key",
        ),
        (
            "chat",
            "",
            "stream_options",
            "stream_options: Extra inputs are not permitted",
            "stream_options",
        ),
        (
            "chat",
            "body = { top_k = 4 }",
            "top_k",
            "Unrecognized request argument supplied: top_k",
            "top_k",
        ),
        (
            "messages",
            "effort = 'low'",
            "summarized",
            "thinking.adaptive.display: Extra inputs",
            "thinking.display",
        ),
        ("messages", "", "cache_control", "system.0.cache_control: Extra inputs", "cache_control"),
    ];
    for (protocol, settings, part, message, path) in cases {
        assert_eq!(heals(protocol, settings, part, (400, message)).0["path"], path);
    }
}

#[test]
fn a_refused_limit_or_level_gives_way_to_one_that_the_server_names() {
    let too_many = "max_tokens: 32000 > 8192, which is the maximum allowed number of output tokens";
    has(heals("messages", "", ":32000", (400, too_many)).1, r#""max_tokens":8192"#);
    let renamed = "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead.";
    has(
        heals("chat", "max_tokens = 9000", r#""max_tokens""#, (400, renamed)).1,
        r#"completion_tokens":9000"#,
    );
    let levels = "Unsupported value: 'xhigh'. Supported values are: 'low', 'medium', and 'high'.";
    has(heals("responses", "effort = 'xhigh'", "xhigh", (400, levels)).1, r#""effort":"high""#);
}

#[test]
fn a_refused_schema_loses_the_keyword_or_else_its_detail() {
    let named = r#"Unknown name "const" at 'tools[0].function_declarations[3].parameters': Cannot find field."#;
    assert_eq!(heals("chat", "", r#""const""#, (400, named)).0["name"], "const");
    let unnamed = r#"Unknown name "type" at 'tools[0].function_declarations[3]': Proto field is not repeating"#;
    has(heals("chat", "", r#"["string","null"]"#, (400, unnamed)).1, r#""b":{"type":"string"}"#);
}

#[test]
fn a_refused_field_or_order_of_messages_is_mended() {
    let unknown = "messages.2.assistant.reasoning_content: property is unsupported";
    assert_eq!(heals("chat", "", "reasoning_content", (400, unknown)).0["kind"], "message_field");
    let order = "Unexpected role 'user' after role 'tool'";
    assert_eq!(
        heals("chat", "", r#"attached]"},{"role":"user""#, (400, order)).0["kind"],
        "user_after_tool"
    );
}

#[test]
fn a_server_that_takes_no_empty_reasoning_gets_a_space() {
    let words =
        (400, "The `reasoning_content` in the thinking mode must be passed back to the API.");
    let replies = vec![call("glob", json!({ "pattern": "*" })), say("ok")];
    let server = Picky::new(replies, |body| body.contains(r#""reasoning_content":"""#), words);
    vendors::world(&server.model, "chat", "always_reasoning = true").run(&["-p", "hi"]).ok();
    has(server.last(), r#""reasoning_content":" ""#);
}

#[test]
fn refused_reasoning_is_dropped_and_new_reasoning_is_kept() {
    let cases = [
        ("messages", "@0", "`thinking` blocks in the latest assistant message cannot be modified"),
        ("responses", "rs_1_0", "The encrypted content for item rs_1_0 could not be verified."),
    ];
    for (protocol, part, message) in cases {
        let glob = vendors::call(protocol, "glob", json!({ "pattern": "*" }));
        let model = Model::new([
            glob,
            refusal(400, message),
            vendors::text(protocol, "a"),
            vendors::text(protocol, "b"),
        ]);
        let world = vendors::world(&model, protocol, "");
        has(world.run(&["-p", "hi"]).err, "refused earlier reasoning");
        has(model.body(1).to_string(), part);
        lacks(model.body(2).to_string(), part);
        world.run(&["-p", "more", "--continue"]).ok();
        assert_eq!(model.body(3).to_string().matches(r#""hm""#).count(), 1);
    }
}

#[test]
fn a_wrong_guess_is_not_kept() {
    let model = Model::new([refusal(400, "stream_options?"), refusal(403, "no"), say("ok")]);
    let world = World::with(&model);
    world.run(&["-p", "hi"]).fails(1, "403");
    world.run(&["-p", "hi", "--continue"]).ok();
    assert!(
        model.body(1)["stream_options"].is_null() && model.body(2)["stream_options"].is_object()
    );
}

#[test]
fn an_unexplained_refusal_is_tried_once_with_less_history() {
    for protocol in PROTOCOLS {
        let read = vendors::call(protocol, "read", json!({ "path": "a.txt" }));
        let replies =
            vec![read, vendors::text(protocol, "first"), vendors::text(protocol, "second")];
        let server = Picky::new(replies, |body| body.contains("poison"), (400, "Something is off"));
        let world = vendors::world(&server.model, protocol, "");
        world.write("a.txt", "poison");
        let run = world.run(&["-p", "read it"]);
        has(&run.err, "with less history");
        assert_eq!(run.ok(), "first\n");
        assert_eq!(world.run(&["-p", "more", "--continue"]).err, "");
        assert_eq!(server.refusals(), 1);
        has(server.last(), "read it");
        has(world.run(&["session", "show"]).ok(), "poison");
    }
}

#[test]
fn a_cut_that_does_not_help_is_not_kept() {
    let model =
        Model::new([say("remember me"), refusal(400, "Odd"), refusal(400, "Odd"), say("ok")]);
    let world = World::with(&model);
    world.run(&["-p", "one"]).ok();
    world.run(&["-p", "two", "--continue"]).fails(1, "Odd");
    assert_eq!(model.count(), 3);
    world.run(&["-p", "three", "--continue"]).ok();
    let said: Vec<Value> =
        model.messages()[1..].iter().map(|message| message["content"].clone()).collect();
    assert_eq!(said, ["one", "remember me", "two", "three"]);
}

#[test]
fn only_an_earlier_refusal_makes_the_cut_drastic() {
    for (code, keeps_the_reply) in [(403, true), (400, false)] {
        let model = Model::new([say("remember me"), refusal(code, "Odd")]);
        model.add((code == 400).then(|| refusal(400, "Odd")));
        model.add([refusal(400, "Odd"), say("ok")]);
        let world = World::with(&model);
        world.run(&["-p", "one"]).ok();
        world.run(&["-p", "two", "--continue"]).fails(1, "Odd");
        world.run(&["-p", "three", "--continue"]).ok();
        assert_eq!(json!(model.messages()).to_string().contains("remember me"), keeps_the_reply);
    }
}

#[test]
fn an_unexplained_refusal_of_a_nearly_full_window_is_an_overflow() {
    let model = Model::new([refusal(400, "Ungültige Anfrage")]);
    let world = vendors::world(&model, "chat", "context_window = 10000");
    let spy = "ctx.on('llm/error', function(it) print(it.kind) end, { order = -99 })";
    world.plugin(
        "spy",
        format!("return {{ permissions = {{ steer = true }}, apply = function(ctx) {spy} end }}"),
    );
    world.run(&["-p", &"word ".repeat(6000)]).fails(1, "[spy] overflow");
}

#[test]
fn a_refusal_by_policy_is_sent_once_and_does_not_outlast_the_next_turn() {
    let error = json!({ "code": "bio_policy", "message": "This was flagged." });
    let flagged =
        || stream(events(&[json!({ "type": "response.failed", "response": { "error": error } })]));
    let model = Model::new([flagged(), flagged(), vendors::text("responses", "ok")]);
    let world = vendors::world(&model, "responses", "");
    world.run(&["-p", "forbidden"]).fails(1, "flagged");
    assert_eq!(model.count(), 1);
    assert_eq!(world.run(&["-p", "harmless", "--continue"]).ok(), "ok\n");
    lacks(model.body(2).to_string(), "forbidden");
}

#[test]
fn a_quota_by_the_minute_is_waited_for_and_one_by_the_day_is_not() {
    let quota = |id: &str| {
        let details = json!([{ "violations": [{ "quotaId": id }] }, { "retryDelay": "0.2s" }]);
        let error = json!({ "code": 429, "message": "You exceeded your current quota", "details": details });
        Reply::Http(429, String::new(), vec![json!([{ "error": error }]).to_string().into()])
    };
    let model = Model::new([quota("RequestsPerMinute"), say("ok"), quota("RequestsPerDay")]);
    let world = World::with(&model);
    has(world.run(&["-p", "hi"]).err, "trying again in 0.2 s");
    world.run(&["-p", "hi"]).fails(1, "exceeded your current quota");
    assert_eq!(model.count(), 3);
}

#[test]
fn a_closed_connection_is_opened_again_without_a_word() {
    let model =
        Model::new([call("glob", json!({ "pattern": "*" })), Reply::Raw(Vec::new()), say("ok")]);
    let run = World::with(&model).run(&["-p", "hi"]);
    assert_eq!((run.err.as_str(), run.out.as_str()), ("", "ok\n"));
}

#[test]
fn an_error_page_is_told_in_one_line_with_what_to_do() {
    let page = "<!DOCTYPE html>\n<html><head><title>503 Service\nUnavailable</title></head>\n<body><p>...</p></html>";
    let model = Model::new((0..6).map(|_| status(503, page)));
    let said = World::with(&model).run(&["-p", "hi"]).fails(1, "503 Service Unavailable");
    has(said.lines().last().unwrap(), "try again later");
    lacks(said, "<");
}
