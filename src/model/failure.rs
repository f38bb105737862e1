//! Why a request failed, and so whether to retry, change it, compact or stop.

use std::{
    sync::LazyLock,
    time::{Duration, SystemTime},
};

use regex::Regex;

use crate::kernel::{Json, text};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    Overflow,
    /// Too many bytes, rather than tokens.
    TooLarge,
    /// The server objects to something in the request, which may be possible to leave out.
    Refused,
    /// The provider's rules on content forbid the request or its reply.
    Policy,
    Transient,
    Fatal,
}

impl Cause {
    /// As listeners of `llm/error` know it.
    pub fn kind(self) -> &'static str {
        match self {
            Self::Overflow => "overflow",
            Self::TooLarge => "too_large",
            Self::Transient => "transient",
            Self::Refused | Self::Policy | Self::Fatal => "fatal",
        }
    }
}

#[derive(Clone, Debug)]
pub struct Failure {
    pub cause: Cause,
    pub message: String,
    pub status: Option<u16>,
    pub retry_after: Option<Duration>,
    /// The server's whole error in lower case, with its code and the parameter that it names.
    pub(super) evidence: String,
    /// `cause` is only what the request's size or some loose words suggest.
    pub is_guess: bool,
}

const OVERFLOW: [&str; 20] = [
    "context length",
    "context_length",
    "context size",
    "context_size",
    "context window",
    "context_window",
    "context limit",
    "prompt is too long",
    "prompt too long",
    "prompt exceeds",
    "maximum prompt length",
    "input is too long",
    "input token exceed",
    "input token count",
    "allowed input length",
    "range of input length",
    "model token limit",
    "token limit exceeded",
    "too many tokens",
    "reduce the length of the messages",
];
const TOO_LARGE: [&str; 3] = ["request_too_large", "body exceeds", "payload too large"];
const THROTTLED: [&str; 5] =
    ["rate_limit", "rate limit", "throttl", "too many requests", "please wait"];
/// The server could not parse what its own model wrote, so the same request may well pass.
const BAD_GENERATION: [&str; 2] = ["tool_use_failed", "output_parse_failed"];
/// Keys under which a server quotes the conversation, whose words are no evidence.
const QUOTING_KEYS: [&str; 2] = ["input", "failed_generation"];
/// Waiting does not help, whatever the server says about it.
const SPENT: [&str; 5] = ["insufficient_quota", "perday", "balance", "credits", "usage limit"];
/// Waiting does not help, unless the server says how long.
const QUOTA: [&str; 3] = ["exceeded your current quota", "quota exhausted", "quota_exhausted"];
const POLICY: [&str; 6] = [
    "content_filter",
    "invalid_prompt",
    "_policy",
    "policy_violation",
    "usage polic",
    "content exists risk",
];
const ACCOUNT: [&str; 8] = [
    "authentication_error",
    "billing_error",
    "permission_error",
    "not_found_error",
    "model_not_found",
    "data_residency",
    "api key",
    "api_key",
];
/// How an error inside a stream, which has no status, says that the request is at fault.
const BAD_REQUEST: [&str; 5] =
    ["invalid_", "unsupported_", "image", "signature", "could not be verified"];

static STATED_DELAY: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r#"(?:retrydelay":"|(?:retry|try again) (?:in|after) )([\d.]+) ?(ms|s)"#)
});
static HTML_HEADING: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?i)<(?:title|h1)[^>]*>([^<]+)"));
static HTML_TAG: LazyLock<Regex> = LazyLock::new(|| pattern(r"<[^>]*>"));

pub(super) fn pattern(source: &'static str) -> Regex {
    Regex::new(source).expect("the pattern is a constant, and valid")
}

impl Failure {
    pub fn new(cause: Cause, message: impl Into<String>) -> Self {
        let message = message.into();
        Self {
            cause,
            message,
            status: None,
            retry_after: None,
            evidence: String::new(),
            is_guess: false,
        }
    }

    pub fn transient(message: impl Into<String>) -> Self {
        Self::new(Cause::Transient, message)
    }

    /// `status` is None for an error inside a stream that began well.
    pub fn classify(status: Option<u16>, body: &str) -> Self {
        let body = text::without_bom(body).trim();
        let json: Json = serde_json::from_str(body).unwrap_or_default();
        let root = json.get(0).unwrap_or(&json);
        let error = [&root["error"], &root["response"]["error"]]
            .into_iter()
            .find(|it| !it.is_null())
            .unwrap_or(root);
        let said = words_of(error, body);
        let evidence =
            if json.is_null() { said.clone() } else { without_quotes(error).to_string() };
        // A load balancer is no word about the account's balance.
        let evidence = evidence.to_lowercase().replace("balancer", "");

        let inner_status = error["code"]
            .as_u64()
            .and_then(|code| u16::try_from(code).ok())
            .filter(|code| (400..600).contains(code));
        let retry_after = stated_delay(&evidence);
        let cause = cause_of(status.or(inner_status), &evidence, retry_after.is_some());
        let said = text::excerpt(&said, 600);
        let message = match status {
            Some(status) if said.is_empty() => format!("the server answered {status}"),
            Some(status) => format!("the server answered {status}: {said}"),
            None => format!("the server reported an error: {said}"),
        };
        Self { cause, message, status, retry_after, evidence, is_guess: false }
    }

