//! From a server's refusal to the part of the request that is probably at fault.
//!
//! These are guesses from the server's words, and only name what the request really holds. A wrong guess
//! costs one request: a shed is kept only if it changes the server's answer, and the request then succeeds.

use std::sync::LazyLock;

use regex::Regex;

use super::{
    Cause, Failure, Protocol, Request, effort, encoder::Encoder, failure::pattern, schema,
};
use crate::{
    kernel::Json,
    session::{Item, Message, Shed},
};

const OUTPUT_LIMITS: [&str; 3] = ["max_tokens", "max_completion_tokens", "max_output_tokens"];
/// Without these a request would be another request.
const ESSENTIAL: [&str; 4] = ["model", "stream", "system", "instructions"];
const REASONING_FIELDS: [&str; 3] = ["reasoning_content", "reasoning_details", "reasoning"];
const MIN_OUTPUT_LIMIT: u64 = 1024;
/// A smaller number that is no power of two is an error's code, or a date in a model's name.
const MIN_ODD_OUTPUT_LIMIT: u64 = 4000;

static WORD: LazyLock<Regex> = LazyLock::new(|| pattern(r"[$\w]+"));
static SIZE_COMPLAINT: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(token|prompt|input|context|conversation|request|history)[^.]*(exceed|too (long|large|big|many))",
    )
});

struct Refusal<'a> {
    failure: &'a Failure,
    request: &'a Request,
    protocol: Protocol,
    /// The request's body, without tools and history.
    head: Json,
    words: Vec<&'a str>,
}

/// What to leave out of the next try.
pub fn find(failure: &Failure, request: &Request, protocol: Protocol) -> Option<Shed> {
    let refusal = Refusal {
        failure,
        request,
        protocol,
        head: protocol.head(&Encoder::new(request, protocol)),
        words: WORD.find_iter(&failure.evidence).map(|word| word.as_str()).collect(),
    };
    let guesses = match failure.cause {
        Cause::Overflow => vec![refusal.output_limit()],
        Cause::Policy => vec![refusal.images()],
        Cause::Refused => vec![
            refusal.images(),
            refusal.inline_tools(),
            refusal.empty_reasoning(),
            refusal.message_field(),
            refusal.reasoning(),
            refusal.message_order(),
            refusal.schema(),
            refusal.max_tokens_field(),
            refusal.output_limit(),
            refusal.efforts(),
            refusal.parameter(),
        ],
        _ => Vec::new(),
    };
    guesses.into_iter().flatten().find(|shed| !request.has_shed(shed))
}

/// Whether a refusal that names nothing is probably about size. No list of phrases is complete, so a
/// request that nearly fills its window counts too.
pub fn suggests_overflow(failure: &Failure, request: &Request) -> bool {
    let is_nearly_full = request.size >= request.model.settings.window() / 4 * 3;
    failure.cause == Cause::Refused
        && (is_nearly_full || SIZE_COMPLAINT.is_match(&failure.evidence))
}

