//! What is said to the model, and what its answers prove.

use base64::Engine;

use super::{
    conversation::Conversation,
    exchange::Exchange,
    finding::{Finding, Row, Verdict},
    subject::Subject,
};
use crate::{
    kernel::{Json, Result, text},
    session::{Assistant, Image, User},
};

const FIRST_TOOL: &str = "get_code";
const ADDED_TOOL: &str = "get_room";
const PICTURE: &[u8] = include_bytes!("number.png");
const NUMBER_IN_PICTURE: &str = "7294";

/// A tool's answer: five digits, which a model can get only by calling.
fn number(tool: &str, name: &str) -> String {
    let digest = text::sha256(format!("{tool} {}", name.trim().to_lowercase()).as_bytes());
    let hash = u32::from_str_radix(text::head(&digest, 8), 16).unwrap_or(0);
    (10_000 + hash % 90_000).to_string()
}

pub async fn run(conversation: &mut Conversation, subject: &Subject) -> Result<Vec<Row>> {
    conversation.add_tool(FIRST_TOOL, "Get a person's code.", |name| number(FIRST_TOOL, name))?;
    let single = conversation.say(words("Call get_code for Ada, and tell me her code.")).await?;
    if single.replies.is_empty() {
        return Ok(unanswered(&single));
    }
    let parallel = conversation.say(words(
        "Work out which of 91 and 97 is prime. If it is 97, call get_code for Bo and for Cy, with both calls \
         in one reply, and then tell me their codes.",
    )).await?;

    let padded = conversation.say(words(&padding(subject.window()))).await?;
    conversation.add_tool(ADDED_TOOL, "Get a person's room.", |name| number(ADDED_TOOL, name))?;
    let added = conversation
        .say(words("Call the new tool get_room for Ada, and tell me her room."))
        .await?;

    // Last, since shedding an image rewrites the history that the cache holds.
    let pictured = match subject.model.settings.images {
        Some(false) => None,
        _ => Some(conversation.say(picture()).await?),
    };

    let all: Vec<&Exchange> =
        [&single, &parallel, &padded, &added].into_iter().chain(&pictured).collect();
    Ok(Row::table([
        tool_call(&single, FIRST_TOOL),
        parallel_calls(&parallel),
        replayed_reasoning(&all, subject),
        image(pictured.as_ref()),
        tool_call(&added, ADDED_TOOL),
        cache_hit(&padded, &added),
    ]))
}

/// With a wrong key or address, more requests would only say the same.
fn unanswered(first: &Exchange) -> Vec<Row> {
    let mut findings =
        std::array::from_fn(|_| Finding::new(Verdict::NotRun, "the first request got no reply"));
    findings[0] = tool_call(first, FIRST_TOOL);
    Row::table(findings)
}

/// Some vendors cache nothing under 4,096 tokens, and Wrench appends a new tool only to a history of some length.
fn padding(window: u64) -> String {
    let lines = (window / 64).clamp(68, 640) as usize;
    "This paragraph represents unimportant background information.\n".repeat(lines)
        + "Answer with OK."
}

fn words(text: &str) -> User {
    User { text: text.to_owned(), ..User::default() }
}

fn picture() -> User {
    let image = Image {
        media_type: "image/png".into(),
        data: base64::prelude::BASE64_STANDARD.encode(PICTURE),
    };
    User { text: "What number is in this picture?".into(), images: vec![image], ..User::default() }
}

fn not_done(exchange: &Exchange, fault: &str) -> Finding {
    let said = match exchange.replies.last() {
        Some(reply) if reply.finish.as_deref() == Some("length") => {
            "its reply was cut at the output limit".into()
        }
        Some(reply) if !reply.text.trim().is_empty() => {
            format!("it said {:?}", text::excerpt(reply.text.trim(), 80))
        }
        Some(reply) if !reply.calls.is_empty() => "it went on calling".to_owned(),
        _ => "it said nothing".to_owned(),
    };
    Finding::new(Verdict::NotDone, format!("{fault}; {said}"))
}

fn answer_has(exchange: &Exchange, number: &str) -> bool {
    let digits = |reply: &Assistant| reply.text.replace([',', ' '], "");
    exchange.replies.last().is_some_and(|reply| digits(reply).contains(number))
}

fn tool_call(exchange: &Exchange, tool: &str) -> Finding {
    if let Some(finding) = &exchange.obstacle {
        return finding.clone();
    }
    let ran: Vec<_> =
        exchange.results.iter().filter(|result| result.name == tool && !result.error).collect();
    if ran.iter().any(|result| answer_has(exchange, &result.text)) {
        return Finding::new(
            Verdict::Works,
            format!("the model called {tool}, and repeated its result"),
        );
    }
    if !ran.is_empty() {
        return not_done(
            exchange,
            &format!("the model called {tool}, but did not repeat its result"),
        );
    }
    match exchange.results.iter().find(|result| result.error) {
        Some(result) => Finding::new(
            Verdict::NotDone,
            format!("the model's call was wrong: {}", text::excerpt(&result.text, 160)),
        ),
        None => not_done(exchange, &format!("the model did not call {tool}")),
    }
}

