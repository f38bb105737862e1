//! A refusal's words can mislead. A wrong reading must neither lose anything nor make a session stick.

use crate::support::{vendors, *};

fn refusal(code: u16, error: Value) -> Reply {
    status(code, json!({ "error": error }))
}

fn shed_kinds(world: &World) -> Vec<Value> {
    let sheds = world.records().into_iter().filter(|record| record["type"] == "shed");
    sheds.map(|record| record["what"]["kind"].clone()).collect()
}

/// Reads an image, and then is refused in these words for as long as the request holds one of `parts`.
/// The answer says whether the model got the image.
fn refused_after_an_image(
    message: &'static str,
    parts: &'static [&'static str],
) -> (String, World) {
    let model = Model::answering(move |body| {
        let sent = body.to_string();
        if !sent.contains("tool_call_id") {
            call("read", json!({ "path": "a.png" }))
        } else if parts.iter().any(|part| sent.contains(part)) {
            refusal(400, json!({ "message": message }))
        } else {
            say(if sent.contains("base64") { "seen" } else { "unseen" })
        }
    });
    let world = vendors::world(&model, "chat", "");
    world.write("a.png", vendors::png(2, 2));
    let answer = world.run(&["-p", "hi"]).ok();
    (answer, world)
}

#[test]
fn a_wrong_guess_before_the_right_one_is_taken_back() {
    let (answer, world) =
        refused_after_an_image("acme-vision takes no stream_options", &["stream_options"]);
    assert_eq!(shed_kinds(&world), ["parameter"]);
    assert_eq!(answer, "seen\n");
}

#[test]
fn one_complaint_about_two_faults_sheds_both() {
    let (answer, world) =
        refused_after_an_image("No image or stream_options", &["stream_options", "base64"]);
    assert_eq!(shed_kinds(&world), ["images", "parameter"]);
    assert_eq!(answer, "unseen\n");
}

#[test]
fn words_that_a_server_quotes_from_the_request_are_no_evidence() {
    let detail = json!([{ "loc": ["body", "stream_options"], "msg": "Extra", "input": "my api key and credits" }]);
    let model = Model::new([status(422, json!({ "detail": detail })), say("ok")]);
    let world = World::with(&model);
    world.run(&["-p", "hi"]).ok();
    assert_eq!(shed_kinds(&world), ["parameter"]);
}

#[test]
fn a_passing_fault_gets_the_same_request_again() {
    let cases = [
        (400, json!({ "code": "tool_use_failed", "message": "parameters did not match schema" })),
        (
            400,
            json!({ "message": "ThrottlingException: Too many tokens, please wait before trying again." }),
        ),
        (429, json!({ "message": "The load balancer is busy. Try again in 1ms" })),
    ];
    for (code, error) in cases {
        let model =
            Model::new([call("glob", json!({ "pattern": "*" })), refusal(code, error), say("ok")]);
        assert_eq!(World::with(&model).run(&["-p", "hi"]).ok(), "ok\n");
        assert_eq!(model.body(1), model.body(2));
    }
}

#[test]
fn a_size_that_no_wait_cures_is_told_to_listeners() {
    let cases = [
        (
            429,
            "Request too large for gpt on tokens per min (TPM): Limit 30000, Requested 45000.",
            "overflow",
        ),
        (400, "Upstream request failed: decoded body exceeds 50331648 bytes", "too_large"),
    ];
    for (code, message, kind) in cases {
        let model = Model::new([refusal(code, json!({ "message": message }))]);
        let world = World::with(&model);
        let spy = "ctx.on('llm/error', function(it) print(it.kind) end, { order = -99 })";
        world.plugin(
            "spy",
            format!(
                "return {{ permissions = {{ steer = true }}, apply = function(ctx) {spy} end }}"
            ),
        );
        world.run(&["-p", "hi"]).fails(1, &format!("[spy] {kind}"));
    }
}

#[test]
fn a_refusal_that_only_sounds_like_an_overflow_is_tried_with_less_history() {
    let model = Model::answering(|body| {
        let sent = body.to_string();
        if sent.contains("poison") {
            refusal(400, json!({ "message": "The input has too many control characters" }))
        } else if sent.contains("tool_call_id") {
            say("ok")
        } else {
            call("read", json!({ "path": "a.txt" }))
        }
    });
    let world = World::with(&model);
    world.write("a.txt", "poison");
    assert_eq!(world.run(&["-p", "hi"]).ok(), "ok\n");
}

#[test]
fn an_error_code_is_not_taken_for_the_output_limit() {
    let error = json!({ "code": "1210", "message": "The max_tokens parameter is illegal" });
    let model = Model::new([refusal(400, error), say("ok")]);
    vendors::world(&model, "chat", "max_tokens = 32000").run(&["-p", "hi"]).ok();
    assert_eq!(model.body(1)["max_tokens"], 8000);
}

#[test]
fn a_large_photo_stays_a_jpeg() {
    let mut photo = std::io::Cursor::new(Vec::new());
    image::RgbImage::new(2400, 8).write_to(&mut photo, image::ImageFormat::Jpeg).unwrap();
    let model = Model::new([call("read", json!({ "path": "a.jpg" })), say("ok")]);
    let world = World::with(&model);
    world.write("a.jpg", photo.into_inner());
    world.run(&["-p", "hi"]).ok();
    has(model.body(1).to_string(), "data:image/jpeg");
}