impl Refusal<'_> {
    fn names(&self, word: &str) -> bool {
        self.words.iter().any(|said| said.eq_ignore_ascii_case(word))
    }

    fn end_of_history(&self) -> u64 {
        self.request.history.iter().map(|item| item.seq.saturating_add(1)).max().unwrap_or(0)
    }

    /// First the images that this model has not yet answered, and if that does not help, all.
    fn images(&self) -> Option<Shed> {
        if !self.failure.mentions(&["image", "vision", "multimodal", "multi-modal", "media_type"]) {
            return None;
        }
        let request = self.request;
        let is_sent =
            |item: &Item| !item.message.images().is_empty() && request.sends_images(item.seq);
        let is_own_reply = |item: &Item| matches!(&item.message, Message::Assistant(reply) if reply.model == request.model.id);
        let newest_first = || request.history.iter().rev();
        let unanswered =
            newest_first().take_while(|item| !is_own_reply(item)).filter(|item| is_sent(item));
        let from = unanswered.map(|item| item.seq).min();
        let from = from.or_else(|| newest_first().any(|item| is_sent(item)).then_some(0))?;
        Some(Shed::Images { from, to: self.end_of_history() })
    }

    fn inline_tools(&self) -> Option<Shed> {
        const SIGNS: [&str; 8] = [
            "tool_addition",
            "tool_removal",
            "additional_tools",
            "defer_loading",
            "anthropic-beta",
            "inline-tools",
            "system",
            "developer",
        ];
        (self.request.has_inline_tools(self.protocol) && self.failure.mentions(&SIGNS))
            .then_some(Shed::InlineTools)
    }

    fn empty_reasoning(&self) -> Option<Shed> {
        let wants_it = self.failure.mentions(&["must be passed", "missing", "required", "empty"]);
        (self.protocol == Protocol::Chat && self.names("reasoning_content") && wants_it)
            .then_some(Shed::EmptyReasoning)
    }

    fn message_field(&self) -> Option<Shed> {
        let is_named =
            |field: &&str| self.names(field) && (*field != "reasoning" || self.names("messages"));
        let field = REASONING_FIELDS.into_iter().find(is_named)?;
        (self.protocol == Protocol::Chat).then(|| Shed::MessageField { name: field.to_owned() })
    }

    fn reasoning(&self) -> Option<Shed> {
        const SIGNS: [&str; 9] = [
            "signature",
            "cannot be modified",
            "could not be verified",
            "encrypted",
            "redacted_thinking",
            "thinking block",
            "`thinking` block",
            "item with id",
            "type 'reasoning'",
        ];
        let is_signed = |item: &Item| match &item.message {
            Message::Assistant(reply) if reply.model == self.request.model.id => {
                reply.opaque.is_some() || reply.calls.iter().any(|call| call.extra.is_some())
            }
            _ => false,
        };
        let sends_some = self
            .request
            .history
            .iter()
            .any(|item| is_signed(item) && self.request.sends_reasoning(item.seq));
        (sends_some && self.failure.mentions(&SIGNS))
            .then(|| Shed::Reasoning { to: self.end_of_history() })
    }

    fn message_order(&self) -> Option<Shed> {
        let is_named = self.names("role") && self.names("user") && self.names("tool");
        (self.protocol == Protocol::Chat && is_named).then_some(Shed::UserAfterTool)
    }

    /// The keyword that it names, or else all detail.
    fn schema(&self) -> Option<Shed> {
        let encoder = Encoder::new(self.request, self.protocol);
        let tools = self.request.preamble.current_tools();
        let schemas: Vec<Json> = tools.values().map(|tool| encoder.schema(tool)).collect();
        let is_about_tools = self.failure.mentions(&[
            "schema",
            "function_declarations",
            "tools[",
            "tools.",
            ".parameters",
        ]);
        let keywords = schemas.iter().flat_map(schema::optional_keywords);
        let mut named = keywords.filter(|keyword| self.names(keyword));
        // Outside a complaint about tools, a word such as "maximum" is only English.
        let is_quoted = |keyword: &str| {
            let lower = keyword.to_lowercase();
            self.failure.mentions(&[
                &format!("'{lower}'"),
                &format!("\\\"{lower}\\\""),
                &format!("`{lower}`"),
            ])
        };
        match named.find(|keyword| is_about_tools || is_quoted(keyword)) {
            Some(name) => Some(Shed::SchemaKeyword { name }),
            None => (is_about_tools && !schemas.is_empty()).then_some(Shed::SchemaDetail),
        }
    }

    fn max_tokens_field(&self) -> Option<Shed> {
        let is_named = self.head.get("max_tokens").is_some() && self.names("max_completion_tokens");
        (self.protocol == Protocol::Chat && is_named).then_some(Shed::MaxTokensField)
    }

    /// The largest smaller number that it gives, or else a quarter.
    fn output_limit(&self) -> Option<Shed> {
        let sent = OUTPUT_LIMITS.iter().find_map(|key| self.head[key].as_u64())?;
        if !OUTPUT_LIMITS.iter().any(|key| self.names(key)) || sent < 4 * MIN_OUTPUT_LIMIT {
            return None;
        }
        // In a complaint about the window, the numbers are sizes of the input.
        if self.failure.cause == Cause::Overflow {
            return (sent > self.request.size).then_some(Shed::OutputLimit { tokens: sent / 4 });
        }
        let numbers = self.words.iter().filter_map(|word| word.parse::<u64>().ok());
        let is_limit = |number: &u64| *number >= MIN_ODD_OUTPUT_LIMIT || number.is_power_of_two();
        let stated = numbers
            .filter(is_limit)
            .filter(|number| (MIN_OUTPUT_LIMIT..sent).contains(number))
            .max();
        let is_unknown =
            self.failure.mentions(&["unsupported", "unknown", "unrecognized", "not permitted"]);
        let tokens = stated.or((!is_unknown).then_some(sent / 4))?;
        Some(Shed::OutputLimit { tokens })
    }

    /// The levels that it offers in place of the one that was sent.
    fn efforts(&self) -> Option<Shed> {
        let sent = effort::rank(self.request.effort(self.protocol)?)?;
        let is_offered =
            |rank: &usize| *rank != sent && self.names(effort::openai_name(effort::LEVELS[*rank]));
        let offered = (0..effort::LEVELS.len()).filter(is_offered);
        let supported: Vec<String> = offered.map(|rank| effort::LEVELS[rank].to_owned()).collect();
        let is_about_effort = self.failure.mentions(&["effort", "supported values"]);
        (is_about_effort && !supported.is_empty()).then_some(Shed::Efforts { supported })
    }

    /// A nested key before its table, so that as little as possible goes.
    fn parameter(&self) -> Option<Shed> {
        let is_mandatory = |key: &str| {
            ESSENTIAL.contains(&key) || self.protocol == Protocol::Messages && key == "max_tokens"
        };
        let mut paths = Vec::new();
        for (key, value) in self.head.as_object()?.iter().filter(|(key, _)| !is_mandatory(key)) {
            let nested = value.as_object().into_iter().flatten().map(|(inner, _)| inner);
            for inner in nested.filter(|inner| *inner != "type" && self.names_part(inner)) {
                paths.insert(0, format!("{key}.{inner}"));
            }
            if self.names(key) {
                paths.push(key.clone());
            }
        }
        if self.protocol == Protocol::Messages && self.names("cache_control") {
            paths.push("cache_control".to_owned());
        }
        let mut sheds = paths.into_iter().map(|path| Shed::Parameter { path });
        sheds.find(|shed| !self.request.has_shed(shed))
    }

    /// OpenAI speaks of "reasoning summaries".
    fn names_part(&self, key: &str) -> bool {
        self.names(key) || key == "summary" && self.names("summaries")
    }
}