fn parallel_calls(exchange: &Exchange) -> Finding {
    if let Some(finding) = &exchange.obstacle {
        return finding.clone();
    }
    let calls = exchange.replies.first().map_or(0, |reply| reply.calls.len());
    if calls < 2 {
        return not_done(
            exchange,
            &format!("the model's reply had {}", text::counted(calls as u64, "call")),
        );
    }
    let mut results = exchange.results.iter().take(calls);
    if results.all(|result| !result.error && answer_has(exchange, &result.text)) {
        return Finding::new(
            Verdict::Works,
            format!("{calls} calls in one reply, and each result was repeated"),
        );
    }
    not_done(
        exchange,
        &format!("the model made {calls} calls at once, but did not repeat each result"),
    )
}

/// Whether the reply keeps reasoning in one of the forms that the protocols send back.
fn has_replayable_reasoning(reply: &Assistant) -> bool {
    const SEALS: [&str; 3] = ["signature", "data", "encrypted_content"];
    let opaque = reply.opaque.as_ref().unwrap_or(&Json::Null);
    let is_sealed = |block: &Json| {
        SEALS.iter().any(|key| block[key].as_str().is_some_and(|seal| !seal.is_empty()))
    };
    opaque["layout"].as_array().is_some_and(|blocks| blocks.iter().any(is_sealed))
        || opaque["field"].is_string() && !reply.reasoning.is_empty()
        || opaque["details"].is_array()
        || reply.calls.iter().any(|call| call.extra.is_some())
}

fn replayed_reasoning(all: &[&Exchange], subject: &Subject) -> Finding {
    if let Some(finding) = all.iter().find_map(|exchange| exchange.refused_reasoning.clone()) {
        return finding;
    }
    let replies: Vec<&Assistant> = all.iter().flat_map(|exchange| &exchange.replies).collect();
    // The last reply was never sent back.
    let answered = &replies[..replies.len().saturating_sub(1)];
    let replayed = answered.iter().filter(|reply| has_replayable_reasoning(reply)).count() as u64;
    if replayed > 0 {
        return Finding::new(
            Verdict::Works,
            format!("the server took back the reasoning of {replayed} of the replies"),
        );
    }
    if replies.iter().any(|reply| has_replayable_reasoning(reply)) {
        return Finding::new(
            Verdict::NotRun,
            "no request was answered after the model had reasoned",
        );
    }
    if replies.iter().any(|reply| !reply.reasoning.is_empty()) {
        return Finding::new(
            Verdict::NotApplicable,
            "the model's reasoning comes in no form that can be sent back",
        );
    }
    match (subject.effort.as_deref(), subject.model.settings.efforts.as_deref()) {
        (_, Some([])) => {
            Finding::new(Verdict::NotApplicable, "the model's settings say that it does not reason")
        }
        (Some("off" | "none"), _) => {
            Finding::new(Verdict::NotApplicable, "reasoning is turned off")
        }
        (Some(_), _) => {
            Finding::new(Verdict::NotDone, "the model sent no reasoning; try a higher --effort")
        }
        (None, _) => {
            Finding::new(Verdict::NotDone, "the model sent no reasoning; if it can, pass --effort")
        }
    }
}

fn image(exchange: Option<&Exchange>) -> Finding {
    let Some(exchange) = exchange else {
        return Finding::new(
            Verdict::NotApplicable,
            "the model's settings say that it takes no images",
        );
    };
    if let Some(finding) = &exchange.obstacle {
        return finding.clone();
    }
    if answer_has(exchange, NUMBER_IN_PICTURE) {
        return Finding::new(Verdict::Works, "the model read the number in a picture");
    }
    not_done(exchange, &format!("the model did not read {NUMBER_IN_PICTURE} in a picture"))
}

/// The request that brings the new tool should find the one before it in the cache.
fn cache_hit(padded: &Exchange, added: &Exchange) -> Finding {
    if let Some(finding) = &padded.obstacle {
        return finding.clone();
    }
    let (Some(before), Some(after)) = (padded.replies.first(), added.replies.first()) else {
        return Finding::new(Verdict::NotRun, "the request with the new tool got no reply");
    };
    if added.obstacle.is_some() || added.refused_reasoning.is_some() {
        return Finding::new(
            Verdict::NotRun,
            "a request with the new tool did not go through as it was",
        );
    }
    let counts = format!(
        "{} of {} tokens were cached after a tool was added",
        after.usage.cached, after.usage.input
    );
    // Caches keep whole blocks, so they seldom hold all of it.
    if after.usage.cached > before.usage.input / 2 {
        return Finding::new(Verdict::Works, counts);
    }
    match added.replies.get(1).map(|reply| reply.usage.cached) {
        Some(later @ 1..) => {
            Finding::new(Verdict::NotDone, format!("{counts}, and {later} in the next request"))
        }
        _ => Finding::new(Verdict::NotDone, counts),
    }
}
