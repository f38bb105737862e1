//! Whatever a server or a plugin sends is decoded or refused.

use fastrand::Rng;

use super::{Draft, Failure, chat, draft::Decoder, failure, messages, responses, schema};
use crate::kernel::{Json, fuzz};

pub const CHAT: &[&str] = &[include_str!("../../tests/fixtures/streams/chat.jsonl")];
pub const MESSAGES: &[&str] = &[include_str!("../../tests/fixtures/streams/messages.jsonl")];
pub const RESPONSES: &[&str] = &[include_str!("../../tests/fixtures/streams/responses.jsonl")];

fn check_stream<D: Decoder>(samples: &[&str], input: &str, rng: &mut Rng) {
    let mut decoder = D::default();
    let mut draft = Draft::new(rng.bool(), &|_| {});
    let events = input.lines().map(|line| decoder.event(line, &mut draft));
    let faults = events.filter(Result::is_err).count();
    decoder.finish(&mut draft);
    let calls = draft.complete().map(|reply| reply.calls).unwrap_or_default();
    assert!(!samples.contains(&input) || faults == 0 && calls.len() == 1);
    let ids: std::collections::HashSet<_> =
        calls.iter().map(|call| &call.id).filter(|id| !id.is_empty()).collect();
    assert_eq!(ids.len(), calls.len(), "each call needs an id of its own");
}

pub fn check_chat(input: &str, rng: &mut Rng) {
    check_stream::<chat::Stream>(CHAT, input, rng);
}

pub fn check_messages(input: &str, rng: &mut Rng) {
    check_stream::<messages::Stream>(MESSAGES, input, rng);
}

pub fn check_responses(input: &str, rng: &mut Rng) {
    check_stream::<responses::Stream>(RESPONSES, input, rng);
}

#[test]
fn streams_of_each_protocol() {
    fuzz::each(CHAT, check_chat);
    fuzz::each(MESSAGES, check_messages);
    fuzz::each(RESPONSES, check_responses);
}

pub const THINK_TAGS: &[&str] =
    &["<think>Let me see: 1 < 2.</think>\n\nYes <b>漢</b>", " <think></think>", "No <think> here"];

pub fn check_think_tags(input: &str, rng: &mut Rng) {
    let read = |pieces: Vec<String>| {
        let mut draft = Draft::new(true, &|_| {});
        pieces.iter().for_each(|piece| draft.text(piece));
        draft
            .complete()
            .ok()
            .map(|reply| (reply.reasoning.trim().to_owned(), reply.text.trim().to_owned()))
    };
    assert_eq!(read(fuzz::pieces(rng, input)), read(vec![input.to_owned()]));
}

#[test]
fn think_tags_mean_the_same_however_the_text_is_split() {
    fuzz::each(THINK_TAGS, check_think_tags);
}

pub const REFUSALS: &[&str] = &[
    r#"{"error":{"message":"maximum context length is 8192 tokens","code":400,"metadata":{"raw":"{}"}}}"#,
    r#"[{"error":{"code":429,"details":[{"retryDelay":"17s"}]}}]"#,
    "<html><h1>502 Bad Gateway</h1></html>",
    "Fri, 25 Dec 2026 10:00:00 GMT",
    "1.5",
];

pub fn check_refusal(input: &str, rng: &mut Rng) {
    let mut failure = Failure::classify(rng.bool().then(|| rng.u16(100..600)), input);
    failure.retry_after = failure::retry_after(input);
    failure.delay(rng.u32(..));
    assert!(failure.message.len() < 4000);
}

#[test]
fn refusals_stay_short() {
    fuzz::each(REFUSALS, check_refusal);
}

#[test]
fn a_schema_is_made_portable_or_left() {
    let sample = r##"{"type":"object","$defs":{"n":{"properties":{"next":{"$ref":"#/$defs/n"}}}},"properties":
        {"a":{"$ref":"#/$defs/n"},"b":{"anyOf":[{"type":["string","null"]},{"const":1}]},"c":{"type":"array"}}}"##;
    fuzz::each(&[sample], |input, _| {
        let Ok(schema @ Json::Object(_)) = serde_json::from_str(input) else { return };
        assert!(schema::portable(&schema, &["const".to_owned()]).is_object());
    });
}