    pub(super) fn mentions(&self, phrases: &[&str]) -> bool {
        mentions(&self.evidence, phrases)
    }

    /// How long to wait before retry number `attempt`, counted from 1. Rate limits are mostly by the
    /// minute, so five waits for one add up to more than that.
    pub fn delay(&self, attempt: u32) -> Duration {
        let is_rate_limit =
            self.status == Some(429) || self.mentions(&["rate_limit", "\"code\":429"]);
        let (first, longest) = if is_rate_limit { (3.0, 30.0) } else { (0.5, 10.0) };
        let backoff = f64::min(first * 2_f64.powi(attempt.min(10) as i32 - 1), longest);
        let jitter = 0.9 + 0.2 * fastrand::f64();
        self.retry_after.unwrap_or(Duration::from_secs_f64(backoff * jitter))
    }
}

fn mentions(evidence: &str, phrases: &[&str]) -> bool {
    phrases.iter().any(|phrase| evidence.contains(phrase))
}

fn cause_of(status: Option<u16>, evidence: &str, states_delay: bool) -> Cause {
    let says = |phrases: &[&str]| mentions(evidence, phrases);
    match status {
        // One request is over the whole allowance for a minute, so no wait helps.
        Some(429) | None if says(&["request too large"]) => Cause::Overflow,
        Some(429) if says(&SPENT) || says(&QUOTA) && !states_delay => Cause::Fatal,
        Some(429) => Cause::Transient,
        None | Some(500..) if says(&THROTTLED) => Cause::Transient,
        Some(400) if says(&["throttl"]) => Cause::Transient,
        _ if says(&BAD_GENERATION) => Cause::Transient,
        _ if says(&OVERFLOW) => Cause::Overflow,
        Some(413) => Cause::TooLarge,
        _ if says(&TOO_LARGE) => Cause::TooLarge,
        // Local servers answer 500 to an image that their model cannot take.
        Some(404 | 500) if says(&["image"]) => Cause::Refused,
        Some(408 | 500..) => Cause::Transient,
        _ if says(&POLICY) => Cause::Policy,
        _ if says(&ACCOUNT) || says(&SPENT) || says(&QUOTA) => Cause::Fatal,
        Some(400 | 415 | 422) => Cause::Refused,
        Some(404) if says(&["item with id"]) => Cause::Refused,
        Some(_) => Cause::Fatal,
        None if says(&BAD_REQUEST) => Cause::Refused,
        None => Cause::Transient,
    }
}

fn without_quotes(error: &Json) -> Json {
    match error {
        Json::Array(items) => items.iter().map(without_quotes).collect(),
        Json::Object(fields) => {
            let own = fields.iter().filter(|(key, _)| !QUOTING_KEYS.contains(&key.as_str()));
            Json::Object(own.map(|(key, value)| (key.clone(), without_quotes(value))).collect())
        }
        other => other.clone(),
    }
}

/// What the server said, on one line.
fn words_of(error: &Json, body: &str) -> String {
    let stated = error["message"].as_str().or(error.as_str()).or(error["detail"].as_str());
    let mut words = match stated {
        Some(words) => words.to_owned(),
        None if body.starts_with('<') => page_heading(body),
        None => body.to_owned(),
    };
    if let Some(upstream) = error["metadata"]["raw"].as_str() {
        words += &format!(" ({upstream})");
    }
    words.split_whitespace().collect::<Vec<_>>().join(" ")
}

fn page_heading(html: &str) -> String {
    match HTML_HEADING.captures(html) {
        Some(heading) => heading[1].to_owned(),
        None => text::excerpt(HTML_TAG.replace_all(html, " ").trim(), 100),
    }
}

fn stated_delay(evidence: &str) -> Option<Duration> {
    let found = STATED_DELAY.captures(evidence)?;
    let amount: f64 = found[1].parse().ok()?;
    Duration::try_from_secs_f64(if &found[2] == "ms" { amount / 1000.0 } else { amount }).ok()
}

/// Seconds, or an HTTP date.
pub(super) fn retry_after(header: &str) -> Option<Duration> {
    let seconds =
        header.trim().parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    seconds.or_else(|| {
        Some(
            httpdate::parse_http_date(header)
                .ok()?
                .duration_since(SystemTime::now())
                .unwrap_or_default(),
        )
    })
}

#[test]
fn the_retries_of_a_bare_rate_limit_outlast_a_minute() {
    let failure = Failure::classify(Some(429), "");
    let total: Duration = (1..=5).map(|attempt| failure.delay(attempt)).sum();
    assert!(total > Duration::from_secs(60), "{total:?}");
}
